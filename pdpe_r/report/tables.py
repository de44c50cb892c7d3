"""A DataFrame as CSV, LaTeX or a terminal table. Its text stays text in each.

The index is never written. Format a column as text first to choose its digits.
"""

import csv
import operator
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import compress, takewhile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.data.labels import printable
from pdpe_r.results.text import format_cell

WRAP_AT = 36
# In digits: a table narrower than the first does not fill the page, and the second fills it.
NARROW_TABLE, WIDE_TABLE = 70, 115
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_FORMULA = re.compile(rf"(?!{_NUMBER}\Z)(\s*[=+\-@]|[\t\r])")
_NUMERIC_CELL = re.compile(r"(–|[-+−<>(\[ ]*\d([-+−–\d.,%×e()\[\]±/ ]|to|of|vs)*|–/.*)?[†‡§¶]*")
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
    # For each row, the columns that its first cell takes: a heading runs over blank ones.
    spans: list[int]

    @property
    def is_wide(self) -> bool:
        """Whether its numbers leave the text no room, unless they wrap."""
        columns = compress(zip(*self.rows, strict=True), self.numeric)
        return sum(3 + max(map(len, cells)) for cells in columns) > WIDE_TABLE - WRAP_AT / 2

    def widths(self) -> list[float]:
        """Each column's share of the page. Headings and long text may wrap; numbers may not."""
        rows = [row for row, span in zip(self.rows, self.spans, strict=True) if span == 1]
        sizes = np.zeros(len(self.header))
        for at, name in enumerate(self.header):
            longest = max((_length(row[at]) for row in (self.rows if at else rows)), default=1)
            cells = longest if self.numeric[at] else min(longest + 2, WRAP_AT)
            sizes[at] = 3 + max([*(1.2 * len(word) for word in name.split()), cells])
        # Where the page is too narrow, long text gives way first.
        spare = np.where(self.numeric, 0, (sizes - WRAP_AT / 2).clip(0))
        sizes -= spare * np.clip((sizes.sum() - WIDE_TABLE) / (spare.sum() or 1), 0, 1)
        return (sizes / max(sizes.sum(), NARROW_TABLE)).tolist()


def _length(text: str) -> float:
    """In the width of a digit."""
    return len(text) - 0.4 * (sum(map(text.count, " .,()")) - sum(map(text.count, "+−<")))


def as_cells(frame: pd.DataFrame, indented: Collection[int] = ()) -> Cells:
    columns = [[format_cell(value) for value in values] for _, values in frame.items()]
    rows = [list(row) for row in zip(*columns, strict=True)]

    def span(number: int) -> int:
        is_heading = number + 1 in indented and number not in indented
        return 1 + is_heading * len(list(takewhile(operator.not_, rows[number][1:])))

    return Cells(
        header=[printable(name) for name in frame.columns],
        rows=rows,
        numeric=[any(cells) and all(map(_NUMERIC_CELL.fullmatch, cells)) for cells in columns],
        spans=list(map(span, range(len(rows)))),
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


def latex_text(text: str) -> str:
    escaped = printable(text).translate(_LATEX).replace("--", "-{}-")
    # An opening quote, and an interval that stays on one line.
    return re.sub(r"(?<=\d) to (?=[+$\d])", "~to~", re.sub(r"(?<= )'(?=\w)", "`", escaped))


def to_latex(
    frame: pd.DataFrame, caption: str, notes: Sequence[str] = (), indented: Collection[int] = ()
) -> str:
    """A table that can run over pages; it needs the packages array, booktabs and longtable."""
    cells = as_cells(frame, indented)

    def across(text: str, span: int) -> str:
        width = rf"\dimexpr {sum(widths[:span]):.5f}\linewidth-2\tabcolsep"
        return rf"\multicolumn{{{span}}}{{p{{{width}}}}}{{{text}}}"

    widths, rows = cells.widths(), []
    for number, (row, span) in enumerate(zip(cells.rows, cells.spans, strict=True)):
        first = r"\leftskip1em\relax " * (number in indented) + latex_text(row[0])
        line = " & ".join(
            [across(first, span) if span > 1 else first, *map(latex_text, row[span:])]
        )
        # The star keeps a heading on the page of what it heads.
        rows.append(line + r" \\" + "*" * (span > 1))
    header = " & ".join(map(latex_text, cells.header)) + r" \\"
    alignment = "".join(
        rf">{{\{'raggedleft' if numeric else 'raggedright'}\arraybackslash}}"
        rf"p{{\dimexpr {width:.5f}\linewidth-2\tabcolsep}}"
        for width, numeric in zip(widths, cells.numeric, strict=True)
    )
    lines = [
        r"% \usepackage{array, booktabs, longtable}",
        r"{\scriptsize" if cells.is_wide else r"{\footnotesize",
        r"\setlength{\tabcolsep}{3pt}\setlength{\LTcapwidth}{\linewidth}",
        rf"\begin{{longtable}}{{{alignment}}}",
        rf"\caption{{{latex_text(caption)}}} \\",
        *(r"\toprule", header, r"\midrule", r"\endfirsthead"),
        *(r"\toprule", header, r"\midrule", r"\endhead"),
        *rows,
        r"\bottomrule",
        *(across(rf"\scriptsize {latex_text(note)}", len(widths)) + r" \\*" for note in notes),
        r"\end{longtable}}",
    ]
    return "\n".join(lines) + "\n"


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
