"""Jumps at a cut-off: found where they are, not where they are not, and allowed for."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import pdpe_r
from pdpe_r.inference.correction import support
from pdpe_r.inference.smooth_regression import SmoothRegression, load_model
from pdpe_r.study.verification import verify_in_r

STORED = Path(__file__).parent / "stored/smooth_version_2.json"
CUT = 0.3


def index(X, height=2):
    return height * (X["lab"] > CUT) + 0.5 * X["age"] - 0.5 * X["drug"] - 1


def draw(n, seed=0, treated=(0.1, 0.9), height=2):
    random = np.random.default_rng(seed)
    X = pd.DataFrame(random.normal(size=(n, 2)), columns=["lab", "age"])
    X["drug"] = 1 * (random.random(n) < np.where(X["lab"] > CUT, *treated[::-1]))
    return X, random.random(n) < expit(index(X, height)), random


def jumps(X, y):
    shapes = SmoothRegression(keep=list(X)).fit(X, y).function_.factors.shapes
    return {name: shape.jumps for name, shape in zip(sorted(X), shapes, strict=True) if shape.jumps}


def estimate(X, y, **options):
    return pdpe_r.estimate(X, y, **{"pairs": None, "features": list(X), "jobs": 1} | options)


def test_a_cut_off_shared_by_treatment_and_outcome_does_not_bias_the_effect():
    errors = []
    for seed in range(20):
        X, y, _ = draw(1000, seed)
        truth = (expit(index(X.assign(drug=1))) - expit(index(X.assign(drug=0)))).mean()
        effect = estimate(X, y, focus="drug").effects.iloc[0]
        errors.append((effect["estimate"] - truth) / effect["std_error"])
    assert abs(np.mean(errors)) < 0.7


def test_a_curve_is_right_beside_a_jump_and_withheld_on_it():
    X, y, _ = draw(4000, treated=(0.5, 0.5))
    X["lab"] = X["lab"].mask((X["lab"] - CUT).abs() < 0.01, 2)
    points = [CUT - 0.15, CUT, CUT + 0.15]
    curve = estimate(X, y, curves={"lab": points}).curves
    assert curve["withheld"].fillna("").tolist() == ["", support.AT_A_JUMP, ""]
    truth = [expit(index(X.assign(lab=point))).mean() for point in points]
    assert ((curve["estimate"] - truth).abs() < 3 * curve["std_error"])[::2].all()


def test_an_effect_is_withheld_if_everyone_past_a_cut_off_is_treated():
    X, y, random = draw(1500)
    X["drug"] = 1 * ((X["lab"] > 1.2) | (random.random(len(X)) < 0.3))
    assert estimate(X, y, focus="drug").effects["withheld"].tolist() == [support.NO_OVERLAP]


@pytest.mark.parametrize(("treated", "height"), [((0.1, 0.9), 0), ((0.5, 0.5), 3)])
def test_a_jump_in_the_treatment_or_the_outcome_alone_is_found(treated, height):
    found = jumps(*draw(2000, 1, treated, height)[:2])
    assert list(found) == ["lab"]
    assert [jump.cut for jump in found["lab"]] == [pytest.approx(CUT, abs=0.05)]


def test_a_steep_rise_is_a_blurred_jump():
    X, _, random = draw(3000, treated=(0.5, 0.5))
    found = jumps(X, 2 * np.tanh(4 * X["lab"]) + random.normal(size=len(X)))
    assert found["lab"][0].width == pytest.approx(0.25, abs=0.15)


def test_smooth_truths_seldom_show_a_jump():
    found = 0
    for seed in range(20):
        X, _, random = draw(1000, seed, (0.5, 0.5))
        found += len(jumps(X, random.random(1000) < expit(1.5 * X["lab"] ** 2 + X["age"] - 2)))
    assert found <= 2


@pytest.mark.parametrize("edges", [[CUT], [-0.5, CUT]])
def test_a_cut_off_that_is_already_a_feature_is_not_added_again(edges):
    X, y, _ = draw(1500, treated=(0.5, 0.5))
    assert not jumps(X.assign(band=np.searchsorted(edges, X["lab"]).astype(str)), y)


@settings(max_examples=4, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.sampled_from([1, 8]))
def test_order_units_and_direction_change_nothing(seed, decimals):
    X, y, random = draw(500, seed)
    X, rows = X.round(decimals), random.permutation(500)
    other = X.assign(lab=7 - 40 * X["lab"])
    assert jumps(X, y)
    first, second = SmoothRegression().fit(X, y), SmoothRegression()
    second.fit(other.iloc[rows, ::-1], y[rows])
    np.testing.assert_allclose(second.predict_proba(other), first.predict_proba(X), atol=1e-6)


def test_a_saved_model_keeps_its_jumps_and_no_row(tmp_path):
    X, y, _ = draw(600)
    model = SmoothRegression().fit(X, y)
    model.save(path := tmp_path / "model.json")
    np.testing.assert_allclose(
        load_model(path).predict_proba(X), model.predict_proba(X), rtol=1e-12
    )
    text = path.read_text()
    assert json.loads(text)["shapes"][2]["jumps"]
    assert not any(repr(value)[:12] in text for value in X["lab"].tolist())


def test_a_file_of_version_2_opens():
    # Every later release must open this file, so never regenerate it.
    rows = pd.DataFrame({"lab": [0.2, 0.4, np.nan], "age": [0.0, 1, -1], "drug": [0, 1, 1]})
    expected = [-0.032392873, 2.9561735597, -2.7587696315]
    np.testing.assert_allclose(load_model(STORED).predict(rows), expected, atol=1e-9)


@pytest.mark.parametrize("jump", [[0.3, -1, 0.5], [0.3, 0], ["a", 0, 0.5]])
def test_a_damaged_jump_is_refused(tmp_path, jump):
    document = json.loads(STORED.read_text())
    document["shapes"][2]["jumps"] = [jump]
    (path := tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(pdpe_r.InputError, match="damaged"):
        load_model(path)


@pytest.mark.r
@pytest.mark.parametrize("continuous", [False, True])
def test_r_finds_the_same_jumps(tmp_path, continuous):
    X, y, random = draw(600, 2, height=3)
    X["band"] = np.where(X["age"] > 1, "old", "young")
    options = {"pairs": [("lab", "drug")], "curves": {"lab": [-1, 0, 1]}}
    if continuous:
        y = index(X) + 3 * np.tanh(4 * X["age"]) + random.normal(size=600) / 2
        X["lab"] = X["lab"].round(1)
        options |= {"weights": random.integers(3, size=600), "cluster": np.arange(600) // 3}
    found = jumps(X, y)
    assert not found["lab"][0].width
    assert not continuous or found["age"][0].width
    result = estimate(X, y, **options)
    checks = verify_in_r(SmoothRegression(), X, y, result, tmp_path, options.get("weights"))
    assert checks["agrees"].all(), checks
