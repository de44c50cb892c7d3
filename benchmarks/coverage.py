"""How often `estimate`'s 95% intervals hold the truth, and how often they are withheld.

./run python -m benchmarks.coverage LEARNER ROWS [REPLICATES] [FIRST_SEED]

LEARNER is default, trees (untuned LightGBM) or logistic (a plain regression).
"""

import sys
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.stats import binom

from benchmarks.estimation_truths import POPULATIONS
from benchmarks.timing import print_table
from pdpe_r.adapters.learner import Learner
from pdpe_r.analysis.options import Options
from pdpe_r.analysis.preparing import sample_for_fitting
from pdpe_r.effects.asking import ask
from pdpe_r.inference.correction import corrected_means
from pdpe_r.inference.estimates import Estimates
from pdpe_r.inference.smooth_regression import SmoothRegression
from pdpe_r.results.tables import Tabulator
from pdpe_r.runtime.scheduling import Workers

POPULATION_ROWS = 500_000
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
    return SmoothRegression()


class Trial:
    """One population, with steps and curve points fixed so that the truth is found only once."""

    def __init__(self, population):
        self.population = population
        self.table = population.draw(POPULATION_ROWS, [0])[0]
        numbers = self.table.select_dtypes("number")
        self.steps = numbers.std()[numbers.nunique() > 2].to_dict()
        self.curves = {n: self.table[n].quantile(CURVE_QUANTILES).tolist() for n in ("X1", "X2")}

    def read(self, rows, seed):
        X, y, clusters = self.population.draw(rows, [rows, seed])
        options = Options(steps=self.steps, by=BY, cluster=clusters)
        sample = sample_for_fitting(X, y, options)
        return sample, ask(sample, PAIRS, curves=self.curves, focus=list(X)[:10])

    @cached_property
    def truth(self):
        """The corner means, for all rows and each subgroup, straight from the definition."""
        sample, questions = self.read(5000, 0)
        means = []
        for estimand in questions.estimands:
            for corner in estimand.corners:
                changes = {}
                for move, setting in zip(estimand.moves, corner, strict=True):
                    feature = sample.features[move.feature]
                    if values := move.values or feature.levels:
                        changes[feature.name] = values[setting]
                    else:
                        changes[feature.name] = self.table[feature.name] + setting * feature.step
                risks = pd.Series(self.population.mean(self.table.assign(**changes)))
                means.append([risks.mean(), *risks.groupby(self.table[BY]).mean()])
        return quantities(sample, questions, Estimates(np.array(means).T.ravel()))

    def replicate(self, learner, rows, seed):
        """For each quantity: whether it is covered, its error and its standard error."""
        sample, questions = self.read(rows, seed)
        model = make_learner(learner, sample.family.binary)
        model, fit = (None, model) if callable(model) else (model, None)
        learner = Learner.for_population(model, fit, None, None)
        means = corrected_means(sample, learner, questions, seed=seed, workers=Workers(1)).means
        found = quantities(sample, questions, means).reindex(self.truth.index)
        truth = self.truth["estimate"]
        covered = truth.between(found["low"], found["high"]).where(found["low"].notna())
        return pd.DataFrame({"covered": covered.astype(float), "truth": truth})


def quantities(sample, questions, means):
    """Estimates and limits by kind and name, as the result tables compute them."""
    tabulator, size = Tabulator(sample.features, questions, 0.05, sample.family.bounds), questions.starts[-1]
    overall, *subgroups = (means.take(np.arange(at, at + size)) for at in range(0, 3 * size, size))
    rows = {}

    def add(kind, names, columns, keys=("estimate", "conf_low", "conf_high")):
        for name, *values in zip(names, *(columns[key] for key in keys), strict=True):
            if not (kind in ("subgroups", "differences") and name[0] == BY):
                rows[kind, " ".join(map(str, name))] = values

    effects = tabulator.effects(overall)
    names = list(zip(effects["feature"], effects["contrast"], strict=True))
    names = [(feature, "" if contrast[0] == "+" else contrast) for feature, contrast in names]
    add("main effects", names, effects)
    if sample.family.binary:
        add("ratios", names, effects, ("ratio", "ratio_low", "ratio_high"))
    pairs = [
        (*(sample.features[j].name for j in pair.members), corner)
        for pair in questions.of("pair")
        for corner in pair.reported
    ]
    add("pairs", pairs, tabulator.interactions(overall))
    curves = tabulator.curves(overall)
    add("curve points", zip(curves["feature"], np.round(curves["value"], 2), strict=True), curves)
    for label, part in zip(sample.by.labels, subgroups, strict=True):
        add("subgroups", [(*name, f"{BY}={label:g}") for name in names], tabulator.effects(part))
    add("differences", names, tabulator.differences(means, sample.by))
    index = pd.MultiIndex.from_tuples(rows, names=["kind", "name"])
    return pd.DataFrame(rows.values(), index, ["estimate", "low", "high"])


def measure(population, learner, rows, seeds):
    """For each quantity: how many intervals were given, and how many of those held the truth."""
    trial = Trial(population)
    covered = pd.concat([trial.replicate(learner, rows, seed)["covered"] for seed in seeds], axis=1)
    return pd.DataFrame({"given": covered.count(axis=1), "held": covered.sum(axis=1)})


def summary_row(name, counts, replicates):
    by_kind = counts.groupby("kind").sum()
    coverage = (by_kind["held"] / by_kind["given"]).reindex(KINDS)
    withheld = 1 - counts["given"].mean() / replicates
    return [name, *(f"{share:.1%}" if share > 0 else "" for share in coverage), f"{withheld:.1%}"]


def main(learner="default", rows=1000, replicates=200, first_seed=700_001):
    rows, replicates, first_seed = int(rows), int(replicates), int(first_seed)
    seeds, counts = range(first_seed, first_seed + replicates), {}

    def table():
        for name, population in POPULATIONS.items():
            counts[name] = measure(population, learner, rows, seeds)
            yield summary_row(name, counts[name], replicates)
        ordinary = [counts[name] for name, each in POPULATIONS.items() if each.ordinary]
        yield summary_row("Ordinary truths", pd.concat(ordinary), replicates)
        yield summary_row("All", pd.concat(counts.values()), replicates)

    print_table([f"{learner}, n = {rows:,}", *KINDS, "withheld"], table())
    every = pd.concat(counts, names=["truth"]).query("given > 0")
    low = every[binom.cdf(every["held"], every["given"], 0.9) < 0.025]
    print(f"Under 90% beyond Monte Carlo error (one-sided 2.5%), of {len(every):,} quantities:")
    print(low.assign(coverage=(low["held"] / low["given"]).round(2)).to_string())


if __name__ == "__main__":
    main(*sys.argv[1:])
