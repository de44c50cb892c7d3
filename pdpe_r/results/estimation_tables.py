"""What a result of `estimate` holds, and what it computes only when asked."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from pdpe_r.arrays import Integers
from pdpe_r.data.sample import Sample
from pdpe_r.inference.calibration import Calibration, calibrate
from pdpe_r.inference.cohort import Cohort
from pdpe_r.inference.estimates import Estimates, adjusted
from pdpe_r.inference.plain_effects import crude_effects, regression_effects
from pdpe_r.inference.pooling import pooled
from pdpe_r.inference.quality import quality_table
from pdpe_r.inference.regression import is_linear
from pdpe_r.results.effect_tables import EffectTables
from pdpe_r.results.sample_tables import characteristics, level_counts
from pdpe_r.results.tables import UNBOUNDED, difference_bounds, interval_columns


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class EstimationTables(EffectTables):
    # Each subgroup's effects less the first's.
    differences: pd.DataFrame
    # The rows as they were analysed; each one's prediction by a fit that had not seen it; its fold.
    sample: Sample
    held_out: pd.Series
    folds: Integers
    cohort: Cohort

    @cached_property
    def quality(self) -> pd.DataFrame:
        """Scores on held-out rows, of the learner and of a plain regression."""
        held_out = self.held_out.to_numpy()
        return quality_table(self.sample, held_out, self.folds, self.record["alpha"])

    @cached_property
    def calibration(self) -> Calibration:
        return calibrate(self.sample, self.held_out.to_numpy(), self.record["alpha"])

    @cached_property
    def characteristics(self) -> pd.DataFrame:
        """Each feature's observed values, in all rows and by outcome."""
        return characteristics(self.sample, self.cohort.imputed)

    @cached_property
    def counts(self) -> pd.DataFrame:
        """Rows, events and the crude mean at each reported level, overall and in each subgroup."""
        features = [self.features[j] for j in self._reported]
        return level_counts(self.sample, features, self.cohort.imputed)

    @cached_property
    def crude(self) -> pd.DataFrame:
        """The effects over all rows, from a regression on each feature alone."""
        return self._plain_table(crude_effects)

    @cached_property
    def regression(self) -> pd.DataFrame:
        """The effects over all rows, from one regression with no curves and no products."""
        return self._plain_table(regression_effects)

    @cached_property
    def adjusted_p_values(self) -> pd.DataFrame:
        """For each overall effect, adjusted for their number: its p-value, and that of the test
        that it differs between subgroups."""
        names = ["feature", "contrast"]
        table = self.overall.effects[[*names, "p_value"]].assign(p_any=np.nan)
        if len(self.differences):
            across = self.differences[[*names, "p_any"]].drop_duplicates(names)
            table = table.drop(columns="p_any").merge(across, "left", names)
        return table.assign(
            p_adjusted=adjusted(table["p_value"].to_numpy(), self.record["adjust"]),
            p_any_adjusted=adjusted(table["p_any"].to_numpy(), self.record["adjust"]),
        )

    @property
    def _reported(self) -> list[int]:
        position = {feature.name: j for j, feature in enumerate(self.features)}
        return [position[name] for name in dict.fromkeys(self.overall.effects["feature"])]

    def _plain_table(
        self, effects: Callable[[Sample, Sequence[int], bool], Estimates]
    ) -> pd.DataFrame:
        alpha, on_link = self.record["alpha"], self.record["scale"] == "log-odds"
        each = [effects(table, self._reported, on_link) for table in self.cohort.completed()]
        both = pooled(each)
        changes, slopes = (both.take(np.arange(at, len(both.values), 2)) for at in (0, 1))
        table = self.overall.effects[["feature", "contrast"]]
        bounds = UNBOUNDED if on_link else difference_bounds(self.sample.family.bounds)
        table = table.assign(**interval_columns(changes, alpha, bounds))
        # One imputation with no value leaves the pool with none.
        table["withheld"] = np.max([part.notes[::2] for part in each], axis=0)
        if is_linear(self.sample.family):
            return table
        name = "odds_ratio" if self.sample.family.binary else "ratio"
        ratio, low, high = np.exp([slopes.values, *slopes.interval(alpha)])
        return table.assign(**{name: ratio, f"{name}_low": low, f"{name}_high": high})
