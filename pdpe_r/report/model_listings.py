"""The tables on the model itself: its quality, and other methods' view of it."""

from typing import TYPE_CHECKING

import pandas as pd

from pdpe_r.report.document import Listing, ListingDraft
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.names import names_of
from pdpe_r.results.text import format_fixed, format_number, format_share, with_interval
from pdpe_r.results.wording import level

if TYPE_CHECKING:
    from pdpe_r.attribution.comparison import Comparison

SCORES = {
    "brier": "Brier score",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "r_squared": "R²",
}


def quality_listing(result: EffectTables, quality: pd.DataFrame) -> Listing:
    draft, settings = ListingDraft("Model"), result.record
    for row in quality.to_dict("records"):
        line = {f"AUC ({level(result)} CI)": headline_score(row)} if "auc" in row else {}
        line |= {name: _score(row[key]) for key, name in SCORES.items() if key in row}
        line |= {"RMSE": format_number(row["rmse"])} if "rmse" in row else {}
        draft.add("This model" if row["model"] == "model" else row["model"].capitalize(), line)
    design = settings.get("study_design", {})
    return draft.finish(
        "Prediction of held-out rows",
        "Each row was predicted by a fit that had not seen it.",
        "AUC, area under the ROC curve. A lower Brier score is better. Accuracy, sensitivity and "
        "specificity cut the probability at 0.5." * ("auc" in quality),
        "Scores are for the event by the horizon, weighted to allow for censoring."
        * bool(settings["horizon"]),
        "Scores use the sampling weights." * settings["weighted"],
        "They are from the first imputed data set." * ("imputation" in design),
    )


def headline_score(row: dict) -> str:
    if "auc" in row:
        return with_interval(_score, row["auc"], row["auc_low"], row["auc_high"])
    return _score(row["r_squared"])


def _score(value: float) -> str:
    return format_fixed(value, 3)


def comparison_listing(result: EffectTables, comparison: "Comparison") -> Listing:
    table = comparison.table.set_index("feature").sort_values("pdpe", key=abs, ascending=False)
    shares = table.map(format_share).rename(names_of(result)).rename(columns=comparison.labels)
    differs = result.record["weighted"] or result.record["scale"] == "log-odds"
    note = "Unlike the effects above, this comparison is unweighted and on the response scale."
    notes = [*[note] * differs, *comparison.notes]
    return Listing("Relative importance by method", shares.reset_index(names="Feature"), notes)


def agreement_listing(comparison: "Comparison") -> Listing:
    agreement = comparison.agreement
    table = {
        "Method": agreement["method_1"].map(comparison.labels),
        "With": agreement["method_2"].map(comparison.labels),
        "Same sign": agreement["same_sign"].map("{:.0%}".format, na_action="ignore"),
        "Rank correlation": [format_fixed(value, 2) for value in agreement["rank_correlation"]],
        "Same top feature": agreement["same_top"],
    }
    return Listing("Agreement between methods", pd.DataFrame(table))
