"""Giving another library's model the columns that it was trained on, in its order."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.adapters.categories import coded_columns
from pdpe_r.adapters.libraries import libraries_of
from pdpe_r.data.frames import quoted, select_columns
from pdpe_r.errors import InputError

# What LightGBM calls the columns of an array.
PLACEHOLDER = re.compile(r"Column_\d+")


@dataclass(frozen=True)
class Feed:
    """`columns` is None for a model that knows no names, and so takes columns by position."""

    columns: tuple[Hashable, ...] | None
    select: Callable[[pd.DataFrame], Any]
    categorical: tuple[Hashable, ...] = ()


def trained_names(model: Any) -> list[str]:
    """The column names that a model remembers; empty if it was trained on an array."""
    if "statsmodels" in libraries_of(model) and hasattr(model, "model"):
        exog = model.model.data.orig_exog
        by_name = isinstance(exog, pd.DataFrame) and not hasattr(model.model, "formula")
        return [name for name in exog.columns if name != "const"] if by_name else []
    names = getattr(model, "feature_names_in_", getattr(model, "feature_names", None))
    if names is None and "lightgbm" in libraries_of(model) and hasattr(model, "feature_name"):
        names = model.feature_name()
    if names is None or all(PLACEHOLDER.fullmatch(str(name)) for name in names):
        return []
    return list(names)


def feed_for(model: Any, frame: pd.DataFrame, width: int | None) -> Feed:
    """`width` is the number of columns that the model takes, if it says."""
    if names := trained_names(model):
        # LightGBM stores a space as an underscore, and XGBoost every name as text.
        label_of = {str(label).replace(" ", "_"): label for label in frame.columns}
        label_of |= {str(label): label for label in frame.columns}
        columns = tuple(label_of.get(str(name), name) for name in names)
        select_columns(frame.iloc[:0], columns)
        coded = _categorical(model, frame, columns)
        return Feed(columns, lambda rows: select_columns(rows, columns), coded)
    if width not in (None, frame.shape[1]):
        raise InputError(
            f"The model takes {width} columns by position, but X has {frame.shape[1]}: "
            f"{quoted(frame.columns)}."
        )
    if not width:
        # An object that does not even count its columns may well look them up by name.
        return Feed(None, lambda rows: rows)
    if set(frame.columns) == set(range(width)) and not frame.columns.is_monotonic_increasing:
        raise InputError(
            f"The model takes its columns by position, but those of X are numbered "
            f"{quoted(frame.columns)}, so either order could be meant. Pass an array, in the "
            "order of training, or name the columns."
        )
    return Feed(None, as_matrix, _categorical(model, frame, tuple(frame.columns)))


def _categorical(
    model: Any, frame: pd.DataFrame, columns: tuple[Hashable, ...]
) -> tuple[Hashable, ...]:
    label_of = {str(label): label for label in columns}
    label_of |= dict(zip(map(str, trained_names(model)), columns, strict=False))
    coded = {
        label_of[name]
        for name, categories in coded_columns(model, list(map(str, columns)))
        # A column that is binned before it is encoded keeps its name, but not its values.
        if name in label_of
        and (categories is None or frame[label_of[name]].dropna().isin(categories).mean() > 0.5)
    }
    return tuple(label for label in columns if label in coded)


def as_matrix(rows: pd.DataFrame) -> np.ndarray:
    dtypes = set(rows.dtypes)
    uniform = len(dtypes) == 1 and isinstance(rows.dtypes.iloc[0], np.dtype)
    if not uniform and all(map(pd.api.types.is_numeric_dtype, dtypes)):
        return rows.to_numpy(dtype=float, na_value=np.nan)
    return rows.to_numpy()
