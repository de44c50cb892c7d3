"""What a pair's two tests found, and the one p-value that follows from it."""

from collections.abc import Sequence
from math import isnan
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, fdtrc

from pdpe_r.arrays import Floats, Integers

PRODUCT_SHARE = 0.8  # Of the level, spent on the plain product; the rest goes to its bends.
# Imputations that agree exactly leave endless degrees of freedom, which F's tail cannot take.
MIN_ADDED_VARIANCE = 1e-4


class Evidence(NamedTuple):
    p: float
    product_tail: float
    bends_tail: float
    product_freedom: float
    bends_freedom: float


UNTESTED = Evidence(np.nan, 1, 1, 0, 0)


def joint_p_values(tails: Floats, freedom: Floats | Integers) -> Floats:
    """A weighted Šidák rule, which is exact because the two statistics are independent."""
    share = np.where(freedom[1] > 0, PRODUCT_SHARE, 1.0)
    with np.errstate(divide="ignore"):
        product, bends = np.log1p(-tails)
    combined = -np.expm1(np.maximum(product / share, bends / (1 - PRODUCT_SHARE)))
    return np.where(freedom[0] > 0, combined, np.nan)


def most_cautious(tests: Sequence[Floats]) -> list[Evidence]:
    """For each pair, the one of several tests that gives the largest p-value, or none."""
    rivals = np.array(tests)
    chosen = rivals[rivals[:, :, 0].argmax(axis=0), np.arange(rivals.shape[1])]
    return list(map(Evidence._make, chosen.tolist()))


def weaker(first: Evidence, second: Evidence) -> Evidence:
    return first if isnan(first.p) or first.p >= second.p else second


def pooled_p_values(found: Sequence[Sequence[Evidence]]) -> Floats:
    """Each pair's p-value over the imputations. It needs a test in more than half of them."""
    fields = np.array(found, dtype=float).reshape(len(found), -1, len(UNTESTED)).T
    if len(found) == 1:
        return fields[0, :, 0]
    enough = np.isfinite(fields[0]).mean(axis=1) > 0.5
    fields = np.where(np.isfinite(fields[0]), fields, np.nan)[:, enough]
    freedom = np.nanmax(fields[3:], axis=2)
    tails = np.where(freedom > 0, _pooled_tails(fields[1:3], freedom.clip(1)), 1)
    p_values = np.full(len(enough), np.nan)
    p_values[enough] = joint_p_values(tails, freedom)
    return p_values


def _pooled_tails(tails: Floats, freedom: Floats) -> Floats:
    """Rubin's rules for chi-squared statistics, known as D2. The last axis is the imputations."""
    statistics = chdtri(freedom[..., None], tails)
    m = np.isfinite(statistics).sum(axis=-1)
    between = np.nanvar(np.sqrt(statistics), axis=-1, ddof=1)
    added = np.maximum((1 + 1 / m) * between, MIN_ADDED_VARIANCE)
    f = (np.nanmean(statistics, axis=-1) / freedom - (m + 1) / (m - 1) * added) / (1 + added)
    return fdtrc(freedom, freedom ** (-3 / m) * (m - 1) * (1 + 1 / added) ** 2, f.clip(0))
