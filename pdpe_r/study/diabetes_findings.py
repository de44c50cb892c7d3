"""The diabetes analysis: one split in full, as in the paper, and the spread over all splits."""

import pandas as pd

from pdpe_r.study import diabetes
from pdpe_r.study.diabetes_claims import PUBLISHED_RATES, PUBLISHED_TERMS, diabetes_claims
from pdpe_r.study.findings import Chart, Section, Table, chart_frame
from pdpe_r.study.protocol import DIABETES
from pdpe_r.study.records import (
    CHANGES,
    METHODS,
    NETWORK_RATES,
    PARTS,
    RATES,
    Records,
    of,
    summarise,
)
from pdpe_r.study.simulation_exhibits import METHOD_NAMES, RELATIVE_AXIS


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
        ),
        _both_models(records),
        Table(
            "table_9",
            f"Diabetes, split {shown}, stage two: change in probability, and relative importance",
            terms[["term", *CHANGES, *METHODS]].reset_index(drop=True),
            "The first two columns are changes in probability for +1 SD. The last three are "
            "relative importance, with SHAP under the summary inferred for the paper.",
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
    return Section("Diabetes", text, diabetes_claims(records, splits, kept), exhibits), supplement


def _splits(records: Records) -> pd.DataFrame:
    fits = of(records.fits, DIABETES).query("stage == 1 and converged").set_index("replicate")
    kept = of(records.screen, DIABETES).query("kept").groupby("replicate")["term"].agg(", ".join)
    return (
        fits[NETWORK_RATES]
        .assign(flagged=of(records.pairs, DIABETES).groupby("replicate")["flagged"].sum())
        .assign(kept=kept.reindex(fits.index, fill_value=""))
        .reset_index(names="split")
    )


def _both_models(records: Records) -> Table:
    fits = of(records.fits, DIABETES).query("stage == 1 and converged")
    rates = pd.concat(
        pd.DataFrame(
            {"rate": name, "network": fits[name], "regression": fits[f"regression_{name}"]}
        )
        for name in NETWORK_RATES
    ).eval("difference = network - regression")
    table = summarise(rates, "rate", ["network", "regression", "difference"])
    table.insert(0, "published_network", pd.Series(PUBLISHED_RATES) / 100)
    return Table(
        "diabetes_models",
        f"Diabetes, stage one: the network beside the logistic regression, over {len(fits)} splits",
        table.rename(lambda name: name.replace("_", " ").replace("auc", "AUC")).reset_index(),
        "Means with 95% t intervals, which cover the choice of split and not of patients. The "
        "paper rates both models, but its text gives only the network's figures, for one split.",
    )


def _kept_counts(records: Records) -> pd.Series:
    kept = of(records.screen, DIABETES).query("kept").groupby("term").size()
    return kept.sort_values(ascending=False, kind="stable")
