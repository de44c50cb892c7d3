"""A linear, logistic or Poisson regression on every feature, a bounded block of rows at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.family import Family
from pdpe_r.data.features import Feature

BLOCK_VALUES = 2**18
MAX_STEPS = 50
# The last step's squared length, in standard errors.
TOLERANCE = 1e-7
# Enough to solve for terms that repeat each other, and too little to move any other.
DAMPING = 1e-12
# A row whose index passes this has run off to its bound, and no longer pulls on the fit.
MAX_INDEX = 30
# With a larger standard error across a term's range, the data do not determine its coefficient.
MAX_ERROR = 300


@dataclass(frozen=True, eq=False)
class RegressionTerms:
    """An intercept and then, for each feature, its contrasts and a mark for its gaps, if any."""

    # For each feature, its standardised values or its levels' positions, and its count of levels.
    numbers: Sequence[Floats]
    levels: Sequence[int]
    # The size of each feature's move, in its terms' units.
    steps: Sequence[float]

    @classmethod
    def read(cls, frame: pd.DataFrame, features: Sequence[Feature]) -> Self:
        terms = [
            (f.numbers(frame), 1.0) if f.levels else standardised(f.numbers(frame), f.step)
            for f in features
        ]
        levels = [len(feature.levels) for feature in features]
        return cls([numbers for numbers, _ in terms], levels, [step for _, step in terms])

    def alone(self, j: int) -> Self:
        return type(self)([self.numbers[j]], [self.levels[j]], [self.steps[j]])

    @cached_property
    def _has_gaps(self) -> list[bool]:
        return [bool(np.isnan(numbers).any()) for numbers in self.numbers]

    @cached_property
    def starts(self) -> Integers:
        return np.cumsum([1, *(np.maximum(self.levels, 2) - 1 + self._has_gaps)])

    @property
    def width(self) -> int:
        return int(self.starts[-1])

    def contrasts(self, j: int) -> slice:
        return slice(self.starts[j], self.starts[j + 1] - self._has_gaps[j])

    @cached_property
    def ranges(self) -> Floats:
        ranges = np.ones(self.width)
        for j, numbers in enumerate(self.numbers):
            if not self.levels[j]:
                ranges[self.starts[j]] = max(np.ptp(np.nan_to_num(numbers)), 1)
        return ranges

    def blocks(self, order: Integers | None = None) -> Iterator[tuple[Integers | slice, Floats]]:
        """Some rows, and their terms x rows."""
        count = len(self.numbers[0])
        size = max(BLOCK_VALUES // self.width, 1024)
        for start in range(0, count, size):
            part = slice(start, start + size)
            rows = part if order is None else order[part]
            x = np.ones((self.width, min(size, count - start)))
            for j, numbers in enumerate(self.numbers):
                values, levels = numbers[rows], self.levels[j]
                x[self.contrasts(j)] = values == np.arange(1, levels)[:, None] if levels else values
                if self._has_gaps[j]:
                    x[self.starts[j + 1] - 1] = gaps = np.isnan(values)
                    x[self.contrasts(j), gaps] = 0
            yield rows, x


def standardised(values: Floats, step: float = 1) -> tuple[Floats, float]:
    """The values in SDs from their mean, and `step` in SDs."""
    spread = float(np.nanstd(values)) or 1
    return (values - np.nanmean(values)) / spread, step / spread


@dataclass(frozen=True, eq=False)
class RegressionFit:
    terms: RegressionTerms
    y: Floats
    family: Family
    weights: Floats
    coefficients: Floats
    inverse_information: Floats
    # Terms that the others determine, and those that are either that or infinite.
    aliased: np.ndarray
    undetermined: np.ndarray

    def predict(self) -> Floats:
        index = np.concatenate([self.coefficients @ x for _, x in self.terms.blocks()])
        return bounded_mean(self.family, index)

    def covariance(self, clusters: Integers | None) -> tuple[Floats, int]:
        """The sandwich (HC1), by cluster where there are any, and its degrees of freedom."""
        counted = self.weights > 0
        count, width = int(counted.sum()), self.terms.width
        order = None if clusters is None else np.argsort(clusters, kind="stable")
        spread, unfinished, last = np.zeros((width, width)), np.zeros((width, 1)), -1
        for rows, x in self.terms.blocks(order):
            residuals = self.y[rows] - bounded_mean(self.family, self.coefficients @ x)
            scores = x * (self.weights[rows] * residuals)
            if clusters is not None:
                # The last cluster of a block may go on in the next.
                starts = np.flatnonzero(np.diff(clusters[rows], prepend=last))
                sums = np.add.reduceat(np.hstack([unfinished, scores]), [0, *(starts + 1)], axis=1)
                scores, unfinished, last = sums[:, :-1], sums[:, -1:], clusters[rows][-1]
            spread += scores @ scores.T
        spread += unfinished @ unfinished.T
        units = count if clusters is None else np.count_nonzero(np.bincount(clusters[counted]))
        spread *= units / max(units - 1, 1) * (count - 1) / max(count - width, 1)
        freedom = count - width if clusters is None else units - 1
        return self.inverse_information @ spread @ self.inverse_information, int(freedom)


def is_linear(family: Family) -> bool:
    return type(family) is Family


def bounded_mean(family: Family, index: Floats) -> Floats:
    return index if is_linear(family) else family.mean(index.clip(-MAX_INDEX, MAX_INDEX))


def fit_regression(
    terms: RegressionTerms, y: Floats, family: Family, weights: Floats, ridge: float = 0
) -> RegressionFit:
    """Newton's method. For a count, `y` is the rate and `weights` include the exposure."""
    penalty = np.full(terms.width, ridge, float)
    penalty[0] = 0
    coefficients = np.zeros(terms.width)
    with np.errstate(divide="ignore"):
        start = family.link(np.clip(np.average(y, weights=weights), *family.bounds))
    coefficients[0] = start if is_linear(family) else np.clip(start, -MAX_INDEX, MAX_INDEX)
    step, least, flagged = np.zeros(terms.width), np.inf, []
    for _ in range(MAX_STEPS):
        loss, gradient, information = _derivatives(terms, y, family, weights, coefficients)
        loss += float(penalty @ coefficients**2) / 2
        if loss > least + TOLERANCE:
            step /= 2
            coefficients -= step
            continue
        damping = DAMPING * (1 + information.diagonal())
        inverse, least = np.linalg.inv(information + np.diag(penalty + damping)), loss
        gradient -= penalty * coefficients
        coefficients += (step := inverse @ gradient)
        flagged.append(np.sqrt(np.abs(inverse.diagonal())) * terms.ranges > MAX_ERROR)
        if is_linear(family) or step @ gradient < TOLERANCE:
            break
    else:
        flagged.append(np.ones(terms.width, bool))
    return RegressionFit(terms, y, family, weights, coefficients, inverse, flagged[0], flagged[-1])


def _derivatives(
    terms: RegressionTerms, y: Floats, family: Family, weights: Floats, coefficients: Floats
) -> tuple[float, Floats, Floats]:
    """The negative log-likelihood, the score and the information."""
    loss, gradient, information = 0.0, np.zeros(terms.width), np.zeros((terms.width,) * 2)
    for rows, x in terms.blocks():
        index, weight = coefficients @ x, weights[rows]
        mean = bounded_mean(family, index)
        if not is_linear(family):
            held = index.clip(-MAX_INDEX, MAX_INDEX)
            cumulant = np.log1p(np.exp(held)) if family.binary else mean
            loss += float(weight @ (cumulant - y[rows] * held))
            weight = weight * (held == index)
        gradient += x @ (weight * (y[rows] - mean))
        x *= np.sqrt(weight * family.variance(mean))
        information += x @ x.T
    return loss, gradient, information
