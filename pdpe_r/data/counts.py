"""Telling a count from other whole numbers."""

import numpy as np

from pdpe_r.arrays import Floats

# A plain count starts near 0: at 1, or under both this value and this share of its mean.
LOW_COUNT, LOW_SHARE = 10, 0.25
# A Poisson count's variance is its mean, and its skewness its SD over its mean. Features only
# raise both, so a count has at least this share of each, allowing for chance.
POISSON_SHARE = 0.6
# A rating piles up at the top of its scale, where a count thins out.
MAX_TOP_ROWS, MAX_TOP_SHARE = 3, 0.02


def is_plain_count(values: Floats) -> bool:
    """Whole numbers that start near 0 and trail off upwards, as ratings and measurements do not."""
    if values.min() < 0 or np.isinf(values.max()) or (values % 1).any():
        return False
    mean, variance = values.mean(), values.var()
    third_moment = ((values - mean) ** 3).mean()
    return bool(
        values.min() <= max(1, min(LOW_COUNT, LOW_SHARE * mean))
        and variance >= POISSON_SHARE * mean
        and third_moment >= POISSON_SHARE * variance**2 / mean
        and (values == values.max()).sum() <= max(MAX_TOP_ROWS, MAX_TOP_SHARE * len(values))
    )
