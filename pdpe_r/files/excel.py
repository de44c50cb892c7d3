"""Excel workbooks, old and new, as their cells look on the screen."""

import re
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.data.cells import name_key, tidy
from pdpe_r.data.frames import quoted
from pdpe_r.errors import InputError
from pdpe_r.files.layout import HEAD_ROWS, find_header, table_below
from pdpe_r.files.source import File
from pdpe_r.runtime.optional import require

MERGED = re.compile(rb'mergeCell ref="([^"]+)"')
# Text results have a type, and may rightly be empty.
FORMULA = re.compile(rb'<c r="(\w+)"(?![^>]*t="str")[^>]*><f(?:[^>]*/>|[^<]*</f>)(?:<v>([^<]*))?')
PERCENT = re.compile(r"[0#] ?%")
# A sheet's cells, and the first row, last row and first column of each merged range, from 0.
Sheet = tuple[list[list[Any]], list[tuple[int, int, int]]]


def read_excel(file: File) -> pd.DataFrame:
    is_old = file.path.read_bytes()[:2] != b"PK" and require("xlrd", "files")
    with pd.ExcelFile(file.path, engine_kwargs={"formatting_info": True} if is_old else {}) as book:
        name = _choose_sheet(book, file)
        rows, merged = (_old_sheet if is_old else _new_sheet)(book, name)
    file.declared.notes.append(f"Read from the sheet {name!r}.")
    grid = pd.DataFrame(rows, dtype=object).to_numpy(copy=True)
    for top, bottom, left in merged:
        grid[top : bottom + 1, left : left + 1] = grid[top : top + 1, left : left + 1]
    names, start = find_header([list(map(tidy, row)) for row in grid[:HEAD_ROWS]], file)
    body = pd.DataFrame(grid[start:], np.arange(start, len(grid)) + 1)
    return table_below(names, body.infer_objects(), file)


def _new_sheet(book: pd.ExcelFile, name: str) -> Sheet:
    from openpyxl.utils import range_boundaries  # Slow to load, and most files are not workbooks.

    sheet = book.book[name]
    sheet.reset_dimensions()
    # openpyxl streams cells, but not merged ranges, nor both a formula and its value.
    xml = book.book._archive.read(sheet._worksheet_path)
    results = dict(FORMULA.findall(xml)) if b"<f" in xml else {}
    # Some writers store 0 for every result, and ask the spreadsheet to work them out.
    is_pending = b'fullCalcOnLoad="1"' in book.book._archive.read("xl/workbook.xml")
    are_stand_ins = is_pending and set(results.values()) == {b"0"}
    if cell := next((at for at, value in results.items() if not value or are_stand_ins), None):
        raise InputError(
            f"The formula in cell {cell.decode()} was saved without its result. Open the workbook "
            "in a spreadsheet program, and save it again."
        )
    rows = [[_shown(c.value, c.number_format) for c in row] for row in sheet.rows]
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


def _choose_sheet(book: pd.ExcelFile, file: File) -> str:
    sheets, target = list(map(str, book.sheet_names)), name_key(file.target)
    if file.sheet is not None and file.sheet not in sheets:
        raise InputError(f"There is no sheet {file.sheet!r}, only {quoted(sheets)}.")
    if file.sheet is not None or len(sheets) == 1:
        return file.sheet or sheets[0]
    holding = [s for s in sheets if target in map(name_key, _cells(book, s, HEAD_ROWS).flat)]
    if len(holding) != 1:
        raise InputError(
            f"{len(holding) or 'None'} of the sheets {quoted(holding or sheets)} have a column "
            f"{file.target!r}. Choose one with --sheet."
        )
    return holding[0]


def _cells(book: pd.ExcelFile, sheet: str, rows: int | None = None) -> np.ndarray:
    return book.parse(sheet, header=None, dtype=object, na_filter=False, nrows=rows).to_numpy()
