"""What each section of the report holds, after its first screen."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pandas as pd

from pdpe_r.data.account import Account
from pdpe_r.report import (
    effect_listings,
    model_listings,
    pair_listings,
    sample_listings,
    subgroup_listings,
)
from pdpe_r.report.document import Block, Listing, Picture, Prose
from pdpe_r.results.estimation_tables import EstimationTables
from pdpe_r.results.explanation import Presented
from pdpe_r.results.names import names_of
from pdpe_r.results.sample_tables import imputed_groups
from pdpe_r.results.stages import TwoStage
from pdpe_r.results.subgroup_lines import subgroup_lines
from pdpe_r.results.text import counted, format_number
from pdpe_r.results.units import interval_name, units_of
from pdpe_r.results.wording import scales, two_scales

if TYPE_CHECKING:
    from pdpe_r.attribution.comparison import Comparison

MOST_FILE_NOTES = 12


def sample(result: Presented) -> Iterator[Block]:
    if isinstance(result, EstimationTables):
        yield sample_listings.sample_listing(result)


def effects(result: Presented, show_rows: bool) -> Iterator[Block]:
    table, units = result.overall.effects, units_of(result)
    if len(table) > 1:
        caption = f"The model's mean effects{_with_intervals(result)}."
        if isinstance(result, EstimationTables):
            caption = f"Corrected effects{_with_intervals(result)}, not adjusted for their number."
        yield Picture("effects", result.overall.plot("effects"), caption)
    if isinstance(result, EstimationTables):
        yield effect_listings.side_by_side(result)
        yield effect_listings.adjusted_means(result)
        if result.regression.filter(like="ratio").shape[1] and result.record["scale"] == "response":
            yield effect_listings.ratios_side_by_side(result)
    else:
        yield effect_listings.model_effects(result, f"The model's mean {units.change}")
    if len(result.joint):
        yield effect_listings.joint_listing(result)
    if show_rows:
        yield _picture(result, "rows", "Each dot is the model's effect for one row.")


def subgroups(result: Presented) -> Iterator[Block]:
    if not result.record["by"] or subgroup_lines(result).empty:
        return
    by, (test_scale, effect_scale) = names_of(result)(result.record["by"]), scales(result)
    caption = (
        f"The model's effects, averaged within each subgroup of {by}{_with_intervals(result)}. "
        "Subgroups can differ through their baseline alone; the pair tests judge interaction."
    )
    if isinstance(result, EstimationTables):
        caption = (
            f"Corrected effects by {by}{_with_intervals(result)}. The p-value tests whether the "
            f"effect is the same in every subgroup, on {effect_scale}."
        )
        if test_scale != effect_scale:
            caption += " There, effects can differ just because baselines do."
        if unknown := int(imputed_groups(result.sample, result.cohort.imputed).sum()):
            rows = f"{counted(unknown, 'row')} whose subgroup was imputed"
            caption += f" The effects, but not the counts, include {rows}."
    yield _picture(result, "subgroups", caption)
    yield subgroup_listings.subgroup_listing(result)


def curves(result: Presented) -> Iterator[Block]:
    if len(result.curves):
        whose = "The adjusted" if isinstance(result, EstimationTables) else "The model's predicted"
        caption = (
            f"{whose} {units_of(result).noun} if every row had each value and kept its other "
            f"features{_with_intervals(result)}."
        )
        if "withheld" in result.curves and (result.curves["withheld"] != "").any():
            caption += " A point with no interval is not drawn."
        yield _picture(result, "curves", caption)
        yield subgroup_listings.curve_listing(result)


def interactions(result: Presented) -> Iterator[Block]:
    if (pairs := result.overall.interactions).empty:
        return
    text = "A pair's contrast is how much one feature's effect shifts when the other moves too."
    if not isinstance(result, EstimationTables):
        text += " It describes the model, whereas a p-value tests the data."
    if pairs["p_value"].notna().any():
        rule = f"A pair interacts only if its adjusted p-value is below {result.record['alpha']:g}."
        text = " ".join(filter(None, [text, two_scales(result), rule]))
    yield Prose(text)
    yield pair_listings.pair_listing(result, pairs)
    if len(within := pair_listings.flagged_in_subgroups(result)):
        yield pair_listings.pair_listing(result, within)
    worth_a_map = pairs["flagged"].any() or not isinstance(result, EstimationTables)
    if (
        worth_a_map
        and pairs["estimate"].count() > max(1, len(pairs) / 2)
        and not result.record["focus"]
    ):
        caption = "Each pair's contrast. Only a frame marks an interaction in the data."
        yield Picture("interactions", result.overall.plot("interactions"), caption)


def stage_two(stages: TwoStage | None) -> Iterator[Block]:
    if stages is None or stages.second is None:
        return
    products = ", ".join(" × ".join(map(names_of(stages.first), pair)) for pair in stages.pairs)
    yield Prose(
        f"The model was refitted with the product of each interacting pair as one more input "
        f"({products}). A product moves alone here, as no real row can, so this table only ranks "
        "the products beside the features. The effects above are the ones to report."
    )
    caption = f"Stage two: the refitted model's mean {units_of(stages.second).change}"
    yield effect_listings.model_effects(stages.second, caption)


def other_methods(result: Presented, comparison: "Comparison | None") -> Iterator[Block]:
    if comparison:
        caption = "Relative importance under each method, its agreement with PDPE, and its time."
        yield Picture("comparison", comparison.plot(), caption)
        yield model_listings.comparison_listing(result, comparison)
        yield model_listings.agreement_listing(comparison)


def model_quality(
    result: Presented, quality: pd.DataFrame, stages: TwoStage | None
) -> Iterator[Block]:
    if len(quality):
        yield Prose(f"The model is {result.record['model']}.")
        yield model_listings.quality_listing(result, quality)
    if isinstance(result, EstimationTables) and len(groups := result.calibration.groups):
        caption = (
            f"Calibration on held-out rows, in {len(groups)} groups by prediction"
            f"{_with_intervals(result)}. The dashed line, or a slope of 1, is perfect; a lower "
            "slope means predictions that are too extreme."
        )
        caption += " Observed risks allow for censoring." * (result.sample.times is not None)
        yield _picture(result, "calibration", caption)
    if stages and stages.start_spread is not None:
        units = units_of(result)
        largest = units.factor * stages.start_spread[["sd_between_starts", "seed_error"]].max()
        between, left = (format_number(value, 2) for value in largest)
        yield Prose(
            "The model averages several networks with different random starts. Between starts, "
            f"the SD of its own effects is at most {between} {units.suffix}. In their mean, at "
            f"most {left} is left."
        )


def check_in_r(verification: pd.DataFrame | None) -> Iterator[Block]:
    if verification is not None:
        note = "verify.R repeats this in R alone, from the rows in verify_data.csv."
        yield Listing("The fit and the effects, repeated in R", verification, [note])


def data(result: Presented, account: Account) -> Iterator[Block]:
    if account.notes:
        yield Prose(" ".join(account.notes[:MOST_FILE_NOTES]))
    note = "A number in brackets counts the rows that were read so."
    columns = sample_listings.columns_table(result, account)
    yield Listing("How each column was read", columns, [note] * bool(account.readings))
    if account.rows_left_out:
        yield Listing("Rows used", sample_listings.rows_table(result, account))


def _picture(result: Presented, kind: str, caption: str) -> Picture:
    return Picture(kind, result.plot(kind), caption)


def _with_intervals(result: Presented) -> str:
    if isinstance(result, EstimationTables):
        return f", with {interval_name(result)}"
    has_intervals = result.effects["conf_low"].notna().any()
    return f", with {interval_name(result)}s from refitting it" if has_intervals else ""
