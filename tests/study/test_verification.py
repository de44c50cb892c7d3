import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pdpe_r
from pdpe_r.r.installation import r_home
from pdpe_r.study.verification import verify_in_r

pytestmark = pytest.mark.r

ATTACK = 'x"); file.create("ran"); ("\n\\ \u202e é\x01 😀'


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)
    site = random.integers(3, size=150)
    X = pd.DataFrame(
        {
            ATTACK: random.normal(50_000, 9000, 150),
            "if": random.choice(["=1+1", ATTACK, "NA"], 150),
            "a b": random.choice([1, 2], 150),
            "`y`": random.normal(size=150),
            "site_b": site == 1,
            "site_c": site == 2,
        }
    )
    return X, X["`y`"] + X["a b"] + random.normal(size=150)


def test_the_script_repeats_networks_alone_and_keeps_names_as_text(table, tmp_path):
    X, score = table
    y = pd.Series(np.where(score > 1.5, ATTACK, "well"), name=ATTACK)
    model = pdpe_r.NetworkEnsemble(starts=3).fit(X, y)
    result = pdpe_r.explain(model, X, y, positive="well", steps={"`y`": 2}, reference={"if": "NA"})
    folder = tmp_path / "a folder"
    folder.mkdir()
    checks = verify_in_r(model, X, y, result, folder)
    assert len(checks) == 4
    assert checks["agrees"].all(), checks

    run = run_alone(folder)
    assert run.returncode == 0, run.stderr
    assert "file.create" in run.stdout
    assert not list(tmp_path.rglob("ran"))
    assert pd.read_csv(folder / "verify_data.csv").dtypes.map(pd.api.types.is_numeric_dtype).all()


@pytest.mark.parametrize("continuous", [True, False])
def test_one_network_with_weights_on_either_scale(table, tmp_path, continuous):
    X, score = table
    y, weights = 1000 * score if continuous else score > 1.5, np.arange(len(X))
    model = pdpe_r.fit_network(X, y, hidden=(3, 2), threshold=2, algorithm="rprop+")
    scale = "response" if continuous else "log-odds"
    result = pdpe_r.explain(model, X, weights=weights, scale=scale, pairs=None, by="a b")
    assert verify_in_r(model, X, y, result, tmp_path, weights)["agrees"].all()


def test_a_model_fitted_to_other_rows_does_not_pass(table, tmp_path):
    X, y = table
    model = pdpe_r.fit_network(X[1:], y[1:], threshold=2)
    checks = verify_in_r(model, X, y, pdpe_r.explain(model, X), tmp_path).set_index("check")
    assert not checks.loc[["Weights", "The model's own effects"], "agrees"].any()


def run_alone(folder):
    command = [r_home() / "bin" / "Rscript", folder / "verify.R"]
    return subprocess.run(command, capture_output=True, text=True, cwd=folder.parent)


def test_the_script_repeats_an_estimation_alone_and_keeps_names_as_text(table, tmp_path):
    X, score = table
    X = X.assign(**{"`y`": X["`y`"].mask(np.arange(150) % 25 == 0, 999)})
    y = pd.Series(np.where(score > 1.5, ATTACK, "well"), name=ATTACK)
    options = {"by": "a b", "curves": [ATTACK, "site"], "pairs": [("if", "`y`")], "select": []}
    stages = pdpe_r.two_stage(X, y, positive="well", **options)
    assert list(stages.first.sample.set_apart) == ["`y`"]
    checks = verify_in_r(stages.first_model, X, y, stages.first, tmp_path)
    assert len(checks) == 5 and checks["agrees"].all(), checks
    run = run_alone(tmp_path)
    assert run.returncode == 0 and "file.create" in run.stdout, run.stderr
    assert not list(tmp_path.parent.rglob("ran"))


def test_a_wrong_interval_fails_the_check_and_the_script(table, tmp_path):
    result = pdpe_r.estimate(*table, pairs=None)
    narrowed = result.effects.assign(conf_low=result.effects["conf_low"] + 1e-4)
    model = pdpe_r.SmoothRegression()
    checks = verify_in_r(model, *table, replace(result, effects=narrowed), tmp_path)
    assert not checks["agrees"].any()
    assert "disagree" in run_alone(tmp_path).stderr


def test_a_saved_smooth_regression_is_fitted_again(table, tmp_path):
    X, y = table[0], table[1] > 1.5
    model = pdpe_r.SmoothRegression().fit(X, y)
    result = pdpe_r.explain(model, X, y, positive=False, scale="log-odds")
    assert verify_in_r(model, X, y, result, tmp_path)["agrees"].all()


def test_networks_are_repeated_where_values_were_set_apart(table, tmp_path):
    X = table[0].assign(**{"`y`": table[0]["`y`"].mask(np.arange(150) % 25 == 0, 999)})
    stages = pdpe_r.two_stage(X, table[1] > 1.5, model=pdpe_r.Network(threshold=2), select=[])
    sample = stages.first.sample
    assert sample.set_apart
    checks = verify_in_r(
        stages.first_model, sample.frame, sample.labels, stages.explanation, tmp_path
    )
    assert checks["agrees"].all(), checks
