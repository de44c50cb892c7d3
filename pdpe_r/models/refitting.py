"""Fitting a fresh copy of a model, with the same settings, to other data."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from pdpe_r.core.errors import InputError
from pdpe_r.models.adapters import wrap_r_object
from pdpe_r.models.columns import as_matrix, trained_names

Refit = Callable[[pd.DataFrame, pd.Series, int], Any]


def refitter(model: Any, fit: Callable[[pd.DataFrame, pd.Series], Any] | None = None) -> Refit:
    """A picklable function of X, y and a seed that returns a newly fitted model."""
    if fit is not None:
        return partial(_call_fit, fit)
    if not can_refit(model):
        raise InputError(
            f"This {type(model).__name__} cannot be refitted automatically. Pass `fit`, a function "
            "of X and y that returns a fitted model."
        )
    model = wrap_r_object(model)
    if hasattr(model, "as_predictor"):
        return model.refit
    from sklearn.base import clone

    by_position = hasattr(model, "n_features_in_") and not trained_names(model)
    return partial(_fit_clone, clone(model), by_position)


def can_refit(model: Any) -> bool:
    model = wrap_r_object(model)
    if hasattr(model, "as_predictor"):
        return getattr(model, "can_refit", hasattr(model, "refit"))
    return hasattr(model, "get_params") and hasattr(model, "fit")


def _call_fit(fit: Callable[..., Any], X: pd.DataFrame, y: pd.Series, seed: int) -> Any:
    return fit(X, y)


def _fit_clone(template: Any, by_position: bool, X: pd.DataFrame, y: pd.Series, seed: int) -> Any:
    from sklearn.base import clone

    model = clone(template)
    seeds = [name for name in model.get_params() if name.rpartition("__")[2] == "random_state"]
    model.set_params(**dict.fromkeys(seeds, seed))
    return model.fit(as_matrix(X) if by_position else X, y)
