"""A sample as the arrays that the correction works on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdpe_r.arrays import Floats, Integers
from pdpe_r.inference.smoothing.newton import Response
from pdpe_r.inference.smoothing.shapes import Factors

# Bounded predictions are kept this near the mean's index, so that 0 and 1 have a finite one.
INDEX_REACH = 7.0


@dataclass(frozen=True, eq=False)
class Study:
    """A sample as arrays, with its rows in the working order and its features by name."""

    numbers: Sequence[Floats]
    # Each feature's count of levels, or 0.
    levels: Sequence[int]
    factors: Factors
    response: Response
    # The sampling weights, and the outcome as recorded: NaN where it is censored or has no weight.
    weights: Floats
    outcomes: Floats
    # Each row's cluster, in rising order.
    clusters: Integers | None

    @cached_property
    def _reach(self) -> Floats:
        ends = self.response.null_index + np.array([-INDEX_REACH, INDEX_REACH])
        return self.response.family.mean(ends)

    def tuning_values(self, rows: Integers, wanted: Integers) -> tuple[Integers, Floats]:
        """As many of `rows` as tuning takes, and their `wanted` factors."""
        rows = rows[self.factors.tuning_rows(len(rows))]
        return rows, self.factors.values(self.numbers, rows, wanted)[wanted]

    def index(self, predictions: Floats) -> Floats:
        """The learner's predictions on the scale of the link."""
        response, family = self.response, self.response.family
        if not np.isfinite(family.bounds[0]):
            return (predictions - response.origin) / response.unit
        return family.link(np.clip(predictions, *self._reach))
