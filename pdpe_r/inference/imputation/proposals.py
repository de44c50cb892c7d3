"""The values that a gap might hold, judging by the row's other features alone.

Each value is that of a donor, a row in which the feature was observed. So it is always a value
that the feature can take.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.polynomial.legendre import legval, legvander
from scipy.special import log_expit, ndtr, ndtri

from pdpe_r.arrays import Floats, Integers
from pdpe_r.inference.gram import weighted_gram
from pdpe_r.inference.imputation.draws import DrawnRegression, Sampling
from pdpe_r.inference.imputation.outcomes import logistic_working
from pdpe_r.inference.plain_terms import PlainTerms

CANDIDATES = 16  # Values tried in each gap at each turn. More only make the chain move sooner.
MAX_SCORE = 6.0  # The lowest and highest values' normal scores end here.
MIN_VARIANCE = 1e-6  # Of a normal score that the other features determine.
MODELLED_LEVELS = 12  # Rarer levels than these are proposed by their shares alone.
# The errors' shape is a polynomial of this degree, which this many of the closest columns change.
SHAPE_DEGREE, SHAPE_COLUMNS = 4, 5
SHAPE_SD = 0.2  # The prior SD of its coefficients.
MIN_DENSITY = 0.05  # As a share of the normal one. A polynomial can dip below 0.


class Proposal(ABC):
    def __init__(self, terms: PlainTerms, sampling: Sampling) -> None:
        self.terms, self.rows = terms, np.flatnonzero(terms.gaps)
        known = ~np.isnan(terms.values)
        # Rows that are set apart have no value to learn from.
        self.sampling = replace(sampling, weights=sampling.weights * (known | terms.gaps))
        # The rows that have a value, in its order.
        self.pool = np.argsort(terms.values, kind="stable")[: known.sum()]

    @abstractmethod
    def start(self, guesses: Floats) -> Integers:
        """The donors nearest to guesses at the feature's straight columns, as gaps x columns."""

    @abstractmethod
    def candidates(self, x: Floats) -> tuple[Integers, Floats | float]:
        """Candidates x gaps: donors, and their log odds before the outcome is heard."""

    @abstractmethod
    def accept(self, chosen: Integers) -> None:
        """Note which of the last candidates each gap took."""


class NumberProposal(Proposal):
    """The feature's normal score is linear in the other columns. Tied values share a range.

    Its errors' spread and skew vary with them too. Those treated on a skewed marker, for one, have
    a longer tail of it, and a mere shift would leave part of that confounding in the gaps.
    """

    def __init__(self, terms: PlainTerms, sampling: Sampling, prior_sd: Floats) -> None:
        super().__init__(terms, sampling)
        ordered = terms.values[self.pool]
        ranks = np.array([ordered.searchsorted(ordered), ordered.searchsorted(ordered, "right")])
        self.low, self.high = ndtri(ranks / len(ordered)).clip(-MAX_SCORE, MAX_SCORE)
        self.scores = np.zeros(len(terms.values))
        self.scores[self.pool] = ndtri(ranks.mean(axis=0) / len(ordered))
        self.regression, self.variance = DrawnRegression(prior_sd), 1.0

    def start(self, guesses: Floats) -> Integers:
        trend = self.terms.table[0, self.terms.bins[self.pool]]
        donors = self.pool[trend.searchsorted(guesses[:, 0]).clip(max=len(trend) - 1)]
        self.scores[self.rows] = self.scores[donors]
        return donors

    def candidates(self, x: Floats) -> tuple[Integers, Floats]:
        rng, precision = self.sampling.rng, np.full(x.shape[1], 1 / self.variance)
        slopes = self.regression.draw(
            x, lambda mean: ((self.scores - mean) * precision, precision), self.sampling
        )
        mean = slopes @ x
        variance = np.average((self.scores - mean) ** 2, weights=self.sampling.weights)
        self.variance = max(float(variance), MIN_VARIANCE)
        sd, centre = np.sqrt(self.variance), mean[self.pool]
        within = rng.uniform(ndtr((self.low - centre) / sd), ndtr((self.high - centre) / sd))
        self.scores[self.pool] = (centre + sd * ndtri(within)).clip(self.low, self.high)
        self.tried = mean[self.rows] + sd * rng.standard_normal((CANDIDATES, len(self.rows)))
        # With the present value among them, the choice is exact however few they are.
        self.tried[0] = self.scores[self.rows]
        ranks = (ndtr(self.tried) * len(self.pool)).astype(np.intp)
        shapes = self._draw_shapes(x[1 : 1 + SHAPE_COLUMNS], mean, sd)
        density = 1 + legval(_evened(self.tried, mean[self.rows], sd), shapes, tensor=False)
        return self.pool.take(ranks, mode="clip"), np.log(np.maximum(density, MIN_DENSITY))

    def _draw_shapes(self, closest: Floats, mean: Floats, sd: float) -> Floats:
        """Degrees x gaps: the Legendre series of the errors' density over the normal one, less 1.

        A coefficient is its polynomial's mean times `2 degree + 1`, so a regression finds it.
        """
        x, weights = np.vstack([np.ones(len(mean)), closest, closest * mean]), self.sampling.weights
        polynomials = legvander(_evened(self.scores, mean, sd), SHAPE_DEGREE)
        moments = x @ (polynomials * (weights * (1 + self.sampling.noise()))[:, None])
        moments *= np.append(0, 2 * np.arange(1, SHAPE_DEGREE + 1) + 1)
        information = weighted_gram(x, weights) + np.eye(len(x)) / SHAPE_SD**2
        return np.linalg.solve(information, moments).T @ x[:, self.rows]

    def accept(self, chosen: Integers) -> None:
        self.scores[self.rows] = self.tried[chosen, np.arange(len(chosen))]


def _evened(scores: Floats, mean: Floats, sd: float) -> Floats:
    """Uniform from -1 to 1, if the errors are normal."""
    return 2 * ndtr((scores - mean) / sd) - 1


class LevelProposal(Proposal):
    """A logistic regression of each level against the rest."""

    def __init__(self, terms: PlainTerms, sampling: Sampling, prior_sd: Floats) -> None:
        super().__init__(terms, sampling)
        self.levels = terms.bins.copy()
        _, first, counts = np.unique(self.levels[self.pool], return_index=True, return_counts=True)
        self.donors, self.log_shares = self.pool[first], np.log(counts / counts.sum())
        modelled = np.argsort(-counts, kind="stable")[:MODELLED_LEVELS]
        # Of two levels, one's regression is the other's too.
        modelled = modelled if len(counts) > 2 else np.arange(1, len(counts))
        self.regressions = {level: DrawnRegression(prior_sd) for level in modelled}

    def start(self, guesses: Floats) -> Integers:
        columns = self.terms.table[: self.terms.straight, : len(self.donors)]
        self.accept(((columns**2).sum(axis=0) - 2 * guesses @ columns).argmin(axis=1))
        return self.donors[self.levels[self.rows]]

    def candidates(self, x: Floats) -> tuple[Integers, Floats]:
        log_odds = np.repeat(self.log_shares[:, None], len(self.rows), axis=1)
        for level, regression in self.regressions.items():
            working = partial(logistic_working, self.levels == level)
            index = (regression.draw(x, working, self.sampling) @ x)[self.rows]
            log_odds[level] = log_expit(index)
            if len(self.donors) == 2:
                log_odds[0] = log_expit(-index)
        return self.donors[:, None].repeat(len(self.rows), axis=1), log_odds

    def accept(self, chosen: Integers) -> None:
        self.levels[self.rows] = chosen
