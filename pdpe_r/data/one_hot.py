"""Several 0/1 columns that code one feature, and so must move together."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Sequence

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.data.frames import quoted
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option

# The level of rows in which every column is 0, as when the first dummy was dropped.
NO_LEVEL = "(none)"
SEPARATOR = re.compile(r"[_=.\[]")


def find_one_hot_groups(
    frame: pd.DataFrame, ignore: Collection[Hashable]
) -> dict[Hashable, list[Hashable]]:
    """0/1 columns that share a prefix, such as `race_`, and are never 1 in the same row."""
    sharing = defaultdict(list)
    for column in frame.columns:
        if isinstance(column, str) and column not in ignore:
            for separator in SEPARATOR.finditer(column, 1):
                sharing[column[: separator.end()]].append(column)

    groups: dict[Hashable, list[Hashable]] = {}
    taken: set[str] = set()
    for prefix in sorted(sharing, key=len):
        columns = [c for c in sharing[prefix] if c not in taken and _is_indicator(frame[c])]
        if len(columns) < 2 or (frame[columns].sum(axis=1) > 1).any():
            continue
        shared = os.path.commonprefix(columns)
        name = shared[: max(match.start() for match in SEPARATOR.finditer(shared))]
        name = name.partition("[")[0] or name  # patsy writes race[T.b].
        if name not in frame.columns and name not in groups:
            groups[name] = list(columns)
            taken.update(columns)
    return groups


def refuse_split_groups(
    frame: pd.DataFrame, named: Collection[Hashable], unused: Collection[Hashable]
) -> None:
    """A column set apart from its group would stay on while the others move."""
    for name, columns in find_one_hot_groups(frame, unused).items():
        apart = [column for column in columns if column in named]
        if apart and len(columns) - len(apart) > 1:
            raise InputError(
                f"{quoted(columns)} are the one-hot columns of {name!r}, and move together. Name "
                f"{name!r} in place of {quoted(apart)}, or pass {option('groups', {})} to move "
                "each alone."
            )


def one_hot_levels(frame: pd.DataFrame, name: Hashable, columns: Sequence[Hashable]) -> pd.Series:
    """The name of the column that is 1 in each row; missing where any column is."""
    problem = f"The columns of the group {name!r} must hold 0 or 1, with at most one 1 a row."
    position = np.zeros(len(frame), dtype=np.int16)
    missing = np.zeros(len(frame), dtype=bool)
    for index, column in enumerate(columns, start=1):
        if not types.is_numeric_dtype(frame[column].dtype):
            raise InputError(problem)
        numbers = frame[column].to_numpy(dtype=float, na_value=np.nan)
        missing |= np.isnan(numbers)
        on = numbers == 1
        if position[on].any() or not (on | (numbers == 0) | missing).all():
            raise InputError(problem)
        position[on] = index
    labels = np.array([NO_LEVEL, *columns, None], dtype=object)
    return pd.Series(labels[np.where(missing, -1, position)], dtype=object, name=name)


def _is_indicator(values: pd.Series) -> bool:
    if not types.is_numeric_dtype(values.dtype):
        return False
    numbers = values.to_numpy(dtype=float, na_value=np.nan)
    return bool(
        (numbers == 1).any() and ((numbers == 0) | (numbers == 1) | np.isnan(numbers)).all()
    )
