"""A table as the numeric inputs of a model, with columns always matched by name."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.arrays import Floats
from pdpe_r.data.features import indicators
from pdpe_r.data.frames import describe_missing, plain, quoted, select_columns
from pdpe_r.data.labels import conventional_positive, in_order, label_text
from pdpe_r.data.limits import MAX_LEVELS, check_limit
from pdpe_r.data.screening import Reason, nothing_left, reason_to_exclude
from pdpe_r.errors import InputError

MAX_CELLS = 1_000_000_000


@dataclass(frozen=True)
class InputColumn:
    """A number, or categories with a 0/1 input for each of `levels`."""

    name: Hashable
    # Levels are held as text, so that 1 and 1.0 match and any label can be saved.
    levels: tuple[str, ...] = ()
    # The levels that leave every input at 0: the reference, and any that a resample lacked.
    baseline: tuple[str, ...] = ()

    @property
    def input_names(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels] or [str(self.name)]

    def numbers(self, values: pd.Series) -> Floats:
        """A number as it is; a category as its level's position from 1, or 0 for the baseline."""
        if not self.levels:
            if not _is_number(values.dtype):
                raise InputError(
                    f"Column {self.name!r} held numbers when the model was trained, "
                    f"but now holds {values.dtype} values."
                )
            return values.to_numpy(dtype=float, na_value=np.nan)
        codes, distinct = pd.factorize(values)
        found = [label_text(plain(label)) for label in distinct]
        if unseen := [label for label in found if label not in self.baseline + self.levels]:
            raise InputError(
                f"Column {self.name!r} holds {quoted(unseen)}, which the model never saw. "
                f"It was trained on {quoted(self.baseline + self.levels)}."
            )
        position = {level: at for at, level in enumerate(self.levels, start=1)}
        # A missing value has the code -1, and so takes the last entry.
        return np.array([*(position.get(label, 0) for label in found), np.nan])[codes]

    def inputs(self, values: pd.Series) -> Floats:
        """A row for each input."""
        numbers = self.numbers(values)
        return indicators(numbers, len(self.levels) + 1) if self.levels else numbers[None]


@dataclass(frozen=True, eq=False)
class Encoding:
    columns: tuple[InputColumn, ...]
    # One value an input. Training and prediction see `(input - centre) / spread`.
    centre: Floats
    spread: Floats
    # Every column of the training table in its order, and the reason for each that is not used.
    table_columns: tuple[Hashable, ...]
    excluded: dict[Hashable, str]

    @classmethod
    def choose(
        cls, frame: pd.DataFrame, keep: Collection[Hashable], like: "Encoding | None"
    ) -> Self:
        """Which columns a model uses, and their levels.

        `keep` names columns to use although they look like identifiers. A resample's encoding
        must be `like` the full table's: it then accepts the levels that it happens to lack, and
        does not judge afresh which columns are identifiers.
        """
        known = {column.name: column for column in like.columns} if like else {}
        earlier = like.excluded if like else {}
        columns, excluded = [], {}
        for name, values in frame.items():
            trusted = name in keep or name in known
            if earlier.get(name) == Reason.IDENTIFIER and not trusted:
                excluded[name] = earlier[name]
            elif reason := reason_to_exclude(values, trusted, has_step=False):
                excluded[name] = reason
            else:
                columns.append(_read_column(values, known.get(name, InputColumn(name))))
        if not columns:
            raise nothing_left(excluded)
        return cls.unscaled(columns, tuple(frame), excluded)

    @classmethod
    def unscaled(
        cls,
        columns: Sequence[InputColumn],
        table: tuple[Hashable, ...],
        excluded: dict[Hashable, str],
    ) -> Self:
        count = sum(len(column.input_names) for column in columns)
        return cls(tuple(columns), np.zeros(count), np.ones(count), table, excluded)

    @classmethod
    def fit(
        cls,
        frame: pd.DataFrame,
        *,
        scale: float = True,
        keep: Collection[Hashable] = (),
        like: "Encoding | None" = None,
    ) -> tuple[Self, Floats]:
        """The encoding of `frame`, and the scaled inputs to train on.

        Each input is centred and divided by `scale` SDs, or left as it is if `scale` is False.
        """
        encoding = cls.choose(frame, keep, like)
        # One memory order, so that the sums below round alike however the table was built.
        x = np.asfortranarray(encoding.matrix(frame))
        if not scale:
            return encoding, x
        with np.errstate(over="ignore", invalid="ignore"):
            centre, spread = x.mean(axis=0), x.std(axis=0, ddof=1) * scale
        if (extreme := ~np.isfinite(spread) | (spread == 0)).any():
            names = quoted(np.array(encoding.input_names)[extreme])
            raise InputError(f"{names}: too large or small to scale. Change the units.")
        x = x - centre
        x /= spread
        return replace(encoding, centre=centre, spread=spread), x

    @cached_property
    def names(self) -> tuple[Hashable, ...]:
        """The columns in use."""
        return tuple(column.name for column in self.columns)

    @cached_property
    def is_numeric(self) -> bool:
        return not any(column.levels for column in self.columns)

    @property
    def input_names(self) -> list[str]:
        return [name for column in self.columns for name in column.input_names]

    def matrix(self, frame: pd.DataFrame) -> Floats:
        """The inputs before scaling. They may share memory with `frame`."""
        frame = select_columns(frame, self.names)
        check_limit(len(frame) * len(self.centre), MAX_CELLS, "input values", "Use fewer rows.")
        if (x := self.as_they_are(frame)) is None:
            x = np.concatenate([column.inputs(frame[column.name]) for column in self.columns]).T
        if np.isnan(x).any():
            raise InputError(
                f"This model cannot use missing values: {describe_missing(frame)}. Fill them in "
                "or drop those rows, or use a model that accepts them."
            )
        return x

    def as_they_are(self, table: Any) -> Floats | None:
        """A table that holds just the inputs, as unchecked numbers. None for any other."""
        if self.is_numeric and isinstance(table, pd.DataFrame):
            named = tuple(table.columns.tolist()) == self.names
            if named and all(map(_is_number, set(table.dtypes))):
                return table.to_numpy(dtype=float, na_value=np.nan)
        elif self.is_numeric and type(table) is np.ndarray and table.dtype.kind in "fiub":
            in_place = self.table_columns == self.names and table.shape[1:] == (len(self.names),)
            return np.asarray(table, dtype=float) if in_place else None
        return None


def _is_number(dtype: Any) -> bool:
    return types.is_numeric_dtype(dtype) and not types.is_complex_dtype(dtype)


def _read_column(values: pd.Series, known: InputColumn) -> InputColumn:
    if _is_number(values.dtype):
        return InputColumn(values.name)
    distinct = values.dropna().unique()
    check_limit(len(distinct), MAX_LEVELS, f"levels in {values.name!r}", "Merge or exclude them.")
    labels = list(dict.fromkeys(map(label_text, in_order(distinct))))
    if len(labels) < 2:
        raise InputError(f"Column {values.name!r} holds {quoted(distinct)}, which read the same.")
    if conventional_positive(labels) == labels[0]:
        labels.reverse()
    lacking = [level for level in known.baseline + known.levels if level not in labels]
    return InputColumn(values.name, tuple(labels[1:]), (labels[0], *lacking))
