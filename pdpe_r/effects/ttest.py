"""The paper's paired t-test of row contrasts, from moments that can be merged across blocks."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from pdpe_r.arrays import Floats


@dataclass(frozen=True)
class Moments:
    """Weighted moments of several contrasts, one entry each."""

    weight: Floats
    squared_weight: Floats
    mean: Floats
    squared_deviation: Floats
    largest: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats) -> "Moments":
        """From contrasts x rows."""
        ones = np.ones(len(values))
        total = weights.sum()
        mean = values @ weights / (total or 1.0)
        spread = (values - mean[:, None]) ** 2 @ weights
        largest = np.abs(values).max(axis=1)
        return cls(total * ones, weights @ weights * ones, mean, spread, largest)

    @classmethod
    def side_by_side(cls, parts: list["Moments"]) -> "Moments":
        names = cls.__dataclass_fields__
        return cls(*(np.concatenate([[], *(getattr(p, name) for p in parts)]) for name in names))

    def __add__(self, other: "Moments") -> "Moments":
        # Merging deviations, not raw squares, keeps t accurate when the contrast barely varies.
        weight = self.weight + other.weight
        share = np.divide(other.weight, weight, out=np.zeros_like(weight), where=weight > 0)
        gap = other.mean - self.mean
        return Moments(
            weight,
            self.squared_weight + other.squared_weight,
            self.mean + share * gap,
            self.squared_deviation + other.squared_deviation + self.weight * share * gap**2,
            np.maximum(self.largest, other.largest),
        )


def rounding_error(predictions: Floats, single_precision: bool) -> float:
    """How large a contrast of these predictions can be from rounding alone."""
    relative = 1e-5 if single_precision or predictions.dtype.itemsize < 8 else 1e-10
    return relative * float(max(predictions.max(), -predictions.min()))


def paired_t_test(moments: Moments, rounding: float) -> tuple[Floats, Floats]:
    """t and its two-sided p. Unequal weights use Kish's effective number of rows."""
    with np.errstate(divide="ignore", invalid="ignore"):
        freedom = moments.weight**2 / moments.squared_weight - 1
        t = moments.mean / np.sqrt(moments.squared_deviation / moments.weight / freedom)
    # Rounding errors can be consistent across rows, and would then pass for an interaction.
    t = np.where(moments.largest <= rounding, 0.0, t)
    t = np.where(freedom > 0, t, np.nan)
    return t, 2 * stdtr(freedom, -np.abs(t))
