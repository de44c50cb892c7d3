"""An estimation in words: its summary, its notes and its methods paragraph."""

from collections.abc import Iterator

import pandas as pd

from pdpe_r.data.frames import quoted
from pdpe_r.results import study_design, wording
from pdpe_r.results.data_tables import FIXED_IN_SUBGROUP, NOT_CORRECTED
from pdpe_r.results.effect_tables import EstimationTables
from pdpe_r.results.wording import MOST_ROWS, paragraph, quantity, text_table

INTERVAL = ["estimate", "conf_low", "conf_high"]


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
            heading = f"Less the effect in {settings['by']} = {gaps['reference'].iloc[0]}:"
            parts += [heading, text_table(gaps[group + columns[:-2]])]
    if len(result.joint):
        joint = result.joint[[*group, "contrast", *INTERVAL, "p_value"]]
        parts += ["Features moved together:", text_table(joint)]
    parts += wording.curve_lines(result)
    if len(result.interactions):
        parts += wording.interaction_lines(result, INTERVAL, _scales(result))
    return wording.with_notes(parts, notes(result))


def notes(result: EstimationTables) -> Iterator[str]:
    yield from wording.exclusions(result, "Not used")
    yield from caveats(result)


def caveats(result: EstimationTables) -> Iterator[str]:
    yield from study_design.notes(result.record["study_design"])
    yield from wording.failed_refits(result)
    for tables in dict.fromkeys((result.overall, result)):
        yield from _withheld(tables.effects, "the effect of", tables.effects["feature"])
        yield from _withheld(tables.joint, "the joint effect", tables.joint["contrast"])
        yield from _withheld(tables.curves, "some points on the curve of", tables.curves["feature"])
        pairs = tables.interactions
        names = pairs["feature_1"].astype(str) + " with " + pairs["feature_2"].astype(str)
        yield from _withheld(pairs, "the contrast of", names)
    yield from wording.untested_pairs(result)
    yield from wording.one_hot_groups(result)


def methods(result: EstimationTables) -> str:
    settings = result.record
    sentences = [
        "We estimated each feature's Pseudo Datasets Perturbation Effect "
        f"(PDPE; {wording.PAPER}), using pdpe_r {settings['versions']['pdpe_r']}: the mean change "
        f"in the {quantity(result)} when that feature is moved and all others stay as observed.",
        *wording.moves(result),
        *study_design.methods(settings["study_design"]),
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
        sentences.append(f"Features other than {quoted(settings['focus'])} served to adjust.")
    if settings["by"]:
        sentences.append(
            f"Effects were also estimated within each level of {settings['by']}, and compared "
            "between levels by Wald tests."
        )
    if len(result.curves):
        sentences.append("A curve gives the adjusted mean with the feature set to each value.")
    if "model_conf_low" in result.effects:
        sentences.append(
            f"The model's own intervals come from {settings['refits']:,} bootstrap refits."
        )
    sentences += wording.pair_methods(result)
    if len(result.interactions):
        sentences.append(_scales(result))
    sentences.append(
        "The effects are adjusted associations, and are causal only if the features include "
        "every confounder."
    )
    return " ".join(filter(None, sentences))


def _scales(result: EstimationTables) -> str:
    settings = result.record
    if settings["link_scale"] == settings["effect_scale"]:
        return ""
    return (
        f"The test is on {settings['link_scale']} and the contrast on {settings['effect_scale']}, "
        "so one can be clear where the other is not."
    )


def _strongest_first(table: pd.DataFrame) -> pd.DataFrame:
    return table.sort_values("p_value", kind="stable") if len(table) > MOST_ROWS else table


def _withheld(table: pd.DataFrame, what: str, names: pd.Series) -> Iterator[str]:
    worth_a_note = ~table["withheld"].isin(["", FIXED_IN_SUBGROUP, NOT_CORRECTED])
    for reason, rows in table[worth_a_note].groupby("withheld", sort=False):
        where = f" in subgroup {quoted(rows['group'].unique())}" if "group" in rows else ""
        yield f"No interval for {what} {quoted(names[rows.index].unique(), 4)}{where}: {reason}."
