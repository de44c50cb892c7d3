"""The tables of effects: side by side, as risks and ratios, by subgroup and along curves."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.data.labels import label_text
from pdpe_r.report.document import Line, Listing, ListingDraft
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.estimation_tables import EstimationTables
from pdpe_r.results.model_wording import MUCH_EXTRAPOLATION
from pdpe_r.results.names import names_of
from pdpe_r.results.subgroup_lines import (
    counts_heading,
    events_over_rows,
    largest_subgroups,
    subgroup_lines,
)
from pdpe_r.results.text import (
    format_fixed,
    format_number,
    format_p,
    format_ratio,
    format_share,
    listed,
    with_interval,
)
from pdpe_r.results.units import Units, capital, interval_name, units_of
from pdpe_r.results.wording import ADJUSTMENTS

SIDE_BY_SIDE = ("Crude", "Regression", "Corrected")
MOST_COLUMNS = 3


def side_by_side(result: EstimationTables) -> Listing:
    units, draft, effects = units_of(result), ListingDraft("Feature"), result.overall.effects
    lines = [
        {name: effect_cell(draft, units, row) for name, row in zip(SIDE_BY_SIDE, rows, strict=True)}
        | {"p": p_cell(rows[-1].p_value), "Model's own": units.number(rows[-1].model_estimate)}
        | {"Share": format_share(rows[-1].relative)}
        for rows in _three_ways(result)
    ]
    _add_by_feature(draft, result, lines)
    far = effects["feature"][effects.get("extrapolated", 0 * effects["rows"]) > MUCH_EXTRAPOLATION]
    return draft.finish(
        f"{units.heading}, with {interval_name(result)}",
        "Crude: the feature alone. Regression: all features in a "
        f"{result.sample.family.regression}, with no curves or products. Corrected, the estimate "
        "to report: allows for curves and interactions, and for the model's shrinkage. The p-value "
        "is the corrected effect's, not adjusted for the number of features. Model's own: before "
        "the correction.",
        "Share: of all absolute effects." * bool(effects["relative"].notna().any()),
        f"The step takes over {MUCH_EXTRAPOLATION:.0%} of rows outside the observed range of "
        f"{listed(list(map(names_of(result), far)))}." * bool(len(far)),
    )


def ratios_side_by_side(result: EstimationTables) -> Listing:
    is_odds, draft = result.sample.family.binary, ListingDraft("Feature")
    column, kind = ("odds_ratio", "odds ratio") if is_odds else ("ratio", units_of(result).ratio)
    lines = [
        {
            name: draft.marked(_ratio(row, column), row.withheld)
            for name, row in zip(SIDE_BY_SIDE, rows, strict=True)
        }
        for rows in _three_ways(result)
    ]
    _add_by_feature(draft, result, lines)
    return draft.finish(
        f"The same effects as {kind}s, with {interval_name(result)}",
        "The regression's odds ratio holds the other features fixed. The corrected one compares "
        "two adjusted risks in the whole population, and so tends to lie nearer 1 even where "
        "nothing confounds." * is_odds,
    )


def adjusted_means(result: EstimationTables) -> Listing:
    """Events and rows at each level, beside the adjusted risk and its ratio to the reference."""
    units, names, draft = units_of(result), names_of(result), ListingDraft("Feature")
    crude, ci = units_of(result, of_outcome=True), interval_name(result)
    counts = {(c.feature, c.level): c for c in result.counts.itertuples() if c.group is None}
    headings = [counts_heading(result), "Person-time", crude.in_heading(f"Crude {crude.noun}")]
    headings += [f"{units.in_heading(f'Adjusted {units.noun}')} ({ci})"]
    headings += [f"{capital(units.ratio)} ({ci})"]

    def cells(count: Any, row: Any = None, side: str = "mean_after") -> Line:
        texts = [""] * 3
        if count is not None:
            time = format_fixed(count.time, 0 if count.time >= 100 else 1)
            texts = [events_over_rows(result, count), time, crude.mean(count.mean) or "–"]
        if row is not None:
            mean = with_interval(
                units.mean, *(getattr(row, side + e) for e in ("", "_low", "_high"))
            )
            ratio = "1" * (not np.isnan(row.ratio)) if side == "mean_before" else _ratio(row)
            is_bare = np.isnan(getattr(row, f"{side}_low"))
            texts += [draft.marked(mean, row.withheld * bool(is_bare)), ratio]
            if side == "mean_after" and row.withheld and ratio:
                texts[-1] = draft.marked(ratio, row.withheld)
        return dict(zip(headings, texts, strict=False))

    draft.add("All rows, as observed", cells(counts[None, None]))
    for name, table in result.overall.effects.groupby("feature", sort=False):
        feature, rows = names.features[name], list(table.itertuples())
        if not feature.levels:
            draft.add(names.moved(name, rows[0].contrast), cells(None, rows[0]))
            continue
        draft.add(names(name))
        reference, *others = feature.levels
        surest = min(rows, key=lambda row: row.withheld)
        line = cells(counts[name, reference], surest, "mean_before")
        draft.add(f"{names.level(name, reference)} (reference)", line, indent=True)
        for level, row in zip(others, rows, strict=True):
            draft.add(names.level(name, level), cells(counts[name, level], row), indent=True)
        if (name, None) in counts:
            draft.add("Not known", cells(counts[name, None]), indent=True)
    return draft.finish(
        f"Crude and adjusted {units.quantity}", *_means_notes(result, units), order=headings
    )


def _means_notes(result: EstimationTables, units: Units) -> Iterator[str]:
    names = names_of(result)
    yield f"An adjusted {units.noun} is the average if every row had that level"
    if any(not names.features[name].levels for name in result.overall.effects["feature"]):
        yield "or were moved by that step (compared with the rows as observed)"
    yield "and kept its other features."
    if result.sample.times is not None:
        yield (
            "Events are those by the horizon. The crude risk allows for censoring, so it is not "
            "events over rows."
        )
    if result.sample.weighted:
        yield "Counts are of rows; the rest is weighted."


def model_effects(result: EffectTables, caption: str) -> Listing:
    units, draft = units_of(result), ListingDraft("Feature")
    effects = result.overall.effects
    interval = f" ({interval_name(result)})" * bool(effects["conf_low"].notna().any())
    lines = [
        {
            f"Effect{interval}": effect_cell(draft, units, row),
            units.in_heading("Before"): units.mean(row.mean_before),
            units.in_heading("After"): units.mean(row.mean_after),
            "Ratio": _ratio(row),
            "Share": format_share(row.relative),
            "Mean size": units.mean(row.mean_absolute),
            "Out of range": f"{row.extrapolated:.0%}",
        }
        for row in effects.itertuples()
    ]
    _add_by_feature(draft, result, lines)
    return draft.finish(
        caption,
        "Before and after: the mean prediction. Share: of all absolute effects. Mean size: the "
        "rows' effects averaged without their signs. Out of range: rows that the move takes "
        "outside the observed values.",
    )


def subgroup_listing(result: EffectTables) -> Listing:
    units, names, lines = units_of(result), names_of(result), subgroup_lines(result)
    by, ci, draft = names(result.record["by"]), interval_name(result), ListingDraft("Subgroup")
    differences = getattr(result, "differences", pd.DataFrame())
    gaps = {(r.feature, r.contrast, label_text(r.group)): r for r in differences.itertuples()}
    first = label_text(result.effects["group"].iloc[0])
    interval = f" ({ci})" * bool(lines["conf_low"].notna().any())
    headings = [counts_heading(result), f"Effect{interval}", capital(units.ratio) + interval]
    headings += [f"Difference from {first}{interval}", "p for difference", "Adjusted p"]
    several = lines["p_any"][lines["overall"]].count() > 1
    for row in lines.itertuples():
        if row.overall:
            tests = p_cell(row.p_any), p_cell(row.p_any_adjusted) * bool(several)
            draft.add(
                names.moved(row.feature, row.contrast), dict(zip(headings[4:], tests, strict=True))
            )
        gap = None if row.overall else gaps.get((row.feature, row.contrast, row.label))
        texts = [row.counts, effect_cell(draft, units, row), "" if row.withheld else _ratio(row)]
        texts += [effect_cell(draft, units, gap) if gap and not row.withheld else ""]
        draft.add(row.label, dict(zip(headings, texts, strict=False)), indent=True)
    return draft.finish(
        f"{units.heading}, by {by}",
        "Counts joined by vs are at the level and at its reference."
        * bool(lines["counts"].str.contains(" ").any()),
        f"Adjusted p: for the number of effects, by {ADJUSTMENTS[result.record['adjust']]}."
        * bool(several),
        order=headings,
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
        text = names.level(name, value) if names.features[name].levels else format_number(value, 6)
        draft.add(text, dict(zip(columns, map(cell, points), strict=True)), indent=True)
    interval = f", with {interval_name(result)}" * bool(curves["conf_low"].notna().any())
    is_cut = bool(groups) and len(groups) < result.curves["group"].nunique()
    return draft.finish(
        f"{capital(units.quantity)}{' (%)' * units.in_percent} at each value{interval}",
        "curves.csv has every subgroup." * is_cut,
    )


def joint_listing(result: EffectTables) -> Listing:
    units, draft = units_of(result), ListingDraft("Features")
    for row in result.overall.joint.itertuples():
        draft.add(row.contrast, {"Effect": effect_cell(draft, units, row)})
    return draft.finish(f"{units.heading}, with features moved together")


def effect_cell(draft: ListingDraft, units: Units, row: Any) -> str:
    limits = (getattr(row, name, np.nan) for name in ("conf_low", "conf_high"))
    return draft.marked(units.estimate(row.estimate, *limits), getattr(row, "withheld", ""))


def p_cell(p_value: float) -> str:
    return "" if np.isnan(p_value) else format_p(p_value)


def _ratio(row: Any, name: str = "ratio") -> str:
    values = (getattr(row, name + end, np.nan) for end in ("", "_low", "_high"))
    return with_interval(format_ratio, *values)


def _three_ways(result: EstimationTables) -> Iterator[tuple[Any, ...]]:
    tables = result.crude, result.regression, result.overall.effects
    return zip(*(table.itertuples() for table in tables), strict=True)


def _add_by_feature(draft: ListingDraft, result: EffectTables, lines: list[Any]) -> None:
    """A line for each overall effect. A feature's several levels go under its name."""
    names, last = names_of(result), None
    for row, line in zip(result.overall.effects.itertuples(), lines, strict=True):
        if names.features[row.feature].setting_count == 2:
            draft.add(names.moved(row.feature, row.contrast), line)
            continue
        if row.feature != last:
            draft.add(names(last := row.feature))
        draft.add(row.contrast, line, indent=True)
