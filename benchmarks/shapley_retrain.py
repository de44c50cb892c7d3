"""Retraining on all 256 subsets of the diabetes data, against the same fits in neuralnet.

neuralnet fits a random sample of the subsets, and its time is scaled up by training steps.
"""

import time
from itertools import combinations

import numpy as np

from benchmarks.timing import best_time, print_table, seconds, times
from pdpe_r import Network, shapley
from pdpe_r.study.diabetes import prepared_diabetes

SAMPLE, SEED = 24, 3


def main() -> None:
    X, y = prepared_diabetes()
    native, in_r = Network(scale=False), Network(scale=False, engine="r")
    model = native.refit(X, y, SEED)
    subsets = [list(s) for size in range(1, X.shape[1]) for s in combinations(X.columns, size)]
    fits = [native.refit(X[subset], y, SEED) for subset in subsets]

    in_r.refit(X[subsets[0]], y, SEED)
    sample = np.random.default_rng(0).choice(len(subsets), SAMPLE, replace=False)
    started = time.perf_counter()
    for position in sample:
        weights = in_r.refit(X[subsets[position]], y, SEED).weights
        assert all(map(np.array_equal, weights, fits[position].weights)), subsets[position]
    steps = np.array([fit.steps for fit in fits])
    peer = (time.perf_counter() - started) * steps.sum() / steps[sample].sum()

    rows = []
    for name, jobs in (("one thread", 1), ("all cores", None)):
        ours, result = best_time(
            lambda jobs=jobs: shapley(model, X, None, "retrain", SEED, y=y, jobs=jobs), budget=10
        )
        gap = result.values.sum(axis=1) - (model.predict_proba(X)[:, 1] - y.mean())
        assert result.record["subsets"] == 256 and gap.abs().max() < 1e-12
        rows.append([f"256 subsets, {name}", seconds(ours), seconds(peer), times(peer / ours)])
    print_table(["Work", "Ours", f"neuralnet, scaled from {SAMPLE} fits", "Ratio"], rows)


if __name__ == "__main__":
    main()
