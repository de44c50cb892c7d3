import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pdpe_r import ConvergenceError, InputError, Network, fit_network
from pdpe_r.networks.engines import choose_engine
from pdpe_r.runtime import progress

HOSTILE = ["a b", "1st", "if", "é", 'x); stop("no"); (', "<b>x</b>", "=1+1", "$x_1$"]
ENGINES = ["native", pytest.param("r", marks=pytest.mark.r)]


@pytest.fixture(scope="module")
def patients():
    random = np.random.default_rng(0)
    z = random.normal(size=(300, 2))
    X = pd.DataFrame({"income": 5e4 + 1e4 * z[:, 0], "age": 50 + 12 * z[:, 1]})
    value = pd.Series(120 + 15 * (z[:, 0] - z[:, 1] + random.normal(size=300)), name="pressure")
    return X, (value > 120).astype(int).rename("high"), value


@pytest.fixture(scope="module")
def fitted(patients):
    return fit_network(*patients[:2], threshold=0.5)


def test_weights_have_neuralnets_layout(patients):
    shapes = {0: [(3, 1)], 2: [(3, 2), (3, 1)], (4, 3): [(3, 4), (5, 3), (4, 1)]}
    for hidden, expected in shapes.items():
        network = fit_network(*patients[:2], hidden=hidden, threshold=2)
        assert [layer.shape for layer in network.weights] == expected
        assert network.steps > 1


def test_units_do_not_change_a_scaled_fit(patients, fitted):
    X, y, _ = patients
    in_thousands = X.assign(income=X.income / 1000)
    other = fit_network(in_thousands, y, threshold=0.5)
    assert_allclose(other.predict_proba(in_thousands), fitted.predict_proba(X), atol=1e-9)
    assert fitted.score(X, y) > 0.75


def test_a_numeric_scale_divides_by_that_many_sds(patients):
    X, y, _ = patients
    by_hand = (X - X.mean()) / (3 * X.std())
    expected = fit_network(by_hand, y, threshold=0.5, scale=False).predict_proba(by_hand)
    assert_allclose(fit_network(X, y, threshold=0.5, scale=3).predict_proba(X), expected, atol=1e-9)


@pytest.mark.parametrize("engine", ENGINES)
def test_a_saturated_network_is_not_passed_off_as_a_fit(patients, engine):
    with pytest.raises(ConvergenceError, match=r"constant predictor.*'income'.*scale=True"):
        fit_network(*patients[:2], scale=False, engine=engine)


def test_a_continuous_outcome_is_predicted_in_its_own_units(patients):
    X, _, value = patients
    network = fit_network(X, value, hidden=0, threshold=1e-4)
    design = np.column_stack([np.ones(len(X)), X])
    assert_allclose(network.predict(X), design @ np.linalg.lstsq(design, value)[0], rtol=1e-6)
    assert network.as_predictor(X).output == "value"
    with pytest.raises(InputError, match="continuous"):
        network.predict_proba(X)
    with pytest.raises(InputError, match="continuous"):
        network.as_predictor(X, positive=1)


@pytest.mark.parametrize("engine", ENGINES)
def test_too_few_steps_say_what_to_change(patients, engine):
    with pytest.raises(ConvergenceError, match=r"after 5 steps .* gradient .* Raise stepmax"):
        fit_network(*patients[:2], stepmax=5, engine=engine)


def test_a_failed_fit_leaves_the_model_as_it_was(patients):
    X, y, _ = patients
    network = fit_network(X, y, threshold=0.5)
    before = network.predict_proba(X)
    with pytest.raises(ConvergenceError):
        network.set_params(stepmax=5).fit(X[["age"]], 1 - y)
    assert_array_equal(network.predict_proba(X), before)


def test_an_endless_fit_shows_progress_and_ends(patients, capsys, monkeypatch):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "160")
    options = {"hidden": 5, "threshold": 1e-300, "stepmax": 1e12, "time_limit": 0.05}
    with pytest.raises(ConvergenceError, match="time_limit"):
        fit_network(*patients[:2], **options, progress=True)
    assert "gradient" in capsys.readouterr().err


@pytest.mark.parametrize(
    "option",
    [
        *({"hidden": value} for value in (-1, 1.5, "2", (2, 0), None, True, ((1, 2), 3))),
        *({"threshold": value} for value in (0, np.nan, "low")),
        *({"seed": value} for value in (None, 2**31)),
        *({"scale": value} for value in (-2, "yes", None)),
        {"stepmax": 0},
        {"time_limit": -1},
        {"algorithm": "adam"},
        {"engine": "gpu"},
        {"keep": ["absent"]},
    ],
    ids=str,
)
def test_a_bad_option_is_named(patients, option):
    with pytest.raises(InputError, match=next(iter(option))):
        fit_network(*patients[:2], **option)


def test_a_huge_network_is_refused(patients):
    with pytest.raises(InputError, match="weights is past the limit"):
        fit_network(*patients[:2], hidden=10**9)


def test_bad_outcomes_are_named(patients):
    X, y, value = patients
    with pytest.raises(InputError, match="only one class"):
        fit_network(X, y * 0)
    with pytest.raises(InputError, match="1 missing"):
        fit_network(X, y.where(y.index > 0))
    with pytest.raises(InputError, match="needs two classes"):
        fit_network(X, value, linear_output=False)
    with pytest.raises(InputError, match="needs numbers"):
        fit_network(X, y.map({0: "no", 1: "yes"}), linear_output=True)


def test_labels_with_no_convention_fit_but_are_not_explained_by_guess(patients, fitted):
    X, y, _ = patients
    labels = y.map({0: "control", 1: "cancer"})
    network = fit_network(X, labels, threshold=0.5)
    assert list(network.classes_) == ["cancer", "control"]
    assert (network.predict(X) == labels).mean() == network.score(X, labels) > 0.75
    with pytest.raises(InputError, match="positive"):
        network.as_predictor(X)
    assert_allclose(network.as_predictor(X, "cancer")(X), network.predict_proba(X)[:, 0])

    told = fit_network(X, labels, threshold=0.5, positive="cancer")
    assert told.as_predictor(X).positive == "cancer"
    assert_array_equal(told.predict_proba(X)[:, 0], fitted.predict_proba(X)[:, 1])


def test_one_class_against_the_rest(patients):
    X, _, value = patients
    grade = pd.cut(value, [0, 110, 130, 999], labels=["low", "middle", "high"])
    with pytest.raises(InputError, match="positive"):
        fit_network(X, grade)
    network = fit_network(X, grade, threshold=0.5, positive="high")
    assert list(network.classes_) == ["not high", "high"]
    assert network.predict_proba(X)[:, 1].mean() == pytest.approx(
        (grade == "high").mean(), abs=0.01
    )


def test_columns_go_by_name_and_arrays_by_position(patients, fitted):
    X = patients[0]
    expected = fitted.predict_proba(X)
    assert_array_equal(fitted.predict_proba(X[["age", "income"]].assign(extra="a")), expected)
    assert_array_equal(fitted.predict_proba(X.to_numpy()), expected)
    with pytest.raises(InputError, match="lacks: 'age'"):
        fitted.predict(X[["income"]])
    with pytest.raises(InputError, match="has 1 columns"):
        fitted.predict(X[["income"]].to_numpy())


@pytest.mark.parametrize(
    ("value", "dtype", "message"),
    [
        (np.inf, float, "'age' has 1 infinite"),
        (None, float, "1 in 'age'"),
        (None, "Float64", "1 in 'age'"),
    ],
)
def test_a_value_that_cannot_be_predicted_from_is_named(patients, fitted, value, dtype, message):
    X = patients[0].astype(dtype)
    X.loc[7, "age"] = value
    with pytest.raises(InputError, match=message):
        fitted.predict(X)
    with pytest.raises(InputError, match=message):
        fit_network(X, patients[1])


def test_constant_and_identifier_columns_are_stated_exclusions(patients, fitted):
    X, y, _ = patients
    padded = X.assign(site=1, patient_id=np.arange(300) * 7)
    with pytest.warns(UserWarning, match="leaves out column") as caught:
        network = fit_network(padded, y, threshold=0.5)
    assert len(caught) == 2
    assert list(network.excluded_) == ["site", "patient_id"]
    assert_array_equal(network.predict_proba(X), fitted.predict_proba(X))
    assert_array_equal(network.predict_proba(padded.to_numpy()), fitted.predict_proba(X))
    kept = fit_network(padded.drop(columns="site"), y, threshold=0.5, keep="patient_id")
    assert len(kept.weights[0]) == 4


def test_refit_takes_other_columns_and_leaves_the_original_alone(patients, fitted):
    X, y, _ = patients
    wider = X.assign(product=X.age * X.income)
    refitted = fitted.refit(wider, y, seed=9)
    assert (fitted.seed, fitted.n_features_in_) == (3, 2)
    assert_array_equal(refitted.weights[0], fit_network(wider, y, threshold=0.5, seed=9).weights[0])


def test_other_threads_and_pickling_give_the_same_network(patients, fitted):
    X, y, _ = patients
    with ThreadPoolExecutor(4) as pool:
        copies = list(pool.map(lambda _: clone(fitted).fit(X, y), range(8)))
    for copy in [*copies, pickle.loads(pickle.dumps(fitted))]:
        assert_array_equal(copy.predict_proba(X), fitted.predict_proba(X))


def test_an_unfitted_network_says_so(patients, fitted):
    blank = clone(fitted)
    assert blank.get_params() == fitted.get_params()
    assert not any(hasattr(blank, name) for name in ("weights", "classes_", "n_features_in_"))
    for use in (blank.predict, blank.predict_proba, blank.as_predictor):
        with pytest.raises(InputError, match="not fitted"):
            use(patients[0])


def test_scikit_learn_classifies_with_it(patients):
    X, y, _ = patients
    order = np.argsort(y.to_numpy())  # Folds that were not stratified would hold one class.
    X, labels = X.iloc[order], y.iloc[order].map({0: "well", 1: "ill"})
    network = Network(threshold=0.5, positive="ill")
    pipeline = make_pipeline(StandardScaler(), clone(network).set_params(scale=False))
    for model in (network, pipeline):
        assert is_classifier(model)
        assert cross_val_score(model, X, labels, cv=2, scoring="roc_auc").min() > 0.8
    held_out = cross_val_predict(Network(threshold=0.5), X, labels, cv=2, method="predict_proba")
    assert ((held_out[:, 0] > 0.5) == (labels == "ill")).mean() > 0.7
    search = GridSearchCV(network, {"hidden": [0, 2]}, cv=2, scoring="neg_log_loss").fit(X, labels)
    assert search.best_estimator_.score(X, labels) > 0.75


def test_scikit_learn_regresses_with_it(patients):
    X, _, value = patients
    assert is_regressor(Network(linear_output=True))
    assert is_regressor(fit_network(X, value, threshold=0.5))
    for model in (Network(threshold=0.5), make_pipeline(StandardScaler(), Network(threshold=0.5))):
        assert cross_val_score(model, X, value, cv=3).min() > 0.5


@pytest.mark.r
@pytest.mark.parametrize("continuous", [False, True])
def test_both_engines_and_r_objects_agree_on_hostile_names(continuous):
    random = np.random.default_rng(1)
    X = pd.DataFrame(10 + 3 * random.normal(size=(200, 8)), columns=HOSTILE)
    value = pd.Series(X["if"] + 3 * random.normal(size=200), name="y; stop()")
    y = value if continuous else value > 10
    ours, theirs = (fit_network(X, y, threshold=1, engine=name) for name in ("native", "r"))
    assert (ours.engine_, theirs.engine_, ours.steps) == ("native", "r", theirs.steps)
    assert all(map(np.array_equal, ours.weights, theirs.weights))

    expected = ours.as_predictor(X)(X)
    assert_allclose(ours.as_predictor(X, engine=choose_engine("r"))(X), expected, atol=1e-12)
    back = Network.from_r(ours.to_r())
    assert (list(back.feature_names_in_), back.steps) == (HOSTILE, ours.steps)
    assert_allclose(back.as_predictor(X)(X[HOSTILE[::-1]]), expected, atol=1e-12)


@pytest.mark.r
def test_r_predicts_with_an_exported_network_and_its_own_fit_imports(patients, fitted):
    from rpy2 import robjects

    X = patients[0]
    matrix = robjects.r["matrix"](robjects.FloatVector(X.to_numpy().ravel("F")), ncol=2)
    in_r = list(robjects.r["predict"](fitted.to_r(), matrix))
    assert_allclose(in_r, fitted.predict_proba(X)[:, 1], atol=1e-12)

    fit = robjects.r("""local({
      set.seed(1)
      neuralnet::neuralnet(case ~ parity + induced, infert, err.fct = "ce", linear.output = FALSE)
    })""")
    columns = {name: list(robjects.r["infert"].rx2(name)) for name in ("induced", "parity")}
    imported = Network.from_dict(Network.from_r(fit).to_dict())
    expected = list(fit.rx2("net.result")[0])
    assert_allclose(imported.predict_proba(pd.DataFrame(columns))[:, 1], expected, atol=1e-12)
