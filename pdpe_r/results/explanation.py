"""The result of `explain`."""

from html import escape
from typing import TYPE_CHECKING

from pdpe_r.errors import InputError
from pdpe_r.results import wording
from pdpe_r.results.effect_tables import EffectTables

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


class Explanation(EffectTables, Summarised):
    """Estimates describe the model. `p_value` and `p_adjusted` describe the data."""

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader must know before relying on the numbers."""
        return tuple(wording.notes(self))

    @property
    def caveats(self) -> tuple[str, ...]:
        """`notes` for a report: without advice on arguments, or what `excluded` says."""
        return tuple(wording.caveats(self))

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
