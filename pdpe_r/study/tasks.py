"""A study as tasks that can run in any order, on any worker."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pdpe_r.errors import MissingDependencyError
from pdpe_r.networks.engines import choose_engine
from pdpe_r.runtime import provenance
from pdpe_r.study import side_checks
from pdpe_r.study.findings import Section
from pdpe_r.study.measuring import measure_replicate, measure_split
from pdpe_r.study.protocol import BREAST_CANCER, DIABETES, STRICT_REPLICATES, Settings
from pdpe_r.study.scenarios import PAPER_SCENARIOS, Scenario

# The subfolders for the study's own tasks, for those beside them, and for repeats of either in R.
REPLICATES, CHECKS, IN_R = "replicates", "checks", "in_r"


@dataclass(frozen=True, eq=False)
class Task:
    subfolder: str
    key: str
    measure: Callable[..., Any]
    settings: Settings
    arguments: tuple[Any, ...] = ()
    # Whether it starts R, whatever the engine.
    needs_r: bool = False

    @property
    def name(self) -> str:
        return f"{self.subfolder}/{self.key}"

    def __call__(self) -> dict[str, Any]:
        found = self.measure(self.settings, *self.arguments)
        if isinstance(found, Section):
            return {"section": found.to_dict(), "versions": provenance.record(None)["versions"]}
        engine = choose_engine("r" if self.needs_r else self.settings.engine)
        return {"fits": found, "versions": provenance.record(engine)["versions"]}


def first_stage(settings: Settings) -> Iterator[Task]:
    """The longest come first. Then replicate by replicate, so that the time left is judged well."""
    if settings.includes(BREAST_CANCER):
        yield Task(REPLICATES, BREAST_CANCER, _breast_cancer, settings)
    for number in range(1, settings.replicates + 1):
        tasks = [_replicate(settings, each, number, None) for each in settings.scenarios]
        if settings.includes(DIABETES):
            key = f"{DIABETES}_{number:03}"
            tasks[:0] = [
                Task(REPLICATES, key, measure_split, settings, (number,)),
                Task(CHECKS, f"{key}_rates", side_checks.regression_rates, settings, (number,)),
            ]
        for task in tasks:
            yield from _with_repeat(task, number)
        for scenario in settings.scenarios:
            if number <= STRICT_REPLICATES and scenario.name in PAPER_SCENARIOS:
                key, measure = f"{scenario.name}_{number:03}_strict", side_checks.strict_convergence
                yield Task(CHECKS, key, measure, settings, (scenario, number))
        if number == 1 and (settings.confirmed or settings.iml_rows):
            yield from _timings(settings)


def second_stage(settings: Settings, pairs_of: Callable[[str], Sequence[str]]) -> Iterator[Task]:
    """`pairs_of` gives the pairs that stage one selected in a scenario."""
    chosen = [(each, pairs_of(each.name)) for each in settings.scenarios if each.interactions]
    for number in range(1, settings.replicates + 1):
        for scenario, pairs in chosen:
            yield from _with_repeat(_replicate(settings, scenario, number, pairs), number)


def _replicate(
    settings: Settings, scenario: Scenario, number: int, pairs: Sequence[str] | None
) -> Task:
    key = f"{scenario.name}_{number:03}_stage{1 if pairs is None else 2}"
    return Task(REPLICATES, key, measure_replicate, settings, (scenario, number, pairs))


def _with_repeat(task: Task, number: int) -> Iterator[Task]:
    if number <= task.settings.confirmed:
        yield replace(task, subfolder=IN_R, settings=task.settings.in_r())
    yield task


def _timings(settings: Settings) -> Iterator[Task]:
    datasets: dict[str, Scenario | None] = {each.name: each for each in settings.scenarios}
    if settings.includes(DIABETES):
        datasets[DIABETES] = None
    for name, scenario in datasets.items():
        measure = side_checks.both_methods_in_r
        yield Task(CHECKS, f"{name}_001_timing", measure, settings, (scenario,), needs_r=True)


def _breast_cancer(settings: Settings) -> Section:
    try:
        from pdpe_r.study.breast_cancer import run_breast_cancer

        return run_breast_cancer(settings.quick)
    except MissingDependencyError as error:
        if settings.study == BREAST_CANCER:
            raise
        return Section("Breast cancer", left_out=(f"The breast-cancer study. {error}",))
