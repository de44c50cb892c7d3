"""A table's columns as the numbers among which exact relations are sought."""

import re
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats
from pdpe_r.data.derived.rules import ROUNDING, Rule, as_floats

# A relation must hold in this many rows, and a column leave its commonest value in this many.
FEWEST_ROWS, FEWEST_UNUSUAL = 20, 5
MOST_DECIMALS = 5
# Ranks of forms, from those that people most often derive: a square comes before a square root.
LINEAR, USUAL, COMMON, INVERSE, SPLINE, BANDS = range(6)
COMPUTED_NAME = re.compile(
    r"(^|[^a-z])(bmi|bsa|ratio|total|sum|score|index|diff|mean|per)([^a-z]|$)"
)


@dataclass(frozen=True, eq=False)
class Variable:
    """A numeric column or, with a `level`, the 0/1 indicator of one value of any other."""

    column: Hashable
    level: Hashable | None
    # In random order, so that the leading rows are a sample.
    values: Floats
    # False for a column that can only be a source.
    derivable: bool

    def read(self, rows: pd.DataFrame) -> Floats:
        values = rows[self.column]
        if self.level is None:
            return as_floats(values)
        return np.where(values.isna(), np.nan, values.isin([self.level]))

    @cached_property
    def present(self) -> Floats:
        return self.values[~np.isnan(self.values)]

    @cached_property
    def unit(self) -> float:
        """The last decimal place in use, or 0 for numbers of full precision."""
        scaled = self.present[:100, None] * 10.0 ** np.arange(MOST_DECIMALS + 1)
        whole = (np.abs(scaled - scaled.round()) <= np.minimum(1e-7 * np.abs(scaled), 0.05)).all(0)
        return 10.0 ** -int(whole.argmax()) if whole.any() else 0.0

    @cached_property
    def tolerance(self) -> float:
        """What single precision, or rounding that is fine for the column, can account for."""
        most = ROUNDING * self.present.std()
        rounding = 0.8 * self.unit if self.unit <= most else 0.0
        return min(most, max(rounding, 1e-5 * np.abs(self.present).max()))


@dataclass(frozen=True, eq=False)
class Finding:
    """One reading of an exact relation. Of `age` and `log_age`, each is a function of the other."""

    target: Variable
    sources: tuple[Variable, ...]
    # Of the sources' values. None if the relation is there, but its form is not known.
    function: Callable[..., Any] | None
    form: str
    rank: int

    @property
    def is_named(self) -> bool:
        """Whether the target's name holds a source's, as `log_age` does, or says it is computed."""
        name = str(self.target.column).lower()
        if len(self.sources) > 1 and COMPUTED_NAME.search(name):
            return True
        names = (str(source.column).lower() for source in self.sources)
        return any(_is_part_of(part, name) for part in names if not part.isdigit())

    @property
    def is_rounder(self) -> bool:
        """Measurements are rounded, and what is computed from them seldom is."""
        return bool(self.target.unit) and not all(source.unit for source in self.sources)

    @property
    def preference(self) -> tuple[object, ...]:
        name = str(self.target.column)
        doubts = (
            self.function is None,
            not self.is_named,
            self.is_rounder,
            len(self.target.present),
        )
        return (*doubts, self.rank, -len(name), name, [str(s.column) for s in self.sources])

    def rule(self) -> Rule:
        function, sources = self.function, self.sources
        assert function is not None
        # No more than the data show, lest it swallow a small step.
        wanted, *given = complete([self.target, *sources])
        miss = 0 if self.rank == BANDS else np.abs(function(*given) - wanted).max()
        return Rule(
            (self.target.column,),
            tuple(dict.fromkeys(source.column for source in sources)),
            lambda rows: function(*(source.read(rows) for source in sources)),
            self.form,
            min(self.target.tolerance, 2 * miss),
        )


def _is_part_of(part: str, name: str) -> bool:
    """X12 is not named after X1, nor `stage` after `age`, nor `age` after `a`."""
    ending = r"(?!\d)" if part[-1:].isdigit() else "(?![a-z])" * (len(part) < 3)
    return bool(re.search(rf"(^|[^a-z]|log|ln|sqrt){re.escape(part)}{ending}", name))


def complete(variables: Sequence[Variable]) -> Floats:
    """Variables x the rows in which all of them are present."""
    values = np.array([variable.values for variable in variables])
    return values[:, ~np.isnan(values).any(axis=0)]


def is_varied(values: Floats) -> bool:
    return int(np.count_nonzero(values != np.median(values))) >= FEWEST_UNUSUAL


def exact_fit(
    target: Variable, sources: Sequence[Variable], terms: Callable[..., Sequence[Floats]]
) -> Callable[..., Floats] | None:
    """The target as a constant plus multiples of `terms` of the sources, if it is exactly that."""
    wanted, *given = complete([target, *sources])
    if len(wanted) < FEWEST_ROWS or not is_varied(wanted):
        return None
    with np.errstate(all="ignore"):
        design = np.array(terms(*given))
    if not np.isfinite(design).all() or not (spread := design.std(axis=1)).all():
        return None
    centre = design.mean(axis=1)
    slopes = np.linalg.lstsq((design.T - centre) / spread, wanted - wanted.mean())[0] / spread
    constant = wanted.mean() - slopes @ centre
    if np.abs(constant + slopes @ design - wanted).max() > target.tolerance:
        return None
    return lambda *values: constant + slopes @ np.array(terms(*values))
