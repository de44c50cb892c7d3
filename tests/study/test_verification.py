import subprocess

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


def test_the_script_repeats_the_default_model_alone_and_keeps_names_as_text(table, tmp_path):
    X, score = table
    y = pd.Series(np.where(score > 1.5, ATTACK, "well"), name=ATTACK)
    model = pdpe_r.NetworkEnsemble(starts=3).fit(X, y)
    result = pdpe_r.explain(model, X, y, positive="well", steps={"`y`": 2}, reference={"if": "NA"})
    folder = tmp_path / "a folder"
    folder.mkdir()
    checks = verify_in_r(model, X, y, result, folder)
    assert len(checks) == 5
    assert checks["agrees"].all(), checks

    command = [r_home() / "bin" / "Rscript", folder / "verify.R"]
    run = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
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
    assert not checks.loc[["Weights", "Main effects"], "agrees"].any()
