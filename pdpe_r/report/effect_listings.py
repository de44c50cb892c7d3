"""The tables of effects: side by side, and as risks and ratios."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.report.document import Line, Listing, ListingDraft
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.estimation_tables import EstimationTables
from pdpe_r.results.model_wording import MUCH_EXTRAPOLATION
from pdpe_r.results.names import names_of
from pdpe_r.results.subgroup_lines import (
    counts_heading,
    events_over_rows,
)
from pdpe_r.results.text import (
    format_fixed,
    format_p,
    format_ratio,
    format_share,
    listed,
    with_interval,
)
from pdpe_r.results.units import Units, capital, interval_name, units_of

SIDE_BY_SIDE = ("Crude", "Regression", "Corrected")
# With more effects than this, a table starts with the strongest.
MOST_IN_OWN_ORDER = 20


def side_by_side(result: EstimationTables) -> Listing:
    units, draft, effects = units_of(result), ListingDraft("Feature"), result.overall.effects
    lines = [
        {name: effect_cell(draft, units, row) for name, row in zip(SIDE_BY_SIDE, rows, strict=True)}
        | {"p": p_cell(rows[-1].p_value), "Model's own": _models_own(units, rows[-1])}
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
        "is the corrected effect's, not adjusted for the number of features. Model's own: the "
        "fitted model's effect, with no correction.",
        "Its interval is from refitting the model." * ("model_conf_low" in effects),
        "Share: of all absolute effects." * bool(effects["relative"].notna().any()),
        f"The step takes over {MUCH_EXTRAPOLATION:.0%} of rows outside the observed range of "
        f"{listed(list(map(names_of(result), far)))}." * bool(len(far)),
    )


def ratios_side_by_side(result: EstimationTables) -> Listing:
    is_odds, draft = result.sample.family.binary, ListingDraft("Feature")
    column = "odds_ratio" if is_odds else "ratio"
    kind = (
        "odds ratios" if is_odds else "ratios" if result.sample.exposure is None else "rate ratios"
    )
    lines = [
        {
            name: draft.marked(ratio_cell(row, column), row.withheld)
            for name, row in zip(SIDE_BY_SIDE, rows, strict=True)
        }
        for rows in _three_ways(result)
    ]
    _add_by_feature(draft, result, lines)
    return draft.finish(
        f"The same effects as {kind}, with {interval_name(result)}",
        "The regression's odds ratio holds the other features fixed. The corrected one compares "
        "two adjusted risks in the whole population, and so tends to lie nearer 1 even where "
        "nothing confounds." * is_odds,
    )


def adjusted_means(result: EstimationTables) -> Listing:
    """Events and rows at each level, beside the adjusted risk and its ratio to the reference."""
    units, names, draft = units_of(result), names_of(result), ListingDraft("Feature")
    own, ci = units_of(result, of_outcome=True), interval_name(result)
    counts = {(c.feature, c.level): c for c in result.counts.itertuples() if c.group is None}
    observed = [counts_heading(result), "Person-time", own.in_heading(f"Crude {own.noun}")]
    adjusted = [units.in_heading(f"Adjusted {units.noun}"), capital(units.ratio)]
    adjusted = [f"{heading} ({ci})" for heading in adjusted]

    def counted_at(name: object, level: object) -> dict[str, str]:
        count = counts[name, level]
        time = format_fixed(count.time, 0 if count.time >= 100 else 1)
        texts = events_over_rows(result, count), time, own.mean(count.mean) or "–"
        return dict(zip(observed, texts, strict=True))

    def estimated(row: Any, side: str = "mean_after") -> dict[str, str]:
        value, low, high = (getattr(row, side + end) for end in ("", "_low", "_high"))
        mean = with_interval(units.mean, value, low, high)
        ratio = ratio_cell(row) and (
            draft.marked(ratio_cell(row), row.withheld) if side == "mean_after" else "1"
        )
        return {
            adjusted[0]: draft.marked(mean, row.withheld if np.isnan(low) else ""),
            adjusted[1]: ratio,
        }

    draft.add("All rows, as observed", counted_at(None, None))
    for table in _by_feature(result):
        rows = list(table.itertuples())
        name, levels = rows[0].feature, names.features[rows[0].feature].levels
        if not levels:
            draft.add(names.moved(name, rows[0].contrast), estimated(rows[0]))
            continue
        draft.add(names(name))
        line = counted_at(name, levels[0]) | estimated(rows[0], "mean_before")
        draft.add(f"{names.level(name, levels[0])} (reference)", line, indent=True)
        for level, row in zip(levels[1:], rows, strict=True):
            draft.add(
                names.level(name, level), counted_at(name, level) | estimated(row), indent=True
            )
        if (name, None) in counts:
            draft.add("Not known", counted_at(name, None), indent=True)
    return draft.finish(
        f"Crude and adjusted {units.quantity}",
        *_means_notes(result, units),
        order=observed + adjusted,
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
    if result.cohort.imputed:
        yield "Counts and crude values go by the observed levels; adjusted ones use imputed values."


def model_effects(result: EffectTables, caption: str) -> Listing:
    units, draft = units_of(result), ListingDraft("Feature")
    effects = result.overall.effects
    interval = f" ({interval_name(result)})" * bool(effects["conf_low"].notna().any())
    lines = [
        {
            f"Effect{interval}": effect_cell(draft, units, row),
            units.in_heading("Before"): units.mean(row.mean_before),
            units.in_heading("After"): units.mean(row.mean_after),
            "Ratio": ratio_cell(row),
            "Share": format_share(row.relative),
            "Mean size": units.mean(row.mean_absolute),
            "Out of range": f"{row.extrapolated:.0%}",
        }
        for row in effects.itertuples()
    ]
    _add_by_feature(draft, result, lines)
    return draft.finish(
        caption,
        "Before and after: the mean prediction. Share (relative): of all absolute effects. Mean "
        "size (mean_absolute): the rows' effects averaged without their signs. Out of range "
        "(extrapolated): rows that the move takes outside the observed values.",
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


def ratio_cell(row: Any, name: str = "ratio") -> str:
    values = (getattr(row, name + end, np.nan) for end in ("", "_low", "_high"))
    return with_interval(format_ratio, *values)


def _models_own(units: Units, row: Any) -> str:
    limits = (getattr(row, f"model_conf_{end}", np.nan) for end in ("low", "high"))
    return units.estimate(row.model_estimate, *limits)


def _three_ways(result: EstimationTables) -> Iterator[tuple[Any, ...]]:
    tables = result.crude, result.regression, result.overall.effects
    return zip(*(table.itertuples() for table in tables), strict=True)


def _by_feature(result: EffectTables) -> list[pd.DataFrame]:
    """Each feature's overall effects, indexed by their positions."""
    effects = result.overall.effects.reset_index(drop=True)
    tables = [table for _, table in effects.groupby("feature", sort=False)]
    if len(effects) <= MOST_IN_OWN_ORDER or result.record["focus"]:
        return tables
    weakness = effects.get("p_value", -effects["estimate"].abs()).fillna(1)
    return sorted(tables, key=lambda table: weakness[table.index].min())


def _add_by_feature(draft: ListingDraft, result: EffectTables, lines: Sequence[Line]) -> None:
    """A line for each overall effect. A feature's several levels go under its name."""
    names = names_of(result)
    for table in _by_feature(result):
        name, has_levels = table["feature"].iloc[0], len(table) > 1
        if has_levels:
            draft.add(names(name))
        for at, contrast in table["contrast"].items():
            draft.add(
                contrast if has_levels else names.moved(name, contrast),
                lines[at],
                indent=has_levels,
            )
