"""An explanation in words: its summary, its notes and its methods paragraph."""

from collections.abc import Iterator
from itertools import chain
from textwrap import fill

import pandas as pd

from pdpe_r.data.frames import quoted
from pdpe_r.results.effect_tables import EffectTables

WIDTH = 96
MOST_ROWS = 40
# Shares past which a note is due.
MUCH_EXTRAPOLATION = 0.1
MOSTLY_CANCELLED = 0.5
ADJUSTMENTS = {"holm": "Holm's method", "fdr": "the Benjamini-Hochberg method"}


def quantity(result: EffectTables) -> str:
    """What the estimates are changes in."""
    if result.output == "value":
        outcome = result.record["outcome"]
        return f"predicted {outcome}" if outcome else "the model's prediction"
    scale = "log-odds" if result.record["scale"] == "log-odds" else "probability"
    if result.positive is None:
        return f"predicted {scale}"
    return f"predicted {scale} of {result.record['outcome'] or 'class'} = {result.positive}"


def cancels(effects: pd.DataFrame) -> pd.Series:
    """Features that move the prediction much, but in both directions, as a U-shaped one does."""
    absolute = effects["mean_absolute"]
    is_large = absolute > absolute.max() / 3
    return is_large & (effects["estimate"].abs() < MOSTLY_CANCELLED * absolute)


def paragraph(text: str) -> str:
    return fill(text, WIDTH, subsequent_indent="  " if text.startswith("- ") else "")


def text_table(table: pd.DataFrame) -> str:
    """Without columns that are wholly empty, and cut short if long."""
    shown = table.dropna(axis=1, how="all").head(MOST_ROWS)
    text = shown.to_string(index=False, float_format="{:.4g}".format, na_rep="-")
    rest = len(table) - len(shown)
    return f"{text}\n... and {rest:,} more rows in the table" if rest else text


def summary(result: EffectTables) -> str:
    settings = result.record
    group = ["group"] if "group" in result.effects else []
    limits = ["conf_low", "conf_high"]
    effects = result.effects
    if len(effects) > MOST_ROWS:
        effects = effects.sort_values("mean_absolute", ascending=False, kind="stable")
    parts = [
        paragraph(
            f"PDPE of {settings['model']} on {settings['rows']:,} rows: "
            f"mean change in {quantity(result)}."
        ),
        text_table(
            effects[
                [*group, "feature", "contrast", "estimate", *limits, "relative", "mean_absolute"]
            ]
        ),
    ]
    if len(result.joint):
        parts += ["Features moved together:", text_table(result.joint.drop(columns="features"))]
    if len(result.interactions):
        parts += _interactions(result, group)
    if remarks := list(notes(result)):
        parts.append("\n".join(paragraph(f"- {note}") for note in remarks))
    return "\n\n".join(parts)


def _interactions(result: EffectTables, group: list[str]) -> list[str]:
    table = result.interactions
    names = [*group, "feature_1", "feature_2"]
    tested = len(table.loc[table["p_adjusted"].notna(), names].drop_duplicates())
    if len(table) > len(table[names].drop_duplicates()):
        columns = [*names, "contrast_1", "contrast_2", "estimate"]
    else:
        columns = [*names, "estimate"]
    if not tested:
        largest = table.loc[table["estimate"].abs().nlargest(5).index, columns]
        heading = "No pair was tested for interaction. The model's largest four-corner contrasts:"
        return [heading, text_table(largest)] if len(largest) else []
    flagged = table[table["flagged"]].sort_values("p_value", kind="stable")
    method = ADJUSTMENTS[result.record["adjust"]]
    count = len(flagged[names].drop_duplicates())
    heading = paragraph(
        f"{count or 'None'} of {tested:,} tested pairs interact{'s' if count <= 1 else ''} in the "
        f"data (p_adjusted < {result.record['alpha']:g}, by {method}). "
        "An estimate describes the model; a p-value describes the data."
    )
    return (
        [heading, text_table(flagged[[*columns, "p_value", "p_adjusted"]])] if count else [heading]
    )


def notes(result: EffectTables) -> Iterator[str]:
    settings = result.record
    if len(result.interactions) and settings["outcome"] is None:
        yield "For p-values of the pairs, pass y. The paper_* columns are not valid tests."
    if not settings["refits"]:
        yield "For intervals, pass y and refits=200."
    for reason in dict.fromkeys(result.excluded.values()):
        names = [name for name, why in result.excluded.items() if why == reason]
        yield f"Not moved: {quoted(names)} ({reason})."
    yield from caveats(result)


def caveats(result: EffectTables) -> Iterator[str]:
    settings, effects = result.record, result.overall.effects
    if settings["failed_refits"]:
        reason = max(settings["refit_failures"], key=settings["refit_failures"].get)
        left = "too many for intervals" if effects["conf_low"].isna().all() else "and were left out"
        yield f"{settings['failed_refits']} of {settings['refits']} refits failed, {left}. {reason}"
    tables = [result.overall.interactions]
    if "group" in (table := result.interactions):
        # The feature that defines the subgroups cannot vary within them, which needs no note.
        fixed = [f.name for f in result.features if f.levels and str(f.name) == settings["by"]]
        tables.append(table[~(table["feature_1"].isin(fixed) | table["feature_2"].isin(fixed))])
    for note, pairs in chain(*(t[t["note"] != ""].groupby("note", sort=False) for t in tables)):
        count = len(pairs[["feature_1", "feature_2"]].drop_duplicates())
        lead = "No p-value for" if pairs["p_value"].isna().all() else "For"
        where = f" in subgroup {quoted(pairs['group'].unique())}" if "group" in pairs else ""
        yield f"{lead} {count:,} pair{'s' * (count > 1)}{where}: {note}."
    for feature in result.features:
        if len(feature.columns) > 1:
            yield f"The one-hot columns {quoted(feature.columns)} moved as {feature.name!r}."

    remarks = [
        (
            effects["rows"] < effects["rows"].max()
            if settings["weighted"]
            else effects["rows"] < settings["rows"],
            "Rows in which the feature is missing are left out of the mean for {}.",
        ),
        (
            effects["extrapolated"] > MUCH_EXTRAPOLATION,
            f"The step takes over {MUCH_EXTRAPOLATION:.0%} of rows outside the observed range of "
            "{}; see `extrapolated`.",
        ),
        (
            cancels(effects),
            "Row effects of opposite sign cancel in the mean for {}, so the model uses it more "
            "than its estimate shows; see `mean_absolute`.",
        ),
    ]
    for applies, remark in remarks:
        if applies.any():
            yield remark.format(quoted(effects.loc[applies, "feature"].unique()))
    if result.output == "probability" and effects["estimate_logit"].isna().any():
        yield "The model predicts probabilities of exactly 0 or 1, so estimate_logit is undefined."


def methods(result: EffectTables) -> str:
    settings = result.record
    rows = f"{settings['rows']:,} {'weighted ' if settings['weighted'] else ''}rows"
    sentences = [
        f"We explained {settings['model']} with the Pseudo Datasets Perturbation Effect (PDPE; "
        f"doi:10.1038/s41598-025-28840-7), using pdpe_r {settings['versions']['pdpe_r']}.",
        f"A feature's effect is the mean change in {quantity(result)} over {rows} when that "
        "feature is moved and all others stay as observed.",
        *_moves(result),
    ]
    if "group" in result.effects:
        sentences.append(f"Effects were also averaged within each level of {settings['by']}.")
    table = result.overall.interactions
    if len(table):
        sentences.append(
            "For each pair of features we computed the four-corner contrast: the effect of one "
            "with the other at its high setting, less its effect with the other at its low setting."
        )
    if tested := len(table[table["p_value"].notna()][["feature_1", "feature_2"]].drop_duplicates()):
        from pdpe_r.inference.pair_tests import DESCRIPTION

        sentences.append(DESCRIPTION)
        if settings["weighted"]:
            sentences.append("The tests were unweighted.")
        if settings["clusters"]:
            sentences.append("The tests used cluster-robust variances.")
        sentences.append(
            f"The {tested:,} p-values were adjusted by {ADJUSTMENTS[settings['adjust']]} and "
            f"judged at {settings['alpha']:g}."
        )
    if result.effects["conf_low"].notna().any():
        units = f"{settings['clusters']:,} clusters" if settings["clusters"] else "rows"
        sentences.append(
            f"{100 * (1 - settings['alpha']):g}% intervals are t intervals with standard errors "
            f"from refitting the model on {settings['refits']:,} bootstrap samples of the {units} "
            f"(seed {settings['seed']}; {settings['failed_refits']} refits failed)."
        )
    sentences.append("The effects describe the model's predictions and are not causal.")
    return " ".join(sentences)


def _moves(result: EffectTables) -> Iterator[str]:
    continuous = [feature for feature in result.features if feature.kind == "continuous"]
    own = ", ".join(f"{f.name} by {f.step:.12g}" for f in continuous if not f.step_is_sd)
    if any(feature.step_is_sd for feature in continuous):
        apart = f" ({own})" if own else ""
        yield f"Continuous features were raised by one sample standard deviation{apart}."
    elif own:
        yield f"Continuous features were moved in their own units: {own}."
    if len(continuous) < len(result.features):
        yield "Each level of a binary or categorical feature was compared with a reference level."
