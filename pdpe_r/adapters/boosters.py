"""Boosters from the training interfaces of XGBoost, LightGBM and CatBoost."""

import json
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import pandas as pd

from pdpe_r.adapters.columns import feed_for
from pdpe_r.adapters.estimators import check_objective, class_predictor, value_predictor
from pdpe_r.adapters.libraries import libraries_of
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError

PROBABILITY_OBJECTIVES = {
    *("binary:logistic", "reg:logistic", "multi:softprob"),
    *("binary", "cross_entropy", "multiclass", "multiclassova"),
    *("Logloss", "CrossEntropy", "MultiClass", "MultiClassOneVsAll"),
}
# How to predict, the objective, and the classes if it has any.
Reading = tuple[Callable[[Any], Any], str, Any]


def is_booster(model: Any) -> bool:
    return type(model).__name__ in ("Booster", "CatBoost")


def booster_predictor(booster: Any, frame: pd.DataFrame, positive: Hashable | None) -> Predictor:
    libraries = libraries_of(booster)
    if "xgboost" in libraries:
        name, width, read = "an XGBoost model", booster.num_features(), _xgboost
    elif "lightgbm" in libraries:
        name, width, read = "a LightGBM model", booster.num_feature(), _lightgbm
    else:
        name, width, read = "a CatBoost model", len(booster.feature_names_ or ()), _catboost
    predict, objective, classes = read(booster)
    check_objective(objective)
    if objective == "multi:softmax":
        raise InputError("'multi:softmax' gives no probabilities. Train with multi:softprob.")
    feed = feed_for(booster, frame, width)
    if objective not in PROBABILITY_OBJECTIVES:
        return value_predictor(predict, feed, name)
    return class_predictor(predict, feed, name, classes if len(classes) > 1 else (0, 1), positive)


def _xgboost(booster: Any) -> Reading:
    from xgboost import DMatrix

    learner = json.loads(booster.save_config())["learner"]
    classes = range(int(learner["learner_model_param"]["num_class"]))
    if learner["gradient_booster"]["name"] == "gblinear":
        return lambda rows: booster.predict(DMatrix(rows)), learner["objective"]["name"], classes
    # Unlike its estimators, a Booster keeps the trees that came after its best round.
    rounds = int(booster.attr("best_iteration") or -1) + 1
    predict = partial(booster.inplace_predict, iteration_range=(0, rounds))
    return predict, learner["objective"]["name"], classes


def _lightgbm(booster: Any) -> Reading:
    header = booster.dump_model(num_iteration=1)
    return booster.predict, header.get("objective", "custom").split()[0], range(header["num_class"])


def _catboost(booster: Any) -> Reading:
    if not booster.is_fitted():
        raise InputError("CatBoost is not fitted yet. Call its fit method first.")
    objective = booster.get_all_params()["loss_function"].partition(":")[0]
    scale = "Exponent" if objective in ("Poisson", "Tweedie") else "RawFormulaVal"
    scale = "Probability" if objective in PROBABILITY_OBJECTIVES else scale
    return partial(booster.predict, prediction_type=scale), objective, booster.classes_
