"""A model's predictions at the corners of each estimand, a bounded block of rows at a time."""

import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import reduce
from itertools import islice

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.features import Feature
from pdpe_r.effects.estimands import Estimand, Move
from pdpe_r.effects.predictor import Predictor
from pdpe_r.effects.stored import StoredTable

# New stored values for some columns, by position. The other columns stay as observed.
Change = dict[int, np.ndarray]
MISSING = -1
# The most predictions that one block holds at a time.
BLOCK_VALUES = 2**20


class MovableTable(StoredTable):
    """A stored table that knows each feature's columns, and the setting that each row is at."""

    def __init__(self, frame: pd.DataFrame, features: Sequence[Feature]) -> None:
        super().__init__(frame, {f.name for f in features if f.kind == "continuous"})
        self.features = features
        position_of = {label: position for position, label in enumerate(self.labels)}
        self.positions = [[position_of[label] for label in f.columns] for f in features]
        # A continuous feature is always at its first setting.
        self.settings: list[Integers] = []
        # For each level, a row to copy it from.
        self.examples: list[Integers] = []
        for feature in features:
            numbers = feature.numbers(frame)
            at = np.where(np.isnan(numbers), MISSING, numbers if feature.levels else 0)
            self.settings.append(at.astype(np.int16))
            self.examples.append(np.array([np.argmax(at == k) for k in range(len(feature.levels))]))

    def blocks(
        self, rows: Integers, predictor: Predictor, estimands: Sequence[Estimand]
    ) -> Iterator["Block"]:
        alone = sum(feature.setting_count for feature in self.features)
        held = max(alone, *(len(estimand.corners) for estimand in estimands))
        size = max(1, min(predictor.rows_per_call(len(self.columns)), BLOCK_VALUES // held))
        return (Block(self, part) for part in np.array_split(rows, -(-len(rows) // size)))


class Block:
    """Some rows of a table, few enough to predict in one call."""

    def __init__(self, table: MovableTable, rows: Integers) -> None:
        self.table = table
        self.rows = rows
        self.base = [values[rows] for values in table.columns]
        self.settings = [at[rows] for at in table.settings]
        self.observed = [at != MISSING for at in self.settings]
        # Set by `corners`, for each feature of an effect or a pair: scales x contrasts x rows.
        self.main_effects: dict[int, Floats] = {}

    def corners(
        self,
        predictor: Predictor,
        estimands: Sequence[Estimand],
        read: Callable[[np.ndarray], Floats],
    ) -> Iterator[Floats]:
        """For each estimand, scales x corners x rows. `read` adds the scales to raw predictions."""
        on_grid = (e for e in estimands if e.kind in ("effect", "pair"))
        turns = {j: self._turns(j) for j in sorted({j for e in on_grid for j in e.members})}
        stream = self._predict(predictor, self._changes(turns, estimands))

        def take(count: int) -> Floats:
            return read(next(stream)[None] if count == 1 else np.array(list(islice(stream, count))))

        base = take(1)
        alone = {j: np.hstack([base, take(len(changes))]) for j, changes in turns.items()}
        singles = {j: self._by_setting(turned, j, axis=1) for j, turned in alone.items()}
        with np.errstate(invalid="ignore"):
            self.main_effects = {j: at[:, 1:] - at[:, :1] for j, at in singles.items()}
        for estimand in estimands:
            if estimand.kind == "effect":
                yield singles[estimand.members[0]]
            elif estimand.kind == "pair":
                (j, k), (height, width) = estimand.members, estimand.shape
                turned = np.empty((len(base), height, width, len(self.rows)))
                turned[:, :, 0], turned[:, 0, :] = alone[j], alone[k]
                together = take((height - 1) * (width - 1))
                turned[:, 1:, 1:] = together.reshape(len(base), height - 1, width - 1, -1)
                at = self._by_setting(self._by_setting(turned, j, axis=1), k, axis=2)
                yield at.reshape(len(base), -1, len(self.rows))
            else:
                yield take(len(estimand.corners))

    def _changes(
        self, turns: dict[int, list[Change]], estimands: Sequence[Estimand]
    ) -> Iterator[Change]:
        """In the order in which `corners` reads their predictions."""
        yield {}
        for changes in turns.values():
            yield from changes
        for estimand in estimands:
            if estimand.kind == "pair":
                j, k = estimand.members
                yield from (first | second for first in turns[j] for second in turns[k])
            elif estimand.kind != "effect":
                for corner in estimand.corners:
                    yield reduce(operator.or_, map(self._move, estimand.moves, corner))

    def _move(self, move: Move, setting: int) -> Change:
        if not move.values:
            return self.put(move.feature, setting)
        values = np.where(self.observed[move.feature], move.values[setting], np.nan)
        return {self.table.positions[move.feature][0]: values}

    def put(self, index: int, setting: int | Integers) -> Change:
        """Put a feature at a setting, one for all rows or one a row. Missing stays missing."""
        table, positions = self.table, self.table.positions[index]
        feature = table.features[index]
        if feature.kind == "continuous":
            return {positions[0]: self.base[positions[0]] + feature.step} if setting else {}
        source = np.where(self.observed[index], table.examples[index][setting], self.rows)
        return {position: table.columns[position][source] for position in positions}

    def _turns(self, index: int) -> list[Change]:
        """Move each row 1, 2, ... settings on from its own, wrapping round.

        A row's own setting needs no new prediction, so k settings cost k - 1.
        """
        feature = self.table.features[index]
        if feature.kind == "continuous":
            return [self.put(index, 1)]
        count = feature.setting_count
        return [self.put(index, (self.settings[index] + turn) % count) for turn in range(1, count)]

    def _by_setting(self, values: Floats, index: int, axis: int) -> Floats:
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

    def _predict(self, predictor: Predictor, changes: Iterable[Change]) -> Iterator[Floats]:
        """The rows' predictions under each change, asking the model for many changes at once."""

        def fill(columns: list[np.ndarray]) -> None:
            copies = [column.reshape(len(batch), -1) for column in columns]
            for copy, values in zip(copies, self.base, strict=True):
                copy[:] = values
            for number, change in enumerate(batch):
                for position, values in change.items():
                    copies[position][number] = values

        changes = iter(changes)
        per_call = max(1, predictor.rows_per_call(len(self.base)) // len(self.rows))
        while batch := list(islice(changes, per_call)):
            predictions = predictor(self.table.build(len(batch) * len(self.rows), fill))
            yield from predictions.reshape(len(batch), -1)
