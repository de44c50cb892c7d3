import numpy as np
import pytest
from click.testing import CliRunner

import pdpe_r
from pdpe_r.cli import doctor, validate
from pdpe_r.study import validation
from pdpe_r.study.agreement import largest_difference


@pytest.mark.r
def test_python_and_r_agree_on_every_scenario_and_diabetes():
    result = pdpe_r.validate(1, quick=True)
    assert result.agrees, result.summary()
    assert len(result.table) == 27
    assert "seed 1" in result.summary()


@pytest.fixture
def one_scenario(monkeypatch):
    monkeypatch.setattr(validation, "PAPER_SCENARIOS", {"3-2": validation.PAPER_SCENARIOS["3-2"]})
    monkeypatch.setattr(validation._Run, "diabetes", lambda *_: None)
    monkeypatch.setattr(validation, "OTHER_NETWORKS", ())


def population_sd(monkeypatch):
    from dataclasses import replace

    from pdpe_r.data import features

    right = features._continuous

    def wrong(name, values, step):
        return replace(right(name, values, step), step=values.std(ddof=0))

    monkeypatch.setattr(features, "_continuous", wrong)


def one_sided_p(monkeypatch):
    from pdpe_r.effects import ttest

    right = ttest.stdtr
    monkeypatch.setattr(ttest, "stdtr", lambda freedom, t: right(freedom, t) / 2)


@pytest.mark.r
@pytest.mark.parametrize(
    ("fault", "caught_by", "unaffected"),
    [
        (population_sd, "PDPE: main effects", "Network: weights"),
        (one_sided_p, "PDPE: p (relative)", "PDPE: t (relative)"),
    ],
)
def test_a_wrong_core_fails_the_command(monkeypatch, one_scenario, fault, caught_by, unaffected):
    fault(monkeypatch)
    run = CliRunner().invoke(validate.command, ["--quick", "--seed", "1"])
    verdict = run.output.splitlines()[-1]
    assert run.exit_code == 1
    assert "MISMATCH" in run.output
    assert caught_by in verdict
    assert unaffected not in verdict


def test_missing_values_and_wrong_shapes_never_agree():
    assert largest_difference([np.nan], [np.nan]) == np.inf
    assert largest_difference([1, 1], [1]) == np.inf
    assert largest_difference([np.inf, 0], [np.inf, 0], relative=True) == 0
    assert largest_difference([2e-200], [1e-200], relative=True) == 1


@pytest.mark.r
def test_doctor_names_a_missing_r_package_and_its_remedy(monkeypatch):
    monkeypatch.setitem(doctor.R_PACKAGES, "notThere", "this test")
    run = CliRunner().invoke(doctor.command)
    assert run.exit_code == 0
    assert "R: neuralnet        1.44" in run.output
    assert "R: notThere: Install it" in run.output


def test_doctor_without_r_or_a_core_package(monkeypatch, tmp_path):
    monkeypatch.setenv("R_HOME", str(tmp_path))
    run = CliRunner().invoke(doctor.command)
    assert (run.exit_code, "which installs R" in run.output) == (0, True)
    monkeypatch.setattr(doctor, "CORE", ("not-a-package",))
    run = CliRunner().invoke(doctor.command)
    assert (run.exit_code, "not-a-package: Run `pip install .`" in run.output) == (1, True)
