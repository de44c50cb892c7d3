"""An estimation in words: its summary, its notes and its methods paragraph."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from pdpe_r.data.frames import quoted
from pdpe_r.results import study_design, wording
from pdpe_r.results.data_tables import FIXED_IN_SUBGROUP, NOT_CORRECTED
from pdpe_r.results.estimation_tables import EstimationTables
from pdpe_r.results.names import names_of
from pdpe_r.results.text import listed
from pdpe_r.results.wording import MOST_ROWS, paragraph, quantity, text_table

INTERVAL = ["estimate", "conf_low", "conf_high"]
MOST_NAMED = 30


def summary(result: EstimationTables) -> str:
    settings, effects = result.record, result.effects
    group = ["group"] if "group" in effects else []
    columns = ["feature", "contrast", *INTERVAL, "p_value", "ratio", "model_estimate"]
    parts = [
        paragraph(
            f"Estimated from {settings['rows']:,} rows: mean change in {quantity(result)}, with "
            f"{wording.level(result)} intervals."
        ),
        text_table(_strongest_first(result.overall.effects)[columns]),
    ]
    if group:
        gaps = _strongest_first(result.differences)
        parts += [
            f"By {settings['by']}:",
            text_table(_strongest_first(effects.dropna(subset="estimate"))[group + columns[:-2]]),
        ]
        if len(gaps):
            first = wording.level_spelled(gaps["reference"].tolist()[0])
            heading = f"Less the effect in {settings['by']} = {first}:"
            parts += [heading, text_table(gaps[group + columns[:-2]])]
    if len(result.joint):
        joint = result.joint[[*group, "contrast", *INTERVAL, "p_value"]]
        parts += ["Features moved together:", text_table(joint)]
    parts += wording.curve_lines(result)
    if len(result.interactions):
        parts += wording.interaction_lines(result, INTERVAL, wording.two_scales(result))
    return wording.with_notes(parts, notes(result))


def notes(result: EstimationTables) -> Iterator[str]:
    yield from wording.exclusions(result, "Not used")
    yield from caveats(result)
    if result is not result.overall:
        yield from _withheld(result.effects, "the effect of", result.effects["feature"])
    for tables in dict.fromkeys((result.overall, result)):
        yield from _withheld(tables.joint, "the joint effect", tables.joint["contrast"])
        yield from _withheld(tables.curves, "some points on the curve of", tables.curves["feature"])
        pairs = tables.interactions
        names = pairs["feature_1"].astype(str) + " with " + pairs["feature_2"].astype(str)
        yield from _withheld(pairs, "the contrast of", names)
    yield from wording.untested_pairs(result)
    yield from wording.one_hot_groups(result)


def caveats(result: EstimationTables) -> Iterator[str]:
    """What bears on the main effects. A report gives the other notes under their tables."""
    effects = result.overall.effects
    yield from study_design.notes(_design(result))
    yield from wording.failed_refits(result)
    yield from _withheld(effects, "the effect of", effects["feature"].map(names_of(result)))


def methods(result: EstimationTables) -> str:
    settings, names = result.record, names_of(result)
    reported = listed(list(map(names, settings["focus"])), most=MOST_NAMED) or "each feature"
    sentences = [
        f"We estimated the Pseudo Datasets Perturbation Effect (PDPE; {wording.PAPER}) of "
        f"{reported}, using pdpe_r {settings['versions']['pdpe_r']}: the mean change in the "
        f"{quantity(result)} when a feature is moved and all others stay as observed.",
        *wording.moves(result),
        *study_design.methods(_design(result)),
        f"The outcome of the {settings['rows']:,} rows was modelled by {settings['model']}, "
        f"cross-fitted in {settings['folds']} folds (seed {settings['seed']}), and each mean was "
        "corrected for the model's bias by a one-step estimator with a fitted Riesz representer.",
        f"The {wording.level(result)} intervals and the effects' p-values come from the "
        "estimator's influence function, with the delta method for ratios, and are not adjusted "
        "for the number of features.",
    ]
    if settings["clusters"]:
        sentences.append(f"Folds and variances allowed for the {settings['clusters']:,} clusters.")
    if settings["focus"]:
        others = [names(f.name) for f in result.features if f.name not in settings["focus"]]
        sentences += [f"We adjusted for {listed(others, most=MOST_NAMED)}."] * bool(others)
    if settings["by"]:
        sentences.append(
            f"Effects were also estimated within each level of {names(settings['by'])}, and "
            "compared between levels by Wald tests."
        )
    if len(result.curves):
        sentences.append("A curve gives the adjusted mean with the feature set to each value.")
    if "model_conf_low" in result.effects:
        sentences.append(
            f"The model's own intervals come from {settings['refits']:,} bootstrap refits."
        )
    sentences += wording.pair_methods(result)
    if len(result.interactions):
        sentences.append(wording.two_scales(result))
    sentences.append(
        "The effects are adjusted associations, and are causal only if the features include "
        "every confounder."
    )
    return " ".join(filter(None, sentences))


def comparison_methods(result: EstimationTables) -> str:
    """How the numbers that a report sets beside the estimates are made."""
    family, design = result.sample.family, result.record["study_design"]
    sentences = [
        f"For comparison, crude effects came from a {family.regression} on each feature alone, "
        "and regression effects from one on all features without curves or products; both were "
        "averaged over the rows, with sandwich variances."
    ]
    if "censoring" in design:
        sentences.append("These, and crude risks, allowed for censoring as the estimates did.")
    if "imputation" in design:
        sentences.append("Both were pooled over the imputations.")
    area = "the AUC's interval is DeLong's, on the logit scale, and " * family.binary
    sentences.append(
        f"On held-out predictions, {area}the calibration slope is that of a {family.regression}."
    )
    return " ".join(sentences)


def _design(result: EstimationTables) -> dict[str, Any]:
    """The facts of the study's design, with display labels and the unit of time."""
    names, unit = names_of(result), result.record.get("time_unit")
    design = {topic: dict(facts) for topic, facts in result.record["study_design"].items()}
    for facts in design.values():
        if "outcome" in facts:
            facts.update(outcome=names(facts["outcome"]), time_unit=unit)
        if "gaps" in facts:
            facts["gaps"] = {names(name): count for name, count in facts["gaps"].items()}
    return design


def _strongest_first(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("p_value", kind="stable") if len(table) > MOST_ROWS else table


def _withheld(table: pd.DataFrame, what: str, names: pd.Series) -> Iterator[str]:
    worth_a_note = ~table["withheld"].isin(["", FIXED_IN_SUBGROUP, NOT_CORRECTED])
    for reason, rows in table[worth_a_note].groupby("withheld", sort=False):
        where = f" in subgroup {quoted(rows['group'].unique())}" if "group" in rows else ""
        yield f"No interval for {what} {quoted(names[rows.index].unique(), 4)}{where}: {reason}."
