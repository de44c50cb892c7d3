"""`pdpe-r explain`: read the file, run both stages, and write the report."""

import hashlib
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import click

from pdpe_r.adapters.learner import can_refit
from pdpe_r.analysis.stages import two_stage
from pdpe_r.cli.reading.choices import Choices
from pdpe_r.cli.reading.dataset import prepare
from pdpe_r.data.labels import printable
from pdpe_r.errors import InputError, PdpeError
from pdpe_r.files.formats import read_table
from pdpe_r.files.table import FileOptions
from pdpe_r.networks.engines import choose_engine
from pdpe_r.networks.ensemble import NetworkEnsemble, load_network
from pdpe_r.networks.network import Network
from pdpe_r.report.explain import Report
from pdpe_r.report.folder import output_folder
from pdpe_r.runtime.dialect import speaking
from pdpe_r.runtime.optional import require

PASSED_ON = ("seed", "engine", "scale", "adjust", "alpha", "jobs", "scheduler")


def run(given: Mapping[str, Any], command: str) -> None:
    names = _file_names(given)
    with speaking("shell"), output_folder(given["out"], names, overwrite=given["overwrite"]) as out:
        report = _analyse(given, command, out)
        report.write(out, word=given["word"], latex=given["latex"], figures=given["figures"])
        printed = report.as_json() if given["as_json"] else report.as_text() + "\n"
    click.echo(printed)
    click.echo(printable(f"Report: {given['out'] / 'report.html'}"), err=given["as_json"])
    if report.verification is not None:
        if not report.verification["agrees"].all():
            hint = " R refits --model on this file, which must hold the rows it was fitted on."
            raise PdpeError(
                "R does not agree with these results; see Model quality in the report."
                + hint * bool(given["model"])
            )
        click.echo("R agrees. Before sharing: verify_data.csv holds your rows.", err=True)


def _analyse(given: Mapping[str, Any], command: str, folder: Path) -> Report:
    path = given["file"]
    model = _load_model(given["model"]) if given["model"] else None
    _check_needs(given, model)
    table = read_table(path, FileOptions(**{f.name: given[f.name] for f in fields(FileOptions)}))
    choices = Choices(given, list(table.frame.columns))
    data = prepare(table, choices, model)
    result = two_stage(
        data.X,
        data.y,
        model=model,
        pairs=None if given["no_pairs"] else choices.pairs or "all",
        refits=given["refits"] if model is None or can_refit(model) else 0,
        **data.treatment,
        **data.grouping,
        **{name: given[name] for name in PASSED_ON},
    )
    if isinstance(result.first_model, Network | NetworkEnsemble):
        result.first_model.save(folder / "network.json")

    comparison = verification = None
    if given["compare"]:
        from pdpe_r.attribution.comparison import compare

        comparison = compare(
            result.first_model, data.X, data.y, seed=given["seed"], **data.treatment
        )
    if given["verify_r"]:
        from pdpe_r.study.verification import verify_in_r

        verification = verify_in_r(
            result.first_model,
            data.X,
            data.y,
            result.explanation,
            folder,
            data.grouping.get("weights"),
        )
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return Report(
        result, data.account, path.name, digest, command, given["rows"], comparison, verification
    )


def _load_model(path: Path) -> Any:
    suffix = path.suffix.lower()
    if suffix == ".json":
        return load_network(path)
    if suffix in (".rds", ".rda", ".rdata"):
        from pdpe_r.r.models import load_r_model

        return load_r_model(path)
    # Unpickling runs code, so no other file may reach it by mistake.
    if suffix not in (".joblib", ".pkl", ".pickle"):
        raise InputError(f"--model takes a .json, .rds, .joblib or .pkl file, not {path.name}.")
    import joblib

    try:
        return joblib.load(path)
    except Exception as error:
        raise InputError(f"{path.name} could not be loaded as a model: {error!r}") from error


def _check_needs(given: Mapping[str, Any], model: Any) -> None:
    """Whatever is missing is better known before the refits than after them."""
    if given["word"]:
        require("docx", "files")
    if given["verify_r"]:
        if model is not None and not isinstance(model, Network | NetworkEnsemble):
            raise InputError("--verify-r repeats our own networks in R, not a model of yours.")
        choose_engine("r")


def _file_names(given: Mapping[str, Any]) -> list[str]:
    asked = {
        "word": ["tables.docx"],
        "latex": ["tables.tex"],
        "compare": ["comparison.csv"],
        "rows": ["row_effects.csv"],
        "verify_r": ["verify.R", "verify_data.csv"],
    }
    names = ["report.html", "effects.csv", "interactions.csv", "stage_two.csv", "quality.csv"]
    names += [] if given["model"] else ["network.json"]
    return names + [name for option, files in asked.items() if given[option] for name in files]
