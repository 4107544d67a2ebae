"""Blocks of 16 single-precision numbers, with the operations that MCL needs beside + and *.

The width is the same on every CPU (LLVM splits a block over narrower registers), and every
operation is one that IEEE 754 rounds exactly. So results are the same bits everywhere.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from allkin.core import simd
from allkin.core.jit import helper

WIDTH = 16

_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_LANES = ir.VectorType(ir.IntType(32), WIDTH)
_ZEROS = ir.Constant(_VECTOR, None)


_BLOCK = simd.Vector(types.float32, WIDTH)


def _operation(signature: Any) -> Callable[[Callable[..., Any]], Any]:
    """Turn a function of an IR builder and IR values into one that kernels can call."""

    def decorate(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            arguments = [
                context.make_array(kind)(context, builder, value).data
                if isinstance(kind, types.Array)
                else value
                for kind, value in zip(signature.args, values, strict=True)
            ]
            return emit(builder, *arguments)

        typers = (
            lambda context, a: (signature, generate),
            lambda context, a, b: (signature, generate),
        )
        return intrinsic(typers[len(signature.args) - 1])

    return decorate


def _fold(builder: Any, block: Any, combine: Callable[[Any, Any, Any], Any]) -> Any:
    """Combine the lanes in a fixed tree."""
    for step in (8, 4, 2, 1):
        partners = ir.Constant(_LANES, [lane ^ step for lane in range(WIDTH)])
        block = combine(builder, block, builder.shuffle_vector(block, block, partners))
    return builder.extract_element(block, _LANES.element(0))


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


divide = _operation(_BLOCK(_BLOCK, _BLOCK))(ir.IRBuilder.fdiv)
larger = _operation(_BLOCK(_BLOCK, _BLOCK))(_larger)


@helper
def load(array: Any, index: int) -> Any:
    """Block number `index` of a flat array."""
    return simd.load(array, WIDTH * index, WIDTH)


@helper
def store(array: Any, index: int, block: Any) -> None:
    simd.store(array, WIDTH * index, block)


@helper
def splat(value: float) -> Any:
    return simd.splat(np.float32(value), WIDTH)


@_operation(_BLOCK(_BLOCK))
def square_root(builder: Any, block: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.sqrt.v{WIDTH}f32")
    return builder.call(function, [block])


@_operation(_BLOCK(_BLOCK, _BLOCK))
def at_least(builder: Any, block: Any, bar: Any) -> Any:
    """The block with zeros in the lanes that are under the bar."""
    return builder.select(builder.fcmp_ordered(">=", block, bar), block, _ZEROS)


@_operation(types.float32(_BLOCK))
def total(builder: Any, block: Any) -> Any:
    return _fold(builder, block, ir.IRBuilder.fadd)


@_operation(types.float32(_BLOCK))
def largest(builder: Any, block: Any) -> Any:
    return _fold(builder, block, _larger)


@_operation(types.int64(_BLOCK))
def occupied(builder: Any, block: Any) -> Any:
    """A bit for each lane that is above zero."""
    bits = builder.bitcast(builder.fcmp_ordered(">", block, _ZEROS), ir.IntType(WIDTH))
    return builder.zext(bits, ir.IntType(64))


@_operation(types.int64(types.int64))
def count_lanes(builder: Any, lanes: Any) -> Any:
    return builder.ctpop(lanes)


@_operation(types.int64(types.int64))
def first_lane(builder: Any, lanes: Any) -> Any:
    return builder.cttz(lanes, ir.IntType(1)(1))


@_operation(types.int64(types.int64[::1], types.int64))
def claim(builder: Any, counter: Any, amount: Any) -> Any:
    """Add to `counter[0]`, which threads share, and return what it held before."""
    return builder.atomic_rmw("add", counter, amount, "monotonic")
