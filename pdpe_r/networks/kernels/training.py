"""Resilient backpropagation (Riedmiller 1994) with neuralnet's constants and starting weights.

An update uses only the signs of the gradient. Sums taken in another order than R's therefore give
the very same weights, unless a gradient is so near zero that rounding decides its sign.
"""

import math
import time
from itertools import pairwise

import numpy as np
from numba import types

from pdpe_r.arrays import Floats, Integers
from pdpe_r.errors import ConvergenceError
from pdpe_r.networks.engine import Trained, Training, TrainingProgress
from pdpe_r.networks.kernels.compiling import ANY_MATRIX, ANY_VECTOR, inner, kernel
from pdpe_r.networks.kernels.forward import TABLE, WORK_PER_CALL, gather, propagate
from pdpe_r.networks.kernels.lanes import LANES, PARTS, accumulate, aligned_zeros, fill, load, store
from pdpe_r.networks.kernels.random import RRandom

LARGEST_STEP, SMALLEST_STEP = 0.1, 1e-10
GROWTH, SHRINKAGE = 1.2, 0.5
# The rows of the optimiser's memory, which has a column for each weight.
WEIGHT, STEP, GRADIENT, PREVIOUS = range(4)
# After its inputs, a block holds the outcome, and 1 in each lane that is a real row.
OUTCOME, PRESENT = -2, -1
BLOCKS = types.float64[:, :, ::1]


@kernel(ANY_MATRIX, ANY_VECTOR, BLOCKS)
def _pack(x: Floats, y: Floats, blocks: Floats) -> None:
    for block in range(len(blocks)):
        start = block * LANES
        gather(x, start, blocks[block])
        for lane in range(min(LANES, len(y) - start)):
            blocks[block, OUTCOME, lane] = y[start + lane]
            blocks[block, PRESENT, lane] = 1.0


@inner
def _add_gradient(
    block: Floats, weights: Floats, sizes: Integers, linear_output: bool, work: Floats, sums: Floats
) -> None:
    units, errors = work[0], work[1]
    output = propagate(block, weights, sizes, linear_output, units)
    first, at = len(units), len(weights)
    # Both losses have this derivative with respect to the output unit's weighted sum.
    error = (output - load(block, len(block) + OUTCOME)) * load(block, len(block) + PRESENT)
    for layer in range(len(sizes) - 1, 0, -1):
        count, fan_in = sizes[layer], sizes[layer - 1]
        first -= count
        at -= count * (fan_in + 1)
        below = first - fan_in
        inputs = units[below:] if layer > 1 else block
        for unit in range(count):
            if layer < len(sizes) - 1:
                value = load(units, first + unit)
                error = value * (1.0 - value) * load(errors, first + unit)
            bias = at + unit * (fan_in + 1)
            accumulate(sums, bias, error)
            for i in range(fan_in):
                accumulate(sums, bias + 1 + i, error * load(inputs, i))
            for i in range(fan_in if layer > 1 else 0):
                so_far = load(errors, below + i) if unit else fill(0.0)
                store(errors, below + i, so_far + error * weights[bias + 1 + i])


@inner
def _collect_gradient(sums: Floats, gradient: Floats) -> float:
    """Total and clear the partial sums. Returns the largest size, or NaN after an overflow."""
    largest = 0.0
    for w in range(len(gradient)):
        total = 0.0
        for part in range(PARTS):
            total += sums[w, part]
            sums[w, part] = 0.0
        gradient[w] = total
        if not math.isfinite(total):
            return math.nan
        largest = max(largest, abs(total))
    return largest


@inner
def _update(memory: Floats, backtrack: bool) -> None:
    for w in range(memory.shape[1]):
        gradient, previous, step = memory[GRADIENT, w], memory[PREVIOUS, w], memory[STEP, w]
        sign = (1.0 if gradient > 0 else 0.0) - (1.0 if gradient < 0 else 0.0)
        # rprop- multiplies the gradients themselves, so two tiny ones count as no agreement.
        remembered = sign if backtrack else gradient
        agreement = previous * remembered
        factor = GROWTH if agreement > 0 else SHRINKAGE if agreement < 0 else 1.0
        new_step = max(min(step * factor, LARGEST_STEP), SMALLEST_STEP)
        # rprop+ takes back the move that crossed a minimum, then starts afresh.
        undo = backtrack and agreement < 0
        memory[WEIGHT, w] -= sign * (step if undo else new_step)
        memory[STEP, w] = new_step
        memory[PREVIOUS, w] = 0.0 if undo else remembered


@kernel(
    *(BLOCKS, types.int64[::1], TABLE, BLOCKS, TABLE),
    *(types.boolean, types.boolean, types.float64, types.int64, types.int64, types.int64),
)
def _descend(
    blocks: Floats,
    sizes: Integers,
    memory: Floats,
    work: Floats,
    sums: Floats,
    linear_output: bool,
    backtrack: bool,
    threshold: float,
    stepmax: int,
    visits: int,
    budget: int,
) -> tuple[int, float, bool]:
    """Visit up to `budget` more blocks, so that even one step over many rows can be paused.

    Returns the visits so far, the latest largest gradient (-1 if none) and whether to stop.
    """
    block, largest = visits % len(blocks), -1.0
    for visit in range(visits + 1, visits + budget + 1):
        _add_gradient(blocks[block], memory[WEIGHT], sizes, linear_output, work, sums)
        block += 1
        if block == len(blocks):
            block, largest = 0, _collect_gradient(sums, memory[GRADIENT])
            if not largest > threshold or visit // len(blocks) >= stepmax:
                return visit, largest, True
            _update(memory, backtrack)
    return visits + budget, largest, False


def train(
    x: Floats, y: Floats, training: Training, progress: TrainingProgress | None = None
) -> Trained:
    """neuralnet's fit. Raises `training.failure(...)` if it does not converge."""
    started = time.monotonic()
    if not len(x) == len(y) > 0:
        raise ValueError(f"Cannot train on {len(x)} rows with {len(y)} outcomes.")
    sizes = (x.shape[1], *training.hidden, 1)
    count = sum((fan_in + 1) * units for fan_in, units in pairwise(sizes))
    blocks = aligned_zeros(-(-len(x) // LANES), sizes[0] + 2, LANES)
    _pack(np.asarray(x, dtype=float), np.asarray(y, dtype=float), blocks)
    memory = np.zeros((4, count))
    memory[WEIGHT], memory[STEP] = RRandom(training.seed).normal(count), LARGEST_STEP
    work, sums = aligned_zeros(2, sum(sizes[1:]), LANES), aligned_zeros(count, PARTS)
    arrays = blocks, np.array(sizes), memory, work, sums
    backtrack = training.algorithm == "rprop+"
    rule = training.linear_output, backtrack, training.threshold, training.stepmax
    budget = max(1, WORK_PER_CALL // (LANES * count))

    visits, gradient = 0, math.inf
    while True:
        visits, latest, finished = _descend(*arrays, *rule, visits, budget)
        steps, gradient = visits // len(blocks), gradient if latest < 0 else latest
        if finished:
            break
        if progress:
            progress(steps, gradient)
        if training.time_limit is not None and time.monotonic() - started > training.time_limit:
            break
    if math.isnan(gradient):
        message = f"The network's gradient overflowed at step {steps:,}. Scale the data."
        raise ConvergenceError(message, steps, gradient)
    if gradient > training.threshold:
        raise training.failure(steps, gradient)
    return Trained(_layers(memory[WEIGHT], sizes), steps, gradient)


def _layers(flat: Floats, sizes: tuple[int, ...]) -> list[Floats]:
    layers, at = [], 0
    for fan_in, units in pairwise(sizes):
        layers.append(flat[at : at + (fan_in + 1) * units].reshape(units, -1).T.copy("F"))
        at += layers[-1].size
    return layers
