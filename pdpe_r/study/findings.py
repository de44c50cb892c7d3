"""What a study hands to the report: claims with verdicts, tables and the data of charts."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from math import isnan, nan
from typing import Any, Literal, Self

import pandas as pd

from pdpe_r.data.frames import plain


@dataclass(frozen=True)
class Claim:
    """A published number or statement, our measure of it, and the rule that compares the two."""

    key: str
    statement: str
    # As printed in the source or, where it gives only words, what they mean in the terms of `ours`.
    published: str
    # What `ours` is, and what `low` and `high` span.
    measure: str
    ours: float
    rule: str
    # None, like a missing `ours`, if this run cannot decide.
    holds: bool | None
    low: float = nan
    high: float = nan
    # Our result in the form of `published`, where that is more than a number.
    found: str = ""
    # The verdict that the replicates give beyond their own noise, if any: see `noise`.
    beyond_noise: bool | None = None

    @property
    def verdict(self) -> str:
        if self.holds is None or isnan(self.ours):
            return "undecided"
        return "holds" if self.holds else "fails"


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


def chart_frame(wide: pd.DataFrame, series: Mapping[str, str]) -> pd.DataFrame:
    """A chart's data from a table indexed by term. `series` gives each column its label."""
    parts = [
        wide.reindex(columns=[name, f"{name}_low", f"{name}_high"])
        .set_axis(["estimate", "low", "high"], axis=1)
        .assign(series=label)
        for name, label in series.items()
    ]
    return pd.concat(parts).reset_index(names="term")


@dataclass(frozen=True)
class Section:
    """One part of the report. `left_out` says what could not run, and how to get it."""

    title: str
    text: tuple[str, ...] = ()
    claims: tuple[Claim, ...] = ()
    exhibits: tuple[Table | Chart, ...] = ()
    left_out: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """In types that JSON can hold."""
        exhibits = [vars(each) | {"frame": each.frame.to_dict("list")} for each in self.exhibits]
        claims = [{name: plain(x) for name, x in asdict(claim).items()} for claim in self.claims]
        return vars(self) | {"claims": claims, "exhibits": exhibits}

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        exhibits = map(_exhibit, stored["exhibits"])
        claims = tuple(Claim(**claim) for claim in stored["claims"])
        text, left_out = tuple(stored["text"]), tuple(stored["left_out"])
        return cls(stored["title"], text, claims, tuple(exhibits), left_out)


def _exhibit(stored: dict[str, Any]) -> Table | Chart:
    names, frame = (stored["key"], stored["title"]), pd.DataFrame(stored["frame"])
    if "axis" in stored:
        return Chart(*names, frame, stored["axis"], stored["kind"])
    return Table(*names, frame, stored["note"])
