"""Where the table lies among a sheet's titles, units, blank rows, totals and footnotes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.data.frames import quoted
from pdpe_r.data.limits import MAX_FEATURES, check_limit
from pdpe_r.errors import InputError
from pdpe_r.files.cells import MISSING_AMONG_NUMBERS, is_number, spelling_key, tidy
from pdpe_r.files.table import FileTable, column_names, name_key, unnamed

HEAD_ROWS = 200
SUMMARY_WORD = re.compile(
    r"((grand |sub-?)?totals?|sum|summe|gesamt|totale|totaal|mean|average|avg|median|count|n"
    r"|sd|sem?|std?\.? ?(dev)?|standard (deviation|error)|variance|iqr|(min|max)(imum)?)\W*",
    re.IGNORECASE,
)
SUBTOTAL = r"\s*(?:sub-?)?total\W*"
Row = Sequence[str]


@dataclass(frozen=True)
class Header:
    names: list[str]
    # The position of the first row of data.
    body_start: int
    notes: list[str]


def find_header(rows: Sequence[Row], target: str) -> Header:
    """The first full row that names the target or, failing that, the first full row."""
    counts = [sum(map(bool, row)) for row in rows]
    if not any(counts):
        raise InputError("The file is empty.")
    check_limit(max(counts), MAX_FEATURES, "columns", "Leave some out.")
    full = [at for at, count in enumerate(counts) if count > max(counts) / 2]
    naming = (at for at in full if name_key(target) in map(name_key, rows[at]))
    at = next(naming, full[0])
    names, below = list(rows[at]), [row for row in rows[at + 1 :] if any(row)]
    if not below:
        raise InputError("The file has a header but no rows of data.")
    if all(is_number(name) for name in names if name) and target not in names:
        raise InputError("The file has no header: its first row holds numbers. Add column names.")

    notes = [f"The header is in row {at + 1}; the text above it was skipped."] * any(counts[:at])
    if not _is_second_header(below[0], below[1:]):
        return Header(names, at + 1, notes)
    second = rows.index(below[0], at + 1)
    if any(lower and not upper for upper, lower in zip(names, below[0], strict=False)):
        names = _joined(names, below[0])
    note = f"Row {second + 1} holds units or labels, and was read as part of the header."
    return Header(names, second + 1, [*notes, note])


def _is_second_header(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row has words, and no number, above two or more columns of numbers."""
    above_numbers = []
    for position, cell in enumerate(row):
        column = [other[position] for other in below[:30] if any(other[position : position + 1])]
        if sum(map(is_number, column)) > len(column) / 2:
            if is_number(cell):
                return False
            above_numbers.append(cell)
    has_word = any(spelling_key(cell) not in MISSING_AMONG_NUMBERS for cell in above_numbers)
    return has_word and len(above_numbers) >= 2


def _joined(upper: Row, lower: Row) -> list[str]:
    """Names from two rows, where a cell of the upper one spans the blank cells after it."""
    names, group = [], ""
    for above, below in zip(upper, [*lower, *[""] * len(upper)], strict=False):
        group = above or group
        names.append(f"{group} {below}".strip() if below else above)
    return names


def table_below(header: Header, body: pd.DataFrame, decimal: str | None) -> FileTable:
    """Name the columns, and drop what is not data. Empty cells of `body` are missing."""
    body.columns = column_names(header.names)
    spare = [
        name for at, name in enumerate(body) if name == unnamed(at) and _blank(body[name]).all()
    ]
    body = body.drop(columns=spare)
    blank = np.arange(len(body))
    for name in sorted(body, key=lambda name: not types.is_numeric_dtype(body[name])):
        blank = blank[_blank(body[name].iloc[blank])]
    if len(blank):
        body = body.drop(index=body.index[blank])

    notes = list(header.notes)
    while len(body) > 1 and (kind := _footer_kind(body)):
        notes.append(f"Row {body.index[-1]} holds {kind}, and was skipped.")
        body = body.iloc[:-1]
    if len(subtotals := _subtotals(body.iloc[:, 0])):
        notes.append(f"Rows of subtotals were skipped: {quoted(subtotals)}.")
        body = body.drop(index=subtotals)
    if body.empty:
        raise InputError("The file has a header but no rows of data.")
    return FileTable(body, notes, decimal)


def _blank(values: pd.Series) -> np.ndarray:
    if types.is_numeric_dtype(values):
        return values.isna().to_numpy()
    return np.array([not tidy(value) for value in values], dtype=bool)


def _footer_kind(body: pd.DataFrame) -> str | None:
    filled = {name: text for name, cell in body.iloc[-1].items() if (text := tidy(cell))}
    first = next(iter(filled.values()))
    if len(filled) == 1 and body.shape[1] > 2 and not is_number(first):
        return "a footnote"
    if not (SUMMARY_WORD.fullmatch(first) or _summarises_the_columns(body)):
        return None
    # "Total" may be a kind of surgery and "Max" a name: a real row shares words with the others.
    for name, text in filled.items():
        if not is_number(text) and (key := spelling_key(text)) not in MISSING_AMONG_NUMBERS:
            above = {spelling_key(tidy(cell)) for cell in body[name].iloc[:-1].unique()}
            if key in above and len(above) <= len(body) / 2:
                return None
    return "totals or other summaries"


def _summarises_the_columns(body: pd.DataFrame) -> bool:
    """Whether the last row holds the sums, or the means, of the rows above."""
    numbers = body.infer_objects().select_dtypes("number")
    if len(body) <= 10 or numbers.shape[1] < 2:
        return False
    above, last = numbers.iloc[:-1], numbers.iloc[-1]
    sums = np.isclose(above.sum(), last, rtol=1e-3) & (last.abs() > above.max().abs())
    means = (last - above.mean()).abs() < above.head(HEAD_ROWS).std() / 100
    return bool(sums.sum() >= 2 or means.sum() > max(1, last.count() / 2))


def _subtotals(first: pd.Series) -> pd.Index:
    """Rows called "Subtotal" among identifiers. Among categories, that is one more of them."""
    if types.is_numeric_dtype(first):
        return first.index[:0]
    rows = first.index[first.astype(str).str.fullmatch(SUBTOTAL, case=False, na=False)]
    return rows if len(rows) and first.nunique() > len(first) / 2 else rows[:0]
