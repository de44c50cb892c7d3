"""What is asked: features moved through their settings, and signs that contrast the corners."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations, product
from math import prod
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from pdpe_r.arrays import Integers
from pdpe_r.data.features import as_names, check_names
from pdpe_r.data.limits import MAX_PAIR_CONTRASTS, check_limit
from pdpe_r.data.sample import Sample
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option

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

    @cached_property
    def starts(self) -> Integers:
        return np.cumsum([0, *(len(estimand.corners) for estimand in self.estimands)])

    def of(self, *kinds: Kind) -> list[Estimand]:
        return [estimand for estimand in self.estimands if estimand.kind in kinds]

    def signs(self, kind: Kind, contrast: Contrast) -> csr_array:
        """Reported corners x all corners: what turns the means into this kind's contrasts."""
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


def ask(sample: Sample, pairs: Any = None, joint: Any = ()) -> Questions:
    """Every main effect, then the sets that the user names, and last the pairs."""
    moves = [Move(j, feature.setting_count) for j, feature in enumerate(sample.features)]
    contrasts = [move.count - 1 for move in moves]
    if isinstance(pairs, str) and pairs == "all":
        count = (sum(contrasts) ** 2 - sum(c * c for c in contrasts)) // 2
        way_out = f"Pass the pairs that matter as {option('pairs')}, or {option('pairs', None)}."
        check_limit(count, MAX_PAIR_CONTRASTS, "pair contrasts", way_out)
        chosen: list[Any] = list(combinations(range(len(moves)), 2))
    else:
        chosen = read_pairs(sample, pairs, "pairs")
    sets = _positions(sample, joint, "joint")
    count = sum(prod(contrasts[j] for j in members) for members in (*chosen, *sets))
    check_limit(count, MAX_PAIR_CONTRASTS, "combinations of levels", "Ask for fewer.")
    estimands = [Estimand("effect", (move,)) for move in moves]
    estimands += [Estimand("joint", tuple(moves[j] for j in members)) for members in sets]
    estimands += [Estimand("pair", (moves[j], moves[k])) for j, k in chosen]
    return Questions(estimands)


def read_pairs(sample: Sample, pairs: Any, name: str) -> list[tuple[int, ...]]:
    chosen = _positions(sample, pairs, name)
    if any(len(pair) != 2 for pair in chosen):
        raise InputError(f"Each of {option(name)} names two features. For more, use `joint`.")
    return chosen


def _positions(sample: Sample, sets: Any, name: str) -> list[tuple[int, ...]]:
    position = {feature.name: index for index, feature in enumerate(sample.features)}
    chosen: dict[frozenset[Hashable], tuple[int, ...]] = {}
    for names in as_names(sets):
        if not pd.api.types.is_list_like(names) or len(set(names)) < max(2, len(names)):
            raise InputError(
                f"{option(name)} is a list of tuples of different features, such as "
                f"[('age', 'bmi')], but it holds {names!r}."
            )
        for each in names:
            if reason := sample.excluded.get(each):
                raise InputError(f"{option(name)} names {each!r}, left out as: {reason}.")
        check_names(names, position, name)
        chosen.setdefault(frozenset(names), tuple(position[each] for each in names))
    return list(chosen.values())
