"""Repeat the published studies, and judge their claims."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import numpy as np

from pdpe_r.runtime.parallel import check_jobs
from pdpe_r.runtime.provenance import Record
from pdpe_r.runtime.scheduling import Workers
from pdpe_r.study.audit import audit
from pdpe_r.study.computing_findings import computing_section
from pdpe_r.study.diabetes_findings import diabetes_findings
from pdpe_r.study.findings import Chart, Section, Table
from pdpe_r.study.folder import open_folder, stored_settings
from pdpe_r.study.protocol import (
    DIABETES,
    REPLICATES,
    ScenarioSource,
    Settings,
    make_settings,
    on_engine,
)
from pdpe_r.study.result import Replication
from pdpe_r.study.run_findings import run_section, scenario_table, what_r_did
from pdpe_r.study.runner import Run, run_study
from pdpe_r.study.simulation_claims import simulation_claims
from pdpe_r.study.simulation_exhibits import simulation_exhibits, supplement_order

SIMULATION_TEXT = (
    "Regression scores are coefficients, and PDPE scores are the network's mean changes in "
    "probability. SHAP scores are mean Shapley values over the rows predicted positive: the paper "
    "does not state its summary, and this one is inferred (see the audit).",
    "Exhibits are numbered as in the paper. Its Figures 1 to 3 are flow charts of the main "
    "effect, the joint effect and the test of a pair. They hold no data, and are not redrawn.",
)


def replicate(
    out: str | PathLike[str] | None = None,
    *,
    study: str | None = None,
    quick: bool = False,
    engine: str = "auto",
    replicates: int | None = None,
    scenarios: ScenarioSource | Sequence[ScenarioSource] | None = None,
    iml_rows: int | Literal["all"] | None = None,
    stepmax: int | None = None,
    threshold: float | None = None,
    hidden: int | Sequence[int] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
) -> Replication:
    """Run `study` ("all", "simulation", "diabetes" or "breast-cancer") and write its report.

    The folder `out` keeps each replicate as it ends, so the same call resumes a stopped run.
    Without `out`, nothing is kept on disk. `scenarios` replaces the paper's six with `Scenario`
    objects, TOML files or some of the six by name, and makes "simulation" the default study.
    `replicates` also counts the diabetes splits. Under the engine "auto", R repeats the first
    replicates if it is there, and must give the native engine's numbers. Under "r" it does all the
    work, with `iml_rows` rows of each data set through iml itself. `stepmax`, `threshold` and
    `hidden` replace the paper's settings of the network.
    """
    check_jobs(jobs)
    settings = make_settings(study, quick, replicates, scenarios, stepmax, threshold, hidden)
    with ExitStack() as stack:
        path = Path(stack.enter_context(TemporaryDirectory()) if out is None else out)
        settings = on_engine(settings, engine, iml_rows, stored_settings(path).get("engine") == "r")
        folder = stack.enter_context(open_folder(path, settings.identity()))
        run = run_study(settings, folder, Workers(jobs, scheduler, progress))
        sections = _sections(run, settings)
        facts = {"versions": run.versions, "computed": run.computed, "resumed": run.resumed}
        result = Replication(
            sections,
            _notes(run, settings, sections),
            what_r_did(run, settings),
            run.records,
            Record(asdict(settings) | facts | {"damaged": tuple(folder.damaged)}),
        )
        if out is not None:
            from pdpe_r.study.report import write_report

            with folder.staged() as stage:
                write_report(result, stage, jobs)
    return result


def _sections(run: Run, settings: Settings) -> tuple[Section, ...]:
    records = run.records
    sections: list[Section] = []
    supplement: list[Table | Chart] = []
    scored = [each for each in settings.scenarios if len(records.scores(each.name))]
    if settings.scenarios:
        main, supplement = simulation_exhibits(records, scored, settings.replicates)
        lost = (each.name for each in settings.scenarios if each not in scored)
        left_out = [f"Scenario {name}: no network converged." for name in lost]
        claims = simulation_claims(records, scored, settings.replicates)
        exhibits = (scenario_table(settings), *main)
        sections.append(Section("Simulation", SIMULATION_TEXT, claims, exhibits, tuple(left_out)))
    if (section := computing_section(records, settings)).claims:
        sections.append(section)
    if settings.includes(DIABETES):
        section, tables = diabetes_findings(records)
        sections.append(section)
        supplement = sorted([*supplement, *tables], key=supplement_order)
    if run.breast_cancer:
        sections.append(run.breast_cancer)
    if (section := audit(records, scored)).exhibits:
        sections.append(section)
    if supplement:
        sections.append(Section("Supplement", exhibits=tuple(supplement)))
    return (*sections, run_section(run, settings))


def _notes(run: Run, settings: Settings, sections: Sequence[Section]) -> tuple[str, ...]:
    converged = run.records.fits["converged"]
    notes = []
    if len(converged) and settings.departures:
        chosen = ", ".join(
            f"{name} {np.squeeze(value)}" for name, value in settings.departures.items()
        )
        notes.append(f"These verdicts are for networks with {chosen}, not the paper's.")
    if len(converged) and settings.replicates < REPLICATES:
        notes.append(
            f"This run has {settings.replicates} of the paper's {REPLICATES} replicates, so a "
            "claim that noise could decide is undecided."
        )
    if not converged.all():
        notes.append(
            f"{(~converged).sum()} of {len(converged)} networks did not converge. They are listed "
            "in tables/not_converged.csv, and left out of every mean."
        )
    notes += [f"Left out: {reason}" for section in sections for reason in section.left_out]
    return tuple(notes)
