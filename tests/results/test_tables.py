import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import eye_array

import pdpe_r
from pdpe_r.data.features import read_features
from pdpe_r.data.sample import Sample
from pdpe_r.effects.asking import ask
from pdpe_r.inference.estimates import Estimates
from pdpe_r.results.tables import PROBABILITY, Tabulator, bounded
from pdpe_r.study.verification import verify_in_r

LIMITS = ["conf_low", "conf_high"]


def reversing():
    """`a` all but decides the outcome, one way in each subgroup. Two rows a cell go against it."""
    a, g = np.repeat([[0, 0, 1, 1], [0, 1, 0, 1]], 60, axis=1)
    return pd.DataFrame({"a": a, "g": g}), (a == g) ^ (np.arange(240) % 30 == 0)


@settings(max_examples=20)
@given(st.integers(0, 1000))
def test_each_quantity_stops_at_its_own_range(seed):
    X, _ = reversing()
    sample = Sample.read(X, read_features(X), by="g")
    questions = ask(sample, [("a", "g")], [("a", "g")], {"a": None})
    tabulator = Tabulator(sample.features, questions, 0.05, PROBABILITY)
    rng, size = np.random.default_rng(seed), 3 * questions.starts[-1]
    # So uncertain that every interval spans all that its quantity can be.
    doubt, reasons = (1e4 * eye_array(size, format="csr"),), np.full(size, "", object)
    reasons[rng.random(size) < 0.1] = "withheld"
    every = Estimates(rng.normal(0.5, 1.5, size), doubt, 50.0, reasons)
    means = every.take(np.arange(size // 3))
    effects, pairs = tabulator.effects(means), tabulator.interactions(means)
    for table, name, bounds in [
        (effects, "estimate", (-1, 1)),
        (effects, "mean_before", (0, 1)),
        (effects, "mean_after", (0, 1)),
        (pairs, "estimate", (-2, 2)),
        (pairs, "joint", (-1, 1)),
        (tabulator.joint(means), "estimate", (-1, 1)),
        (tabulator.curves(means), "estimate", (0, 1)),
        (tabulator.differences(every, sample.by), "estimate", (-2, 2)),
    ]:
        limits = LIMITS if name == "estimate" else [f"{name}_low", f"{name}_high"]
        values, limits = table[name], pd.DataFrame(table)[limits].dropna()
        assert not ((values < bounds[0]) | (values > bounds[1])).any()
        assert (limits == bounds).all(axis=None) and not np.isnan(values[limits.index]).any()


def test_a_withheld_value_is_void_only_far_past_its_range():
    values = np.array([-0.4, -0.01, 0.3, 1.01, 1.4])
    risks = Estimates(values, (eye_array(5, format="csr"),), 50.0, np.full(5, "few", object))
    np.testing.assert_array_equal(bounded(risks, 0.05, PROBABILITY)[0], [np.nan, 0, 0.3, 1, np.nan])


def test_a_difference_of_differences_may_pass_one():
    result = pdpe_r.estimate(*reversing(), by="g", alpha=1e-4)
    for table in (result.differences, result.overall.interactions):
        assert 1 < table.conf_low.item() < table.estimate.item() < table.conf_high.item() == 2


def test_a_plain_regressions_limits_stop_there_too():
    X, y = reversing()
    result = pdpe_r.estimate(X[["a"]][X.g == 1][::2], y[X.g == 1][::2], alpha=1e-4)
    for table in (result.crude, result.regression):
        assert table.estimate.item() < table.conf_high.item() == 1


@pytest.mark.r
def test_r_agrees_where_limits_are_clipped(tmp_path):
    X, y = (part[::2] for part in reversing())
    result = pdpe_r.estimate(X, y, by="g", alpha=1e-4)
    assert result.differences.conf_high.item() == 2 and (result.effects.conf_high == 1).any()
    checks = verify_in_r(pdpe_r.SmoothRegression().fit(X, y), X, y, result, tmp_path)
    assert checks["agrees"].all(), checks
