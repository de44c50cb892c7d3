"""`pdpe-r doctor`."""

import json
import platform
import shutil
import subprocess
import sys
from collections.abc import Iterator
from importlib import metadata
from typing import NamedTuple

import click

from pdpe_r.errors import MissingDependencyError, PdpeError
from pdpe_r.r import installation
from pdpe_r.version import __version__

# What needs each optional Python package, by the extra that installs it.
EXTRAS = {
    "files": {
        "pyreadstat": "SPSS, Stata and SAS files",
        "rdata": "RDS tables",
        "xlrd": ".xls files",
        "python-docx": "Word tables",
    },
    "compare": {"shap": "sampled Shapley values", "lime": "LIME"},
    "torch": {"torch": "the breast-cancer study"},
    "dask": {"distributed": "--scheduler"},
}
CORE = (
    *("numpy", "pandas", "scipy", "numba", "scikit-learn", "pyarrow", "matplotlib"),
    *("joblib", "threadpoolctl", "filelock", "jinja2", "rich", "openpyxl"),
    *("chardet", "clevercsv", "click"),
)
R_PACKAGES = dict.fromkeys(installation.ENGINE_PACKAGES, "the R engine") | {
    "ggplot2": "figures in R",
    "reticulate": "the R package",
    "generics": "the R package",
}
EVERYTHING = "everything"


class Part(NamedTuple):
    name: str
    version: str | None
    needed_for: str
    remedy: str
    absence: str = "MISSING"


@click.command("doctor")
def command() -> None:
    """Show what is installed, what is missing and how to mend it.

    Exits with 1 only if something that every command needs is missing.
    """
    parts = [*_python_parts(), *_r_parts()]
    click.echo(f"pdpe-r {__version__}, Python {platform.python_version()}, {platform.platform()}\n")
    for part in parts:
        click.echo(f"  {part.name:<20}{part.version or part.absence:<14}{part.needed_for}")
    missing = [part for part in parts if not part.version]
    click.echo("\nTo mend:" if missing else "\nNothing is missing.")
    for remedy in dict.fromkeys(part.remedy for part in missing):
        names = ", ".join(part.name for part in missing if part.remedy == remedy)
        click.echo(f"  {names}: {remedy}")
    if any(part.needed_for == EVERYTHING for part in missing):
        raise SystemExit(1)


def _installed(package: str) -> str | None:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return None


def _pip(target: str) -> str:
    return f"Run `pip install {target}` in a clone of pdpe_r."


def _python_parts() -> Iterator[Part]:
    for package in CORE:
        yield Part(package, _installed(package), EVERYTHING, _pip("."))
    for extra, packages in EXTRAS.items():
        for package, use in packages.items():
            yield Part(package, _installed(package), use, _pip(f'".[{extra}]"'))


def _r_parts() -> Iterator[Part]:
    use = "the R engine, R models and validate"
    try:
        home = installation.r_home()
    except PdpeError as error:
        yield Part("rpy2", _installed("rpy2"), use, str(error))
        if _installed("rpy2") or not shutil.which("R"):
            yield Part("R", None, use, str(error))
        return
    yield Part("rpy2", _installed("rpy2"), use, installation.HOW_TO_GET_R)
    try:
        versions = _r_versions()
    except PdpeError as error:
        yield Part("R", None, use, str(error), absence="NOT LOADED")
        return
    yield Part("R", versions["R"], f"{use} ({home})", "")
    for package, use in R_PACKAGES.items():
        yield Part(
            f"R: {package}", versions[package], use, installation.how_to_get_package(package)
        )


def _r_versions() -> dict[str, str | None]:
    """From another process, since an R that fails as it starts ends the one that it is in."""
    command = [sys.executable, "-m", __name__, *R_PACKAGES]
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        said = (done.stdout + done.stderr).strip().splitlines() or [f"status {done.returncode}"]
        raise MissingDependencyError(installation.why_r_did_not_load(said[-1].strip()))
    found = json.loads(done.stdout.splitlines()[-1])
    if isinstance(found, str):
        raise MissingDependencyError(found)
    return found


if __name__ == "__main__":
    from pdpe_r.networks.r_engine import installed_versions

    try:
        print(json.dumps(installed_versions(sys.argv[1:])))
    except PdpeError as error:
        print(json.dumps(str(error)))
