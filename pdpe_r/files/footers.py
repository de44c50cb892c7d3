"""Footnotes, totals and other summaries below a table. Their numbers tell them from patients."""

import re

import numpy as np
import pandas as pd

from pdpe_r.data.cells import is_number, tidy
from pdpe_r.data.frames import quoted
from pdpe_r.data.screening import numbers_of

# "SD" may be a state and "Max" a name, so short labels need numbers that agree.
LABEL = re.compile(
    r"(?i)((?P<long>(grand |sub-?)?totals?|summe|gesamt|totale|totaal|mean|average"
    r"|median|variance|standard (deviation|error)|std\.? ?dev|minimum|maximum)"
    r"|sum|avg|count|n|sd|sem?|std|min|max)\W*"
)
MOST_ROWS = 10


def without_footers(body: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """The index of `body` numbers its rows, with a jump where blank ones were."""
    tail, end = [list(map(tidy, row)) for row in body[-MOST_ROWS:].to_numpy(object)], len(body)
    while tail and _is_footnote(tail[-1]):
        tail, end = tail[:-1], end - 1
    for count in range(min(len(tail), end - MOST_ROWS), 0, -1):
        above, block = body[: end - count], tail[-count:]
        is_marked = body.index[end - count] > above.index[-1] + 1 or bool(_label(block[0]))
        if (is_marked or count <= 2) and all(_is_summary(row, above, is_marked) for row in block):
            end -= count
            break
    dropped, first = list(body.index[end:]), body.iloc[:end, 0]
    # Among categories, "total" is one more of them.
    if first.dtype.kind == "O" and first[:1000].nunique() > len(first[:1000]) / 2:
        dropped += list(first.index[first.astype(str).str.fullmatch(r"(?i)\s*(sub-?)?total\W*")])
    if dropped:
        notes.append(f"Footnotes, totals or summaries were skipped in row {quoted(dropped)}.")
    return body.drop(dropped) if dropped else body


def _is_footnote(row: list[str]) -> bool:
    return sum(map(bool, row)) == 1 and len(row) > 2 and not is_number(max(row))


def _label(row: list[str]) -> re.Match[str] | None:
    return LABEL.fullmatch(next(filter(None, row), ""))


def _is_summary(row: list[str], above: pd.DataFrame, is_marked: bool) -> bool:
    """With a label or a blank row before it, any statistic will do, however rounded."""
    if (label := _label(row)) and label["long"]:
        others = above.iloc[:1000, row.index(label.string)].unique()
        if label.string.lower() not in {tidy(cell).lower() for cell in others}:
            return True
    fits, numbers = np.True_, [(at, text) for at, text in enumerate(row) if is_number(text)]
    for at, text in numbers[-5:]:
        values = numbers_of(pd.to_numeric(above.iloc[:, at], errors="coerce"))
        if (count := len(values)) < MOST_ROWS:
            return False
        total, spread = values.sum(), values.std(ddof=1)
        statistics: list[float] = [total, total / count, spread]
        if is_marked:
            statistics += [*np.quantile(values, [0, 0.5, 1]), count, spread**2, spread / count**0.5]
        number = pd.to_numeric(text.replace(",", "."), errors="coerce")
        decimals = len(f"{number:.12g}".partition(".")[2])
        slack = max(spread / 100, 0.51 * 10.0**-decimals * (is_marked or decimals > 0))
        if not (fits := fits & (np.abs(np.array(statistics) - number) <= slack)).any():
            return False
    return len(numbers) >= (1 if label else 2) or _is_footnote(row)
