"""Shapley values from the shap package's permutation explainer."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from pdpe_r.core.arrays import Floats
from pdpe_r.native.shapley_game import Game, Route
from pdpe_r.runtime.optional import require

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
    row = 0

    def worth(present: Floats) -> Floats:
        return _mean_over_background(game, row, present > 0)

    values = np.empty((game.row_count, count))
    with _global_generator_restored():
        explainer = shap.PermutationExplainer(worth, np.zeros((1, count)), seed=seed)
        for row in range(game.row_count):
            budget = -(-orders // 2) * (2 * count + 1)
            values[row] = explainer(np.ones((1, count)), max_evals=budget, silent=True).values[0]
            advance(1)
    return values


def _mean_over_background(game: Game, row: int, present: NDArray[np.bool_]) -> Floats:
    """The worth of each coalition, a line of `present`, by one walk through them all."""
    count, walks = len(game.players), game.background_count
    moves = np.diff(present, axis=0, prepend=False)
    route = Route(np.nonzero(moves)[1].copy(), count)
    players = np.broadcast_to(np.arange(count, dtype=np.uint16), (walks, count))
    parts = game.walks(np.full(walks, row), np.arange(walks), players, route)
    totals = reduce(np.add, (worth.sum(axis=1) for _, worth in parts))
    return totals[moves.sum(axis=1).cumsum()] / walks


@contextmanager
def _global_generator_restored() -> Iterator[None]:
    """shap seeds and draws from numpy's global generator, which belongs to the caller."""
    with _GLOBAL_GENERATOR:
        state = np.random.get_state()  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(state)  # noqa: NPY002
