"""Explicit vectors for Numba kernels.

Each operation becomes generic LLVM vector code, which LLVM maps to the registers that the CPU has
and splits where a vector is wider than they are. Only `look_up` names instructions.

A lane count must be a compile-time constant: a global, or the result of `native_lanes`. Loads and
stores take a contiguous array, indexed as if flat, or a `pointer`. They check no bounds.
"""

import operator
import platform
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import ArrayLike, DTypeLike, NDArray

from allkin.core.jit import CPU_FEATURES

if "+avx512bw" in CPU_FEATURES:
    VECTOR_BYTES, _BYTE_SHUFFLE = 64, "x86.avx512.pshuf.b.512"
elif "+avx2" in CPU_FEATURES:
    VECTOR_BYTES, _BYTE_SHUFFLE = 32, "x86.avx2.pshuf.b"
elif "+ssse3" in CPU_FEATURES:
    VECTOR_BYTES, _BYTE_SHUFFLE = 16, "x86.ssse3.pshuf.b.128"
elif platform.machine() in ("aarch64", "arm64"):
    VECTOR_BYTES, _BYTE_SHUFFLE = 16, "aarch64.neon.tbl1.v16i8"
else:
    VECTOR_BYTES, _BYTE_SHUFFLE = 16, ""

CACHE_LINE = 64
TABLE_BYTES = 16

_INT32 = ir.IntType(32)
_literal_intrinsic = intrinsic(prefer_literal=True)


def aligned_empty(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """An array that starts on a cache line, so that no vector in it straddles two."""
    length = size * np.dtype(dtype).itemsize
    buffer = np.empty(length + CACHE_LINE, np.uint8)
    start = -buffer.ctypes.data % CACHE_LINE
    return buffer[start : start + length].view(dtype)


def aligned_copy(values: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
    copy = aligned_empty(np.size(values), dtype).reshape(np.shape(values))
    copy[...] = values
    return copy


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(name=f"Vector({dtype} x {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _address(context: Any, builder: Any, kind: Any, memory: Any, index: Any) -> Any:
    if isinstance(kind, types.Array):
        memory = context.make_array(kind)(context, builder, memory).data
    return builder.gep(memory, [index])


def _call(builder: Any, name: str, result: Any, *operands: Any) -> Any:
    signature = ir.FunctionType(result, [operand.type for operand in operands])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), operands)


def _shuffle(builder: Any, left: Any, right: Any, picks: Any) -> Any:
    """Lane k of the result is lane `picks[k]` of `left` and `right` laid end to end."""
    picks = list(picks)
    return builder.shuffle_vector(left, right, ir.VectorType(_INT32, len(picks))(picks))


def _load(builder: Any, address: Any, vector: Any) -> Any:
    return builder.load(builder.bitcast(address, vector.as_pointer()), align=1, typ=vector)


def _store(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=1)


@intrinsic
def native_lanes(_: Any, array: Any) -> Any:
    """How many of the array's elements fill one register."""
    lanes = VECTOR_BYTES * 8 // array.dtype.bitwidth
    return types.literal(lanes)(array), lambda context, *_: context.get_constant(types.intp, lanes)


@intrinsic
def pointer(_: Any, memory: Any, index: Any) -> Any:
    """The address of an element. Indexing it skips Numba's handling of negative indexes.

    It does not keep the array alive: Numba frees a kernel's own array after its last mention.
    """

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _address(context, builder, memory, *values)

    return types.CPointer(memory.dtype)(memory, types.intp), generate


@intrinsic
def part(_: Any, array: Any, offsets: Any, k: Any) -> Any:
    """`array[offsets[k] : offsets[k + 1]]`, as a view that counts no references."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        start, stop = (
            builder.load(_address(context, builder, offsets, values[1], index))
            for index in (values[2], builder.add(values[2], values[2].type(1)))
        )
        view, size = (
            context.make_array(array)(context, builder),
            start.type(array.dtype.bitwidth // 8),
        )
        data = _address(context, builder, array, values[0], start)
        length = builder.sub(stop, start)
        context.populate_array(
            view, data=data, shape=[length], strides=[size], itemsize=size, meminfo=None
        )
        return view._getvalue()

    return array(array, offsets, types.intp), generate


@intrinsic
def set_bits(_: Any, address: Any, bits: Any) -> Any:
    """Set bits of the word at a `pointer`, which other threads may be doing too."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> None:
        builder.atomic_rmw("or", *values, "monotonic")

    return types.void(address, address.dtype), generate


def _zero_count(name: str) -> Any:
    @intrinsic
    def operation(_: Any, bits: Any) -> Any:
        def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
            return getattr(builder, name)(values[0], cgutils.false_bit)

        return types.unliteral(bits)(types.unliteral(bits)), generate

    return operation


# Of an integer's bits
leading_zeros, trailing_zeros = _zero_count("ctlz"), _zero_count("cttz")


@intrinsic
def prefetch(_: Any, memory: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, memory, *values), cgutils.voidptr_t)
        read, keep, data = _INT32(0), _INT32(3), _INT32(1)
        _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, read, keep, data)

    return types.void(memory, types.intp), generate


@_literal_intrinsic
def load(_: Any, memory: Any, index: Any, lanes: Any) -> Any:
    vector = Vector(memory.dtype, lanes.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address = _address(context, builder, memory, *values[:2])
        return _load(builder, address, context.get_value_type(vector))

    return vector(memory, types.intp, lanes), generate


@intrinsic
def store(_: Any, memory: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        _store(builder, _address(context, builder, memory, *values[:2]), values[2])

    if vector.dtype != memory.dtype:
        return None
    return types.void(memory, types.intp, vector), generate


@_literal_intrinsic
def splat(_: Any, value: Any, lanes: Any) -> Any:
    """A vector with the value, in its own type, in every lane."""
    vector = Vector(types.unliteral(value), lanes.literal_value)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        one = builder.insert_element(context.get_value_type(vector)(None), values[0], _INT32(0))
        return _shuffle(builder, one, one, [0] * vector.lanes)

    return vector(vector.dtype, lanes), generate


def _lanewise(emit: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def operation(_: Any, left: Any, right: Any) -> Any:
        if left != right:
            return None
        return left(left, right), lambda _, builder, __, values: emit(builder, *values)

    return operation


def _integer_operation(name: str) -> Any:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        suffix = f"v{left.type.count}i{left.type.element.width}"
        return _call(builder, f"llvm.{name}.{suffix}", left.type, left, right)

    return _lanewise(emit)


def _define_operator(symbol: Any, name: str) -> None:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        prefix = "" if isinstance(left.type.element, ir.IntType) else "f"
        return getattr(builder, prefix + name)(left, right)

    operation = _lanewise(emit)

    @overload(symbol)
    def _(left: Any, right: Any) -> Any:
        def apply(left: Any, right: Any) -> Any:
            return operation(left, right)

        return apply if isinstance(left, Vector) else None


_define_operator(operator.add, "add")
_define_operator(operator.iadd, "add")
_define_operator(operator.sub, "sub")
_define_operator(operator.isub, "sub")
_define_operator(operator.mul, "mul")

# These are for signed integers.
_define_operator(operator.or_, "or_")
_define_operator(operator.rshift, "ashr")
add_saturating = _integer_operation("sadd.sat")
subtract_saturating = _integer_operation("ssub.sat")
maximum = _integer_operation("smax")
minimum = _integer_operation("smin")


@intrinsic
def lane_bits(_: Any, vector: Any) -> Any:
    """The size of a lane. It is a constant, so a branch on it costs nothing."""
    bits = vector.dtype.bitwidth
    return types.intp(vector), lambda context, *_: context.get_constant(types.intp, bits)


@intrinsic
def convert(_: Any, vector: Any, dtype: Any) -> Any:
    """Signed integers in another size, such as `np.int8`. Those that do not fit saturate."""
    result = Vector(dtype.instance_type, vector.lanes)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        lanes, target = values[0], context.get_value_type(result)
        if result.dtype.bitwidth >= vector.dtype.bitwidth:
            return lanes if result == vector else builder.sext(lanes, target)
        for name, limit in (("smax", result.dtype.minval), ("smin", result.dtype.maxval)):
            name = f"llvm.{name}.v{vector.lanes}i{vector.dtype.bitwidth}"
            lanes = _call(builder, name, lanes.type, lanes, lanes.type([limit] * vector.lanes))
        return builder.trunc(lanes, target)

    return result(vector, dtype), generate


@intrinsic
def greatest(_: Any, vector: Any) -> Any:
    """The greatest lane of a vector of signed integers."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        name = f"llvm.vector.reduce.smax.v{vector.lanes}i{vector.dtype.bitwidth}"
        return _call(builder, name, values[0].type.element, *values)

    return vector.dtype(vector), generate


@intrinsic
def lanes_above(_: Any, left: Any, right: Any) -> Any:
    """A mask whose bit k is set where lane k of `left` exceeds that of `right`."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        bits = builder.bitcast(builder.icmp_signed(">", *values), ir.IntType(left.lanes))
        return builder.zext(bits, ir.IntType(64))

    return types.int64(left, right), generate


def _choice(comparison: str) -> Any:
    @intrinsic
    def operation(_: Any, left: Any, right: Any, chosen: Any, otherwise: Any) -> Any:
        def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
            return builder.select(builder.icmp_signed(comparison, *values[:2]), *values[2:])

        return chosen(left, right, chosen, otherwise), generate

    return operation


where_above, where_equal = _choice(">"), _choice("==")


@_literal_intrinsic
def window(_: Any, low: Any, high: Any, start: Any) -> Any:
    """One vector's worth of `low` and `high` laid end to end, from lane `start`.

    A negative start counts back from the first lane of `high`.
    """
    first = start.literal_value % low.lanes
    picks = range(first, first + low.lanes)
    return low(low, high, start), lambda _, builder, __, v: _shuffle(builder, v[0], v[1], picks)


def _rearrangement(picks: Callable[[int], Any]) -> Any:
    @intrinsic
    def operation(_: Any, vector: Any) -> Any:
        lanes = picks(vector.lanes)
        return vector(vector), lambda _, builder, __, v: _shuffle(builder, v[0], v[0], lanes)

    return operation


reverse = _rearrangement(lambda lanes: range(lanes)[::-1])
spread_last = _rearrangement(lambda lanes: [lanes - 1] * lanes)


@_literal_intrinsic
def split(_: Any, vector: Any, lanes: Any) -> Any:
    """A wide vector as a tuple of narrower ones."""
    size = lanes.literal_value
    result = types.UniTuple(Vector(vector.dtype, size), vector.lanes // size)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        wide, starts = values[0], range(0, vector.lanes, size)
        parts = [_shuffle(builder, wide, wide, range(start, start + size)) for start in starts]
        return context.make_tuple(builder, result, parts)

    return result(vector, lanes), generate


def _join(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        picks, halves = range(2 * parts[0].type.count), zip(parts[::2], parts[1::2], strict=True)
        parts = [_shuffle(builder, low, high, picks) for low, high in halves]
    return parts[0]


@intrinsic
def join(_: Any, parts: Any) -> Any:
    """A tuple of 2, 4 or 8 vectors as one."""
    wide = Vector(parts.dtype.dtype, parts.dtype.lanes * parts.count)
    return wide(parts), lambda _, builder, __, v: _join(
        builder, cgutils.unpack_tuple(builder, v[0])
    )


@intrinsic
def running_maximum(_: Any, vector: Any) -> Any:
    """Lane k of the result is the greatest of lanes 0 to k."""

    def generate(_: Any, builder: Any, __: Any, values: Any) -> Any:
        (result,) = values
        name = f"llvm.smax.v{vector.lanes}i{vector.dtype.bitwidth}"
        for level in range(vector.lanes.bit_length() - 1):
            # The upper half of each group takes the last lane of the lower half.
            half = 1 << level
            picks = [(k & -half) - 1 if k & half else k for k in range(vector.lanes)]
            moved = _shuffle(builder, result, result, picks)
            result = _call(builder, name, result.type, result, moved)
        return result

    return vector(vector), generate


@intrinsic
def look_up(_: Any, tables: Any, start: Any, indexes: Any) -> Any:
    """`tables[start + index]` for each byte of a native vector: 0 to 15, or -128 to get 0."""

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        address, picks = _address(context, builder, tables, *values[:2]), values[2]
        table = _load(builder, address, ir.VectorType(picks.type.element, TABLE_BYTES))
        table = _shuffle(builder, table, table, [k % TABLE_BYTES for k in range(VECTOR_BYTES)])
        if _BYTE_SHUFFLE:
            return _call(builder, f"llvm.{_BYTE_SHUFFLE}", picks.type, table, picks)
        result = zeros = picks.type(None)
        for lane in map(_INT32, range(VECTOR_BYTES)):
            pick = builder.and_(builder.extract_element(picks, lane), picks.type.element(15))
            result = builder.insert_element(result, builder.extract_element(table, pick), lane)
        return builder.select(builder.icmp_signed("<", picks, zeros), zeros, result)

    return indexes(tables, types.intp, indexes), generate


@intrinsic
def transpose(_: Any, source: Any, starts: Any, target: Any) -> Any:
    """Turn runs of 16 bytes into 16 native vectors: lane k of vector c is `source[starts[k] + c]`.

    All three are pointers.
    """

    def generate(_: Any, builder: Any, __: Any, values: Any) -> None:
        source, starts, target = values
        run = ir.VectorType(ir.IntType(8), TABLE_BYTES)
        rows = []
        for row in range(TABLE_BYTES):
            parts = []
            for lane in range(row, VECTOR_BYTES, TABLE_BYTES):
                start = builder.load(builder.gep(starts, [_INT32(lane)]))
                parts.append(_load(builder, builder.gep(source, [start]), run))
            rows.append(_join(builder, parts))
        # Four perfect shuffles transpose each 16 x 16 square.
        low_halves, high_halves = (
            [(k & -16) + k % 16 // 2 + half + k % 2 * VECTOR_BYTES for k in range(VECTOR_BYTES)]
            for half in (0, 8)
        )
        for _round in range(4):
            rows = [
                _shuffle(builder, rows[row], rows[row + 8], picks)
                for row in range(8)
                for picks in (low_halves, high_halves)
            ]
        for column, vector in enumerate(rows):
            _store(builder, builder.gep(target, [_INT32(column * VECTOR_BYTES)]), vector)

    return types.void(source, starts, target), generate
