"""The native engine against a running R, on inputs that the stored outputs do not cover."""

from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from pdpe_r.errors import ConvergenceError
from pdpe_r.networks.engine import Training
from pdpe_r.networks.engines import choose_engine
from pdpe_r.study.scenarios import PAPER_SCENARIOS

pytestmark = pytest.mark.r
seeds = st.integers(1 - 2**31, 2**31 - 1)


def on_both(work):
    return work(choose_engine("native")), work(choose_engine("r"))


@given(st.sampled_from(list(PAPER_SCENARIOS)), st.integers(2, 1200), seeds)
def test_simulated_data_is_identical(name, n, seed):
    ours, theirs = on_both(lambda engine: engine.draw(PAPER_SCENARIOS[name].process, n, seed))
    assert_array_equal(np.column_stack(ours), np.column_stack(theirs))


@given(st.integers(2, 400), st.sampled_from([0.5, 0.75, 0.9]), seeds)
def test_splits_are_identical(n, share, seed):
    y = (np.arange(n) % 3 == 0).astype(float)
    assert_array_equal(*on_both(lambda engine: engine.split(y, share, seed)))


@given(st.integers(100, 1000), st.integers(1, 8), st.sampled_from([1, 1e4]))
def test_logistic_regression_equals_glm(n, p, unit):
    random = np.random.default_rng(n)
    x = random.normal(size=(n, p))
    y = (x[:, 0] + 2 * random.normal(size=n) > 0).astype(float)
    x[:, 0] = unit * (x[:, 0] + 5)
    assert_allclose(*on_both(lambda engine: astuple(engine.logistic(x, y))), rtol=1e-10)


@given(
    st.integers(30, 200),
    st.lists(st.integers(1, 4), max_size=2),
    st.sampled_from(["rprop-", "rprop+"]),
    st.booleans(),
    seeds,
)
def test_training_ends_in_the_same_place_converged_or_not(n, hidden, algorithm, linear, seed):
    random = np.random.default_rng(n)
    x = random.normal(size=(n, 3))
    y = (x[:, 0] + random.normal(size=n) > 0).astype(float)

    def ending(engine):
        try:
            fit = engine.train(x, y, Training(tuple(hidden), algorithm, linear, 0.1, 300, seed))
        except ConvergenceError as error:
            return error.steps, [], error.gradient
        return fit.steps, [layer.tolist() for layer in fit.weights], fit.gradient

    ours, theirs = on_both(ending)
    assert ours[:2] == theirs[:2]
    assert ours[2] == pytest.approx(theirs[2], rel=1e-9)
