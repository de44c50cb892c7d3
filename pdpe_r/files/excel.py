"""Excel workbooks, old and new."""

from pathlib import Path

import pandas as pd

from pdpe_r.data.frames import quoted
from pdpe_r.errors import InputError
from pdpe_r.files.cells import decimal_mark, tidy
from pdpe_r.files.layout import HEAD_ROWS, find_header, table_below
from pdpe_r.files.table import FileOptions, FileTable, name_key
from pdpe_r.runtime.optional import require


def read_excel(path: Path, options: FileOptions) -> FileTable:
    if path.suffix.lower() == ".xls":
        require("xlrd", "files")
    with pd.ExcelFile(path) as book:
        sheet = _choose_sheet(book, options)
        grid = _cells(book, sheet)
    header = find_header(_texts(grid), options.target)
    body = grid.iloc[header.body_start :]
    body.index += 1
    typed = (tidy(cell) for cell in body.head(HEAD_ROWS).to_numpy().flat if isinstance(cell, str))
    table = table_below(header, body.mask(body == ""), options.decimal or decimal_mark(typed))
    table.notes.insert(0, f"Read from the sheet {sheet!r}.")
    return table


def _choose_sheet(book: pd.ExcelFile, options: FileOptions) -> str:
    sheets = list(map(str, book.sheet_names))
    if options.sheet is not None and options.sheet not in sheets:
        raise InputError(f"There is no sheet {options.sheet!r}, only {quoted(sheets)}.")
    if options.sheet is not None or len(sheets) == 1:
        return options.sheet or sheets[0]
    holding = [name for name in sheets if _has_column(book, name, options.target)]
    if len(holding) != 1:
        raise InputError(
            f"{len(holding) or 'None'} of the sheets {quoted(holding or sheets)} have a column "
            f"{options.target!r}. Choose one with --sheet."
        )
    return holding[0]


def _has_column(book: pd.ExcelFile, sheet: str, name: str) -> bool:
    try:
        header = find_header(_texts(_cells(book, sheet, HEAD_ROWS)), name)
    except InputError:
        return False
    return name_key(name) in map(name_key, header.names)


def _cells(book: pd.ExcelFile, sheet: str, rows: int | None = None) -> pd.DataFrame:
    return book.parse(sheet, header=None, dtype=object, na_filter=False, nrows=rows)


def _texts(grid: pd.DataFrame) -> list[list[str]]:
    return [[tidy(cell) for cell in row] for row in grid.head(HEAD_ROWS).to_numpy()]
