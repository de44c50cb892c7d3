"""A DataFrame as CSV, LaTeX, Word or a terminal table. Its text stays text in each.

The index is never written. Format a column as text first to choose its digits.
"""

import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from pdpe_r.data.labels import printable
from pdpe_r.results.text import format_cell

WRAP_AT = 24
# A table of fewer characters than this does not fill the page's width.
NARROW_TABLE = 70
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_FORMULA = re.compile(rf"(?!{_NUMBER}\Z)(\s*[=+\-@]|[\t\r])")
_NUMERIC_CELL = re.compile(r"([-+−<>(\[ ]*\d([-+−–\d.,%×e()\[\]± ]|to|of)*)?")
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, LaTeX would read these as arguments of the last line break.
        "[": "{[}",
        "*": "{*}",
        "−": "$-$",
        "×": r"$\times$",
        "→": r"$\rightarrow$",
        "≤": r"$\leq$",
        "≥": r"$\geq$",
    }
)


@dataclass(frozen=True)
class Cells:
    """A table as strings, and which of its columns hold numbers."""

    header: list[str]
    rows: list[list[str]]
    numeric: list[bool]

    def widths(self) -> list[float]:
        """Each column's share of the page. Headings and long text may wrap; numbers may not."""
        sizes = [
            4
            + max([*map(len, name.split()), *(min(len(row[at]), WRAP_AT) for row in self.rows), 1])
            for at, name in enumerate(self.header)
        ]
        return [size / max(sum(sizes), NARROW_TABLE) for size in sizes]


def as_cells(frame: pd.DataFrame) -> Cells:
    columns = [[format_cell(value) for value in values] for _, values in frame.items()]
    return Cells(
        header=[printable(name) for name in frame.columns],
        rows=[list(row) for row in zip(*columns, strict=True)],
        numeric=[any(cells) and all(map(_NUMERIC_CELL.fullmatch, cells)) for cells in columns],
    )


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Numbers in full. Text that a spreadsheet would run as a formula gains an apostrophe."""

    def defused(value: Any) -> Any:
        return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value

    safe = frame.astype(object).apply(lambda values: pd.Series(map(defused, values), dtype=object))
    # Where Excel splits at semicolons, an unquoted "a;=1+1" would become a formula of its own.
    text = safe.rename(columns=defused).to_csv(index=False, lineterminator="\n")
    if re.search("[;\t\r]", text):
        text = safe.rename(columns=defused).to_csv(
            index=False, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC
        )
    # Excel takes a file for UTF-8 only if it has the mark, and plain ASCII needs none.
    path.write_text(text, encoding="ascii" if text.isascii() else "utf-8-sig", newline="")


def to_latex(frame: pd.DataFrame, caption: str) -> str:
    """A table that can run over pages; it needs the packages array, booktabs and longtable."""
    cells = as_cells(frame)
    header, *rows = (
        " & ".join(cell.translate(_LATEX).replace("--", "-{}-") for cell in row) + r" \\"
        for row in (cells.header, *cells.rows)
    )
    alignment = "".join(
        rf">{{\{'raggedleft' if numeric else 'raggedright'}\arraybackslash}}"
        rf"p{{\dimexpr {width:.5f}\linewidth-2\tabcolsep}}"
        for width, numeric in zip(cells.widths(), cells.numeric, strict=True)
    )
    lines = [
        r"% \usepackage{array, booktabs, longtable}",
        r"{\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\begin{{longtable}}{{{alignment}}}",
        rf"\caption{{{printable(caption).translate(_LATEX)}}} \\",
        *(r"\toprule", header, r"\midrule", r"\endfirsthead"),
        *(r"\toprule", header, r"\midrule", r"\endhead"),
        *rows,
        r"\bottomrule",
        r"\end{longtable}}",
    ]
    return "\n".join(lines) + "\n"


def write_word(
    tables: Mapping[str, pd.DataFrame], path: Path, paragraphs: Mapping[str, str] | None = None
) -> None:
    """Tables by caption, then paragraphs by heading."""
    from pdpe_r.runtime.optional import require

    docx = require("docx", "files")
    document = docx.Document()
    document.core_properties.author = document.core_properties.comments = ""
    page = document.sections[0]
    page.left_margin = page.right_margin = docx.shared.Inches(0.8)
    for caption, frame in tables.items():
        document.add_paragraph(printable(caption), "Caption").paragraph_format.keep_with_next = True
        _add_word_table(docx, document, as_cells(frame), page.page_width - 2 * page.left_margin)
        document.add_paragraph()
    for heading, text in (paragraphs or {}).items():
        document.add_heading(printable(heading), 2)
        document.add_paragraph(printable(text))
    document.save(str(path))


def _add_word_table(docx: Any, document: Any, cells: Cells, page_width: int) -> None:
    table = document.add_table(0, len(cells.header), "Light Shading")
    table.autofit = False
    # As journals print them: rules above and below, with no stripes and no bold first column.
    (look,) = table._tbl.xpath("w:tblPr/w:tblLook")
    for flag, value in {"val": "0620", "firstColumn": "0", "noHBand": "1"}.items():
        look.set(docx.oxml.ns.qn(f"w:{flag}"), value)
    for column, share in zip(table.columns, cells.widths(), strict=True):
        column.width = int(share * page_width)
    right = docx.enum.text.WD_ALIGN_PARAGRAPH.RIGHT
    for row in (cells.header, *cells.rows):
        for cell, text, numeric in zip(table.add_row().cells, row, cells.numeric, strict=True):
            cell.paragraphs[0].add_run(text).font.size = docx.shared.Pt(8)
            cell.paragraphs[0].alignment = right if numeric else None


def print_table(frame: pd.DataFrame, title: str = "") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = as_cells(frame)
    table = Table(
        title=Text(printable(title), "bold") if title else None,
        title_justify="left",
        box=box.SIMPLE_HEAD,
    )
    for name, numeric in zip(cells.header, cells.numeric, strict=True):
        table.add_column(Text(name), justify="right" if numeric else "left", overflow="fold")
    for row in cells.rows:
        table.add_row(*map(Text, row))
    # A file or a pipe has no width to wrap at.
    Console(width=None if Console().is_terminal else 200).print(table)
