"""Facts about the run itself: its timings, its fits, and what ran where."""

import pandas as pd

from pdpe_r.study import diabetes, protocol
from pdpe_r.study.findings import Claim, Section, Table
from pdpe_r.study.protocol import DIABETES, Settings
from pdpe_r.study.records import Records
from pdpe_r.study.runner import Run


def timings(records: Records) -> tuple[Table, Claim]:
    """Table 8, and the claim that PDPE is the faster."""
    fits = records.fits
    pdpe = (fits["pdpe_seconds"] / fits["rows"]).where(fits["stage"] == 1)
    per_row = pd.DataFrame(
        {
            "pdpe": pdpe,
            "shap_iml": fits["iml_seconds"] / fits["iml_rows"],
            "shap_replay": fits["replay_seconds"] / fits["rows"],
        }
    )
    used_iml = per_row["shap_iml"].notna().any()
    table = 1000 * per_row.groupby(fits["dataset"], sort=False).median()
    ratios = (table["shap_iml"] / table["pdpe"]).dropna()
    ratio = ratios.median()
    return (
        Table(
            "table_8",
            "Processor time for one row, in milliseconds",
            table.dropna(axis=1, how="all").add_suffix("_ms").reset_index(),
            "Medians over fits. PDPE runs in numpy and covers all features and all pairs. The "
            "replay is compiled code that returns iml's values"
            + (", and iml's time includes its set-up." if used_iml else "; iml did not run."),
            main=True,
        ),
        Claim(
            "pdpe_faster",
            "PDPE takes less time than SHAP",
            "",
            "time of iml over PDPE's: median, range over data sets",
            ratio,
            "The median is above 1. Only a run in which iml itself ran decides.",
            ratio > 1,
            ratios.min(),
            ratios.max(),
        ),
    )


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
    return Section("This run", tuple(_settings_in_words(settings)), exhibits=(*tables, software))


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

    text = [
        "Each network has one layer of {hidden} logistic units and is trained by {algorithm} on "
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
