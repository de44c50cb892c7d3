"""The tables of effects by subgroup, and of curves."""

from typing import Any

import pandas as pd

from pdpe_r.data.labels import label_text
from pdpe_r.inference.observed import MIN_ROWS
from pdpe_r.report.document import Listing, ListingDraft
from pdpe_r.report.effect_listings import effect_cell, p_cell, ratio_cell
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.names import names_of
from pdpe_r.results.subgroup_lines import (
    counts_heading,
    group_text,
    largest_subgroups,
    subgroup_lines,
)
from pdpe_r.results.text import (
    counted,
    format_number,
    with_interval,
    with_minus,
)
from pdpe_r.results.units import capital, interval_name, units_of
from pdpe_r.results.wording import ADJUSTMENTS

MOST_COLUMNS = 3


def subgroup_listing(result: EffectTables) -> Listing:
    units, names, lines = units_of(result), names_of(result), subgroup_lines(result)
    groups = [group_text(result, group) for group in result.effects["group"].unique()]
    hidden = set(groups) - set(lines["label"])
    differences = getattr(result, "differences", pd.DataFrame()).itertuples()
    gaps = {(r.feature, r.contrast, group_text(result, r.group)): r for r in differences}
    interval = f" ({interval_name(result)})" * bool(lines["conf_low"].notna().any())
    headings = [counts_heading(result), f"Effect{interval}", capital(units.ratio) + interval]
    headings += [f"Difference from {groups[0]}{interval}"] * (groups[0] not in hidden)
    draft, several = ListingDraft("Subgroup"), bool(lines["p_any"][lines["overall"]].count() > 1)
    for row in lines.itertuples():
        if row.overall:
            tests = {"p for difference": p_cell(row.p_any)}
            tests["Adjusted p"] = p_cell(row.p_any_adjusted) * several
            draft.add(names.moved(row.feature, row.contrast), tests)
        texts = [
            row.counts,
            effect_cell(draft, units, row),
            "" if row.withheld else ratio_cell(row),
        ]
        if not (row.overall or row.withheld or groups[0] in hidden):
            gap = gaps.get((row.feature, row.contrast, row.label))
            texts += [effect_cell(draft, units, gap)] if gap else []
        draft.add(row.label, dict(zip(headings, texts, strict=False)), indent=True)
    return draft.finish(
        f"{units.heading}, by {names(result.record['by'])}",
        "Counts joined by vs are at the level and at its reference."
        * bool(lines["counts"].str.contains(" ").any()),
        f"Adjusted p: for the number of effects, by {ADJUSTMENTS[result.record['adjust']]}."
        * several,
        f"Not shown: {counted(len(hidden), 'subgroup')} of fewer than {MIN_ROWS} rows."
        * bool(hidden),
        order=[*headings, "p for difference", "Adjusted p"],
    )


def curve_listing(result: EffectTables) -> Listing:
    units, names, draft = units_of(result), names_of(result), ListingDraft("Value")
    curves, groups = result.overall.curves, largest_subgroups(result, MOST_COLUMNS)
    columns = {"All rows" if groups else capital(units.noun): curves}
    for group in groups:
        heading = f"{names(result.record['by'])}: {label_text(group)}"
        columns[heading] = result.curves[result.curves["group"] == group]

    def cell(point: Any) -> str:
        text = with_interval(units.mean, point.estimate, point.conf_low, point.conf_high)
        return draft.marked(text, getattr(point, "withheld", ""))

    last = None
    for points in zip(*(table.itertuples() for table in columns.values()), strict=True):
        name, value = points[0].feature, points[0].value
        if name != last:
            draft.add(names.with_unit(last := name))
        text = (
            names.level(name, value)
            if names.features[name].levels
            else with_minus(format_number(value, 6))
        )
        draft.add(text, dict(zip(columns, map(cell, points), strict=True)), indent=True)
    interval = f", with {interval_name(result)}" * bool(curves["conf_low"].notna().any())
    is_cut = bool(groups) and len(groups) < result.curves["group"].nunique()
    return draft.finish(
        f"{capital(units.quantity)}{' (%)' * units.in_percent} at each value{interval}",
        "curves.csv has every subgroup." * is_cut,
    )
