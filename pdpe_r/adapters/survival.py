"""Survival models of lifelines and scikit-survival, as the risk of the event by a horizon."""

import copy
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.adapters.columns import Feed, feed_for
from pdpe_r.adapters.estimators import is_unfitted, name_of, value_predictor
from pdpe_r.adapters.formulas import factors_of, formula_feed
from pdpe_r.adapters.libraries import final_step, libraries_of
from pdpe_r.arrays import Floats
from pdpe_r.data.features import as_names
from pdpe_r.effects.predictor import BATCH_CELLS, Predictor
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option


def is_survival_model(model: Any) -> bool:
    chosen = getattr(model, "best_estimator_", model)
    return bool(libraries_of(final_step(chosen)) & {"lifelines", "sksurv"})


def survival_outcome(events: Any, times: Floats) -> np.ndarray:
    """The array that scikit-survival takes as y."""
    return np.rec.fromarrays([np.asarray(events, dtype=bool), times], names=("event", "time"))


def check_horizon(horizon: Any, name: str, longest: float) -> None:
    if horizon is None:
        raise InputError(
            f"{name} is a survival model, which is explained as the risk of the event by a given "
            f"time. Pass {option('horizon')}, in the units of its follow-up."
        )
    if not (isinstance(horizon, Real) and 0 < float(horizon) <= longest):
        raise InputError(
            f"{option('horizon')} must be above 0 and within the model's follow-up, which ends at "
            f"{longest:g}, but is {horizon!r}."
        )


def survival_predictor(model: Any, frame: pd.DataFrame, horizon: Any) -> Predictor:
    model = getattr(model, "best_estimator_", model)
    name = name_of(model)
    read = _of_lifelines if "lifelines" in libraries_of(model) else _of_sksurv
    predictor = read(model, frame, horizon, name)
    return replace(predictor, output="probability", horizon=horizon)


def _of_lifelines(model: Any, frame: pd.DataFrame, horizon: Any, name: str) -> Predictor:
    if not hasattr(model, "regressors") or not hasattr(model, "predict_survival_function"):
        raise InputError(f"{name} is not a fitted regression that gives survival curves.")
    check_horizon(horizon, f"lifelines' {name}", np.max(model.durations))
    strata = as_names(getattr(model, "strata", None))
    factors: dict[str, Any] = {}
    for terms in model.regressors.mappings.values():
        factors |= dict.fromkeys(terms) if isinstance(terms, list) else factors_of(terms)
    factors.pop("Intercept", None)
    factors |= dict.fromkeys(strata)
    # Typical values of every column that it was given, in their own order.
    trained = frame.iloc[:0].reindex(columns=[*model._central_values.columns, *strata])
    feed = formula_feed(factors, trained, lambda rows: rows.reset_index(drop=True))
    feed = replace(feed, categorical=(*feed.categorical, *strata))

    def risk(rows: pd.DataFrame) -> Floats:
        # The curves come back stratum by stratum.
        return 1 - model.predict_survival_function(rows, times=[horizon]).iloc[0][rows.index]

    return value_predictor(risk, feed, f"lifelines' {name}")


def _of_sksurv(model: Any, frame: pd.DataFrame, horizon: Any, name: str) -> Predictor:
    last = final_step(model)
    if is_unfitted(model):
        raise InputError(f"{name} is not fitted yet. Call its fit method first.")
    feed: Feed = feed_for(model, frame, getattr(model, "n_features_in_", None))
    first = feed.select(frame.dropna().iloc[:1] if frame.notna().all(axis=1).any() else frame[:1])
    try:
        (curve,) = model.predict_survival_function(first)
    except (AttributeError, ValueError) as error:
        raise InputError(
            f"{name} gives no survival curves, and its scores are no risks: {error}"
        ) from error
    check_horizon(horizon, name, curve.x[-1])
    at = np.searchsorted(curve.x, horizon, "right") - 1
    if at >= 0 and hasattr(last, "_get_baseline_model") | hasattr(last, "_baseline_model"):
        # Hazards are proportional, so one curve stands for all, at a thousandth of the work.
        hazard = model.predict_cumulative_hazard_function(first)[0](horizon)
        origin = model.predict(first)
        return value_predictor(
            lambda rows: -np.expm1(-hazard * np.exp(model.predict(rows) - origin)), feed, name
        )

    def risk(rows: Any) -> Floats:
        curves = model.predict_survival_function(rows, return_array=True)
        return (1 - curves[:, at]) * (at >= 0)

    return replace(value_predictor(risk, feed, name), batch_rows=1 + BATCH_CELLS // len(curve.x))


def refit_lifelines(model: Any, X: pd.DataFrame, y: np.ndarray, seed: int) -> Any:
    fitted = getattr(model, "_model", model)
    options = {"formula": fitted.formula} if getattr(fitted, "formula", None) else {}
    if hasattr(model, "_primary_parameter_name"):
        primary, ancillary = model.regressors.mappings.values()
        options = {} if isinstance(primary, list) else {"formula": str(primary.formula)}
        if not isinstance(ancillary, list):
            options["ancillary"] = str(ancillary.formula)
    if strata := getattr(fitted, "strata", None):
        options["strata"] = strata
    data = X.assign(_event=y["event"], _time=y["time"])
    return copy.copy(model).fit(data, "_time", "_event", **options)
