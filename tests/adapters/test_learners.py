"""Estimators as users hand them to `estimate`."""

import pytest
from lightgbm import LGBMClassifier
from sklearn.linear_model import LogisticRegression
from xgboost import XGBClassifier

from pdpe_r import InputError, compare, estimate, explain, two_stage
from tests.adapters.cohort import X, data, y

TREES = {"n_estimators": 3, "n_jobs": 1}


@pytest.mark.parametrize(
    "model",
    [LogisticRegression(max_iter=500), LGBMClassifier(verbose=-1, **TREES), XGBClassifier(**TREES)],
)
def test_a_bare_estimator_gets_text_encoded(model):
    worded = X.assign(sex=X.sex.map({0: "F", 1: "M"}))
    stages = two_stage(worded, y, model=model, pairs=None, select=[("dose", "sex")], jobs=1)
    found = stages.effects.set_index("feature").loc["sex"]
    assert 0 < found.conf_low < 0.18 < found.conf_high
    assert explain(stages.first_model, worded).effects.contrast[2] == "M vs F"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (LogisticRegression, "must be an estimator"),
        ("glm", "must be an estimator"),
        (LogisticRegression(), "fit failed. ValueError: Unknown label type"),
        (lambda rows: rows.age, "fit failed. TypeError"),
    ],
)
def test_a_learner_that_cannot_learn_is_named(model, message):
    with pytest.raises(InputError, match=message):
        estimate(X, data.value, model, pairs=None, jobs=1)


def test_our_model_of_a_rate_is_not_held_against_the_counts():
    stages = two_stage(X, data.visits, time=data.years * 20, family="count", pairs=None)
    assert len(compare(stages.first_model, X, data.visits, methods=["permutation"]).scores) == 3
