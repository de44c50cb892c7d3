"""Values with their covariance. Every interval, ratio and adjusted p-value comes from here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtr, stdtrit

from pdpe_r.arrays import Floats


@dataclass(frozen=True, eq=False)
class Estimates:
    values: Floats
    # Rival estimates of the covariance, of which the most cautious counts. None: no intervals.
    covariances: tuple[csr_array, ...] = ()
    freedom: Floats | float = np.inf

    def combine(self, signs: csr_array) -> Self:
        """Signed sums of the values, each as uncertain as its least certain term."""
        freedom = self.freedom
        if isinstance(freedom, np.ndarray):
            freedom = np.minimum.reduceat(freedom[signs.indices], signs.indptr[:-1])
        covariances = tuple(signs @ covariance @ signs.T for covariance in self.covariances)
        return replace(self, values=signs @ self.values, covariances=covariances, freedom=freedom)

    @property
    def std_error(self) -> Floats:
        if not self.covariances:
            return np.full(len(self.values), np.nan)
        variance = np.max([covariance.diagonal() for covariance in self.covariances], axis=0)
        return np.where(self.freedom > 0, np.sqrt(variance.clip(0)), np.nan)

    def interval(self, alpha: float) -> tuple[Floats, Floats]:
        margin = stdtrit(self.freedom, 1 - alpha / 2) * self.std_error
        return self.values - margin, self.values + margin

    @property
    def p_value(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return 2 * stdtr(self.freedom, -np.abs(self.values / self.std_error))


def adjusted(p_values: Sequence[float] | Floats, method: str) -> Floats:
    """Holm's or Benjamini and Hochberg's adjustment, over the p-values that are not NaN."""
    result = np.array(p_values, dtype=float)
    order = np.argsort(result)[: np.isfinite(result).sum()]
    if method == "fdr":
        from scipy.stats import false_discovery_control

        result[order] = false_discovery_control(result[order])
    else:
        # statsmodels' Holm runs the garbage collector, which takes longer than all the tests.
        result[order] = np.maximum.accumulate(result[order] * np.arange(len(order), 0, -1))
    return np.minimum(result, 1)
