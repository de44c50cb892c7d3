from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

import pdpe_r
from pdpe_r.data.family import read_family
from pdpe_r.data.features import read_features
from pdpe_r.data.sample import Sample
from pdpe_r.inference.cohort import prepare_cohort
from pdpe_r.inference.estimates import Estimates
from pdpe_r.inference.pooling import pooled


def table(n=600, seed=0, product=0.0):
    """Every kind of feature, with gaps that the outcome and `c` decide."""
    rng = np.random.default_rng(seed)
    a, b, c, level, noise = rng.standard_normal((5, n))
    X = pd.DataFrame({"a": a, "b": b, "c": c, "arm": np.where(level + a > 0, "yes", "no")})
    X["site"] = pd.Categorical(rng.choice(list("pqr"), n))
    X["visits"] = pd.array(rng.poisson(8 * np.exp(0.3 * c)), dtype="Int64")
    y = a + 0.7 * a**2 + b + product * a * b + (X.arm == "yes").to_numpy() + 0.5 * noise
    chances = expit(-1.3 + 0.5 * (y - y.mean()) + 0.5 * c)
    for name in ("a", "arm", "site", "visits"):
        X[name] = X[name].mask(rng.random(n) < chances)
    return X, y


def sample_of(X, y, **options):
    return Sample.read(X, read_features(X), y, read_family(pd.Series(y)), **options)


def frames(sample, count=3):
    return [each.frame for each in prepare_cohort(sample, imputations=count).completed()]


def test_gaps_get_values_that_the_feature_can_take_and_nothing_else_changes():
    X, y = table()
    before = X.copy()
    first, second, _ = frames(sample_of(X, y))
    pd.testing.assert_frame_equal(X, before)
    pd.testing.assert_frame_equal(first.mask(X.isna()), X)
    assert all(first[name].isin(X[name].dropna()).all() for name in X)
    assert (first.a != second.a)[X.a.isna()].mean() > 0.5


def test_a_one_hot_group_is_imputed_as_one_feature():
    X, y = table()
    dummies = pd.get_dummies(X.site, prefix="site", dtype=float).mask(X.site.isna())
    X = X.drop(columns="site").join(dummies)
    found = read_features(X, groups={"site": list(dummies)})
    (first, _) = frames(Sample.read(X, found, y, read_family(pd.Series(y))), 2)
    assert (first[list(dummies)].sum(axis=1) == 1).all()


@pytest.mark.parametrize("product", [0, 0.6])
def test_curves_and_products_are_neither_flattened_nor_invented(product):
    X, y = table(4000, product=product)
    slopes = [
        np.linalg.lstsq(np.c_[x.a * x.b, x.a**2, x.a * x.c, x.a, x.b, x.arm == "yes", y**0], y)[0]
        for x in frames(sample_of(X, y))
    ]
    np.testing.assert_allclose(np.mean(slopes, axis=0), [product, 0.7, 0, 1, 1, 1, 0], atol=0.06)


@pytest.mark.parametrize("skewed", [True, False], ids=["log-normal", "piled at both ends"])
def test_a_confounder_of_any_shape_is_imputed_without_leaving_confounding(skewed):
    rng, n = np.random.default_rng(0), 40_000
    z = rng.lognormal(0, 0.8, n) if skewed else 3.4 * rng.beta(0.6, 0.6, n)
    treated, y = rng.binomial(1, expit(z - z.mean()), (2, n))
    gaps = rng.random(n) < 0.15 + 0.4 * y * treated
    X = pd.DataFrame({"treated": treated, "z": np.where(gaps, np.nan, z)})

    def log_odds_ratio(values):
        return LogisticRegression(C=1e6).fit(np.c_[treated, values], y).coef_[0, 0]

    imputed = [log_odds_ratio(frame.z) for frame in frames(sample_of(X, y), 5)]
    assert np.mean(imputed) == pytest.approx(log_odds_ratio(z), abs=0.025)


@settings(max_examples=3)
@given(st.integers(0, 1000))
def test_the_order_of_rows_and_columns_changes_no_draw(seed):
    X, y = table(200, seed)
    rng, clusters = np.random.default_rng(seed), np.arange(200) // 4
    rows = rng.permutation(200)
    shuffled = sample_of(X.iloc[rows, rng.permutation(6)], y[rows], cluster=clusters[rows])
    for ours, expected in zip(
        frames(shuffled), frames(sample_of(X, y, cluster=clusters)), strict=True
    ):
        pd.testing.assert_frame_equal(ours.loc[X.index, X.columns], expected)


@pytest.mark.parametrize("name", ["a", "site"])
def test_a_value_that_is_set_apart_is_not_imputed_and_keeps_its_row(name):
    X, y = table(product=0.6)
    apart = X[name].isna().to_numpy() & (np.arange(len(X)) % 4 == 0)
    cohort = prepare_cohort(replace(sample_of(X, y), set_apart={name: apart}), imputations=3)
    assert all((each.frame[name].isna() == apart).all() for each in cohort.completed())
    (tests,) = cohort.tests([(0, 1), (1, 4)], "holm", False)
    assert tests.p_value[0] < 0.001 < tests.p_value[1] and (tests.note == "").all()


def test_rows_with_an_imputed_subgroup_join_it():
    X, y = table()
    result = pdpe_r.estimate(X, y, by="arm", imputations=2, pairs=None)
    assert set(result.effects.group) == {"no", "yes"}


def test_nothing_is_reported_for_a_level_at_which_a_feature_was_never_observed():
    X, y = table()
    X = X[["b", "c"]].assign(ward=np.array(list("pqr"))[np.arange(len(X)) % 3])
    X["b"] = X.b.mask(X.ward == "r")
    result = pdpe_r.estimate(X, y, by="ward", imputations=2)
    effects = result.effects.set_index(["feature", "group"]).sort_index()
    assert effects.conf_low["b"].isna().tolist() == [False, False, True]
    assert "never observed" in effects.withheld["b"]["r"] and effects.conf_low["c"].notna().all()
    pairs = result.overall.interactions.set_index(["feature_1", "feature_2"]).sort_index()
    assert pairs.loc[("b", "ward"), ["conf_low", "p_value"]].isna().all(axis=None)
    assert pairs.loc[("b", "c"), ["conf_low", "p_value"]].notna().all(axis=None)


def test_another_programs_stack_is_not_taken_for_independent_rows():
    X, y = table()
    with pytest.raises(pdpe_r.InputError, match="stack of imputations"):
        pdpe_r.estimate(X.assign(_Imputation_=np.arange(len(X)) % 3 + 1), y)


def test_pooling_follows_rubin_barnard_and_each_contrasts_own_missing_information():
    values = np.array([[1.0, 1.5], [2.0, 2.5], [4.0, 4.5]])
    within = csr_array([[1.0, 0.5], [0.5, 1.0]])
    result = pooled([Estimates(each, (within,), 50.0) for each in values])
    added = 4 / 3 * values[:, 0].var(ddof=1)
    missing = added / (1 + added)
    assert result.std_error[0] == pytest.approx(np.sqrt(1 + added))
    observed = 51 / 53 * 50 * (1 - missing)
    assert result.freedom[0] == pytest.approx(1 / (missing**2 / 2 + 1 / observed))
    difference = result.combine(csr_array([[-1.0, 1.0]]))
    assert difference.std_error == pytest.approx(1)
    assert difference.freedom == pytest.approx(51 / 53 * 50)
    assert result.log().std_error == pytest.approx(result.std_error / result.values)


def test_a_stack_of_the_same_imputations_gives_the_same_result():
    X, y = table(300, product=0.6)
    options = {"steps": {"a": 1, "b": 1, "c": 1, "visits": 1}, "pairs": [("a", "b")]}
    direct = pdpe_r.estimate(X, y, imputations=3, **options)
    tables = [X, *(each.frame for each in direct.cohort.completed())]
    stack = pd.concat(
        [each.assign(**{".imp": k, ".id": X.index, "y": y}) for k, each in enumerate(tables)],
        ignore_index=True,
    ).sample(frac=1, random_state=0)
    result = pdpe_r.estimate(stack.drop(columns="y"), stack.y, **options)
    np.testing.assert_allclose(result.effects.conf_low, direct.effects.conf_low, atol=1e-8)
    np.testing.assert_allclose(result.interactions.p_value, direct.interactions.p_value, rtol=1e-4)
    assert result.record["rows"] == 300 and "3 imputed data sets" in result.methods()
    assert result.cohort.imputed["a"].sum() == pytest.approx(X.a.isna().sum(), rel=0.1)
    for part, message in [
        (stack[stack[".imp"] < 2], "two or more"),
        (stack[stack.a != X.a.max()][5:], "same rows"),
    ]:
        with pytest.raises(pdpe_r.InputError, match=message):
            pdpe_r.estimate(part.drop(columns="y"), part.y)


def test_complete_rows_are_an_option():
    X, y = table()
    complete = X.notna().all(axis=1).to_numpy()
    options = {"steps": {"a": 1, "b": 1, "c": 1, "visits": 1}, "pairs": None}
    result = pdpe_r.estimate(X, y, complete_rows=True, **options)
    expected = pdpe_r.estimate(X[complete], y[complete], **options)
    np.testing.assert_allclose(result.effects.estimate, expected.effects.estimate)
    assert f"{(~complete).sum()} were left out: " in result.methods()


@pytest.mark.parametrize(
    ("options", "message"),
    [({"imputations": 1}, "from 2 to"), ({"imputations": 5, "complete_rows": True}, "not both")],
)
def test_options_for_gaps_are_checked(options, message):
    with pytest.raises(pdpe_r.InputError, match=message):
        pdpe_r.estimate(*table(), **options)
