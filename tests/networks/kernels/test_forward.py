from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from pdpe_r.effects.predictor import DenseNetwork
from pdpe_r.networks.kernels import forward
from pdpe_r.networks.kernels.forward import predict

LOGISTIC = DenseNetwork([np.array([[0.0], [1.0]])], np.zeros(1), np.ones(1), False)


def random_network(random, inputs, hidden, linear):
    weights = [random.normal(size=(a + 1, b)) for a, b in pairwise([inputs, *hidden, 1])]
    return DenseNetwork(weights, random.normal(size=inputs), 1 + random.random(inputs), linear)


def by_numpy(network, x):
    values = (x - network.centre) / network.spread
    for layer in network.weights:
        total = values @ layer[1:] + layer[0]
        values = expit(total)
    return (total if network.linear_output else values).ravel()


@given(
    st.integers(0, 200),
    st.integers(1, 12),
    st.lists(st.lists(st.integers(1, 5), max_size=3), min_size=1, max_size=4),
    st.booleans(),
    st.sampled_from("CF"),
)
def test_the_mean_of_any_networks_equals_numpys(rows, inputs, shapes, linear, order):
    random = np.random.default_rng(rows)
    networks = [random_network(random, inputs, hidden, linear) for hidden in shapes]
    networks += [networks[-1]] * 2
    x = np.asarray(random.normal(size=(rows, inputs)), order=order)
    expected = np.mean([by_numpy(network, x) for network in networks], axis=0)
    assert_allclose(predict(networks, x), expected, rtol=0, atol=1e-13)


def test_the_logistic_function_is_right_to_rounding_over_its_whole_range():
    x = np.linspace(-700, 50, 300_001)
    assert_allclose(predict([LOGISTIC], x[:, None]), 1 / (1 + np.exp(-x)), rtol=7e-16)


def test_the_logistic_function_saturates_where_the_plain_formula_does():
    x = np.array([-1e300, -709.79, -709.78, 36.73, 36.74, 1e300])
    with np.errstate(over="ignore"):
        assert_allclose(predict([LOGISTIC], x[:, None]), 1 / (1 + np.exp(-x)), rtol=1e-14)
    assert list(predict([LOGISTIC], x[3:5, None]) == 1) == [False, True]


def test_only_the_rows_that_are_not_finite_give_nan():
    x = np.array([[-np.inf], [0], [np.inf], [np.nan]])
    assert_array_equal(predict([LOGISTIC], x), [np.nan, 0.5, np.nan, np.nan])


def test_a_rows_prediction_depends_on_neither_its_place_nor_the_batches(monkeypatch):
    random = np.random.default_rng(0)
    networks, x = [random_network(random, 4, [3], False)], random.normal(size=(333, 4))
    whole = predict(networks, x)
    assert_array_equal(predict(networks, x[::-1])[::-1], whole)
    monkeypatch.setattr(forward, "WORK_PER_CALL", 1)
    assert_array_equal(predict(networks, x), whole)


def test_shapes_are_checked_before_the_kernel_reads_memory():
    with pytest.raises(ValueError, match="takes 1 inputs, not 2"):
        predict([LOGISTIC], np.zeros((3, 2)))
    with pytest.raises(ValueError, match="shapes"):
        predict([DenseNetwork([np.zeros((5, 1))], np.zeros(1), np.ones(1), False)], np.ones((3, 1)))
