"""A numba type for LANES floats at once, with `+ - * /` and the logistic function.

LLVM splits it into whatever vector registers the processor has. Unlike a loop left to the
vectoriser, it stays in registers and fixes the order of every sum.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.registry import cpu_target
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from pdpe_r.arrays import Floats
from pdpe_r.networks.kernels.compiling import inner

# Eight vector registers' worth: fewer leave the processor waiting, and more spill to memory.
_, _, _FEATURES = cpu_target.target_context.codegen().magic_tuple()
LANES = 64 if "+avx512f" in _FEATURES else 32
# A sum over rows is kept as this many partial sums, which fill one cache line.
PARTS = 8

_FLOATS = ir.VectorType(ir.DoubleType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(64), LANES)
# Lets a * b + c become one instruction, and allows no other rearrangement.
_FUSE = ("contract",)


class Lanes(types.Type):
    pass


lanes = Lanes("Lanes")


@register_model(Lanes)
class LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _FLOATS)


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line: a vector load that straddles two takes twice as long."""
    size = math.prod(shape)
    memory = np.zeros(size + PARTS)
    start = -memory.ctypes.data // 8 % PARTS
    return memory[start : start + size].reshape(shape)


def _pick(builder: Any, vector: Any, positions: Any) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(positions)), list(positions))
    return builder.shuffle_vector(vector, vector, mask)


def _widen(builder: Any, value: Any) -> Any:
    if value.type == _FLOATS:
        return value
    first = builder.insert_element(_FLOATS(ir.Undefined), value, ir.IntType(32)(0))
    return _pick(builder, first, [0] * LANES)


def _row(context: Any, builder: Any, signature: Any, arguments: Any, width: int) -> Any:
    """A pointer to a row of a contiguous table, the first two arguments, that is `width` wide."""
    table = context.make_array(signature.args[0])(context, builder, arguments[0])
    rows = builder.bitcast(table.data, ir.VectorType(ir.DoubleType(), width).as_pointer())
    return builder.gep(rows, [arguments[1]])


def _define_operator(function: Any, instruction: str) -> None:
    operands = [(lanes, lanes), (lanes, types.float64), (types.float64, lanes)]

    @type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda left, right: lanes if (left, right) in operands else None

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        left, right = (_widen(builder, argument) for argument in arguments)
        return getattr(builder, instruction)(left, right, flags=_FUSE)

    for pair in operands:
        lower_builtin(function, *pair)(generate)


_define_operator(operator.add, "fadd")
_define_operator(operator.sub, "fsub")
_define_operator(operator.mul, "fmul")
_define_operator(operator.truediv, "fdiv")


@intrinsic
def fill(typing: Any, value: Any) -> Any:
    """`value` in every lane."""
    return lanes(types.float64), lambda _, builder, __, arguments: _widen(builder, arguments[0])


@intrinsic
def load(typing: Any, table: Any, row: Any) -> Any:
    """A row of a contiguous table that is LANES wide. Nothing checks the bounds."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row(context, builder, signature, arguments, LANES), align=8)

    return lanes(table, types.int64), generate


@intrinsic
def store(typing: Any, table: Any, row: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _row(context, builder, signature, arguments, LANES), align=8)

    return types.void(table, types.int64, lanes), generate


@intrinsic
def accumulate(typing: Any, sums: Any, row: Any, values: Any) -> Any:
    """Add the lanes to a row of partial sums, in a table that is PARTS wide."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer = _row(context, builder, signature, arguments, PARTS)
        total = builder.load(pointer, align=8)
        for start in range(0, LANES, PARTS):
            part = _pick(builder, arguments[2], range(start, start + PARTS))
            total = builder.fadd(total, part, flags=_FUSE)
        builder.store(total, pointer, align=8)

    return types.void(sums, types.int64, lanes), generate


@intrinsic
def _clip(typing: Any, values: Any, low: Any, high: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result, low, high = (_widen(builder, argument) for argument in arguments)
        result = builder.select(builder.fcmp_ordered(">", low, result), low, result)
        return builder.select(builder.fcmp_ordered("<", high, result), high, result)

    return lanes(lanes, types.float64, types.float64), generate


@intrinsic
def _as_exponent(typing: Any, values: Any) -> Any:
    """The floats whose exponent fields are the lowest bits of `values`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bits = builder.bitcast(arguments[0], _INTEGERS)
        return builder.bitcast(builder.shl(bits, ir.Constant(_INTEGERS, [52] * LANES)), _FLOATS)

    return lanes(lanes), generate


# Adding this rounds to a whole number k, and leaves the exponent of 2^(k - 1) in the low bits.
_ROUNDER = 1.5 * 2.0**52 + 1022
# ln 2 in two parts, the first so short that its product with k is exact.
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10
_TWICE_EXP_SERIES = tuple(2 / math.factorial(power) for power in range(13, -1, -1))


@inner
def logistic(x: Any) -> Any:
    """1 / (1 + exp(-x)), reaching exactly 0 and 1 where that formula does in R.

    exp(-x) is 2^k exp(r) with |r| <= ln 2 / 2. Halving the first factor and doubling the second
    lets the product overflow at the same x as the C library's exp.
    """
    x = _clip(x, -710.0, 40.0)
    rounded = _ROUNDER - x * (1 / math.log(2))
    k = rounded - _ROUNDER
    r = k * -_LN2_HIGH - x - k * _LN2_LOW
    series = fill(_TWICE_EXP_SERIES[0])
    for coefficient in _TWICE_EXP_SERIES[1:]:
        series = series * r + coefficient
    return 1.0 / (series * _as_exponent(rounded) + 1.0)
