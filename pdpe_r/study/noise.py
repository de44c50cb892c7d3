"""Whether a few replicates decide a claim, or their noise could.

A claim is a set of conditions, each that some mean is above 0. A condition's strength is the normal
score of its t statistic: large if it is met, far below 0 if it is not.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import ndtri, stdtr

from pdpe_r.arrays import Floats
from pdpe_r.study.findings import Claim
from pdpe_r.study.protocol import REPLICATES
from pdpe_r.study.records import t_quantile

# One-sided. Saying that a published claim fails asks for more, and counts the conditions tried.
HOLDS_LEVEL, FAILS_LEVEL = 0.025, 0.001
# Two replicates can be alike by chance, and then seem to have no noise.
FEWEST = 3


def strength(margins: pd.DataFrame | pd.Series, bounds: tuple[float, ...] = ()) -> Floats:
    """For each column, with a row a replicate.

    Bounded values can pile up at one end, so each of their `bounds` counts as one more replicate.
    """
    table = pd.DataFrame(margins).astype(float)
    enough = table.count().to_numpy() >= FEWEST
    ends = pd.DataFrame(np.outer(bounds, np.ones(table.shape[1])), columns=table.columns)
    table = pd.concat([table, ends])
    t = (table.mean() / table.sem()).to_numpy()
    score = -np.sign(t) * ndtri(stdtr(table.count().to_numpy() - 1.0, -np.abs(t)))
    return np.where(enough & ~np.isnan(score), score, 0)


def within(values: pd.DataFrame | pd.Series, low: float, high: float) -> Floats:
    return np.concatenate([strength(values - low), strength(high - values)])


def alike(first: Floats, second: Floats) -> Floats:
    """The strength of two means having the same sign."""
    return np.sign(first) * np.sign(second) * np.minimum(np.abs(first), np.abs(second))


def typical(value: float, ours: pd.Series) -> float:
    """The strength of `value` lying among the central 95% of normal values like `ours`."""
    from scipy.stats import nct

    count = ours.count()
    if count < FEWEST or not ours.sem() > 0:
        return 0.0
    t = abs(value - ours.mean()) / ours.sem()
    return float(ndtri(nct.sf(t, count - 1, ndtri(0.975) * np.sqrt(count))))


def decided(*strengths: ArrayLike) -> bool | None:
    """True if every condition is met beyond noise, and False if one is missed beyond it."""
    scores = np.hstack([[], *strengths])
    if not len(scores):
        return None
    if scores.min() < ndtri(FAILS_LEVEL / len(scores)):
        return False
    return True if scores.min() > -ndtri(HOLDS_LEVEL) else None


def with_replicates(claims: Iterable[Claim], count: int) -> tuple[Claim, ...]:
    """The rules are for the paper's number of replicates. With fewer, noise must not decide."""
    return tuple(
        each
        if count >= REPLICATES or each.holds == each.beyond_noise
        else replace(each, holds=None)
        for each in claims
    )


def prediction_interval(values: pd.Series, most: float) -> tuple[float, float]:
    """Where one more value would lie, 95 times in 100, between 0 and `most`."""
    half = t_quantile(len(values)) * values.std() * np.sqrt(1 + 1 / len(values))
    low, high = np.clip([values.mean() - half, values.mean() + half], 0, most)
    return low, high
