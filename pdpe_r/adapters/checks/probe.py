"""A few rows of a table, and a model's answers for changed copies of them."""

import warnings
from collections.abc import Hashable, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.data.frames import some_rows
from pdpe_r.effects.predictor import Predictor
from pdpe_r.effects.stored import StoredTable
from pdpe_r.errors import InputError, PdpeError
from pdpe_r.runtime.dialect import the_table

Columns = Sequence[np.ndarray]
ROWS_WITHOUT_Y, ROWS_WITH_Y = 64, 1000
# The part of each column's range that a narrow table keeps. It shares no statistic with the whole.
NARROW = (0.55, 0.85)


def first_line(error: Exception) -> str:
    """A formula library wraps its cause in advice, and ends with the formula."""
    while error.__cause__ is not None and isinstance(error.__cause__, Exception):
        error = error.__cause__
    text = str(error).strip().partition("\n")[0].rstrip(".")
    return text if isinstance(error, PdpeError) else f"{type(error).__name__}: {text}".strip(": ")


def with_terms(predictor: Predictor, columns: Sequence[Hashable]) -> str:
    terms = dict.fromkeys(term for column in columns for term in predictor.terms.get(column, ()))
    return f" (in {', '.join(terms)})" if terms else ""


class Probe:
    """Tables are lists of stored columns, which are quick to cut, join and change."""

    def __init__(self, predictor: Predictor, frame: pd.DataFrame, size: int) -> None:
        self.predictor = predictor
        self.positions = some_rows(len(frame), size)
        self.rows = frame.take(self.positions)
        self.labels = list(frame.columns)
        sources = (source for rule in predictor.derived for source in rule.sources)
        used = {*(predictor.columns or self.labels), *sources}
        self.numeric = [
            j
            for j, (label, dtype) in enumerate(frame.dtypes.items())
            if label in used and dtype.kind in "fiub"
        ]
        # Numbers reach a model as floats when they are moved by a step.
        dtypes = frame.dtypes.tolist()
        others = (j for j in self.numeric if dtypes[j] != np.float64 and dtypes[j].kind != "b")
        stepped = (self.labels[j] for j in others if self.labels[j] not in predictor.categorical)
        self._store([label for label in stepped if self.rows[label].nunique() > 2])
        # A call can cost more than its rows, so the first also serves `check_own_rows`.
        self.narrow = self.narrowed(self.numeric)
        both = self.attempt(joined([self.columns, self.narrow]))
        self.observed = self._as_observed() if both is None else both[: len(self.rows)]
        self.narrow_in_company = None if both is None else both[len(self.rows) :]

    def _store(self, as_floats: Sequence[Hashable]) -> None:
        self.table = StoredTable(self.rows, as_floats)
        self.columns = self.table.columns
        self.numeric = [j for j in self.numeric if self.table.holds_values(j)]

    def narrowed(self, varied: Sequence[int]) -> list[np.ndarray]:
        """Some rows, with each varied column squeezed into a band of its own values."""
        columns = self.head(ROWS_WITHOUT_Y)
        count = len(columns[0])
        band = (np.linspace(*NARROW, count) * count).astype(int)
        for j in varied:
            order = np.argsort(columns[j])
            columns[j] = columns[j][order[band]][np.argsort(order)]
        return columns

    def _as_observed(self) -> Floats:
        if (observed := self.attempt(self.columns)) is not None:
            return observed
        self._store([])
        try:
            return self.ask(self.columns)
        except PdpeError:
            raise
        except Exception as error:
            terms = with_terms(self.predictor, list(self.predictor.terms))
            raise InputError(
                f"The model failed on {len(self.rows)} unchanged rows of {the_table()}{terms}. "
                f"It must take any rows, coded as for training. {first_line(error)}."
            ) from error

    def ask(self, columns: Columns) -> Floats:
        rows = self.table.restored([values.copy() for values in columns])
        size = max(self.predictor.batch_rows, len(self.rows) + ROWS_WITHOUT_Y)
        # Whatever the model warns of, it will do so again on the rows that count.
        with warnings.catch_warnings(action="ignore"):
            if len(rows) <= size:
                return self.predictor(rows)
            starts = range(0, len(rows), size)
            return np.concatenate([self.predictor(rows.iloc[at : at + size]) for at in starts])

    def attempt(self, columns: Columns) -> Floats | None:
        """None if the model fails, as it may on rows that we made up."""
        try:
            return self.ask(columns)
        except Exception:
            return None

    def head(self, count: int) -> list[np.ndarray]:
        return [values[:count] for values in self.columns]

    @cached_property
    def tolerance(self) -> float:
        """A difference between two predictions that rounding can account for."""
        is_single = (
            self.predictor.single_precision
            or (self.observed.astype(np.float32) == self.observed).all()
        )
        size = float(np.abs(self.observed).max())
        return (1e-5 if is_single else 1e-9) * size + 1e-4 * float(self.observed.std())


def joined(tables: Sequence[Columns]) -> list[np.ndarray]:
    return [np.concatenate(parts) for parts in zip(*tables, strict=True)]
