"""How often `estimate`'s 95% intervals hold the truth, and how often they are withheld.

./run python -m benchmarks.coverage LEARNER ROWS [REPLICATES] [FIRST_SEED]

LEARNER is default, trees (untuned LightGBM) or logistic (a plain regression).
"""

import sys
from functools import cache
from itertools import chain, product

import numpy as np
import pandas as pd
from scipy.stats import binom

import pdpe_r
from benchmarks.estimation_truths import POPULATIONS
from benchmarks.timing import print_table

POPULATION_ROWS = 300_000
PAIRS = [("X1", "X2"), ("X1", "X5"), ("X3", "X8"), ("X6", "X8")]
CURVE_QUANTILES = np.linspace(0.05, 0.95, 7)
BY = "X8"
KINDS = ("main effects", "pairs", "ratios", "subgroups", "differences", "curve points")


def make_learner(name, binary):
    if name == "trees":
        from lightgbm import LGBMClassifier, LGBMRegressor

        return (LGBMClassifier if binary else LGBMRegressor)(verbose=-1, n_jobs=1)
    if name == "logistic":
        from sklearn.compose import make_column_selector, make_column_transformer
        from sklearn.linear_model import LinearRegression, LogisticRegression
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import OneHotEncoder

        def fit(X, y):
            model = LogisticRegression(solver="newton-cholesky") if binary else LinearRegression()
            if levels := make_column_selector(dtype_include="category")(X):
                coded = make_column_transformer((OneHotEncoder(), levels), remainder="passthrough")
                model = make_pipeline(coded, model)
            return model.fit(X, y)

        return fit
    return None


class Trial:
    """One population, with steps and curve points fixed so that the truth is found only once."""

    def __init__(self, population):
        self.population = population
        self.table = population.draw(POPULATION_ROWS, [0])[0]
        numbers = self.table.select_dtypes("number")
        self.steps = numbers.std()[numbers.nunique() > 2].to_dict()
        self.curves = {n: self.table[n].quantile(CURVE_QUANTILES).tolist() for n in ("X1", "X2")}
        self.true_means = cache(self._true_means)

    def _true_means(self, *settings):
        """From the definition: all rows' mean, then each subgroup's. None stands for a step."""
        table = self.table
        changes = {n: table[n] + self.steps[n] if to is None else to for n, to in settings}
        means = pd.Series(self.population.mean(table.assign(**changes)))
        return np.array([means.mean(), *means.groupby(table[BY]).mean()])

    def corners(self, *moves):
        """The true means at each corner of some (feature, contrast) moves, the low one first."""
        sides = [
            [(), ((name, None),)]
            if name in self.steps
            else [((name, float(level)),) for level in contrast.split(" vs ")[::-1]]
            for name, contrast in moves
        ]
        return [self.true_means(*chain(*corner)) for corner in product(*sides)]

    def intervals(self, result):
        """Each quantity's kind, name, truth and limits."""

        def named(row):
            return row.feature if row.feature in self.steps else f"{row.feature} {row.contrast}"

        for row in result.overall.effects.itertuples():
            before, after = (means[0] for means in self.corners((row.feature, row.contrast)))
            yield "main effects", named(row), after - before, row.conf_low, row.conf_high
            if result.output == "probability":
                yield "ratios", named(row), after / before, row.ratio_low, row.ratio_high
        for row in result.overall.interactions.itertuples():
            moves = (row.feature_1, row.contrast_1), (row.feature_2, row.contrast_2)
            name = " x ".join(n if n in self.steps else f"{n} {to}" for n, to in moves)
            truth = np.dot([1, -1, -1, 1], self.corners(*moves))[0]
            yield "pairs", name, truth, row.conf_low, row.conf_high
        for row in result.overall.curves.itertuples():
            truth, name = (
                self.true_means((row.feature, row.value))[0],
                f"{row.feature} = {row.value:.2f}",
            )
            yield "curve points", name, truth, row.conf_low, row.conf_high
        for kind, table in (("subgroups", result.effects), ("differences", result.differences)):
            for row in table[table["feature"] != BY].itertuples():
                before, after = self.corners((row.feature, row.contrast))
                effects = (after - before)[1:]
                truth = effects[int(row.group)] - effects[0] * (kind == "differences")
                yield kind, f"{named(row)}, {BY} = {row.group}", truth, row.conf_low, row.conf_high

    def replicate(self, learner, rows, seed):
        X, y, clusters = self.population.draw(rows, [rows, seed])
        asked = {"focus": list(X)[:10], "pairs": PAIRS, "curves": self.curves, "by": BY}
        model = make_learner(learner, binary=len(set(y)) == 2)
        settled = {"steps": self.steps, "features": list(X), "cluster": clusters}
        return self.intervals(pdpe_r.estimate(X, y, model, **asked, **settled, seed=seed, jobs=1))


def measure(population, learner, rows, seeds):
    """For each quantity: how often it was asked, given an interval, and held by that."""
    trial = Trial(population)
    found = pd.DataFrame(
        (each for seed in seeds for each in trial.replicate(learner, rows, seed)),
        columns=["kind", "name", "truth", "low", "high"],
    )
    counts = {"asked": 1, "given": found["low"].notna(), "held": found.eval("low <= truth <= high")}
    return found.assign(**counts).groupby(["kind", "name"])[list(counts)].sum()


def summary_row(name, counts):
    by_kind = counts.groupby("kind").sum()
    coverage = (by_kind["held"] / by_kind["given"]).reindex(KINDS)
    withheld = 1 - counts["given"].sum() / counts["asked"].sum()
    return [name, *(f"{share:.1%}" if share > 0 else "" for share in coverage), f"{withheld:.1%}"]


def main(learner="default", rows=1000, replicates=200, first_seed=700_001):
    rows, replicates, first_seed = int(rows), int(replicates), int(first_seed)
    seeds, counts = range(first_seed, first_seed + replicates), {}

    def table():
        for name, population in POPULATIONS.items():
            counts[name] = measure(population, learner, rows, seeds)
            yield summary_row(name, counts[name])
        ordinary = [counts[name] for name, each in POPULATIONS.items() if each.ordinary]
        yield summary_row("Ordinary truths", pd.concat(ordinary))
        yield summary_row("All", pd.concat(counts.values()))

    print_table([f"{learner}, n = {rows:,}", *KINDS, "withheld"], table())
    every = pd.concat(counts, names=["truth"]).query("given > 0")
    low = every[binom.cdf(every["held"], every["given"], 0.9) < 0.025]
    print(f"Under 90% beyond Monte Carlo error (one-sided 2.5%), of {len(every):,} quantities:")
    print(low.assign(coverage=(low["held"] / low["given"]).round(2)).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
