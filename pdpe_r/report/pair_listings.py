"""The tables of pairs."""

import pandas as pd

from pdpe_r.data.labels import label_text
from pdpe_r.report.document import Listing, ListingDraft
from pdpe_r.report.effect_listings import effect_cell, p_cell
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.names import names_of
from pdpe_r.results.units import interval_name, units_of
from pdpe_r.results.wording import ADJUSTMENTS, scales, untested_pairs

MOST_UNFLAGGED, MOST_LINES = 5, 200


def pair_listing(result: EffectTables, pairs: pd.DataFrame) -> Listing:
    """Each flagged pair, and the best supported of the others."""
    units, names, draft = units_of(result), names_of(result), ListingDraft("Effect of")
    test_scale, effect_scale = scales(result)
    interval = f" ({interval_name(result)})" * ("conf_low" in pairs)
    by = names(result.record["by"])
    shown = _worth_showing(pairs)
    for row, repeats in zip(shown.itertuples(), shown.duplicated(_keys(shown)), strict=True):
        line = {"With": names.moved(row.feature_2, row.contrast_2)}
        line |= {f"By {by}": label_text(row.group)} if "group" in shown else {}
        line[f"Contrast{interval}"] = effect_cell(draft, units, row)
        if not repeats:
            line |= {"p": p_cell(row.p_value), "Adjusted p": p_cell(row.p_adjusted)}
        draft.add(names.moved(row.feature_1, row.contrast_1), line)
    notes = [
        f"The contrast is on {effect_scale}{', in percentage points' * units.in_percent}.",
        f"The p-value tests the pair as a whole, on {test_scale}, and is adjusted by "
        f"{ADJUSTMENTS[result.record['adjust']]}." * bool(pairs["p_value"].notna().any()),
        "interactions.csv has every pair." * (len(shown) < len(pairs)),
    ]
    if "group" in pairs:
        return draft.finish(f"Pairs that interact within a subgroup of {by}", *notes)
    caption = "with the most evidence of interaction" if pairs["p_value"].notna().any() else ""
    return draft.finish(
        f"Pairs {caption or 'with the largest contrasts'}", *notes, *untested_pairs(result.overall)
    )


def flagged_in_subgroups(result: EffectTables) -> pd.DataFrame:
    pairs = result.interactions
    return pairs[pairs["flagged"] & ("group" in pairs)]


def _keys(pairs: pd.DataFrame) -> list[str]:
    return [name for name in ("group", "feature_1", "feature_2") if name in pairs]


def _worth_showing(pairs: pd.DataFrame) -> pd.DataFrame:
    keys, rest = _keys(pairs), pairs[~pairs["flagged"]]
    ranked = rest.sort_values("estimate", key=abs, ascending=False, kind="stable")
    best = ranked.sort_values("p_value", kind="stable")[keys].drop_duplicates().head(MOST_UNFLAGGED)
    # A pair's contrasts come in their own order: its largest alone would overstate it.
    others = best.merge(rest, on=keys).groupby(keys, sort=False).head(MOST_UNFLAGGED)
    flagged = pairs[pairs["flagged"]].sort_values("p_value", kind="stable")
    return pd.concat([flagged, others]).head(MOST_LINES)
