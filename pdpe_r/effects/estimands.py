"""What is asked: features moved through their settings, and signs that contrast the corners."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import product
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from pdpe_r.arrays import Integers

Kind = Literal["effect", "pair", "joint", "curve"]
Contrast = Literal["before", "after", "change", "four_corner"]
SIGNS = {"before": [1], "after": [1], "change": [1, -1], "four_corner": [1, -1, -1, 1]}
# A setting for each move of an estimand. 0 is the reference level, or the value as observed.
Corner = tuple[int, ...]


@dataclass(frozen=True)
class Move:
    """A feature by position, and how many settings it has: its own, or else `values`."""

    feature: int
    count: int
    values: tuple[float, ...] = ()


@dataclass(frozen=True)
class Estimand:
    """The mean prediction at each corner. Every reported quantity is a function of those means."""

    kind: Kind
    moves: tuple[Move, ...]

    @property
    def members(self) -> tuple[int, ...]:
        return tuple(move.feature for move in self.moves)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(move.count for move in self.moves)

    @property
    def corners(self) -> list[Corner]:
        return _corners(self.kind, self.shape)

    @property
    def reported(self) -> list[Corner]:
        """The corners that have a row in a table: a curve's points, or else the high settings."""
        return _reported(self.kind, self.shape)


@dataclass(frozen=True, eq=False)
class Questions:
    """Estimands whose corner means lie end to end in one vector."""

    estimands: Sequence[Estimand]
    _signs: dict[tuple[Kind, Contrast], csr_array] = field(default_factory=dict, init=False)

    @cached_property
    def starts(self) -> Integers:
        return np.cumsum([0, *(len(estimand.corners) for estimand in self.estimands)])

    def of(self, *kinds: Kind) -> list[Estimand]:
        return [estimand for estimand in self.estimands if estimand.kind in kinds]

    def signs(self, kind: Kind, contrast: Contrast) -> csr_array:
        """Reported corners x all corners: what turns the means into this kind's contrasts."""
        if (kind, contrast) not in self._signs:
            self._signs[kind, contrast] = self._build_signs(kind, contrast)
        return self._signs[kind, contrast]

    def _build_signs(self, kind: Kind, contrast: Contrast) -> csr_array:
        signs = SIGNS[contrast]
        parts = [
            start + _terms(kind, estimand.shape, contrast)
            for start, estimand in zip(self.starts, self.estimands, strict=False)
            if estimand.kind == kind
        ]
        terms = np.concatenate([np.empty(0, dtype=int), *parts])
        count = len(terms) // len(signs)
        parts = [np.tile(np.array(signs, float), count), terms, len(signs) * np.arange(count + 1)]
        return csr_array(tuple(parts), shape=(count, self.starts[-1]))


@cache
def _reported(kind: Kind, shape: tuple[int, ...]) -> list[Corner]:
    return list(product(*(range(kind != "curve", count) for count in shape)))


@cache
def _corners(kind: Kind, shape: tuple[int, ...]) -> list[Corner]:
    if kind == "joint":
        return [(0,) * len(shape), *_reported(kind, shape)]
    return list(product(*map(range, shape)))


@cache
def _terms(kind: Kind, shape: tuple[int, ...], contrast: Contrast) -> Integers:
    """For each reported corner in turn, the corners to which the contrast's signs belong."""
    position = {corner: at for at, corner in enumerate(_corners(kind, shape))}
    low = (0,) * len(shape)

    def terms(high: Corner) -> list[Corner]:
        if contrast == "four_corner":
            return [high, (high[0], 0), (0, high[1]), low]
        return {"before": [low], "after": [high], "change": [high, low]}[contrast]

    return np.array([position[term] for high in _reported(kind, shape) for term in terms(high)])
