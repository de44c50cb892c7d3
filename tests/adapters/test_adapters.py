"""Each kind of model, with its real library, against effects worked out from its predictions."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from pdpe_r import InputError, Network, explain
from pdpe_r.adapters.categories import categorical_positions
from pdpe_r.adapters.learner import refitter

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

random = np.random.default_rng(4)
X = pd.DataFrame(
    {
        "age": random.integers(20, 80, 300),
        "dose": random.normal(size=300),
        "sex": random.integers(0, 2, 300),
    }
)
signal = (X.age - 50) / 20 - X.dose + X.sex
y = (signal + random.logistic(size=300) > 0).astype(int).rename("y")
words = y.map({0: "control", 1: "cancer"})
three = pd.cut(signal + random.normal(size=300), [-9, 0, 1, 9], labels=["x", "y", "z"]).astype(str)
race = random.choice(["white", "black", "other"], 300)


def by_hand(predict, X=X):
    def mean(**changes):
        return np.mean(np.asarray(predict(X.assign(**changes)), dtype=float))

    moved = [mean(**{name: X[name] + X[name].std()}) - mean() for name in ("age", "dose")]
    return [*moved, mean(sex=1) - mean(sex=0)]


def check(model, predict, X=X, **options):
    """The effects are right, and right by name when the columns are reversed."""
    for table in (X, X[X.columns[::-1]]):
        effects = explain(model, table, **options).effects.set_index("feature").estimate
        assert_allclose(effects[["age", "dose", "sex"]], by_hand(predict, X), atol=1e-7)


def test_a_pipeline_gets_its_text_columns():
    table = X.assign(race=race)
    encode = make_column_transformer((OneHotEncoder(), ["race"]), remainder=StandardScaler())
    model = make_pipeline(encode, LogisticRegression()).fit(table, y)
    check(model, lambda d: model.predict_proba(d)[:, 1], table)
    result = explain(model, table, y, refits=3, jobs=1)
    found = result.effects.set_index("contrast").loc["white vs black"]
    black, _, white = model[-1].coef_[0, :3]
    assert_allclose(found.estimate_logit, white - black)
    assert found.conf_low < found.estimate < found.conf_high


def test_categories_coded_as_numbers_are_read_as_the_model_reads_them():
    table = X.assign(stage=X.index % 3 + 1)
    lenient = OneHotEncoder(handle_unknown="ignore")
    encode = make_column_transformer((lenient, ["stage"]), remainder=StandardScaler())
    imputed = make_pipeline(SimpleImputer(strategy="most_frequent"), lenient)
    impute_then_encode = make_column_transformer((imputed, ["stage"]), remainder=StandardScaler())
    by_position = make_column_transformer((lenient, [3]), remainder=StandardScaler())
    factors = table.astype({"stage": "category"})
    light = {"n_estimators": 2, "n_jobs": 1, "verbose": -1}
    for model in (
        make_pipeline(encode, LogisticRegression()).fit(table, y),
        HistGradientBoostingClassifier(max_iter=3, categorical_features=["stage"]).fit(table, y),
        smf.logit("y ~ age + dose + sex + C(stage)", table.assign(y=y)).fit(disp=0),
        smf.logit("y ~ age + dose + sex + stage", factors.assign(y=y)).fit(disp=0),
        make_pipeline(impute_then_encode, LogisticRegression()).fit(table, y),
        make_pipeline(clone(by_position), LogisticRegression()).fit(table.to_numpy(), y),
        make_pipeline(SimpleImputer(), by_position, LogisticRegression()).fit(table, y),
        CalibratedClassifierCV(make_pipeline(encode, LogisticRegression()), cv=2).fit(table, y),
        lightgbm.LGBMClassifier(**light).fit(table, y, categorical_feature=["stage"]),
        lightgbm.LGBMClassifier(**light).fit(table.to_numpy(), y, categorical_feature=[3]),
        lightgbm.train(light, lightgbm.Dataset(table.to_numpy(), y, categorical_feature=[3])),
        xgboost.train({"nthread": 1}, xgboost.DMatrix(table, y, feature_types=list("qqqc")), 2),
    ):
        assert explain(model, table).effects.contrast.tolist()[3:] == ["2 vs 1", "3 vs 1"]


def test_a_column_that_is_binned_before_it_is_encoded_stays_continuous():
    binned = make_pipeline(KBinsDiscretizer(encode="ordinal", strategy="uniform"), OneHotEncoder())
    encode = make_column_transformer((binned, ["age"]), remainder="passthrough")
    model = make_pipeline(encode, LogisticRegression()).fit(X, y)
    check(model, lambda d: model.predict_proba(d)[:, 1])


def test_numbered_columns_out_of_order_are_not_guessed_at():
    numbered = X.set_axis(range(3), axis=1)
    model = LogisticRegression().fit(numbered, y)
    expected = by_hand(lambda d: model.predict_proba(d.to_numpy())[:, 1])
    assert_allclose(explain(model, numbered).effects.estimate, expected)
    backwards = numbered[[2, 1, 0]]
    with pytest.raises(InputError, match="numbered 2, 1, 0"):
        explain(model.fit(backwards, y), backwards)


def test_an_offset_that_predictions_leave_out_is_stated():
    counts = smf.poisson("age ~ dose", X, exposure=X.sex + 1).fit(disp=0)
    assert "an exposure of 1" in explain(counts, X).methods()


def test_boosted_trees_get_their_categories_and_missing_values():
    table = X.assign(race=pd.Categorical(race), lab=signal.round().where(X.index % 5 > 0))
    for model in (
        HistGradientBoostingClassifier(max_iter=5),
        xgboost.XGBClassifier(n_estimators=5, n_jobs=1, enable_categorical=True),
        lightgbm.LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1),
    ):
        model.fit(table, y)
        check(model, lambda d, model=model: model.predict_proba(d)[:, 1], table)
    with pytest.raises(InputError, match="60 in 'lab'"):
        explain(LogisticRegression().fit(X.assign(lab=0.5), y), X.assign(lab=table.lab))


def test_lightgbm_names_with_spaces():
    table = X.rename(columns={"age": "age in years"})
    model = lightgbm.LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1).fit(table, y)
    forward, backward = (explain(model, t).effects.estimate for t in (table, table.iloc[:, ::-1]))
    assert_allclose(forward, backward[::-1])


def test_boosters():
    settings = {"objective": "binary:logistic", "nthread": 1}
    booster = xgboost.train(settings, xgboost.DMatrix(X, y), 5)
    check(booster, lambda d: booster.predict(xgboost.DMatrix(d)))
    check(booster, lambda d: 1 - booster.predict(xgboost.DMatrix(d)), positive=0)
    light = lightgbm.train(
        {"objective": "binary", "verbose": -1, "num_threads": 1}, lightgbm.Dataset(X, y), 5
    )
    check(light, light.predict)
    hinge = xgboost.train(settings | {"objective": "binary:hinge"}, xgboost.DMatrix(X, y), 1)
    with pytest.raises(InputError, match="no probabilities"):
        explain(hinge, X)


def test_statsmodels():
    data = X.assign(y=y, signal=signal, words=words)
    for results in (
        smf.logit("y ~ age * dose + C(sex)", data).fit(disp=0),
        smf.glm("y ~ np.log(age) + dose + sex", data, family=sm.families.Binomial()).fit(),
        smf.ols("signal ~ age + I(dose**2) + sex", data).fit(),
    ):
        check(results, results.predict)
    assert list(explain(results, data).excluded) == ["y", "signal", "words"]
    matrix = sm.Probit(y, sm.add_constant(X)).fit(disp=0)
    check(matrix, lambda d: matrix.predict(sm.add_constant(d, has_constant="add")))
    # statsmodels predicts the first level of a text outcome, here "cancer".
    text = smf.glm("words ~ age + dose + sex", data, family=sm.families.Binomial()).fit()
    check(text, text.predict, positive="cancer")
    assert explain(text, X, positive="control").effects.estimate[0] < 0


def test_one_class_of_several():
    model = LogisticRegression(max_iter=500).fit(X, three)
    check(model, lambda d: model.predict_proba(d)[:, 1], positive="y")
    layered = MLPClassifier((4,), activation="logistic", max_iter=20, random_state=0).fit(X, three)
    check(layered, lambda d: layered.predict_proba(d)[:, 0], positive="x")
    multinomial = sm.MNLogit(three, sm.add_constant(X)).fit(disp=0)
    check(
        multinomial,
        lambda d: multinomial.predict(sm.add_constant(d, has_constant="add"))[2],
        positive="z",
    )
    assert explain(model, X, three, positive="z").interactions.p_value.notna().all()
    with pytest.raises(InputError, match="one of 'x', 'y', 'z'"):
        explain(model, X)


def test_the_positive_class_is_named_and_no_row_order_decides_it():
    for order in (X.index, X.index[::-1]):
        model = LogisticRegression().fit(X.loc[order], words[order])
        result = explain(model, X.loc[order], words[order], positive="cancer")
        assert np.sign(result.effects.estimate).tolist() == [1, -1, 1]
        assert "y = cancer" in result.summary()
    with pytest.raises(InputError, match="pass `positive`"):
        explain(model, X)


def test_arrays_and_frames_agree():
    named, unnamed = (LogisticRegression().fit(table, y) for table in (X, X.to_numpy()))
    expected = explain(named, X).effects
    pd.testing.assert_frame_equal(explain(named, X.to_numpy()).effects, expected)
    assert_allclose(explain(unnamed, X).effects.estimate, expected.estimate, atol=1e-6)
    with pytest.raises(InputError, match="takes 3 columns by position"):
        explain(unnamed, X.assign(extra=X.dose))
    with pytest.raises(InputError, match="X lacks: 'sex'"):
        explain(named, X.drop(columns="sex"))


def test_a_function_that_returns_logits():
    check(
        lambda d: d.dose * d.sex + d.age / 50,
        lambda d: expit(d.dose * d.sex + d.age / 50),
        output="logit",
    )


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SVC().fit(X, y), "no probabilities"),
        (LogisticRegression().fit(X, y).predict, "class labels"),
        (LogisticRegression().fit(X, y).predict_proba, "one number a row"),
        (LogisticRegression(), "not fitted"),
        (LogisticRegression, "not the class"),
        (lambda d: np.where(d.sex, "yes", "no"), "not numbers"),
        ("model.rds", "not a model"),
    ],
)
def test_what_gives_no_probabilities_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        explain(model, X)


def test_a_regressors_predict_gives_values_even_between_0_and_1():
    model = LinearRegression().fit(X, 0.5 + signal / 100)
    assert explain(model.predict, X).output == "value"


@pytest.mark.parametrize("recoded", [y + 1, y * (X.age // 20), words], ids=["1/2", "0-3", "text"])
def test_an_outcome_coded_otherwise_than_for_training_is_refused(recoded):
    with pytest.raises(InputError, match="as it was coded for training"):
        explain(LogisticRegression().fit(X, y), X, recoded)


def test_no_and_yes_stand_for_0_and_1_in_refits():
    def fit(X, y):
        return LogisticRegression().fit(X, y.isin([1, "yes"]))

    trees = xgboost.XGBClassifier(n_estimators=3, n_jobs=1).fit(X, y)
    for model, options in ((trees, {}), (fit(X, y), {"fit": fit})):
        as_numbers, as_words = (
            explain(model, X, labels, pairs=None, refits=3, jobs=1, **options).effects
            for labels in (y, y.map({0: "no", 1: "yes"}))
        )
        pd.testing.assert_frame_equal(as_numbers, as_words)


def test_a_frozen_model_gives_no_intervals_of_false_precision():
    frozen = FrozenEstimator(LogisticRegression().fit(X, y))
    for model in (frozen, CalibratedClassifierCV(frozen).fit(X, y)):
        with pytest.raises(InputError, match="cannot be refitted"):
            explain(model, X, y, refits=5)


def test_lightgbm_is_refitted_with_its_categories():
    table = X.assign(**{"the stage": X.index % 3})
    model = lightgbm.LGBMClassifier(n_estimators=2, n_jobs=1, verbose=-1)
    refit = refitter(model.fit(table, y, categorical_feature=["the stage"]))
    assert categorical_positions(refit(table[["the stage", "age"]], y, 0)) == [1]


def test_the_outcome_among_a_functions_columns_is_no_feature():
    result = explain(lambda d: expit(-d.dose), X.assign(y=y.astype(float)), y)
    assert result.excluded == {"y": "the outcome"}
    assert result.interactions.p_value.notna().all()


def test_lists_and_masked_arrays_keep_their_numbers_and_gaps():
    rows = X.assign(race=race).to_numpy().tolist()
    assert_allclose(explain(lambda d: d.X2, rows).effects.estimate[1], X.dose.std())
    masked = np.ma.masked_greater(X.to_numpy(), 70)
    assert explain(lambda d: d.X2, masked).effects.rows[0] == (X.age <= 70).sum()


@pytest.mark.parametrize("option", [{"steps": 1}, {"pairs": False}, {"alpha": None}, {"kinds": []}])
def test_an_option_of_the_wrong_type_is_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        explain(lambda d: d.dose, X, **option)


def test_steps_may_be_a_series():
    result = explain(lambda d: d.dose, X, steps=pd.Series({"dose": 2.0}), exclude=None, joint=None)
    assert_allclose(result.effects.estimate[1], 2)


def test_a_pipeline_that_ends_in_a_network_may_predict_values():
    model = make_pipeline(StandardScaler(), Network(threshold=1)).fit(X, signal)
    check(model, model.predict)


def test_hinge_labels_do_not_pass_for_probabilities():
    model = xgboost.XGBClassifier(n_estimators=2, n_jobs=1, objective="binary:hinge").fit(X, y)
    with pytest.raises(InputError, match="no probabilities"):
        explain(model, X)


def test_no_option_sets_one_column_apart_from_its_one_hot_group():
    table = pd.get_dummies(X.assign(race=race))
    model = LogisticRegression(max_iter=500).fit(table, y)
    with pytest.raises(InputError, match="Name 'race' in place of 'race_white'"):
        explain(model, table, exclude=["race_white"])
    model.fit(table.drop(columns="race_white"), y)
    assert explain(model, table, exclude=["race_white"]).features[-1].name == "race"


def test_one_hot_columns_stay_a_group_for_a_model_that_encodes_them_again():
    table = pd.get_dummies(pd.DataFrame({"race": race, "sex": X.sex}))
    model = make_pipeline(OneHotEncoder(), LogisticRegression()).fit(table, y)
    assert [feature.name for feature in explain(model, table).features] == ["sex", "race"]
