"""An lm or glm of plain columns, predicted here: sending the rows to R would take far longer."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from math import prod
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from pdpe_r.arrays import Floats, Integers
from pdpe_r.r.objects import r_label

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

    @classmethod
    def unpack(
        cls,
        columns: Sequence[Hashable],
        orders: Sequence[int],
        values: Sequence[float],
        levels: Mapping[Hashable, Sequence[str]],
        link: str,
    ) -> Self:
        ends = accumulate(orders)
        members = [columns[end - order : end] for order, end in zip(orders, ends, strict=True)]
        sizes = [prod(len(levels[c]) for c in term if c in levels) for term in members]
        tables = np.split(np.array(values, dtype=float), np.cumsum(sizes)[:-1])
        return cls(list(zip(members, tables, strict=True)), levels, link)

    def predict(self, rows: pd.DataFrame) -> Floats | None:
        """None for rows that R must convert or refuse, such as those with an unknown level."""
        codes, numbers = {}, {}
        for name, column in rows.items():
            if name in self.levels:
                codes[name] = _level_numbers(column, self.levels[name])
            elif column.dtype.kind in "fiub":
                numbers[name] = column.to_numpy(dtype=float, na_value=np.nan)
            else:
                return None
        if any((found < 0).any() for found in codes.values()):
            return None
        total = np.zeros(len(rows))
        for columns, table in self.terms:
            factors = [name for name in columns if name in codes]
            shape = [len(self.levels[name]) for name in factors]
            term = table.reshape(shape, order="F")[tuple(codes[name] for name in factors)]
            total += prod((numbers[name] for name in columns if name in numbers), start=term)
        return INVERSE_LINKS[self.link](total)


def _level_numbers(column: pd.Series, levels: Sequence[str]) -> Integers:
    """-1 for a value that is missing or is none of `levels`."""
    codes, distinct = pd.factorize(column)
    number_of = {level: number for number, level in enumerate(levels)}
    return np.array([*(number_of.get(r_label(value), -1) for value in distinct), -1])[codes]
