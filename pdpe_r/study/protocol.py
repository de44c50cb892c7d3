"""The paper's settings, and the settings of one run."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal

from pdpe_r.data.frames import quoted
from pdpe_r.data.limits import check_limit, whole_number
from pdpe_r.errors import InputError
from pdpe_r.networks.engines import choose_engine
from pdpe_r.study.scenarios import PAPER_SCENARIOS, Scenario, as_scenario, read_scenarios

PAPER = "Pseudo Datasets Perturbation Effect, Scientific Reports, doi 10.1038/s41598-025-28840-7"
STUDIES = ("all", "simulation", "diabetes", "breast-cancer")
DIABETES = "diabetes"

ALPHA = 0.05
NETWORK = {"hidden": 2, "algorithm": "rprop-", "seed": 3, "scale": False}
SIMULATION_STOP = {"threshold": 0.05, "stepmax": 100_000_000}
DIABETES_STOP = {"threshold": 0.01, "stepmax": 100_000}
SHAPLEY_SAMPLES = 100
# Added to the data's seed, so that Shapley draws do not repeat the draws that made the data.
SHAPLEY_SEED_OFFSET = 10_000_000

REPLICATES, QUICK_REPLICATES = 100, 5
IML_ROWS, QUICK_IML_ROWS = 2, 1
# Above this, one scenario's seeds would run into the next one's.
MAX_REPLICATES = 99_999
MAX_STUDY_ROWS = 100_000
MIN_ROWS_PER_FEATURE = 10

ScenarioSource = Scenario | str | PathLike[str]


@dataclass(frozen=True)
class Settings:
    """Everything that decides a run's numbers. A folder belongs to one such set."""

    study: str
    quick: bool
    engine: str
    replicates: int
    # The leading rows of each data set that go through iml itself.
    iml_rows: int | Literal["all"]
    # None leaves the paper's limits in place.
    stepmax: int | None
    scenarios: tuple[Scenario, ...]

    def includes(self, study: str) -> bool:
        return self.study in ("all", study)

    def network(self, stop: dict[str, Any]) -> dict[str, Any]:
        return NETWORK | stop | ({"stepmax": self.stepmax} if self.stepmax else {})


def make_settings(
    study: str | None,
    quick: bool,
    engine: str,
    replicates: int | None,
    iml_rows: int | str | None,
    stepmax: int | None,
    scenarios: ScenarioSource | Sequence[ScenarioSource] | None,
) -> Settings:
    """Check the options and fill in their defaults."""
    study = study or ("all" if scenarios is None else "simulation")
    if study not in STUDIES:
        raise InputError(f"study must be one of {quoted(STUDIES)}, not {study!r}.")
    if study in ("all", "simulation"):
        chosen = _gather(list(PAPER_SCENARIOS) if scenarios is None else scenarios)
    elif scenarios is None:
        chosen = ()
    else:
        raise InputError(f"The {study} study takes no scenarios.")
    if replicates is None:
        replicates = QUICK_REPLICATES if quick else REPLICATES
    replicates = whole_number(replicates, "replicates", 1, MAX_REPLICATES)
    if stepmax is not None:
        stepmax = whole_number(stepmax, "stepmax", 2, 2**31 - 1)
    rows: int | Literal["all"] = "all"
    if iml_rows not in (None, "all"):
        rows = whole_number(iml_rows, "iml_rows, unless it is 'all',", 0)
    # Rows for iml are a request for R, which must not fall back to the native engine.
    engine = "r" if engine == "auto" and iml_rows else engine
    engine = choose_engine(engine, prefer_r=study != "breast-cancer").name
    if engine == "native" and iml_rows:
        raise InputError("iml runs in R: leave iml_rows out, or use the engine 'r'.")
    if iml_rows is None:
        rows = 0 if engine == "native" else QUICK_IML_ROWS if quick else IML_ROWS
    return Settings(study, bool(quick), engine, replicates, rows, stepmax, chosen)


def _gather(sources: ScenarioSource | Sequence[ScenarioSource]) -> tuple[Scenario, ...]:
    scenarios: list[Scenario] = []
    for source in sources if isinstance(sources, list | tuple) else [sources]:
        if isinstance(source, PathLike) or str(source).lower().endswith(".toml"):
            scenarios += read_scenarios(source)  # type: ignore[arg-type]
        else:
            scenarios.append(as_scenario(source))
    if not scenarios:
        raise InputError("scenarios is empty.")
    names = [scenario.name.casefold() for scenario in scenarios]
    for scenario, name in zip(scenarios, names, strict=True):
        reserved = name == DIABETES or PAPER_SCENARIOS.get(name, scenario) != scenario
        if reserved or names.count(name) > 1:
            raise InputError(f"The scenario name {scenario.name!r} is taken. Choose another.")
        least = MIN_ROWS_PER_FEATURE * scenario.features
        if scenario.n < least:
            raise InputError(
                f"Scenario {scenario.name} has n = {scenario.n}, too few to fit "
                f"{scenario.features} features. Use {least} or more."
            )
        check_limit(scenario.n, MAX_STUDY_ROWS, "rows a replicate", "Lower n.")
    return tuple(scenarios)
