"""Lines and any jumps for all features, then the curves and products that the residuals call for.

Each group of terms has a prior variance that is estimated with it, so idle ones fade away.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import chdtrc

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.limits import check_limit
from pdpe_r.inference.smoothing.jumps import with_jumps
from pdpe_r.inference.smoothing.newton import Blocks, Response, newton_step
from pdpe_r.inference.smoothing.shapes import (
    CONSTANT,
    Factors,
    crossed,
    products,
    row_blocks,
)

MAX_LINEAR_TERMS = 2500
SCREENS, STEPS_A_ROUND, STEPS_ON_ALL_ROWS = 2, 4, 2
CONSTANT_VARIANCE, LINE_VARIANCE, ADDED_VARIANCE = 100.0, 1.0, 0.1
VARIANCE_RANGE = (1e-6, 25.0)
# Added to a group's degrees of freedom, so that it takes more than noise to keep it.
SPARSITY = 0.2
SCREENED_CURVES = 4
MOST_NEW_PRODUCTS, MOST_TERMS_A_PRODUCT = 8, 64


@dataclass(frozen=True, eq=False)
class SmoothFunction:
    """A fitted index."""

    factors: Factors
    terms: Integers
    coefficients: Floats

    def __call__(self, numbers: Sequence[Floats]) -> Floats:
        blocks = _blocks(self.factors, self.terms, numbers)
        return np.concatenate([np.empty(0), *(self.coefficients @ terms for _, terms in blocks)])


def fit_smooth(
    numbers: Sequence[Floats], levels: Sequence[int], response: Response, multiply: bool
) -> SmoothFunction:
    """`levels` counts each feature's levels, or is 0 for a number."""
    factors, count = Factors.fit(numbers, levels), len(response.y)
    check_linear_terms(len(factors.all_linear))
    rows = factors.tuning_rows(count)
    values, tuning = factors.values(numbers, rows), response.take(rows)
    factors = with_jumps(factors, numbers, response, values)
    if factors.width > len(values):
        del values  # Two such matrices would set a wide table's peak of memory.
        rows = factors.tuning_rows(count)
        values, tuning = factors.values(numbers, rows), response.take(rows)
    null = response.null_index
    fit = _Fit(tuning, np.full(len(rows), null))
    fit.add(crossed(CONSTANT, CONSTANT), np.ones(1), CONSTANT_VARIANCE)
    for j in range(len(levels)):
        for group in filter(len, (factors.linear(j), factors.jumps(j))):
            fit.add(crossed(group, CONSTANT), np.ones(len(group)), LINE_VARIANCE)
    screen = _Screen(factors, values)
    for screened in range(SCREENS + 1):
        for terms, shares in screen.new_groups(fit, multiply) if screened else ():
            fit.add(terms, shares, ADDED_VARIANCE)
        fit.improve(partial(list, [(slice(None), products(values, fit.terms))]), STEPS_A_ROUND)
    del values, screen
    if len(rows) < count:
        index = SmoothFunction(factors, fit.terms, fit.coefficients)(numbers)
        fit.response, fit.index = response, null + index
        fit.improve(partial(_blocks, factors, fit.terms, numbers), STEPS_ON_ALL_ROWS)
    coefficients = response.unit * fit.coefficients
    coefficients[0] += response.origin + response.unit * null
    return SmoothFunction(factors, fit.terms, coefficients)


def check_linear_terms(count: int) -> None:
    check_limit(count, MAX_LINEAR_TERMS, "features and levels", "Merge or exclude some.")


def _blocks(
    factors: Factors, terms: Integers, numbers: Sequence[Floats]
) -> Iterator[tuple[slice, Floats]]:
    for rows in row_blocks(len(numbers[0]), max(factors.width, terms.shape[1])):
        yield rows, products(factors.values(numbers, rows, terms), terms)


class _Fit:
    """A term's prior variance is its share times its group's variance."""

    def __init__(self, response: Response, index: Floats) -> None:
        self.response, self.index = response, index
        self.dispersion = response.dispersion(index)
        self.terms = np.empty((2, 0), dtype=int)
        self.groups = np.empty(0, dtype=int)
        self.shares, self.coefficients, self.variances = np.empty(0), np.empty(0), np.empty(0)

    def add(self, terms: Integers, shares: Floats, variance: float) -> None:
        self.terms = np.concatenate([self.terms, terms], axis=1)
        self.groups = np.concatenate([self.groups, np.full(len(shares), len(self.variances))])
        self.shares = np.concatenate([self.shares, shares])
        self.coefficients = np.concatenate([self.coefficients, np.zeros(len(shares))])
        self.variances = np.append(self.variances, variance)

    def improve(self, blocks: Blocks, steps: int) -> None:
        """Each Newton step is followed by MacKay's update of the variances."""
        rows = np.count_nonzero(self.response.weights)
        for _ in range(steps):
            ridge = self.dispersion / (self.shares * self.variances[self.groups])
            freedom = newton_step(blocks, self.response, self.index, self.coefficients, ridge)
            sizes = np.bincount(self.groups, self.coefficients**2 / self.shares)
            variances = sizes / (np.bincount(self.groups, freedom) + SPARSITY)
            self.variances[1:] = np.clip(variances[1:], *VARIANCE_RANGE)
            if not self.response.family.binary:
                charge = rows / max(rows - freedom.sum(), 1)
                self.dispersion = charge * self.response.dispersion(self.index)


class _Screen:
    """Score tests of the groups that are not yet in the fit."""

    def __init__(self, factors: Factors, values: Floats) -> None:
        self.factors, self.values = factors, values
        self.paired = [factors.paired(j) for j in range(len(factors.shapes))]
        self.curved: set[int] = set()
        self.multiplied: set[tuple[int, int, int]] = set()

    def new_groups(self, fit: _Fit, multiply: bool) -> list[tuple[Integers, Floats]]:
        residuals, variances = fit.response.errors(fit.index)
        # Half the model's variance and half the observed: either alone can be far too small.
        noise = (fit.dispersion * variances + residuals**2) / 2
        curves = list(self._curves(residuals, noise))
        return [*curves, *self._products(residuals, noise)] if multiply else curves

    def _curves(self, residuals: Floats, noise: Floats) -> Iterator[tuple[Integers, Floats]]:
        level = min(0.2, 2 / len(self.paired))
        for j in range(len(self.paired)):
            curves = self.factors.curves(j)
            if len(curves) and j not in self.curved:
                columns = self.values[curves[:SCREENED_CURVES]]
                statistic = _ratio((columns @ residuals) ** 2, columns**2 @ noise).sum()
                if chdtrc(len(columns), statistic) < level:
                    self.curved.add(j)
                    yield crossed(curves, CONSTANT), np.arange(1.0, len(curves) + 1) ** -2

    def _products(self, residuals: Floats, noise: Floats) -> Iterator[tuple[Integers, Floats]]:
        """A pair has two groups: its straight products, and those with a curve in them."""
        statistics, counts = self._pair_statistics(residuals, noise)
        level = 1 / max(len(self.paired) * (len(self.paired) - 1), 1)
        testable = np.triu((counts > 0) & (counts <= MOST_TERMS_A_PRODUCT), 1)
        passed = testable & (chdtrc(counts.clip(1), statistics) < level)
        strength = (statistics - counts) / np.sqrt(counts.clip(1))
        found = [
            key for key in map(tuple, np.argwhere(passed).tolist()) if key not in self.multiplied
        ]
        for bent, j, k in sorted(found, key=lambda key: -strength[key])[:MOST_NEW_PRODUCTS]:
            self.multiplied.add((bent, j, k))
            (first, first_orders), (second, second_orders) = self.paired[j], self.paired[k]
            orders = np.outer(first_orders, second_orders).ravel()
            chosen = (orders > 1) == bent
            yield crossed(first, second)[:, chosen], 1 / orders[chosen]

    def _pair_statistics(self, residuals: Floats, noise: Floats) -> tuple[Floats, Floats]:
        """Sums of squared scores, and how many: each (straight, bent) x features x features."""
        columns, orders = map(np.concatenate, zip(*self.paired, strict=True))
        scores, variances = np.zeros((2, len(columns), len(columns)))
        for rows in row_blocks(len(noise), len(columns)):
            block = self.values[columns, rows]
            scores += (block * residuals[rows]) @ block.T
            block *= block * noise[rows] ** 0.5
            variances += block @ block.T
        squares, bent = _ratio(scores**2, variances), np.outer(orders, orders) > 1
        starts = np.cumsum([0, *(len(each) for each, _ in self.paired[:-1])])

        def by_pair(values: Floats) -> Floats:
            parts = np.array([values * ~bent, values * bent])
            return np.add.reduceat(np.add.reduceat(parts, starts, axis=1), starts, axis=2)

        return by_pair(squares), by_pair(np.ones_like(squares))


def _ratio(squares: Floats, variances: Floats) -> Floats:
    return squares / np.where(variances > 0, variances, np.inf)
