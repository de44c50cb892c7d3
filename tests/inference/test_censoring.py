import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import CumIncidenceRight

import pdpe_r
from benchmarks.study_design_truths import STUDIES
from pdpe_r.data.family import read_family
from pdpe_r.data.features import read_features
from pdpe_r.data.follow_up import EVENT, FollowUp
from pdpe_r.data.sample import Sample
from pdpe_r.inference.censoring import with_censoring_modelled
from pdpe_r.inference.hazards import RiskSets, fit_hazards


def modelled(X, y, time, horizon, positive=1):
    family = read_family(pd.Series(y), positive, horizon=horizon, timed=True)
    return with_censoring_modelled(Sample.read(X, read_features(X), y, family, time=time))


@settings(max_examples=6)
@given(st.integers(0, 1000), st.sampled_from([0, 1, 6]))
def test_cox_slopes_match_statsmodels_with_and_without_ties(seed, decimals):
    rng = np.random.default_rng(seed)
    x, ended = rng.standard_normal((200, 3)), rng.binomial(1, 0.7, 200)
    times = rng.exponential(2 * np.exp(-x[:, 0])).round(decimals)
    fit = fit_hazards(x, RiskSets(FollowUp(times, ended, np.inf), EVENT, np.ones(200)), 0)
    expected = PHReg(times, x, ended, ties="efron").fit().params
    np.testing.assert_allclose(np.linalg.lstsq(x, np.log(fit.ratios))[0], expected, atol=5e-3)


@pytest.mark.parametrize("visits", [False, True])
def test_with_idle_features_the_risk_is_aalen_and_johansens(visits):
    rng = np.random.default_rng(0)
    times, causes = rng.exponential(3, 5000), rng.integers(0, 3, 5000)
    times = np.ceil(times) if visits else times
    sample = modelled(pd.DataFrame({"x": rng.standard_normal(5000)}), causes, times, 4)
    curve = CumIncidenceRight(times, causes)
    expected = curve.cinc[0][curve.times <= 4][-1]
    assert sample.response.mean() == pytest.approx(expected, abs=1e-3)
    assert np.average(sample.y, weights=sample.observed) == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", ["late entry", "log-normal times", "competing events"])
def test_one_right_model_of_the_two_is_enough(name):
    X, y, options = STUDIES[name].draw(60_000, np.random.default_rng(0))
    errors = modelled(X, y, **options).response - STUDIES[name].mean(X)
    for rows in (X.X1 > 0.5, X.X1 < -0.5):
        assert abs(errors[rows].mean()) < 3 * errors[rows].std() / np.sqrt(rows.sum())


@pytest.mark.parametrize(
    ("late", "cause"),
    [
        (0, "rows were followed to the horizon"),
        (2, "by their 'site'.*almost no chance.*exclude='site'"),
    ],
)
def test_a_horizon_past_the_follow_up_is_refused_with_the_longest_that_is_not(late, cause):
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"a": rng.standard_normal(600), "site": rng.binomial(1, 0.3, 600)})
    times, ends = rng.exponential(6, 600), rng.uniform(1, 5 + 2 * late - 3 * late * X.site)
    options = {"time": np.minimum(times, ends), "pairs": None}
    with pytest.raises(pdpe_r.InputError, match=cause) as refusal:
        pdpe_r.estimate(X, times < ends, horizon=4.9, **options)
    longest = float(re.search(r"it can is ([\d.]+)", str(refusal.value))[1])
    assert 2 < longest < (3 if late else 4.9)
    assert pdpe_r.estimate(X, times < ends, horizon=longest, **options).effects.conf_low.notna()[0]


def test_without_censoring_the_outcome_is_simply_binary():
    X, _, _ = STUDIES["drop-out"].draw(400, np.random.default_rng(2))
    times = np.random.default_rng(3).exponential(np.exp(X.X1))
    timed = pdpe_r.estimate(X, np.ones(400, int), time=times, horizon=1, pairs=None)
    plain = pdpe_r.estimate(X, times <= 1, pairs=None)
    np.testing.assert_allclose(timed.effects.conf_low, plain.effects.conf_low, atol=1e-9)
    assert "No row was censored" in timed.methods()


def test_times_without_a_name_go_with_features_that_are_all_binary():
    X, y, options = STUDIES["drop-out"].draw(400, np.random.default_rng(2))
    assert pdpe_r.estimate(X > 0, y, pairs=None, **options).effects.conf_low.notna().all()
