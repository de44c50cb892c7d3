"""A model's predictions on rows that take some features from one row and the rest from others."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.frames import describe_missing, quoted
from pdpe_r.effects.predictor import Predictor
from pdpe_r.effects.stored import StoredTable
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import the_table

if TYPE_CHECKING:
    from pdpe_r.attribution.network_walker import NetworkWalker


@dataclass(frozen=True, eq=False)
class Route:
    """Every seat starts out. Each step brings one of `seats` in or, if it is in, takes it out."""

    seats: Integers
    seat_count: int

    @cached_property
    def present(self) -> NDArray[np.bool_]:
        """Seats x points along the route. One more line, never in, is for those with no seat."""
        moves = np.zeros((self.seat_count + 1, len(self.seats) + 1), dtype=bool)
        moves[self.seats, np.arange(len(self.seats)) + 1] = True
        return np.logical_xor.accumulate(moves, axis=1)


class Game:
    """The rows to explain, then the background rows, in one pool that keeps each column's dtype.

    A player is a column, or a group of columns that move together. Every column has one.
    """

    def __init__(
        self,
        predictor: Predictor,
        rows: pd.DataFrame,
        background: pd.DataFrame,
        players: Mapping[Hashable, Sequence[Hashable]] | None = None,
    ) -> None:
        self.players = players or {column: (column,) for column in rows.columns}
        self.row_count, self.background_count = len(rows), len(background)
        self.pool = _pool(rows, background)
        self.rows, self.background = self.pool.iloc[: len(rows)], self.pool.iloc[len(rows) :]
        if missing := not predictor.missing and describe_missing(self.background):
            predictor = replace(predictor, missing=f"{missing} of the background")
        self.predictor = predictor
        self._batch = predictor.rows_per_call(rows.shape[1])
        owner = {column: j for j, group in enumerate(self.players.values()) for column in group}
        self._owners = [owner[column] for column in rows.columns]
        self._stored = StoredTable(self.pool)

    @cached_property
    def codes(self) -> Integers:
        """Pool x players: equal where two rows hold the same value, and -1 where it is missing."""
        codes = np.empty((len(self.pool), len(self.players)), dtype=np.int32)
        for player, group in enumerate(self.players.values()):
            if len(group) == 1:
                codes[:, player] = pd.factorize(self.pool[group[0]])[0]
            else:
                codes[:, player] = self.pool.groupby(list(group), dropna=False).ngroup()
        return codes

    def predict(self, frame: pd.DataFrame) -> Floats:
        starts = range(0, len(frame), self._batch)
        parts = [self.predictor(frame.iloc[start : start + self._batch]) for start in starts]
        return np.concatenate(parts, dtype=float)

    def predict_taken(self, positions: Integers) -> Floats:
        """Rows in which each player's values come from its own line of `positions` in the pool."""
        return self._predict(
            positions.shape[1], lambda values, j, out: values.take(positions[j], 0, out, "clip")
        )

    def walks(
        self, rows: Integers, picks: Integers, players: Integers, route: Route
    ) -> Iterator[tuple[slice, Floats]]:
        """Some of the walks at a time, with their predictions as points on the route x walks.

        Walk i starts at background row `picks[i]`. While seat s is in, the player `players[i, s]`
        has its value from `rows[i]`.
        """
        length, walker = len(route.seats) + 1, self._network_walker
        size = walker.walks_per_call(length) if walker else max(1, self._batch // length)
        for start in range(0, len(rows), size):
            part = slice(start, start + size)
            walks = picks[part] + self.row_count, rows[part], players[part]
            yield part, walker.walk(*walks, route.seats) if walker else self._walk(*walks, route)

    @cached_property
    def network_inputs(self) -> Floats | None:
        """Pool x players, if the model is a mean of networks whose inputs are the players."""
        if not self.predictor.networks or tuple(self.players) != self.predictor.columns:
            return None
        if not all(map(types.is_numeric_dtype, self.pool.dtypes)):
            return None
        inputs = self.pool[list(self.players)].to_numpy(dtype=float, na_value=np.nan).copy("C")
        # The model itself words the error for a missing value.
        return None if np.isnan(inputs).any() else inputs

    @cached_property
    def _network_walker(self) -> "NetworkWalker | None":
        if self.network_inputs is None:
            return None
        from pdpe_r.attribution.network_walker import NetworkWalker

        return NetworkWalker(self.predictor.networks, self.network_inputs)

    def _walk(self, starts: Integers, ends: Integers, players: Integers, route: Route) -> Floats:
        seats = np.full((len(self.players), len(starts)), route.seat_count)
        seats[players, np.arange(len(starts))[:, None]] = np.arange(route.seat_count)
        pairs, shared = np.stack([starts, ends]), (seats == seats[:, :1]).all(axis=1)

        def predict(present: NDArray[np.bool_]) -> Floats:
            def mix(values: np.ndarray, player: int, out: np.ndarray) -> None:
                options, out = values[pairs], out.reshape(-1, len(starts))
                if shared[player]:  # Copying whole lines is ten times as fast.
                    options.take(present[seats[player, 0]], 0, out, "clip")
                else:
                    out[:] = np.where(present[seats[player]].T, *options[::-1])

            return self._predict(len(starts) * present.shape[1], mix).reshape(-1, len(starts))

        points = range(0, route.present.shape[1], self._batch)
        return np.vstack([predict(route.present[:, at : at + self._batch]) for at in points])

    def _predict(self, count: int, write: Callable[[np.ndarray, int, Any], object]) -> Floats:
        """`write(values, player, out)` fills one column. With "clip", `take` needs no buffer."""

        def fill(columns: list[np.ndarray]) -> None:
            for arguments in zip(self._stored.columns, self._owners, columns, strict=True):
                write(*arguments)

        return self.predict(self._stored.build(count, fill))


def _pool(rows: pd.DataFrame, background: pd.DataFrame) -> pd.DataFrame:
    if absent := [column for column in rows.columns if column not in background.columns]:
        raise InputError(f"The background lacks the columns {quoted(absent)}.")
    if background.dtypes.equals(rows.dtypes):
        return pd.concat([rows, background], ignore_index=True)
    columns = [_join(values, background[name]) for name, values in rows.items()]
    return pd.concat(columns, axis=1).set_axis(rows.columns, axis=1)


def _join(own: pd.Series, other: pd.Series) -> pd.Series:
    # A column with no value has whatever dtype its reader guessed.
    if own.isna().all():
        own = other.iloc[:0].reindex(range(len(own)))
    elif other.isna().all():
        other = own.iloc[:0].reindex(range(len(other)))
    for first, second in ((own, other), (other, own)):
        has_levels = isinstance(first.dtype, pd.CategoricalDtype)
        if has_levels and second.dropna().isin(first.cat.categories).all():
            values = np.concatenate([own.to_numpy(object), other.to_numpy(object)])
            return pd.Series(values, dtype=first.dtype)
    joined = pd.concat([own, other], ignore_index=True)
    if len({types.infer_dtype(np.asarray(side.dropna())) == "string" for side in (own, other)}) > 1:
        raise InputError(
            f"Column {own.name!r} holds {own.dtype} in {the_table()} but {other.dtype} in the "
            "background."
        )
    if isinstance(own.dtype, pd.CategoricalDtype):
        return joined.astype("category")
    if types.is_object_dtype(joined.dtype) and all(map(types.is_numeric_dtype, (own, other))):
        return joined.astype(float)
    return joined
