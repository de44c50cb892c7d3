"""The corrected estimator: closed forms, invariances, and when it gives no interval."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from pdpe_r import InputError
from pdpe_r.adapters.learner import Learner
from pdpe_r.data.family import Count, read_family
from pdpe_r.data.features import read_features
from pdpe_r.data.sample import Sample
from pdpe_r.effects.asking import ask
from pdpe_r.inference.correction import corrected_means, means, passes, support
from pdpe_r.inference.smooth_regression import SmoothRegression
from pdpe_r.inference.smoothing import shapes
from pdpe_r.runtime.scheduling import Workers

few = settings(max_examples=4, deadline=None, derandomize=True)
seeds = st.integers(0, 10_000)


def risk(X):
    return expit(X["a"] - 0.5 * X["b"] + 0.8 * X["drug"] * X["a"] - 0.5 * X["drug"])


def draw(n, seed=0):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n, 2)), columns=["a", "b"])
    X["drug"] = (random.random(n) < expit(X["a"] / 2)).astype(int)
    X["site"] = random.choice(list("xyz"), n)
    return X, (random.random(n) < risk(X)).astype(int), random


def read(X, y, steps=None, **roles):
    y = pd.Series(np.asarray(y), X.index, name="y")
    return Sample.read(X, read_features(X, steps=steps), y, read_family(y), **roles)


class Answer:
    def __init__(self, sample, model=None, *, seed=0, workers=None, on_link=False, **asked):
        self.questions = ask(sample, **asked)
        learner = Learner.for_population(model or SmoothRegression(), None, None, None)
        options = {"seed": seed, "workers": workers, "on_link": on_link}
        self.corrected = corrected_means(sample, learner, self.questions, **options)
        self.means = self.corrected.means

    def contrast(self, kind="effect", contrast="change", group=0):
        size = self.questions.starts[-1]
        part = self.means.take(group * size + np.arange(size))
        return part.combine(self.questions.signs(kind, contrast))

    @property
    def summary(self):
        return np.array([self.means.values, self.means.std_error, self.means.freedom])


def assert_holds(estimates, truth):
    assert (np.abs(estimates.values - truth) < 3 * estimates.std_error).all()


def test_one_binary_feature_gives_the_difference_in_means_and_its_standard_error():
    X, y, _ = draw(2000)
    effect, arms = Answer(read(X[["drug"]], y)).contrast(), y.groupby(X["drug"])
    assert effect.values[0] == pytest.approx(arms.mean().diff()[1], abs=1e-4)
    assert effect.std_error[0] == pytest.approx(np.hypot(*arms.sem()), rel=0.01)


def test_two_factors_give_the_standardised_means_and_the_cells_contrast():
    X, _, random = draw(4000)
    X = X.assign(a=(X["a"] > 0) * 1)[["a", "drug"]]
    y = X["a"] * X["drug"] + random.normal(size=len(X)) * (1 + X["drug"])
    answer, cells = (
        Answer(read(X, y), LinearRegression(), pairs="all"),
        y.groupby([X["a"], X["drug"]]),
    )
    pair = answer.contrast("pair", "four_corner")
    assert pair.values[0] == pytest.approx(cells.mean() @ [1, -1, -1, 1], abs=2e-3)
    assert pair.std_error[0] == pytest.approx(np.linalg.norm(cells.sem()), rel=0.02)
    standardised = cells.mean().unstack().diff(axis=1)[1][X["a"]].mean()
    assert answer.contrast().values[1] == pytest.approx(standardised, abs=2e-3)


def test_a_count_gives_events_over_person_time():
    X, _, random = draw(3000)
    time = random.uniform(0.2, 5, len(X))
    y = pd.Series(random.poisson(time * random.gamma(0.5, 2, len(X)) * (1 + X["drug"])))
    sample = replace(read(X[["drug"]], y), family=Count("y"), exposure=time)
    rates = y.groupby(X["drug"]).sum() / pd.Series(time).groupby(X["drug"]).sum()
    found = Answer(sample).means
    np.testing.assert_allclose(found.values, rates, rtol=2e-3)
    poisson_error = rates / y.groupby(X["drug"]).sum() ** 0.5
    assert (found.std_error > 2 * poisson_error).all()


@pytest.mark.parametrize("model", [None, DummyClassifier(), KNeighborsClassifier(2)])
def test_any_learner_ends_at_the_truth(model):
    X, y, _ = draw(2000, 1)
    X = X.drop(columns="site")
    answer = Answer(read(X, y, {"a": 1, "b": 1}), model, pairs=[("a", "drug")], curves={"b": [1]})
    moves = [{"a": X["a"] + 1}, {"b": X["b"] + 1}]
    truth = [(risk(X.assign(**move)) - risk(X)).mean() for move in moves]
    drug = [
        (risk(x.assign(drug=1)) - risk(x.assign(drug=0))).mean() for x in (X, X.assign(**moves[0]))
    ]
    assert_holds(answer.contrast(), [*truth, drug[0]])
    assert_holds(answer.contrast("pair", "four_corner"), drug[1] - drug[0])
    assert_holds(answer.contrast("curve", "after"), risk(X.assign(b=1)).mean())
    assert (answer.contrast().std_error < 0.025).all()
    if isinstance(model, DummyClassifier):
        assert np.ptp(answer.corrected.model_means) < 1e-12


def test_on_the_log_odds_scale_a_logistic_truth_gives_its_coefficients():
    X, y, _ = draw(6000, 2)
    answer = Answer(read(X, y, {"b": 1}), on_link=True, focus=["b", "drug"])
    assert_holds(answer.contrast(), [-0.5, 0.8 * X["a"].mean() - 0.5])
    assert answer.contrast().std_error.max() < 0.1


@pytest.mark.parametrize(
    "model", [None, KNeighborsClassifier(30), make_pipeline(StandardScaler(), LogisticRegression())]
)
def test_weights_undo_sampling_on_the_outcome_even_if_the_learner_takes_none(model):
    X, y, random = draw(8000, 3)
    X, chance = X.drop(columns="site"), np.where(y, 0.1, 0.6)
    kept = random.random(len(X)) < chance
    answer = Answer(read(X[kept], y[kept], weights=1 / chance[kept]), model, focus="drug")
    assert_holds(answer.means, [risk(X.assign(drug=level)).mean() for level in (0, 1)])
    ignores_weights = isinstance(model, KNeighborsClassifier)
    assert (answer.corrected.model_means.mean() < 0.3) == ignores_weights


def test_a_step_along_a_parabola_is_right_although_it_leaves_the_data():
    X, _, random = draw(1000)
    y = X["a"] ** 2 + 0.05 * random.normal(size=len(X))
    effect = Answer(read(X, y, {"a": 1}), focus="a").contrast()
    assert effect.values[0] == pytest.approx(1 + 2 * X["a"].mean(), abs=0.05)


def test_a_confounder_with_many_small_levels_is_adjusted_for_as_by_least_squares():
    random, gaps = np.random.default_rng(7), []
    for _ in range(4):
        site = random.integers(100, size=1000)
        level = random.normal(size=100)[site]
        X = pd.DataFrame(
            {"drug": random.random(1000) < expit(1.5 * level), "site": site.astype(str)}
        )
        y = 3 * level + random.normal(size=1000)
        within = LinearRegression().fit(pd.get_dummies(X), y).coef_[0]
        gaps.append(Answer(read(X, y), focus="drug").contrast().values[0] - within)
    assert abs(np.mean(gaps)) < 0.04


def test_a_subgroup_that_is_no_feature_has_its_own_effect():
    X, _, random = draw(2000, 4)
    group = random.integers(2, size=len(X))
    y = X["a"] + 2 * group * X["drug"] + random.normal(size=len(X))
    answer = Answer(read(X, y, by=group), focus="drug")
    for number, truth in enumerate([2 * group.mean(), 0, 2]):
        assert_holds(answer.contrast(group=number), truth)


def test_copies_of_a_row_in_one_cluster_add_no_precision():
    X, y, _ = draw(500)
    rows = np.arange(500).repeat(4)
    copies = X.iloc[rows].reset_index(drop=True)
    once, clustered = Answer(read(X, y)), Answer(read(copies, y[rows], cluster=rows))
    ratio = clustered.contrast().std_error / once.contrast().std_error
    assert ratio.min() > 0.85 and ratio.max() < 1.5
    assert (pd.Series(clustered.corrected.folds).groupby(rows).nunique() == 1).all()


def test_few_clusters_leave_few_degrees_of_freedom():
    X, y, _ = draw(600)
    clusters = np.arange(600) % 14
    effect = Answer(read(X.assign(drug=clusters % 2), y, cluster=clusters), focus="drug").contrast()
    assert 3 < effect.freedom[0] <= 7


def test_rows_set_apart_adjust_but_have_no_effect_of_their_own():
    X, _, random = draw(3000, 5)
    apart = random.random(len(X)) < 0.1 + 0.4 * X["drug"]
    y = np.where(apart, 5, X["b"]) + X["drug"] + random.normal(size=len(X))
    answer = Answer(read(X.assign(b=X["b"].mask(apart)), y, {"b": 1}), focus=["b", "drug"])
    assert_holds(answer.contrast(), [1, 1])


@few
@given(seeds, st.booleans(), st.booleans())
def test_row_and_column_order_change_nothing(seed, clustered, discrete):
    X, y, random = draw(300, seed)
    X = (X.assign(a=X["a"] > 0, b=X["b"] > 0) if discrete else X).assign(
        y=y, cluster=random.integers(60, size=300), weight=random.integers(1, 3, 300)
    )

    def answer(table):
        roles = {"weights": table["weight"], "cluster": table["cluster"] if clustered else None}
        sample = read(table.drop(columns=["y", "cluster", "weight"]), table["y"], **roles)
        return Answer(sample, focus=["a", "site"], pairs=[("a", "drug")]).summary

    shuffled = X.iloc[random.permutation(300), ::-1]
    np.testing.assert_allclose(answer(shuffled), answer(X), rtol=1e-8)


@few
@given(seeds)
def test_units_and_the_positive_class_change_nothing_else(seed):
    X, y, random = draw(300, seed)
    plain, rescaled = Answer(read(X, y)), Answer(read(X.assign(a=1e6 * X["a"] + 7), 1 - y))
    np.testing.assert_allclose(1 - rescaled.means.values, plain.means.values, rtol=1e-6)
    np.testing.assert_allclose(rescaled.means.std_error, plain.means.std_error, rtol=1e-6)
    y = y + random.normal(size=300)
    plain, rescaled = (Answer(read(X, each)).contrast() for each in (y, 1e-4 * y + 3))
    np.testing.assert_allclose(1e4 * rescaled.interval(0.05)[0], plain.interval(0.05)[0], rtol=1e-6)


def test_the_seed_moves_little():
    sample = read(*draw(1000)[:2])
    effects = [Answer(sample, seed=seed).contrast() for seed in range(5)]
    spread = np.std([effect.values for effect in effects], axis=0, ddof=1) / effects[0].std_error
    assert spread.min() > 0 and spread.max() < 0.25


def test_an_answer_does_not_depend_on_the_other_questions():
    sample = read(*draw(400)[:2])
    alone = Answer(sample, focus="a").contrast()
    among = Answer(sample, pairs="all", curves="a", joint=[("a", "b", "drug")]).contrast()
    assert among.values[0] == pytest.approx(alone.values[0], rel=1e-9)
    assert among.std_error[0] == pytest.approx(alone.std_error[0], rel=1e-9)


@pytest.mark.parametrize("clusters", [None, np.minimum(np.arange(1500) // 10, 40)])
def test_blocks_and_batches_change_nothing(monkeypatch, clusters):
    X, y, random = draw(1500)
    sample = read(X, y, by="site", cluster=clusters, weights=random.uniform(1, 2, 1500))
    whole = Answer(sample, pairs=[("a", "drug")])
    monkeypatch.setattr(shapes, "BLOCK_VALUES", 1)
    monkeypatch.setattr(means, "BATCH_CORNERS", 8)
    monkeypatch.setattr(passes, "KEPT_PREDICTIONS", 4000)
    pieces = Answer(sample, pairs=[("a", "drug")])
    np.testing.assert_allclose(pieces.summary, whole.summary, rtol=1e-7)
    gap = (pieces.means.covariances[0] - whole.means.covariances[0]).toarray()
    assert np.abs(gap).max() < 1e-10


def test_folds_run_on_dask():
    from distributed import LocalCluster

    X, y, _ = draw(300)
    sample = read(X.drop(columns="site"), y)
    here = Answer(sample, LogisticRegression(), workers=Workers(1))
    local = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    with LocalCluster(n_workers=1, processes=False, **local) as cluster:
        workers = Workers(scheduler=cluster.scheduler_address)
        there = Answer(sample, LogisticRegression(), workers=workers)
    np.testing.assert_allclose(there.summary, here.summary, rtol=1e-9)


def test_a_level_with_one_row_reaches_every_fit_and_alone_is_withheld():
    X, y, _ = draw(400)
    X.loc[0, "site"] = "zz"
    model = make_pipeline(OneHotEncoder(), LogisticRegression())
    reasons = Answer(read(X[["site", "drug"]], y), model).contrast().reasons
    assert reasons.tolist() == ["", "", support.SMALL_CELL, ""]


def _cases():
    X, y, random = draw(600, 6)
    a, drug, first = X["a"], X["drug"], np.arange(600)
    older = X.assign(old=(first % 7 > 0) * 1)
    yield support.FEW_ROWS, read(X[:15], y[:15]), {}
    yield support.FEW_ROWS, read(X, y, weights=np.where(first < 2, 1e4, 1)), {}
    yield support.FEW_EVENTS, read(X, first < 6), {}
    yield support.FEW_CLUSTERS, read(X, y, cluster=first % 4), {}
    yield support.SEPARATED, read(X, a > 0), {}
    yield support.PURE_CELL, read(X, y * drug), {"focus": "drug"}
    yield (
        support.SMALL_CELL,
        read(X.assign(drug=first % 30 < 2), y, cluster=first % 30),
        {"focus": "drug"},
    )
    yield (
        support.SMALL_CELL,
        read(older.assign(drug=(first % 5 == 0) * older["old"]), y),
        {"pairs": [("drug", "old")]},
    )
    yield support.NO_OVERLAP, read(X.assign(drug=(a > 0) * 1), y), {"focus": "drug"}
    yield (
        support.NO_OVERLAP,
        read(X.assign(drug=drug * (X["b"] > 0), b=np.exp(X["b"])), y),
        {"focus": "drug"},
    )
    yield support.STEP_TOO_FAR, read(X, y, {"a": 5}), {"focus": "a"}
    yield support.STEP_TOO_FAR, read(X.assign(b=2 * a), y), {"focus": "a"}
    yield support.OUT_OF_RANGE, read(X, y), {"curves": {"a": [9]}}
    yield support.OUT_OF_RANGE, read(X.assign(a=a + 9 * np.sign(a)), y), {"curves": {"a": [0]}}
    many = X.assign(**{name: random.integers(25, size=600).astype(str) for name in ("a", "b")})
    yield support.TOO_MANY_CELLS, read(many, y), {"focus": "drug", "pairs": [("a", "b")]}


@pytest.mark.parametrize(("reason", "sample", "asked"), list(_cases()), ids=range(15))
def test_what_the_data_cannot_support_has_a_reason_and_no_interval(reason, sample, asked):
    answer = Answer(sample, **asked)
    wanted = (
        ("pair", "four_corner")
        if "pairs" in asked
        else ("curve", "after")
        if "curves" in asked
        else ()
    )
    found = answer.contrast(*wanted)
    assert set(found.reasons) == {reason}
    assert np.isnan(found.interval(0.05)).all()


def test_a_balanced_factorial_has_overlap():
    X = pd.DataFrame([*product([0, 1], [0, 1], "xyz")] * 4, columns=["drug", "sex", "site"])
    assert not Answer(read(X, np.random.default_rng(0).normal(size=48))).means.reasons.any()


def test_a_subgroup_is_judged_alone():
    X, y, _ = draw(600)
    groups = np.select([X.index < 2, X.index < 100], [0, 1], 2)
    answer = Answer(read(X, np.where(groups == 1, 1, y + X["a"]), by=groups), focus="b")
    reasons = [answer.contrast(group=group).reasons[0] for group in range(4)]
    assert reasons == ["", support.FEW_ROWS, support.CONSTANT_OUTCOME, ""]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(seeds, st.integers(3, 60))
def test_tiny_and_odd_tables_give_numbers_or_reasons(seed, n):
    random = np.random.default_rng(seed)
    X = pd.DataFrame({"wild": random.standard_cauchy(n) ** 3, "spike": np.arange(n) == 0})
    X["zeros"] = np.maximum(random.normal(size=n) - 1, 0)
    y = [np.arange(n) < 1 + seed % (n - 1), random.standard_cauchy(n)][seed % 2]
    weights = np.r_[1, 1, random.integers(3, size=n - 2)]
    with np.errstate(all="raise", under="ignore"):
        found = Answer(read(X, y, weights=weights, by=np.arange(n) % 2), pairs="all").means
    assert (np.isfinite(found.std_error) | (found.reasons != "")).all()


def test_too_many_levels_are_refused():
    codes = np.random.default_rng(0).integers(200, size=(3000, 14))
    X = pd.DataFrame(codes).astype("category")
    with pytest.raises(InputError, match="features and levels"):
        Answer(read(X, np.arange(3000) % 2))
