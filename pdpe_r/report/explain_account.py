"""What happened to a file on its way to the analysis. Reading fills it in; the report shows it."""

import shlex
from dataclasses import dataclass, field

import pandas as pd
from pandas.api import types

from pdpe_r.data.labels import label_text
from pdpe_r.results.text import format_number

MOST_LEVELS = 8


@dataclass
class Account:
    rows_in_file: int
    file_notes: list[str]
    # By column: the file's own label for it, and the unit that the user gave its step.
    descriptions: dict[str, str]
    step_units: dict[str, str]
    column_notes: dict[str, list[str]] = field(default_factory=dict)
    missing: dict[str, int] = field(default_factory=dict)
    values: dict[str, str] = field(default_factory=dict)
    left_out: dict[str, str] = field(default_factory=dict)
    too_empty: list[str] = field(default_factory=list)
    # The number of rows for each reason.
    rows_left_out: dict[str, int] = field(default_factory=dict)
    filled: int = 0
    cautions: list[str] = field(default_factory=list)

    def describe(self, X: pd.DataFrame, y: pd.Series) -> None:
        self.values = {str(name): _described(values) for name, values in [(y.name, y), *X.items()]}

    def leave_out(self, name: str, reason: str, way_back: str) -> None:
        """A column that goes on a guess, which the user may want to undo."""
        self.left_out[name] = reason
        self.cautions.append(f"{name} was left out: {reason}. To use it, add {way_back}.")

    def methods(self) -> str:
        """The sentences on missing data that a methods section needs."""
        sentences = []
        if lost := sum(self.rows_left_out.values()):
            sentences.append(
                f"Of {self.rows_in_file:,} rows, {lost:,} with missing values were left out."
            )
        if self.filled:
            sentences.append(
                f"{self.filled:,} missing values were replaced by their column's median or "
                "commonest value; the intervals and p-values do not allow for this."
            )
        if self.too_empty:
            sentences.append(
                f"Columns with too many missing values were not used ({', '.join(self.too_empty)})."
            )
        return " ".join(sentences)


def as_option(option: str, names: list[str], value: str = "") -> str:
    """An option to paste into a command, in the backticks that the page shows as code."""
    apart = names if any("," in name for name in names) else [",".join(names)]
    return " ".join(f"`{option} {shlex.quote(name + value)}`" for name in apart)


def _described(values: pd.Series) -> str:
    is_number = types.is_any_real_numeric_dtype(values)
    if is_number and (values.head(1000).nunique() > MOST_LEVELS or values.nunique() > MOST_LEVELS):
        mean, sd, low, high = (
            format_number(v, 4) for v in values.agg(["mean", "std", "min", "max"])
        )
        return f"mean {mean}, SD {sd}, {low} to {high}"
    counts = values.value_counts()
    shown = counts.head(MOST_LEVELS).sort_index()
    rest = [f"{len(counts) - len(shown):,} more"] * (len(counts) > len(shown))
    return ", ".join(
        [*(f"{label_text(level)} ({count:,})" for level, count in shown.items()), *rest]
    )
