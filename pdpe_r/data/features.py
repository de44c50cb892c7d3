"""What each column is, and the low and high settings between which it moves."""

import math
from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.arrays import Floats
from pdpe_r.data.frames import quoted
from pdpe_r.data.labels import conventional_positive, find_label, in_order, label_text
from pdpe_r.data.limits import MAX_LEVELS, check_limit
from pdpe_r.data.one_hot import NO_LEVEL, find_one_hot_groups, one_hot_levels
from pdpe_r.data.screening import nothing_left, numbers_of, reason_to_exclude
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option, spelled

Kind = Literal["continuous", "binary", "categorical"]


@dataclass(frozen=True)
class Feature:
    name: Hashable
    kind: Kind
    # One column, or the several columns of a one-hot group.
    columns: tuple[Hashable, ...]
    # The reference level comes first. A continuous feature has none.
    levels: tuple[Hashable, ...] = ()
    step: float = math.nan
    step_is_sd: bool = False
    observed_range: tuple[float, float] = (math.nan, math.nan)
    # For a level that stands for several values, a name such as "4+".
    level_names: tuple[tuple[Hashable, str], ...] = ()

    def level_text(self, level: Hashable) -> str:
        own = spelled(level) if isinstance(level, bool) else label_text(level)
        return dict(self.level_names).get(level, own)

    @property
    def setting_count(self) -> int:
        """A continuous feature has two settings: as observed, and one step on."""
        return len(self.levels) or 2

    @property
    def contrasts(self) -> tuple[str, ...]:
        """A label for each setting after the first."""
        if self.kind == "continuous":
            # Four digits, but 26220 rather than 2.622e+04.
            rounded = float(f"{self.step:.4g}")
            return (f"+1 SD ({rounded:.12g})" if self.step_is_sd else f"{self.step:+.12g}",)
        reference, *others = map(self.level_text, self.levels)
        return tuple(f"{level} vs {reference}" for level in others)

    def numbers(self, frame: pd.DataFrame) -> Floats:
        """Each row's value, or its level's position in `levels`; NaN where it is missing."""
        if self.kind == "continuous":
            return frame[self.name].to_numpy(dtype=float, na_value=np.nan)
        if len(self.columns) > 1:
            values = one_hot_levels(frame, self.name, self.columns)
        else:
            values = frame[self.name]
        codes, distinct = pd.factorize(values)
        position = {level: float(index) for index, level in enumerate(self.levels)}
        return np.array([*(position.get(value, np.nan) for value in distinct), np.nan])[codes]

    def inputs(self, frame: pd.DataFrame) -> Floats:
        """Contrasts x rows: the values, or a 0/1 line for each level but the reference."""
        numbers = self.numbers(frame)
        return indicators(numbers, len(self.levels)) if self.levels else numbers[None]


def indicators(positions: Floats, count: int) -> Floats:
    """Dummy coding of `count` levels against the first. Missing stays missing."""
    return np.where(np.isnan(positions), np.nan, positions == np.arange(1, count)[:, None])


@dataclass(frozen=True)
class FeatureSet:
    features: tuple[Feature, ...]
    # Columns that are never moved, each with the reason.
    excluded: dict[Hashable, str]


def read_features(
    frame: pd.DataFrame,
    *,
    steps: Mapping[Hashable, float] | None = None,
    kinds: Mapping[Hashable, str] | None = None,
    reference: Mapping[Hashable, Hashable] | None = None,
    groups: Mapping[Hashable, Sequence[Hashable]] | None = None,
    exclude: Collection[Hashable] = (),
    least: int = 1,
) -> FeatureSet:
    """Infer each column's kind. Naming a column in `steps` or `kinds` overrides the inference.

    A level of text with fewer rows than `least` is never moved to, and so never shown.
    """
    steps, kinds = by_name(steps, "steps"), by_name(kinds, "kinds")
    reference, exclude = by_name(reference, "reference"), as_names(exclude)
    if groups is None:
        groups = find_one_hot_groups(frame, ignore={*steps, *kinds, *reference, *exclude})
    group_of = group_of_each_column(frame, groups)
    names = list(dict.fromkeys(group_of.get(column, column) for column in frame.columns))
    options = {"steps": steps, "kinds": kinds, "reference": reference, "exclude": exclude}
    for argument, named in options.items():
        check_names(named, names, argument)

    features, excluded = [], {}
    for name in names:
        columns = tuple(groups.get(name, [name]))
        values = one_hot_levels(frame, name, columns) if name in groups else frame[name]
        if least > 1 and name not in groups and not types.is_numeric_dtype(values.dtype):
            values = values.where(values.map(values.value_counts()).astype(float) >= least)
        overridden = name in steps or name in kinds or name in groups
        if name in exclude:
            excluded[name] = "excluded on request"
        elif reason := reason_to_exclude(values, overridden, has_step=name in steps):
            excluded[name] = reason
        elif _is_continuous(values, kinds.get(name), name in steps):
            if name in reference:
                raise InputError(
                    f"Column {name!r} is continuous, so it has no reference level. "
                    "Set its kind to 'categorical' to give it one."
                )
            features.append(_continuous(name, values, steps.get(name)))
        else:
            levels = _levels(values, kinds.get(name), reference.get(name))
            features.append(
                Feature(name, "binary" if len(levels) == 2 else "categorical", columns, levels)
            )
    if not features:
        raise nothing_left(excluded)
    return FeatureSet(tuple(features), excluded)


def as_names(given: Any) -> list[Any]:
    """An option that names no column, one or several."""
    if given is None:
        return []
    return list(given) if types.is_list_like(given) else [given]


def one_or_list(names: list[Any]) -> Any:
    """The reverse of `as_names`."""
    return names[0] if len(names) == 1 else names or None


def by_name(given: Any, argument: str) -> dict[Hashable, Any]:
    """An option that gives some columns a value each."""
    if given is not None and not hasattr(given, "items"):
        raise InputError(f"{option(argument)} must give each name a value, but is {given!r}.")
    return {} if given is None else dict(given.items())


def check_names(named: Collection[Hashable], known: Collection[Hashable], argument: str) -> None:
    if unknown := [name for name in named if name not in known]:
        raise InputError(f"{option(argument)} names {quoted(unknown)}, not among {quoted(known)}.")


def group_of_each_column(
    frame: pd.DataFrame, groups: Mapping[Hashable, Sequence[Hashable]]
) -> dict[Hashable, Hashable]:
    group_of: dict[Hashable, Hashable] = {}
    for name, columns in by_name(groups, "groups").items():
        check_names(columns, frame.columns, "groups")
        if len(set(columns)) < 2 or name in frame.columns or group_of.keys() & set(columns):
            raise InputError(
                f"The group {name!r} needs a name that no column has, and two or more columns "
                "that are in no other group."
            )
        group_of |= dict.fromkeys(columns, name)
    return group_of


def check_kind(name: Hashable, kind: str | None) -> None:
    if kind not in (None, *get_args(Kind)):
        raise InputError(
            f"The kind of {name!r} must be continuous, binary or categorical, not {kind!r}."
        )


def _is_continuous(values: pd.Series, kind: str | None, has_step: bool) -> bool:
    check_kind(values.name, kind)
    numeric = types.is_any_real_numeric_dtype(values.dtype)
    if has_step or kind == "continuous":
        if not numeric or kind not in (None, "continuous"):
            raise InputError(
                f"Column {values.name!r} holds categories, so it cannot move by a step."
            )
        return True
    if kind is not None or not numeric:
        return False
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    return bool(((numbers > np.nanmin(numbers)) & (numbers < np.nanmax(numbers))).any())


def _continuous(name: Hashable, values: pd.Series, step: float | None) -> Feature:
    if step is not None and not (isinstance(step, Real) and math.isfinite(step) and step != 0):
        raise InputError(f"The step of {name!r} must be a number other than 0, not {step!r}.")
    numbers = numbers_of(values)
    return Feature(
        name,
        "continuous",
        (name,),
        step=float(numbers.std(ddof=1) if step is None else step),
        step_is_sd=step is None,
        observed_range=(float(numbers.min()), float(numbers.max())),
    )


def _levels(
    values: pd.Series, kind: str | None, reference: Hashable | None
) -> tuple[Hashable, ...]:
    distinct = values.dropna().unique()
    check_limit(len(distinct), MAX_LEVELS, f"levels in {values.name!r}", "Merge or exclude them.")
    if isinstance(values.dtype, pd.CategoricalDtype):
        levels = distinct.remove_unused_categories().categories.tolist()
    else:
        levels = in_order(distinct)
    if kind == "binary" and len(levels) != 2:
        raise InputError(f"Column {values.name!r} is not binary: it holds {quoted(levels)}.")
    if reference is not None:
        first = find_label(levels, reference, f"In {values.name!r}, the reference level")
    elif NO_LEVEL in levels:
        first = NO_LEVEL
    else:
        high = conventional_positive(levels)
        first = next(level for level in levels if level != high)
    return (first, *(level for level in levels if level != first))
