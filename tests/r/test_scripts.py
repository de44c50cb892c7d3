"""The R scripts as R users run them, under Rscript."""

import subprocess

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import pdpe_r
from pdpe_r.r.installation import r_home, scripts_folder

pytestmark = pytest.mark.r


def rscript(*arguments):
    return subprocess.run(
        [r_home() / "bin" / "Rscript", *map(str, arguments)],
        capture_output=True,
        text=True,
    )


@pytest.mark.parametrize(
    ("study", "replicates", "tables", "figure"),
    [
        ("2-2", 1, {"table_4", "table_s4", "table_s5"}, "figure_11"),
        ("3-1", 2, {"table_5", "table_6", "changes_3-1", "joint_3-1"}, "figure_14"),
        ("diabetes", 5, {"diabetes_accuracy", "table_9", "table_s6", "table_s7"}, "figure_16"),
    ],
)
def test_pure_r_writes_pythons_tables(tmp_path, study, replicates, tables, figure):
    options = ["--out", tmp_path, "--replicates", replicates, "--iml-rows", int(study == "2-2")]
    run = rscript(scripts_folder() / "replicate.R", study, *options)
    assert run.returncode == 0, run.stderr
    which = {"study": study} if study == "diabetes" else {"scenarios": [study]}
    expected = pdpe_r.replicate(**which, replicates=replicates, engine="native", jobs=1).tables
    assert {path.stem for path in (tmp_path / "tables").iterdir()} == tables
    for name in tables:
        python = expected[name].drop(columns=["pdpe_differs", "shap_differs"], errors="ignore")
        in_r = pd.read_csv(tmp_path / "tables" / f"{name}.csv")
        assert_frame_equal(in_r, python, check_dtype=False, rtol=1e-8, atol=1e-12)
    assert (tmp_path / "figures" / f"{figure}.png").stat().st_size > 10_000


def test_pure_r_refuses_bad_options_and_a_used_folder(tmp_path):
    (tmp_path / "earlier.csv").touch()
    for words, message in {
        ("4-1",): "Usage",
        ("2-1", "--replicates", "many"): "--replicates must be a whole number",
        ("2-1",): "not an empty folder",
    }.items():
        run = rscript(scripts_folder() / "replicate.R", *words, "--out", tmp_path)
        assert (run.returncode, message in run.stderr) == (1, True)


def test_pure_r_reports_each_fit_that_does_not_converge(tmp_path):
    options = ["--out", tmp_path, "--replicates", 2, "--stepmax", 5]
    run = rscript(scripts_folder() / "replicate.R", "diabetes", *options)
    assert run.returncode == 1
    assert run.stderr.count("Left out: the network did not converge: 5 steps") == 2
    assert "raise stepmax" in run.stderr
    assert not list(tmp_path.iterdir())
