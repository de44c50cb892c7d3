"""The one routine that changes columns and predicts, for every model, in bounded batches."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.features import Feature
from pdpe_r.effects.predictor import Predictor

# New stored values for some columns, by position. The other columns stay as observed.
Change = dict[int, np.ndarray]
MISSING = -1


class Table:
    """The data as plain arrays, which are quick to copy, and the way back to the model's dtypes.

    A numeric column is stored as its values. Any other is stored as row numbers to take from
    the original column, so that text, categories and missing values reach the model unchanged.
    """

    def __init__(self, frame: pd.DataFrame, features: Sequence[Feature]) -> None:
        self.features = features
        self.labels = frame.columns
        self.stored: list[np.ndarray] = []
        self.originals: dict[int, pd.Series] = {}
        stepped = {feature.name for feature in features if feature.kind == "continuous"}
        row_numbers = np.arange(len(frame))
        for position, (label, values) in enumerate(frame.items()):
            if label in stepped and values.dtype != np.float32:
                self.stored.append(values.to_numpy(dtype=float, na_value=np.nan))
            elif isinstance(values.dtype, np.dtype) and values.dtype.kind in "fiub":
                self.stored.append(values.to_numpy())
            else:
                self.stored.append(row_numbers)
                self.originals[position] = values
        self.uniform = not self.originals and len({values.dtype for values in self.stored}) == 1

        position_of = {label: position for position, label in enumerate(self.labels)}
        self.columns = [[position_of[label] for label in feature.columns] for feature in features]
        # The setting that each row is at. A continuous feature is always at its first.
        self.settings: list[Integers] = []
        # For each level, a row to copy it from.
        self.examples: list[Integers] = []
        for feature in features:
            numbers = feature.numbers(frame)
            at = np.where(np.isnan(numbers), MISSING, numbers if feature.levels else 0)
            self.settings.append(at.astype(np.int16))
            self.examples.append(np.array([np.argmax(at == k) for k in range(len(feature.levels))]))

    def frame(self, base: Sequence[np.ndarray], changes: Sequence[Change]) -> pd.DataFrame:
        """One copy of the rows for each change. It is always new: a model may write to it."""
        shape = (len(changes), len(base[0]))
        if self.uniform:
            matrix = np.empty((len(base), *shape), dtype=base[0].dtype)
            columns = list(matrix)
        else:
            columns = [np.empty(shape, dtype=values.dtype) for values in base]
        for column, values in zip(columns, base, strict=True):
            column[:] = values
        for copy, change in enumerate(changes):
            for position, values in change.items():
                columns[position][copy] = values
        if self.uniform:
            return pd.DataFrame(matrix.reshape(len(base), -1).T, columns=self.labels, copy=False)
        flat = {position: column.ravel() for position, column in enumerate(columns)}
        for position, original in self.originals.items():
            taken = original.array.take(flat[position])
            flat[position] = pd.Series(taken, dtype=original.dtype, copy=False)
        frame = pd.DataFrame(flat, copy=False)
        frame.columns = self.labels
        return frame


class Block:
    """Some rows of a table, few enough to predict in one call."""

    def __init__(self, table: Table, rows: Integers) -> None:
        self.table = table
        self.rows = rows
        self.base = [values[rows] for values in table.stored]
        self.settings = [at[rows] for at in table.settings]
        self.observed = [at != MISSING for at in self.settings]

    def put(self, index: int, setting: int | Integers) -> Change:
        """Put a feature at a setting, one for all rows or one a row. Missing stays missing."""
        table, columns = self.table, self.table.columns[index]
        feature = table.features[index]
        if feature.kind == "continuous":
            values = self.base[columns[0]]
            return {columns[0]: values + feature.step} if setting else {}
        source = np.where(self.observed[index], table.examples[index][setting], self.rows)
        return {position: table.stored[position][source] for position in columns}

    def turns(self, index: int) -> list[Change]:
        """Move each row 1, 2, ... settings on from its own, wrapping round.

        A row's own setting needs no new prediction, so k settings cost k - 1.
        """
        feature = self.table.features[index]
        if feature.kind == "continuous":
            return [self.put(index, 1)]
        count = feature.setting_count
        return [self.put(index, (self.settings[index] + turn) % count) for turn in range(1, count)]

    def by_setting(self, values: Floats, index: int, axis: int) -> Floats:
        """Reorder `axis` from turns (0 is as observed) to settings. Rows are the last axis."""
        feature, at = self.table.features[index], self.settings[index]
        if feature.kind == "continuous":
            return values
        if feature.kind == "binary":
            # Swapped by XOR, since np.where mispredicts its branch on every other row.
            bits = values.view(np.int64)
            swapped = bits ^ np.flip(bits, axis)
            swapped &= -(at == 1).astype(np.int64)
            swapped ^= bits
            return swapped.view(float)
        shape = [1] * values.ndim
        shape[axis], shape[-1] = feature.setting_count, len(at)
        turns = (np.arange(feature.setting_count)[:, None] - at) % feature.setting_count
        return np.take_along_axis(values, turns.reshape(shape), axis)

    def predict(self, predictor: Predictor, changes: Iterable[Change]) -> Iterator[Floats]:
        """The rows' predictions under each change, asking the model for many changes at once."""
        changes = iter(changes)
        per_call = max(1, predictor.rows_per_call(len(self.base)) // len(self.rows))
        while batch := list(islice(changes, per_call)):
            yield from predictor(self.table.frame(self.base, batch)).reshape(len(batch), -1)
