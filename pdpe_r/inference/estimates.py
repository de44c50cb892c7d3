"""Values with their covariance. Every interval, ratio and adjusted p-value comes from here."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.special import chdtrc, fdtrc, logit, stdtr, stdtrit

from pdpe_r.arrays import Floats, Integers


@dataclass(frozen=True, eq=False)
class Estimates:
    values: Floats
    # Rival estimates of the covariance, of which the most cautious counts. None: no intervals.
    covariances: tuple[csr_array, ...] = ()
    freedom: Floats | float = np.inf
    # For each value, why the data cannot support an interval, or "". None: they always can.
    reasons: np.ndarray | None = None

    def combine(self, signs: csr_array) -> Self:
        """Signed sums of the values, each as uncertain as its least certain term."""
        freedom = self.freedom
        if isinstance(freedom, np.ndarray):
            freedom = np.minimum.reduceat(freedom[signs.indices], signs.indptr[:-1])
        covariances = tuple(signs @ covariance @ signs.T for covariance in self.covariances)
        reasons = self.reasons
        if reasons is not None:
            reasons = np.maximum.reduceat(reasons[signs.indices], signs.indptr[:-1])
        return type(self)(signs @ self.values, covariances, freedom, reasons)

    def take(self, positions: Integers) -> Self:
        chosen = np.ones(len(positions)), positions, np.arange(len(positions) + 1)
        return self.combine(csr_array(chosen, shape=(len(positions), len(self.values))))

    def transformed(self, values: Floats, slopes: Floats) -> Self:
        """The delta method, given a function's values and slopes at these values."""
        if not self.covariances:
            return replace(self, values=values)
        scale = diags_array(np.nan_to_num(slopes), format="csr")
        covariances = tuple(scale @ covariance @ scale for covariance in self.covariances)
        return replace(self, values=values, covariances=covariances)

    def log(self) -> Self:
        """NaN for a value that is not above 0."""
        inside = np.where(self.values > 0, self.values, np.nan)
        return self.transformed(np.log(inside), 1 / inside)

    def logit(self) -> Self:
        inside = np.where((self.values > 0) & (self.values < 1), self.values, np.nan)
        return self.transformed(logit(inside), 1 / (inside * (1 - inside)))

    @cached_property
    def std_error(self) -> Floats:
        if not self.covariances:
            return np.full(len(self.values), np.nan)
        variance = np.max([covariance.diagonal() for covariance in self.covariances], axis=0)
        supported = (self.freedom > 0) & (self.notes == "") & ~np.isnan(self.values)
        return np.where(supported, np.sqrt(variance.clip(0)), np.nan)

    @property
    def notes(self) -> np.ndarray:
        return np.full(len(self.values), "", object) if self.reasons is None else self.reasons

    def interval(self, alpha: float) -> tuple[Floats, Floats]:
        if not self.covariances:
            return self.std_error, self.std_error
        margin = stdtrit(self.freedom, 1 - alpha / 2) * self.std_error
        return self.values - margin, self.values + margin

    @property
    def p_value(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return 2 * stdtr(self.freedom, -np.abs(self.values / self.std_error))

    def joint_p_value(self) -> float:
        """Wald's test that all the values are 0."""
        if np.isnan(self.std_error).any():
            return np.nan
        count, freedom = len(self.values), np.min(self.freedom)
        inverses = (np.linalg.pinv(covariance.toarray()) for covariance in self.covariances)
        wald = min(self.values @ inverse @ self.values for inverse in inverses)
        return chdtrc(count, wald) if np.isinf(freedom) else fdtrc(count, freedom, wald / count)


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
