"""Footnotes, totals and other summaries below a table. Their numbers tell them from patients."""

import re

import numpy as np
import pandas as pd

from pdpe_r.data.cells import is_number, spelling_key, tidy
from pdpe_r.data.frames import quoted

# "SD" may be a state and "Max" a name, so short labels need numbers that agree.
LABEL = re.compile(
    r"(?i)((?P<long>(grand |sub-?)?totals?|summe|gesamt|totale|totaal|mean|average|median|variance"
    r"|standard (deviation|error)|std\.? ?dev|minimum|maximum)"
    r"|sum|avg|count|n|sd|sem?|std|min|max)\W*"
)
MOST_ROWS = 10


def without_footers(body: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """The index of `body` numbers its rows, with a jump where blank ones were."""
    tail = [[tidy(cell) for cell in row] for row in body.iloc[-MOST_ROWS:].to_numpy(dtype=object)]
    end, notes = len(body), []
    while end > 1 and tail and _is_footnote(tail[-1]):
        tail, end = tail[:-1], end - 1
    for count in range(min(len(tail), end - 2), 0, -1):
        above, block = body.iloc[: end - count], tail[-count:]
        is_marked = body.index[end - count] > above.index[-1] + 1 or bool(_label(block[0]))
        if (is_marked or count <= 2) and all(_is_summary(row, above, is_marked) for row in block):
            end -= count
            break
    dropped = list(body.index[end:])
    first = body.iloc[:end, 0]
    if not pd.api.types.is_numeric_dtype(first):
        # Among categories, "total" is one more of them.
        totals = first.index[first.astype(str).str.fullmatch(r"(?i)\s*(sub-?)?total\W*", na=False)]
        dropped += list(totals) if len(totals) and first.nunique() > end / 2 else []
    if dropped:
        notes.append(
            f"Footnotes, totals or summaries were skipped in row {quoted(sorted(dropped))}."
        )
    return body.drop(index=dropped) if dropped else body, notes


def _is_footnote(row: list[str]) -> bool:
    filled = list(filter(None, row))
    return len(filled) == 1 and len(row) > 2 and not is_number(filled[0])


def _label(row: list[str]) -> re.Match[str] | None:
    return LABEL.fullmatch(next(filter(None, row), ""))


def _is_summary(row: list[str], above: pd.DataFrame, is_marked: bool) -> bool:
    """With a label or a blank row before it, any statistic will do, however rounded."""
    if (label := _label(row)) and label["long"]:
        others = above.iloc[:, row.index(label.string)].unique().tolist()
        if spelling_key(label.string) not in {spelling_key(tidy(cell)) for cell in others[:1000]}:
            return True
    fits, numbers = None, [(at, text) for at, text in enumerate(row) if is_number(text)]
    for at, text in numbers[-5:]:
        values = pd.to_numeric(above.iloc[:, at], errors="coerce").to_numpy(dtype=float)
        if len(values := values[np.isfinite(values)]) < 10:
            return _is_footnote(row)
        spread = values.std(ddof=1)
        statistics = [values.sum(), values.mean(), spread]
        if is_marked:
            statistics += [np.median(values), values.min(), values.max(), len(values), spread**2]
            statistics += [spread / np.sqrt(len(values))]
        number = pd.to_numeric(text.replace(",", "."), errors="coerce")
        decimals = len(f"{number:.12g}".partition(".")[2])
        slack = max(spread / 100, 0.51 * 10.0**-decimals * (is_marked or decimals > 0))
        close = np.abs(np.array(statistics) - number) <= slack
        if not (fits := close if fits is None else fits & close).any():
            return False
    return len(numbers) >= (1 if label else 2) or _is_footnote(row)
