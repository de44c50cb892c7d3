"""Estimators and Pipelines that follow scikit-learn, as XGBoost's and LightGBM's also do."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.adapters.columns import Feed, feed_for
from pdpe_r.adapters.libraries import final_step, libraries_of
from pdpe_r.data.features import as_names
from pdpe_r.data.frames import plain
from pdpe_r.data.labels import choose_positive, conventional_positive, label_text
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError

# Objectives of boosters whose predictions are labels, or on a link's scale.
NO_PROBABILITIES = ("binary:hinge", "binary:logitraw")
NO_RISKS = ("survival:cox", "Cox")


def name_of(model: Any) -> str:
    last = final_step(model)
    return type(last).__name__ if last is model else f"{type(last).__name__} in a Pipeline"


def check_objective(objective: Any) -> None:
    if objective in NO_PROBABILITIES:
        raise InputError(f"{objective!r} gives no probabilities. Train with binary:logistic.")
    if objective in NO_RISKS:
        raise InputError(
            f"{objective!r} gives relative hazards but no baseline, so no risks. Use "
            "scikit-survival's GradientBoostingSurvivalAnalysis, or pass a function for the risk."
        )


def estimator_predictor(model: Any, frame: pd.DataFrame, positive: Hashable | None) -> Predictor:
    name = name_of(model)
    if is_unfitted(model):
        raise InputError(f"{name} is not fitted yet. Call its fit method first.")
    feed = feed_for(model, frame, getattr(model, "n_features_in_", None))
    check_objective(getattr(final_step(model), "objective", None))
    # A Pipeline that ends in a `Network` has `predict_proba` whatever its outcome.
    kind = model.__sklearn_tags__().estimator_type if "sklearn" in libraries_of(model) else None
    if hasattr(model, "predict_proba") and kind != "regressor":
        classes = getattr(model, "classes_", (0, 1))
        return class_predictor(model.predict_proba, feed, name, classes, positive)
    if has_classes(model):
        raise InputError(
            f"{name} gives class labels but no probabilities, and an effect on labels means "
            "little. Wrap it in scikit-learn's CalibratedClassifierCV and fit that."
        )
    if not hasattr(model, "predict"):
        raise InputError(f"{name} has neither predict_proba nor predict.")
    predictor = value_predictor(model.predict, feed, name)
    is_known = libraries_of(model) & {"sklearn", "catboost"}
    return predictor if is_known else replace(predictor, output="unknown")


def value_predictor(predict: Callable[[Any], Any], feed: Feed, name: str) -> Predictor:
    return Predictor(
        lambda rows: predict(feed.select(rows)),
        name,
        "value",
        columns=feed.columns,
        categorical=feed.categorical,
        levels=feed.levels,
        terms=feed.terms,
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
    named = {choose_positive(classes, each) for each in as_names(positive) or [None]}
    chosen = [j for j, label in enumerate(classes) if label in named]

    def probability(rows: Any) -> np.ndarray:
        values = np.asarray(predict(rows))
        if values.ndim == 2 and values.shape[1] > 1:
            return values[:, chosen[0]] if len(chosen) == 1 else values[:, chosen].sum(axis=1)
        return values if chosen == [1] else 1 - values

    words = [plain(classes[j]) for j in chosen]
    positive = words[0] if len(words) == 1 else " or ".join(map(label_text, words))
    return replace(
        value_predictor(probability, feed, name), output="probability", positive=positive
    )


def has_classes(model: Any) -> bool:
    """CatBoost's regressors have an empty list of them."""
    classes = getattr(model, "classes_", None)
    return classes is not None and len(classes) > 0


def function_predictor(function: Any, positive: Hashable | None) -> Predictor:
    """An estimator's own `predict` gives labels or values, and both can pass for probabilities."""
    owner = getattr(function, "__self__", None)
    is_predict = getattr(function, "__name__", "") == "predict"
    if is_predict and has_classes(owner):
        raise InputError(
            f"{type(owner).__name__}.predict gives class labels, not probabilities. "
            "Pass the model itself."
        )
    if is_predict and hasattr(owner, "get_params"):
        return Predictor(function, type(owner).__name__, "value")
    return Predictor(function, "a prediction function", positive=positive)


def is_unfitted(model: Any) -> bool:
    if "catboost" in libraries_of(model):
        return not model.is_fitted()
    if "sklearn" not in libraries_of(model):
        return not getattr(model, "__sklearn_is_fitted__", lambda: True)()
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(model)
    except NotFittedError:
        return True
    return False


def in_trained_words(y: Any, classes: Sequence[Any]) -> Any:
    """No/yes as the 0/1 that a model was trained on: XGBoost and class weights need those."""
    trained = conventional_positive(classes)
    given = None if trained is None else conventional_positive(y.unique())
    if given is None or given == trained:
        return y
    (other,) = (label for label in classes if label != trained)
    return np.array([other, trained])[(y == given).to_numpy(dtype=int)]
