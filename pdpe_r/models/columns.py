"""Giving another library's model the columns that it was trained on, in its order."""

import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.core.errors import InputError
from pdpe_r.core.frames import quoted, select_columns

# What LightGBM calls the columns of an array.
PLACEHOLDER = re.compile(r"Column_\d+")


@dataclass(frozen=True)
class Feed:
    """`columns` is None for a model that knows no names, and so takes columns by position."""

    columns: tuple[Hashable, ...] | None
    select: Callable[[pd.DataFrame], Any]
    categorical: tuple[Hashable, ...] = ()


def libraries_of(thing: Any) -> set[str]:
    return {base.__module__.partition(".")[0] for base in type(thing).__mro__}


def trained_names(model: Any) -> list[str]:
    """The column names that a model remembers; empty if it was trained on an array."""
    if "statsmodels" in libraries_of(model) and hasattr(model, "model"):
        exog = model.model.data.orig_exog
        by_name = isinstance(exog, pd.DataFrame) and not getattr(model.model, "formula", None)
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
        encoded = encoded_names(model)
        coded = tuple(column for column in columns if column in encoded)
        return Feed(columns, lambda rows: select_columns(rows, columns), coded)
    if width not in (None, frame.shape[1]):
        raise InputError(
            f"The model takes {width} columns by position, but X has {frame.shape[1]}: "
            f"{quoted(frame.columns)}."
        )
    if set(frame.columns) == set(range(frame.shape[1])):
        numbered = tuple(range(frame.shape[1]))
        return Feed(numbered, lambda rows: as_matrix(select_columns(rows, numbered)))
    # An object that does not even count its columns may well look them up by name.
    return Feed(None, as_matrix if width else lambda rows: rows)


def encoded_names(step: Any) -> set[str]:
    """The columns that a scikit-learn model encodes as categories, where it knows their names."""
    names = getattr(step, "feature_names_in_", ())
    if isinstance(getattr(step, "steps", None), list):
        return set().union(*(encoded_names(inner) for _, inner in step.steps))
    if hasattr(step, "transformers_"):
        return set().union(*(encoded_names(inner) for _, inner, _ in step.transformers_))
    if hasattr(step, "best_estimator_"):
        return encoded_names(step.best_estimator_)
    if getattr(step, "is_categorical_", None) is not None and len(names):
        return set(np.asarray(names)[step.is_categorical_])
    return set(names) if hasattr(step, "categories_") else set()


def as_matrix(rows: pd.DataFrame) -> np.ndarray:
    dtypes = set(rows.dtypes)
    uniform = len(dtypes) == 1 and isinstance(rows.dtypes.iloc[0], np.dtype)
    if not uniform and all(map(pd.api.types.is_numeric_dtype, dtypes)):
        return rows.to_numpy(dtype=float, na_value=np.nan)
    return rows.to_numpy()
