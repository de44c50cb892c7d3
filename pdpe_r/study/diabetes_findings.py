"""The diabetes analysis: one split in full, as in the paper, and its claims over all splits."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from pdpe_r.study import diabetes
from pdpe_r.study.findings import Chart, Claim, Section, Table, chart_frame
from pdpe_r.study.protocol import DIABETES
from pdpe_r.study.records import CHANGES, METHODS, PARTS, RATES, Records, of, t_quantile
from pdpe_r.study.simulation_claims import NEAR, SHAP
from pdpe_r.study.simulation_exhibits import METHOD_NAMES, RELATIVE_AXIS

PUBLISHED_RATES = {
    "training_accuracy": 80.03,
    "training_sensitivity": 70.12,
    "training_specificity": 85.33,
    "test_accuracy": 75.32,
    "test_sensitivity": 70.37,
    "test_specificity": 78.00,
}
PUBLISHED_FLAGGED, PAIRS = 20, 28
PUBLISHED_TERMS = ["Pregnancies:Age", "Insulin:DiabetesPedigreeFunction"]


def diabetes_findings(records: Records) -> tuple[Section, list[Table]]:
    """The section of the main text, and the tables of the supplement."""
    relative = records.scores(DIABETES, relative=True)
    descriptives = diabetes.corrected_diabetes().describe().T.drop(columns="count")
    supplement = [
        Table(
            "table_s1",
            "The diabetes data, after impossible zeros are replaced",
            descriptives.set_axis(["mean", "sd", "min", "q1", "median", "q3", "max"], axis=1)
            .rename_axis("feature")
            .reset_index(),
            diabetes.CREDIT,
        )
    ]
    if relative.empty:
        reason = "The diabetes tables and claims: no split converged in both stages."
        return Section("Diabetes", left_out=(reason,)), supplement

    splits, shown = _splits(records), int(relative["replicate"].min())
    terms, pairs, screen = (
        frame[frame["replicate"] == shown]
        for frame in (relative, of(records.pairs, DIABETES), of(records.screen, DIABETES))
    )
    one = splits.set_index("split").loc[shown]
    text = (
        f"Split {shown} is shown in full, as the first on which both networks converge. Stage one "
        f"flags {one['flagged']} of {len(pairs)} pairs: "
        f"{', '.join(pairs.loc[pairs['flagged'], 'pair']) or 'none'}.",
        f"The regression keeps these terms for stage two: {one['kept'] or 'none'}.",
        "The paper gives no seed for its one split, so its numbers are compared with the spread "
        f"over {len(splits)} splits.",
    )
    rates = [{"rows": part} | {rate: one[f"{part}_{rate}"] for rate in RATES} for part in PARTS]
    kept = _kept_counts(records)
    exhibits = (
        Table(
            "diabetes_accuracy",
            f"Diabetes, split {shown}, stage one: the network's accuracy",
            pd.DataFrame(rates),
            main=True,
        ),
        Table(
            "table_9",
            f"Diabetes, split {shown}, stage two: change in probability, and relative importance",
            terms[["term", *CHANGES, *METHODS]].reset_index(drop=True),
            "The first two columns are changes in probability for +1 SD. The last three are "
            "relative importance, with SHAP under the summary inferred for the paper.",
            main=True,
        ),
        Chart(
            "figure_16",
            f"Diabetes, split {shown}, stage two: relative importance",
            chart_frame(terms.set_index("term"), METHOD_NAMES),
            RELATIVE_AXIS,
        ),
        Table(
            "diabetes_terms",
            f"Diabetes: how often each product is kept, in {len(splits)} splits",
            kept.rename("splits").reset_index().assign(in_paper=kept.index.isin(PUBLISHED_TERMS)),
            main=True,
        ),
    )
    supplement += [
        Table(
            "table_s6",
            f"Diabetes, split {shown}, stage one: the paper's test of each pair",
            pairs[["pair", "joint", "contrast", "t", "p", "flagged"]].reset_index(drop=True),
        ),
        Table(
            "table_s7",
            f"Diabetes, split {shown}: regression on the features and all flagged products",
            screen[["term", "coefficient", "std_error", "p", "kept"]].reset_index(drop=True),
        ),
        Table("diabetes_splits", "Diabetes: every split whose first network converged", splits),
    ]
    claims = (*_printed_numbers(splits), _kept_claim(kept, len(splits)), *_agreement(relative))
    return Section("Diabetes", text, claims, exhibits), supplement


def _splits(records: Records) -> pd.DataFrame:
    fits = of(records.fits, DIABETES).query("stage == 1 and converged").set_index("replicate")
    kept = of(records.screen, DIABETES).query("kept").groupby("replicate")["term"].agg(", ".join)
    return (
        fits[[f"{part}_{rate}" for part in PARTS for rate in RATES]]
        .assign(flagged=of(records.pairs, DIABETES).groupby("replicate")["flagged"].sum())
        .assign(kept=kept.reindex(fits.index, fill_value=""))
        .reset_index(names="split")
    )


def _kept_counts(records: Records) -> pd.Series:
    kept = of(records.screen, DIABETES).query("kept").groupby("term").size()
    return kept.sort_values(ascending=False, kind="stable")


def _printed_numbers(splits: pd.DataFrame) -> Iterator[Claim]:
    def compared(name: str, what: str, printed: str, ours: pd.Series, most: int) -> Claim:
        half = t_quantile(len(ours)) * ours.std() * np.sqrt(1 + 1 / len(ours))
        low, high = np.clip([ours.mean() - half, ours.mean() + half], 0, most)
        return Claim(
            f"diabetes_{name}",
            f"Diabetes: {what}",
            printed,
            "mean, 95% prediction interval for one split",
            ours.mean(),
            "The paper's value lies in the interval.",
            None if np.isnan(half) else low <= float(printed) <= high,
            low,
            high,
        )

    for name, value in PUBLISHED_RATES.items():
        what = f"{name.replace('_', ' ')}, %"
        yield compared(name, what, f"{value:.2f}", 100 * splits[name], 100)
    what = f"pairs flagged, of {PAIRS}"
    yield compared("flagged", what, str(PUBLISHED_FLAGGED), splits["flagged"], PAIRS)


def _kept_claim(kept: pd.Series, splits: int) -> Claim:
    counts = kept.reindex(PUBLISHED_TERMS, fill_value=0)
    rival = max(kept.drop(PUBLISHED_TERMS, errors="ignore"), default=0)
    return Claim(
        "diabetes_terms",
        "Diabetes: the products kept for stage two",
        ", ".join(PUBLISHED_TERMS),
        f"splits, of {splits}, that keep the rarer of the two",
        int(counts.min()),
        f"Both are kept more often than any other product (here at most {rival} splits).",
        counts.min() > rival,
    )


def _agreement(relative: pd.DataFrame) -> Iterator[Claim]:
    def over_splits(key: str, statement: str, what: str, rule: str, ours: pd.Series) -> Claim:
        low, median, high = ours.quantile([0.025, 0.5, 0.975])
        word, limit = rule.split()
        return Claim(
            f"diabetes_{key}",
            f"Diabetes: {statement}",
            "",
            f"{what}: median, central 95% of splits",
            median,
            f"The median is {rule}.",
            median < float(limit) if word == "below" else median > float(limit),
            low,
            high,
        )

    split = relative["replicate"]

    def gap(one: str, other: str) -> pd.Series:
        return (relative[one] - relative[other]).abs().groupby(split).mean()

    ranks = relative[["regression", "pdpe"]].abs().groupby(split).rank()
    yield over_splits(
        "tracks",
        "the network's changes in probability track the regression's",
        "mean gap over terms",
        f"below {NEAR}",
        gap(*CHANGES),
    )
    yield over_splits(
        "pdpe_closer",
        f"PDPE is closer to the regression than {SHAP} is",
        "PDPE's mean gap in relative importance, over SHAP's",
        "below 1",
        gap("pdpe", "regression") / gap("shap", "regression"),
    )
    yield over_splits(
        "ranks",
        "PDPE's ranks are consistent with the regression's",
        "rank correlation",
        "above 0.9",
        ranks["pdpe"].groupby(split).corr(ranks["regression"]),
    )
