"""A few rows of a table, and a model's answers for changed copies of them."""

import warnings
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats, Integers
from pdpe_r.effects.predictor import Predictor
from pdpe_r.effects.stored import StoredTable
from pdpe_r.errors import InputError, PdpeError

Columns = Sequence[np.ndarray]
ROWS_WITHOUT_Y, ROWS_WITH_Y = 64, 1000


def some_rows(total: int, most: int) -> Integers:
    """In random order, but the same on every run."""
    return np.random.default_rng(0).choice(total, min(most, total), replace=False)


def first_line(error: Exception) -> str:
    """A formula library wraps its cause in advice, and ends with the formula."""
    while error.__cause__ is not None and isinstance(error.__cause__, Exception):
        error = error.__cause__
    text = str(error).strip().partition("\n")[0].rstrip(".")
    return text if isinstance(error, PdpeError) else f"{type(error).__name__}: {text}"


def with_terms(predictor: Predictor, columns: Sequence[Hashable]) -> str:
    terms = dict.fromkeys(term for column in columns for term in predictor.terms.get(column, ()))
    return f" (in {', '.join(terms)})" if terms else ""


class Probe:
    """Tables are lists of stored columns, which are quick to cut, join and change."""

    def __init__(self, predictor: Predictor, frame: pd.DataFrame, size: int) -> None:
        self.predictor = predictor
        self.positions = some_rows(len(frame), size)
        self.rows = frame.take(self.positions)
        self.table = StoredTable(self.rows)
        self.labels = list(frame.columns)
        sources = (source for rule in predictor.derived for source in rule.sources)
        used = {*(predictor.columns or self.labels), *sources}
        self.numeric = [
            j
            for j, (label, dtype) in enumerate(frame.dtypes.items())
            if label in used and isinstance(dtype, np.dtype) and dtype.kind in "fiub"
        ]
        # Whole numbers reach a model as floats when they are moved by a step.
        self.columns = list(self.table.columns)
        for j in self.numeric:
            values = self.columns[j]
            if values.dtype.kind in "iu" and self.labels[j] not in predictor.categorical:
                self.columns[j] = values.astype(float) if np.ptp(values) > 1 else values
        self.observed = self._as_observed()

    def _as_observed(self) -> Floats:
        if (observed := self.attempt(self.columns)) is not None:
            return observed
        self.columns = list(self.table.columns)
        try:
            return self.ask(self.columns)
        except PdpeError:
            raise
        except Exception as error:
            terms = with_terms(self.predictor, list(self.predictor.terms))
            raise InputError(
                f"The model failed on {len(self.rows)} unchanged rows of X{terms}. It must take "
                f"any rows, each on its own, coded as for training. {first_line(error)}."
            ) from error

    def ask(self, columns: Columns) -> Floats:
        rows = self.table.restored([values.copy() for values in columns])
        size = max(self.predictor.batch_rows, 2 * len(self.rows))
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

    @property
    def tolerance(self) -> float:
        """A difference between two predictions that rounding can account for."""
        is_single = self.predictor.single_precision or self.observed.dtype != float
        size = float(np.abs(self.observed).max())
        return (1e-5 if is_single else 1e-9) * size + 1e-4 * float(self.observed.std())


def joined(tables: Sequence[Columns]) -> list[np.ndarray]:
    return [np.concatenate(parts) for parts in zip(*tables, strict=True)]
