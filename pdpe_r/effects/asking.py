"""From the features, pairs, sets and curves that a user names to estimands."""

from collections.abc import Hashable, Iterator, Mapping
from itertools import combinations, product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.data.features import Feature, as_names, check_names
from pdpe_r.data.limits import MAX_LEVELS, MAX_PAIR_CONTRASTS, check_limit
from pdpe_r.data.sample import Sample
from pdpe_r.effects.estimands import Estimand, Move, Questions
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option

# A curve stops short of the extremes, where few rows support it.
CURVE_QUANTILES = np.linspace(0.05, 0.95, 7)


def ask(
    sample: Sample, pairs: Any = None, joint: Any = (), curves: Any = None, focus: Any = None
) -> Questions:
    """Effects, sets, curves and, last, pairs. "all" is each pair with a reported feature."""
    moves = [Move(j, feature.setting_count) for j, feature in enumerate(sample.features)]
    reported = _positions(sample, as_names(focus), "focus") or range(len(moves))
    contrasts = [move.count - 1 for move in moves]
    if isinstance(pairs, str) and pairs == "all":
        others = [c for j, c in enumerate(contrasts) if j not in reported]
        count = _pair_contrasts(contrasts) - _pair_contrasts(others)
        way_out = f"Pass the pairs that matter as {option('pairs')}, or {option('pairs', None)}."
        check_limit(count, MAX_PAIR_CONTRASTS, "pair contrasts", way_out)
        rest = [j for j in range(len(moves)) if j not in reported]
        chosen: list[Any] = [*combinations(reported, 2), *product(reported, rest)]
    else:
        chosen = read_pairs(sample, pairs, "pairs")
    sets = _sets(sample, joint, "joint")
    count = sum(prod(contrasts[j] for j in members) for members in (*chosen, *sets))
    check_limit(count, MAX_PAIR_CONTRASTS, "combinations of levels", "Ask for fewer.")
    return Questions(
        [
            *(Estimand("effect", (moves[j],)) for j in reported),
            *(Estimand("joint", tuple(moves[j] for j in members)) for members in sets),
            *(Estimand("curve", (move,)) for move in _curves(sample, curves)),
            *(Estimand("pair", (moves[j], moves[k])) for j, k in chosen),
        ]
    )


def read_pairs(sample: Sample, pairs: Any, name: str) -> list[tuple[int, ...]]:
    chosen = _sets(sample, pairs, name)
    if any(len(pair) != 2 for pair in chosen):
        raise InputError(
            f"Each of {option(name)} names two features. For more, use {option('joint')}."
        )
    return chosen


def _pair_contrasts(contrasts: list[int]) -> int:
    return (sum(contrasts) ** 2 - sum(count**2 for count in contrasts)) // 2


def _sets(sample: Sample, sets: Any, name: str) -> list[tuple[int, ...]]:
    chosen: dict[frozenset[Hashable], tuple[int, ...]] = {}
    for names in as_names(sets):
        if not pd.api.types.is_list_like(names) or len(set(names)) < max(2, len(names)):
            raise InputError(
                f"{option(name)} lists sets of different features, as in "
                f"{option(name, [('age', 'bmi')])}, but it holds {names!r}."
            )
        chosen.setdefault(frozenset(names), _positions(sample, names, name))
    return list(chosen.values())


def _positions(sample: Sample, names: Any, name: str) -> tuple[int, ...]:
    position = {feature.name: index for index, feature in enumerate(sample.features)}
    for each in names:
        if reason := sample.excluded.get(each):
            raise InputError(f"{option(name)} names {each!r}, left out as: {reason}.")
    check_names(names, position, name)
    return tuple(position[each] for each in dict.fromkeys(names))


def _curves(sample: Sample, curves: Any) -> Iterator[Move]:
    wanted = curves if isinstance(curves, Mapping) else dict.fromkeys(as_names(curves))
    for j, values in zip(_positions(sample, wanted, "curves"), wanted.values(), strict=True):
        feature = sample.features[j]
        if feature.levels and values is not None:
            raise InputError(f"The curve of {feature.name!r} runs over its levels; give no values.")
        points = () if feature.levels else _points(feature, sample.frame, values)
        yield Move(j, len(points or feature.levels), points)


def _points(feature: Feature, frame: pd.DataFrame, values: Any) -> tuple[float, ...]:
    if values is None:
        numbers = feature.numbers(frame)
        points = np.nanquantile(numbers, CURVE_QUANTILES, method="nearest")
        # Three figures of the span are plenty, and show no row's exact value.
        span = np.ptp(points) or np.ptp(feature.observed_range) or 1
        points = points.round(2 - int(np.floor(np.log10(span)))).clip(*feature.observed_range)
        return tuple(np.unique(points).tolist())
    points = pd.to_numeric(pd.Series(as_names(values), dtype=object), errors="coerce")
    if points.empty or not np.isfinite(points).all():
        raise InputError(f"The curve of {feature.name!r} needs numbers, not {values!r}.")
    check_limit(len(points), MAX_LEVELS, "points on a curve", "Ask for fewer.")
    return tuple(map(float, points))
