"""Three cases that a shrunken model gets wrong, then `estimate`'s error and its need of a seed.

./run python -m benchmarks.estimation_cases [REPLICATES]
"""

import sys

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import pdpe_r
from benchmarks.estimation_truths import COLUMNS, POPULATIONS, log_normal
from benchmarks.timing import print_table

FIRST_SEED = 900_001


def survival_table(code):
    from rpy2 import robjects
    from rpy2.robjects import pandas2ri

    with (robjects.default_converter + pandas2ri.converter).context():
        return robjects.r(code).reset_index(drop=True).astype(float)


def against_truth(name, tables, truth):
    found = pd.DataFrame(tables)
    covered = ((found["conf_low"] <= truth) & (truth <= found["conf_high"])).mean()
    means = (f"{value:+.3f}" for value in (truth, *found[["model_estimate", "estimate"]].mean()))
    return [name, *means, f"covers {covered:.0%}"]


def trial(seeds):
    """Patients drawn from survival's colon, and a treatment that helps men alone."""
    patients = survival_table(
        "subset(survival::colon, etype == 2 & !is.na(nodes), c(sex, age, nodes, obstruct, adhere))"
    )

    def risk(x):
        index = 0.01 * (x.age - 60) + 0.7 * np.log1p(x.nodes) + 0.3 * x.obstruct - 1
        return expit(index - 0.75 * x.treated * x.sex)

    truths = (risk(patients.assign(treated=1)) - risk(patients.assign(treated=0))).groupby(
        patients.sex
    )
    found = []
    for seed in seeds:
        random = np.random.default_rng(seed)
        X = patients.sample(frac=1, replace=True, random_state=random, ignore_index=True)
        X["treated"] = random.integers(2, size=len(X))
        y = random.random(len(X)) < risk(X)
        options = {"focus": "treated", "by": "sex", "pairs": None, "features": list(X)}
        found.append(pdpe_r.estimate(X, y, **options).effects)
    by_sex = pd.concat(found).groupby("group")
    for name, (_, table), truth in zip(("women", "men"), by_sex, truths.mean(), strict=True):
        yield against_truth(f"Trial, {name}", table, truth)


def gbsg():
    """Recurrence by three years. The reference is a logistic regression with the product."""
    X = survival_table("subset(survival::gbsg, status == 1 | rfstime > 1096)")
    y = ((X.status == 1) & (X.rfstime <= 1096)) * 1
    X = X[["age", "meno", "size", "grade", "nodes", "pgr", "hormon"]].assign(er=(X.er > 0) * 1)
    fit = smf.logit(f"y ~ {' + '.join(X)} + hormon:er", X.assign(y=y)).fit(disp=False)
    low, high = (
        fit.predict(X.assign(er=er, hormon=1)) - fit.predict(X.assign(er=er, hormon=0))
        for er in (0, 1)
    )
    result = pdpe_r.estimate(X, y, focus="hormon", by="er", pairs=[("hormon", "er")])
    for name, table, reference in (
        ("gbsg, hormon x ER", result.overall.interactions, (high - low).mean()),
        ("gbsg, hormon if ER-negative", result.effects, low[X.er == 0].mean()),
    ):
        row = table.iloc[0]
        values = (f"{value:+.3f}" for value in (reference, row.model_estimate, row.estimate))
        yield [name, *values, f"{row.conf_low:+.2f} to {row.conf_high:+.2f}"]


def skewed(seeds):
    def risk(x):
        return expit(0.8 * np.log(x.X1) + 0.5 * np.log(x.X2) + 0.7 * x.X6 - 1.5)

    population, found = log_normal(500_000, np.random.default_rng(0)), []
    truth = (risk(population.assign(X1=population.X1 + 1)) - risk(population)).mean()
    for seed in seeds:
        random = np.random.default_rng(seed)
        X = log_normal(1000, random)
        options = {"focus": "X1", "steps": {"X1": 1}, "pairs": None, "features": COLUMNS}
        found.append(pdpe_r.estimate(X, random.random(1000) < risk(X), **options).effects)
    yield against_truth("Log-normal feature, +1", pd.concat(found), truth)


def error_and_seed(seeds):
    """On a linear truth with correlated features, n = 1,000."""
    population = POPULATIONS["logistic noise"]
    options = {"steps": dict.fromkeys(COLUMNS[:5], 1.0), "pairs": None}
    table = population.draw(500_000, [0])[0]
    truth = pdpe_r.explain(population.mean, table, **options).effects["estimate"]
    errors, moves = [], []
    for seed in seeds:
        X, y, _ = population.draw(1000, [seed])
        regression = pdpe_r.explain(LogisticRegression(C=np.inf).fit(X, y), X, **options).effects
        first, second = (pdpe_r.estimate(X, y, seed=each, **options).effects for each in (0, 1))
        errors.append([first["estimate"] - truth, regression["estimate"] - truth])
        moves.append((first["estimate"] - second["estimate"]) / first["std_error"] / 2**0.5)
    ours, theirs = np.sqrt(np.mean(np.square(errors), axis=0))
    rows = {
        "Error / the true regression's": ours / theirs,
        "SD over seeds / standard error": np.sqrt(np.mean(np.square(moves), axis=0)),
    }
    cells = ([name, *np.round([each.mean(), *each], 2)] for name, each in rows.items())
    print_table(["", "Mean", *COLUMNS], cells)


def main(replicates=200):
    seeds = range(FIRST_SEED, FIRST_SEED + replicates)
    header = ["Case", "Truth or glm", "Learner alone", "Corrected", "Interval"]
    print_table(header, (row for rows in (trial(seeds), gbsg(), skewed(seeds)) for row in rows))
    error_and_seed(seeds)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
