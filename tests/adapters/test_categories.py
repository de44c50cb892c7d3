"""Codes that a model takes as levels, however deep it hides them; and sparse tables."""

import lightgbm
import numpy as np
import pandas as pd
import patsy
import pytest
import xgboost
from catboost import CatBoostClassifier
from numpy.testing import assert_allclose
from scipy.sparse import csr_matrix
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from pdpe_r import InputError, explain
from tests.adapters.cohort import X, data, effects

table, y = X.assign(stage=data.stage), data.staged
TREES = {"n_estimators": 5, "n_jobs": 1}


def encoded(column):
    lenient = OneHotEncoder(handle_unknown="ignore")
    encode = make_column_transformer((lenient, [column]), remainder=StandardScaler())
    return make_pipeline(encode, LogisticRegression())


def contrasts(predict, table, column, levels):
    means = np.array([np.mean(predict(table.assign(**{column: level}))) for level in levels])
    return means[1:] - means[0]


@pytest.mark.parametrize(
    "model",
    [
        TunedThresholdClassifierCV(encoded("stage"), cv=2),
        BaggingClassifier(encoded(3), 3, random_state=0),
        OneVsRestClassifier(encoded("stage")),
        BaggingClassifier(xgboost.XGBClassifier(feature_types=list("qqqc"), **TREES), 2),
        CatBoostClassifier(5, cat_features=["stage"], verbose=0, allow_writing_files=False),
    ],
    ids=["tuner", "bagging", "one against rest", "bagged trees", "catboost"],
)
def test_levels_inside_other_models(model):
    model.fit(table, y)
    expected = contrasts(lambda d: model.predict_proba(d)[:, 1], table, "stage", [1, 2, 3])
    for given in (model, lambda d: model.predict_proba(d)[:, 1]):
        # Trees round a code down, and so hide it from all but their own record.
        if given is model or "XGB" not in str(model):
            assert_allclose(effects(given, table, y).estimate["stage"], expected, atol=1e-6)


def test_levels_in_a_plain_function():
    for shift in (lambda s: s.map({1: 0, 2: 2, 3: 1}), lambda s: 2 * (s == 2) + (s == 3)):
        found = effects(lambda d, shift=shift: d.dose + shift(d.stage), table).estimate["stage"]
        assert_allclose(found, [2, 1])


def test_levels_in_nullable_columns():
    found = effects(lambda d: (d.stage == 2).astype(float), table.convert_dtypes())
    assert_allclose(found.estimate["stage"], [1, 0])


def test_a_count_that_trees_cut_once_is_no_code():
    for cut in (1, 2):
        stump = DecisionTreeClassifier(max_depth=1).fit(table, table.stage > cut)
        assert explain(stump, table).features[-1].kind == "continuous"
        function = explain(lambda d, cut=cut: 1.0 * (d.stage > cut), table)
        assert function.features[-1].kind == "continuous"


def test_categorical_naive_bayes():
    codes = table[["sex", "stage"]]
    model = CategoricalNB().fit(codes, y)
    expected = contrasts(lambda d: model.predict_proba(d)[:, 1], codes, "stage", [1, 2, 3])
    assert_allclose(effects(model, codes, y, refits=2).estimate["stage"], expected)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "xgboost booster", "lightgbm booster"])
def test_a_booster_gets_the_categories_of_training_however_x_holds_them(library):
    races = pd.CategoricalDtype(["white", "unused", "black", "other"])
    trained = table.assign(race=data.race).astype({"race": races, "stage": "category"})
    outcome = data.value + 3 * (data.race == "black") + 2 * (data.stage == 2)
    if library.startswith("xgboost"):
        model = xgboost.XGBRegressor(enable_categorical=True, **TREES).fit(trained, outcome)
    else:
        model = lightgbm.LGBMRegressor(verbose=-1, **TREES).fit(trained, outcome)

    def predict(rows):
        return model.predict(rows.astype(trained.dtypes))

    given = getattr(model, "booster_", None) or model.get_booster()
    given, refits = (given, 0) if library.endswith("booster") else (model, 2)
    as_csv = table.assign(race=data.race)
    for rows in (as_csv, as_csv.astype({"race": "category", "stage": "category"})):
        found = effects(given, rows, outcome, refits=refits).estimate
        expected = contrasts(predict, trained, "race", ["black", "other", "white"])
        assert_allclose(found["race"], expected, atol=1e-5)
        assert_allclose(found["stage"], contrasts(predict, trained, "stage", [1, 2, 3]), atol=1e-5)


def test_xgboost_that_has_not_stored_its_categories_gets_only_codes():
    coded = xgboost.DMatrix(table, y, feature_types=list("qqqc"))
    booster = xgboost.train({"nthread": 1}, coded, 2)
    with pytest.raises(InputError, match=r"XGBoost 3\.1 or later"):
        explain(booster, table.astype({"stage": "category"}))


def test_labels_given_to_a_model_of_codes_are_refused_unless_it_translates_them():
    words = {1: "early", 2: "middle", 3: "late"}
    labelled = table.assign(stage=table.stage.map(words))
    with pytest.raises(InputError, match="knows 'stage' as 1, 2, 3"):
        explain(encoded("stage").fit(table, y), labelled)
    shout = FunctionTransformer(lambda d: d.assign(stage=d.stage.str.upper()))
    assert effects(make_pipeline(shout, encoded("stage")).fit(labelled, y), labelled).estimate.all()


def test_the_dummy_columns_of_patsy_are_one_feature():
    design = patsy.dmatrix("dose + race * sex", data, return_type="dataframe")
    result = explain(LogisticRegression().fit(design, y), design)
    assert [len(feature.columns) for feature in result.features] == [2, 1, 1]


@pytest.mark.parametrize("model", [LogisticRegression(), xgboost.XGBClassifier(**TREES)])
def test_sparse_matrices_reach_the_model_as_sparse(model):
    dense = np.column_stack([X.sex, np.maximum(X.dose, 0)])
    model.fit(csr_matrix(dense), data.y)

    def mean(rows):
        return model.predict_proba(csr_matrix(rows))[:, 1].mean()

    step = [0, dense[:, 1].std(ddof=1)]
    expected = [
        mean(dense * [0, 1] + [1, 0]) - mean(dense * [0, 1]),
        mean(dense + step) - mean(dense),
    ]
    assert_allclose(
        effects(model, csr_matrix(dense), data.y, refits=2).estimate, expected, atol=1e-6
    )


def test_sparse_columns_of_pandas():
    found = effects(lambda d: expit(d.dose + d.sex), X.astype(pd.SparseDtype(float, 0)))
    assert_allclose(found.estimate, effects(lambda d: expit(d.dose + d.sex), X).estimate)
