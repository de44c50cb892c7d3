"""PDPE on models whose answers are known exactly."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit

from pdpe_r import explain
from pdpe_r.effects.predictor import Predictor


@pytest.fixture
def X():
    random = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "u": random.normal(size=200),
            "v": random.gamma(2, 30, size=200),
            "a": np.tile([0, 0, 1, 1], 50),
            "b": np.tile([0, 1, 0, 1], 50),
        }
    )


def tangled(d):
    return expit(d.u * d.a - d.v / 60 + d.a * d.b + np.sin(d.u * d.v / 50))


def pair(result, first, second):
    return result.interactions.set_index(["feature_1", "feature_2"]).loc[first, second]


def test_a_linear_model_gives_its_slopes_times_the_steps(X):
    result = explain(lambda d: 2 * d.u - 0.1 * d.v + 3 * d.a, X)
    expected = np.array([2 * X.u.std(), -0.1 * X.v.std(), 3, 0])
    assert_allclose(result.effects.estimate, expected, atol=1e-12)
    assert_allclose(result.effects.relative, expected / np.abs(expected).sum(), atol=1e-12)
    assert_allclose(result.interactions.joint, [p + q for p, q in combinations(expected, 2)])
    assert result.output == "value"
    assert result.effects.estimate_logit.isna().all()


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_an_additive_model_is_never_flagged_for_its_rounding(X, dtype):
    result = explain(lambda d: (np.exp(d.u) + d.v**2 / 7 + d.a / 3 + 1e3).astype(dtype), X)
    assert_allclose(result.interactions.estimate, 0, atol=1e-9 if dtype is np.float64 else 1e-3)
    assert (result.interactions.paper_t == 0).all()
    assert (result.interactions.paper_p == 1).all()


def test_the_papers_contrast_is_blind_to_a_product_of_balanced_binaries(X):
    found = pair(explain(lambda d: d.a * d.b, X), "a", "b")
    assert (found.joint, found.estimate, found.paper_contrast, found.paper_p) == (1, 1, 0, 1)


def test_a_product_of_continuous_features_gives_the_product_of_their_sds(X):
    found = pair(explain(lambda d: d.u * d.v, X), "u", "v")
    assert_allclose([found.estimate, found.paper_contrast], X.u.std() * X.v.std())
    assert found.paper_p < 1e-100


def test_one_feature_alone(X):
    result = explain(lambda d: -expit(d.u), X[["u"]])
    assert_allclose(result.effects.estimate, (expit(X.u) - expit(X.u + X.u.std())).mean())
    assert result.effects.relative.tolist() == [-1]
    assert result.interactions.empty
    assert "paper_p" in result.interactions
    assert "u" in result.summary()


def test_a_constant_model_has_no_importance(X):
    assert explain(lambda d: np.full(len(d), 0.3), X).effects.relative.tolist() == [0] * 4


def test_an_additive_logit_has_no_contrast_in_log_odds(X):
    result = explain(lambda d: expit(d.u + d.a), X, scale="log-odds")
    assert_allclose(result.effects.estimate, [X.u.std(), 0, 1, 0], atol=1e-12)
    assert_allclose(result.interactions.estimate_logit, 0, atol=1e-12)
    assert abs(pair(result, "u", "a").paper_contrast) > 1e-3


@pytest.mark.parametrize("batch_rows", [7, 2**16])
def test_every_pair_follows_the_definitions_whatever_the_batch(X, batch_rows):
    high = {"u": X.u + X.u.std(), "v": X.v + X.v.std(), "a": 1, "b": 1}
    low = {"u": X.u, "v": X.v, "a": 0, "b": 0}
    main = {c: tangled(X.assign(**{c: high[c]})) - tangled(X.assign(**{c: low[c]})) for c in X}
    result = explain(Predictor(tangled, "a function", batch_rows=batch_rows), X)
    assert_allclose(result.row_effects, pd.DataFrame(main), atol=1e-14)
    for p, q in combinations(X, 2):
        ll, lh, hl, hh = (
            tangled(X.assign(**{p: one[p], q: two[q]}))
            for one in (low, high)
            for two in (low, high)
        )
        test = stats.ttest_rel(hh - ll, main[p] + main[q])
        found = pair(result, p, q)
        assert_allclose(found.joint, (hh - ll).mean(), atol=1e-14)
        assert_allclose(found.estimate, (hh - hl - lh + ll).mean(), atol=1e-14)
        assert_allclose([found.paper_t, found.paper_p], [test.statistic, test.pvalue], rtol=1e-9)


def test_it_asks_for_the_fewest_predictions_in_bounded_batches():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(70_000, 6)))
    X[[4, 5]] = (X[[4, 5]] > 0) * 1.0
    sizes = []
    explain(lambda d: sizes.append(len(d)) or d[0], X)
    # The checks of the model ask for a few hundred more.
    assert 0 <= sum(sizes) - len(X) * (1 + 6 + 15) < 500
    assert max(sizes) <= Predictor.batch_rows


def test_a_model_that_writes_to_its_input_harms_nothing(X):
    def careless(d):
        d.loc[:, "u"] *= 2
        return d.u

    X = X.astype(float)
    before = X.copy()
    assert_allclose(explain(careless, X).effects.estimate[0], 2 * X.u.std())
    pd.testing.assert_frame_equal(X, before)
