"""What a result holds. Its wording and plots are functions of this, and its methods call them."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

import pandas as pd

from pdpe_r.data.features import Feature
from pdpe_r.data.limits import MAX_ROW_EFFECTS
from pdpe_r.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class EffectTables:
    effects: pd.DataFrame
    interactions: pd.DataFrame
    joint: pd.DataFrame
    features: tuple[Feature, ...]
    excluded: Mapping[Hashable, str]
    output: Literal["probability", "value"]
    positive: Hashable | None
    record: Mapping[str, Any]
    _row_effects: pd.DataFrame | None
    _overall: Self | None = None

    @property
    def overall(self) -> Self:
        """The result over all rows, where the tables are by subgroup."""
        return self._overall or self

    @property
    def row_effects(self) -> pd.DataFrame:
        """Each row's own main effects, on the index of X."""
        if self._row_effects is None:
            raise InputError(
                f"Effects for each row were not kept, being more than {MAX_ROW_EFFECTS:,} values. "
                "Explain fewer rows, or exclude features with many levels."
            )
        return self._row_effects

    @property
    def flagged_pairs(self) -> list[tuple[Hashable, Hashable]]:
        """The pairs that the calibrated test finds in all rows, after adjustment."""
        table = self.overall.interactions
        flagged = table[table["flagged"]]
        return list(dict.fromkeys(zip(flagged["feature_1"], flagged["feature_2"], strict=True)))
