"""Which subsets of the features to fit, and Shapley values from what those fits predict."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pdpe_r.arrays import Floats, Integers
from pdpe_r.attribution.exact import coalition_weights
from pdpe_r.data.limits import check_limit

MOST_EXACT_FEATURES = 12
MAX_FITS = 50_000
MAX_PREDICTIONS_HELD = 2**28

# Subsets x features, from the empty set to the full one.
Subsets = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class EverySubset:
    subsets: Subsets

    def estimate(self, worth: Iterator[Floats], row_count: int) -> tuple[Floats, None]:
        values = np.zeros((self.subsets.shape[1], row_count))
        for weights, predictions in zip(coalition_weights(self.subsets), worth, strict=True):
            values += weights[:, None] * predictions
        return values.T, None


@dataclass(frozen=True, eq=False)
class SampledOrders:
    subsets: Subsets
    # Pairs x 2 x features: a random order, and its reverse.
    orders: Integers
    # For each of those orders, the subset reached after 0, 1, ... of its features.
    visits: Integers

    def estimate(self, worth: Iterator[Floats], row_count: int) -> tuple[Floats, Floats]:
        """The mean and its standard error. An order and its reverse count as one draw."""
        held = len(self.subsets) * row_count
        check_limit(held, MAX_PREDICTIONS_HELD, "subsets times rows", "Explain fewer rows.")
        table = np.empty((len(self.subsets), row_count))
        for line, predictions in zip(table, worth, strict=True):
            line[:] = predictions

        def draws() -> Iterator[Floats]:
            for orders, visits in zip(self.orders, self.visits, strict=True):
                gains = np.diff(table[visits], axis=1)
                yield np.take_along_axis(gains, orders.argsort()[..., None], axis=1).mean(axis=0)

        count = len(self.orders)
        mean = np.asarray(sum(draws())) / count
        squares = np.asarray(sum((draw - mean) ** 2 for draw in draws()))
        return mean.T, np.sqrt(squares / (count - 1) / count).T


def plan_subsets(count: int, order_count: int, seed: int) -> EverySubset | SampledOrders:
    if count <= MOST_EXACT_FEATURES:
        return EverySubset((np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool))
    check_limit(order_count * count, MAX_FITS, "fits", "Use fewer samples or features.")
    # A standard error needs two pairs.
    pairs = max(2, -(-order_count // 2))
    forward = np.random.default_rng(seed).permuted(np.tile(np.arange(count), (pairs, 1)), axis=1)
    orders = np.stack([forward, forward[:, ::-1]], axis=1)
    reached = orders.argsort()[:, :, None] < np.arange(count + 1)[:, None]
    subsets, visits = np.unique(reached.reshape(-1, count), axis=0, return_inverse=True)
    return SampledOrders(subsets, orders, visits.reshape(pairs, 2, count + 1))
