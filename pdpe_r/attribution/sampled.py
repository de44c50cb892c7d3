"""Shapley values from the shap package's permutation explainer."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from pdpe_r.arrays import Floats, Integers
from pdpe_r.attribution.game import Game, Route
from pdpe_r.runtime.optional import require

# A few rows at a time go to shap as the outputs of one model, so that they share its overhead and
# its orders. More rows would make their errors too alike to cancel in a summary.
MOST_SHARING, BLOCK_PREDICTIONS = 8, 2**16
_GLOBAL_GENERATOR = threading.RLock()


def sampled_shapley(
    game: Game, orders: int, seed: int, advance: Callable[[float], object]
) -> Floats:
    """Rows x players, from `orders` random orders: half of them are the others reversed.

    shap sees only which players are present, as a row of ones over a background of zeros. Given
    the data, it would turn every column into floats, cut the background to 100 rows, and take
    values within 1e-8 of each other as equal.
    """
    shap = require("shap", "compare")
    count = len(game.players)
    budget = -(-orders // 2) * (2 * count + 1)
    block = max(1, min(MOST_SHARING, BLOCK_PREDICTIONS // (2 * count * game.background_count)))
    values = np.empty((game.row_count, count))
    rows = np.arange(0)

    def worth(present: Floats) -> Floats:
        return _mean_over_background(game, rows, present > 0)

    with _global_generator_restored():
        explainer = shap.PermutationExplainer(worth, np.zeros((1, count)), seed=seed)
        for start in range(0, game.row_count, block):
            rows = np.arange(start, min(start + block, game.row_count))
            found = explainer(np.ones((1, count)), max_evals=budget, silent=True)
            values[rows] = found.values.reshape(count, len(rows)).T
            advance(len(rows))
    return values


def _mean_over_background(game: Game, rows: Integers, present: NDArray[np.bool_]) -> Floats:
    """Coalitions x rows, by one walk through the coalitions, which are the lines of `present`."""
    count, size = len(game.players), game.background_count
    moves = np.diff(present, axis=0, prepend=False)
    route = Route(np.nonzero(moves)[1].copy(), count)
    owners, picks = np.divmod(np.arange(len(rows) * size), size)
    players = np.broadcast_to(np.arange(count, dtype=np.uint16), (len(picks), count))
    totals = np.zeros((len(route.seats) + 1, len(rows)))
    for part, worth in game.walks(rows[owners], picks, players, route):
        totals += worth @ np.eye(len(rows))[owners[part]]
    return totals[moves.sum(axis=1).cumsum()] / size


@contextmanager
def _global_generator_restored() -> Iterator[None]:
    """shap seeds and draws from numpy's global generator, which belongs to the caller."""
    with _GLOBAL_GENERATOR:
        state = np.random.get_state()  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(state)  # noqa: NPY002
