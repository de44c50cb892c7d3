"""The native engine against R's outputs, as stored by stored/make_r_outputs.R."""

from dataclasses import astuple
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from pdpe_r.effects.predictor import DenseNetwork
from pdpe_r.networks.engine import Process, Training
from pdpe_r.networks.kernels.random import RRandom
from pdpe_r.networks.native_engine import NativeEngine

STORED = pd.read_csv(Path(__file__).parent / "stored" / "r_outputs.csv")
R = {name: np.array(text.split(), dtype=float) for name, text in STORED.to_numpy()}
COVARIANCE = np.array([[1, 0.5, 0.3], [0.5, 2, 0.1], [0.3, 0.1, 1]])
ENGINE = NativeEngine()


@pytest.fixture(scope="module")
def data():
    random = RRandom(11)
    x = random.normal(450).reshape(3, 150).T
    value = x[:, 0] - x[:, 1] * x[:, 2] + random.normal(150)
    return x, (value > 0).astype(float), value


@pytest.mark.parametrize("seed", [3, 0, -7, 2**31 - 1])
def test_every_kind_of_draw_follows_on_in_one_stream(seed):
    random = RRandom(seed)
    drawn = [
        random.uniform(3),
        random.normal(3),
        random.bernoulli(8),
        random.sample(10) + 1,
        random.sample(1) + 1,
        random.sample(65536, 3) + 1,
        random.sample(65537, 3, replace=True) + 1,
        random.uniform(1),
    ]
    assert_array_equal(np.concatenate(drawn), R[f"stream {seed}"])


def test_normals_match_out_to_the_tails():
    normals = RRandom(1).normal(100_000)
    assert_array_equal([normals.min(), normals.max(), *normals[::2500]], R["normals"])


@pytest.mark.parametrize(
    "process",
    [
        Process(COVARIANCE, (2,), ((1.0, (0,)), (-0.4, (0, 1))), "eigen"),
        Process(COVARIANCE, (), (), "cholesky"),
    ],
    ids=lambda process: process.factorisation,
)
def test_simulated_data(process):
    x, y = ENGINE.draw(process, 8, seed=4)
    # Another BLAS than the one that stored these may round the last bit differently.
    assert_allclose([*x.ravel("F"), *y], R[process.factorisation], rtol=0, atol=1e-14)


@pytest.mark.parametrize("loss", ["ce", "sse"])
@pytest.mark.parametrize("algorithm", ["rprop-", "rprop+"])
@pytest.mark.parametrize("hidden", [(), (2,), (3, 2)], ids=str)
def test_weights_and_steps_are_neuralnets_bit_for_bit(data, hidden, algorithm, loss):
    x, y, value = data
    linear = loss == "sse"
    expected = R[f"network {', '.join(map(str, hidden)) or 0} {algorithm} {loss}"]
    fit = ENGINE.train(
        x, value if linear else y, Training(hidden, algorithm, linear, 0.1, 10**5, 3)
    )
    assert fit.steps == expected[0]
    assert_array_equal(np.concatenate([layer.ravel("F") for layer in fit.weights]), expected[4:])
    network = DenseNetwork(fit.weights, np.zeros(3), np.ones(3), linear)
    assert_allclose(ENGINE.predict([network], x[:3]), expected[1:4], rtol=0, atol=1e-12)


def test_logistic_regression(data):
    x, y, _ = data
    assert_allclose(np.ravel(astuple(ENGINE.logistic(x, y))), R["glm"], rtol=1e-10)


def test_logistic_regression_drops_the_same_aliased_columns(data):
    x, y, _ = data
    design = np.column_stack([x[:, 0], 2 * x[:, 0], np.full(150, 5), x[:, 1]])
    assert_allclose(np.ravel(astuple(ENGINE.logistic(design, y))), R["glm_aliased"], rtol=1e-10)


def test_separated_classes_warn_and_stop_where_glm_stops(data):
    x = data[0]
    with pytest.warns(RuntimeWarning) as caught:
        fit = ENGINE.logistic(x, (x[:, 0] > 0).astype(float))
    assert any("probabilities of 0 or 1" in str(warning.message) for warning in caught)
    # The likelihood has no maximum here, so rounding grows with each iteration.
    assert_allclose(np.ravel(astuple(fit)), R["glm_separated"], rtol=1e-5)


def test_split(data):
    assert_array_equal(ENGINE.split(data[1], 0.1, seed=5) + 1, R["split"])


def test_accuracy_with_ties(data):
    x, y, _ = data
    tied = np.floor(10 / (1 + np.exp(-x[:, 0]))) / 10
    assert_allclose(astuple(ENGINE.accuracy(y, tied)), R["accuracy"], rtol=1e-14)
