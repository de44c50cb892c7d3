from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.stats.multitest import multipletests

import pdpe_r
from benchmarks.calibration_truths import TRUTHS
from pdpe_r.data.family import read_family
from pdpe_r.data.features import read_features
from pdpe_r.data.sample import Sample
from pdpe_r.errors import InputError
from pdpe_r.inference.estimates import adjusted
from pdpe_r.inference.pair_tests import columns, pair_p_values, search


def run(frame, y, pairs=None, clusters=None, **options):
    """The results, indexed by "a:b" with the names in alphabetical order."""
    found = read_features(frame)
    sample = Sample.read(frame, found, y, read_family(pd.Series(y)), cluster=clusters)
    features = sample.features
    pairs = list(combinations(range(len(features)), 2)) if pairs is None else pairs
    table = pair_p_values([sample], pairs, **options)
    names = [":".join(sorted(features[j].name for j in pair)) for pair in pairs]
    return table.set_axis(names)


def normal(n, columns="abcd", seed=0):
    values = np.random.default_rng(seed).standard_normal((n, len(columns) + 1))
    return pd.DataFrame(values[:, 1:], columns=list(columns)), values[:, 0]


def mixed(seed, binary, n=600):
    x, noise = normal(n, "abcde", seed)
    y = x.a + x.a * x.b + x.c * (x.d > 0) + noise
    levels = np.array(list("pqrs"))[np.digitize(x.e, [-0.5, 0.5, 2.4])]
    frame = x.assign(b=np.exp(x.b), c=x.c.round().clip(-1, 2), d=(x.d > 0) * 1, e=levels)
    return frame, (y > 0) * 1 if binary else y


def flagged(table):
    return set(table.index[table.p_adjusted < 0.05])


@pytest.mark.parametrize(
    ("truth", "n"),
    [
        ("1-2", 200),
        ("3-2", 1000),
        ("curved", 500),
        ("rare outcome", 1000),
        ("skewed features", 500),
        ("unequal variance", 500),
        ("many levels", 500),
        ("clusters", 500),
    ],
)
def test_about_one_false_pair_in_twenty_is_flagged(truth, n):
    true_pairs = [":".join(pair) for pair in TRUTHS[truth].interacting]
    p_values = []
    for replicate in range(40):
        frame, y, clusters = TRUTHS[truth].draw(n, [7, replicate])
        p_values.append(run(frame, y, clusters=clusters).p_value.drop(true_pairs))
    assert 0.02 < (pd.concat(p_values) < 0.05).mean() < 0.07


@pytest.mark.parametrize("truth", ["3-2", "not a product", "binary pair", "unequal variance"])
def test_the_true_pair_stands_out(truth):
    frame, y, _ = TRUTHS[truth].draw(5000, [8])
    p_values = run(frame, y).p_value.sort_values()
    assert p_values.index[0] == ":".join(*TRUTHS[truth].interacting)
    assert p_values.iloc[0] < 1e-8 < 1e-4 < p_values.iloc[1]


def test_all_but_certain_rows_do_not_hide_an_interaction():
    frame, y, _ = TRUTHS["not a product"].draw(10_000, [1, 10_000, 42, 7])
    assert run(frame, y).p_value["X1:X2"] < 1e-20


@pytest.mark.parametrize("noise", ["standard_normal", "logistic"])
def test_neither_a_probit_nor_a_logit_truth_looks_like_an_interaction(noise):
    x, _ = normal(60_000, "ab")
    errors = getattr(np.random.default_rng(1), noise)(size=len(x))
    assert run(x, 2 * x.a + 2 * x.b + errors / errors.std() > 4).p_value.item() > 0.01


def test_a_two_by_two_table_agrees_with_statsmodels():
    x, noise = normal(20_000, "ab")
    x = (x > 0) * 1.0
    y = 0.07 * x.a * x.b + noise
    columns = sm.add_constant(x.assign(ab=x.a * x.b))
    robust = sm.OLS(y, columns).fit(cov_type="HC2").pvalues["ab"]
    assert run(x, y).p_value.item() == pytest.approx(robust, rel=0.02)
    logistic = sm.Logit((y > 0) * 1, columns).fit(disp=0).pvalues["ab"]
    assert run(x, y > 0).p_value.item() == pytest.approx(logistic, rel=0.02)


@settings(max_examples=12)
@given(st.integers(0, 10_000), st.booleans(), st.booleans(), st.sampled_from([-1e-6, 3.0, 1e8]))
def test_order_names_and_units_change_nothing(seed, binary, clustered, unit):
    frame, y = mixed(seed, binary)
    clusters = np.arange(len(y)) // 3 if clustered else None
    expected = run(frame, y, clusters=clusters)

    rng = np.random.default_rng(seed)
    rows = rng.permutation(len(y))
    changed = frame.assign(
        a=unit * (frame.a + 5),
        b=frame.b / unit,
        d=frame.d.map({0: "zebra", 1: "ant"}),
        e=frame.e.map(dict(zip("pqrs", "wzxy", strict=True))),
    ).iloc[rows, rng.permutation(5)]
    y = (1 - y if binary else unit * y + unit).iloc[rows]
    actual = run(changed.add_suffix("!"), y, clusters=-clusters[rows] if clustered else None)
    actual = actual.rename(lambda name: name.replace("!", "")).loc[expected.index]
    assert expected.p_value.notna().sum() >= 8
    np.testing.assert_allclose(actual.p_value, expected.p_value, rtol=1e-5)


@pytest.mark.parametrize("binary", [True, False])
def test_chunks_may_cut_through_clusters(binary, monkeypatch):
    frame, y = mixed(0, binary)
    clusters = np.maximum(np.arange(len(y)) // 7, 12)
    expected = run(frame, y, clusters=clusters)
    monkeypatch.setattr(columns, "CHUNK_CELLS", 1)
    monkeypatch.setattr(columns, "MIN_CHUNK_ROWS", 25)
    np.testing.assert_allclose(run(frame, y, clusters=clusters).p_value, expected.p_value, 1e-6)


@pytest.mark.parametrize("binary", [True, False])
def test_repeating_rows_adds_no_evidence_when_they_are_clustered(binary):
    x, noise = normal(300, "abcdef")
    rows = np.repeat(np.arange(300), 10)
    frame, y = x.iloc[rows].reset_index(drop=True), noise[rows] > 0 if binary else noise[rows]
    assert len(flagged(run(frame, y))) > 3
    assert not flagged(run(frame, y, clusters=rows))


@pytest.mark.parametrize("shortlist", [2, 120])
def test_a_pair_that_was_not_asked_for_cannot_mislead(shortlist, monkeypatch):
    monkeypatch.setattr(search, "SHORTLIST", shortlist)
    x, noise = normal(3000)
    x["c"] = 0.8 * x.b + 0.6 * x.c
    y = x.a * x.b + noise > 0
    alone, among_all = run(x, y, [(2, 0)]), run(x, y)
    assert flagged(among_all) == {"a:b"}
    assert alone.p_value["a:c"] == pytest.approx(among_all.p_value["a:c"])
    assert alone.p_adjusted["a:c"] == alone.p_value["a:c"] > 0.05


@pytest.mark.parametrize("binary", [True, False])
def test_a_stand_in_for_two_true_pairs_is_cleared(binary):
    x, noise = normal(4000)
    y = x.a * (x.b + x.c) / 2 + noise
    x["d"] = x.b + x.c + 0.7 * x.d
    assert flagged(run(x, y > 0 if binary else y)) == {"a:b", "a:c"}


def test_a_slope_that_differs_by_level_is_found():
    x, noise = normal(2000, "abc")
    level = np.digitize(x.b, [-1, -0.3, 0.3, 1])
    frame = x.assign(b=level.astype(str))
    assert flagged(run(frame, x.a * (level % 2) + noise > 0)) == {"a:b"}


def test_an_outlier_neither_makes_nor_hides_an_interaction():
    x, noise = normal(1000)
    y = x.a * x.b + noise > 0
    x.loc[0, ["a", "c"]] = 1e12
    assert flagged(run(x, y)) == {"a:b"}


def test_copies_of_a_column_share_its_results():
    x, noise = normal(1000, "abc")
    table = run(x.assign(d=-2 * x.a), x.a * x.b + noise > 0)
    assert table.p_value["a:b"] == table.p_value["b:d"] < 1e-10
    assert np.isnan(table.p_value["a:d"]) and "closely tied" in table.note["a:d"]


def test_a_column_that_is_the_sum_of_others_does_no_harm():
    x, noise = normal(1000)
    assert flagged(run(x.assign(e=x.a + x.b), x.a + x.c * x.d + noise)) == {"c:d"}


def test_incomplete_rows_are_left_out_and_counted():
    x, noise = normal(500)
    y = x.a * x.b + noise
    table = run(x.assign(c=x.c.astype("Float64").mask(x.index < 100)), y)
    np.testing.assert_allclose(table.p_value, run(x[100:], y[100:]).p_value)
    assert table.note.str.contains("only the 400 complete rows, as the rest lack 'c'").all()


X, NOISE = normal(1000)
ROW = np.arange(1000)


@pytest.mark.parametrize(
    ("frame", "y", "options", "reason"),
    [
        (X, ROW < 12, {}, "the rarer class has 12 rows"),
        (X[:30], NOISE[:30], {}, "there are 30 rows"),
        (X, X.a + X.b > 0, {}, "separate the two classes"),
        (X, X.a - X.c, {}, "no noise"),
        (X, NOISE, {"clusters": ROW % 8}, "there are 8 clusters"),
        (X.assign(a=X.a.mask(ROW < 500), b=X.b.mask(ROW >= 500)), NOISE, {}, "the 0 complete"),
        (X.assign(a=X.a * (ROW < 5)), NOISE, {}, "'a' has one value in all but a few rows"),
        (X.assign(a=ROW < 5), NOISE, {}, "'a' lacks two levels"),
        (X.assign(a=NOISE > 1), NOISE > 0, {}, "both classes"),
        (X.assign(a=ROW < 300, b=ROW > 700), NOISE, {}, "four combinations"),
        (X.assign(a=(ROW % 25).astype(str), b=(ROW // 40).astype(str)), NOISE, {}, "too many"),
        (X.assign(b=X.a + 1e-3 * X.b), NOISE, {}, "closely tied"),
        (normal(45, "abcdefgh")[0], NOISE[:45], {}, "which need 84 rows"),
    ],
)
def test_where_the_data_cannot_support_the_test_it_says_why(frame, y, options, reason):
    result = run(frame, y, **options).loc["a:b"]
    assert np.isnan(result.p_value) and np.isnan(result.p_adjusted)
    assert reason in result.note


def test_a_pair_that_separates_the_classes_is_still_reported():
    table = run(X, X.a * X.b > 0)
    assert flagged(table) == {"a:b"}
    assert table.note.drop("a:b").str.contains("separate").all()


def test_a_pair_asked_for_twice_counts_once():
    table = run(X, NOISE, [(0, 1), (1, 0)])
    assert table.p_adjusted.tolist() == [run(X, NOISE).p_value["a:b"]] * 2
    assert run(X, NOISE, []).empty


@settings(max_examples=6)
@given(st.lists(st.floats(0, 1), min_size=4, max_size=12))
def test_false_discovery_and_holm_adjustments_match_statsmodels(p_values):
    for ours, theirs in [("holm", "holm"), ("fdr", "fdr_bh")]:
        actual = adjusted(np.array([np.nan, *p_values]), ours)
        np.testing.assert_allclose(actual, [np.nan, *multipletests(p_values, method=theirs)[1]])


def test_an_unknown_adjustment_is_refused():
    with pytest.raises(InputError, match="'holm' or 'fdr'"):
        pdpe_r.explain(lambda rows: rows["a"], X, NOISE, adjust="sidak")
