"""What the user and the file said about a table's columns, in whichever language."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import pandas as pd
from pandas.api import types

from pdpe_r.data.cells import shown_marks, tidy
from pdpe_r.data.columns import Column, read_column
from pdpe_r.data.declared import Declared
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option


@dataclass(frozen=True, kw_only=True)
class Choices:
    declared: Declared
    # Stated, or implied by a step, a curve or a reference level.
    kinds: Mapping[Hashable, str]
    # The columns whose numbers are all true.
    literal: set[Hashable]
    # Values by column, and under None those for every column.
    missing: Mapping[Hashable, list[Any]]
    # The reason for each column that is no feature.
    unused: Mapping[Hashable, str]
    # The columns whose role is not in question, and those in one-hot groups.
    settled: set[Hashable]
    grouped: set[Hashable]
    # Those that are named for their effects: as the focus, in a pair or for a curve.
    asked_for: set[Hashable]
    clustered: bool
    weighted: bool
    positive: Any
    family: str | None
    horizon: float | None
    timed: bool

    @property
    def of_family(self) -> dict[str, Any]:
        return {"kind": self.family, "horizon": self.horizon, "timed": self.timed}

    def read(
        self, values: pd.Series, kind: str | None = None, decimal: str | None = None
    ) -> Column:
        declared = self.declared
        column = read_column(
            values,
            kind=kind or self.kinds.get(values.name),
            missing=[*self.missing.get(None, ()), *self.missing.get(values.name, ())],
            decimal=declared.decimal or decimal or (None if declared.either_mark else "."),
            labels=declared.value_labels.get(values.name),
        )
        if column.either_mark:
            raise InputError(
                f"In {values.name!r}, the mark in numbers like 1.234 or 1,234 may be decimal or "
                f"thousands. Add {option('decimal', '.')} or {option('decimal', ',')}"
            )
        return column

    def read_all(self, frame: pd.DataFrame) -> dict[Hashable, Column]:
        """One column can show another's decimal mark, or that a word stands for missing."""
        heads = [
            set(frame[n].head(50).tolist()) for n in frame if not types.is_numeric_dtype(frame[n])
        ]
        marks = shown_marks([tidy(c) for c in head if isinstance(c, str)] for head in heads)
        decimal = marks.pop() if len(marks) == 1 else None
        columns = {name: self.read(values, None, decimal) for name, values in frame.items()}
        markers = self.declared.markers.union(*(column.markers for column in columns.values()))
        for column in columns.values():
            column.blank_words(markers)
        return columns
