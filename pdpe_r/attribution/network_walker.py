"""Walks from one row to another through a network, LANES walks at a time."""

from collections.abc import Sequence

import numpy as np
from numba import types

from pdpe_r.arrays import Floats, Integers
from pdpe_r.effects.predictor import DenseNetwork
from pdpe_r.networks.kernels.compiling import inner, kernel
from pdpe_r.networks.kernels.forward import STACK, TABLE, WORK_PER_CALL, propagate, stack
from pdpe_r.networks.kernels.lanes import LANES, aligned_zeros, load, store

POSITIONS = types.int64[::1]
PLAYERS = types.Array(types.uint16, 2, "A", readonly=True)
WALKS = TABLE, POSITIONS, POSITIONS, PLAYERS, POSITIONS
# Predictions in one call, so that they are still in the cache when they are summed.
CACHED_PREDICTIONS = 2**16


@inner
def _all_alike(players: Integers) -> bool:
    for walk in range(1, len(players)):
        for seat in range(players.shape[1]):
            if players[walk, seat] != players[0, seat]:
                return False
    return True


@kernel(*WALKS, *STACK, TABLE, TABLE, TABLE, types.int64, types.int64)
def _add_walks(
    pool: Floats,
    starts: Integers,
    ends: Integers,
    players: Integers,
    seats: Integers,
    scaling: Floats,
    networks: Floats,
    sizes: Integers,
    linear_output: bool,
    nodes: Floats,
    spare: Floats,
    totals: Floats,
    first_step: int,
    last_step: int,
) -> None:
    """`nodes` starts with the current inputs, and `spare` holds the values that they displaced."""
    blocks = -(-len(starts) // LANES)
    for block in range(blocks):
        first = block * LANES
        count = min(LANES, len(starts) - first)
        if first_step == 0:
            for lane in range(count):
                start, end = np.uint64(starts[first + lane]), np.uint64(ends[first + lane])
                for i in range(pool.shape[1]):
                    nodes[i, lane], spare[i, lane] = pool[start, i], pool[end, i]
            for i in range(pool.shape[1]):
                store(nodes, i, (load(nodes, i) - scaling[0, i]) * scaling[1, i])
                store(spare, i, (load(spare, i) - scaling[0, i]) * scaling[1, i])
        in_step = _all_alike(players[first : first + count])
        for step in range(first_step, last_step):
            if step and in_step:
                j = players[first, seats[step - 1]]
                displaced = load(nodes, j)
                store(nodes, j, load(spare, j))
                store(spare, j, displaced)
            elif step:
                moving = players[first:, seats[step - 1]]
                for lane in range(count):
                    j = moving[lane]
                    nodes[j, lane], spare[j, lane] = spare[j, lane], nodes[j, lane]
            total = load(totals, step * blocks + block)
            for n in range(len(networks)):
                total = total + propagate(
                    nodes, networks[n], sizes, linear_output, nodes[sizes[0] :]
                )
            store(totals, step * blocks + block, total)


class NetworkWalker:
    def __init__(self, networks: Sequence[DenseNetwork], pool: Floats) -> None:
        self._stacks = stack(networks)
        if any(alike.sizes[0] != pool.shape[1] for alike in self._stacks):
            raise ValueError("The networks do not take one input for each column.")
        self._pool, self._network_count = pool, len(networks)
        self._affordable = max(LANES, WORK_PER_CALL // sum(s.weights.size for s in self._stacks))
        self._nodes = aligned_zeros(max(int(alike.sizes.sum()) for alike in self._stacks), LANES)
        self._spare = aligned_zeros(pool.shape[1], LANES)

    def walks_per_call(self, length: int) -> int:
        return max(1, min(CACHED_PREDICTIONS, self._affordable) // (length * LANES)) * LANES

    def walk(self, starts: Integers, ends: Integers, players: Integers, seats: Integers) -> Floats:
        """Steps x walks, for at most `walks_per_call` walks between positions in the pool."""
        length = len(seats) + 1
        totals = aligned_zeros(length, -(-len(starts) // LANES) * LANES)
        # Only a single block of walks is ever cut short, and it resumes from `nodes`.
        stride = length if len(starts) > LANES else self._affordable // LANES
        walks = self._pool, starts, ends, players, seats
        work = self._nodes, self._spare, totals.reshape(-1, LANES)
        for alike in self._stacks:
            for step in range(0, length, stride):
                _add_walks(*walks, *alike.arguments, *work, step, min(step + stride, length))
        if self._network_count > 1:
            totals /= self._network_count
        return totals[:, : len(starts)]
