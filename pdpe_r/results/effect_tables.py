"""What a result holds. Its wording and plots are functions of this, and its methods call them."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import pandas as pd

from pdpe_r.data.features import Feature
from pdpe_r.data.limits import MAX_ROW_EFFECTS
from pdpe_r.data.sample import Subgroups
from pdpe_r.errors import InputError


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EffectTables:
    effects: pd.DataFrame
    interactions: pd.DataFrame
    joint: pd.DataFrame
    curves: pd.DataFrame
    features: tuple[Feature, ...]
    excluded: Mapping[Hashable, str]
    output: Literal["probability", "value"]
    positive: Hashable | None
    record: Mapping[str, Any]
    # How the table was read, where the model was fitted here.
    account: Any = None
    _row_effects: pd.DataFrame | None = None
    _overall: Self | None = None

    @property
    def overall(self) -> Self:
        """The result over all rows, where the tables are by subgroup."""
        return self._overall or self

    def by_subgroup(
        self, by: Subgroups | None, parts: Sequence[Mapping[str, pd.DataFrame]]
    ) -> Self:
        """The result whose tables hold each subgroup's in turn, with this one as `overall`."""
        if by is None:
            return self
        tables: dict[str, Any] = {
            name: pd.concat([part[name] for part in parts], keys=by.labels, names=["group"])
            .reset_index(level=0)
            .reset_index(drop=True)
            for name in parts[0]
        }
        return replace(self, **tables, _overall=self)

    @property
    def row_effects(self) -> pd.DataFrame:
        """Each row's own main effects, on the index of X."""
        if self._row_effects is None:
            raise InputError(
                "Effects for each row were not kept. `explain` and `two_stage` keep up to "
                f"{MAX_ROW_EFFECTS:,} values: use fewer rows, or exclude features with many levels."
            )
        return self._row_effects

    @property
    def flagged_pairs(self) -> list[tuple[Hashable, Hashable]]:
        """The pairs that the calibrated test finds in all rows, after adjustment."""
        table = self.overall.interactions
        flagged = table[table["flagged"]]
        return list(dict.fromkeys(zip(flagged["feature_1"], flagged["feature_2"], strict=True)))
