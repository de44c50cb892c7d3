"""A column's cells as numbers, levels or dates. Each distinct cell is read once."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Set
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.data import cells
from pdpe_r.data.cells import FEW_VALUES, NO_NUMBER, read_number, spelling_key, split_unit, tidy
from pdpe_r.data.columns import Column
from pdpe_r.data.declared import Declared
from pdpe_r.data.doubtful import labelled_codes
from pdpe_r.data.labels import in_order, label_text
from pdpe_r.data.limits import FEW_ROWS
from pdpe_r.data.screening import TIME_TYPES
from pdpe_r.errors import InputError
from pdpe_r.runtime.dialect import option

SAMPLE = 500
# In "AA", "Aa" and "aa", letter case is the whole meaning.
GENOTYPE = re.compile(r"(?i)([a-z])/?\1")


def read_column(values: pd.Series, kind: Any, missing: list[Any], declared: Declared) -> Column:
    absent = {spelling_key(tidy(label_text(word))) for word in missing}
    column = Column(values, is_date=types.infer_dtype(values) in TIME_TYPES)
    if column.is_date and kind in (None, "continuous"):
        return column
    if not types.is_numeric_dtype(values):
        column = _read_text(values, kind, absent, declared.decimal)
    for word in () if column.has_levels or column.is_date else sorted(absent):
        code = read_number(word, declared.decimal or ".")
        column.blank(column.numbers() == (read_number(word, ".") if code is None else code), word)
    if labels := declared.value_labels.get(values.name):
        _apply_labels(column, labels, kind)
    column.blank_words(absent)
    return column


def _read_text(values: pd.Series, kind: str | None, absent: set[str], mark: str | None) -> Column:
    column = Column(values, ordered=values.dtype == "category")
    codes, distinct = pd.factorize(values, sort=column.ordered)
    column.update(
        pd.Categorical.from_codes(codes, np.asarray(distinct) if column.ordered else distinct)
    )
    raw = column.levels
    sample = [tidy(cell) for cell in raw[:SAMPLE]]
    sample = [text for text in sample if spelling_key(text) not in NO_NUMBER]
    if kind is None and 2 * sum(map(bool, map(cells.DATE.fullmatch, sample))) > len(sample):
        return Column(values, is_date=True)
    counts = column.tally[1]
    # Tidying a million identifiers is wasted, and a factor of numbers is as its owner wants it.
    if (len(raw) > 20 * SAMPLE and 2 * sum(map(bool, map(split_unit, sample))) < len(sample)) or (
        column.ordered and kind != "continuous" and not any(isinstance(c, str) for c in raw)
    ):
        column.blank(column.values == "", "blanks")
        return column

    texts, gone = list(map(tidy, raw)), NO_NUMBER | absent
    given = {at: text for at, text in enumerate(texts) if spelling_key(text) not in gone}
    parts = {at: part for at, text in given.items() if (part := split_unit(text))}
    bare = [at for at, (_, unit) in parts.items() if not unit]
    mostly_numbers = 2 * counts[bare].sum() >= counts[list(given)].sum() > 0
    # A factor of digits holds codes. One stray word turns measurements into a factor too.
    is_coded = len(raw) <= 2 * FEW_VALUES or all(map(str.isdigit, given.values()))
    if kind is None and len(parts) > FEW_VALUES and not (column.ordered and is_coded):
        measured = mostly_numbers or 2 * len(parts) > len(given)
    else:
        measured = not column.ordered and len(bare) == len(given)
    if parts and (kind == "continuous" or (measured and not cells.lists_choices(given.values()))):
        _as_numbers(column, texts, _numbers(column, parts, mark), gone)
    else:
        _merge_spellings(column, texts)
        column.blank_words(gone if mostly_numbers else ())
    return column


def _numbers(column: Column, parts: dict[int, tuple[str, str]], mark: str | None) -> np.ndarray:
    """Each level's number, or NaN if it has none in the column's usual unit."""
    raw, counts = column.levels, column.tally[1]
    typed = [text for at, (text, _) in parts.items() if not isinstance(raw[at], Real)]
    if not (mark := cells.decimal_mark(typed) or mark) and re.search("[.,]", "".join(typed)):
        raise InputError(
            f"In {column.name!r}, the mark in numbers like 1.234 or 1,234 may be decimal or "
            f"thousands. Add {option('decimal', '.')} or {option('decimal', ',')}"
        )
    numbers, by_unit = np.full(len(raw), np.nan), defaultdict(list)
    for at, (text, unit) in parts.items():
        number = raw[at] if isinstance(raw[at], Real) else read_number(text, mark or ".")
        numbers[at] = read_number(text, "." if mark == "," else ",") if number is None else number
        by_unit[unit.casefold().rstrip("s.")].append(at)
    usual = by_unit.pop(max(by_unit, key=lambda unit: (counts[by_unit[unit]].sum(), unit)))
    for unit, others in by_unit.items():
        # A bare 52 belongs among "49%" and "55%", but a bare 0.52 does not.
        if unit or not numbers[usual].min() <= np.median(numbers[others]) <= numbers[usual].max():
            numbers[others] = np.nan
    if (unit := parts[usual[0]][1]) and len(usual) > 1:
        column.readings[f"the unit {unit!r} removed"] = int(counts[usual].sum())
    return numbers


def _as_numbers(column: Column, texts: list[str], numbers: np.ndarray, gone: Set[str]) -> None:
    """Each cell that gave no number is either missing or set apart."""
    codes, counts, apart = column.values.array.codes, column.tally[1].tolist(), []
    if any(text[:1] in "($€£" and split_unit(text) for text in texts[:SAMPLE]):
        gone = gone - cells.DASHES  # In accounts, a dash is a zero.
    for at in np.flatnonzero(np.isnan(numbers)):
        key = spelling_key(texts[at])
        may_show = key in NO_NUMBER or cells.HARMLESS.fullmatch(key) or counts[at] >= FEW_ROWS
        shown = repr(texts[at]) if may_show else "other text"
        if key not in gone:
            apart.append(at)
            column.readings[f"{shown} set apart"] += counts[at]
        elif key:
            column.markers |= {key} & cells.MARKERS
            column.readings[f"{shown} read as missing"] += counts[at]
    column.apart = np.isin(codes, apart)
    column.update(np.append(numbers, np.nan)[codes])


def _merge_spellings(column: Column, texts: list[str]) -> None:
    """Spellings that differ only in letter case or a full stop become the commonest of them."""
    keys = [text if GENOTYPE.fullmatch(text) else spelling_key(text) for text in texts]
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for text, key, count in zip(texts, keys, column.tally[1].tolist(), strict=True):
        if key not in cells.BLANKS:
            spellings[key][text] += count
    chosen = {key: min(seen, key=lambda t: (-seen[t], t)) for key, seen in spellings.items()}
    merged = sum(seen.total() - seen[chosen[key]] for key, seen in spellings.items())
    column.readings["other spellings of a level merged"] = merged
    column.relabel([chosen.get(key) for key in keys], list(chosen.values()))


def _apply_labels(column: Column, labels: Mapping[Hashable, str], kind: str | None) -> None:
    """A labelled column holds levels, unless only a few of its many values have labels."""
    present = in_order(column.values.dropna().unique())
    names = {code: tidy(labels[code]) for code in present if code in labels}
    unlabelled = len(present) - len(names)
    if not column.has_levels and (kind == "continuous" or (not kind and unlabelled > FEW_VALUES)):
        for code in labelled_codes(column.tally[0], names):
            reading = f"{label_text(code)} ({names[code]})"
            column.blank(column.numbers() == code, reading, apart=True)
    else:
        texts = [names.get(code) or label_text(code) for code in present]
        column.update(pd.Categorical(column.values.astype(object), present))
        column.relabel(texts, texts)
        column.codes, column.ordered = dict(zip(texts, present, strict=True)), True
