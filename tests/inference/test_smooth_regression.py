"""The default learner, as a model in its own right."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.base import clone, is_regressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score

from pdpe_r import InputError, explain
from pdpe_r.inference.smooth_regression import SmoothRegression, load_model
from pdpe_r.inference.smoothing import shapes


def draw(n, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n, 3)), columns=["a", "b", "idle"])
    X = X.assign(dose=random.lognormal(size=n), site=random.choice(list("xyz"), n))
    index = X["a"] ** 2 / 2 - X["a"] * X["b"] + np.log(X["dose"]) + (X["site"] == "y") - 1
    return X, index, random


@pytest.fixture(scope="module")
def fitted():
    X, index, random = draw(1500)
    y = pd.Series(np.where(random.random(len(X)) < expit(index), "yes", "no"), name="ill")
    return SmoothRegression().fit(X, y), X, y


def test_it_follows_curves_products_and_skew_in_every_family(fitted):
    (X, index, random), (new, truth, _) = draw(1500), draw(1000, 1)
    assert np.abs(fitted[0].predict_proba(new)[:, 1] - expit(truth)).mean() < 0.05
    linear = SmoothRegression().fit(X, 100 + index + random.normal(size=len(X)))
    assert np.abs(linear.predict(new) - 100 - truth).mean() < 0.2
    time = random.uniform(100, 900, len(X))
    counts = random.poisson(time * np.exp(index / 2) / 200)
    rates = SmoothRegression("count").fit(X, counts, exposure=time).predict(new)
    assert np.abs(np.log(200 * rates) - truth / 2).mean() < 0.12


def test_among_idle_features_and_despite_an_outlier_it_beats_least_squares_on_clean_data():
    random, errors = np.random.default_rng(2), []
    for _ in range(6):
        X, new = (pd.DataFrame(random.normal(size=(600, 60))) for _ in range(2))
        y = X[0] - X[1] + random.normal(size=600)
        plain = LinearRegression().fit(X, y)
        X.loc[0, 0] = 9999
        models = (SmoothRegression().fit(X, y), plain)
        errors.append([(model.predict(new) - new[0] + new[1]).std() for model in models])
    smooth, least_squares = np.mean(errors, axis=0)
    assert smooth < 0.9 * least_squares


def test_weights_undo_sampling_on_the_outcome():
    X, index, random = draw(6000)
    y = random.random(len(X)) < expit(index)
    chance = np.where(y, 0.9, 0.2)
    kept = random.random(len(X)) < chance
    model = SmoothRegression().fit(X[kept], y[kept], sample_weight=1 / chance[kept])
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(y.mean(), abs=0.02)


def test_order_and_coding_change_nothing(fitted):
    model, X, y = fitted
    recoded = X.assign(site=X["site"].map({"x": "q", "y": "p", "z": "r"}), a=1 - 3 * X["a"])
    other = SmoothRegression().fit(recoded.iloc[::-1, ::-1], y[::-1])
    np.testing.assert_allclose(other.predict_proba(recoded), model.predict_proba(X), atol=1e-7)


def test_a_long_table_is_tuned_on_some_rows_and_fitted_on_all(monkeypatch):
    monkeypatch.setattr(shapes, "TUNING_ROWS", 300)
    random = np.random.default_rng(3)
    X = pd.DataFrame(random.integers(2, size=(20_000, 1)), columns=["drug"])
    y = random.random(len(X)) < expit(2 * X["drug"] - 1)
    risks = SmoothRegression().fit(X, y).predict_proba(pd.DataFrame({"drug": [0, 1]}))[:, 1]
    np.testing.assert_allclose(logit(risks), logit(y.groupby(X["drug"]).mean()), atol=0.005)


@pytest.mark.parametrize("n", [2, 5, 200])
def test_it_fits_separated_and_repeated_columns(n):
    x = np.linspace(-1, 1, n) ** 3 + 0.01
    X = pd.DataFrame({"x": x, "copy": x, "square": x * x, "above": x > 0})
    model = SmoothRegression(keep=list(X)).fit(X, x > 0)
    assert np.isfinite(model.predict_proba(X)).all()
    assert n == 2 or model.score(X, x > 0) == 1


def test_a_gap_is_a_level_only_where_training_had_gaps(fitted):
    model, X, _ = fitted
    gaps = X.assign(b=X["b"].mask(X.index < 300))
    with pytest.raises(InputError, match="'b' has missing values"):
        model.predict(gaps)
    y = np.where(gaps["b"].isna(), 7, gaps["b"])
    np.testing.assert_allclose(SmoothRegression().fit(gaps, y).predict(gaps), y, atol=0.01)


def test_it_follows_scikit_learn_and_can_be_explained(fitted):
    model, X, y = fitted
    assert cross_val_score(clone(model), X, y, cv=2).min() > 0.65
    assert is_regressor(SmoothRegression("count"))
    yes, no = (explain(model, X, positive=label, pairs=None).effects for label in ("yes", "no"))
    np.testing.assert_allclose(yes["estimate"], -no["estimate"], atol=1e-12)
    np.testing.assert_array_equal(model.refit(X, y, 5).predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize("family", ["binary", "continuous", "count"])
def test_a_saved_model_predicts_the_same(family, tmp_path):
    X, index, _ = draw(200)
    X = X.assign(b=X["b"].mask(X.index < 20), male=X["idle"] > 0)
    model = SmoothRegression(family).fit(X, index > 0 if family == "binary" else abs(index).round())
    model.save(tmp_path / "model.json")
    loaded = load_model(tmp_path / "model.json")
    np.testing.assert_allclose(loaded.as_predictor(X)(X), model.as_predictor(X)(X), rtol=1e-12)
    assert loaded.description == model.description
    text = (tmp_path / "model.json").read_text()
    assert not any(repr(value)[:12] in text for value in X["dose"].tolist())


@pytest.mark.parametrize(
    ("change", "message"),
    [({"version": 3}, "Upgrade"), ({"coefficients": [1]}, "damaged"), ({"shapes": []}, "damaged")],
)
def test_a_damaged_or_newer_file_is_refused(fitted, tmp_path, change, message):
    path = tmp_path / "model.json"
    fitted[0].save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(InputError, match=message):
        SmoothRegression.load(path)


def test_bad_options_are_named(fitted):
    X = fitted[1]
    with pytest.raises(InputError, match="family must be"):
        SmoothRegression("gamma").fit(X, X["a"])
    with pytest.raises(InputError, match="below 0"):
        SmoothRegression("count").fit(X, X["a"])
    with pytest.raises(InputError, match="exposure"):
        SmoothRegression().fit(X, X["a"], exposure=X["dose"])


def test_a_file_of_version_1_opens():
    # Every later release must open this file, so never regenerate it.
    model = load_model(Path(__file__).parent / "stored/smooth_version_1.json")
    rows = pd.DataFrame({"age": [45.0, 60, 100], "dose": [1, np.nan, 3], "site": ["a", "b", "c"]})
    assert model.classes_.tolist() == ["ill", "well"]
    expected = [0.8030559219, 0.258410391, 0.999996537]
    np.testing.assert_allclose(model.predict_proba(rows)[:, 0], expected, atol=1e-9)


def test_whole_numbers_give_the_same_fit_as_their_floats():
    random = np.random.default_rng(3)
    X = pd.DataFrame({"age": random.integers(20, 90, 400), "male": random.integers(2, size=400)})
    X["site"], y = random.choice(["a", "b", "c"], 400), random.normal((X["age"] / 30) ** 2)
    tables = X, X.astype({"age": float, "male": float})
    whole, floats = (SmoothRegression().fit(table, y).predict(table) for table in tables)
    np.testing.assert_allclose(whole, floats, rtol=1e-12)
