"""One column's cells as numbers, levels or dates. Each distinct cell is read once."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data import cells
from pdpe_r.data.cells import FEW_VALUES, read_number, spelling_key, split_unit, tidy
from pdpe_r.data.doubtful import labelled_codes
from pdpe_r.data.labels import in_order, label_text
from pdpe_r.data.limits import FEW_ROWS
from pdpe_r.data.screening import TIME_TYPES, are_whole

SAMPLE = 500
GENOTYPE = re.compile(r"([a-z])/?\1")
# A word among numbers that says nothing about a person, and so may be quoted however rare.
HARMLESS = re.compile(r"(?i)[<>≤≥]=? ?[\d.,]{1,6}|none|n\.?d\.?")


@dataclass
class Column:
    """Holds numbers, or levels as a Categorical. Cells that are set apart are NaN in `values`."""

    values: pd.Series
    is_date: bool = False
    # Whether its levels came in an order of their own.
    ordered: bool = False
    # Names for numeric levels that stand for several values, such as "4+".
    level_names: dict[Hashable, str] = field(default_factory=dict)
    # What was done to how many rows.
    readings: Counter[str] = field(default_factory=Counter)
    # The code behind each value label.
    codes: dict[Hashable, Hashable] = field(default_factory=dict)
    # The spellings of "missing" that stood among its numbers.
    markers: set[str] = field(default_factory=set)
    # The rows of an outcome that held something other than a number.
    unread: int = 0
    # Whether "1.234" may as well be 1234.
    either_mark: bool = False

    def __post_init__(self) -> None:
        self.apart = np.zeros(len(self.values), dtype=bool)

    @property
    def has_levels(self) -> bool:
        return isinstance(self.values.dtype, pd.CategoricalDtype)

    @property
    def is_text(self) -> bool:
        return self.has_levels and types.is_string_dtype(self.values.cat.categories)

    @cached_property
    def tally(self) -> tuple[Floats, Integers]:
        """The distinct numbers in order, or the positions of the levels, and the rows at each."""
        numbers = self.numbers()
        return np.unique(numbers[~np.isnan(numbers)], return_counts=True)

    def numbers(self, rows: Any = slice(None)) -> Floats:
        if self.has_levels:
            positions = self.values.array.codes[rows]
            return np.where(positions < 0, np.nan, positions)
        return self.values.to_numpy(dtype=float, na_value=np.nan)[rows]

    def plain(self, rows: Integers) -> Any:
        """Words as a Categorical, and numbers as floats even where they are levels."""
        values = self.values.array[rows]
        if self.has_levels and not types.is_numeric_dtype(values.categories):
            return values
        numbers = np.asarray(values.astype(float)) if self.has_levels else self.numbers(rows)
        return np.where(np.isnan(numbers), np.nan, numbers)  # R's NA warns in arithmetic.

    def take(self, rows: Integers) -> "Column":
        """The rows of an outcome, whose type is then what it would be in a table without gaps."""
        values = self.values.iloc[rows]
        if self.has_levels:
            values = values.cat.remove_unused_categories()
        elif values.dtype == float and self.values.hasnans and are_whole(values.to_numpy()):
            values = values.astype(np.int64)
        return replace(self, values=values)

    def update(self, values: pd.Series) -> None:
        self.values = values
        vars(self).pop("tally", None)

    def blank(self, where: Any, reading: str, *, apart: bool = False) -> None:
        """Make some rows missing or, if they may hold true values, set them apart."""
        if count := int(np.count_nonzero(where)):
            values = self.values.mask(where)
            self.update(values.cat.remove_unused_categories() if self.has_levels else values)
            self.readings[f"{reading} {'set apart' if apart else 'read as missing'}"] += count
            self.apart |= np.asarray(where) & apart

    def blank_words(self, keys: Collection[str]) -> None:
        levels = self.values.cat.categories.tolist() if keys and self.has_levels else []
        # Beside "+" or "2+", a dash is a negative result whatever it is in other columns.
        signs = cells.DASHES if any(str(level).endswith("+") for level in levels) else ()
        for level in levels:
            if (key := spelling_key(label_text(level))) in keys and key not in signs:
                self.blank(self.values == level, repr(level))

    def level(self, wanted: Hashable) -> Hashable:
        """The level that the user means, in any letter case or by its code."""
        if not self.has_levels:
            return wanted
        levels, text = self.values.cat.categories.tolist(), tidy(label_text(wanted))
        by_key = {spelling_key(label_text(code)): label for label, code in self.codes.items()}
        by_key |= {spelling_key(label_text(level)): level for level in levels}
        return text if text in levels else by_key.get(spelling_key(text), wanted)


def read_column(
    values: pd.Series,
    *,
    kind: str | None = None,
    missing: Collection[Any] = (),
    decimal: str | None = ".",
    labels: Mapping[Hashable, str] | None = None,
) -> Column:
    """`decimal` serves if the column's own cells leave the mark open."""
    absent = {spelling_key(tidy(label_text(word))) for word in missing}
    if types.is_numeric_dtype(values):
        column = Column(values)
    elif types.infer_dtype(values) in TIME_TYPES and kind in (None, "continuous"):
        return Column(values, is_date=True)
    else:
        column = _read_text(values, kind, absent, decimal)
    for word in () if column.has_levels or column.is_date else sorted(absent):
        code = read_number(word, decimal or ".")
        column.blank(column.numbers() == (read_number(word, ".") if code is None else code), word)
    if labels:
        _apply_labels(column, labels, kind)
    column.blank_words(absent)
    return column


def _read_text(values: pd.Series, kind: str | None, absent: set[str], mark: str | None) -> Column:
    is_factor = isinstance(values.dtype, pd.CategoricalDtype)
    codes, distinct = pd.factorize(values, sort=is_factor)
    counts = np.bincount(codes + 1, minlength=len(distinct) + 1)[1:]
    sample = {tidy(cell) for cell in distinct[:: len(distinct) // SAMPLE + 1].tolist()}
    sample = {text for text in sample if spelling_key(text) not in cells.NO_NUMBER}
    if kind is None and 2 * sum(map(bool, map(cells.DATE.fullmatch, sample))) > len(sample):
        return Column(values, is_date=True)
    is_long = len(distinct) > 20 * SAMPLE
    if is_long and 2 * sum(map(bool, map(split_unit, sample))) < len(sample):
        # Identifiers or free text: tidying a million of them is wasted.
        return Column(_spread(pd.Categorical(distinct, distinct[distinct != ""]), codes, values))
    raw = distinct.tolist()
    if is_factor and kind != "continuous" and not any(isinstance(cell, str) for cell in raw):
        return Column(values.cat.remove_unused_categories(), ordered=True)

    texts = [tidy(cell) for cell in raw]
    keys, gone = [spelling_key(text) for text in texts], cells.NO_NUMBER | absent
    given = {at: texts[at] for at, key in enumerate(keys) if key not in gone}
    parts = {at: part for at, text in given.items() if (part := split_unit(text))}
    bare = [at for at, (_, unit) in parts.items() if not unit]
    mostly_numbers = 2 * counts[bare].sum() >= counts[list(given)].sum() > 0
    # A factor of digits holds codes. One stray word turns measurements into a factor too.
    is_coded = is_factor and (len(raw) <= 2 * FEW_VALUES or all(map(str.isdigit, given.values())))
    if kind is None and len(parts) > FEW_VALUES and not is_coded:
        measured = mostly_numbers or 2 * len(parts) > len(given)
    else:
        measured = not is_factor and len(bare) == len(given)
    if parts and (kind == "continuous" or (measured and not cells.lists_choices(given.values()))):
        column = _read_numbers(raw, parts, counts, codes, values, mark)
        _account_for_words(column, texts, counts, codes, gone)
        return column

    words, merged = _one_spelling_each(texts, keys, counts)
    levels = pd.Categorical(words, [word for word in dict.fromkeys(words) if word])
    column = Column(_spread(levels, codes, values), ordered=is_factor)
    column.readings["other spellings of a level merged"] = merged
    column.blank_words(gone if mostly_numbers else ())
    return column


def _spread(distinct: Any, codes: Integers, like: pd.Series) -> pd.Series:
    taken = pd.api.extensions.take(distinct, codes, allow_fill=True)
    return pd.Series(taken, like.index, name=like.name)


def _read_numbers(
    raw: list[Any],
    parts: dict[int, tuple[str, str]],
    counts: Integers,
    codes: Integers,
    like: pd.Series,
    mark: str | None,
) -> Column:
    """Cells in another unit than the usual one are left as NaN."""
    typed = [text for at, (text, _) in parts.items() if not isinstance(raw[at], Real)]
    mark = cells.decimal_mark(typed) or mark
    numbers, by_unit = np.full(len(raw), np.nan), defaultdict(list)
    for at, (text, unit) in parts.items():
        number = raw[at] if isinstance(raw[at], Real) else read_number(text, mark or ".")
        numbers[at] = read_number(text, "." if mark == "," else ",") if number is None else number
        by_unit[unit.casefold().rstrip("s.")].append(at)
    usual = max(by_unit, key=lambda unit: (counts[by_unit[unit]].sum(), unit))
    low, high = numbers[by_unit[usual]].min(), numbers[by_unit[usual]].max()
    for unit, positions in by_unit.items():
        # A bare 52 belongs among "49%" and "55%", but a bare 0.52 does not.
        fits = not unit and low <= np.median(numbers[positions]) <= high
        if unit != usual and not fits:
            numbers[positions] = np.nan
    column = Column(_spread(numbers, codes, like))
    column.either_mark = mark is None and any("." in text or "," in text for text in typed)
    if usual and len(by_unit[usual]) > 1:
        column.readings[f"the unit {parts[by_unit[usual][0]][1]!r} removed"] = int(
            counts[by_unit[usual]].sum()
        )
    return column


def _account_for_words(
    column: Column, texts: list[str], counts: Integers, codes: Integers, gone: Collection[str]
) -> None:
    """Each cell that gave no number is either missing or set apart."""
    unread = np.isnan(column.numbers()) & (codes >= 0)
    # In accounts, a dash is a zero.
    is_money = any(text[:1] in "($€£" and split_unit(text) for text in texts[:SAMPLE])
    apart = []
    for at in np.unique(codes[unread]):
        text, key, count = texts[at], spelling_key(texts[at]), int(counts[at])
        is_known = key in cells.NO_NUMBER or HARMLESS.fullmatch(text)
        shown = repr(text) if is_known or count >= FEW_ROWS else "other text"
        if key not in gone or (is_money and key in cells.DASHES):
            apart.append(at)
            column.readings[f"{shown} set apart"] += count
        elif key:
            column.markers |= {key} & cells.MARKERS
            column.readings[f"{shown} read as missing"] += count
    column.apart = np.isin(codes, apart)


def _one_spelling_each(
    texts: list[str], keys: list[str], counts: Integers
) -> tuple[list[str | None], int]:
    """Spellings that differ only in letter case or a full stop become the commonest of them."""
    # In "AA", "Aa" and "aa", letter case is the whole meaning.
    keys = [text if GENOTYPE.fullmatch(key) else key for text, key in zip(texts, keys, strict=True)]
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for text, key, count in zip(texts, keys, counts.tolist(), strict=True):
        if key not in cells.BLANKS:
            spellings[key][text] += count
    chosen = {key: min(seen, key=lambda t: (-seen[t], t)) for key, seen in spellings.items()}
    merged = sum(seen.total() - seen[chosen[key]] for key, seen in spellings.items())
    return [chosen.get(key) for key in keys], merged


def _apply_labels(column: Column, labels: Mapping[Hashable, str], kind: str | None) -> None:
    """A labelled column holds levels, unless only a few of its many values have labels."""
    present = in_order(column.values.dropna().unique())
    names = {code: tidy(labels[code]) for code in present if code in labels}
    unlabelled = len(present) - len(names)
    if not column.has_levels and (kind == "continuous" or (not kind and unlabelled > FEW_VALUES)):
        for code in labelled_codes(column.tally[0], names):
            column.blank(
                column.numbers() == code, f"{label_text(code)} ({names[code]})", apart=True
            )
        return
    texts = {code: names.get(code) or label_text(code) for code in present}
    levels = pd.CategoricalDtype(list(dict.fromkeys(texts.values())))
    column.update(column.values.astype(object).map(texts).astype(levels))
    column.codes, column.ordered = {text: code for code, text in texts.items()}, True
