"""The `Booster` objects of XGBoost's and LightGBM's own training interfaces."""

import json
from collections.abc import Hashable
from typing import Any

import pandas as pd

from pdpe_r.adapters.columns import feed_for
from pdpe_r.adapters.estimators import class_predictor, value_predictor
from pdpe_r.adapters.libraries import libraries_of
from pdpe_r.effects.predictor import Predictor
from pdpe_r.errors import InputError

PROBABILITY_OBJECTIVES = {
    *("binary:logistic", "reg:logistic", "multi:softprob"),
    *("binary", "cross_entropy", "multiclass", "multiclassova"),
}
LABEL_OR_LOGIT_OBJECTIVES = {"binary:hinge", "binary:logitraw", "multi:softmax"}


def booster_predictor(booster: Any, frame: pd.DataFrame, positive: Hashable | None) -> Predictor:
    if "xgboost" in libraries_of(booster):
        name, predict, width = "an XGBoost model", booster.inplace_predict, booster.num_features()
        learner = json.loads(booster.save_config())["learner"]
        objective = learner["objective"]["name"]
        class_count = int(learner["learner_model_param"]["num_class"])
    else:
        name, predict, width = "a LightGBM model", booster.predict, booster.num_feature()
        header = booster.dump_model(num_iteration=1)
        objective = header.get("objective", "custom").split()[0]
        class_count = header["num_class"]
    if objective in LABEL_OR_LOGIT_OBJECTIVES:
        raise InputError(f"{objective!r} gives no probabilities. Use a logistic or softprob one.")
    feed = feed_for(booster, frame, width)
    if objective not in PROBABILITY_OBJECTIVES:
        return value_predictor(predict, feed, name)
    return class_predictor(predict, feed, name, range(max(2, class_count)), positive)
