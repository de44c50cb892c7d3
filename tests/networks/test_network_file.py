import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit

from pdpe_r import InputError, Network, fit_network

# Saved by release 0.1.0. Every later release must open it, so never regenerate it.
VERSION_1 = Path(__file__).parent / "stored" / "network_version_1.json"


@pytest.fixture(scope="module")
def data():
    random = np.random.default_rng(0)
    X = pd.DataFrame({"é": random.normal(size=200), 7: random.choice(["a", "b", "c"], 200)})
    return X, X["é"] + random.normal(size=200)


def test_a_version_1_file_opens_and_means_what_the_manual_says():
    network, document = Network.load(VERSION_1), json.loads(VERSION_1.read_text())
    rows = pd.DataFrame({"arm": ["a", "b", "c"], "age": [40, 55, 70]})
    values = (np.array([[40, 0, 0], [55, 1, 0], [70, 0, 1]]) - document["centre"]) / document[
        "spread"
    ]
    for layer in map(np.array, document["weights"]):
        values = expit(values @ layer[1:] + layer[0])
    assert list(network.classes_) == ["ill", "well"]
    assert_allclose(network.predict_proba(rows)[:, 0], values[:, 0], atol=1e-14)
    assert network.as_predictor(rows).positive == "ill"
    assert (network.hidden, network.steps) == (2, document["steps"])
    assert network.excluded_ == {"site": "constant"}


@pytest.mark.parametrize("kind", ["value", "bool", "text"])
def test_saving_loses_nothing(data, kind, tmp_path):
    X, value = data
    y = {"value": value, "bool": value > 0, "text": np.where(value > 0, "yes", "no")}[kind]
    network = fit_network(X, y, hidden=(2, 2), threshold=np.float64(1), seed=np.int64(4))
    network.save(tmp_path / "network.json")
    loaded = Network.load(tmp_path / "network.json")
    assert loaded.get_params() == network.get_params()
    assert loaded.to_dict() == network.to_dict()
    assert_array_equal(loaded.predict(X), network.predict(X), strict=True)
    assert_array_equal(loaded.as_predictor(X)(X), network.as_predictor(X)(X))
    assert [path.name for path in tmp_path.iterdir()] == ["network.json"]


@pytest.mark.filterwarnings("ignore:The model leaves out")
def test_a_saved_network_holds_no_row(data):
    X, value = data
    network = fit_network(X.assign(name=[f"Patient {i}" for i in range(200)]), value, threshold=1)
    text = json.dumps(network.to_dict())
    assert "Patient" not in text
    assert not any(repr(number) in text for number in [*X["é"], *value])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version 2.*Upgrade"),
        ({"version": "1"}, "damaged"),
        ({"format": "other"}, "not a saved network"),
        ({"weights": []}, "damaged"),
        ({"weights": [[[0.0], [1.0]]]}, "damaged: 'weights'"),
        ({"centre": [0, None, 0]}, "damaged: 'centre'"),
        ({"spread": [1, 0, 1]}, "damaged"),
        ({"columns": 3}, "damaged"),
        ({"outcome": {}}, "damaged: it lacks 'classes'"),
        ({"outcome": {"name": "y", "classes": [0, 1], "modelled": 2}}, "damaged"),
        ({"options": {"fit": 1}}, "argument 'fit'"),
    ],
)
def test_a_newer_or_damaged_document_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        Network.from_dict(json.loads(VERSION_1.read_text()) | change)


def test_unreadable_and_unwritable_paths_are_named(tmp_path):
    (tmp_path / "cut.json").write_text(VERSION_1.read_text()[:100])
    for name in ("cut.json", "absent.json"):
        with pytest.raises(InputError, match=name):
            Network.load(tmp_path / name)
    for path in (tmp_path / "absent" / "network.json", tmp_path / "cut.json" / "network.json"):
        with pytest.raises(InputError, match="Cannot save"):
            Network.load(VERSION_1).save(path)


def test_a_label_that_json_would_change_is_refused_and_the_old_file_stays(data, tmp_path):
    X, value = data
    (tmp_path / "old.json").write_text("old")
    with pytest.raises(InputError, match="Cannot save the label"):
        fit_network(X.set_axis([("a", 1), "b"], axis=1), value, threshold=1).save(
            tmp_path / "old.json"
        )
    assert (tmp_path / "old.json").read_text() == "old"
