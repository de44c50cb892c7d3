"""Which of a file's columns become features."""

import re
from collections.abc import Collection, Hashable, Iterator
from typing import Any

import pandas as pd

from pdpe_r.cli.reading import disguises
from pdpe_r.cli.reading.choices import Choices
from pdpe_r.cli.reading.columns import FEW_VALUES, Column, blank_out, read_column
from pdpe_r.cli.reading.gaps import close_gaps
from pdpe_r.data.frames import select_columns
from pdpe_r.data.labels import label_text
from pdpe_r.data.screening import Reason, are_whole, nothing_left, numbers_of, reason_to_exclude
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError
from pdpe_r.files.cells import MISSING, spelling_key, tidy
from pdpe_r.files.table import FileTable, unnamed
from pdpe_r.report.explain_account import Account, as_option

MANY_LEVELS = 50
FOLLOW_UP_NAME = re.compile(
    r"(?i)([a-z]_?|(fu|os|[pdr]fs|surv|survival|follow.?up).?)?time|t?stop"
    r"|(time|days|weeks|months|years).?to.?(event|death|relapse|recurrence|progression)"
    r"|(fu|os|[pdr]fs|surv|survival|follow.?up).?(days|weeks|months|years)|follow.?up"
)


class Candidates:
    """Reads a column only when it is wanted, so that an unused one cannot stop the run."""

    def __init__(self, table: FileTable, choices: Choices, account: Account) -> None:
        self.table, self.choices, self.account = table, choices, account
        self.names = [name for name in table.frame.columns if name != choices.target]
        self._columns: dict[str, Column] = {}
        self._guessed_codes: dict[str, list[str]] = {}
        # The columns that a fitted model takes as categories.
        self.categorical: Collection[Hashable] = ()

    def read(self, name: str) -> Column:
        if name not in self._columns:
            column = read_column(
                self.table.frame[name],
                kind=self.choices.kind(name),
                missing=self.choices.missing(name),
                decimal=self.table.decimal,
                labels=self.table.value_labels.get(name),
            )
            if name not in self.choices.kinds:
                while code := disguises.missing_code(numbers_of(column.values)):
                    blank_out(column, column.values == code, label_text(code))
                    self._guessed_codes.setdefault(name, []).append(label_text(code))
            self.account.column_notes[name] = column.notes
            self.account.missing[name] = int(column.values.isna().sum())
            self._columns[name] = column
        return self._columns[name]

    def guesses(self) -> Iterator[str]:
        """A caution for the values that were taken for missing, in the columns that were used."""
        used = {n: c for n, c in self._guessed_codes.items() if n not in self.account.left_out}
        for code in dict.fromkeys(code for codes in used.values() for code in codes):
            names = [name for name in used if code in used[name]]
            yield (
                f"{code} lies far from the other values of {', '.join(names)}, and was read as "
                f"missing. If it is a real value, add {as_option('--kind', names, '=continuous')}."
            )

    def labels(self, name: str) -> pd.Series:
        """A column of identifiers, whose letter case and leading digits are left alone."""
        values = self.table.frame[name]
        texts = {value: tidy(value) for value in values.dropna().unique()}
        return values.map(
            {v: text for v, text in texts.items() if spelling_key(text) not in MISSING}
        )

    def usable(self, rows: pd.Index, for_classes: bool) -> pd.DataFrame:
        """The columns to fit a model on, without gaps."""
        choices, left_out = self.choices, self.account.left_out
        asked: dict[str | None, str] = dict.fromkeys(choices.exclude, "excluded on request")
        asked |= {choices.cluster: "the cluster", choices.weights: "the weights"}
        for name in self.names:
            if reason := asked.get(name) or self._reason_to_leave_out(name):
                left_out[name] = reason
            elif name not in choices.keep and not choices.kind(name):
                self._screen_numbers(name, for_classes)
        columns = {name: self.read(name).values for name in self.names if name not in left_out}
        X = close_gaps(self._frame(columns, rows), self.account, choices.keep, choices.impute)
        left_out |= {n: "constant in the rows that were used" for n in X if X[n].nunique() == 1}
        return self._frame({name: X[name] for name in X if name not in left_out}, X.index)

    def taken_by(self, model: Any, rows: pd.Index, positive: Hashable | None) -> pd.DataFrame:
        """The columns of a fitted model, with their gaps if it accepts them."""
        from pdpe_r.adapters.columns import trained_names
        from pdpe_r.adapters.dispatch import as_predictor

        choices = self.choices
        X = self._frame({name: self._as_trained(name) for name in self.names}, rows)
        if hasattr(model, "n_features_in_") and not trained_names(model):  # It goes by position.
            X = X.drop(
                columns=[*choices.exclude, choices.cluster, choices.weights], errors="ignore"
            )
        predictor = as_predictor(model, X, positive=positive)
        select_columns(X, predictor.columns or ())
        self.categorical = predictor.categorical
        used = [name for name in X if name in (predictor.columns or X.columns)]
        self.account.left_out |= {n: "not used by the model" for n in self.names if n not in used}
        for name in used:
            self.read(name)
        X = X[used]
        if not X.isna().any(axis=None) or (not choices.impute and _accepts_gaps(predictor, X)):
            return X
        return close_gaps(X, self.account, used, choices.impute)

    def _as_trained(self, name: str) -> pd.Series:
        """A model that was trained on this file knows its text as text, not as factors."""
        raw = self.table.frame[name]
        try:
            values = self.read(name).values
        except InputError:  # Raised again if the model takes this column.
            return raw
        if isinstance(values.dtype, pd.CategoricalDtype) and raw.dtype != "category":
            return values.astype(object).infer_objects()
        return values

    def _reason_to_leave_out(self, name: str) -> str | None:
        column = self.read(name)
        values, numbers = column.values, numbers_of(column.values)
        if column.is_date:
            return Reason.DATE
        if self.choices.kind(name):
            return reason_to_exclude(values, overridden=True, has_step=False)
        if name == unnamed(0) and are_whole(numbers) and values.is_unique:
            return "row names"
        if reason := reason_to_exclude(values, overridden=False, has_step=False):
            return reason
        if disguises.is_named_identifier(values):
            return Reason.IDENTIFIER
        if not len(numbers) and (count := values.nunique()) > MANY_LEVELS:
            return f"text with {count:,} different values; merge them, or state its kind to use it"
        return None

    def _screen_numbers(self, name: str, for_classes: bool) -> None:
        values = self.read(name).values
        numbers, as_measured = numbers_of(values), as_option("--kind", [name], "=continuous")
        if disguises.are_dates(numbers, name):
            self.account.leave_out(name, "looks like dates stored as numbers", as_measured)
        elif disguises.are_identifiers(numbers, name):
            self.account.leave_out(name, "looks like an identifier", as_measured)
        elif for_classes and FOLLOW_UP_NAME.fullmatch(name) and values.nunique() > FEW_VALUES:
            self.account.leave_out(name, "looks like follow-up time", as_option("--keep", [name]))

    def _frame(self, columns: dict[str, pd.Series], rows: pd.Index) -> pd.DataFrame:
        if not columns:
            raise nothing_left(self.account.left_out)
        frame = pd.DataFrame(columns, copy=False)
        return frame if len(frame) == len(rows) else frame.loc[rows]


def _accepts_gaps(predictor: Predictor, X: pd.DataFrame) -> bool:
    try:
        predictor(X[X.isna().any(axis=1)])
    except Exception:  # Any other fault of the model's shows again on the complete rows.
        return False
    return True
