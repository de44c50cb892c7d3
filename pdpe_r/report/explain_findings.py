"""A run's results in plain words and in tables for people."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from pdpe_r.data.account import Account
from pdpe_r.data.features import Feature
from pdpe_r.data.labels import label_text
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.text import format_number, format_p
from pdpe_r.results.units import Units, interval_name, units_of

if TYPE_CHECKING:
    from pdpe_r.attribution.comparison import Comparison

MOST_FINDINGS = 10
MOST_PAIRS = 10
QUALITY_HEADINGS = {"auc": "AUC", "brier": "Brier score", "r_squared": "R²", "rmse": "RMSE"}


@dataclass(frozen=True)
class Finding:
    """Such as "+10 years of age", "+4.1 points of probability", "95% interval +2.0 to +6.1"."""

    move: str
    change: str
    interval: str
    # Whether the interval holds 0.
    unclear: bool

    def __str__(self) -> str:
        return f"{self.move}: {', '.join(filter(None, (self.change, self.interval)))}"


def effect_findings(result: EffectTables, step_units: Mapping[str, str]) -> list[Finding]:
    """The largest effects, with those whose interval excludes 0 first."""
    units, features = units_of(result), {feature.name: feature for feature in result.features}
    findings = [
        Finding(
            _move(features[row.feature], row.contrast, step_units.get(row.feature)),
            f"{units.number(row.estimate)} {units.suffix}",
            _interval(result, units, row.conf_low, row.conf_high),
            row.conf_low <= 0 <= row.conf_high,
        )
        for row in _by_size(result.overall.effects).itertuples()
    ]
    return sorted(findings, key=lambda finding: finding.unclear)[:MOST_FINDINGS]


def _move(feature: Feature, contrast: str, unit: str | None) -> str:
    if feature.kind != "continuous":
        return f"{feature.name} {contrast}"
    step = format_number(feature.step, 3 if feature.step_is_sd else 6, signed=True)
    name = f"{unit} of {feature.name}" if unit else f"in {feature.name}"
    return f"{step} {name}{' (1 SD)' * feature.step_is_sd}"


def _interval(result: EffectTables, units: Units, low: float, high: float) -> str:
    limits = units.interval(low, high)
    return f"{interval_name(result)} {limits}" if limits else ""


def _by_size(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("estimate", key=abs, ascending=False, kind="stable")


def interaction_findings(result: EffectTables) -> list[str]:
    table, units = result.overall.interactions, units_of(result)
    pairs = _by_size(table).drop_duplicates(["feature_1", "feature_2"])
    tested = pairs["p_adjusted"].notna().sum()
    if not tested:
        return ["No pair of features could be tested for interaction."] * bool(len(pairs))
    flagged = pairs[pairs["flagged"]].sort_values("p_value", kind="stable")
    if flagged.empty:
        return [
            f"The data show no interaction in the {tested:,} tested pair{'s' * int(tested > 1)}, "
            "after adjusting for their number. A weak one may still exist."
        ]
    sentences = []
    for row in flagged.head(MOST_PAIRS).itertuples():
        p = f"= {format_p(row.p_adjusted)}".replace("= <", "< ")
        sentences.append(
            f"{row.feature_1} and {row.feature_2} interact in the data (adjusted p {p}). "
            f"The effect of {row.feature_1} {row.contrast_1} shifts by "
            f"{units.number(row.estimate)} {units.suffix} with {row.feature_2} {row.contrast_2}."
        )
    rest = len(flagged) - len(sentences)
    return sentences + [f"{rest:,} more pairs interact; see interactions.csv."] * bool(rest)


def effects_table(result: EffectTables, units: Units) -> pd.DataFrame:
    effects = result.effects
    if "group" in effects:  # A feature's subgroups go side by side.
        effects = effects.iloc[
            effects.groupby("group", sort=False).cumcount().argsort(kind="stable")
        ]
    else:
        effects = _by_size(effects)
    table = _group_column(result, effects) | {
        "Feature": effects["feature"],
        "Move": effects["contrast"],
        "Effect": effects["estimate"].map(units.number),
        interval_name(result): list(map(units.interval, effects["conf_low"], effects["conf_high"])),
        "Model's own": effects.get("model_estimate", effects["estimate"] * np.nan).map(
            units.number
        ),
        "Relative": effects["relative"].map(_signed_share, na_action="ignore"),
        "Mean size": effects["mean_absolute"].map(units.number).str.lstrip("+"),
        "Out of range": effects["extrapolated"].map("{:.0%}".format),
    }
    return _without_blank_columns(table | ({"Rows": effects["rows"]} if "group" in effects else {}))


def interactions_table(result: EffectTables) -> pd.DataFrame:
    """Every flagged pair, and the best supported of the rest."""
    pairs, units = _by_size(result.interactions), units_of(result)
    pairs = pairs.sort_values("p_value", kind="stable")
    names = [name for name in ("group", "feature_1", "feature_2") if name in pairs]
    pairs = pairs[pairs["flagged"] | ~pairs.duplicated(names)]
    pairs = pairs.head(pairs["flagged"].sum() + MOST_PAIRS).head(20 * MOST_PAIRS)
    levelled = {feature.name for feature in result.features if feature.kind == "categorical"}

    def named(feature: Hashable, contrast: str) -> str:
        return f"{feature} {contrast}" if feature in levelled else str(feature)

    return _without_blank_columns(
        _group_column(result, pairs)
        | {
            "Feature": list(map(named, pairs["feature_1"], pairs["contrast_1"])),
            "With": list(map(named, pairs["feature_2"], pairs["contrast_2"])),
            "Contrast": pairs["estimate"].map(units.number),
            "p": pairs["p_value"].map(format_p, na_action="ignore"),
            "Adjusted p": pairs["p_adjusted"].map(format_p, na_action="ignore"),
            "Interacts": pairs["flagged"].where(pairs["p_adjusted"].notna()),
        }
    )


def _group_column(result: EffectTables, table: pd.DataFrame) -> dict[str, object]:
    return {f"By {result.record['by']}": table["group"].map(label_text)} if "group" in table else {}


def _without_blank_columns(columns: Mapping[str, object]) -> pd.DataFrame:
    table = pd.DataFrame(columns)
    return table.loc[:, (table.notna() & (table != "")).any()]


def quality_table(quality: pd.DataFrame) -> pd.DataFrame:
    table = quality.assign(model=quality["model"].replace("model", "this model").str.capitalize())
    for score in quality.columns.drop("model"):
        table[score] = table[score].map(format_number if score == "rmse" else "{:.3f}".format)
    return table.rename(columns=lambda name: QUALITY_HEADINGS.get(name, name.capitalize()))


def comparison_table(comparison: "Comparison") -> pd.DataFrame:
    table = comparison.table.set_index("feature").sort_values("pdpe", key=abs, ascending=False)
    shares = table.map(_signed_share, na_action="ignore").rename(columns=dict(comparison.labels))
    return shares.reset_index(names="Feature")


def agreement_table(comparison: "Comparison") -> pd.DataFrame:
    agreement = comparison.agreement
    return pd.DataFrame(
        {
            "Method": agreement["method_1"].map(comparison.labels),
            "With": agreement["method_2"].map(comparison.labels),
            "Same sign": agreement["same_sign"].map("{:.0%}".format, na_action="ignore"),
            "Rank correlation": agreement["rank_correlation"].map(
                "{:.2f}".format, na_action="ignore"
            ),
            "Same top feature": agreement["same_top"],
        }
    )


def _signed_share(share: float) -> str:
    return f"{share:+z.0%}".replace("-", "−")


def columns_table(result: EffectTables, account: Account) -> pd.DataFrame:
    settings = result.record
    roles = {settings["outcome"]: "outcome"}
    if result.positive is not None:
        roles[settings["outcome"]] += f", positive class {label_text(result.positive)}"
    for feature in result.features:
        role: str = feature.kind
        if feature.levels:
            role += f", reference {label_text(feature.levels[0])}"
        if len(feature.columns) > 1:
            role = f"a level of {feature.name}"
        roles |= dict.fromkeys(feature.columns, role)
    reasons = {str(name): why for name, why in result.excluded.items()} | account.left_out
    roles |= {name: "left out" if name in account.left_out else "not moved" for name in reasons}
    return _without_blank_columns(
        {
            "Column": list(roles),
            "Label": [account.labels.get(name, "") for name in roles],
            "Read as": list(roles.values()),
            "Missing": pd.Series([account.missing.get(name) for name in roles], dtype=object),
            "Notes": [
                "; ".join(filter(None, [reasons.get(name), *account.readings_of(name)[:6]]))
                for name in roles
            ],
        }
    )


def rows_table(result: EffectTables, account: Account) -> pd.DataFrame:
    counts = {
        "In the file": account.rows,
        **{f"Left out: {reason}": count for reason, count in account.rows_left_out.items()},
        "Used": result.record["rows"],
    }
    return pd.DataFrame({"Rows": list(counts), "Count": list(counts.values())})
