"""The rows that are corrected together: all of them, or one subgroup's alone."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from pdpe_r.arrays import Floats, Integers
from pdpe_r.inference.correction.study import Study
from pdpe_r.inference.correction.terms import INDEX_FACTORS, Terms
from pdpe_r.inference.smoothing.newton import Response, newton_step
from pdpe_r.inference.smoothing.shapes import products, row_blocks

CALIBRATION_STEPS = 8
SHIFT_RIDGE, SLOPE_RIDGE = 0.01, 4.0
LEAST_INDEX_SPREAD = 0.5
MOST_LEVERAGE = 0.8


@dataclass(frozen=True, eq=False)
class Slab:
    """A group's rows within one block."""

    # Positions in the block, and in the study.
    places: Integers | slice
    rows: Integers
    factors: Floats
    common: Floats
    # Weighted, as in `Response.errors`; `noise` is what the model expects a squared residual to be.
    residuals: Floats
    variances: Floats
    noise: Floats
    # The residuals that correct the estimate.
    freed: Floats
    # By feature, its columns one step on, kept for the next estimand that moves it.
    stepped: dict[int, Floats] = field(default_factory=dict)


class Group:
    """It blends the models to fit its rows, and inverts their information on common terms."""

    def __init__(self, study: Study, rows: Integers, held_out: Floats, common: Terms) -> None:
        self.study, self.rows, self.common = study, rows, common
        response, raw = study.response.take(rows), study.index(held_out[:, rows])
        self._calibrate(response, raw)
        self.index = self.calibrated(raw)
        self.centre, self.spread = self.index.mean(), max(self.index.std(), LEAST_INDEX_SPREAD)
        self.residuals, self.variances = response.errors(self.index)
        weights = study.weights[rows]
        self.noise = self.variances * weights
        self.noise *= self.residuals @ self.residuals / self.noise.sum()
        self.surplus = 1 - weights.min() / weights
        # The information in one row, where unequal weights count as fewer rows.
        self.row_information = self.variances.sum() * (weights @ weights) / weights.sum() ** 2

        information = np.diag(self.row_information * common.ridge)
        for part in row_blocks(len(rows), max(study.factors.width, len(common.ridge))):
            values = study.factors.values(study.numbers, rows[part])
            terms = products(
                np.vstack([values, self.index_factors(self.index[part])]), common.factors
            )
            terms *= np.sqrt(self.variances[part])
            information += terms @ terms.T
        self.inverse = np.linalg.inv(information)

    def _calibrate(self, response: Response, raw: Floats) -> None:
        """Regress on the models' indices, `raw`, starting from the last model's as it is."""
        pivots, count = raw.mean(axis=1), raw.shape[1]
        terms = np.vstack([np.ones(count), raw - pivots[:, None]])
        ridge = np.array([SHIFT_RIDGE, *[SLOPE_RIDGE] * len(raw)])
        ridge *= response.dispersion(np.full(count, response.null_index))
        changes, index = np.zeros(len(terms)), raw[-1].copy()
        for _ in range(CALIBRATION_STEPS):
            newton_step(partial(list, [(slice(None), terms)]), response, index, changes, ridge)
        self.shift, self.slopes = changes[0] - changes[1:] @ pivots, changes[1:]
        self.slopes[-1] += 1

    def calibrated(self, raw: Floats) -> Floats:
        return sum(map(np.multiply, self.slopes, raw), self.shift)

    def index_factors(self, index: Floats) -> Floats:
        factors = np.empty((INDEX_FACTORS, *index.shape))
        factors[0] = (index - self.centre) / self.spread
        factors[1] = np.tanh((index if self.study.response.family.binary else factors[0]) / 2)
        factors[2] = factors[1] ** 2
        return factors

    def slab(self, block: slice, values: Floats) -> Slab:
        """`values` holds the factors of all the block's rows."""
        part = slice(*np.searchsorted(self.rows, [block.start, block.stop]))
        rows = self.rows[part]
        places = slice(None) if len(rows) == values.shape[1] else rows - block.start
        factors = np.vstack([values[:, places], self.index_factors(self.index[part])])
        common = products(factors, self.common.factors)
        errors = (self.residuals[part], self.variances[part], self.noise[part])
        return Slab(places, rows, factors, common, *errors, self._freed(part, common))

    def _freed(self, part: slice, common: Floats) -> Floats:
        """Residuals less the leverage that rows owe to weighing more than the lightest.

        A heavy row shrinks its own representer, which is a bias if weights follow the outcome.
        """
        if not self.surplus[part].any():
            return self.residuals[part]
        leverages = np.einsum("ij,ij->j", self.inverse @ common, common) * self.variances[part]
        return self.residuals[part] / (
            1 - np.minimum(leverages * self.surplus[part], MOST_LEVERAGE)
        )
