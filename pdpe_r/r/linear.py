"""An lm or glm, predicted here as far as can be: sending every row to R would take far longer."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from math import prod
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from pdpe_r.arrays import Floats, Integers
from pdpe_r.r.objects import r_label

# Smaller tables go to R as they are, so that the checks see a term that depends on other rows.
MANY_ROWS = 10_000
RECENT_CALLS = 12
INVERSE_LINKS: dict[str, Callable[[Floats], Floats]] = {
    "identity": np.asarray,
    "logit": expit,
    "probit": ndtr,
    "log": np.exp,
}


@dataclass(frozen=True, eq=False)
class LinearTerms:
    """As `describe_linear` in R's `model-linear.R` lays them out."""

    # Each term's columns, and its value for each combination of its factors' levels.
    terms: Sequence[tuple[Sequence[Hashable], Floats]]
    levels: Mapping[Hashable, Sequence[str]]
    link: str
    # The columns of the terms and offsets that only R can work out, and their sum on the link.
    rest: Sequence[Hashable]
    sum_of_rest: Callable[[pd.DataFrame], Any]
    recent: list[tuple[pd.DataFrame, Floats]] = field(default_factory=list)

    @classmethod
    def unpack(
        cls,
        columns: Sequence[Hashable],
        orders: Sequence[int],
        values: Sequence[float],
        levels: Mapping[Hashable, Sequence[str]],
        *others: Any,
    ) -> Self:
        ends = accumulate(orders)
        members = [columns[end - order : end] for order, end in zip(orders, ends, strict=True)]
        sizes = [prod(len(levels[c]) for c in term if c in levels) for term in members]
        tables = np.split(np.array(values, dtype=float), np.cumsum(sizes)[:-1])
        return cls(list(zip(members, tables, strict=True)), levels, *others)

    def predict(self, rows: pd.DataFrame) -> Floats | None:
        """None for rows that R must convert or refuse, such as those with an unknown level."""
        codes, numbers = {}, {}
        for name in {name for columns, _ in self.terms for name in columns}:
            column = rows[name]
            if name in self.levels:
                codes[name] = _level_numbers(column, self.levels[name])
            elif column.dtype.kind in "fiub":
                numbers[name] = column.to_numpy(dtype=float, na_value=np.nan)
            else:
                return None
        if any((found < 0).any() for found in codes.values()):
            return None
        total = self._rest(rows) if self.rest else np.zeros(len(rows))
        if total is None:
            return None
        for columns, table in self.terms:
            factors = [name for name in columns if name in codes]
            shape = [len(self.levels[name]) for name in factors]
            term = table.reshape(shape, order="F")[tuple(codes[name] for name in factors)]
            total += prod((numbers[name] for name in columns if name in numbers), start=term)
        return INVERSE_LINKS[self.link](total)

    def _rest(self, rows: pd.DataFrame) -> Floats | None:
        """Most moves leave these columns as they were, in this call or in a recent one."""
        columns = rows[list(self.rest)]
        if columns.isna().any(axis=None):
            return None
        if len(rows) < MANY_ROWS:
            return self._from_r(columns)
        for place, (earlier, sums) in enumerate(self.recent):
            if columns.equals(earlier):
                self.recent.insert(0, self.recent.pop(place))
                return sums.copy()
        examples, groups = _distinct_rows(columns)
        sums = self._from_r(columns.iloc[examples])[groups]
        self.recent[:] = [(columns.copy(), sums), *self.recent[: RECENT_CALLS - 1]]
        return sums.copy()

    def _from_r(self, columns: pd.DataFrame) -> Floats:
        return np.array(self.sum_of_rest(columns), dtype=float, ndmin=1)


def _distinct_rows(table: pd.DataFrame) -> tuple[Integers, Integers]:
    """The position of one row of each kind, and each row's kind."""
    groups = np.zeros(len(table), dtype=np.intp)
    for _, column in table.items():
        codes, distinct = pd.factorize(column)
        groups = pd.factorize(groups * len(distinct) + codes)[0]
    examples = np.zeros(groups.max(initial=-1) + 1, dtype=np.intp)
    examples[groups] = np.arange(len(table))
    return examples, groups


def _level_numbers(column: pd.Series, levels: Sequence[str]) -> Integers:
    """-1 for a value that is missing or is none of `levels`."""
    codes, distinct = pd.factorize(column)
    number_of = {level: number for number, level in enumerate(levels)}
    return np.array([*(number_of.get(r_label(value), -1) for value in distinct), -1])[codes]
