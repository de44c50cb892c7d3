"""What the user and the file said of a table's columns, and the reading of each that follows."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from pdpe_r.analysis.options import Options
from pdpe_r.data import levels
from pdpe_r.data.cells import MARKERS, shown_mark, tidy
from pdpe_r.data.columns import Column
from pdpe_r.data.declared import Declared
from pdpe_r.data.doubtful import doubtful_values, is_code
from pdpe_r.data.features import as_names, by_name, check_kind, check_names, group_of_each_column
from pdpe_r.data.labels import label_text
from pdpe_r.data.levels import OTHER
from pdpe_r.data.limits import FEW_ROWS
from pdpe_r.data.one_hot import find_one_hot_groups
from pdpe_r.data.outcome import QUANTITIES, Outcome
from pdpe_r.data.reading import read_column
from pdpe_r.data.stacked import COPY, STACK_COLUMNS
from pdpe_r.errors import InputError


class Choices:
    def __init__(self, frame: pd.DataFrame, outcome: Hashable, options: Options) -> None:
        self.options, self.declared = options, _with_decimal(options.declared or Declared(), frame)
        self.stated = {n: by_name(getattr(options, n), n) for n in ("steps", "kinds", "reference")}
        listed = {n: as_names(getattr(options, n)) for n in ("exclude", "keep", "features")}
        is_by_column = isinstance(options.missing, Mapping)
        missing = options.missing if is_by_column else {None: options.missing}
        self.missing = {name: as_names(values) for name, values in missing.items()}
        groups: Any = options.groups
        if groups is None:
            groups = find_one_hot_groups(frame, set(listed["exclude"]).union(*self.stated.values()))
        self.grouped = group_of_each_column(frame, groups)
        others = {"missing": missing.keys() - {None}, "labels": by_name(options.labels, "labels")}
        for argument, named in {**self.stated, **listed, **others}.items():
            check_names(named, [*frame.columns, *groups, outcome], argument)
        for name, kind in self.stated["kinds"].items():
            check_kind(name, kind)
        excluded, kept, features = (
            {*names, *(column for name in names for column in groups.get(name, ()))}
            for names in listed.values()
        )

        curves = options.curves if isinstance(options.curves, Mapping) else {}
        moved = [*self.stated["steps"], *(name for name in curves if curves[name] is not None)]
        self.kinds = dict.fromkeys(self.stated["reference"], "categorical")
        self.kinds |= dict.fromkeys(moved, "continuous") | self.stated["kinds"]
        # A column that is named for its effects has no role in doubt either.
        effects = map(as_names, (options.focus, options.pairs, options.joint, options.curves))
        asked_for = {name for given in effects for each in given for name in as_names(each)}
        self.settled = kept | features | asked_for | self.kinds.keys()
        self.unused = self._unused(frame, excluded, features)

    def _unused(self, frame: pd.DataFrame, excluded: set[Any], listed: set[Any]) -> dict[Any, str]:
        """The reason for each column that the options or the file rule out."""
        options, stacking = self.options, STACK_COLUMNS if COPY in frame else ()
        unused = {n: why for n, why in self.declared.bookkeeping.items() if n not in self.settled}
        for name in () if options.features is None else set(frame) - listed:
            is_by = isinstance(options.by, str) and name == options.by
            unused[name] = "it gives the subgroups" if is_by else "not among the listed features"
        unused |= dict.fromkeys(excluded, "excluded on request") | options.roles
        return unused | dict.fromkeys(stacking, "numbers the imputations")

    def read(self, values: pd.Series, kind: str | None = None) -> Column:
        missing = [*self.missing.get(None, ()), *self.missing.get(values.name, ())]
        return read_column(values, kind or self.kinds.get(values.name), missing, self.declared)

    def read_all(self, frame: pd.DataFrame) -> dict[Hashable, Column]:
        """One column can show another that a word stands for missing."""
        columns = {name: self.read(values) for name, values in frame.items()}
        markers = self.declared.markers.union(*(column.markers for column in columns.values()))
        for column in columns.values():
            column.blank_words(markers)
        return columns

    def read_outcome(self, values: pd.Series) -> Outcome:
        options, is_measured = self.options, self.stated["kinds"].get(values.name) == "continuous"
        kind = options.family or ("continuous" if is_measured else None)
        column = self.read(values, "continuous" if kind in QUANTITIES else None)
        if column.is_date:
            raise InputError(f"The outcome {values.name!r} holds dates, not classes or numbers.")
        column.blank_words(MARKERS)
        outcome = Outcome(column, options.positive, kind, options.horizon, options.time is not None)
        if len(column.levels) > 2 and isinstance(column.levels[0], str):
            rows, named = column.values.value_counts(), as_names(outcome.positive)
            shown = [c if rows[c] >= FEW_ROWS or c in named else OTHER for c in column.levels]
            column.relabel(shown, sorted(shown, key=lambda level: level == OTHER))
            column.blank_words({OTHER} & set(self.missing.get(values.name, ())))
        return outcome

    def settle(self, column: Column, least: int) -> None:
        """Take the readings that are right whatever the doubtful cells mean."""
        kind = self.kinds.get(column.name)
        are_codes = kind == "categorical" if kind else levels.holds_codes(column, least)
        if are_codes and not column.has_levels:
            levels.numbers_as_levels(column, least)
        if column.has_levels:
            levels.pool_rare_levels(column, least)
        elif self.stated["kinds"].get(column.name) != "continuous":
            for value in doubtful_values(*column.tally):
                shown = label_text(value) if value == 0 or is_code(value) else "far-off values"
                column.blank(column.numbers() == value, shown, apart=True)
        if column.name not in self.grouped:
            levels.fill_blanks_beside_tick(column, least)


def _with_decimal(declared: Declared, frame: pd.DataFrame) -> Declared:
    """One column of typed numbers can show another's decimal mark."""
    heads = frame.iloc[:50].select_dtypes(exclude="number").to_numpy(object).T
    texts = ({tidy(cell) for cell in head if isinstance(cell, str)} for head in heads)
    return replace(declared, decimal=declared.decimal or shown_mark(texts, declared.usual_decimal))
