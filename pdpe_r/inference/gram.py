"""Weighted sums of products, in bounded memory."""

import numpy as np

from pdpe_r.arrays import Floats

CHUNK_ROWS = 2**14


def weighted_gram(x: Floats, weights: Floats) -> Floats:
    """Of columns x rows, without a second copy of them all."""
    gram, roots = np.zeros((len(x), len(x))), np.sqrt(weights)
    for start in range(0, len(weights), CHUNK_ROWS):
        part = x[:, start : start + CHUNK_ROWS] * roots[start : start + CHUNK_ROWS]
        gram += part @ part.T
    return gram
