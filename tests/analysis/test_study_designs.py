import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

import pdpe_r
from benchmarks import study_design_truths as truths
from benchmarks.study_design_truths import PAIR, STEPS, STUDIES, true_effects


@pytest.fixture(autouse=True)
def small_population(monkeypatch):
    monkeypatch.setattr(truths, "POPULATION", 20_000)


def draw(name, n, seed=0):
    return STUDIES[name].draw(n, np.random.default_rng(seed))


def assert_near_truth(result, name):
    found = pd.concat([result.effects, result.interactions])
    assert (np.abs(found.estimate - true_effects(name)) < 3.5 * found.std_error).all()


@pytest.mark.parametrize("name", STUDIES)
def test_effects_are_recovered_and_only_the_true_pair_stands_out(name):
    X, y, options = draw(name, 4000)
    result = pdpe_r.estimate(X, y, steps=STEPS, pairs=[PAIR], imputations=4, **options)
    assert_near_truth(result, name)
    pairs = [(j, k) for j in range(10) for k in range(j + 1, 10)]
    (tests,) = result.cohort.tests(pairs, "holm", False)
    assert tests.p_value[0] < 0.01 and tests.p_value[1:].min() > 1e-4
    assert (tests.note == "").all()


@pytest.mark.parametrize("name", ["case-control", "drop-out"])
@pytest.mark.parametrize("learner", [LogisticRegression(), KNeighborsClassifier(60), GaussianNB()])
def test_a_learner_need_not_be_right_or_take_weights(name, learner):
    X, y, options = draw(name, 2000)
    assert_near_truth(pdpe_r.estimate(X, y, learner, steps=STEPS, pairs=[PAIR], **options), name)


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        (
            "competing events",
            ["horizon of 1 ", "y = 2 as a competing", "Cox model on all features"],
        ),
        ("case-control", ["Sampling weights", "effective sample size"]),
        ("negative binomial", ["rate of y", "log person-time as an offset", "overdispersion"]),
        ("binary, gaps", ["missing at random", "imputed them 2 times", "Rubin's rules"]),
    ],
)
def test_two_stage_states_the_design_in_its_methods(name, phrases):
    X, y, options = draw(name, 600)
    result = pdpe_r.two_stage(X, y, pairs=[PAIR], select=[PAIR], imputations=2, **options)
    assert all(phrase in result.first.methods() for phrase in phrases)
    assert result.second is not None


def test_explain_tests_a_count_on_the_log_scale():
    x = truths.features(3000, np.random.default_rng(0))
    y = np.random.default_rng(1).poisson(np.exp(1 + 0.5 * x.X1 + 0.5 * x.X2))
    assert not pdpe_r.explain(truths.rate, x, y).flagged_pairs
    assert PAIR in pdpe_r.estimate(x, y, family="continuous").flagged_pairs
    assert "read as a count" in pdpe_r.estimate(x, y, pairs=None).summary()


def test_explain_tests_with_the_weights():
    X, y, options = draw("survey", 3000)
    assert ("X3", "X6") in pdpe_r.explain(truths.curved_mean, X, y).flagged_pairs
    assert list(pdpe_r.explain(truths.curved_mean, X, y, **options).flagged_pairs) == [PAIR]


def test_weights_count_in_proportion_and_a_weight_of_zero_not_at_all():
    X, y, _ = draw("case-control", 1000)
    kept = np.arange(len(y)) % 3 > 0
    weighted = pdpe_r.explain(truths.risk, X, y, weights=7 * kept)
    plain = pdpe_r.explain(truths.risk, X[kept], y[kept])
    np.testing.assert_allclose(weighted.interactions.p_value, plain.interactions.p_value)


@pytest.mark.parametrize("learner", [None, LogisticRegression()])
def test_several_positive_classes_give_the_effects_of_the_cut_outcome(learner):
    X, score, _ = truths.continuous(400, np.random.default_rng(0))
    grade = np.digitize(score, [-1, 0, 1])
    cut = pdpe_r.estimate(X, grade, learner, positive=[2, 3], pairs=None)
    expected = pdpe_r.estimate(X, grade >= 2, learner, pairs=None)
    np.testing.assert_allclose(cut.effects.estimate, expected.effects.estimate, atol=1e-4)
