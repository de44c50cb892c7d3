"""Each feature as a few columns that can take any smooth shape, looked up by the row's bin."""

from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import blake2b

import numpy as np
import pandas as pd
from scipy.special import ndtri

from pdpe_r.arrays import Floats, Integers
from pdpe_r.data.features import Feature

Limits = tuple[float, float]

BINS_PER_SD = 128  # Bins this narrow lose nothing, and let a row be held in two bytes a feature.
PRIOR_SD = 2.5  # Of a straight line's coefficient, in log-odds. It binds only under separation.
MIN_LEVEL_ROWS = 10  # Fewer cannot carry a contrast's normal approximation.
BOUND_SDS = 3  # Normal scores are bent flat from here, so that extreme ranks have little leverage.
PRIOR_DECAY = 1.5  # Prior SDs fall as this power of the degree, as a smooth curve's terms do.


@dataclass(frozen=True, eq=False)
class Basis:
    bins: Integers
    # Columns x bins. Each column has mean 0 and variance 1 over the rows.
    table: Floats
    prior_sd: Floats
    # The first `straight` columns are the trend, or the contrasts between levels. The first
    # `tested` add the curvature. Both are 0 if the feature varies too little to be tested.
    straight: int
    tested: int
    # For a continuous feature, the last column is the feature in its own units.
    continuous: bool

    @cached_property
    def factors(self) -> tuple[range, ...]:
        """The columns that enter a pair's product, its bends, its cubics and its raw product."""
        last = len(self.table) - 1
        cubic = min(3, last) if self.continuous and self.tested > 1 else self.tested
        raw = range(last, last + 1) if self.continuous else range(self.straight)
        return range(self.straight), range(self.tested), range(cubic), raw

    def fingerprint(self) -> bytes:
        """Equal for two features that order the rows alike, or that group them alike."""
        if self.continuous:
            spellings = [self.bins, self.bins.max() - self.bins]
        else:
            spellings = [pd.factorize(self.bins)[0]]
        return min(blake2b(spelling.tobytes()).digest() for spelling in spellings)


def feature_basis(
    feature: Feature, values: Floats, degree: int, y: Floats, limits: Limits
) -> Basis:
    """NaN among the `values` stands for a row that is set apart."""
    if (apart := np.isnan(values)).all():
        return level_basis(np.zeros(len(values)), y, limits)
    if apart.any():
        return with_rows_apart(
            feature_basis(feature, values[~apart], degree, y[~apart], limits), apart
        )
    if feature.kind != "continuous":
        return level_basis(values, y, limits)
    # Leaving out incomplete rows may have left a continuous feature only one or two values.
    if not ((values > values.min()) & (values < values.max())).any():
        return level_basis((values > values.min()).astype(float), y, limits)
    return continuous_basis(values, degree)


def continuous_basis(values: Floats, degree: int) -> Basis:
    """Polynomials in the feature's softly bounded normal score, which no outlier can dominate."""
    distinct, position, counts = np.unique(values, return_inverse=True, return_counts=True)
    scores = ndtri((counts.cumsum() - counts / 2) / len(values))
    steps, bin_of_value = np.unique(np.rint(scores * BINS_PER_SD), return_inverse=True)
    sizes = np.bincount(bin_of_value, counts)
    shares = sizes / len(values)
    degree = min(degree, len(steps) - 1)
    powers = np.vander(np.tanh(steps / (BOUND_SDS * BINS_PER_SD)), degree + 1, increasing=True)
    own_units = np.bincount(bin_of_value, counts * (distinct / np.ptp(distinct))) / sizes
    own_units -= shares @ own_units
    own_units /= np.sqrt(shares @ own_units**2)
    # A curve needs rows outside the two commonest values, as a trend does outside one.
    outside = len(values) - np.sort(sizes)[::-1][:2].cumsum()
    tested = int((outside >= MIN_LEVEL_ROWS).sum())
    return Basis(
        bin_of_value.astype(np.uint16)[position],
        np.vstack([_orthonormal(powers, shares), own_units]),
        PRIOR_SD * np.append(np.arange(1, degree + 1) ** -PRIOR_DECAY, 1),
        straight=min(tested, 1),
        tested=tested,
        continuous=True,
    )


def level_basis(values: Floats, y: Floats, limits: Limits) -> Basis:
    """Contrasts between the levels that can be tested, then a column for each other level.

    A level can be tested if it has enough rows and their mean outcome is within the `limits`.
    """
    codes = values.astype(np.intp)
    present = np.bincount(codes) > 0
    bins = (present.cumsum() - 1).astype(np.uint16)[codes]
    sizes = np.bincount(bins)
    means = np.bincount(bins, y) / sizes
    usable = (sizes >= MIN_LEVEL_ROWS) & (means > limits[0]) & (means < limits[1])
    indicators = np.eye(len(sizes))[:, np.argsort(~usable, kind="stable")]
    contrasts = max(int(usable.sum()) - 1, 0)
    indicators[:, 0] = usable if contrasts else 1
    table = _orthonormal(indicators, sizes / len(values))
    return Basis(bins, table, np.full(len(table), PRIOR_SD), contrasts, contrasts, False)


def with_rows_apart(basis: Basis, apart: np.ndarray) -> Basis:
    """A basis made without the rows `apart`, which get a level of their own and join no product."""
    bins = np.full(len(apart), basis.table.shape[1], dtype=np.uint16)
    bins[~apart] = basis.bins
    table = np.pad(basis.table, [(0, 0), (0, 1)])
    level = np.zeros(table.shape[1])
    level[-1] = apart.mean() ** -0.5
    at = len(table) - basis.continuous
    prior_sd = np.insert(basis.prior_sd, at, PRIOR_SD)
    return replace(basis, bins=bins, table=np.insert(table, at, level, axis=0), prior_sd=prior_sd)


def _orthonormal(columns: Floats, shares: Floats) -> Floats:
    """Gram-Schmidt over the rows of the data, without the first column, which is the mean."""
    root = np.sqrt(shares)
    return np.linalg.qr(columns * root[:, None])[0].T[1:] / root
