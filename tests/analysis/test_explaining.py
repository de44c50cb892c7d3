"""The questions and the inference of `explain`."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression

from pdpe_r import PdpeError, explain

random = np.random.default_rng(3)
X = pd.DataFrame(
    {
        "a": random.normal(size=600),
        "b": random.normal(size=600),
        "c": random.normal(size=600),
        "sex": random.integers(0, 2, 600),
    },
    index=[f"patient {i}" for i in range(600)],
)


def truth(d):
    return expit(d.a + 1.5 * d.a * d.b + d.sex * d.c / 10)


y = pd.Series(random.random(600) < truth(X), X.index, name="ill")
amount = X.a * 2 + random.normal(size=600)


def test_subgroups_share_the_steps_and_add_up_to_the_whole():
    result = explain(truth, X, y, by="sex")
    whole = explain(truth, X, y)
    for sex, rows in result.effects.groupby("group"):
        assert_allclose(rows.estimate, whole.row_effects[X.sex == sex].mean())
    pd.testing.assert_frame_equal(result.overall.effects, whole.effects)
    pd.testing.assert_frame_equal(result.overall.interactions, whole.interactions)
    assert result.interactions.query("flagged").group.tolist() == [0, 1]


def test_a_missing_subgroup_label_is_a_subgroup():
    effects = explain(truth, X, by=["u", "v", None] * 200, pairs=None).effects
    assert effects.group.unique().tolist() == ["u", "v", "(missing)"]


def test_the_joint_effect_of_a_set():
    result = explain(truth, X, joint=[("a", "c", "sex")], steps={"a": 1, "c": -2})
    expected = truth(X.assign(a=X.a + 1, c=X.c - 2, sex=1)) - truth(X.assign(sex=0))
    assert_allclose(result.joint.estimate, expected.mean())


def test_the_share_of_rows_that_leave_the_range():
    effects = explain(truth, X, steps={"a": 2, "b": -100}).effects
    assert_allclose(effects.extrapolated[[0, 1, 3]], [(X.a + 2 > X.a.max()).mean(), 1, 0])


def test_a_u_shaped_feature_is_shown_to_matter():
    result = explain(lambda d: (d.a - X.a.mean() - 0.5) ** 2 + d.b / 2, X, steps={"a": 1})
    assert abs(result.effects.estimate[0]) < 1e-9
    assert result.effects.mean_absolute.idxmax() == 0
    assert any("cancel" in note and "'a'" in note for note in result.notes)


def test_only_the_calibrated_test_calls_a_pair_an_interaction():
    untested, tested = explain(truth, X), explain(truth, X, y)
    assert (untested.interactions.paper_p < 0.05).sum() > 1
    assert untested.interactions[["p_value", "p_adjusted"]].isna().all(axis=None)
    assert untested.effects.conf_low.isna().all()
    assert untested.flagged_pairs == []
    assert "pass y" in untested.summary()
    assert tested.flagged_pairs == [("a", "b")]
    assert "a p-value describes the data" in " ".join(tested.summary().split())
    assert "Holm" in tested.methods()
    assert "Benjamini" in explain(truth, X, y, adjust="fdr").methods()


def test_refit_errors_match_those_of_least_squares():
    result = explain(LinearRegression().fit(X, amount), X, amount, refits=200, pairs=None, jobs=1)
    expected = sm.OLS(amount, sm.add_constant(X)).fit().bse[1:] * [*X.std()[:3], 1]
    assert_allclose(result.effects.std_error, expected, rtol=0.2)
    assert "200 bootstrap samples" in result.methods()


def test_copied_rows_resampled_by_cluster_give_no_false_precision():
    copies = np.repeat(np.arange(100), 9)
    many, outcome = X.iloc[copies], amount.iloc[copies]
    model = LinearRegression().fit(many, outcome)
    by_row, by_cluster = (
        explain(model, many, outcome, refits=60, pairs=None, cluster=cluster, jobs=1).effects
        for cluster in (None, copies)
    )
    assert_allclose((by_cluster.std_error / by_row.std_error).mean(), 3, rtol=0.25)


def test_serial_parallel_and_dask_refits_are_identical():
    from distributed import LocalCluster

    model = LogisticRegression().fit(X, y)

    def run(**options):
        return explain(model, X, y, refits=9, seed=5, joint=[("a", "b")], **options).joint

    serial = run(jobs=1)
    assert serial.conf_low.notna().all()
    pd.testing.assert_frame_equal(run(jobs=2), serial, check_exact=True)
    local = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    with LocalCluster(n_workers=1, processes=False, **local) as cluster:
        pd.testing.assert_frame_equal(run(scheduler=cluster.scheduler_address), serial)


@pytest.mark.parametrize(("every", "has_intervals"), [(10, True), (2, False)])
def test_failed_refits_are_counted(every, has_intervals):
    # The first fit is to all rows, and must give the model back.
    calls = iter([1, *range(1, 21)])

    def fit(X, y):
        if next(calls) % every == 0:
            raise ArithmeticError("no luck")
        return LogisticRegression().fit(X, y)

    result = explain(LogisticRegression().fit(X, y), X, y, refits=20, fit=fit, pairs=None, jobs=1)
    assert result.record["failed_refits"] == 20 // every
    assert result.effects.conf_low.notna().all() == has_intervals
    assert any("no luck" in note for note in result.notes)


def test_a_fit_that_always_fails_is_an_error():
    with pytest.raises(PdpeError, match=r"could not be refitted\. ZeroDivisionError"):
        explain(truth, X, y, refits=4, fit=lambda X, y: 1 / 0, jobs=1)


def test_a_result_is_frozen_records_its_making_and_shows_no_patient():
    result = pickle.loads(pickle.dumps(explain(truth, X, y, seed=7)))
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.effects = None
    assert (result.record["seed"], result.record["versions"]["numpy"]) == (7, np.__version__)
    assert result.row_effects.index.equals(X.index)
    assert "patient" not in repr(result) + result.methods()


def test_large_steps_are_written_out():
    table = X.assign(a=X.a / X.a.std() * 26_221)
    result = explain(lambda d: d.a, table, steps={"b": 2_500_000}, pairs=None)
    assert result.effects.contrast.tolist()[:2] == ["+1 SD (26220)", "+2500000"]


def test_caveats_hold_neither_advice_nor_what_subgroups_imply():
    result = explain(truth, X.assign(k=1), y, by="sex")
    assert result.interactions.p_value.isna().any()
    assert not any("No p-value" in note for note in result.notes)
    assert {note[:9] for note in set(result.notes) - set(result.caveats)} == {
        "These num",
        "Not moved",
    }
