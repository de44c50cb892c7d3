"""Refits are of the same model, on its own training rows."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import xgboost
from catboost import CatBoostClassifier
from numpy.testing import assert_allclose
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, PredefinedSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pdpe_r import InputError, explain
from pdpe_r.adapters.learner import refitter
from tests.adapters.cohort import NAMES, X, check, cohort, data, effects, y

test = cohort(130, seed=1)


def test_refits_are_on_the_training_rows():
    model = LinearRegression().fit(X, data.value)
    with pytest.raises(InputError, match="pass them as `train`"):
        explain(model, test[NAMES], test.value, refits=20)
    result = explain(model, test[NAMES], train=(X, data.value), refits=60, pairs=None, jobs=1)
    results = smf.ols("value ~ age + dose + sex", data).fit()
    assert result.effects.std_error[2] == pytest.approx(results.bse["sex"], rel=0.25)
    assert "400 training rows" in result.methods()
    kept = effects(results, test[NAMES], test.value, refits=60)
    assert_allclose(kept.std_error, result.effects.std_error)


def test_train_may_be_the_explained_rows_or_an_array():
    model = LogisticRegression().fit(X, y)
    expected = effects(model, X, y, refits=3, cluster=data.clinic).std_error
    given = effects(model, X, train=(X.to_numpy(), y.to_numpy()), refits=3, cluster=data.clinic)
    assert_allclose(given.std_error, expected)
    with pytest.raises(InputError, match="need their own cluster"):
        explain(model, test[NAMES], train=(X, y), refits=3, cluster=test.clinic)


def test_a_forest_may_differ_by_luck_but_not_by_its_rows():
    forest = RandomForestClassifier(10, random_state=np.random.RandomState(3)).fit(X, y)
    assert (effects(forest, X, y, refits=2).std_error > 0).all()
    with pytest.raises(InputError, match="does not give the model back"):
        explain(forest, test[NAMES], test.y, refits=2)


def test_weights_of_the_fit_are_found_or_asked_for():
    weights = 50 + 400 * y
    model = LogisticRegression(C=0.001).fit(X, y, sample_weight=weights)
    with pytest.raises(InputError, match="such as weights, pass `fit`"):
        explain(model, X, y, refits=2)
    for fitted in (model, LogisticRegression().fit(X, y)):
        assert (effects(fitted, X, y, weights=weights, refits=2).std_error > 0).all()


@pytest.mark.parametrize("folds", [3, KFold(3, shuffle=True, random_state=0), GroupKFold(3)])
def test_copies_of_a_row_never_cross_inner_folds(folds):
    crossed = []

    class Neighbours(KNeighborsRegressor):
        def score(self, X, y):
            crossed.append((self.kneighbors(X, 1)[0] < 1e-6).any())
            return super().score(X, y)

    search = GridSearchCV(Neighbours(), {"n_neighbors": [1, 15]}, cv=folds)
    if isinstance(folds, GroupKFold):
        model, cluster = search.fit(X, data.value, groups=data.clinic), data.clinic
        with pytest.raises(InputError, match="Pass them as `cluster`"):
            explain(model, X, data.value, refits=2)
    else:
        model, cluster = make_pipeline(StandardScaler(), search).fit(X, data.value), None
    crossed.clear()
    result = explain(model, X, data.value, pairs=None, refits=3, jobs=1, cluster=cluster)
    assert len(crossed) >= 24 and not any(crossed)
    assert not result.record["failed_refits"]


def test_folds_that_name_rows_cannot_be_resampled():
    search = GridSearchCV(LogisticRegression(), {"C": [1]}, cv=PredefinedSplit(X.index % 2))
    with pytest.raises(InputError, match="lists its rows"):
        explain(search.fit(X, y), X, y, refits=2)


def test_an_early_stopped_booster_is_refitted_for_its_best_rounds():
    validation, fast = [(test[NAMES], test.y)], {"n_estimators": 60, "learning_rate": 0.5}
    extreme = xgboost.XGBClassifier(early_stopping_rounds=3, n_jobs=1, **fast)
    extreme.fit(X, y, eval_set=validation, verbose=False)
    light = lightgbm.LGBMClassifier(n_jobs=1, verbose=-1, **fast)
    light.fit(X, y, eval_set=validation, callbacks=[lightgbm.early_stopping(3, verbose=False)])
    cat = CatBoostClassifier(thread_count=1, verbose=0, allow_writing_files=False, **fast)
    cat.fit(X, y, eval_set=validation, early_stopping_rounds=3)
    for model in (extreme, light, cat):
        assert_allclose(refitter(model)(X, y, 0).predict_proba(X), model.predict_proba(X))
    assert (effects(extreme, X, y, refits=2).std_error > 0).all()
    assert extreme.get_booster().num_boosted_rounds() > extreme.best_iteration + 1
    check(extreme.get_booster(), lambda d: extreme.predict_proba(d)[:, 1], atol=1e-6)


def test_a_linear_booster():
    settings = {"booster": "gblinear", "objective": "binary:logistic", "nthread": 1}
    booster = xgboost.train(settings, xgboost.DMatrix(X, y), 5)
    check(booster, lambda d: booster.predict(xgboost.DMatrix(d)), atol=1e-6)


def test_derived_columns_follow_in_every_refit():
    wide = X.assign(age2=X.age**2)
    found = effects(LinearRegression().fit(wide, data.value), wide, data.value, refits=4)
    expected = effects(smf.ols("value ~ age + I(age**2) + dose + sex", data).fit(), X, refits=4)
    pd.testing.assert_frame_equal(found, expected)
