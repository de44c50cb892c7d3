"""`pdpe-r explain`: read the file, run both stages, and write the report."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click
import pandas as pd

from pdpe_r.adapters.learner import can_refit
from pdpe_r.adapters.stand_ins import StandIns
from pdpe_r.analysis.options import Options
from pdpe_r.analysis.stages import two_stage
from pdpe_r.cli.arguments import read_request
from pdpe_r.cli.model_table import as_trained
from pdpe_r.data.labels import printable
from pdpe_r.errors import InputError, PdpeError
from pdpe_r.inference.smooth_regression import load_model
from pdpe_r.networks.engines import choose_engine
from pdpe_r.networks.ensemble import NetworkEnsemble
from pdpe_r.networks.table_estimator import TableEstimator
from pdpe_r.report.folder import file_names, output_folder
from pdpe_r.results.stages import TwoStage
from pdpe_r.runtime.dialect import speaking
from pdpe_r.runtime.optional import require

if TYPE_CHECKING:
    from pdpe_r.attribution.comparison import Comparison
    from pdpe_r.report.contents import Report
    from pdpe_r.results.estimation import Estimation


def run(given: Mapping[str, Any], command: str, as_typed: str) -> None:
    """`command` reproduces the report anywhere; `as_typed` is what answers are added to."""
    folder = output_folder(given["out"], _file_names(given), overwrite=given["overwrite"])
    with speaking("shell", as_typed), folder as out:
        report = _analyse(given, command, out)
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


def _analyse(given: Mapping[str, Any], command: str, folder: Path) -> "Report":
    path = given["file"]
    model = _load_model(given["model"]) if given["model"] else None
    _check_needs(given, model)
    X, y, arguments, units, time_unit = read_request(path, given)
    if model is None:
        learner = NetworkEnsemble(seed=given["seed"]) if given["learner"] == "networks" else None
        result = two_stage(X, y, model=learner, **arguments)
        sample = cast("Estimation", result.first).sample
        X, y = StandIns().table(sample.frame) if learner else sample.frame, sample.labels
    else:
        known = as_trained(model, X, y, Options(**arguments))
        X, y, arguments = known.X, known.y, arguments | known.arguments
        if given["train"]:
            train = read_request(given["train"], given)
            fitted_to = as_trained(model, train.X, train.y, Options(**train.arguments))
            arguments["train"] = fitted_to.X, fitted_to.y
        arguments["refits"] *= can_refit(model)
        result = two_stage(X, y, model=model, **arguments)
        result = replace(result, first=replace(result.first, account=known.account))
    # No output shows stage two's rows, which take as much memory as the table.
    result = replace(result, second=result.second and replace(result.second, _row_effects=None))
    if isinstance(result.first_model, TableEstimator):
        result.first_model.save(folder / "network.json")

    comparison = verification = None
    if given["compare"]:
        comparison = _compare(result, X, y, arguments)
    if given["verify_r"]:
        from pdpe_r.study.verification import verify_in_r

        weights = arguments["weights"] if model else sample.weights if sample.weighted else None
        # With networks as the learner, R repeats their fit and their own effects.
        shown = result.explanation if given["learner"] == "networks" else result.first
        verification = verify_in_r(result.first_model, X, y, shown, folder, weights)
    # Only now, so that matplotlib's memory does not add to the fits'.
    from pdpe_r.report.contents import Source
    from pdpe_r.report.writing import write_report

    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return write_report(
        result,
        folder,
        **{name: given[name] for name in ("word", "latex", "figures", "rows")},
        units=units,
        time_unit=time_unit,
        source=Source(path.name, digest, command),
        comparison=comparison,
        verification=verification,
    )


def _compare(
    result: TwoStage, X: pd.DataFrame, y: pd.Series, arguments: Mapping[str, Any]
) -> "Comparison":
    """Of the same moves as the result's."""
    from pdpe_r.attribution.comparison import compare

    single = [feature for feature in result.first.features if len(feature.columns) == 1]
    return compare(
        result.first_model,
        X,
        y,
        **{name: arguments[name] for name in ("seed", "derived")},
        horizon=None if isinstance(result.first_model, TableEstimator) else arguments["horizon"],
        positive=result.first.positive,
        steps={f.name: f.step for f in single if not (f.levels or f.step_is_sd)},
        kinds={f.name: f.kind for f in single},
        reference={f.name: f.levels[0] for f in single if f.levels},
        exclude=[name for name in result.first.excluded if name in X],
    )


def _load_model(path: Path) -> Any:
    suffix = path.suffix.lower()
    if suffix == ".json":
        return load_model(path)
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
        if model is not None and not isinstance(model, TableEstimator):
            raise InputError("--verify-r repeats our own models in R, not a model of yours.")
        if given["learner"] == "networks" and given["time"]:
            raise InputError("With --time, --verify-r repeats the default --learner alone.")
        choose_engine("r")


def _file_names(given: Mapping[str, Any]) -> list[str]:
    names = file_names(
        word=given["word"], latex=given["latex"], rows=given["rows"], comparison=given["compare"]
    )
    names += [] if given["model"] else ["network.json"]
    return names + ["verify.R", "verify_data.csv"] * given["verify_r"]
