"""Any table as a checked DataFrame, and the words for its columns and values."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.arrays import Integers
from pdpe_r.data.limits import MAX_FEATURES, MAX_ROWS, check_limit
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import spelled, the_table

# Numbers that pandas holds as objects, as it does when they come with None or beside text.
NUMBER_TYPES = ("integer", "floating", "mixed-integer-float", "decimal")


def as_frame(table: Any, name: str | None = None) -> pd.DataFrame:
    """A pandas, polars or numpy table as a DataFrame. An array's columns become X1, X2, ..."""
    name = name or the_table()
    if isinstance(table, list | tuple):
        # Through pandas, since numpy would turn the numbers beside any text into text.
        table = pd.DataFrame(table).to_numpy() if np.ndim(table) == 2 else np.asarray(table)
    shape: tuple[int, ...] = getattr(table, "shape", ())
    if len(shape) != 2 or not (isinstance(table, np.ndarray) or hasattr(table, "columns")):
        raise InputError(
            f"{name} must be a table of rows and columns (pandas, polars or a dense 2-D array), "
            f"not a {type(table).__name__} of shape {shape}."
        )
    if 0 in shape:
        raise InputError(f"{name} is empty: it has {shape[0]} rows and {shape[1]} columns.")
    check_limit(shape[0], MAX_ROWS, "rows", "A random sample of them gives the same averages.")
    check_limit(shape[1], MAX_FEATURES, "columns", "Leave some out.")

    if isinstance(table, np.ndarray):
        frame = pd.DataFrame(table, columns=[f"X{j + 1}" for j in range(shape[1])], copy=False)
    elif isinstance(table, pd.DataFrame):
        frame = table
    else:
        frame = table.to_pandas()
    labels = pd.Index([str(column) for column in frame.columns])
    if labels.has_duplicates:
        repeated = quoted(labels[labels.duplicated()].unique())
        raise InputError(f"{name} has duplicate column names: {repeated}. Rename them.")
    objects = [column for column, dtype in frame.dtypes.items() if types.is_object_dtype(dtype)]
    if numbers := [c for c in objects if types.infer_dtype(frame[c]) in NUMBER_TYPES]:
        frame = frame.copy(deep=False)
        for column in numbers:
            frame[column] = pd.to_numeric(frame[column])
    for column, values in frame.items():
        if types.is_float_dtype(values.dtype):
            count = np.isinf(values.to_numpy(dtype=float, na_value=np.nan)).sum()
            if count:
                raise InputError(f"Column {column!r} has {count} infinite value(s).")
    return frame


def as_column(values: Any, frame: pd.DataFrame, name: str) -> pd.Series:
    """One value a row of `frame`, such as an outcome or weights, on the frame's index."""
    if hasattr(values, "to_pandas"):
        values = values.to_pandas()
    elif hasattr(values, "detach"):
        values = values.detach().cpu().numpy()
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = values.iloc[:, 0]
    if np.ndim(values) == 2 and np.shape(values)[1] == 1:
        values = np.asarray(values)[:, 0]
    if np.ndim(values) != 1:
        raise InputError(f"{name} must hold one value a row, but has shape {np.shape(values)}.")
    if len(values) != len(frame):
        raise InputError(
            f"{name} has {len(values)} values, but {the_table()} has {len(frame)} rows."
        )
    if (
        isinstance(values, pd.Series)
        and not values.index.equals(frame.index)
        and values.index.isin(frame.index).all()
        and frame.index.isin(values.index).all()
    ):
        raise InputError(
            f"{name} has the rows of X in another order. Pass {name}.loc[X.index] to match them "
            f"by label, or {name}.to_numpy() to match them by position."
        )
    return pd.Series(values).infer_objects().set_axis(frame.index)


def select_columns(frame: pd.DataFrame, columns: Sequence[Hashable]) -> pd.DataFrame:
    """The columns that a model was trained on, by name and in its order."""
    if list(frame.columns) == list(columns):
        return frame
    if absent := [column for column in columns if column not in frame.columns]:
        raise InputError(
            f"The model was trained with columns that {the_table()} lacks: {quoted(absent)}."
        )
    return frame[list(columns)]


def some_rows(total: int, most: int) -> Integers:
    """In random order, but the same on every run."""
    return np.random.default_rng(0).choice(total, min(most, total), replace=False)


def describe_missing(frame: pd.DataFrame) -> str:
    """Such as "3 in 'age', 1 in 'bmi'"; empty if nothing is missing."""
    counts = frame.isna().sum()
    return ", ".join(f"{count} in {column!r}" for column, count in counts[counts > 0].items())


def plain(value: Any) -> Any:
    """A numpy scalar as the Python value that prints without its type."""
    return value.item() if isinstance(value, np.generic) else value


def quoted(values: Iterable[Any], most: int = 8) -> str:
    words = [spelled(plain(value)) for value in values]
    rest = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest
