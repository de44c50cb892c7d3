"""One column's cells as numbers, categories or dates. Each distinct cell is read once."""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping
from dataclasses import dataclass, field
from itertools import islice
from numbers import Number

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.data.frames import quoted
from pdpe_r.data.labels import in_order, label_text
from pdpe_r.data.screening import IDENTIFIER_NAME, TIME_TYPES
from pdpe_r.errors import InputError
from pdpe_r.files import cells
from pdpe_r.files.cells import read_number, spelling_key, tidy

SAMPLE = 500
# With more distinct values than this, "12 kg" is a measurement and not the name of a group.
FEW_VALUES = 7
MEASUREMENT = re.compile(
    r"(?P<bound>[<>≤≥~]?=?) ?(?P<currency>[$€£¥]?) ?(?P<number>[-+−]?\d[\d.,' ]*?)"
    r" ?(?P<unit>([^\d\s.,:/+-]\D{0,10}[23]?)?)"
)
GENOTYPE = re.compile(r"([a-z])/?\1")


@dataclass
class Column:
    values: pd.Series
    notes: list[str] = field(default_factory=list)
    is_date: bool = False
    # The number behind each value label.
    codes: dict[str, Hashable] = field(default_factory=dict)


def read_column(
    values: pd.Series,
    *,
    kind: str | None = None,
    missing: Collection[str] = (),
    decimal: str | None = None,
    labels: Mapping[Hashable, str] | None = None,
) -> Column:
    """`missing` adds to the usual spellings of a missing value."""
    if types.infer_dtype(values) in TIME_TYPES:
        if kind in (None, "continuous"):
            return Column(values, is_date=True)
        values = values.astype(str).where(values.notna())
    if types.is_bool_dtype(values):
        return Column(values)
    if types.is_numeric_dtype(values):
        column = Column(values if values.dtype == np.int64 else values.astype(float))
    else:
        column = _read_text(values, kind, {spelling_key(tidy(word)) for word in missing}, decimal)
    if types.is_any_real_numeric_dtype(column.values):
        for word in missing:
            code = read_number(word, decimal or ".")
            code = read_number(word, ".") if code is None else code
            blank_out(column, column.values == code, word)
    if labels:
        _apply_labels(column, labels, kind, missing)
    return column


def blank_out(column: Column, where: pd.Series, spelling: str) -> None:
    if count := where.sum():
        column.values = column.values.mask(where)
        column.notes.append(f"{spelling} read as missing ({count:,})")


def _read_text(
    values: pd.Series, kind: str | None, missing: set[str], decimal: str | None
) -> Column:
    is_factor = isinstance(values.dtype, pd.CategoricalDtype)
    sample = [tidy(cell) for cell in values.iloc[:: len(values) // SAMPLE + 1].dropna()]
    sample = [text for text in sample if spelling_key(text) not in cells.MISSING_AMONG_NUMBERS]
    if len(values) > 20 * SAMPLE and len(set(sample)) > 0.95 * len(sample) > SAMPLE / 2:
        if _most(sample, cells.DATE.fullmatch):
            return Column(values, is_date=True)
        if not _most(sample, _looks_numeric):
            return Column(values)  # Names or free text: tidying a million of them is wasted.

    codes, distinct = pd.factorize(values, sort=is_factor)
    raw = distinct.tolist()
    texts = [tidy(cell) for cell in raw]
    keys = [spelling_key(text) for text in texts]
    counts = np.bincount(codes[codes >= 0], minlength=len(raw))
    no_number = cells.MISSING_AMONG_NUMBERS | missing
    given = {at: texts[at] for at, key in enumerate(keys) if key not in no_number}
    sample = [texts[at] for at in codes[:: len(codes) // (20 * SAMPLE) + 1] if at in given]

    if kind is None and _most(sample, cells.DATE.fullmatch):
        return Column(values, is_date=True)
    is_group = kind in ("binary", "categorical")
    as_words = (is_factor and len(raw) <= 3 * FEW_VALUES) or IDENTIFIER_NAME.search(
        str(values.name)
    )
    measured = _most(sample, cells.is_number) or (
        len(given) > FEW_VALUES and _most(sample, _looks_numeric)
    )
    if kind == "continuous" or (measured and not (is_factor and as_words)):
        try:
            numbers, notes = _numbers(raw, given, decimal, values, codes)
        except InputError:
            if kind == "continuous" or not (is_group or as_words):
                raise
        else:
            blank = [at for at in range(len(raw)) if at not in given and keys[at]]
            notes += [f"{texts[at]!r} read as missing ({counts[at]:,})" for at in blank]
            return Column(pd.Series(numbers[codes], values.index, name=values.name), notes)

    absent = cells.MISSING | missing | (frozenset() if "+" in keys else cells.DASHES)
    words, notes = _one_spelling_each(texts, keys, counts, absent)
    levels = list(dict.fromkeys(filter(None, words)))
    if levels and {level.casefold() for level in levels} <= {"true", "false"}:
        flags = pd.array([word and word.casefold() == "true" for word in words], dtype="boolean")
        return Column(_spread(flags, codes, values), notes)
    ordered = levels if is_factor else in_order(levels)
    return Column(_spread(pd.Categorical(words, ordered), codes, values), notes)


def _spread(
    distinct: pd.api.extensions.ExtensionArray, codes: np.ndarray, like: pd.Series
) -> pd.Series:
    return pd.Series(distinct.take(codes, allow_fill=True), like.index, name=like.name)


def _most(sample: list[str], test: Callable[[str], object]) -> bool:
    counts = Counter(sample)
    return 2 * sum(count for text, count in counts.items() if test(text)) >= len(sample) > 0


def _looks_numeric(text: str) -> bool:
    return cells.is_number(text) or MEASUREMENT.fullmatch(text) is not None


def _numbers(
    raw: list[object],
    given: dict[int, str],
    decimal: str | None,
    values: pd.Series,
    codes: np.ndarray,
) -> tuple[np.ndarray, list[str]]:
    """A number for each distinct cell, and a last NaN for the missing ones."""
    numbers = np.full(len(raw) + 1, np.nan)
    typed = {at: text for at, text in given.items() if not isinstance(raw[at], Number)}
    for at in given.keys() - typed.keys():
        numbers[at] = raw[at]
    unit, bare = _usual_unit(typed)
    if 2 * len(bare) > len(given):
        typed |= bare
    else:
        unit = ""

    def refuse(at: int, problem: str) -> InputError:
        row = values.index[np.argmax(codes == at)]
        return InputError(f"Column {values.name!r} has {given[at]!r} in row {row}, {problem}")

    mark = decimal or cells.decimal_mark(typed.values())
    for at, text in typed.items():
        number = read_number(text, mark or ".")
        if number is None and cells.is_number(text):
            raise refuse(at, f"but other numbers have the decimal mark {mark!r}. Use one mark.")
        if number is None:
            name = shlex.quote(str(values.name))
            raise refuse(
                at,
                f"among numbers. Correct it, or add --missing {shlex.quote(given[at])}, "
                f"--kind {name}=categorical or --exclude {name}.",
            )
        if mark is None and number != read_number(text, ","):
            raise refuse(
                at, "whose mark may be decimal or thousands. Add --decimal . or --decimal ,"
            )
        numbers[at] = number
    return numbers, [f"the unit {unit!r} removed"] * bool(unit)


def _usual_unit(texts: dict[int, str]) -> tuple[str, dict[int, str]]:
    """The commonest unit, and the bare numbers of the cells that carry it."""
    by_unit: defaultdict[str, dict[int, str]] = defaultdict(dict)
    if any(not cells.is_number(text) for text in islice(texts.values(), SAMPLE)):
        for at, text in texts.items():
            match = MEASUREMENT.fullmatch(text)
            if match and not match["bound"] and (unit := match["currency"] + match["unit"]):
                by_unit[unit][at] = match["number"]
    return max(by_unit.items(), key=lambda item: len(item[1]), default=("", {}))


def _one_spelling_each(
    texts: list[str], keys: list[str], counts: np.ndarray, absent: frozenset[str]
) -> tuple[list[str | None], list[str]]:
    """Spellings that differ only in letter case or a full stop become the commonest of them."""
    # In "AA", "Aa" and "aa", letter case is the whole meaning.
    keys = [
        text if GENOTYPE.fullmatch(key) and key not in absent else key
        for text, key in zip(texts, keys, strict=True)
    ]
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for text, key, count in zip(texts, keys, counts, strict=True):
        spellings[key][text] += count
    chosen, notes = {}, []
    for key, seen in spellings.items():
        if key in absent:
            notes += [f"{quoted(seen)} read as missing ({seen.total():,})"] * bool(key)
            continue
        chosen[key], *others = sorted(seen, key=lambda text: (-seen[text], text))
        if others:
            notes.append(f"{quoted(others)} read as {chosen[key]!r}")
    return [chosen.get(key) for key in keys], notes


def _apply_labels(
    column: Column, labels: Mapping[Hashable, str], kind: str | None, missing: Collection[str]
) -> None:
    """A labelled column holds categories, unless only a few of its many values have labels."""
    present = in_order(column.values.dropna().unique())
    names = {code: tidy(labels[code]) for code in present if code in labels}
    as_numbers = kind == "continuous" or (kind is None and len(present) - len(names) > 2)
    absent = cells.MISSING_AMONG_NUMBERS - {"none"} if as_numbers else cells.MISSING
    for code, name in names.items():
        if spelling_key(name) in absent | set(map(spelling_key, missing)):
            blank_out(column, column.values == code, f"{label_text(code)} ({name})")
            present.remove(code)
        elif as_numbers:
            column.notes.append(f"{label_text(code)} ({name}) kept as a number")
    if not as_numbers:
        texts = {code: names.get(code, label_text(code)) for code in present}
        levels = pd.CategoricalDtype(list(dict.fromkeys(texts.values())))
        column.values = column.values.astype(object).map(texts).astype(levels)
        column.codes = {text: code for code, text in texts.items()}
