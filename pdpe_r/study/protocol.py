"""The paper's settings, and the settings of one run."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from os import PathLike
from typing import Any, Literal, Self

from pdpe_r.data.frames import quoted
from pdpe_r.data.limits import check_limit, whole_number
from pdpe_r.errors import InputError
from pdpe_r.networks.engines import choose_engine
from pdpe_r.networks.training import above_zero, read_hidden
from pdpe_r.runtime.dialect import option
from pdpe_r.study.scenarios import PAPER_SCENARIOS, Scenario, as_scenario, read_scenarios

PAPER = "Pseudo Datasets Perturbation Effect, Scientific Reports, doi 10.1038/s41598-025-28840-7"
STUDIES = ("all", "simulation", "diabetes", "breast-cancer")
DIABETES, BREAST_CANCER = "diabetes", "breast-cancer"

ALPHA = 0.05
NETWORK = {"hidden": 2, "algorithm": "rprop-", "seed": 3, "scale": False}
SIMULATION_STOP = {"threshold": 0.05, "stepmax": 100_000_000}
DIABETES_STOP = {"threshold": 0.01, "stepmax": 100_000}
# Where the paper's Limitations say that training fails. The step limit is neuralnet's default.
STRICT_STOP = {"threshold": 0.01, "stepmax": 100_000}
STRICT_REPLICATES = 20
SHAPLEY_SAMPLES = 100
# Added to the data's seed, so that Shapley draws do not repeat the draws that made the data.
SHAPLEY_SEED_OFFSET = 10_000_000

REPLICATES, QUICK_REPLICATES = 100, 5
CONFIRMED, QUICK_CONFIRMED = 2, 1
IML_ROWS, QUICK_IML_ROWS = 2, 1
# Above this, one scenario's seeds would run into the next one's.
MAX_REPLICATES = 99_999
MAX_STUDY_ROWS = 100_000
MIN_ROWS_PER_FEATURE = 10

ScenarioSource = Scenario | str | PathLike[str]


@dataclass(frozen=True)
class Settings:
    """One run's choices, checked."""

    study: str
    quick: bool
    engine: str
    replicates: int
    # The leading rows of each data set that go through iml itself.
    iml_rows: int | Literal["all"]
    scenarios: tuple[Scenario, ...]
    # None leaves the paper's value in place.
    stepmax: int | None = None
    threshold: float | None = None
    hidden: tuple[int, ...] | None = None
    # The leading replicates that R repeats beside the native engine.
    confirmed: int = 0

    def includes(self, study: str) -> bool:
        return self.study in ("all", study)

    @property
    def departures(self) -> dict[str, Any]:
        """The network's settings that replace the paper's."""
        chosen = {"hidden": self.hidden, "threshold": self.threshold, "stepmax": self.stepmax}
        return {name: value for name, value in chosen.items() if value is not None}

    def network(self, stop: dict[str, Any]) -> dict[str, Any]:
        return NETWORK | stop | self.departures

    def in_r(self) -> Self:
        return replace(self, engine="r", iml_rows=QUICK_IML_ROWS if self.quick else IML_ROWS)

    def identity(self) -> dict[str, Any]:
        """All that decides the numbers. A folder belongs to one such set."""
        return {name: value for name, value in asdict(self).items() if name != "confirmed"}


def make_settings(
    study: str | None = None,
    quick: bool = False,
    replicates: int | None = None,
    scenarios: ScenarioSource | Sequence[ScenarioSource] | None = None,
    stepmax: int | None = None,
    threshold: float | None = None,
    hidden: int | Sequence[int] | None = None,
) -> Settings:
    """Check the options and fill in their defaults, for the native engine."""
    study = study or ("all" if scenarios is None else "simulation")
    if study not in STUDIES:
        raise InputError(f"study must be one of {quoted(STUDIES)}, not {study!r}.")
    if study in ("all", "simulation"):
        chosen = _gather(list(PAPER_SCENARIOS) if scenarios is None else scenarios)
    elif scenarios is None:
        chosen = ()
    else:
        raise InputError(f"The {study} study takes no scenarios.")
    if study == BREAST_CANCER and (threshold, hidden) != (None, None):
        raise InputError(
            f"{option('threshold')} and {option('hidden')} set neuralnet's networks, and the "
            f"{study} study has none."
        )
    if replicates is None:
        replicates = QUICK_REPLICATES if quick else REPLICATES
    return Settings(
        *(study, bool(quick), "native"),
        replicates=whole_number(replicates, "replicates", 1, MAX_REPLICATES),
        iml_rows=0,
        scenarios=chosen,
        stepmax=None if stepmax is None else whole_number(stepmax, "stepmax", 2, 2**31 - 1),
        threshold=None if threshold is None else above_zero(threshold, "threshold"),
        hidden=None if hidden is None else read_hidden(hidden) or (0,),
    )


def on_engine(
    settings: Settings, engine: str, iml_rows: int | str | None, begun_in_r: bool = False
) -> Settings:
    """With R at hand, "auto" has it confirm the native engine, or go on with a study begun in R."""
    rows: int | Literal["all"] = "all"
    if iml_rows not in (None, "all"):
        rows = whole_number(iml_rows, "iml_rows, unless it is 'all',", 0)
    # Rows for iml are a request for R, which must not fall back to the native engine.
    engine = "r" if engine == "auto" and iml_rows else engine
    if choose_engine(engine, prefer_r=settings.study != BREAST_CANCER).name == "native":
        if iml_rows:
            raise InputError(
                f"iml runs in R: leave {option('iml_rows')} out, or use {option('engine', 'r')}."
            )
        return settings
    if iml_rows is not None:
        return replace(settings, engine="r", iml_rows=rows)
    if engine == "r" or begun_in_r:
        return settings.in_r()
    confirmed = QUICK_CONFIRMED if settings.quick else CONFIRMED
    return replace(settings, confirmed=min(confirmed, settings.replicates))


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
