"""An order of rows that depends on what they hold, and not on where they stood."""

from collections.abc import Iterable

import numpy as np

from pdpe_r.arrays import Integers


def content_ranks(keys: Iterable[np.ndarray]) -> Integers:
    """Each row's rank by the first key, then the second, and so on. Equal rows share a rank."""
    ranks = np.zeros(1, dtype=np.int64)
    for key in keys:
        distinct, within = np.unique(key, return_inverse=True)
        distinct, ranks = np.unique(ranks * len(distinct) + within, return_inverse=True)
        if len(distinct) == len(key):
            break
    return ranks
