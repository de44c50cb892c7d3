"""The first screen: what a reader needs, in plain words."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.report.document import Block, Headline, Prose
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.estimation_tables import EstimationTables
from pdpe_r.results.names import names_of
from pdpe_r.results.subgroup_lines import subgroup_lines
from pdpe_r.results.text import counted, format_ratio, listed, p_equals, with_interval
from pdpe_r.results.units import Units, interval_name, units_of
from pdpe_r.results.wording import scales

MOST_FINDINGS, FEWEST_FINDINGS = 10, 3
MOST_PAIRS = 3
# A focus with more contrasts than this is listed like any other features.
MOST_DETAILED = 4
MOST_SUBGROUPS = 6


def findings(result: EffectTables) -> Iterator[Block]:
    units, effects = units_of(result), result.overall.effects
    shown, remark = _chosen(result)
    in_detail = bool(result.record["focus"]) and len(effects) <= MOST_DETAILED
    yield Prose(_lead(result, units))
    names = names_of(result)
    for row in shown.itertuples():
        detail = _detail(result, units, row) if in_detail else ""
        yield _finding(result, units, names.moved(row.feature, row.contrast), row, detail)
    if remark:
        yield Prose(remark, "aside")
    if isinstance(result, EstimationTables) and len(result.differences):
        yield from _subgroups(result, units, in_detail)
    yield from map(Prose, _interactions(result, units))


def _lead(result: EffectTables, units: Units) -> str:
    if not isinstance(result, EstimationTables):
        return (
            f"These numbers describe the model, not the data: the mean change in {units.quantity} "
            "when one feature is moved and the others stay as observed. They are not causal."
        )
    others = len(result.features) - 1
    adjusted = f", adjusted for {counted(others, 'other feature')}" * bool(others)
    return (
        f"The change in {units.quantity}{adjusted}. It is an association, and an effect of the "
        "feature itself only if nothing else confounds it."
    )


def _chosen(result: EffectTables) -> tuple[pd.DataFrame, str]:
    """The effects to lead with, and a remark on the rest."""
    effects, alpha = result.overall.effects, result.record["alpha"]
    if result.record["focus"] and len(effects) <= MOST_FINDINGS:
        return effects, ""
    is_clear = (effects["conf_low"] > 0) | (effects["conf_high"] < 0)
    ranks = pd.DataFrame({"clear": is_clear, "size": effects["estimate"].abs()})
    ranked = effects.loc[ranks.sort_values(["clear", "size"], ascending=False).index]
    if ranked["conf_low"].notna().any():
        # The cautions name those with no interval, and say why.
        ranked = ranked.dropna(subset="conf_low")
    if len(effects) <= MOST_FINDINGS:
        return ranked, ""
    if not isinstance(result, EstimationTables):
        order = "largest, those with an interval clear of 0 first," if is_clear.any() else "largest"
        return ranked.head(MOST_FINDINGS), f"These are the {order} of {len(effects):,} effects."
    tests = result.adjusted_p_values.set_axis(effects.index)
    standing = ranked[tests["p_adjusted"][ranked.index] < alpha]
    if tests["p_value"].isna().all():
        return ranked.head(
            FEWEST_FINDINGS
        ), f"None of the {len(effects):,} effects has an interval."
    if standing.empty:
        return effects.loc[tests["p_value"].dropna().nsmallest(FEWEST_FINDINGS).index], (
            f"None of the {len(effects):,} effects is clear once their number is allowed for. "
            "These come nearest, and may be chance."
        )
    shown = f"; these are the {MOST_FINDINGS} largest" * (len(standing) > MOST_FINDINGS)
    remark = f"Allowing for their number, {len(standing):,} of {len(effects):,} effects "
    remark += f"{'is' if len(standing) == 1 else 'are'} clear{shown}."
    if weaker := int(is_clear.sum()) - len(standing):
        remark += f" The interval excludes 0 for {weaker:,} more, which may be chance."
    return standing.head(MOST_FINDINGS), remark


def _finding(result: EffectTables, units: Units, move: str, row: Any, detail: str = "") -> Headline:
    limits, reason = units.interval(row.conf_low, row.conf_high), getattr(row, "withheld", "")
    interval = f"{interval_name(result)} {limits}" if limits else ""
    size = units.number(row.estimate)
    return Headline(
        move,
        f"{size} {units.suffix}" if size else "not estimated",
        f"no interval: {reason}" if reason else interval,
        "faint" if not detail and (reason or row.conf_low <= 0 <= row.conf_high) else "bold",
        detail,
    )


def _detail(result: EffectTables, units: Units, row: Any) -> str:
    if getattr(row, "withheld", ""):
        return ""
    after, before = (
        units.mean(mean) + "%" * units.in_percent for mean in (row.mean_after, row.mean_before)
    )
    is_estimate = isinstance(result, EstimationTables)
    parts = [f"{'Adjusted' if is_estimate else 'Predicted'} {units.noun} {after} against {before}"]
    if not np.isnan(row.ratio):
        ratio = with_interval(format_ratio, row.ratio, row.ratio_low, row.ratio_high)
        parts.append(f"{units.ratio} {ratio}")
    if is_estimate and not np.isnan(row.p_value):
        parts.append(f"p {p_equals(row.p_value)}")
    return "; ".join(parts) + "."


def _subgroups(result: EstimationTables, units: Units, in_detail: bool) -> Iterator[Block]:
    lines, names = subgroup_lines(result), names_of(result)
    heads, by = lines[lines["overall"]].dropna(subset="p_any"), names(result.record["by"])
    parts = lines[~lines["overall"]]
    if in_detail and len(parts) <= MOST_SUBGROUPS:
        for _, table in lines.groupby("number"):
            head, *rows = table.itertuples()
            which = (
                f"{names.moved(head.feature, head.contrast)}, by"
                if lines["number"].nunique() > 1
                else "By"
            )
            test = f" (p {p_equals(head.p_any)} for a difference on {scales(result)[1]})"
            yield Prose(f"{which} {by}{'' if np.isnan(head.p_any) else test}:")
            # Whether one subgroup's interval holds 0 says nothing of a difference between them.
            each = (_finding(result, units, row.label, row) for row in rows)
            yield from (replace(finding, weight="plain") for finding in each)
    elif len(differing := heads[heads["p_any_adjusted"] < result.record["alpha"]]):
        which = listed([names(name) for name in differing.sort_values("p_any")["feature"].unique()])
        yield Prose(
            f"On {scales(result)[1]}, the effect of {which} differs by {by}, allowing "
            "for the number of effects."
        )
    elif len(heads):
        yield Prose(f"No effect clearly differs by {by}, allowing for the number of effects.")


def _interactions(result: EffectTables, units: Units) -> Iterator[str]:
    table, names = result.overall.interactions, names_of(result)
    by_size = table.sort_values("estimate", key=abs, ascending=False, kind="stable")
    if "withheld" in table:
        by_size = by_size.sort_values("withheld", kind="stable")
    pairs = by_size.drop_duplicates(["feature_1", "feature_2"])
    if not (tested := int(pairs["p_adjusted"].notna().sum())):
        yield from ["No pair of features could be tested for interaction."] * bool(len(pairs))
        return
    flagged = pairs[pairs["flagged"]].sort_values("p_value", kind="stable")
    test_scale, _ = scales(result)
    if flagged.empty:
        yield (
            f"No clear interaction on {test_scale} was found in {counted(tested, 'tested pair')}"
            f"{', allowing for their number' * (tested > 1)}. A weak one may still exist."
        )
    for row in flagged.head(MOST_PAIRS).itertuples():
        yield (
            f"{names(row.feature_1)} and {names(row.feature_2)} interact in the data, on "
            f"{test_scale} (adjusted p {p_equals(row.p_adjusted)}). {_shift(result, units, row)}"
        ).strip()
    if (rest := len(flagged) - MOST_PAIRS) > 0:
        yield f"The table of pairs has {rest:,} more."


def _shift(result: EffectTables, units: Units, pair: Any) -> str:
    names, whose, interval = names_of(result), "In the model, the", ""
    if isinstance(result, EstimationTables):
        if pair.withheld:
            return f"The contrast has no interval: {pair.withheld}."
        limits = units.interval(pair.conf_low, pair.conf_high)
        whose, interval = "The", f" ({interval_name(result)} {limits})"
    return (
        f"{whose} effect of {names.moved(pair.feature_1, pair.contrast_1)}, shifts by "
        f"{units.number(pair.estimate)} {units.suffix}{interval} with "
        f"{names.moved(pair.feature_2, pair.contrast_2)}."
    )
