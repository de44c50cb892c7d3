"""What only a new R session can show of the R package. `.ci/r-package-check` tests the rest."""

import os
import re
import signal
import subprocess
import sys
import tomllib
from collections import Counter
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner

from pdpe_r.cli import doctor
from pdpe_r.r import installation

pytestmark = pytest.mark.r
SCRIPTS = Path(__file__).parent / "sessions"


def start(script, *arguments, **variables):
    # The bare PATH has no conda, like the machines that ./run is for.
    environment = os.environ | {"RETICULATE_PYTHON": sys.executable, "PATH": os.defpath} | variables
    return subprocess.Popen(
        [installation.r_home() / "bin/Rscript", SCRIPTS / script, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=environment,
        cwd=SCRIPTS,
    )


def finish(process):
    output = process.communicate()[0]
    assert process.returncode == 0, output
    return output


def test_sourcing_gives_the_released_interface_and_changes_nothing():
    finish(start("sourced.R", installation.scripts_folder() / "pdpe_r.R", R_LIBS=""))


def test_a_python_without_pdpe_r_gets_one_instruction(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    python = str(tmp_path / "bin/python")
    output = finish(start("no-python.R", RETICULATE_PYTHON=python))
    assert f"The Python at {python} has no pdpe_r.\nRun install_pdpe(" in output


def test_ctrl_c_stops_python_and_its_workers_and_r_goes_on():
    process = start("interrupted.R")
    said = ""
    while "%" not in said:
        said += (letter := process.stdout.read(1))
        assert letter, said
    assert psutil.Process(process.pid).children()
    process.send_signal(signal.SIGINT)
    assert finish(process).split()[-2:] == ["interrupted", "189"]


def test_no_two_r_functions_share_a_name():
    files = (installation.scripts_folder() / "pdpe/R").glob("*.R")
    names = Counter(n for f in files for n in re.findall(r"^(\S+) <- ", f.read_text(), re.M))
    assert [name for name, count in names.items() if count > 1] == []


def test_doctor_asks_for_what_pip_installs():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert set(doctor.CORE) == {re.split("[<>=]", each)[0] for each in project["dependencies"]}


@pytest.fixture
def broken_r(tmp_path, monkeypatch):
    """An R home with nothing in it but the folder by which we know one."""
    (tmp_path / "R/library/base").mkdir(parents=True)
    (tmp_path / "R/lib").mkdir()
    monkeypatch.setenv("R_HOME", str(tmp_path / "R"))
    return tmp_path / "R"


def test_doctor_names_the_missing_part_of_a_broken_r(broken_r):
    (broken_r / "lib/libR.so").symlink_to(installation.environment_r_home() / "lib/libR.so")
    run = CliRunner().invoke(doctor.command)
    assert (run.exit_code, "NOT LOADED" in run.output) == (0, True)
    assert re.search(f"R is at {broken_r}, but Python cannot load it: .*Rscript", run.output)


def test_the_loaders_words_become_a_cause_and_a_remedy(broken_r):
    assert "--enable-R-shlib" in installation.why_r_did_not_load("No such file")
    (broken_r / "lib/libR.so").touch()
    (broken_r.parent / "libstdc++.so.6").touch()
    clash = installation.why_r_did_not_load(
        "cannot load library 'libR.so': /lib/libstdc++.so.6: version `CXXABI_1.3.15' not found"
    )
    assert "newer C++ library (CXXABI_1.3.15)" in clash
    assert f"LD_PRELOAD={broken_r.parent}/libstdc++.so.6" in clash
    assert "another R" in installation.why_r_did_not_load("undefined symbol: R_getVar")
