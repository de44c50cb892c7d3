"""The estimator of R's `iml::Shapley`, replayed draw for draw.

For each row, iml draws `samples` background rows. Then, `samples` times, it draws an order of the
features and one of those rows, and brings in the explained row's features in that order.
"""

from collections.abc import Callable

import numpy as np
from numba import types

from pdpe_r.arrays import Floats, Integers
from pdpe_r.attribution.game import Game, Route
from pdpe_r.networks.kernels.compiling import ANY_MATRIX, kernel
from pdpe_r.networks.kernels.random import RRandom

WORDS = types.uint32[::1]
ORDERS = types.uint16[:, ::1]
# R takes 16 bits from each word, and two words for an index above this.
ONE_WORD_LIMIT = 2**15
BLOCK_DRAWS = 2**16


def replay(
    game: Game, samples: int, seed: int, advance: Callable[[float], object] = lambda _: None
) -> tuple[Floats, Floats]:
    """iml's `phi` and `phi.var`, rows x players: one `set.seed`, then the rows in order."""
    count = len(game.players)
    draws = _Draws(seed, game.background_count, samples, count)
    route = Route(np.arange(count), count)
    phi, variance = np.empty((game.row_count, count)), np.empty((game.row_count, count))
    block = max(1, BLOCK_DRAWS // (samples * count))
    for start in range(0, game.row_count, block):
        rows = np.arange(start, min(start + block, game.row_count))
        picks, orders = draws.take(len(rows))
        # Gains are summed from each row's first gain, which keeps their variance accurate.
        firsts, sums, squares = moments = np.zeros((3, len(rows), count))
        for part, worth in game.walks(rows.repeat(samples), picks, orders, route):
            _add_gains(worth, orders[part], part.start, samples, moments)
            advance(worth.shape[1] / samples)
        phi[rows] = firsts + sums / samples
        variance[rows] = np.maximum(squares - sums**2 / samples, 0) / (samples - 1 or np.nan)
    return phi, variance


class _Draws:
    def __init__(self, seed: int, background_count: int, samples: int, count: int) -> None:
        self._random, self._unread = RRandom(seed), np.empty(0, np.uint32)
        self._samples, self._count = samples, count
        # How many values each of a row's draws chooses among.
        one_sample = [*range(count, 0, -1), samples]
        limits = np.concatenate([np.full(samples, background_count), np.tile(one_sample, samples)])
        # The kernel reads one entry ahead.
        self._limits = np.append(limits, 1).astype(np.uint32)
        self._masks = (2 ** np.frexp(self._limits - 1.0)[1].astype(np.int64) - 1).astype(np.uint32)
        words = (self._masks[:-1] + 1.0) / limits * np.where(limits > ONE_WORD_LIMIT, 2, 1)
        self._words_a_row = words.sum()

    def take(self, row_count: int) -> tuple[Integers, Integers]:
        """The background row and the order of the features, for each sample of the next rows."""
        indices = np.empty((row_count, len(self._limits) - 1), np.uint32)
        row, stage = 0, 0
        while row < row_count:
            wanted = int((row_count - row) * self._words_a_row * 1.01) + 64 - len(self._unread)
            words = np.concatenate([self._unread, self._random.words(max(wanted, 2))])
            used, row, stage = _accept(words, self._limits, self._masks, indices, row, stage)
            self._unread = words[used:]
        picks = np.empty(row_count * self._samples, np.int64)
        orders = np.empty((len(picks), self._count), np.uint16)
        _deal(indices, self._samples, picks, orders, np.empty(self._count, np.uint16))
        return picks, orders


@kernel(WORDS, WORDS, WORDS, types.uint32[:, ::1], types.int64, types.int64)
def _accept(
    words: Integers, limits: Integers, masks: Integers, indices: Integers, row: int, stage: int
) -> tuple[np.int64, int, np.int64]:
    """R's rejection sampling, until `indices` is full or the words run out; says where it got to.

    A rejected index is overwritten rather than branched around: no processor can foresee it.
    """
    used, at, width = np.uint64(0), np.uint64(stage), np.uint64(indices.shape[1])
    last, one = np.uint64(len(words) - 1), np.uint64(1)
    while row < len(indices) and used < last:
        drawn, mask, limit = indices[row], np.int64(masks[at]), np.int64(limits[at])
        while at < width and used < last:
            index = np.int64(words[used] >> 16)
            if limit > ONE_WORD_LIMIT:
                used += one
                index = index << 16 | words[used] >> 16
            used += one
            index &= mask
            drawn[at] = index
            # All ones if accepted. The next draw's bounds are read before that is known.
            accepted = (index - limit) >> 63
            mask ^= (mask ^ masks[at + one]) & accepted
            limit ^= (limit ^ limits[at + one]) & accepted
            at -= np.uint64(accepted)
        if at == width:
            row, at = row + 1, np.uint64(0)
    return np.int64(used), row, np.int64(at)


@kernel(types.uint32[:, ::1], types.int64, types.int64[::1], ORDERS, types.uint16[::1])
def _deal(
    indices: Integers, samples: int, picks: Integers, orders: Integers, urn: Integers
) -> None:
    count = len(urn)
    for row in range(len(indices)):
        for sample in range(samples):
            drawn = indices[row, samples + sample * (count + 1) :]
            order = orders[row * samples + sample]
            for i in range(count):
                urn[i] = i
            for i in range(count):
                order[i] = urn[drawn[i]]
                urn[drawn[i]] = urn[np.uint64(count - 1 - i)]
            picks[row * samples + sample] = indices[row, drawn[count]]


@kernel(ANY_MATRIX, ORDERS, types.int64, types.int64, types.float64[:, :, ::1])
def _add_gains(worth: Floats, orders: Integers, done: int, samples: int, moments: Floats) -> None:
    row, sample = divmod(done, samples)
    for walk in range(len(orders)):
        first, total, square = moments[0, row], moments[1, row], moments[2, row]
        if sample == 0:
            for step in range(orders.shape[1]):
                first[orders[walk, step]] = worth[step + 1, walk] - worth[step, walk]
        for step in range(orders.shape[1]):
            j = orders[walk, step]
            gain = worth[step + 1, walk] - worth[step, walk] - first[j]
            total[j] += gain
            square[j] += gain * gain
        sample += 1
        if sample == samples:
            row, sample = row + 1, 0
