"""Machine operations that Numba has no spelling for, as portable LLVM.

Like indexing, they check bounds only under NUMBA_BOUNDSCHECK=1, and then over their whole width. A prefetch never
does, since it may point anywhere.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

_BIT, _BYTE, _INT, _LONG = (ir.IntType(bits) for bits in (1, 8, 32, 64))


class _Array(NamedTuple):
    """An array as an operation gets it: Numba's context, and the LLVM values of its address and number of items."""

    context: Any
    data: Any
    size: Any
    item_bits: int


def _array(context: Any, builder: Any, kind: Any, value: Any) -> _Array:
    array = context.make_array(kind)(context, builder, value)
    return _Array(context, array.data, array.nitems, kind.dtype.bitwidth)


def _operation(result: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Make an intrinsic of `emit(builder, *values)`. Arrays arrive as `_Array`, integers as 64 bits."""

    def define(emit: Callable[..., Any]) -> Callable[..., Any]:
        def lower(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
            values = [
                _array(context, builder, kind, value)
                if isinstance(kind, types.Array)
                else context.cast(builder, value, kind, types.int64)
                for kind, value in zip(signature.args[0], cgutils.unpack_tuple(builder, packed[0]), strict=True)
            ]
            return emit(builder, *values) or context.get_dummy_value()

        def declare(typing_context: Any, *arguments: Any) -> Any:
            return result(types.StarArgTuple.from_types(arguments)), lower

        declare.__name__ = emit.__name__
        operation: Callable[..., Any] = intrinsic(declare)
        return operation

    return define


def _address(builder: Any, array: _Array, at: Any, kind: Any) -> Any:
    return builder.bitcast(builder.gep(array.data, [at]), kind.as_pointer())


def _checked_address(builder: Any, array: _Array, at: Any, kind: Any) -> Any:
    if array.context.enable_boundscheck:
        bits = kind.count * kind.element.width if isinstance(kind, ir.VectorType) else kind.width
        last = builder.add(at, _LONG(bits // array.item_bits - 1))
        for index in (at, last):
            cgutils.do_boundscheck(array.context, builder, index, array.size)
    return _address(builder, array, at, kind)


def _load(builder: Any, array: _Array, at: Any, kind: Any) -> Any:
    return builder.load(_checked_address(builder, array, at, kind), align=1)


def _store(builder: Any, array: _Array, at: Any, value: Any) -> None:
    builder.store(value, _checked_address(builder, array, at, value.type), align=1)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _splat(builder: Any, value: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(value.type, lanes), ir.Undefined)
    first = builder.insert_element(empty, value, _INT(0))
    return builder.shuffle_vector(first, empty, ir.Constant(ir.VectorType(_INT, lanes), None))


@_operation(types.uint64)
def load8(builder: Any, data: Any, at: Any) -> Any:
    """load8(data, at): the eight bytes from data[at] on, little-endian."""
    return _load(builder, data, at, _LONG)


@_operation(types.void)
def store8(builder: Any, data: Any, at: Any, word: Any) -> None:
    """store8(data, at, word): the inverse of `load8`."""
    _store(builder, data, at, word)


@_operation(types.void)
def copy64(builder: Any, target: Any, to: Any, source: Any, at: Any) -> None:
    """copy64(target, to, source, at): copy 64 bytes."""
    _store(builder, target, to, _load(builder, source, at, ir.VectorType(_BYTE, 64)))


@_operation(types.void)
def fill32(builder: Any, target: Any, to: Any, value: Any) -> None:
    """fill32(target, to, value): fill 32 bytes with a 32-bit value."""
    _store(builder, target, to, _splat(builder, builder.trunc(value, _INT), 8))


@_operation(types.void)
def prefetch(builder: Any, array: Any, at: Any) -> None:
    """prefetch(array, at): start to bring array[at] into the cache."""
    address = _address(builder, array, at, _BYTE)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(3), _INT(1))


@_operation(types.uint64)
def equal_mask(builder: Any, data: Any, at: Any, byte: Any) -> Any:
    """equal_mask(data, at, byte): bit i tells whether data[at + i] == byte, for 64 bytes."""
    block = _load(builder, data, at, ir.VectorType(_BYTE, 64))
    return builder.bitcast(builder.icmp_unsigned("==", block, _splat(builder, builder.trunc(byte, _BYTE), 64)), _LONG)


@_operation(types.uint64)
def range_mask(builder: Any, data: Any, at: Any, low: Any, count: Any) -> Any:
    """range_mask(data, at, low, count): bit i tells whether low <= data[at + i] < low + count, for 64 bytes."""
    low, count = (_splat(builder, builder.trunc(value, _BYTE), 64) for value in (low, count))
    above = builder.sub(_load(builder, data, at, ir.VectorType(_BYTE, 64)), low)
    return builder.bitcast(builder.icmp_unsigned("<", above, count), _LONG)


@_operation(types.uint64)
def agreement_mask(builder: Any, a: Any, i: Any, b: Any, j: Any) -> Any:
    """agreement_mask(a, i, b, j): bit k tells whether a[i + k] == b[j + k], for 64 bytes."""
    block = ir.VectorType(_BYTE, 64)
    return builder.bitcast(builder.icmp_unsigned("==", _load(builder, a, i, block), _load(builder, b, j, block)), _LONG)


@_operation(types.int64)
def dot256(builder: Any, a: Any, i: Any, b: Any, j: Any) -> Any:
    """dot256(a, i, b, j): the inner product of 256 signed bytes from a[i] and from b[j], counted flat."""
    wide = ir.VectorType(_INT, 256)
    left, right = (builder.sext(_load(builder, *at, ir.VectorType(_BYTE, 256)), wide) for at in ((a, i), (b, j)))
    return builder.sext(_call(builder, "llvm.vector.reduce.add.v256i32", _INT, builder.mul(left, right)), _LONG)


@_operation(types.int64)
def _as_int(builder: Any, number: Any) -> Any:
    """Any number as a plain int64. Numba compiles a function again for each literal or other type it is given."""
    return number


as_int: Callable[[Any], int] = _as_int


@_operation(types.int64)
def trailing_zeros(builder: Any, word: Any) -> Any:
    """64 for zero."""
    return builder.cttz(word, _BIT(0))


@_operation(types.int64)
def leading_zeros(builder: Any, word: Any) -> Any:
    """64 for zero."""
    return builder.ctlz(word, _BIT(0))


@_operation(types.int64)
def count_ones(builder: Any, word: Any) -> Any:
    return builder.ctpop(word)
