"""Repeat the published studies, and judge their claims."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from pdpe_r.data.frames import quoted
from pdpe_r.errors import InputError
from pdpe_r.runtime.parallel import check_jobs
from pdpe_r.runtime.provenance import Record
from pdpe_r.study.audit import audit
from pdpe_r.study.diabetes_findings import diabetes_findings
from pdpe_r.study.findings import Chart, Section, Table
from pdpe_r.study.folder import open_folder
from pdpe_r.study.protocol import DIABETES, REPLICATES, ScenarioSource, Settings, make_settings
from pdpe_r.study.records import Records
from pdpe_r.study.run_findings import run_section, scenario_table, timings
from pdpe_r.study.runner import Run, run_study
from pdpe_r.study.simulation_claims import simulation_claims
from pdpe_r.study.simulation_exhibits import simulation_exhibits, supplement_order

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CLAIM_COLUMNS = [
    "key",
    "statement",
    "published",
    "ours",
    "low",
    "high",
    "measure",
    "rule",
    "verdict",
]


@dataclass(frozen=True, repr=False)
class Replication:
    """A finished study. `records` holds each replicate's numbers; `record`, how it was run."""

    sections: tuple[Section, ...]
    # What a reader must know before the verdicts.
    notes: tuple[str, ...]
    records: Records
    record: Mapping[str, Any]

    @property
    def claims(self) -> pd.DataFrame:
        claims = [claim for section in self.sections for claim in section.claims]
        rows = [[getattr(claim, name) for name in CLAIM_COLUMNS] for claim in claims]
        return pd.DataFrame(rows, columns=CLAIM_COLUMNS).rename(columns={"key": "claim"})

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {each.key: each.frame.copy() for each in self.exhibits if isinstance(each, Table)}

    @property
    def charts(self) -> dict[str, Chart]:
        return {each.key: each for each in self.exhibits if isinstance(each, Chart)}

    @property
    def exhibits(self) -> list[Table | Chart]:
        return [exhibit for section in self.sections for exhibit in section.exhibits]

    def plot(self, key: str) -> "Figure":
        """One figure by its file's name, such as "figure_8"."""
        from pdpe_r.study.report_figures import draw

        if key not in self.charts:
            raise InputError(f"There is no figure {key!r}. Choose from {quoted(self.charts, 40)}.")
        return draw(self.charts[key])

    def __repr__(self) -> str:
        claims = self.claims
        lines = claims["verdict"].astype(str).str.ljust(11) + claims["statement"].astype(str)
        return "\n".join([*lines, *self.notes])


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
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
) -> Replication:
    """Run `study` ("all", "simulation", "diabetes" or "breast-cancer") and write its report.

    The folder `out` keeps each replicate as it ends, so the same call resumes a stopped run.
    Without `out`, nothing is kept on disk. `scenarios` replaces the paper's six with `Scenario`
    objects, TOML files or some of the six by name, and makes "simulation" the default study.
    `replicates` also counts the diabetes splits. "auto" is R if R and its packages are there;
    `iml_rows` rows of each data set then go through iml itself.
    """
    check_jobs(jobs)
    settings = make_settings(study, quick, engine, replicates, iml_rows, stepmax, scenarios)
    with ExitStack() as stack:
        path = Path(stack.enter_context(TemporaryDirectory()) if out is None else out)
        folder = stack.enter_context(open_folder(path, settings.as_dict()))
        run = run_study(settings, folder, jobs, scheduler, progress)
        sections = _sections(run, settings)
        facts = {"versions": run.versions, "computed": run.computed, "resumed": run.resumed}
        result = Replication(
            sections,
            _notes(run, settings, sections),
            run.records,
            Record(settings.as_dict() | facts | {"damaged": tuple(folder.damaged)}),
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
    if settings.scenarios:
        main, supplement = simulation_exhibits(records, settings)
        left_out = [
            f"Scenario {each.name}: no network converged."
            for each in settings.scenarios
            if records.scores(each.name).empty
        ]
        text = (
            "Regression scores are coefficients, and PDPE scores are the network's mean changes in "
            "probability. SHAP scores are mean Shapley values over the rows predicted positive: "
            "the paper does not state its summary, and this one is inferred (see the audit)."
        )
        claims = tuple(simulation_claims(records, settings))
        exhibits = (scenario_table(settings), *main)
        sections.append(Section("Simulation", (text,), claims, exhibits, tuple(left_out)))
    if records.fits["converged"].any():
        table, claim = timings(records)
        sections.append(Section("Speed", claims=(claim,), exhibits=(table,)))
    if settings.includes(DIABETES):
        section, tables = diabetes_findings(records)
        sections.append(section)
        supplement = sorted([*supplement, *tables], key=supplement_order)
    if run.breast_cancer:
        sections.append(run.breast_cancer)
    if (section := audit(records, settings)).exhibits:
        sections.append(section)
    if supplement:
        sections.append(Section("Supplement", exhibits=tuple(supplement)))
    return (*sections, run_section(run, settings))


def _notes(run: Run, settings: Settings, sections: Sequence[Section]) -> tuple[str, ...]:
    converged = run.records.fits["converged"]
    notes = []
    if len(converged) and settings.replicates < REPLICATES:
        notes.append(
            f"These verdicts are provisional: the rules are meant for {REPLICATES} replicates, and "
            f"this run has {settings.replicates}."
        )
    if not converged.all():
        notes.append(
            f"{(~converged).sum()} of {len(converged)} networks did not converge. They are listed "
            "in tables/not_converged.csv, and left out of every mean."
        )
    notes += [f"Left out: {reason}" for section in sections for reason in section.left_out]
    return tuple(notes)
