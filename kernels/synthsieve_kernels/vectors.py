"""Moving many items at once, as portable LLVM. Each may write 64 items, so a target needs that many to spare."""

from typing import Any

from llvmlite import ir
from numba import types

from synthsieve_kernels.machine import _BIT, _BYTE, _INT, _LONG, _address, _call, _load, _operation, _splat, _store


def _packed(builder: Any, items: Any, mask: Any) -> Any:
    """The items whose bits are set, moved to the front."""
    lanes = items.type.count
    chosen = builder.bitcast(builder.trunc(mask, ir.IntType(lanes)), ir.VectorType(_BIT, lanes))
    name = f"llvm.experimental.vector.compress.v{lanes}{items.type.element}"
    return _call(builder, name, items.type, items, chosen, ir.Constant(items.type, ir.Undefined))


def _keep(builder: Any, target: Any, to: Any, source: Any, at: Any, mask: Any, item: Any) -> None:
    _store(
        builder, target, to, _packed(builder, _load(builder, source, at, ir.VectorType(item, 512 // item.width)), mask)
    )


@_operation(types.void)
def keep_bytes(builder: Any, target: Any, to: Any, source: Any, at: Any, mask: Any) -> None:
    """keep_bytes(target, to, source, at, mask): copy those of 64 bytes whose bits are set, side by side."""
    _keep(builder, target, to, source, at, mask, _BYTE)


@_operation(types.void)
def keep_words(builder: Any, target: Any, to: Any, source: Any, at: Any, mask: Any) -> None:
    """keep_words(target, to, source, at, mask): the same for eight 64-bit words."""
    _keep(builder, target, to, source, at, mask, _LONG)


@_operation(types.void)
def list_bits(builder: Any, target: Any, to: Any, base: Any, mask: Any) -> None:
    """list_bits(target, to, base, mask): write `base + i`, in 32 bits, for each bit i that is set."""
    bits = _packed(builder, ir.Constant(ir.VectorType(_BYTE, 64), list(range(64))), mask)
    wide = builder.zext(bits, ir.VectorType(_INT, 64))
    _store(builder, target, to, builder.add(wide, _splat(builder, builder.trunc(base, _INT), 64)))


@_operation(types.void)
def scatter8(builder: Any, target: Any, places: Any, source: Any, at: Any) -> None:
    """scatter8(target, places, source, at): target[places[i] % 65536] = source[i], for eight 64-bit words from `at`.

    All loads come first. One that follows a store whose address was itself loaded has to wait for that address on
    hosts that forbid speculative store bypass, as most clouds do.
    """
    turns = [builder.add(at, _LONG(k)) for k in range(8)]
    pairs = [(_load(builder, places, turn, _LONG), _load(builder, source, turn, _LONG)) for turn in turns]
    for place, word in pairs:
        _store(builder, target, builder.and_(place, _LONG(0xFFFF)), word)


@_operation(types.void)
def fetch_soon(builder: Any, array: Any, at: Any) -> None:
    """fetch_soon(array, at): `prefetch` as far as the second cache, where hundreds of reads can be under way."""
    address = _address(builder, array, at, _BYTE)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INT(0), _INT(2), _INT(1))


@_operation(types.int64)
def recurrences(builder: Any, symbols: Any, at: Any) -> Any:
    """recurrences(symbols, at): bit k tells whether there is a symbols[at - 16 + k], equal to symbols[at]."""
    kind, first = ir.VectorType(_INT, 16), builder.sub(at, _LONG(16))
    lanes = ir.Constant(kind, list(range(16)))
    there = builder.icmp_signed(">=", lanes, _splat(builder, builder.trunc(builder.neg(first), _INT), 16))
    address = _address(builder, symbols, first, kind)
    before = _call(builder, "llvm.masked.load.v16i32.p0", kind, address, _INT(4), there, ir.Constant(kind, [-1] * 16))
    same = builder.icmp_signed("==", before, _splat(builder, _load(builder, symbols, at, _INT), 16))
    return builder.zext(builder.bitcast(same, ir.IntType(16)), _LONG)
