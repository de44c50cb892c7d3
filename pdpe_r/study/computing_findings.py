"""The paper's claims about computing: PDPE's speed, and training that fails to converge."""

import pandas as pd

from pdpe_r.study.findings import Claim, Section, Table
from pdpe_r.study.protocol import REPLICATES, STRICT_STOP, Settings
from pdpe_r.study.records import Records


def computing_section(records: Records, settings: Settings) -> Section:
    fits, parts = records.fits, []
    if fits["converged"].any():
        parts.append(_timings(fits))
    if len(strict := fits.dropna(subset="strict_steps")):
        parts.append(_convergence(strict, settings.network(STRICT_STOP)["stepmax"]))
    tables, claims = zip(*parts, strict=True) if parts else ((), ())
    return Section("Computing", claims=claims, exhibits=tables)


def _timings(fits: pd.DataFrame) -> tuple[Table, Claim]:
    per_row = pd.DataFrame(
        {
            "pdpe": (fits["pdpe_seconds"] / fits["rows"]).where(fits["stage"] == 1),
            "shap_replay": fits["replay_seconds"] / fits["rows"],
            "pdpe_in_r": fits["r_pdpe_seconds"],
            "pdpe_in_r_one_row": fits["r_pdpe_alone_seconds"],
            "shap_iml": fits["r_iml_seconds"],
        }
    )
    times = 1000 * per_row.groupby(fits["dataset"], sort=False).median()
    ratios = (times["shap_iml"] / times["pdpe_in_r_one_row"]).dropna()
    in_r = "R was not timed."
    if len(ratios):
        in_r = (
            "The last three columns are the paper's comparison, all in R: PDPE over a whole data "
            f"set, PDPE of one row alone, and iml. iml takes {ratios.median():.2g} times as long "
            f"for one row, and {(times['shap_iml'] / times['pdpe_in_r']).median():,.0f} times as "
            "long for a data set, since it works row by row."
        )
    compiled = (times["shap_replay"] / times["pdpe"]).median()
    table = Table(
        "table_8",
        "Processor time for one row, in milliseconds",
        times.dropna(axis=1, how="all").add_suffix("_ms").reset_index(),
        f"PDPE covers all features and all pairs. {in_r} The gap is iml's, not the method's: the "
        f"replay, compiled code that returns iml's values, takes {compiled:.2g} times as long as "
        "PDPE in numpy (medians over fits).",
    )
    return table, Claim(
        "pdpe_faster",
        "PDPE takes less time than SHAP",
        "above 1",
        "iml's time for one row over PDPE's, both in R: median, range over data sets",
        ratios.median(),
        "The median is above 1. Only a run in which iml itself ran decides.",
        ratios.median() > 1,
        ratios.min(),
        ratios.max(),
    )


def _convergence(fits: pd.DataFrame, stepmax: int) -> tuple[Table, Claim]:
    threshold = STRICT_STOP["threshold"]
    slow = ~fits["converged"] | (fits["steps"] > stepmax)
    counts = (
        fits.assign(slow=slow)
        .groupby("dataset", sort=False)
        .agg(
            networks=("seed", "size"),
            median_steps=("steps", "median"),
            past_limit=("slow", "sum"),
            strict_median_steps=("strict_steps", "median"),
            strict_past_limit=("strict_failed", "sum"),
        )
    )
    table = Table(
        "convergence",
        f"The first replicates again, at a strict threshold of {threshold}",
        counts.astype({"strict_past_limit": int}).reset_index(names="scenario"),
        f"Past limit counts networks not converged after {stepmax:,} steps, at the study's own "
        "threshold and at the strict one. The paper blames this threshold with a learning rate of "
        "0.0003, but rprop- takes no learning rate.",
    )
    failed = int(fits["strict_failed"].sum())
    decides = stepmax >= STRICT_STOP["stepmax"] if failed else len(fits) >= REPLICATES
    return table, Claim(
        "strict_threshold",
        f"At a threshold of {threshold}, training can fail to converge",
        "1 or more",
        f"networks not converged after {stepmax:,} steps",
        failed,
        f"A network fails at a limit of {STRICT_STOP['stepmax']:,} steps or more. If none does, "
        f"only {REPLICATES} networks or more decide.",
        failed > 0 if decides else None,
        found=f"{failed} of {len(fits)}",
    )
