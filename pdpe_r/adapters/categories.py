"""The columns that another library's model takes as categories, even if they hold numbers.

Moved by a step, such a column would silently fall into no category, or into the wrong one.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.adapters.libraries import libraries_of
from pdpe_r.data.frames import quoted
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import the_table

# Where a meta-estimator keeps the fitted model to which it hands its columns.
WRAPPED = ("best_estimator_", "regressor_", "estimator_", "base_estimator_")


@dataclass(frozen=True, eq=False)
class Coded:
    name: str
    # None if the model does not list them.
    levels: Sequence[Any] | None = None
    # Whether the model takes the column only as a pandas Categorical.
    needs_dtype: bool = False


def coded_columns(step: Any, given: Sequence[str], table: pd.DataFrame) -> Iterator[Coded]:
    """`given` names the step's inputs by position, or is empty if they cannot be traced."""
    libraries = libraries_of(step)
    # LightGBM makes up names for an array's columns, so the traced ones come first.
    own = getattr(step, "feature_names_in_", given)
    names = list(given if len(given) and "lightgbm" in libraries else own)
    if isinstance(getattr(step, "steps", None), list):
        for position, (_, inner) in enumerate(step.steps):
            for coded in coded_columns(inner, names, table):
                yield coded if position == 0 else Coded(coded.name, coded.levels)
            names = _names_out(inner, names)
    elif hasattr(step, "transformers_"):
        by_position = names and not hasattr(step, "feature_names_in_")
        for _, inner, chosen in step.transformers_:
            passed = np.ravel(np.array(names)[chosen]).tolist() if by_position else []
            yield from coded_columns(inner, passed, table)
    elif hasattr(step, "categories_"):
        yield from map(Coded, names, step.categories_)
    elif "xgboost" in libraries:
        yield from _of_xgboost(step, names, table)
    elif "lightgbm" in libraries:
        yield from _of_lightgbm(getattr(step, "booster_", step), names, table)
    else:
        yield from (Coded(names[j]) for j in categorical_positions(step) if j < len(names))
        for inner, passed in _wrapped(step, names):
            yield from coded_columns(inner, passed, table)


def categorical_positions(model: Any) -> Sequence[int]:
    """The inputs that a fitted model itself takes as categories."""
    libraries = libraries_of(model)
    if "lightgbm" in libraries:
        settings = getattr(getattr(model, "booster_", model), "params", {})
        return settings.get("categorical_column") or settings.get("categorical_feature") or ()
    if "catboost" in libraries:
        return model.get_cat_feature_indices() if model.is_fitted() else ()
    if hasattr(model, "n_categories_"):
        return range(model.n_features_in_)
    return [] if (flags := getattr(model, "is_categorical_", None)) is None else flags.nonzero()[0]


def _of_xgboost(model: Any, names: Sequence[str], table: pd.DataFrame) -> Iterator[Coded]:
    booster = getattr(model, "_Booster", model)
    kinds = getattr(booster, "feature_types", None) or ()
    if "c" not in kinds:
        return
    stored = hasattr(booster, "get_categories") and booster.get_categories(export_to_arrow=True)
    listed = [] if not stored or stored.empty() else [levels for _, levels in stored.to_arrow()]
    for j, (name, kind) in enumerate(zip(names, kinds, strict=False)):
        if kind == "c" and listed:
            yield Coded(name, listed[j].to_pylist(), needs_dtype=True)
        elif kind == "c" and name in table and not types.is_numeric_dtype(table[name].dtype):
            raise InputError(
                f"This XGBoost model has not stored the categories of {name!r}, so it would take "
                "them by position and could mistake one for another. Train it with XGBoost 3.1 or "
                "later, or pass the column as its training codes (`.cat.codes`)."
            )
        elif kind == "c":
            yield Coded(name)


def _of_lightgbm(booster: Any, names: Sequence[str], table: pd.DataFrame) -> Iterator[Coded]:
    """It lists the levels of its pandas categories in order, but not whose they are."""
    positions = categorical_positions(booster)
    waiting = list(getattr(booster, "pandas_categorical", None) or ())
    for j, name in enumerate(names):
        if waiting and name in table:
            values = table[name]
            fits = j in positions and values.isin(waiting[0]).any()
            # An ordered category is split as a number, and so is not among the positions.
            if fits or not types.is_numeric_dtype(values.dtype) or len(names) - j == len(waiting):
                yield Coded(name, waiting.pop(0), needs_dtype=True)
                continue
        if j in positions:
            yield Coded(name)


def with_categories(
    rows: pd.DataFrame, dtypes: Mapping[Hashable, Any], strict: bool = False
) -> pd.DataFrame:
    """Columns as the categories of training. An unknown value is missing or, if strict, refused."""
    rows = rows.copy(deep=False) if dtypes else rows
    for column, dtype in dtypes.items():
        if column in rows.columns:
            codes, values = rows[column].array.factorize()
            known = pd.Index(dtype.categories, dtype=object).get_indexer(list(values))
            if strict and (known < 0).any():
                raise InputError(
                    f"The model knows {column!r} as {quoted(dtype.categories)}, but {the_table()} "
                    f"holds {quoted(values[known < 0])}. Code the column as it was for training."
                )
            rows[column] = pd.Categorical.from_codes(np.r_[known, -1][codes], dtype=dtype)
    return rows


def _names_out(step: Any, names: list[str]) -> list[str]:
    """Without the prefix that a ColumnTransformer gives the columns that it passes on."""
    if step is None or isinstance(step, str):
        return names
    try:
        produced = step.get_feature_names_out(getattr(step, "feature_names_in_", names))
    except (AttributeError, ValueError):
        return []
    return [name if name in names else name.partition("__")[2] for name in map(str, produced)]


def _wrapped(model: Any, names: list[str]) -> Iterator[tuple[Any, list[str]]]:
    """The fitted models inside a meta-estimator, each with the columns that it is handed."""
    parts = getattr(model, "__dict__", {})
    if names and "estimators_features_" in parts:
        for inner, chosen in zip(model.estimators_, model.estimators_features_, strict=True):
            yield inner, [names[j] for j in chosen]
        return
    if names and "support_" in parts and "estimator_" in parts:
        names = np.array(names)[model.support_].tolist()
    members = parts.get("named_estimators_", {}).values() or list(parts.get("estimators_", ()))[:1]
    inside = [
        *members,
        *(parts[name] for name in WRAPPED if name in parts),
        *(fold.estimator for fold in parts.get("calibrated_classifiers_", ())[:1]),
        *(inner for _, inner in parts.get("transformer_list", ())),
        *([model.estimator] if type(model).__name__ == "FrozenEstimator" else ()),
    ]
    yield from ((inner, names) for inner in inside)
