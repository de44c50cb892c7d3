"""`explain` beside Python's marginaleffects, and beside the model's own prediction time.

The first table needs marginaleffects, which brings JAX and so is not in the environment:

    ./run pip install marginaleffects
"""

import warnings
from importlib.util import find_spec
from itertools import combinations

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVR
from xgboost import XGBClassifier

import pdpe_r
from benchmarks.timing import best_time, print_table, seconds, times


def data(rows, columns, levels=0):
    random = np.random.default_rng([rows, columns])
    X = pd.DataFrame(random.normal(size=(rows, columns))).add_prefix("x")
    y = (random.random(rows) < expit(X.x0 - X.x1 + X.x0 * X.x2)).astype(int)
    if levels:
        X["site"] = pd.Categorical(random.integers(levels, size=rows).astype(str))
    return X, y


def with_marginaleffects(model, X, y):
    """A function that gives the main effects and then the joint effect of every pair."""
    import marginaleffects
    import polars

    class Probability:
        def fit(self, X, y):
            return self

        def predict(self, rows):
            return model.predict_proba(rows.to_pandas())[:, 1]

    table = polars.from_pandas(X.assign(y=y))
    wrapped = marginaleffects.fit_sklearn(
        lambda rows: (rows.select("y"), rows.select(*X)), data=table, engine=Probability()
    )
    # Its numeric steps are centred, so each move is given as a function.
    moves = {
        c: lambda x, sd=sd: polars.DataFrame({"lo": x, "hi": x + sd}) for c, sd in X.std().items()
    }

    def average(names, **options):
        variables = {name: moves[name] for name in names}
        return marginaleffects.avg_comparisons(wrapped, variables=variables, vcov=False, **options)

    def work():
        main = average(X).sort("term")["estimate"].to_list()
        return main + [average(pair, cross=True)["estimate"][0] for pair in combinations(X, 2)]

    return work, lambda: average(X)


def against_marginaleffects(model, rows, columns):
    X, y = data(rows, columns)
    model.fit(X[:2000], y[:2000])
    case = f"{type(model).__name__}, {rows:,} x {columns}"
    everything, main_only = with_marginaleffects(model, X, y)
    ours, result = best_time(lambda: pdpe_r.explain(model, X))
    theirs, answer = best_time(everything)
    np.testing.assert_allclose(
        [*result.effects.estimate, *result.interactions.joint], answer, atol=1e-6
    )
    yield case, "main effects and pairs", seconds(ours), seconds(theirs), times(theirs / ours)
    ours, theirs = (
        best_time(lambda: pdpe_r.explain(model, X, pairs=None))[0],
        best_time(main_only)[0],
    )
    yield case, "main effects alone", seconds(ours), seconds(theirs), times(theirs / ours)


def against_the_model(name, model, rows, columns, levels=0):
    X, y = data(rows, columns, levels)
    model.fit(X[:2000], y[:2000])
    turns = [1] * columns + [levels - 1] * bool(levels)
    copies = 1 + sum(turns) + sum(a * b for a, b in combinations(turns, 2))
    # The model alone, in one call on the very rows that explain asks for. Where those would
    # pass 80 MB, it gets those of the leading rows, and its time is scaled.
    asked = []
    leading = X[: max(5, 10**7 // (copies * X.shape[1]))]
    pdpe_r.explain(lambda batch: asked.append(batch) or np.zeros(len(batch)), leading)
    ready = pd.concat(asked, ignore_index=True)
    predict = getattr(model, "predict_proba", model.predict)
    alone = best_time(lambda: predict(ready))[0] * copies * rows / len(ready)
    ours = best_time(lambda: pdpe_r.explain(model, X))[0]
    shape = f"{rows:,} x {X.shape[1]}" + (f", one with {levels} levels" if levels else "")
    return name, shape, seconds(ours), seconds(alone), times(ours / alone)


def pipeline():
    encode = make_column_transformer((OneHotEncoder(), ["site"]), remainder="passthrough")
    return make_pipeline(encode, LogisticRegression())


def main():
    warnings.simplefilter("ignore")
    if find_spec("marginaleffects"):
        header = ["Model, rows x features", "Work", "explain", "marginaleffects", "Speed-up"]
        perceptron = MLPClassifier(max_iter=20, random_state=0)
        shared = [(perceptron, 1000, 10), (perceptron, 100_000, 10)]
        shared += [
            (XGBClassifier(n_jobs=1), 200, 3),
            (RandomForestClassifier(), 3000, 8),
            (LogisticRegression(), 1_000_000, 10),
        ]
        print_table(header, (row for case in shared for row in against_marginaleffects(*case)))
    else:
        print(__doc__)
    cases = [
        ("XGBoost", XGBClassifier(n_jobs=1), 200, 3),
        ("XGBoost", XGBClassifier(n_jobs=1), 1000, 10),
        ("XGBoost", XGBClassifier(n_jobs=1), 100_000, 10),
        ("LightGBM", LGBMClassifier(n_jobs=1, verbose=-1), 1000, 10),
        ("LightGBM", LGBMClassifier(n_jobs=1, verbose=-1), 2000, 6, 30),
        ("HistGradientBoosting", HistGradientBoostingClassifier(), 500, 40),
        ("Random forest", RandomForestClassifier(), 3000, 8),
        ("SVR, a slow model", SVR(), 500, 12),
        ("MLP", MLPClassifier(max_iter=20), 300, 200),
        ("One-hot Pipeline", pipeline(), 5000, 6, 50),
        ("Logistic regression", LogisticRegression(), 1_000_000, 10),
        ("NetworkEnsemble", pdpe_r.NetworkEnsemble(), 20_000, 10),
    ]
    header = ["Model", "Rows x features", "explain", "Its predictions alone", "Cost"]
    print_table(header, (against_the_model(*case) for case in cases))


if __name__ == "__main__":
    main()
