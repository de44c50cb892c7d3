"""The sentences and text tables that the results of `explain` and `estimate` share."""

from collections.abc import Iterable, Iterator
from itertools import chain
from textwrap import fill

import pandas as pd

from pdpe_r.data.account import Account
from pdpe_r.data.family import Binary
from pdpe_r.data.features import Feature
from pdpe_r.data.frames import quoted
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.names import Names, names_of
from pdpe_r.results.names import quantity as quantity
from pdpe_r.runtime.dialect import spelled

PAPER = "doi:10.1038/s41598-025-28840-7"
WIDTH = 96
MOST_ROWS = 40
MOSTLY_CANCELLED = 0.5
MANY_EFFECTS, ABOVE_WOBBLE = 8, 2.5
ADJUSTMENTS = {"holm": "Holm's method", "fdr": "the Benjamini-Hochberg method"}


def level(result: EffectTables) -> str:
    return f"{100 * (1 - result.record['alpha']):g}%"


def scales(result: EffectTables) -> tuple[str, str]:
    """The scale on which pairs are tested, and that of effects and contrasts."""
    settings = result.record
    effects = Binary.effect_scale if result.output == "probability" else settings["effect_scale"]
    return settings["link_scale"], Binary.link_scale if settings["scale"] == "log-odds" else effects


def two_scales(result: EffectTables) -> str:
    test, contrast = scales(result)
    if test == contrast:
        return ""
    return (
        f"The test is on {test} and the contrast on {contrast}, so one can be clear where the "
        "other is not."
    )


def cancels(effects: pd.DataFrame) -> pd.Series:
    """Features that move the prediction much, but in both directions, as a U-shaped one does."""
    absolute = effects["mean_absolute"]
    is_large = absolute > absolute.max() / 3
    if len(absolute) >= MANY_EFFECTS:
        # A flexible model wobbles in every idle feature. What counts stands out from the rest.
        is_large &= absolute > ABOVE_WOBBLE * absolute.median()
    return is_large & (effects["estimate"].abs() < MOSTLY_CANCELLED * absolute)


def paragraph(text: str) -> str:
    return fill(text, WIDTH, subsequent_indent="  " if text.startswith("- ") else "")


def level_spelled(level: object) -> object:
    """R writes TRUE."""
    return spelled(level) if isinstance(level, bool) else level


def text_table(table: pd.DataFrame) -> str:
    """Without columns that are wholly empty, and cut short if long."""
    shown = table.dropna(axis=1, how="all").head(MOST_ROWS)
    labels = [name for name in ("group", "value") if name in shown]
    shown[labels] = shown[labels].map(level_spelled)
    text = shown.to_string(index=False, float_format="{:.4g}".format, na_rep="-")
    rest = len(table) - len(shown)
    return f"{text}\n... and {rest:,} more rows in the table" if rest else text


def with_notes(parts: list[str], notes: Iterable[str]) -> str:
    listed = "\n".join(paragraph(f"- {note}") for note in notes)
    return "\n\n".join(filter(None, [*parts, listed]))


def curve_lines(result: EffectTables) -> list[str]:
    curves = result.curves.filter(
        ["group", "feature", "value", "estimate", "conf_low", "conf_high"]
    )
    return [f"Mean {quantity(result)} at each value:", text_table(curves)] if len(curves) else []


def interaction_lines(result: EffectTables, values: list[str], remark: str) -> list[str]:
    """Over all rows, and then any that interact within a subgroup."""
    lines = _pair_lines(result.overall, values, remark)
    if result is not result.overall and result.interactions["flagged"].any():
        lines += _pair_lines(result, values, "These tests are within subgroups.")
    return lines


def _pair_lines(result: EffectTables, values: list[str], remark: str) -> list[str]:
    table = result.interactions
    names = [name for name in ("group", "feature_1", "feature_2") if name in table]
    tested = len(table.loc[table["p_adjusted"].notna(), names].drop_duplicates())
    has_levels = len(table) > len(table[names].drop_duplicates())
    columns = [*names, *["contrast_1", "contrast_2"] * has_levels, *values]
    if not tested:
        largest = table.loc[table["estimate"].dropna().abs().nlargest(5).index, columns]
        heading = "No pair was tested for interaction. The largest four-corner contrasts:"
        return [heading, text_table(largest)] if len(largest) else []
    flagged = table[table["flagged"]].sort_values("p_value", kind="stable")
    method = ADJUSTMENTS[result.record["adjust"]]
    count = len(flagged[names].drop_duplicates())
    heading = paragraph(
        f"{count or 'None'} of {tested:,} tested pairs interact{'s' if count <= 1 else ''} in the "
        f"data (p_adjusted < {result.record['alpha']:g}, by {method}). {remark}"
    )
    return (
        [heading, text_table(flagged[[*columns, "p_value", "p_adjusted"]])] if count else [heading]
    )


def exclusions(result: EffectTables, lead: str) -> Iterator[str]:
    """What was left out, and what was not read at face value."""
    account = result.account or Account()
    yield from account.lines()
    rest = {name: why for name, why in result.excluded.items() if name not in account.left_out}
    for reason in dict.fromkeys(rest.values()):
        yield f"{lead}: {quoted([name for name, why in rest.items() if why == reason])} ({reason})."


def failed_refits(result: EffectTables) -> Iterator[str]:
    settings = result.record
    if settings["failed_refits"]:
        reason = max(settings["refit_failures"], key=settings["refit_failures"].get)
        effects = result.overall.effects
        too_many = effects.get("model_conf_low", effects["conf_low"]).isna().all()
        left = "too many for intervals" if too_many else "and were left out"
        yield f"{settings['failed_refits']} of {settings['refits']} refits failed, {left}. {reason}"


def untested_pairs(result: EffectTables) -> Iterator[str]:
    tables = [result.overall.interactions]
    if "group" in (table := result.interactions):
        # The feature that defines the subgroups cannot vary within them, which needs no note.
        fixed = [f.name for f in result.features if f.levels and str(f.name) == result.record["by"]]
        tables.append(table[~(table["feature_1"].isin(fixed) | table["feature_2"].isin(fixed))])
    for note, pairs in chain(*(t[t["note"] != ""].groupby("note", sort=False) for t in tables)):
        count = len(pairs[["feature_1", "feature_2"]].drop_duplicates())
        lead = "No p-value for" if pairs["p_value"].isna().all() else "For"
        where = f" in subgroup {quoted(pairs['group'].unique())}" if "group" in pairs else ""
        yield f"{lead} {count:,} pair{'s' * (count > 1)}{where}: {note}."


def one_hot_groups(result: EffectTables) -> Iterator[str]:
    for feature in result.features:
        if len(feature.columns) > 1:
            yield f"The one-hot columns {quoted(feature.columns)} moved as {feature.name!r}."


def pair_methods(result: EffectTables) -> Iterator[str]:
    settings, table = result.record, result.overall.interactions
    if len(table):
        yield (
            "For pairs of features we computed the four-corner contrast: the effect of one "
            "with the other at its high setting, less its effect with the other at its low setting."
        )
    if tested := len(table[table["p_value"].notna()][["feature_1", "feature_2"]].drop_duplicates()):
        from pdpe_r.inference.pair_tests import DESCRIPTION

        yield DESCRIPTION
        if settings["weighted"]:
            yield "The tests took the weights as sampling weights."
        if settings["clusters"]:
            yield ("The tests used cluster-robust variances.")
        yield (
            f"The {tested:,} p-values were adjusted by {ADJUSTMENTS[settings['adjust']]} and "
            f"judged at {settings['alpha']:g}."
        )
        if settings["by"]:
            yield (
                "Pairs were also tested in each subgroup, with a further Bonferroni adjustment for "
                "the number of subgroups."
            )


def moves(result: EffectTables) -> Iterator[str]:
    """Of the reported features, and of any that moved only as the other half of a pair."""
    names, pairs = names_of(result), result.overall.interactions
    reported = set(result.overall.effects["feature"])
    partners = {*pairs["feature_1"], *pairs["feature_2"]} - reported
    for lead, chosen in {"": reported, "In pairs, other ": partners}.items():
        for sentence in _moves([f for f in result.features if f.name in chosen], names):
            yield lead + sentence if lead else sentence[0].upper() + sentence[1:]


def _moves(features: list[Feature], names: Names) -> Iterator[str]:
    continuous = [feature for feature in features if feature.kind == "continuous"]
    own = ", ".join(
        f"{names(f.name)} by {f.step:.12g} {names.units.get(f.name, '')}".strip()
        for f in continuous
        if not f.step_is_sd
    )
    clauses = []
    if any(feature.step_is_sd for feature in continuous):
        apart = f" ({own})" if own else ""
        clauses.append(f"continuous features were raised by one sample standard deviation{apart}")
    elif own:
        clauses.append(f"continuous features were moved in their own units ({own})")
    if len(continuous) < len(features):
        clauses.append("features with levels had each compared with a reference level")
    if clauses:
        yield f"{', and '.join(clauses)}."
