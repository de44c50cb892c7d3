"""One column as numbers or levels, with an account of each cell that was not taken as it stood."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.cells import DASHES, spelling_key, tidy
from pdpe_r.data.labels import label_text


@dataclass
class Column:
    """Levels are held as a Categorical. Cells that are missing or set apart are NaN."""

    values: pd.Series
    is_date: bool = False
    # Whether its levels came in an order of their own.
    ordered: bool = False
    # What was done to how many rows.
    readings: Counter[str] = field(default_factory=Counter)
    # The code behind each value label, and a name such as "4+" for a level of several numbers.
    codes: dict[Hashable, Hashable] = field(default_factory=dict)
    level_names: dict[Hashable, str] = field(default_factory=dict)
    # The spellings of "missing" that stood among its numbers.
    markers: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.name, self.apart = self.values.name, np.zeros(len(self.values), dtype=bool)

    @property
    def has_levels(self) -> bool:
        return isinstance(self.values.dtype, pd.CategoricalDtype)

    @property
    def levels(self) -> list[Any]:
        return self.values.dtype.categories.tolist() if self.has_levels else []

    @property
    def gaps(self) -> np.ndarray:
        return self.values.isna().to_numpy() & ~self.apart

    @cached_property
    def tally(self) -> tuple[Floats, Integers]:
        """The distinct numbers in order, or the positions of the levels, and the rows at each."""
        if self.has_levels:
            counts = np.bincount(self.values.array.codes + 1)[1:]
            return np.flatnonzero(counts).astype(float), counts[counts > 0]
        values, counts = np.unique(self.numbers(), return_counts=True)
        end = values.searchsorted(np.nan)
        return values[:end], counts[:end]

    def numbers(self, rows: Any = slice(None)) -> Floats:
        if self.has_levels:
            positions = self.values.array.codes[rows]
            return np.where(positions < 0, np.nan, positions)
        return self.values.to_numpy(dtype=float, na_value=np.nan)[rows]

    def update(self, values: Any) -> None:
        self.values = pd.Series(values, self.values.index, name=self.name, copy=False)
        vars(self).pop("tally", None)

    def relabel(self, labels: Sequence[Any], order: Sequence[Any]) -> None:
        """Give each level a label. One that is not in `order` leaves its rows empty."""
        levels = pd.Index(list(dict.fromkeys(order)))
        positions = np.append(levels.astype(object).get_indexer(pd.Index(labels, object)), -1)
        self.update(pd.Categorical.from_codes(positions[self.values.array.codes], levels))

    def blank(self, where: Any, reading: str, *, apart: bool = False) -> None:
        """Make some rows missing or, if they may hold true values, set them apart."""
        if count := int(np.count_nonzero(where)):
            values = self.values.mask(where)
            self.update(values.cat.remove_unused_categories() if self.has_levels else values)
            self.readings[f"{reading} {'set apart' if apart else 'read as missing'}"] += count
            self.apart |= np.asarray(where) & apart

    def blank_words(self, keys: Collection[str]) -> None:
        levels = self.levels if keys else []
        # Beside "+" or "2+", a dash is a negative result whatever it is in other columns.
        signs = DASHES if any(str(level).endswith("+") for level in levels) else ()
        for level in levels:
            if (key := spelling_key(label_text(level))) in keys and key not in signs:
                self.blank(self.values == level, repr(level))

    def level(self, wanted: Hashable) -> Hashable:
        """The level that the user means, in any letter case or by its code."""
        text = tidy(label_text(wanted))
        by_key = {spelling_key(label_text(code)): label for label, code in self.codes.items()}
        by_key |= {spelling_key(label_text(level)): level for level in self.levels}
        return text if text in self.levels else by_key.get(spelling_key(text), wanted)
