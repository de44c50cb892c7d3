"""Which columns hold levels, their order, and those too rare to analyse or to show."""

import re

import numpy as np
import pandas as pd

from pdpe_r.data.cells import FEW_VALUES, MARKERS, NOT_KNOWN, spelling_key
from pdpe_r.data.columns import Column
from pdpe_r.data.labels import label_text
from pdpe_r.data.screening import are_whole

OTHER, BLANK = "(other)", "(blank)"
MANY_LEVELS = 50
# But not "days_in_hospital" or "km to clinic".
CODE_NAME = re.compile(
    r"(?i)^(?!.*(day|week|month|year|hour|[\W_](in|at|to|per)[\W_]))(state|practice|.*code"
    r"|(.*[\W_])?(inst|institution|site|cent(er|re)|hospital|clinic|ward|cluster|region|district"
    r"|county|country|birthplace|zip|icd\d*|cause))$"
)
SCALE = (
    "-|none|no|never|absent|neg|negative|nil|strongly disagree",
    "very low|very poor|rarely|underweight|minimal|trace",
    "low|mild|light|small|poor|former|ex|past|disagree|slight",
    "medium|moderate|mid|middle|intermediate|normal|fair|sometimes|neutral|average",
    "high|severe|heavy|large|good|current|often|agree|overweight",
    "very high|very severe|very good|always|strongly agree|obese",
    "excellent",
)
RANKS = {word: rank for rank, words in enumerate(SCALE) for word in words.split("|")}
BAND = re.compile(
    r"(?P<stem>.*?)(?:(?P<below><|≤|under|below|less than|up to)"
    r"|(?P<above>>|≥|over|above|more than))?"
    r"[= $€£(\[]*(?P<number>(?<!\w)-?inf|(?<!\w)-\d+|\d+(?:,\d{3})*(?:\.\d+)?).*"
)


def holds_codes(column: Column, least: int) -> bool:
    """Whether its numbers name groups. Levels suit both codes and scores; a slope only scores."""
    values, counts = column.tally
    if not 2 < len(values) <= MANY_LEVELS or counts[counts >= least].sum() < 0.8 * counts.sum():
        return False
    steps, thin = np.diff(values), (counts < least).sum() + (values[0] == 0)
    # A longer count or score that thins out is a quantity.
    thins_out = len(values) > 7 and thin > 1 and np.median(steps) == steps.min()
    # Postcodes and diagnoses lie scattered, where measurements fill their range.
    is_scattered = counts.min() >= least and np.ptp(values) > 50 * len(values) * steps.min()
    is_month = "month" in str(column.name).lower() and values.tolist() == list(range(1, 13))
    is_named = is_month or CODE_NAME.search(str(column.name))
    return bool(is_named or (is_scattered if len(values) > FEW_VALUES else not thins_out))


def numbers_as_levels(column: Column, least: int) -> None:
    """The thin ends of a count or score join their neighbours."""
    values, counts = column.tally
    common, steps = np.flatnonzero(counts >= least), np.diff(values)
    is_run = 2 < len(values) <= FEW_VALUES and are_whole(values) and steps.max() <= 3 * steps.min()
    # Codes are about equally common, where a score trails off.
    thins = (3 * counts < 2 * counts.max(initial=0)) | (values[:1] == 0)
    if is_run and len(common) > 1:
        low, high = (values[common[end] if thins[common[end]] else end] for end in (0, -1))
        names = {low: f"≤{low:g}"} if low > values[0] else {}
        column.level_names = names | ({high: f"{high:g}+"} if high < values[-1] else {})
        joined = counts[(values < low) | (values > high)].sum()
        column.readings["rare end values joined to the next"] = int(joined)
        column.update(column.values.clip(low, high) if joined else column.values)
    levels = pd.Index(column.tally[0].astype(np.int64) if are_whole(values) else column.tally[0])
    column.update(pd.Categorical.from_codes(levels.get_indexer(column.numbers()), levels))
    column.ordered = True
    column.readings["a few repeated numbers, read as levels"] = int(counts.sum())


def pool_rare_levels(column: Column, least: int) -> None:
    """Rare levels become one, which is set apart if it is still too rare. Their text is gone."""
    levels = column.levels
    counts = np.bincount(column.values.array.codes + 1, minlength=len(levels) + 1)[1:]
    labels = [level if n >= least else OTHER for level, n in zip(levels, counts, strict=True)]
    common = [label for label in labels if label != OTHER]
    order, rare = common if column.ordered else natural_order(common), counts[counts < least].sum()
    if OTHER in levels or (rare >= least and {*map(type, levels)} == {str}):
        column.readings[f"rare levels pooled as {OTHER}"] = int(rare)
        order = [*order, OTHER]
    elif rare:
        column.apart |= np.append(counts < least, False)[column.values.array.codes]
        column.readings["rare levels set apart"] = int(rare)
    column.relabel(labels, order)


def fill_blanks_beside_tick(column: Column, least: int) -> None:
    """A box that is either ticked or left blank."""
    values, counts = column.tally
    is_tick = len(values) == 1 and (column.levels != [OTHER] if column.has_levels else values == 1)
    if is_tick and min(counts[0], (blank := column.gaps).sum()) >= least:
        column.readings["blanks beside a single tick, read as a level"] = int(blank.sum())
        if column.has_levels:
            levels = [BLANK, label_text(column.levels[0])]
            column.update(pd.Categorical.from_codes(np.where(column.apart, -1, ~blank), levels))
        else:
            column.update(np.where(blank, 0, column.numbers()))


def natural_order(levels: list[str]) -> list[str]:
    """Bands and grades ascend, and other words go by the alphabet. "Unknown" is never first."""
    unknown = (MARKERS | NOT_KNOWN) - RANKS.keys()
    last = sorted(level for level in levels if spelling_key(str(level)) in unknown)
    ranks = {level: _rank(str(level)) for level in levels if level not in last}
    if all(ranks.values()):
        return sorted(ranks, key=lambda level: (ranks[level], level)) + last
    return sorted(ranks, key=str) + last


def _rank(level: str) -> tuple[object, ...]:
    key = spelling_key(level).replace("_", " ")
    if key in RANKS:
        return (0, "", RANKS[key])
    if band := BAND.fullmatch(key):
        side = bool(band["above"]) - bool(band["below"])
        return (1, band["stem"].strip(), float(band["number"].replace(",", "")), side)
    return ()
