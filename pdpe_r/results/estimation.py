"""The result of `estimate`."""

from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, ClassVar, Self

from pdpe_r.results import estimation_wording
from pdpe_r.results.data_tables import with_models_own
from pdpe_r.results.estimation_tables import EstimationTables
from pdpe_r.results.explanation import Explanation, Presented
from pdpe_r.runtime.provenance import Record


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimation(EstimationTables, Presented):
    """Estimates and their intervals describe the population that the rows come from."""

    _wording: ClassVar[ModuleType] = estimation_wording

    def beside(self, own: Explanation) -> Self:
        """With one model's explanation, of the same questions, as the model's own numbers."""
        tables: dict[str, Any] = {
            name: with_models_own(getattr(self, name), getattr(own, name), name)
            for name in ("effects", "interactions", "joint", "curves")
        }
        names = ("failed_refits", "refit_failures", "engine", "versions")
        return replace(
            self,
            **tables,
            record=Record({**self.record, **{name: own.record[name] for name in names}}),
            _row_effects=own._row_effects,
            _overall=self._overall and self._overall.beside(own.overall),
        )
