import json
import sys

import numpy as np
import pandas as pd
import pytest

from pdpe_r.errors import MissingDependencyError
from pdpe_r.study import breast_cancer_findings as findings
from pdpe_r.study.breast_cancer import run_breast_cancer
from pdpe_r.study.breast_cancer_network import load_tumours, one_thread, split_rows, train_network
from pdpe_r.study.findings import Section


@pytest.fixture(scope="module")
def section():
    return run_breast_cancer(quick=True)


def test_malignant_is_the_positive_class_and_the_split_is_80_20():
    X, y = load_tumours()
    assert (X.shape, y.sum()) == ((569, 30), 212)
    training, test = split_rows(569, 1)
    assert (len(training), sorted([*training, *test])) == (455, list(range(569)))


def test_the_network_has_the_sources_shape_and_depends_on_its_seed_alone():
    import torch

    X, y = (part.iloc[::20] for part in load_tumours())
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    with one_thread():
        first, again, other = (train_network(X, y, seed) for seed in (1, 1, 2))
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.get_num_threads() == threads
    layers = [type(layer).__name__ for layer in (*first[0], first[1])]
    assert layers == ["Linear", "ReLU"] * 3 + ["Linear", "Softmax"]
    assert torch.equal(first[0][0].weight, again[0][0].weight)
    assert not torch.equal(first[0][0].weight, other[0][0].weight)


def test_a_quick_run_explains_every_feature_and_pair_but_decides_nothing(section):
    stored = Section.from_dict(json.loads(json.dumps(section.to_dict())))
    frames = {each.key.removeprefix("breast_cancer_"): each.frame for each in stored.exhibits}
    assert frames["accuracy"]["accuracy"].min() > 0.93
    assert (len(frames["importance"]), frames["pairs"]["pair"].nunique()) == (30, 435)
    radius = frames["importance"].set_index("feature").loc["worst radius"]
    assert (radius[["pdpe", "shap", "lime"]] > 0).all()
    np.testing.assert_allclose(frames["kinds"].groupby("series")["estimate"].sum(), 1)
    assert [claim.verdict for claim in stored.claims] == ["undecided"] * 4


def test_claims_can_hold_and_fail():
    spread = pd.Series([-1, 1] * 5)
    assert findings._accuracy_claim(96 + spread).holds is True
    assert findings._accuracy_claim(90 + spread).holds is False
    for low, holds in ((0.41, True), (0.39, False)):
        shares = {"lime": [0.45, 0.15, 0.4], "lime_low": low, "lime_high": 0.5}
        by_kind = pd.DataFrame(shares, findings.KINDS)
        assert findings._worst_claim(by_kind, "lime", "LIME", 10).holds is holds


def test_without_pytorch_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(MissingDependencyError, match=r"\[torch\]"):
        run_breast_cancer(quick=True)
