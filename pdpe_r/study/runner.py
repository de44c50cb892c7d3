"""Run the tasks that a folder still lacks, storing each result as it arrives."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from operator import call
from typing import Any

import pandas as pd

from pdpe_r.runtime.parallel import run_tasks
from pdpe_r.runtime.progress import progress_bar
from pdpe_r.runtime.scheduling import Workers
from pdpe_r.study.confirmation import confirm, in_time
from pdpe_r.study.findings import Section
from pdpe_r.study.folder import StudyFolder
from pdpe_r.study.measuring import Fit
from pdpe_r.study.protocol import BREAST_CANCER, Settings
from pdpe_r.study.records import FitName, Records, fit_name
from pdpe_r.study.tasks import IN_R, REPLICATES, Task, first_stage, second_stage


@dataclass(frozen=True)
class Run:
    records: Records
    breast_cancer: Section | None
    # The fits that R repeated, and how closely each part of its work agreed.
    repeated: Records
    agreement: pd.DataFrame
    # Every version of each piece of software that some task ran on.
    versions: dict[str, str]
    # Of the tasks in replicates/.
    computed: int
    resumed: int


def run_study(settings: Settings, folder: StudyFolder, workers: Workers) -> Run:
    first = list(first_stage(settings))
    # Stage two's files have the same names, whichever pairs stage one selects.
    tasks = [*first, *second_stage(settings, lambda _: ())]
    results = {task.name: found for task in tasks if (found := folder.load(task.name)) is not None}
    own = [task.name for task in tasks if task.subfolder == REPLICATES]
    resumed = sum(name in results for name in own)

    with progress_bar("Replicating", len(tasks) - len(results), workers.progress) as advance:

        def complete(stage: list[Task]) -> tuple[Records, Records, pd.DataFrame]:
            missing = [task for task in stage if task.name not in results]
            where: dict[str, Any] = {"jobs": workers.jobs, "scheduler": workers.scheduler}
            with closing(run_tasks(call, missing, **where)) as finished:
                for position, result in finished:
                    results[missing[position].name] = result
                    # What was left out is tried again next time, when its packages may be there.
                    if not result.get("section", {}).get("left_out"):
                        folder.store(missing[position].name, result)
                    advance(detail=f"{len(results)} of {len(tasks)} tasks")
            done.extend(stage)
            fits = _fits((task for task in done if task.subfolder != IN_R), results)
            repeats = _fits((task for task in done if task.subfolder == IN_R), results)
            in_r = in_time(fits, repeats.values())
            return Records(fits.values()), Records(in_r), confirm(fits, in_r)

        done: list[Task] = []
        records, repeated, agreement = complete(first)
        if second := list(second_stage(settings, records.selected_pairs)):
            records, repeated, agreement = complete(second)

    section = results.get(f"{REPLICATES}/{BREAST_CANCER}", {}).get("section")
    return Run(
        *(records, Section.from_dict(section) if section else None, repeated, agreement),
        _merged_versions([results[task.name]["versions"] for task in tasks]),
        computed=len(own) - resumed,
        resumed=resumed,
    )


def _fits(tasks: Iterable[Task], results: dict[str, Any]) -> dict[FitName, Fit]:
    """Each fit, with the fields that all its tasks give it."""
    fits: dict[FitName, Fit] = {}
    for task in tasks:
        for fit in results[task.name].get("fits", ()):
            fits.setdefault(fit_name(fit), {}).update(fit)
    return fits


def _merged_versions(of_each_task: list[dict[str, str]]) -> dict[str, str]:
    table = pd.DataFrame(of_each_task)
    return {str(name): ", ".join(sorted(set(seen.dropna()))) for name, seen in table.items()}
