"""What happened to a table on its way to the analysis, for every result and report to show."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from pdpe_r.data.columns import Column
from pdpe_r.data.frames import quoted


class Reading(NamedTuple):
    """Cells that were not taken at face value. The text never quotes a rare one."""

    column: Hashable
    text: str
    rows: int


@dataclass
class Account:
    # The rows that were given, before any was left out.
    rows: int = 0
    # On the file as a whole.
    notes: list[str] = field(default_factory=list)
    # Display names.
    labels: dict[Hashable, str] = field(default_factory=dict)
    # Columns that are no features, but serve as the weights, the cluster or the time.
    roles: set[Hashable] = field(default_factory=set)
    readings: list[Reading] = field(default_factory=list)
    # The reason for each column, and the number of rows for each reason.
    left_out: dict[Hashable, str] = field(default_factory=dict)
    rows_left_out: dict[str, int] = field(default_factory=dict)
    missing: dict[Hashable, int] = field(default_factory=dict)

    def record(self, *columns: Column) -> None:
        self.readings += [Reading(c.name, *each) for c in columns for each in (+c.readings).items()]

    def label(self, name: Hashable) -> str:
        return self.labels.get(name, str(name))

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.readings, columns=["column", "reading", "rows"])

    def readings_of(self, name: Hashable) -> list[str]:
        return [f"{text} ({rows:,})" for column, text, rows in self.readings if column == name]

    def lines(self) -> list[str]:
        """Everything that was left out or reread, as sentences."""
        lines = [f"Left out {count:,} row(s): {why}." for why, count in self.rows_left_out.items()]
        unused = {name: why for name, why in self.left_out.items() if name not in self.roles}
        for reason in dict.fromkeys(unused.values()):
            names = [name for name, why in unused.items() if why == reason]
            lines.append(f"Left out {quoted(names)}: {reason}.")
        read = dict.fromkeys(reading.column for reading in self.readings)
        return lines + [f"{name}: {'; '.join(self.readings_of(name))}." for name in read]

    def methods(self) -> str:
        """The sentences on the data that a methods section needs."""
        if not (lost := sum(self.rows_left_out.values())):
            return ""
        causes = "; ".join(f"{why} in {count:,}" for why, count in self.rows_left_out.items())
        return f"Of {self.rows:,} rows, {lost:,} were left out: {causes}."
