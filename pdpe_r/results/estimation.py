"""The result of `estimate`."""

from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType
from typing import Any, ClassVar, Self

import pandas as pd

from pdpe_r.arrays import Integers
from pdpe_r.data.sample import Sample
from pdpe_r.inference.cohort import Cohort
from pdpe_r.inference.quality import quality_table
from pdpe_r.results import estimation_wording
from pdpe_r.results.data_tables import with_models_own
from pdpe_r.results.effect_tables import EstimationTables
from pdpe_r.results.explanation import Explanation, Presented
from pdpe_r.runtime.provenance import Record


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Estimation(EstimationTables, Presented):
    """Estimates and their intervals describe the population that the rows come from."""

    # The rows as they were analysed; each one's prediction by a fit that had not seen it; its fold.
    sample: Sample
    cohort: Cohort
    held_out: pd.Series
    folds: Integers

    _wording: ClassVar[ModuleType] = estimation_wording

    @cached_property
    def quality(self) -> pd.DataFrame:
        """Scores on held-out rows, of the learner and of a plain regression."""
        return quality_table(self.sample, self.held_out.to_numpy(), self.folds)

    def beside(self, own: Explanation) -> Self:
        """With one model's explanation, of the same questions, as the model's own numbers."""
        tables: dict[str, Any] = {
            name: with_models_own(getattr(self, name), getattr(own, name), name)
            for name in ("effects", "interactions", "joint", "curves")
        }
        refitting = {k: v for k, v in own.record.items() if "refit" in k}
        return replace(
            self,
            **tables,
            record=Record({**self.record, **refitting}),
            _row_effects=own._row_effects,
            _overall=self._overall and self._overall.beside(own.overall),
        )
