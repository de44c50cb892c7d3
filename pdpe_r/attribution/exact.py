"""Exact Shapley values, from every coalition."""

from collections.abc import Callable
from functools import cache
from math import comb

import numpy as np
from numpy.typing import NDArray

from pdpe_r.arrays import Floats
from pdpe_r.attribution.game import Game, Route

BLOCK_PAIRS = 2**17


def exact_shapley(game: Game, advance: Callable[[float], object]) -> Floats:
    """Rows x players: the mean, over the background, of one small game for each pair of rows.

    A player whose value is the same in both rows changes no prediction, so it gets 0 and the
    pair's game is played without it. Each such player halves the work.
    """
    values = np.zeros((game.row_count, len(game.players)))
    pair_count = game.row_count * game.background_count
    for start in range(0, pair_count, BLOCK_PAIRS):
        pairs = np.arange(start, min(start + BLOCK_PAIRS, pair_count))
        all_rows, all_picks = np.divmod(pairs, game.background_count)
        differs = game.codes[all_rows] != game.codes[game.row_count + all_picks]
        counts = differs.sum(axis=1)
        advance(np.sum(counts == 0) / game.background_count)
        # Neighbours with the same players take the same steps, which is quicker.
        order = np.argsort(
            differs @ 2 ** np.arange(values.shape[1], dtype=np.uint16), kind="stable"
        )
        for count in np.unique(counts[counts > 0]).tolist():
            alike = order[counts[order] == count]
            rows, picks = all_rows[alike], all_picks[alike]
            players = np.nonzero(differs[alike])[1].reshape(-1, count).astype(np.uint16)
            route, weights = _tour(count)
            gains = np.empty(players.shape)
            for part, worth in game.walks(rows, picks, players, route):
                gains[part] = worth.T @ weights
                advance(worth.shape[1] / game.background_count)
            np.add.at(
                values.ravel(), (rows[:, None] * values.shape[1] + players).ravel(), gains.ravel()
            )
    return values / game.background_count


def coalition_weights(inside: NDArray[np.bool_]) -> Floats:
    """What each coalition's worth adds to each player's value. `inside` is coalitions x players."""
    count = inside.shape[1]
    joining = np.array([*(1 / (count * comb(count - 1, size)) for size in range(count)), 0.0])
    sizes = inside.sum(axis=1, keepdims=True)
    return np.where(inside, joining[sizes - 1], -joining[sizes])


@cache
def _tour(count: int) -> tuple[Route, Floats]:
    """Gray's code, which reaches every coalition once by moving one player at a time."""
    steps = np.arange(1, 2**count)
    route = Route(np.log2(steps & -steps).round().astype(np.int64), count)
    return route, coalition_weights(route.present[:count].T)
