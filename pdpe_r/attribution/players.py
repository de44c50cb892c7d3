"""A user's model and tables as a game whose result no column order can change."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.arrays import Integers
from pdpe_r.attribution.game import Game
from pdpe_r.data.features import group_of_each_column
from pdpe_r.data.frames import as_frame, select_columns
from pdpe_r.data.one_hot import one_hot_levels
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import the_table

Groups = Mapping[Hashable, Sequence[Hashable]]


def make_game(
    predictor: Predictor, frame: pd.DataFrame, background: pd.DataFrame, groups: Groups | None
) -> Game:
    rows = frame if predictor.columns is None else select_columns(frame, predictor.columns)
    return Game(predictor, rows, background, find_players(rows, predictor.columns, groups))


def find_players(
    frame: pd.DataFrame, trained_on: Sequence[Hashable] | None, groups: Groups | None
) -> dict[Hashable, tuple[Hashable, ...]]:
    """Each player's columns, in the model's training order or, failing that, by name.

    Random draws go to players by position, so that order must not be the order of `frame`.
    """
    group_of = group_of_each_column(frame, groups or {})
    for name, columns in (groups or {}).items():
        one_hot_levels(frame, name, columns)  # Refuses columns that are not one-hot.
    players: dict[Hashable, tuple[Hashable, ...]] = {}
    for column in trained_on or sorted(frame.columns, key=_natural_order):
        name = group_of.get(column, column)
        players[name] = (*players.get(name, ()), column)
    return players


def read_background(background: Any, frame: pd.DataFrame) -> pd.DataFrame:
    """An array has no names, so it takes those of X."""
    if hasattr(background, "columns"):
        return as_frame(background, "background")
    array = np.asarray(background)
    table = as_frame(array.reshape(len(array), -1) if array.ndim == 3 else array, "background")
    if table.shape[1] != frame.shape[1]:
        raise InputError(
            f"The background has {table.shape[1]} columns, and {the_table()} {frame.shape[1]}."
        )
    return table.set_axis(frame.columns, axis=1)


def sample_positions(total: int, count: int, seed: int) -> Integers:
    """At most `count` of `total` rows, in their own order."""
    return np.sort(np.random.default_rng(seed).choice(total, min(count, total), replace=False))


def sample_rows(frame: pd.DataFrame, count: int, seed: int) -> pd.DataFrame:
    return frame if len(frame) <= count else frame.iloc[sample_positions(len(frame), count, seed)]


def _natural_order(name: Hashable) -> tuple[list[Any], str]:
    """X2 before X10."""
    parts = re.split(r"([0-9]+)", str(name))
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], str(name)
