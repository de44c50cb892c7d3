"""The result of `explain`."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from html import escape
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from pdpe_r.data.features import Feature
from pdpe_r.data.limits import MAX_ROW_EFFECTS
from pdpe_r.errors import InputError
from pdpe_r.results import wording

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Summarised:
    """A result that prints as its summary, in a terminal and in a notebook."""

    def summary(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return f"<pre>{escape(self.summary())}</pre>"


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Summarised):
    """Estimates describe the model. `p_value` and `p_adjusted` describe the data."""

    effects: pd.DataFrame
    interactions: pd.DataFrame
    joint: pd.DataFrame
    features: tuple[Feature, ...]
    excluded: Mapping[Hashable, str]
    output: Literal["probability", "value"]
    positive: Hashable | None
    record: Mapping[str, Any]
    _row_effects: pd.DataFrame | None
    _overall: "Explanation | None" = None

    @property
    def overall(self) -> "Explanation":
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

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader must know before relying on the numbers."""
        return tuple(wording.notes(self))

    @property
    def caveats(self) -> tuple[str, ...]:
        """`notes` for a report: without advice on arguments, or what `excluded` says."""
        return tuple(wording.caveats(self))

    def with_excluded(self, columns: Mapping[Hashable, str]) -> "Explanation":
        """The same result, also listing columns that were dropped before the model was fitted."""
        overall = self._overall and self._overall.with_excluded(columns)
        return replace(self, excluded={**columns, **self.excluded}, _overall=overall)

    def summary(self) -> str:
        return wording.summary(self)

    def methods(self) -> str:
        """A paragraph for a methods section that states what was done."""
        return wording.methods(self)

    def plot(self, kind: str = "effects") -> "Figure":
        """`"effects"` (forest plot), `"interactions"` (heat map) or `"rows"`."""
        from pdpe_r.results.plots import forest, heat_map, row_plot

        plots = {"effects": forest, "interactions": heat_map, "rows": row_plot}
        if kind not in plots:
            raise InputError(f"kind must be 'effects', 'interactions' or 'rows', not {kind!r}.")
        return plots[kind](self)
