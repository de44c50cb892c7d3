"""Each effect over all rows and in each subgroup, as the forest plot and its table list them."""

from collections.abc import Hashable, Iterator
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.data.labels import label_text
from pdpe_r.data.limits import MAX_LEVELS
from pdpe_r.inference.observed import MIN_ROWS
from pdpe_r.inference.regression import is_linear
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.estimation_tables import EstimationTables
from pdpe_r.results.names import names_of
from pdpe_r.results.text import format_fixed

VALUES = ("estimate", "conf_low", "conf_high", "ratio", "ratio_low", "ratio_high")
COLUMNS = ("number", "feature", "contrast", "overall", "label", "counts", *VALUES, "withheld")
MOST_GROUPS = 6


def subgroup_lines(result: EffectTables) -> pd.DataFrame:
    """`number` is the effect's position. Left out are tiny subgroups, and the defining feature."""
    lines = pd.DataFrame(_lines(result), columns=COLUMNS)
    if isinstance(result, EstimationTables):
        return lines.join(result.adjusted_p_values[["p_any", "p_any_adjusted"]], on="number")
    return lines.assign(p_any=np.nan, p_any_adjusted=np.nan)


def largest_subgroups(result: EffectTables, most: int = MOST_GROUPS) -> list[Hashable]:
    """In their own order, and none so small that it would show a few rows' own values."""
    if "group" not in result.effects:
        return []
    sizes = result.effects.groupby("group", sort=False)["rows"].max()
    largest = sizes[sizes >= MIN_ROWS].nlargest(most).index
    return [group for group in sizes.index if group in largest]


def group_text(result: EffectTables, group: Hashable) -> str:
    """A number alone would not say what it is."""
    text = label_text(group)
    return text if isinstance(group, str) else f"{names_of(result)(result.record['by'])} = {text}"


def counts_heading(result: EffectTables) -> str:
    return "Events/rows" if _has_events(result) else "Rows"


def events_over_rows(result: EffectTables, count: Any) -> str:
    events = f"{format_fixed(count.events, 0) or '–'}/" if _has_events(result) else ""
    return f"{events}{count.rows:,}"


def _has_events(result: EffectTables) -> bool:
    return isinstance(result, EstimationTables) and not is_linear(result.sample.family)


def _lines(result: EffectTables) -> Iterator[dict[str, Any]]:
    overall = result.overall.effects.to_dict("records")
    by_group = result.effects.to_dict("records")
    groups = largest_subgroups(result, MAX_LEVELS + 1)
    counts, features = _counts(result), {feature.name: feature for feature in result.features}
    for number, effect in enumerate(overall):
        feature = features[effect["feature"]]
        if feature.levels and str(feature.name) == result.record["by"]:
            continue
        cells: list[tuple[Hashable, Hashable]] = [(None, None)]
        if feature.levels:
            level = feature.levels[feature.contrasts.index(effect["contrast"]) + 1]
            cells = [(feature.name, level), (feature.name, feature.levels[0])]
        for row in (effect, *by_group[number :: len(overall)]):
            group, is_overall = row.get("group"), row is effect
            if is_overall or group in groups:
                shown = " vs ".join(counts[group, *cell] for cell in cells) if counts else ""
                line = {"withheld": "", **row, "number": number, "overall": is_overall}
                line["label"] = "All" if is_overall else group_text(result, group)
                yield line | {"counts": shown or f"{row['rows']:,}"}


def _counts(result: EffectTables) -> dict[tuple[Hashable, ...], str]:
    if not isinstance(result, EstimationTables):
        return {}
    counts = result.counts.itertuples()
    return {(c.group, c.feature, c.level): events_over_rows(result, c) for c in counts}
