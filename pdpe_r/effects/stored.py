"""The one builder of changed tables, for PDPE's moves and for Shapley's coalitions."""

from collections.abc import Callable, Collection, Hashable

import numpy as np
import pandas as pd


class StoredTable:
    """A table as plain arrays, which are quick to copy, and the way back to its own dtypes.

    A numeric column is stored as its values. Any other is stored as row numbers to take from
    the original column, so that text, categories and missing values reach the model unchanged.
    """

    def __init__(self, frame: pd.DataFrame, as_floats: Collection[Hashable] = ()) -> None:
        self.labels = frame.columns
        self.columns: list[np.ndarray] = []
        self._originals: dict[int, pd.Series] = {}
        row_numbers = np.arange(len(frame))
        for position, (label, values) in enumerate(frame.items()):
            if label in as_floats and values.dtype != np.float32:
                self.columns.append(values.to_numpy(dtype=float, na_value=np.nan))
            elif isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiub":
                self.columns.append(values.to_numpy())
            else:
                self.columns.append(row_numbers)
                self._originals[position] = values
        self._uniform = not self._originals and len({c.dtype for c in self.columns}) == 1

    def holds_values(self, position: int) -> bool:
        return position not in self._originals

    def build(self, rows: int, fill: Callable[[list[np.ndarray]], object]) -> pd.DataFrame:
        """A table whose stored columns `fill` writes. It is always new: a model may write to it."""
        if self._uniform:
            # A model can then read the table as an array without a copy.
            matrix = np.empty((len(self.columns), rows), dtype=self.columns[0].dtype)
            fill(list(matrix))
            return pd.DataFrame(matrix.T, columns=self.labels, copy=False)
        columns = [np.empty(rows, dtype=values.dtype) for values in self.columns]
        fill(columns)
        return self.restored(columns)

    def restored(self, columns: list[np.ndarray]) -> pd.DataFrame:
        """Stored columns as a table, which takes them over."""
        restored = dict(enumerate(columns))
        for position, original in self._originals.items():
            taken = original.array.take(columns[position])
            restored[position] = pd.Series(taken, dtype=original.dtype, copy=False)
        frame = pd.DataFrame(restored, copy=False)
        frame.columns = self.labels
        return frame
