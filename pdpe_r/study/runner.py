"""Run the tasks that a folder still lacks, storing each result as it arrives."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from operator import call
from typing import Any

import pandas as pd

from pdpe_r.errors import MissingDependencyError
from pdpe_r.networks.engines import choose_engine
from pdpe_r.runtime import provenance
from pdpe_r.runtime.parallel import run_tasks
from pdpe_r.runtime.progress import progress_bar
from pdpe_r.study import measuring
from pdpe_r.study.findings import Section
from pdpe_r.study.folder import StudyFolder
from pdpe_r.study.protocol import DIABETES, Settings
from pdpe_r.study.records import Records
from pdpe_r.study.scenarios import Scenario

BREAST_CANCER = "breast-cancer"

# Each task by its key, which also names its file.
Tasks = dict[str, Callable[[], dict[str, Any]]]


@dataclass(frozen=True)
class Run:
    records: Records
    breast_cancer: Section | None
    # Every version of each piece of software that some task ran on.
    versions: dict[str, str]
    computed: int
    resumed: int


def run_study(
    settings: Settings,
    folder: StudyFolder,
    jobs: int | None,
    scheduler: str | None,
    progress: bool | None,
) -> Run:
    numbers = range(1, settings.replicates + 1)
    two_staged = [scenario for scenario in settings.scenarios if scenario.interactions]
    first: Tasks = {}
    if settings.includes(BREAST_CANCER):
        first[BREAST_CANCER] = partial(_breast_cancer, settings)
    # Replicate by replicate, so that the time left is judged from a fair mix of tasks.
    for number in numbers:
        if settings.includes(DIABETES):
            first[f"{DIABETES}_{number:03}"] = partial(
                _fits, measuring.measure_split, settings, number
            )
        for scenario in settings.scenarios:
            first |= _replicate_task(settings, scenario, number, None)

    keys = [*first, *(_key(scenario, number, 2) for scenario in two_staged for number in numbers)]
    results = {key: result for key in keys if (result := folder.load(key)) is not None}
    resumed = len(results)

    with progress_bar("Replicating", len(keys) - resumed, progress) as advance:

        def complete(tasks: Tasks) -> Records:
            missing = [key for key in tasks if key not in results]
            work = [tasks[key] for key in missing]
            with closing(run_tasks(call, work, jobs=jobs, scheduler=scheduler)) as finished:
                for position, result in finished:
                    key = missing[position]
                    results[key] = result
                    # What was left out is tried again next time, when its packages may be there.
                    if not result.get("section", {}).get("left_out"):
                        folder.store(key, result)
                    advance(detail=f"{len(results)} of {len(keys)} tasks")
            return Records(fit for key in keys for fit in results.get(key, {}).get("fits", ()))

        records = complete(first)
        second: Tasks = {}
        for scenario in two_staged:
            pairs = records.selected_pairs(scenario.name)
            for number in numbers:
                second |= _replicate_task(settings, scenario, number, pairs)
        if second:
            records = complete(second)

    section = results.get(BREAST_CANCER, {}).get("section")
    return Run(
        records,
        Section.from_dict(section) if section else None,
        _merged_versions([results[key]["versions"] for key in keys]),
        computed=len(keys) - resumed,
        resumed=resumed,
    )


def _key(scenario: Scenario, number: int, stage: int) -> str:
    return f"{scenario.name}_{number:03}_stage{stage}"


def _replicate_task(
    settings: Settings, scenario: Scenario, number: int, pairs: list[str] | None
) -> Tasks:
    task = partial(_fits, measuring.measure_replicate, settings, scenario, number, pairs)
    return {_key(scenario, number, 1 if pairs is None else 2): task}


def _fits(measure: Callable[..., Any], settings: Settings, *arguments: Any) -> dict[str, Any]:
    fits = measure(settings, *arguments)
    return {"fits": fits, "versions": provenance.record(choose_engine(settings.engine))["versions"]}


def _breast_cancer(settings: Settings) -> dict[str, Any]:
    try:
        from pdpe_r.study.breast_cancer import run_breast_cancer

        section = run_breast_cancer(settings.quick)
    except MissingDependencyError as error:
        if settings.study == BREAST_CANCER:
            raise
        section = Section("Breast cancer", left_out=(f"The breast-cancer study. {error}",))
    return {"section": section.to_dict(), "versions": provenance.record(None)["versions"]}


def _merged_versions(of_each_task: list[dict[str, str]]) -> dict[str, str]:
    table = pd.DataFrame(of_each_task)
    return {str(name): ", ".join(sorted(set(seen.dropna()))) for name, seen in table.items()}
