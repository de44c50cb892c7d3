import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from pdpe_r import InputError, NetworkEnsemble, explain
from pdpe_r.networks.ensemble import load_network

STORED = Path(__file__).with_name("ensemble_version_1.json")
random = np.random.default_rng(6)
X = pd.DataFrame(
    {
        "income": random.normal(5e4, 2e4, 300),
        "age": random.uniform(20, 80, 300),
        "ward": random.choice(["a", "b", "c"], 300),
    }
)
y = (X.income - 5e4) / 1e4 + random.logistic(size=300) > 0


@pytest.fixture(scope="module")
def model():
    return NetworkEnsemble(starts=5).fit(X, y)


def test_it_is_the_mean_of_networks_that_can_each_be_refitted(model):
    refitted = [clone(member).fit(X[sorted(X)], y) for member in model.members_]
    assert_allclose(np.mean([m.predict_proba(X) for m in refitted], axis=0), model.predict_proba(X))
    assert len({member.seed for member in model.members_}) == 5


def test_effects_are_in_the_columns_own_units(model):
    effects = explain(model, X, steps={"income": 10_000}).effects
    assert 0.1 < effects.estimate[0] < 0.2


def test_column_order_does_not_change_the_fit(model):
    reversed_fit = clone(model).fit(X.iloc[:, ::-1], y)
    assert_array_equal(reversed_fit.predict_proba(X), model.predict_proba(X))
    assert_allclose(model.predict_proba(X.to_numpy()), model.predict_proba(X))


def test_a_continuous_outcome():
    model = NetworkEnsemble(starts=5).fit(X, 1000 + 3 * X.age + random.normal(0, 5, 300))
    assert explain(model, X, steps={"age": 1}).effects.estimate[1] == pytest.approx(3, rel=0.1)


def test_saving_keeps_it_whole(model, tmp_path):
    model.save(tmp_path / "model.json")
    assert_array_equal(
        load_network(tmp_path / "model.json").predict_proba(X), model.predict_proba(X)
    )


def test_version_1_opens_and_a_later_version_is_refused():
    document = json.loads(STORED.read_text())
    assert load_network(STORED).score(X, y) > 0.7
    with pytest.raises(InputError, match="Upgrade"):
        NetworkEnsemble.from_dict(document | {"version": 2})
    with pytest.raises(InputError, match="damaged"):
        NetworkEnsemble.from_dict(document | {"members": []})


@pytest.mark.r
def test_r_fits_and_predicts_the_same(model):
    in_r = NetworkEnsemble(starts=5, engine="r").fit(X, y)
    result = explain(in_r, X, engine="r")
    assert result.record["engine"] == "r"
    assert_allclose(result.effects.estimate, explain(model, X).effects.estimate, atol=1e-12)
