"""The terms over which errors of the learner are corrected, each with its ridge.

A ridge is in rows: a term with a ridge of 30 is half corrected by 30 rows of data.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from math import prod
from typing import Self

import numpy as np

from pdpe_r.arrays import Floats, Integers
from pdpe_r.inference.correction.study import Study
from pdpe_r.inference.smoothing.shapes import CONSTANT, crossed

CONSTANT_RIDGE, LINE_RIDGE, INDEX_RIDGE, CURVE_RIDGE, PRODUCT_RIDGE = 1e-3, 0.3, 3.0, 40.0, 100.0
OWN_CURVE_RIDGE, TRACED_CURVE_RIDGE, OWN_INDEX_RIDGE, PARTNER_RIDGE = 20.0, 0.1, 100.0, 40.0
OWN_PRODUCT_RIDGE, OWN_BEND_RIDGE = 1.0, 2.5
# The learner's index, its sigmoid and that squared follow the features' factors.
INDEX_FACTORS = 3
MOST_MULTIPLIED = 14
MOST_PARTNERS, LEAST_CORRELATION = 3, 0.2
# Past this many columns, a feature's products with the index and with partners are left out.
MOST_PAIRED = 10
MOST_OWN_PRODUCTS = 400
# From this many rows, how many of each feature's curves enter a pair's own products.
OWN_BENDS = ((5000, 4), (600, 3), (0, 2))

# Factors x terms, and their ridge.
Part = tuple[Integers, np.ndarray | float]


@dataclass(frozen=True, eq=False)
class Terms:
    # Factors x terms.
    factors: Integers
    ridge: Floats

    @classmethod
    def join(cls, parts: Sequence[Part], depth: int = 2) -> Self:
        ends = np.cumsum([0, *(factors.shape[1] for factors, _ in parts)])
        joined = cls(np.zeros((depth, ends[-1]), dtype=int), np.empty(ends[-1]))
        for (factors, ridge), start, end in zip(parts, ends, ends[1:], strict=False):
            joined.factors[: len(factors), start:end], joined.ridge[start:end] = factors, ridge
        return joined


class TermChooser:
    """Its choices rest on the data alone, so neither the folds nor the learner change them."""

    def __init__(self, study: Study) -> None:
        self.factors = factors = study.factors
        self.features = range(len(factors.shapes))
        self.bends = next(bends for least, bends in OWN_BENDS if len(study.weights) >= least)
        # Within a small level, the other folds' fit gives a row's own outcome away.
        leaks = max(study.levels) > MOST_PAIRED
        self.index = factors.width + np.arange(0 if leaks else INDEX_FACTORS)
        # Where terms are chosen by correlation, a jump counts as a line.
        lines = [np.concatenate([factors.straight(j), factors.jumps(j)]) for j in self.features]
        self.lines = np.concatenate(lines)
        self.owners = np.repeat(self.features, [len(each) for each in lines])
        rows, columns = study.tuning_values(np.flatnonzero(study.response.weights), self.lines)
        columns = np.vstack([columns, study.response.y[rows]])
        columns -= columns.mean(axis=1, keepdims=True)
        columns /= np.linalg.norm(columns, axis=1, keepdims=True).clip(1e-9)
        # Rounded, so that exact ties are settled by name and not by the last digit.
        self.correlations = np.abs(columns @ columns.T).round(9)

    @cached_property
    def common(self) -> Terms:
        """What every estimand is corrected for."""
        count = len(self.features)
        parts: list[Part] = [(CONSTANT[None], CONSTANT_RIDGE), (self.index[None], INDEX_RIDGE)]
        parts += [(self.factors.linear(j)[None], LINE_RIDGE) for j in self.features]
        parts += [(self.factors.jumps(j)[None], LINE_RIDGE) for j in self.features]
        kept = 4 if count < 20 else 2 if count <= 500 else 0
        parts += [self._curves(j, CURVE_RIDGE * max(1, count / 10), kept) for j in self.features]
        strongest = np.argsort(-self.correlations[-1, :-1], kind="stable")[:MOST_MULTIPLIED]
        pairs = crossed(strongest, strongest)
        pairs = pairs[:, self.owners[pairs[0]] < self.owners[pairs[1]]]
        return Terms.join([*parts, (self.lines[pairs], PRODUCT_RIDGE)])

    def own(self, members: Sequence[int], is_curve: bool) -> Terms:
        """Freer terms in the features that move. Those also in `common` gain a second share."""
        ridge = TRACED_CURVE_RIDGE if is_curve else OWN_CURVE_RIDGE
        parts = [self._curves(j, ridge) for j in members]
        for j in members:
            paired, orders = self.factors.paired(j)
            if len(paired) <= MOST_PAIRED:
                parts.append((crossed(self.factors.straight(j), self.index[::2]), OWN_INDEX_RIDGE))
                partners = self._partners(j, members)
                ridges = PARTNER_RIDGE * orders.repeat(len(partners))
                parts.append((crossed(paired, partners), ridges))
        return Terms.join([*parts, *self._products(members)], max(2, len(members)))

    def _curves(self, j: int, ridge: float, most: int | None = None) -> Part:
        curves = self.factors.curves(j)[:most]
        return curves[None], ridge * np.arange(1, len(curves) + 1) ** 3

    def _partners(self, j: int, members: Sequence[int]) -> Integers:
        """The lines of other features that are most tied to this one: its likely confounders."""
        ties = self.correlations[:-1, :-1][self.owners == j].max(axis=0)
        for member in members:
            ties[self.owners == member] = 0
        closest = np.argsort(-ties, kind="stable")[:MOST_PARTNERS]
        return self.lines[closest[ties[closest] > LEAST_CORRELATION]]

    def _products(self, members: Sequence[int]) -> Iterator[Part]:
        """Each pair's straight and curved products, then straight ones of larger sets that fit."""
        for j, k in combinations(members, 2):
            (first, first_orders), (second, second_orders) = (
                self.factors.paired(each, self.bends) for each in (j, k)
            )
            orders = np.outer(first_orders, second_orders).ravel()
            ridges = np.where(orders > 1, OWN_BEND_RIDGE * orders, OWN_PRODUCT_RIDGE)
            yield crossed(first, second), ridges
        lines = [self.factors.straight(j) for j in members]
        if prod(len(each) + 1 for each in lines) <= MOST_OWN_PRODUCTS:
            for size in range(3, len(members) + 1):
                for chosen in combinations(lines, size):
                    yield crossed(*chosen), OWN_PRODUCT_RIDGE
