"""The forward pass, LANES rows at a time."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
from numba import types

from pdpe_r.arrays import Floats, Integers
from pdpe_r.effects.predictor import DenseNetwork
from pdpe_r.networks.kernels.compiling import ANY_MATRIX, inner, kernel
from pdpe_r.networks.kernels.lanes import LANES, aligned_zeros, fill, load, logistic, store

# Rows times weights in one call to a kernel: Ctrl-C is seen between calls, under 0.1 s apart.
WORK_PER_CALL = 2**27
TABLE = types.float64[:, ::1]
# The types of `Stack.arguments`.
STACK = TABLE, TABLE, types.int64[::1], types.boolean


@inner
def propagate(
    inputs: Floats, weights: Floats, sizes: Integers, linear_output: bool, units: Floats
) -> Any:
    """Fill a row of `units` for each unit of each layer, and return the output.

    `sizes` counts the inputs, then each layer's units. `weights` is neuralnet's flat order: a
    unit's bias, its other weights, then the next unit.
    """
    at, value = 0, fill(0.0)
    for layer in range(1, len(sizes)):
        for unit in range(sizes[layer]):
            value = fill(weights[at])
            for i in range(sizes[layer - 1]):
                value = value + load(inputs, i) * weights[np.uint64(at + 1 + i)]
            at += sizes[layer - 1] + 1
            if not (linear_output and layer == len(sizes) - 1):
                value = logistic(value)
            store(units, unit, value)
        inputs, units = units, units[sizes[layer] :]
    return value


@inner
def gather(x: Floats, start: int, block: Floats) -> None:
    """Copy up to LANES rows of `x` into `block`, which has a row for each of its columns."""
    count = min(LANES, len(x) - start)
    for column in range(x.shape[1]):
        source = x[start:, column]
        if count == LANES and x.strides[0] == 8:
            store(block, column, load(source, 0))
        else:
            for lane in range(count):
                block[column, lane] = source[lane]


@kernel(ANY_MATRIX, *STACK, TABLE, TABLE)
def _add_predictions(
    x: Floats,
    scaling: Floats,
    networks: Floats,
    sizes: Integers,
    linear_output: bool,
    nodes: Floats,
    totals: Floats,
) -> None:
    for block in range(len(totals)):
        gather(x, block * LANES, nodes)
        total = load(totals, block)
        for i in range(sizes[0]):
            scaled = (load(nodes, i) - scaling[0, i]) * scaling[1, i]
            store(nodes, i, scaled)
            total = total + scaled * 0.0  # NaN for an infinite input, which a unit would hide.
        for j in range(len(networks)):
            total = total + propagate(nodes, networks[j], sizes, linear_output, nodes[sizes[0] :])
        store(totals, block, total)


class Stack:
    """Networks of one shape and scaling, laid out for the kernel."""

    def __init__(self, networks: Sequence[DenseNetwork]) -> None:
        first = networks[0]
        flat = [layer.ravel("F") for network in networks for layer in network.weights]
        self.weights = np.concatenate(flat, dtype=float).reshape(len(networks), -1)
        self.sizes = np.array([len(first.centre), *(layer.shape[1] for layer in first.weights)])
        scaling = np.array([first.centre, 1 / first.spread], dtype=float)
        self.arguments = scaling, self.weights, self.sizes, first.linear_output
        if self.weights.shape[1] != (self.sizes[:-1] + 1) @ self.sizes[1:]:
            raise ValueError("The layers' shapes do not follow one another.")

    def add_predictions(self, x: Floats, totals: Floats) -> None:
        if x.shape[1] != self.sizes[0]:
            raise ValueError(f"The network takes {self.sizes[0]} inputs, not {x.shape[1]}.")
        nodes = aligned_zeros(int(self.sizes.sum()), LANES)
        blocks = max(1, WORK_PER_CALL // (LANES * self.weights.size))
        for start in range(0, len(totals), blocks):
            part = totals[start : start + blocks]
            _add_predictions(x[start * LANES :], *self.arguments, nodes, part)


def _layout(network: DenseNetwork) -> tuple[Any, ...]:
    shapes = [layer.shape for layer in network.weights]
    return shapes, network.linear_output, network.centre.tobytes(), network.spread.tobytes()


def stack(networks: Sequence[DenseNetwork]) -> list[Stack]:
    return [Stack(list(alike)) for _, alike in groupby(networks, _layout)]


def prepare(networks: Sequence[DenseNetwork]) -> Callable[[Floats], Floats]:
    """`predict` with the weights laid out once, for many calls."""
    stacks = stack(networks)

    def mean_prediction(x: Floats) -> Floats:
        x = np.asarray(x, dtype=float)
        totals = np.zeros((-(-len(x) // LANES), LANES))
        for alike in stacks:
            alike.add_predictions(x, totals)
        totals /= len(networks)
        return totals.ravel()[: len(x)]

    return mean_prediction


def predict(networks: Sequence[DenseNetwork], x: Floats) -> Floats:
    """The networks' mean output for each row of `x`; NaN for a row that is not all finite."""
    return prepare(networks)(x)
