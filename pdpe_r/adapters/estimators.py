"""Estimators and Pipelines that follow scikit-learn, as XGBoost's and LightGBM's also do."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.adapters.columns import Feed, feed_for
from pdpe_r.adapters.libraries import final_step, libraries_of
from pdpe_r.data.labels import choose_positive
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError


def estimator_predictor(model: Any, frame: pd.DataFrame, positive: Hashable | None) -> Predictor:
    last = final_step(model)
    name = type(last).__name__ if last is model else f"{type(last).__name__} in a Pipeline"
    if is_unfitted(model):
        raise InputError(f"{name} is not fitted yet. Call its fit method first.")
    feed = feed_for(model, frame, getattr(model, "n_features_in_", None))

    if (objective := getattr(last, "objective", None)) in ("binary:hinge", "binary:logitraw"):
        raise InputError(f"{objective!r} gives no probabilities. Train with binary:logistic.")
    # A Pipeline that ends in a `Network` has `predict_proba` whatever its outcome.
    kind = model.__sklearn_tags__().estimator_type if "sklearn" in libraries_of(model) else None
    if hasattr(model, "predict_proba") and kind != "regressor":
        classes = getattr(model, "classes_", (0, 1))
        return class_predictor(model.predict_proba, feed, name, classes, positive)
    if hasattr(model, "classes_"):
        raise InputError(
            f"{name} gives class labels but no probabilities, and an effect on labels means "
            "little. Wrap it in scikit-learn's CalibratedClassifierCV and fit that."
        )
    if not hasattr(model, "predict"):
        raise InputError(f"{name} has neither predict_proba nor predict.")
    predictor = value_predictor(model.predict, feed, name)
    return predictor if "sklearn" in libraries_of(model) else replace(predictor, output="unknown")


def value_predictor(predict: Callable[[Any], Any], feed: Feed, name: str) -> Predictor:
    return Predictor(
        lambda rows: predict(feed.select(rows)), name, "value", None, feed.columns, feed.categorical
    )


def class_predictor(
    predict: Callable[[Any], Any],
    feed: Feed,
    name: str,
    classes: Sequence[Any],
    positive: Hashable | None,
) -> Predictor:
    """`predict` gives a probability for each of `classes`, or for the second of two alone."""
    if any(np.ndim(label) for label in classes):
        raise InputError("The model predicts several outcomes. Pass a function that returns one.")
    positive = choose_positive(classes, positive)
    column = list(classes).index(positive)

    def probability(rows: pd.DataFrame) -> np.ndarray:
        values = np.asarray(predict(feed.select(rows)))
        if values.ndim == 2 and values.shape[1] > 1:
            return values[:, column]
        return values if column == 1 else 1 - values

    return Predictor(probability, name, "probability", positive, feed.columns, feed.categorical)


def function_predictor(function: Any, positive: Hashable | None) -> Predictor:
    """An estimator's own `predict` gives labels or values, and both can pass for probabilities."""
    owner = getattr(function, "__self__", None)
    is_predict = getattr(function, "__name__", "") == "predict"
    if is_predict and hasattr(owner, "classes_"):
        raise InputError(
            f"{type(owner).__name__}.predict gives class labels, not probabilities. "
            "Pass the model itself."
        )
    if is_predict and hasattr(owner, "get_params"):
        return Predictor(function, type(owner).__name__, "value")
    return Predictor(function, "a prediction function", positive=positive)


def is_unfitted(model: Any) -> bool:
    if "sklearn" not in libraries_of(model):
        return not getattr(model, "__sklearn_is_fitted__", lambda: True)()
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(model)
    except NotFittedError:
        return True
    return False
