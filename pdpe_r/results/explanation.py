"""The result of `explain`."""

from html import escape
from types import ModuleType
from typing import TYPE_CHECKING, ClassVar

from pdpe_r.data.frames import quoted
from pdpe_r.errors import InputError
from pdpe_r.results import model_wording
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


class Presented(EffectTables, Summarised):
    """Effects with their wording and plots."""

    _wording: ClassVar[ModuleType]

    @property
    def notes(self) -> tuple[str, ...]:
        """What a reader must know before relying on the numbers."""
        return tuple(self._wording.notes(self))

    @property
    def caveats(self) -> tuple[str, ...]:
        """`notes` for a report: without advice on arguments, or what `excluded` says."""
        return tuple(self._wording.caveats(self))

    def summary(self) -> str:
        return self._wording.summary(self)

    def methods(self) -> str:
        """A paragraph for a methods section that states what was done."""
        on_the_data = self.account.methods() if self.account else ""
        return f"{on_the_data} {self._wording.methods(self)}".strip()

    def plot(self, kind: str = "effects") -> "Figure":
        """`"effects"`, `"interactions"`, `"curves"`, `"subgroups"`, `"calibration"`, `"rows"`."""
        from pdpe_r.results.plots import PLOTS

        if kind not in PLOTS:
            raise InputError(f"kind must be one of {quoted(PLOTS)}, not {kind!r}.")
        return PLOTS[kind](self)


class Explanation(Presented):
    """Estimates describe the model. The pairs' `p_value` and `p_adjusted` describe the data."""

    _wording: ClassVar[ModuleType] = model_wording
