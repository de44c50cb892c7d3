"""`./run`, with the real launcher and a stand-in for the download alone."""

import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
needs_environment = pytest.mark.skipif(
    "PDPE_R_CHECKOUT" not in os.environ, reason="start the tests with ./run pytest"
)


@pytest.fixture
def clone(tmp_path):
    clone = tmp_path / "my clone"
    (clone / "pdpe_r").mkdir(parents=True)
    (clone / "pdpe_r/__init__.py").write_text("")
    for name in ("run", "environment.yml", "environment-dev.yml"):
        shutil.copy(ROOT / name, clone)
    return clone


def launch(clone, *command):
    return subprocess.run([clone / "run", *command], cwd=ROOT, capture_output=True, text=True)


@needs_environment
def test_it_runs_its_own_checkout_even_from_inside_another(clone):
    done = launch(clone, "python", "-c", "import pdpe_r, sys; print(pdpe_r.__file__, sys.prefix)")
    assert done.stdout.strip() == f"{clone / 'pdpe_r/__init__.py'} {sys.prefix}"
    assert done.stderr == ""


@needs_environment
def test_it_passes_on_arguments_and_exit_status(clone):
    assert launch(clone, "sh", "-c", 'exit "$1"', "a b", "7").returncode == 7
    missing = launch(clone, "no-such-command")
    assert (missing.returncode, "cannot run no-such-command" in missing.stderr) == (127, True)


@needs_environment
@pytest.mark.r
def test_reticulate_starts_our_python_on_a_machine_with_no_conda(clone, monkeypatch):
    monkeypatch.setenv("PATH", f"{sys.prefix}/bin:{os.defpath}")
    done = launch(clone, "Rscript", "-e", "cat(reticulate::import('sys')$prefix)")
    assert done.stdout == sys.prefix


@pytest.fixture
def main(clone, tmp_path, monkeypatch):
    monkeypatch.setenv("PDPE_R_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(os, "execvpe", lambda *_: None)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    return runpy.run_path(str(clone / "run"))["main"]


def test_it_builds_once_again_after_an_interruption_and_anew_for_a_new_recipe(
    main, clone, monkeypatch
):
    built = []

    def install(prefix, tools, recipes):
        # Both fail if an earlier attempt left anything.
        prefix.mkdir()
        tools.mkdir()
        built.append(prefix)
        if len(built) == 1:
            raise KeyboardInterrupt

    monkeypatch.setitem(main.__globals__, "install", install)
    with pytest.raises(SystemExit, match="interrupted"):
        main(["true"])
    main(["true"])
    main(["true"])
    assert built == [built[0]] * 2
    with (clone / "environment.yml").open("a") as recipe:
        recipe.write("      - six\n")
    main(["true"])
    assert built[2] != built[0]


@pytest.mark.parametrize(
    "command", [["pytest"], ["python", "-m", "benchmarks.scale"], ["--dev", "Rscript"]]
)
def test_the_second_layer_is_added_once_and_only_for_developers(main, monkeypatch, command):
    layers = []

    def install(prefix, tools, recipes):
        (prefix / recipes[-1]).mkdir(parents=True)
        tools.mkdir()
        layers.append(sorted(path.name for path in prefix.glob("*.yml")))

    monkeypatch.setitem(main.__globals__, "install", install)
    for each in (["pdpe-r", "doctor"], command, command, ["python", "-m", "pip"]):
        main(each)
    assert layers == [["environment.yml"], ["environment-dev.yml", "environment.yml"]]


def test_importing_the_package_loads_nothing_heavy():
    heavy = "{'rpy2', 'numba', 'shap', 'torch', 'matplotlib', 'sklearn'}"
    code = f"import sys, pdpe_r; pdpe_r.explain; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "set()\n"


@needs_environment
@pytest.mark.r
def test_r_finds_the_package_of_its_own_checkout_as_it_is_now(clone):
    package = clone / "r_scripts/pdpe"
    (package / "R").mkdir(parents=True)
    (package / "DESCRIPTION").write_text("Package: pdpe\nVersion: 1.0\n")
    (package / "NAMESPACE").write_text("export(edition)\n")
    for edition in ("1", "2"):
        (package / "R/edition.R").write_text(f"edition <- {edition}\n")
        done = launch(clone, "Rscript", "-e", "cat(pdpe::edition)")
        assert (done.stdout, done.stderr) == (edition, "")
    (package / "R/edition.R").write_text("edition <- (\n")
    done = launch(clone, "echo", "still runs")
    assert (done.stdout, "library(pdpe) will not work" in done.stderr) == ("still runs\n", True)
