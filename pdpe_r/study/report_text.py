"""A study's tables and claims as people read them."""

import re

import pandas as pd
from pandas.api import types

from pdpe_r.results.text import format_cell, format_p
from pdpe_r.study.findings import Chart, Claim, Table

# A longer table is folded in the page, but for its marked rows.
LONG_TABLE = 30
_WORDS = {"pdpe": "PDPE", "shap": "SHAP", "lime": "LIME", "auc": "AUC", "sd": "SD", "ms": "(ms)"}
_WORDS["r"] = "R"
_LOWER_CASE = ("p", "t", "n")


def caption(exhibit: Table | Chart) -> str:
    """The title, after the number that the exhibit has in the paper."""
    number = re.fullmatch(r"(table|figure)_(s?\d+)", exhibit.key)
    return f"{number[1].title()} {number[2].upper()}. {exhibit.title}" if number else exhibit.title


def readable(frame: pd.DataFrame) -> pd.DataFrame:
    """Numbers at fixed digits with their intervals, then one column of ranks and one of marks."""
    columns = {}
    for name, values in frame.items():
        stem, _, end = str(name).rpartition("_")
        if end in ("low", "high", "rank", "differs") and stem in frame:
            continue
        text = _formatted(values)
        if f"{name}_low" in frame:
            low, high = (_formatted(frame[f"{name}_{end}"], values) for end in ("low", "high"))
            text = _joined(text, low, high)
        columns[_heading(str(name))] = text
    if ranks := [f"{name}_rank" for name in frame if f"{name}_rank" in frame]:
        cells = zip(*(_formatted(frame[name]) for name in ranks), strict=True)
        columns["Ranks"] = [", ".join(row) for row in cells]
    if marks := [name for name in frame if str(name).endswith("_differs")]:
        methods = [_heading(name.removesuffix("_differs")) for name in marks]
        columns["Differs"] = [
            "; ".join(f"{name}: {mark}" for name, mark in zip(methods, row, strict=True) if mark)
            for row in frame[marks].fillna("").to_numpy()
        ]
    return pd.DataFrame(columns)


def row_marks(frame: pd.DataFrame) -> list[str]:
    """Each row's class: "bad" where a method differs, "good" where it goes on to stage two."""
    differs = frame.filter(regex="_differs$").fillna("").ne("").any(axis=1)
    chosen = frame.filter(["selected", "kept"]).eq(True).any(axis=1)
    return ["bad" if bad else "good" * good for bad, good in zip(differs, chosen, strict=True)]


def marked_rows(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.loc[[bool(mark) for mark in row_marks(frame)]]


def our_value(claim: Claim, *, interval: bool = True) -> str:
    """In the form of the published value."""
    ours, low, high = _formatted(pd.Series([claim.ours, claim.low, claim.high], dtype=float))
    value = _joined([ours], [low], [high])[0] if interval else ours
    if claim.found and interval and low:
        return f"{claim.found}: {value}"
    return claim.found or value


def _heading(name: str) -> str:
    text = " ".join(_WORDS.get(word, word) for word in name.split("_"))
    return text if text in _LOWER_CASE else text[:1].upper() + text[1:]


def _formatted(values: pd.Series, like: pd.Series | None = None) -> list[str]:
    """One number of decimals for the whole column, chosen from `like` if that is given."""
    name = str(values.name)
    if name.endswith("seed"):
        return [str(value) for value in values]
    if not types.is_float_dtype(values):
        return [format_cell(value) for value in values.astype(object)]
    if name == "largest_difference":
        return [f"{x:.0e}" if x else "0" for x in values]
    largest = (values if like is None else like).abs().max()
    decimals = 4 if largest < 10 else 2 if largest < 1000 else 0
    is_p = name == "p" or name.endswith("_p")
    return [
        "" if pd.isna(x) else format_p(x) if is_p else f"{x:z,.{decimals}f}".replace("-", "−")
        for x in values
    ]


def _joined(values: list[str], lows: list[str], highs: list[str]) -> list[str]:
    cells = zip(values, lows, highs, strict=True)
    return [f"{value} ({low}, {high})" if low else value for value, low, high in cells]
