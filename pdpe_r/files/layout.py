"""Where the table lies among a sheet's titles, units and blank rows, and its columns' names."""

from collections.abc import Sequence
from itertools import zip_longest

import pandas as pd

from pdpe_r.data.cells import HARMLESS, NO_NUMBER, is_number, name_key, spelling_key, tidy
from pdpe_r.data.limits import MAX_FEATURES, check_limit
from pdpe_r.errors import InputError
from pdpe_r.files import exports
from pdpe_r.files.footers import without_footers
from pdpe_r.files.source import File

HEAD_ROWS = 100
Row = list[str]


def find_header(rows: Sequence[Row], file: File) -> tuple[Row, int]:
    """The names, in the first full row that has the target's, and where the data start."""
    counts, notes = [sum(map(bool, row)) for row in rows], file.declared.notes
    if sum(map(bool, counts)) < 2:
        raise InputError("The file has no rows of data." if any(counts) else "The file is empty.")
    check_limit(max(counts), MAX_FEATURES, "columns", "Leave some out.")
    full = [at for at, count in enumerate(counts[:-1]) if count > max(counts) / 2] or [0]
    at = next((at for at in full if name_key(file.target) in map(name_key, rows[at])), full[0])
    names, below = exports.numbered_forms(rows[at]), list(filter(any, rows[at + 1 :])) or [[]]
    if all(map(is_number, filter(None, names))) and file.target not in names:
        raise InputError("The file has no header: its first row holds numbers. Add column names.")
    if extra_rows := exports.qualtrics_rows(names, below):
        notes.append("Read as a Qualtrics export.")
        file.declared.labels = dict(zip(names, below[0], strict=False))
        return names, at + 1 + extra_rows
    if at and len(set(names) - {""}) < counts[at]:
        return _joined(rows[at - 1], names, file.target), at + 1
    notes += [f"The header is in row {at + 1}; the text above it was skipped."] * any(counts[:at])
    if not _is_second_header(below[0], below[1:30]):
        return names, at + 1
    if any(lower and not upper for upper, lower in zip(names, below[0], strict=False)):
        names = _joined(names, below[0], file.target)
    start = rows.index(below[0], at + 1) + 1
    notes.append(f"Row {start} holds units or labels, and was read as part of the header.")
    return names, start


def _is_second_header(row: Row, below: Sequence[Row]) -> bool:
    """Whether the row has words, and no number, above two or more columns of numbers."""
    words = [
        cell
        for cell, *column in zip_longest(row, *below, fillvalue="")
        # A patient's row may hold "<0.5" and a blank.
        if 2 * sum(map(is_number, column)) > sum(map(bool, column)) and not HARMLESS.fullmatch(cell)
    ]
    has_a_word = bool(set(map(spelling_key, words)) - NO_NUMBER)
    return len(words) >= 2 and has_a_word and not any(map(is_number, words))


def _joined(upper: Row, lower: Row, target: str) -> Row:
    """Names from two rows, where a cell of the upper one spans the blank cells after it."""
    names, group = [], ""
    for above, below in zip_longest(upper, lower, fillvalue=""):
        group = above or group
        own = [name for name in (above, below) if name_key(name) == name_key(target)]
        both = f"{group} {below}".strip() if below and below != group else above or below
        names.append(own[0] if own else both)
    return names


def table_below(names: Row, body: pd.DataFrame, file: File) -> pd.DataFrame:
    """Name the columns, and drop what is not data."""
    used = [bool(name) or any(map(tidy, body.iloc[:, at])) for at, name in enumerate(names)]
    body.columns = names
    body = body if all(used) else body.loc[:, used]
    # Numbers rule most rows out, and so spare tidying their text.
    if (lacks_numbers := body.select_dtypes("number").isna().to_numpy().all(axis=1)).any():
        suspects = body[lacks_numbers].itertuples()
        body = body.drop([row for row, *cells in suspects if not any(map(tidy, cells))])
    return without_footers(body, file.declared.notes)
