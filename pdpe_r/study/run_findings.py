"""Facts about the run itself: its fits, and what ran where."""

import pandas as pd

from pdpe_r.study import diabetes, protocol
from pdpe_r.study.findings import Section, Table
from pdpe_r.study.protocol import DIABETES, Settings
from pdpe_r.study.runner import Run


def run_section(run: Run, settings: Settings) -> Section:
    fits = run.records.fits
    versions = pd.DataFrame(run.versions.items(), columns=["software", "version"])
    software = Table("versions", "Versions", versions)
    if fits.empty:
        return Section("This run", exhibits=(software,))
    grouped = fits.assign(failed=~fits["converged"]).groupby(["dataset", "stage"], sort=False)
    counts = grouped.agg(
        fits=("seed", "size"),
        not_converged=("failed", "sum"),
        median_steps=("steps", "median"),
        most_steps=("steps", "max"),
        first_seed=("seed", "min"),
        last_seed=("seed", "max"),
    )
    tables = [
        Table("engines", "What ran where", _what_ran_where(fits, settings)),
        Table(
            "fits",
            "Networks and seeds",
            counts.astype({"most_steps": int}).reset_index(),
            "A network that does not converge is counted here, and left out of every mean.",
        ),
    ]
    failed = fits.loc[~fits["converged"], ["dataset", "stage", "replicate", "seed", "steps"]]
    if len(failed):
        frame = failed.astype({"steps": int}).reset_index(drop=True)
        tables.append(Table("not_converged", "Networks that did not converge", frame))
    if len(run.agreement):
        note = "Differences are relative for numbers above 1. One above 1e-8 stops the run."
        tables.insert(0, Table("confirmed_in_r", "What R confirmed", run.agreement, note))
    return Section("This run", tuple(_settings_in_words(settings)), exhibits=(*tables, software))


def what_r_did(run: Run, settings: Settings) -> str:
    """In a sentence or two; empty for a study that has no part in R."""
    if run.records.fits.empty:
        return ""
    if settings.engine == "r":
        return "R drew the data and fitted every network and regression."
    if not settings.confirmed:
        return "R did not run. Where it is installed, the engine 'auto' has it confirm the numbers."
    fits, count = run.repeated.fits, settings.confirmed
    if fits.empty:
        return "R confirmed no network: each met its time limit there."
    first = "replicate" if count == 1 else f"{count} replicates"
    return (
        f"R confirmed the first {first} of each data set live: {len(fits)} networks with the same "
        f"steps in neuralnet, {run.agreement['numbers'].sum():,} numbers within "
        f"{run.agreement['largest_difference'].max():.0e}, and iml on "
        f"{fits['iml_rows'].sum():,.0f} rows. The native engine did the rest."
    )


def _what_ran_where(fits: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    steps = {
        "Data and splits": "MASS::mvrnorm, rnorm, rbinom, sample",
        "Networks": "neuralnet",
        "Regressions": "glm",
        **({"Accuracy": "caret, pROC"} if settings.includes(DIABETES) else {}),
    }
    in_r = settings.engine == "r"
    where = {
        step: f"R: {tools}" if in_r else f"Python, repeating R's {tools}"
        for step, tools in steps.items()
    }
    where["PDPE and its t-test"] = "Python"
    total = int(fits.loc[fits["replay_seconds"].notna(), "rows"].sum())
    through_iml = int(fits["iml_rows"].sum())
    where["Shapley values"] = f"Python, replaying iml's draws, on all {total:,} rows"
    if through_iml:
        where["Shapley values"] = (
            f"R: iml on {through_iml:,} of {total:,} rows"
            + (", and a replay of its draws in Python on the rest" if through_iml < total else "")
            + f". On iml's rows the replay differs by at most {fits['iml_difference'].max():.1e}"
        )
    return pd.DataFrame(where.items(), columns=["step", "ran_in"])


def _settings_in_words(settings: Settings) -> list[str]:
    def network(stop: dict[str, float]) -> str:
        return "threshold {threshold:g} and stepmax {stepmax:,}".format(**settings.network(stop))

    units = " and ".join(map(str, settings.hidden or [protocol.NETWORK["hidden"]]))
    text = [
        f"Each network has {units} hidden logistic units and is trained by {{algorithm}} on "
        "cross-entropy, from set.seed({seed}). ".format(**protocol.NETWORK)
        + f"Shapley values take {protocol.SHAPLEY_SAMPLES} samples a row, from the data's seed "
        f"plus {protocol.SHAPLEY_SEED_OFFSET:,}."
    ]
    if settings.scenarios:
        text.append(f"Simulated data is fitted unscaled, with {network(protocol.SIMULATION_STOP)}.")
    if settings.includes(DIABETES):
        text.append(
            f"The diabetes data is z-scored, split {diabetes.TRAINING_SHARE:.0%} for training "
            f"within each class, and fitted with {network(protocol.DIABETES_STOP)}. "
            f"{diabetes.CREDIT}"
        )
    return text


def scenario_table(settings: Settings) -> Table:
    rows = []
    for scenario in settings.scenarios:
        terms = " ".join(
            f"{'-' if value < 0 else '+'} {f'{abs(value):g} ' if abs(value) != 1 else ''}{term}"
            for term, value in scenario.terms.items()
        )
        outcome = f"I({terms.removeprefix('+ ')} + e > 0)" if terms else "a fair coin"
        covariance = "given" if scenario.covariance else "identity"
        sizes = scenario.features, len(scenario.binary)
        rows.append((scenario.name, outcome, *sizes, covariance, scenario.n))
    columns = ["scenario", "outcome", "features", "binary", "covariance", "n"]
    note = "The noise e is standard normal. Each covariance is in study.json."
    return Table("scenarios", "Scenarios", pd.DataFrame(rows, columns=columns), note)
