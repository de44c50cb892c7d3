"""A user's request, checked and turned into positions and arrays before any model is called."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.features import Feature, FeatureSet, as_names, check_names
from pdpe_r.data.frames import as_column
from pdpe_r.data.limits import MAX_LEVELS, MAX_PAIR_CONTRASTS, check_limit
from pdpe_r.data.outcome import in_order, label_text
from pdpe_r.effects.sums import Questions
from pdpe_r.errors import InputError

MISSING_GROUP = "(missing)"


@dataclass(frozen=True, eq=False)
class Design:
    frame: pd.DataFrame
    features: tuple[Feature, ...]
    questions: Questions
    weights: Floats
    # Each subgroup's rows. Without subgroups, one entry under None holds them all.
    subgroups: dict[Hashable, Integers]
    clusters: Integers | None
    # The scale of the estimates: RESPONSE or LOG_ODDS.
    scale: int


def column_or_values(given: Any, frame: pd.DataFrame, option: str) -> pd.Series:
    if np.ndim(given) == 0:
        check_names([given], frame.columns, option)
        return frame[given]
    return as_column(given, frame, option)


def read_questions(found: FeatureSet, pairs: Any, joint: Sequence[Sequence[Hashable]]) -> Questions:
    contrasts = [feature.setting_count - 1 for feature in found.features]
    way_out = "Pass the pairs that matter as `pairs`, or pairs=None."
    if isinstance(pairs, str) and pairs == "all":
        count = (sum(contrasts) ** 2 - sum(c * c for c in contrasts)) // 2
        check_limit(count, MAX_PAIR_CONTRASTS, "pair contrasts", way_out)
        chosen: list[Any] = list(combinations(range(len(contrasts)), 2))
    else:
        chosen = read_pairs(found, pairs, "pairs")
    sets = _positions(found, joint, "joint")
    count = sum(prod(contrasts[index] for index in members) for members in (*chosen, *sets))
    check_limit(count, MAX_PAIR_CONTRASTS, "combinations of levels", "Ask for fewer.")
    return Questions(chosen, sets)


def read_pairs(found: FeatureSet, pairs: Any, option: str) -> list[tuple[int, ...]]:
    chosen = _positions(found, pairs, option)
    if any(len(pair) != 2 for pair in chosen):
        raise InputError(f"Each of `{option}` names two features. For larger sets, use `joint`.")
    return chosen


def _positions(found: FeatureSet, sets: Any, option: str) -> list[tuple[int, ...]]:
    position = {feature.name: index for index, feature in enumerate(found.features)}
    chosen: dict[frozenset[Hashable], tuple[int, ...]] = {}
    for names in as_names(sets):
        if not pd.api.types.is_list_like(names) or len(set(names)) < max(2, len(names)):
            raise InputError(
                f"`{option}` is a list of tuples of different features, such as "
                f"[('age', 'bmi')], but it holds {names!r}."
            )
        for name in names:
            if name in found.excluded:
                raise InputError(f"`{option}` names {name!r}, left out as: {found.excluded[name]}.")
        check_names(names, position, option)
        chosen.setdefault(frozenset(names), tuple(position[name] for name in names))
    return list(chosen.values())


def read_weights(given: Any, frame: pd.DataFrame) -> Floats:
    if given is None:
        return np.ones(len(frame))
    column = pd.to_numeric(column_or_values(given, frame, "weights"), errors="coerce")
    weights = column.to_numpy(dtype=float, na_value=np.nan)
    if bad := np.count_nonzero(~np.isfinite(weights) | (weights < 0)):
        raise InputError(f"weights must be numbers of 0 or more, but {bad} of them are not.")
    if not weights.any():
        raise InputError("Every weight is 0.")
    return weights / weights.max()


def read_subgroups(given: Any, frame: pd.DataFrame) -> dict[Hashable, Integers]:
    if given is None:
        return {None: np.arange(len(frame))}
    column = column_or_values(given, frame, "by")
    codes, distinct = pd.factorize(column)
    check_limit(len(distinct), MAX_LEVELS, "subgroups", "Group the values first, as with pd.cut.")
    code_of = {label: code for code, label in enumerate(distinct)}
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    labels = (
        [c for c in column.cat.categories if c in code_of] if is_categorical else in_order(distinct)
    )
    groups: dict[Hashable, Integers] = {
        label if isinstance(label, int | float) else label_text(label): np.flatnonzero(
            codes == code_of[label]
        )
        for label in labels
    }
    if (codes < 0).any():
        groups[MISSING_GROUP] = np.flatnonzero(codes < 0)
    return groups


def read_clusters(given: Any, frame: pd.DataFrame) -> Integers | None:
    if given is None:
        return None
    codes, distinct = pd.factorize(column_or_values(given, frame, "cluster"))
    if missing := np.count_nonzero(codes < 0):
        raise InputError(f"cluster is missing in {missing} row(s).")
    if len(distinct) < 2:
        raise InputError("cluster has one value; resampling needs several clusters.")
    return codes
