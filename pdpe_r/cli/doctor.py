"""`pdpe-r doctor`."""

import platform
from collections.abc import Iterator
from importlib import metadata
from typing import NamedTuple

import click

from pdpe_r.errors import PdpeError
from pdpe_r.r import installation
from pdpe_r.version import __version__

# What needs each optional Python package, by the extra that installs it.
EXTRAS = {
    "files": {
        "pyarrow": "Parquet",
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
    *("numpy", "pandas", "scipy", "numba", "scikit-learn", "statsmodels", "matplotlib"),
    *("joblib", "threadpoolctl", "filelock", "jinja2", "rich", "openpyxl"),
    *("charset-normalizer", "clevercsv"),
)
R_PACKAGES = dict.fromkeys(installation.ENGINE_PACKAGES, "the R engine") | {
    "ggplot2": "figures in R",
    "reticulate": "calling pdpe_r from R",
}
EVERYTHING = "everything"


class Part(NamedTuple):
    name: str
    version: str | None
    needed_for: str
    remedy: str


@click.command("doctor")
def command() -> None:
    """Show what is installed, what is missing and how to mend it.

    Exits with 1 only if something that every command needs is missing.
    """
    parts = [*_python_parts(), *_r_parts()]
    click.echo(f"pdpe-r {__version__}, Python {platform.python_version()}, {platform.platform()}\n")
    for part in parts:
        click.echo(f"  {part.name:<20}{part.version or 'MISSING':<14}{part.needed_for}")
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
    yield Part("rpy2", _installed("rpy2"), use, installation.HOW_TO_GET_R)
    try:
        installation.r_home()
        from pdpe_r.networks.r_engine import installed_versions

        versions = installed_versions(list(R_PACKAGES))
    except PdpeError as error:
        yield Part("R", None, use, str(error) if _installed("rpy2") else installation.HOW_TO_GET_R)
        return
    yield Part("R", versions["R"], f"{use} ({installation.r_home()})", "")
    for package, use in R_PACKAGES.items():
        yield Part(
            f"R: {package}", versions[package], use, installation.how_to_get_package(package)
        )
