"""The result of `replicate`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from pdpe_r.data.frames import quoted
from pdpe_r.errors import InputError
from pdpe_r.study.findings import Chart, Section, Table
from pdpe_r.study.records import Records
from pdpe_r.study.report_text import our_value

if TYPE_CHECKING:
    from matplotlib.figure import Figure

CLAIM_COLUMNS = ["statement", "published", "ours", "low", "high", "measure", "rule", "verdict"]


@dataclass(frozen=True, repr=False)
class Replication:
    """A finished study. `records` holds each replicate's numbers; `record`, how it was run."""

    sections: tuple[Section, ...]
    # What a reader must know before the verdicts.
    notes: tuple[str, ...]
    what_r_did: str
    records: Records
    record: Mapping[str, Any]

    @property
    def claims(self) -> pd.DataFrame:
        claims = [claim for section in self.sections for claim in section.claims]
        rows = [[each.key, *(getattr(each, name) for name in CLAIM_COLUMNS)] for each in claims]
        table = pd.DataFrame(rows, columns=["claim", *CLAIM_COLUMNS])
        return table.assign(found=[our_value(each) for each in claims])

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {each.key: each.frame.copy() for each in self.exhibits if isinstance(each, Table)}

    @property
    def charts(self) -> dict[str, Chart]:
        return {each.key: each for each in self.exhibits if isinstance(each, Chart)}

    @property
    def exhibits(self) -> list[Table | Chart]:
        return [exhibit for section in self.sections for exhibit in section.exhibits]

    def plot(self, key: str) -> "Figure":
        """One figure by its file's name, such as "figure_8"."""
        from pdpe_r.study.report_figures import draw

        if key not in self.charts:
            raise InputError(f"There is no figure {key!r}. Choose from {quoted(self.charts, 40)}.")
        return draw(self.charts[key])

    def __repr__(self) -> str:
        claims = self.claims
        lines = claims["verdict"].astype(str).str.ljust(11) + claims["statement"].astype(str)
        return "\n".join([*lines, *self.notes])
