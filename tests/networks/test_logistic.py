import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from numpy.testing import assert_allclose

from pdpe_r import InputError
from pdpe_r.networks.logistic import fit_logistic


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"dose": random.normal(50, 10, 400), "arm": random.choice(list("abc"), 400)})
    return X, ((X.dose - 50) / 10 + (X.arm == "c") + random.logistic(size=400) > 0).astype(int)


def test_the_table_and_predictions_agree_with_statsmodels(data):
    X, y = data
    ours, theirs = fit_logistic(X, y), smf.logit("y ~ dose + arm", X.assign(y=y)).fit(disp=0)
    assert list(ours.table.index) == ["(Intercept)", "dose", "arm=b", "arm=c"]
    expected = pd.concat([theirs.params, theirs.bse, theirs.pvalues], axis=1).iloc[[0, 3, 1, 2]]
    # glm stops sooner than statsmodels, and takes its errors from the step before the last.
    assert_allclose(ours.table, expected, rtol=1e-4, atol=1e-8)
    assert_allclose(ours.as_predictor(X)(X[["arm", "dose"]]), theirs.predict(X), atol=1e-7)


def test_an_aliased_term_is_nan_and_changes_no_prediction(data):
    X, y = data
    model, doubled = fit_logistic(X, y), X.assign(twice=2 * X.dose)
    refitted = model.refit(doubled, y, seed=1)
    assert refitted.table.loc["twice"].isna().all()
    assert_allclose(refitted.predict_proba(doubled), model.predict_proba(X), atol=1e-12)


def test_a_continuous_outcome_is_refused(data):
    with pytest.raises(InputError, match="needs two classes"):
        fit_logistic(data[0], data[0].dose)


def test_coefficients_are_for_the_positive_class_and_never_for_a_guess(data):
    X, y = data
    labels = y.map({0: "control", 1: "cancer"})
    assert_allclose(fit_logistic(X, labels, positive="cancer").table, fit_logistic(X, y).table)
    with pytest.raises(InputError, match="positive"):
        _ = fit_logistic(X, labels).table


@pytest.mark.r
def test_both_engines_give_one_table(data):
    assert_allclose(fit_logistic(*data).table, fit_logistic(*data, engine="r").table, rtol=1e-10)
