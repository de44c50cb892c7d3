"""Each feature's part in each row's prediction, and the fair summary of those parts."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.arrays import Floats
from pdpe_r.data.features import read_features
from pdpe_r.data.one_hot import one_hot_levels
from pdpe_r.data.screening import reason_to_exclude
from pdpe_r.effects.sums import relative_importance
from pdpe_r.results.explanation import Summarised
from pdpe_r.runtime.optional import require


def signed_importance(values: Floats, numbers: Floats) -> Floats:
    """Each column's mean |value|, negative if the value falls as the feature's number rises.

    Missing numbers are left out of the direction. With no direction, the sign is positive.
    """
    values, numbers = np.asarray(values, dtype=float), np.asarray(numbers, dtype=float)
    known = ~np.isnan(numbers)
    # Measured from its maximum, a constant column is exactly 0 and has no trend of rounding error.
    shifted = np.where(known, numbers - np.fmax.reduce(numbers, axis=0), 0.0)
    centred = known * (shifted - shifted.sum(axis=0) / np.maximum(known.sum(axis=0), 1))
    return np.where((centred * values).sum(axis=0) < 0, -1.0, 1.0) * np.abs(values).mean(axis=0)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Attributions(Summarised):
    # Rows x features, on the index of X.
    values: pd.DataFrame
    # The explained rows, with each group of columns as one column of levels.
    data: pd.DataFrame
    prediction: pd.Series
    title: str
    record: Mapping[str, Any]
    notes: tuple[str, ...] = ()

    def importance(self) -> pd.Series:
        """Mean |value| of each feature, signed by the value's correlation with the feature.

        A feature with three or more unordered levels has no direction, and is positive.
        """
        importance = signed_importance(self.values.to_numpy(), self._numbers())
        return pd.Series(importance, self.values.columns, name="importance")

    def summary(self) -> str:
        positive = self.record["positive"]
        of_class = "" if positive is None else f", for the probability of {positive!r}"
        table = self.importance().sort_values(key=abs, ascending=False, kind="stable").to_frame()
        table["relative"] = relative_importance(table["importance"].to_numpy())
        heading = f"{self.title} of {len(self.values):,} row(s){of_class}"
        return "\n".join([heading, table.to_string(float_format="{:z.4g}".format), *self.notes])

    def _numbers(self) -> Floats:
        return np.column_stack([_as_numbers(values) for _, values in self.data.items()])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ShapleyValues(Attributions):
    # The prediction with no feature: the background's mean or, on retraining, the outcome's.
    base: float
    # iml's `phi.var`: the variance of single draws, not of their mean.
    variance: pd.DataFrame | None = None
    # The sampling error of each value, where it was estimated.
    std_error: pd.DataFrame | None = None

    def to_shap(self) -> Any:
        """A `shap.Explanation`, for shap's own plots."""
        return require("shap", "compare").Explanation(
            values=self.values.to_numpy(copy=True),
            base_values=np.full(len(self.values), self.base),
            data=self._numbers(),
            display_data=self.data.to_numpy(dtype=object, na_value=np.nan),
            feature_names=[str(name) for name in self.values.columns],
        )


def by_player(frame: pd.DataFrame, players: Mapping[Hashable, Sequence[Hashable]]) -> pd.DataFrame:
    """A copy of `frame` with one column for each player, in the frame's own order."""
    owner = {column: name for name, columns in players.items() for column in columns}
    names = list(dict.fromkeys(owner[column] for column in frame.columns if column in owner))
    if len(players) == len(owner):
        return frame[names].copy()
    table = frame.copy()
    for name, columns in players.items():
        if len(columns) > 1:
            table[name] = one_hot_levels(frame, name, columns).to_numpy()
    return table[names]


def labelled(
    frame: pd.DataFrame,
    players: Mapping[Hashable, Sequence[Hashable]],
    prediction: Floats,
    playing: Iterable[Hashable] = (),
    **arrays: Floats | None,
) -> dict[str, Any]:
    """The tables of `Attributions`, from arrays of rows x players.

    Where only some are `playing`, the arrays have a column for each of those, and the rest get 0.
    """
    data, names = by_player(frame, players), pd.Index(list(playing or players), tupleize_cols=False)
    tables = {"data": data, "prediction": pd.Series(prediction, frame.index, name="prediction")}
    for name, values in arrays.items():
        if values is not None:
            table = pd.DataFrame(values, frame.index, names, copy=False)
            tables[name] = table.reindex(columns=data.columns, fill_value=0.0)
    return tables


def _as_numbers(values: pd.Series) -> Floats:
    """Numbers as they are, two levels as 0 and 1, ordered levels by rank, and all else as NaN."""
    if types.is_numeric_dtype(values.dtype):
        return values.to_numpy(dtype=float, na_value=np.nan)
    if isinstance(values.dtype, pd.CategoricalDtype) and values.dtype.ordered:
        return np.where(values.isna(), np.nan, values.cat.codes)
    if values.nunique() != 2 or reason_to_exclude(values, overridden=True, has_step=False):
        return np.full(len(values), np.nan)
    frame = values.to_frame()
    return read_features(frame, kinds={frame.columns[0]: "binary"}).features[0].numbers(frame)
