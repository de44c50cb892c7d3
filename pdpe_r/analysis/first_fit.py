"""Fitting the model for a user: choosing its columns, then training it."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.adapters.learner import own_seed, refitter
from pdpe_r.data.features import as_names, read_features
from pdpe_r.data.outcome import holds_outcome
from pdpe_r.errors import InputError
from pdpe_r.networks.dense_estimator import DenseEstimator

FEATURE_OPTIONS = ("steps", "kinds", "reference", "groups")


def training_table(
    frame: pd.DataFrame, y: pd.Series, roles: Mapping[Hashable, str], options: Mapping[str, Any]
) -> tuple[pd.DataFrame, dict[Hashable, str]]:
    """The features' columns, and the reason for dropping each of the others."""
    exclude = [*as_names(options.get("exclude")), *roles]
    if holds_outcome(frame, y) and y.name not in exclude:
        raise InputError(f"X holds the outcome {y.name!r}. Drop that column.")
    found = read_features(frame, exclude=exclude, **{o: options.get(o) for o in FEATURE_OPTIONS})
    used = {column for feature in found.features for column in feature.columns}
    table = frame[[column for column in frame.columns if column in used]]
    # Categories coded as numbers must not be fitted as quantities.
    coded = {
        feature.name: "category"
        for feature in found.features
        if feature.kind == "categorical"
        and len(feature.columns) == 1
        and pd.api.types.is_numeric_dtype(frame[feature.name])
    }
    return table.astype(coded), found.excluded | dict(roles)


def refuse_shifted_positions(model: Any, dropped: Mapping[Hashable, str]) -> None:
    """Dropping a column renumbers the later ones, under a model that picks them by number."""
    if not dropped or not hasattr(model, "get_params"):
        return
    picks: list[Any] = []
    for name, value in model.get_params().items():
        setting = name.rpartition("__")[2]
        if setting == "transformers":
            picks += [columns for *_, columns in value]
        elif setting == "categorical_features":
            picks.append(value)
    ends = [[pick.start, pick.stop] if isinstance(pick, slice) else pick for pick in picks]
    if any(isinstance(end, int | np.integer | np.bool_) for pick in ends for end in np.ravel(pick)):
        name, reason = next(iter(dropped.items()))
        raise InputError(
            f"The model picks columns by position, but {name!r} is left out ({reason}), which "
            "would shift them. Pick columns by name, or drop that column from X yourself."
        )


def without_columns(options: Mapping[str, Any], dropped: Mapping[Hashable, str]) -> dict[str, Any]:
    """`options`, no longer naming the columns that were dropped."""
    narrowed = {
        option: {name: value for name, value in options[option].items() if name not in dropped}
        for option in FEATURE_OPTIONS
        if options.get(option) is not None
    }
    return {**options, **narrowed, "exclude": ()}


def fit_first(
    model: Any,
    fit: Callable[..., Any] | None,
    frame: pd.DataFrame,
    y: pd.Series,
    positive: Hashable | None,
    seed: int,
    engine: str,
) -> Any:
    """A fitted copy of `model`, or what `fit` returns."""
    if isinstance(model, DenseEstimator) and fit is None:
        # The columns are screened already, with the user's overrides.
        settled: dict[str, Any] = {"positive": positive, "keep": tuple(frame.columns)}
        if engine != "auto":
            settled["engine"] = engine
        return replace(model, **settled).fit(frame, y)
    return refitter(model, fit)(frame, y, own_seed(model, seed))
