from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from pdpe_r.attribution import iml
from pdpe_r.attribution import network_walker as shapley_networks
from pdpe_r.attribution.game import Game
from pdpe_r.effects.predictor import DenseNetwork, Predictor
from pdpe_r.networks.kernels.random import RRandom

STORED = pd.read_csv(Path(__file__).parent / "stored/iml.csv", float_precision="round_trip")


def make_table(n, p):
    i, j = np.ogrid[1 : n + 1, 1 : p + 1]
    return pd.DataFrame(i * (7 + 4 * j) % 101 / 25 - 2, columns=[f"V{k + 1}" for k in range(p)])


def network_predictor(table, networks=None):
    p = table.shape[1]
    first = np.sin(np.arange(1, 2 * p + 3)).reshape(2, -1).T
    stored = DenseNetwork([first, np.array([[0.5], [3], [-4]])], np.zeros(p), np.ones(p), False)
    networks = networks or (stored,)

    def forward(network, x):
        x = (x - network.centre) / network.spread
        for layer in network.weights:
            total = layer[0] + x @ layer[1:]
            x = expit(total)
        return total if network.linear_output else x

    def mean(rows):
        return np.mean([forward(network, rows.to_numpy()) for network in networks], axis=0)

    return Predictor(mean, "network", columns=tuple(table.columns), networks=networks)


def assert_equals_iml(case, predictor, table):
    stored = STORED[STORED["case"] == case]
    samples, seed = stored[["samples", "seed"]].iloc[0]
    phi, variance = iml.replay(Game(predictor, table.head(3), table), samples, seed)
    np.testing.assert_allclose(phi.ravel(), stored["phi"], rtol=0, atol=1e-12)
    np.testing.assert_allclose(variance.ravel(), stored["variance"], rtol=0, atol=1e-12)


@pytest.mark.parametrize("fast", [True, False])
@pytest.mark.parametrize(
    ("case", "shape"), [("paper", (1000, 10)), ("one word", (32768, 2)), ("two words", (32769, 3))]
)
def test_replay_equals_stored_iml(case, shape, fast):
    table = make_table(*shape)
    predictor = network_predictor(table)
    assert_equals_iml(case, predictor if fast else replace(predictor, networks=()), table)


def test_replay_equals_stored_iml_with_a_factor_and_missing_values():
    table = make_table(30, 3)
    table.loc[1::4, "V1"] = np.nan
    table["V2"] = pd.Categorical(["a", "b", "c"] * 10)

    def mixed(rows):
        return rows["V1"].fillna(5) * (rows["V2"] == "b") * rows["V3"] + rows["V3"]

    assert_equals_iml("mixed", Predictor(mixed, "mixed"), table)


def test_no_block_size_changes_the_values(monkeypatch):
    table = make_table(1000, 10)
    monkeypatch.setattr(iml, "BLOCK_DRAWS", 1)
    monkeypatch.setattr(shapley_networks, "WORK_PER_CALL", 5000)
    predictor = network_predictor(table)
    assert_equals_iml("paper", predictor, table)
    assert_equals_iml("paper", replace(predictor, networks=(), batch_rows=8), table)


@given(
    seed=st.integers(0, 2**31 - 1),
    background=st.sampled_from([1, 2, 100, 2**15, 2**16, 2**16 + 1, 5_000_000]),
    samples=st.integers(1, 40),
    count=st.integers(1, 70),
)
def test_bulk_draws_equal_one_sample_call_after_another(seed, background, samples, count):
    random, draws = RRandom(seed), iml._Draws(seed, background, samples, count)
    for rows in (2, 1, 3):
        picks, orders = draws.take(rows)
        for walk in range(rows * samples):
            if walk % samples == 0:
                drawn = random.sample(background, samples, replace=True)
            assert orders[walk].tolist() == random.sample(count).tolist()
            assert picks[walk] == drawn[random.sample(samples, 1)[0]]


@given(
    shapes=st.lists(st.sampled_from([(), (1,), (5,), (4, 3)]), min_size=1, max_size=3),
    linear_output=st.booleans(),
    p=st.integers(2, 9),
)
def test_the_fast_path_equals_the_general_one(shapes, linear_output, p):
    random, table = np.random.default_rng(p), make_table(20, p)
    networks = tuple(
        DenseNetwork(
            [
                random.normal(size=(a + 1, b))
                for a, b in zip((p, *hidden), (*hidden, 1), strict=True)
            ],
            random.normal(size=p),
            random.uniform(0.5, 2, p),
            linear_output,
        )
        for hidden in shapes
    )
    predictor = network_predictor(table, networks)
    fast = iml.replay(Game(replace(predictor, function=None), table, table), 9, 0)
    general = iml.replay(Game(replace(predictor, networks=()), table, table), 9, 0)
    np.testing.assert_allclose(fast, general, rtol=0, atol=1e-12)
