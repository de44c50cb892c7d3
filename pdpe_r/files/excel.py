"""Excel workbooks, old and new, as their cells look on the screen."""

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.data.cells import tidy
from pdpe_r.data.declared import Declared
from pdpe_r.data.frames import quoted
from pdpe_r.errors import InputError
from pdpe_r.files.layout import HEAD_ROWS, find_header, table_below
from pdpe_r.files.table import FileOptions, FileTable, name_key
from pdpe_r.runtime.optional import require

MERGED = re.compile(rb'mergeCell ref="([^"]+)"')
# Text results have a type, and may rightly be empty.
FORMULA = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f(?:[^>]*/>|[^<]*</f>)(?:<v>([^<]*))?')
PERCENT = re.compile(r"[0#] ?%")
# A sheet's cells, and the first row, last row and first column of each merged range, from 0.
Sheet = tuple[list[list[Any]], list[tuple[int, int, int]]]


def read_excel(path: Path, options: FileOptions) -> FileTable:
    is_old = path.read_bytes()[:2] != b"PK"
    if is_old:
        require("xlrd", "files")
    with pd.ExcelFile(path, engine_kwargs={"formatting_info": True} if is_old else {}) as book:
        name = _choose_sheet(book, options)
        rows, merged = (_old_sheet if is_old else _new_sheet)(book, name)
    grid = pd.DataFrame(rows, dtype=object).to_numpy(copy=True)
    for top, bottom, left in merged:
        grid[top : bottom + 1, left : left + 1] = grid[top : top + 1, left : left + 1]
    header = find_header(_texts(grid), options.target)
    body = pd.DataFrame(grid, np.arange(1, len(grid) + 1)).iloc[header.body_start :]
    declared = Declared([f"Read from the sheet {name!r}."], decimal=options.decimal)
    return table_below(header, body.infer_objects(), declared)


def _new_sheet(book: pd.ExcelFile, name: str) -> Sheet:
    sheet = book.book[name]
    sheet.reset_dimensions()
    # openpyxl streams cells, but not merged ranges, nor both a formula and its value.
    with sheet._get_source() as source:
        xml = source.read()
    results = dict(FORMULA.findall(xml)) if b"<f" in xml else {}
    # Some writers store 0 for every result, and ask the spreadsheet to work them out.
    are_stand_ins = set(results.values()) == {b"0"} and (
        b'fullCalcOnLoad="1"' in book.book._archive.read("xl/workbook.xml")
    )
    if cell := next((at for at, value in results.items() if not value or are_stand_ins), None):
        raise InputError(
            f"The formula in cell {cell.decode()} was saved without its result. Open the workbook "
            "in a spreadsheet program, and save it again."
        )
    rows = [[_shown(c.value, c.number_format) for c in row] for row in sheet.rows]
    from openpyxl.utils import range_boundaries  # Slow to load, and most files are not workbooks.

    ranges = (range_boundaries(text.decode()) for text in MERGED.findall(xml))
    return rows, [(top - 1, bottom - 1, left - 1) for left, top, _, bottom in ranges]


def _old_sheet(book: pd.ExcelFile, name: str) -> Sheet:
    sheet = book.book.sheet_by_name(name)
    forms = [book.book.format_map[style.format_key].format_str for style in book.book.xf_list]
    rows = [
        [_shown(value, forms[sheet.cell_xf_index(i, j)]) for j, value in enumerate(row)]
        for i, row in enumerate(_cells(book, name))
    ]
    return rows, [(top, end - 1, left) for top, end, left, _ in sheet.merged_cells]


def _shown(value: Any, form: str | None) -> Any:
    """A cell that shows 49% holds 0.49, and may stand beside the text "49%"."""
    if type(value) in (int, float) and form and "%" in form and PERCENT.search(form):
        return f"{100 * value:.12g}%"
    return None if value == "" else value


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


def _cells(book: pd.ExcelFile, sheet: str, rows: int | None = None) -> np.ndarray:
    return book.parse(sheet, header=None, dtype=object, na_filter=False, nrows=rows).to_numpy()


def _texts(grid: np.ndarray) -> list[list[str]]:
    return [[tidy(cell) for cell in row] for row in grid[:HEAD_ROWS]]
