"""Where the table lies among a sheet's titles, units and blank rows, and its columns' names."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np
import pandas as pd
from pandas.api import types

from pdpe_r.data.cells import NO_NUMBER, is_number, spelling_key, tidy
from pdpe_r.data.declared import Declared
from pdpe_r.data.limits import MAX_FEATURES, check_limit
from pdpe_r.errors import InputError
from pdpe_r.files import exports
from pdpe_r.files.footers import without_footers
from pdpe_r.files.table import FileTable, column_names, name_key, unnamed

HEAD_ROWS = 100
Row = Sequence[str]


@dataclass
class Header:
    names: list[str]
    # The position of the first row of data.
    body_start: int
    notes: list[str]
    labels: Row = field(default_factory=list)


def find_header(rows: Sequence[Row], target: str) -> Header:
    """The first full row that names the target or, failing that, the first full row."""
    counts = [sum(map(bool, row)) for row in rows]
    if not any(counts):
        raise InputError("The file is empty.")
    check_limit(max(counts), MAX_FEATURES, "columns", "Leave some out.")
    full = [at for at, count in enumerate(counts) if count > max(counts) / 2]
    at = next((at for at in full if name_key(target) in map(name_key, rows[at])), full[0])
    names, below = list(rows[at]), [row for row in rows[at + 1 :] if any(row)]
    if not below:
        raise InputError("The file has a header but no rows of data.")
    if all(is_number(name) for name in names if name) and target not in names:
        raise InputError("The file has no header: its first row holds numbers. Add column names.")

    second = rows.index(below[0], at + 1)
    if rows_of_header := exports.qualtrics_rows(names, below):
        return Header(names, second + rows_of_header, ["Read as a Qualtrics export."], below[0])
    names = exports.numbered_forms(names)
    notes = [f"The header is in row {at + 1}; the text above it was skipped."] * any(counts[:at])
    if at and max(Counter(filter(None, names)).values()) > 1:
        return Header(_joined(rows[at - 1], names, target), at + 1, [])
    if not _is_second_header(below[0], below[1:]):
        return Header(names, at + 1, notes)
    if any(lower and not upper for upper, lower in zip(names, below[0], strict=False)):
        names = _joined(names, below[0], target)
    note = f"Row {second + 1} holds units or labels, and was read as part of the header."
    return Header(names, second + 1, [*notes, note])


def _is_second_header(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row has words, and no number, above two or more columns of numbers."""
    words = []
    for position, cell in enumerate(row):
        column = [other[position] for other in below[:30] if any(other[position : position + 1])]
        if sum(map(is_number, column)) > len(column) / 2:
            if is_number(cell):
                return False
            words.append(cell)
    # A patient's row may hold "<0.5" and a blank.
    words = [word for word in words if not word.startswith(("<", ">"))]
    return len(words) >= 2 and any(spelling_key(word) not in NO_NUMBER for word in words)


def _joined(upper: Row, lower: Row, target: str) -> list[str]:
    """Names from two rows, where a cell of the upper one spans the blank cells after it."""
    names, group = [], ""
    for above, below in zip_longest(upper, lower, fillvalue=""):
        group = above or group
        own = [name for name in (above, below) if name_key(name) == name_key(target)]
        both = f"{group} {below}".strip() if below and below != group else above or below
        names.append(own[0] if own else both)
    return names


def table_below(header: Header, body: pd.DataFrame, declared: Declared) -> FileTable:
    """Name the columns, and drop what is not data."""
    body.columns = column_names(header.names)
    declared.labels = {name: text for name, text in zip(body, header.labels, strict=False) if text}
    spare = [n for at, n in enumerate(body) if n == unnamed(at) and _blank(body[n]).all()]
    body = body.drop(columns=spare) if spare else body
    blank = np.arange(len(body))
    for name in sorted(body, key=lambda name: not types.is_numeric_dtype(body[name])):
        if not len(blank := blank[_blank(body[name].iloc[blank])]):
            break
    body, notes = without_footers(body.drop(index=body.index[blank]) if len(blank) else body)
    if body.empty:
        raise InputError("The file has a header but no rows of data.")
    declared.notes += header.notes + notes
    return FileTable(body, declared)


def _blank(values: pd.Series) -> np.ndarray:
    if types.is_numeric_dtype(values):
        return values.isna().to_numpy()
    return np.array([not tidy(value) for value in values.tolist()], dtype=bool)
