"""What a study hands to the report: claims with verdicts, tables and the data of charts."""

from dataclasses import dataclass
from math import nan
from typing import Literal

import pandas as pd


@dataclass(frozen=True)
class Claim:
    """A published number or statement, our measure of it, and the rule that compares the two."""

    key: str
    statement: str
    # As printed in the source; empty if it prints no number.
    published: str
    # What `ours` is, and what `low` and `high` span.
    measure: str
    ours: float
    rule: str
    # None if this run cannot decide.
    holds: bool | None
    low: float = nan
    high: float = nan

    @property
    def verdict(self) -> str:
        return "undecided" if self.holds is None else "holds" if self.holds else "fails"


@dataclass(frozen=True, eq=False)
class Table:
    """`frame` holds plain numbers and text, and is saved as tables/KEY.csv without its index.

    For reading, columns `x_low` and `x_high` join `x` as its interval, and text in `x_differs`
    marks that cell of `x`.
    """

    key: str
    title: str
    frame: pd.DataFrame
    note: str = ""
    # Main tables are also printed in the terminal.
    main: bool = False


@dataclass(frozen=True, eq=False)
class Chart:
    """`frame` has the columns term, series and estimate, and may have low and high.

    "dots" gives each term a row with a marker for each series; "ranks" follows each term from
    series to series.
    """

    key: str
    title: str
    frame: pd.DataFrame
    axis: str
    kind: Literal["dots", "ranks"] = "dots"


@dataclass(frozen=True)
class Section:
    """One part of the report. `left_out` says what could not run, and how to get it."""

    title: str
    text: tuple[str, ...] = ()
    claims: tuple[Claim, ...] = ()
    exhibits: tuple[Table | Chart, ...] = ()
    left_out: tuple[str, ...] = ()
