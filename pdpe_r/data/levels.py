"""Which columns hold levels, their order, and those too rare to analyse or to show."""

import re
from collections.abc import Hashable, Sequence

import numpy as np
import pandas as pd

from pdpe_r.data.cells import FEW_VALUES, MARKERS, NOT_KNOWN, spelling_key
from pdpe_r.data.columns import Column
from pdpe_r.data.labels import label_text
from pdpe_r.data.screening import are_whole

OTHER, BLANK = "(other)", "(blank)"
MANY_LEVELS = 50
CODE_NAME = re.compile(
    r"(?i)(^|[\W_])(inst|institution|site|cent(er|re)|hospital|clinic|ward|region|zip|icd\d*)$|code$"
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
    if CODE_NAME.search(str(column.values.name)):
        return True
    if len(values) <= FEW_VALUES:
        # A longer count or score that thins out is a quantity.
        thin = (counts < least).sum() + (values[0] == 0)
        return not (
            len(values) > 7 and thin > 1 and np.median(np.diff(values)) == np.diff(values).min()
        )
    # Postcodes and diagnoses lie scattered, where measurements fill their range.
    return bool(counts.min() >= least and np.ptp(values) > 50 * len(values) * np.diff(values).min())


def _is_run(values: np.ndarray) -> bool:
    """Whether the values follow in even steps, as those of a count or a score do."""
    return len(values) <= FEW_VALUES and np.diff(values).max() <= 3 * np.diff(values).min()


def numbers_as_levels(column: Column, least: int) -> None:
    """The thin ends of a count or score join their neighbours. Other rare values are set apart."""
    values, counts = column.tally
    if len(values) > 2 and counts.min() < least and are_whole(values) and _is_run(values):
        low, high = _inner_end(values, counts, least), _inner_end(values[::-1], counts[::-1], least)
        if low < high:
            ends = {low: f"≤{low:g}"} if low > values[0] else {}
            column.level_names = ends | ({high: f"{high:g}+"} if high < values[-1] else {})
            outside = (values < low) | (values > high)
            column.readings["rare end values joined to the next"] = int(counts[outside].sum())
            column.update(column.values.clip(low, high))
    values, counts = column.tally
    column.blank(np.isin(column.numbers(), values[counts < least]), "rare values", apart=True)
    positions = np.where(column.values.isna(), -1, column.tally[0].searchsorted(column.numbers()))
    levels = column.tally[0].astype(np.int64) if are_whole(values) else column.tally[0]
    _recode(column, positions, levels.tolist())
    column.readings["a few repeated numbers, read as levels"] = int(column.tally[1].sum())


def _inner_end(values: np.ndarray, counts: np.ndarray, least: int) -> float:
    """The value just inside the rare ones at this end, if they trail off as a count's do."""
    rare = np.flatnonzero(((counts < least) & (counts.cumsum() < 4 * least))[: counts.argmax()])
    at = rare[-1] + 1 if len(rare) else 0
    return float(values[at if values.min() == 0 or 3 * counts[at] < 2 * counts.max() else 0])


def pool_rare_levels(column: Column, least: int) -> None:
    """Rare levels become one, which is set apart if it is still too rare. Their text is gone."""
    positions, counts = column.tally
    labels = column.values.cat.categories
    common = labels[positions[counts >= least].astype(int)].tolist()
    levels = common if column.ordered else natural_order(common)
    rare = int(counts[counts < least].sum())
    old = column.values.array.codes
    new = np.append(pd.Index(levels, dtype=object).get_indexer(labels), -1)[old]
    is_rare = (new < 0) & (old >= 0)
    if rare >= least and OTHER not in levels and all(isinstance(level, str) for level in levels):
        new[is_rare], levels = len(levels), [*levels, OTHER]
        column.readings[f"rare levels pooled as {OTHER}"] = rare
    elif rare:
        column.apart |= is_rare
        column.readings["rare levels set apart"] = rare
    _recode(column, new, levels)


def fill_blanks_beside_tick(column: Column, least: int) -> None:
    """A box that is either ticked or left blank."""
    values, counts = column.tally
    blank = np.isnan(column.numbers()) & ~column.apart
    if len(values) != 1 or blank.sum() < least or counts[0] < least:
        return
    if column.has_levels and (tick := column.values.cat.categories[0]) != OTHER:
        _recode(column, np.where(column.apart, -1, ~blank), [BLANK, label_text(tick)])
    elif not column.has_levels and values[0] == 1:
        column.update(column.values.astype(float).mask(blank, 0))
    else:
        return
    column.readings["blanks beside a single tick, read as a level"] = int(blank.sum())


def _recode(column: Column, positions: np.ndarray, levels: Sequence[Hashable]) -> None:
    coded = pd.Categorical.from_codes(positions, pd.Index(levels))
    column.update(pd.Series(coded, column.values.index, name=column.values.name))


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
