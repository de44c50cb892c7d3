"""PDPE, SHAP and LIME on truths beyond the linear, and three ways of finding interacting pairs."""

import argparse
from itertools import combinations, product
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from benchmarks.hard_cases_truths import CASES
from benchmarks.timing import print_table
from pdpe_r import NetworkEnsemble, explain, shapley
from pdpe_r.arrays import Floats
from pdpe_r.attribution.lime_weights import lime_weights
from pdpe_r.runtime.parallel import run_tasks
from pdpe_r.study.protocol import ALPHA

ROWS, EXPLAINED_ROWS, SHAP_SAMPLES, LIME_SAMPLES = 1000, 100, 50, 1000
H_ROWS, H_FEATURES = 50, 8
# Two features have a true order only if one's size is this many times the other's.
CLEAR_RATIO = 1.2
MODELS = {
    "network": lambda: NetworkEnsemble(progress=False),
    "boosting": lambda: HistGradientBoostingClassifier(max_depth=4, learning_rate=0.05),
    "forest": lambda: RandomForestClassifier(50, min_samples_leaf=5, random_state=0),
}


def friedman_h(model: Any, x: pd.DataFrame) -> pd.DataFrame:
    """H² and its numerator, in log-odds, for pairs of the features that move predictions most."""
    n = len(x)

    def predictions(names: list[str]) -> Floats:
        """Row i holds every row's prediction, with `names` set to their values in row i."""
        grid = pd.DataFrame(np.tile(x, (n, 1)), columns=x.columns)
        grid[names] = np.repeat(x[names], n, axis=0)
        values = logit(model.predict_proba(grid)[:, 1].clip(1e-3, 1 - 1e-3)).reshape(n, n)
        return values - values.mean()

    curves = {name: predictions([name]) for name in x}
    strongest = sorted(x, key=lambda name: -curves[name].var(axis=0).mean())[:H_FEATURES]
    found = {}
    for a, b in combinations([name for name in x if name in strongest], 2):
        joint = predictions([a, b]).mean(axis=1)
        excess = np.mean((joint - curves[a].mean(axis=1) - curves[b].mean(axis=1)) ** 2)
        found[a, b] = excess / max(np.mean(joint**2), 1e-12), excess
    return pd.DataFrame(found, index=["H²", "H² numerator"]).T


def score_features(scores: pd.DataFrame, answers: pd.DataFrame) -> dict[str, float]:
    """The shares of true signs, and of clearly ordered pairs of features, that a method gets."""
    size, signed = answers["size"].to_numpy(), answers["sign"] != 0
    larger, smaller = np.nonzero(size[:, None] > CLEAR_RATIO * size)
    result = {}
    for method in ("PDPE", "SHAP", "LIME"):
        result[f"Sign: {method}"] = (np.sign(scores[method]) == answers["sign"])[signed].mean()
    for method, values in scores.abs().items():
        gaps = values.to_numpy()[larger] - values.to_numpy()[smaller]
        result[f"Rank: {method}"] = np.mean((gaps > 0) + (gaps == 0) / 2)
    return result


def score_pairs(pairs: pd.DataFrame, h: pd.DataFrame, truth: tuple) -> dict[str, float]:
    """The share of true and the number of false pairs flagged; the share of true pairs on top."""
    true = pairs.index.isin(truth)
    result = {}
    for test, p_values in {"Calibrated": pairs["p_adjusted"], "Paper": pairs["paper_p"]}.items():
        result[f"{test}: found"] = (p_values[true] < ALPHA).mean()
        result[f"{test}: false"] = (p_values[~true] < ALPHA).sum()
    evidence = {"calibrated": -pairs["p_value"], "paper": pairs["paper_t"].abs(), **h}
    for method, values in evidence.items():
        top = values.dropna().nlargest(len(truth)).index
        result[f"On top: {method}"] = top.isin(truth).sum() / len(truth) if truth else np.nan
    return result


def run(task: tuple[str, str, int]) -> dict[str, Any]:
    name, kind, replicate = task
    case, rng = CASES[name], np.random.default_rng([list(CASES).index(name), replicate])
    x, unseen = case.draw(ROWS, rng), case.draw(ROWS, rng)
    y = (rng.random(ROWS) < case.probability(x)) * 1
    model = MODELS[kind]().fit(x, y)

    result = explain(model, x, y, progress=False)
    effects, rows = result.effects.set_index("feature"), x[:EXPLAINED_ROWS]
    phi = shapley(model, rows, x, "iml", replicate, samples=SHAP_SAMPLES, progress=False)
    lime = lime_weights(model, rows, x, replicate, samples=LIME_SAMPLES, progress=False)
    scores = {
        "PDPE": effects["estimate"],
        "PDPE absolute": effects["mean_absolute"],
        "SHAP": phi.importance(),
        "LIME": lime.importance(),
    }
    truth = case.probability(unseen)
    pairs = result.interactions.set_index(["feature_1", "feature_2"])
    return {
        "Case": name,
        "Model": kind,
        "R²": 1 - np.mean((model.predict_proba(unseen)[:, 1] - truth) ** 2) / truth.var(),
        **score_features(pd.DataFrame(scores).loc[x.columns], case.answers),
        **score_pairs(pairs, friedman_h(model, x[:H_ROWS]), case.interacting),
    }


def show(results: pd.DataFrame, by: list[str], columns: str) -> None:
    means = results.groupby(by, sort=False)[list(results.filter(regex=columns))].mean()
    cells = means.map(lambda value: "-" if np.isnan(value) else f"{value:.2f}").reset_index()
    print_table(list(cells), cells.itertuples(index=False))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=10)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    tasks = product(options.cases, MODELS, range(1, options.replicates + 1))
    results = pd.DataFrame([row for _, row in sorted(run_tasks(run, tasks, jobs=options.jobs))])
    show(results, ["Case", "Model"], "R²|Sign|Rank")
    show(results, ["Case"], "Sign|Rank")
    show(results, ["Case"], "found|false|On top")


if __name__ == "__main__":
    main()
