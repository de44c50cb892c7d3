"""Giving another library's model the columns that it was trained on, in its order."""

import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_matrix

from pdpe_r.adapters.categories import Coded, coded_columns, with_categories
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
    # As in `Predictor`.
    levels: Mapping[Hashable, Sequence[Any]] = field(default_factory=dict)
    terms: Mapping[Hashable, Sequence[str]] = field(default_factory=dict)


def constant_column(model: Any) -> int | None:
    """The position of the column of ones in a statsmodels model's matrix."""
    position = getattr(model.data, "const_idx", None)
    if position is None or (model.exog is not None and model.exog[0, position] != 1):
        return None
    return int(position)


def trained_names(model: Any) -> list[str]:
    """The column names that a model remembers; empty if it was trained on an array."""
    libraries = libraries_of(model)
    if "statsmodels" in libraries and hasattr(model, "model"):
        exog, constant = model.model.data.orig_exog, constant_column(model.model)
        if isinstance(exog, pd.Series) and exog.name is not None:
            return [exog.name]
        by_name = isinstance(exog, pd.DataFrame) and not hasattr(model.model, "formula")
        return [name for j, name in enumerate(exog.columns) if j != constant] if by_name else []
    if "catboost" in libraries:
        names = model.feature_names_ or []
        return [] if names == list(map(str, range(len(names)))) else names
    names = getattr(model, "feature_names_in_", getattr(model, "feature_names", None))
    if names is None and "lightgbm" in libraries and hasattr(model, "feature_name"):
        names = model.feature_name()
    if names is None and (inner := getattr(model, "best_estimator_", None)) is not None:
        return trained_names(inner)
    if names is None or all(PLACEHOLDER.fullmatch(str(name)) for name in names):
        return []
    return list(names)


def feed_for(model: Any, frame: pd.DataFrame, width: int | None) -> Feed:
    """`width` is the number of columns that the model takes, if it says."""
    if columns := _named_columns(model, frame):
        coded = _coded(model, select_columns(frame, columns))
        dtypes, is_sparse = _dtypes(coded), frame.attrs.get("sparse")

        def select(rows: pd.DataFrame) -> Any:
            rows = with_categories(select_columns(rows, columns), dtypes)
            return as_sparse(rows) if is_sparse else rows

        return _feed(columns, select, coded, frame)
    if width and width != frame.shape[1]:
        raise InputError(
            f"The model takes {width} columns by position, but X has {frame.shape[1]}: "
            f"{quoted(frame.columns)}."
        )
    if not width and not frame.attrs.get("sparse"):
        # An object that does not even count its columns may well look them up by name.
        return Feed(None, lambda rows: rows)
    is_numbered = set(frame.columns) == set(range(frame.shape[1]))
    if is_numbered and not frame.columns.is_monotonic_increasing:
        raise InputError(
            f"The model takes its columns by position, but those of X are numbered "
            f"{quoted(frame.columns)}, so either order could be meant. Pass an array, in the "
            "order of training, or name the columns."
        )
    matrix = as_sparse if frame.attrs.get("sparse") else as_matrix
    return _feed(None, matrix, _coded(model, frame), frame)


def category_dtypes(model: Any, frame: pd.DataFrame) -> dict[Hashable, pd.CategoricalDtype]:
    """The pandas categories that a booster was trained on. `frame` may lack some columns."""
    columns = _named_columns(model, frame)
    return _dtypes(_coded(model, frame.reindex(columns=columns))) if columns else {}


def _named_columns(model: Any, frame: pd.DataFrame) -> tuple[Hashable, ...]:
    # LightGBM stores a space as an underscore, and XGBoost every name as text.
    label_of = {str(label).replace(" ", "_"): label for label in frame.columns}
    label_of |= {str(label): label for label in frame.columns}
    return tuple(label_of.get(str(name), name) for name in trained_names(model))


def _coded(model: Any, inputs: pd.DataFrame) -> dict[Hashable, Coded]:
    """`inputs` has the model's columns in its order."""
    names = list(map(str, trained_names(model) or inputs.columns))
    label_of = dict(zip(names, inputs.columns, strict=True))
    found = coded_columns(model, names, inputs.set_axis(names, axis=1))
    return {label_of[coded.name]: coded for coded in found if coded.name in label_of}


def _dtypes(coded: Mapping[Hashable, Coded]) -> dict[Hashable, pd.CategoricalDtype]:
    return {c: pd.CategoricalDtype(each.levels) for c, each in coded.items() if each.needs_dtype}


def _feed(
    columns: tuple[Hashable, ...] | None,
    select: Callable[[pd.DataFrame], Any],
    coded: Mapping[Hashable, Coded],
    frame: pd.DataFrame,
) -> Feed:
    levels = {column: each.levels for column, each in coded.items() if each.levels is not None}
    # A column that is binned before it is encoded keeps its name, but not its values.
    binned = {c for c, known in levels.items() if frame[c].dropna().isin(known).mean() <= 0.5}
    return Feed(columns, select, tuple(c for c in coded if c not in binned), levels)


def as_sparse(rows: pd.DataFrame) -> csr_matrix:
    """As it came: to XGBoost a cell that a sparse matrix leaves out is missing, and not 0."""
    return csr_matrix(as_matrix(rows))


def as_matrix(rows: pd.DataFrame) -> np.ndarray:
    dtypes = set(rows.dtypes)
    uniform = len(dtypes) == 1 and isinstance(rows.dtypes.iloc[0], np.dtype)
    if not uniform and all(map(pd.api.types.is_numeric_dtype, dtypes)):
        return rows.to_numpy(dtype=float, na_value=np.nan)
    return rows.to_numpy()
