"""The rows that have an outcome, and the weight, cluster, time and subgroup of each."""

from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.analysis.choosing import Choices
from pdpe_r.analysis.options import Options
from pdpe_r.data import roles
from pdpe_r.data.account import Account
from pdpe_r.data.cells import FEW_VALUES, NO_NUMBER, spelling_key, tidy
from pdpe_r.data.features import by_name
from pdpe_r.data.labels import label_text
from pdpe_r.data.limits import fewest_rows
from pdpe_r.data.sample import column_or_values
from pdpe_r.data.stacked import read_copies, rows_of_copies
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option

MIN_ROWS = 20
SET_APART = "(set apart)"


class UsableRows:
    def __init__(self, frame: pd.DataFrame, labels: pd.Series, options: Options) -> None:
        labels = labels.rename("y" if labels.name is None else labels.name)
        self.frame, self.choices = frame, Choices(frame, labels.name, options)
        declared, copies = self.choices.declared, read_copies(frame)
        parts = [np.arange(len(frame))] if copies is None else rows_of_copies(copies)
        self.rows, self.copies = np.concatenate(parts), len(parts)
        names = declared.labels | by_name(options.labels, "labels")
        self.account = Account(len(self.rows), list(declared.notes), names, set(options.roles))
        self.outcome = self.choices.read_outcome(labels)
        self.roles = {
            role: self._role(column_or_values(given, frame, role), role)
            for role in ("weights", "time", "cluster")
            if (given := getattr(options, role)) is not None
        }
        needed = {values.name or role: values for role, values in self.roles.items()}
        needed[labels.name] = self.outcome.column.values
        self.drop({name: values.isna().to_numpy()[self.rows] for name, values in needed.items()})
        self.account.record(self.outcome.column)

    def _role(self, values: pd.Series, role: str) -> pd.Series:
        if role != "cluster":
            self.account.record(column := self.choices.read(values, "continuous"))
            return values if column.has_levels else column.values
        if pd.api.types.is_numeric_dtype(values):
            return values
        # Identifiers keep their letter case and leading zeros.
        texts = {value: tidy(value) for value in values.dropna().unique()}
        return values.map({v: t for v, t in texts.items() if spelling_key(t) not in NO_NUMBER})

    def drop(self, gaps: Mapping[Hashable, np.ndarray]) -> None:
        """Each row that goes is counted once, under the emptiest column that it lacks."""
        dropped, lost = np.zeros(len(self.rows), dtype=bool), self.account.rows_left_out
        for name in sorted(gaps, key=lambda name: -gaps[name].sum()):
            if count := int(np.count_nonzero(gaps[name] & ~dropped)):
                lost[f"{name} is missing"] = count
                dropped |= gaps[name]
        self.rows = self.rows[~dropped]
        if len(self.rows) < min(MIN_ROWS, len(dropped) / 2):
            raise InputError(f"Only {len(self.rows)} rows can be used. {self.account.methods()}")

    def take(self, table: Any, rows: np.ndarray | None = None) -> Any:
        rows = self.rows if rows is None else rows
        return table if self.copies == 1 and len(rows) == len(table) else table.iloc[rows]

    def grouping(self, by: Any) -> dict[str, pd.Series]:
        """The options that hold a value a row, for the rows that stay."""
        taken = {role: self.take(values) for role, values in self.roles.items()}
        if by is not None:
            taken["by"] = self.take(column_or_values(by, self.frame, "by"))
            if np.ndim(by) == 0 or not pd.api.types.is_numeric_dtype(taken["by"]):
                taken["by"] = self._subgroups(taken["by"])
        return taken

    def _subgroups(self, values: pd.Series) -> pd.Series:
        """Levels as a feature would have them, or a measurement's thirds."""
        name, column = values.name, self.choices.read(values)
        is_stated = self.choices.kinds.get(name) == "categorical"
        if column.is_date or (not is_stated and roles.names_rows(column)):
            raise InputError(
                f"{option('by', name)} names dates or identifiers, whose subgroups would show "
                f"single patients. Use {option('cluster', name)} for repeated rows, or add "
                f"{option('kinds', {name: 'categorical'})}."
            )
        self.choices.settle(column, fewest_rows(len(values) // self.copies) * self.copies)
        if column.has_levels:
            groups = column.values.cat.rename_categories(column.level_names)
        elif len(column.tally[0]) <= FEW_VALUES:
            return column.values
        else:
            self.account.notes.append(f"The subgroups cut {name} at its tertiles.")
            groups = _thirds(column.values)
        groups = groups.cat.add_categories(SET_APART).mask(column.apart, SET_APART)
        return groups.cat.remove_unused_categories()


def _thirds(values: pd.Series) -> pd.Series:
    """Named by rounded cuts, since the ends of a range are single patients' values."""
    digits = 2 - int(np.floor(np.log10(values.std())))
    cuts = np.unique(values.quantile([1 / 3, 2 / 3], interpolation="lower").round(digits))
    low, high = (label_text(cut) for cut in cuts[[0, -1]].tolist())
    names = [f"up to {low}", *[f"over {low} to {high}"] * (len(cuts) - 1), f"over {high}"]
    return pd.cut(values, [-np.inf, *cuts, np.inf], labels=names)
