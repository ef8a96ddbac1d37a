"""Moving many items at once. Each operation may write 64 items, so a target needs that many to spare.

LLVM's portable way to pack the chosen items of a vector is one instruction with AVX-512, but a store for each item
elsewhere. There the mask is taken a few bits at a time, and a table gives the places of the bits that are set.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from llvmlite import binding, ir
from numba import types

from synthsieve_kernels.machine import _BIT, _BYTE, _INT, _LONG, _address, _call, _load, _operation, _splat, _store

_EIGHT_BYTES, _EIGHT_INTS = ir.VectorType(_BYTE, 8), ir.VectorType(_INT, 8)

# What each feature makes of the trial.
_TELLTALES = {"ssse3": "pabsb", "avx2": "vpsllvd", "avx512f": "vpabsq", "avx512vbmi2": "vpshldvd"}
_TRIAL = """
define void @trial(ptr %bytes, ptr %ints, ptr %longs, <16 x i32> %by) {
  %b = load <16 x i8>, ptr %bytes
  %absolute_bytes = call <16 x i8> @llvm.abs.v16i8(<16 x i8> %b, i1 0)
  store <16 x i8> %absolute_bytes, ptr %bytes
  %l = load <8 x i64>, ptr %longs
  %absolute_longs = call <8 x i64> @llvm.abs.v8i64(<8 x i64> %l, i1 0)
  store <8 x i64> %absolute_longs, ptr %longs
  %i = load <16 x i32>, ptr %ints
  %shifted = shl <16 x i32> %i, %by
  %joined = call <16 x i32> @llvm.fshl.v16i32(<16 x i32> %shifted, <16 x i32> %i, <16 x i32> %by)
  store <16 x i32> %joined, ptr %ints
  ret void
}
"""


def _has(array: Any, feature: str) -> bool:
    """Return whether the CPU that is compiled for has a feature."""
    return _TELLTALES[feature] in _trial_assembly(array.context.codegen())


@cache
def _trial_assembly(codegen: Any) -> str:
    """Numba lists no features for a CPU that is only named, so LLVM is asked to show them."""
    return str(codegen._tm.emit_assembly(binding.parse_assembly(_TRIAL)))


def _packed(builder: Any, items: Any, mask: Any) -> Any:
    """Return the items whose bits are set, moved to the front."""
    lanes = items.type.count
    chosen = builder.bitcast(builder.trunc(mask, ir.IntType(lanes)), ir.VectorType(_BIT, lanes))
    name = f"llvm.experimental.vector.compress.v{lanes}{items.type.element}"
    return _call(builder, name, items.type, items, chosen, ir.Constant(items.type, ir.Undefined))


def _set_places(builder: Any, bits: Any, group: int) -> Any:
    """Return eight bytes that start with the places of the set bits. A bit stands for 8 / `group` places."""
    name, each = f"set_places_{group}", 8 // group
    if name not in builder.module.globals:
        rows = [[place for place in range(8) if mask >> place // each & 1] for mask in range(1 << group)]
        words = [int.from_bytes(bytes(row), "little") for row in rows]
        table = ir.GlobalVariable(builder.module, ir.ArrayType(_LONG, len(words)), name)
        table.initializer, table.global_constant, table.linkage = table.value_type(words), True, "internal"
    return builder.bitcast(builder.load(builder.gep(builder.module.globals[name], [_LONG(0), bits])), _EIGHT_BYTES)


def _store_groups(
    builder: Any, target: Any, to: Any, mask: Any, *, items: int, group: int, packed: Callable[[int, Any], Any]
) -> None:
    """Store `packed(first, places)` for each group of the items, each behind the kept ones of the groups before."""
    stores = []
    for first in range(0, items, group):
        bits = builder.and_(builder.lshr(mask, _LONG(first)), _LONG((1 << group) - 1))
        kept_before = builder.ctpop(builder.and_(mask, _LONG((1 << first) - 1)))
        stores.append((builder.add(to, kept_before), packed(first, _set_places(builder, bits, group))))
    for at, vector in stores:  # after all loads, since the target may be the source
        _store(builder, target, at, vector)


@_operation(types.void)
def keep_bytes(builder: Any, target: Any, to: Any, source: Any, at: Any, mask: Any) -> None:
    """keep_bytes(target, to, source, at, mask): copy those of 64 bytes whose bits are set, side by side."""

    def shuffled(first: int, places: Any) -> Any:
        eight = _load(builder, source, builder.add(at, _LONG(first)), _EIGHT_BYTES)
        twice = ir.Constant(ir.VectorType(_INT, 16), [*range(8)] * 2)
        wide = [builder.shuffle_vector(half, half, twice) for half in (eight, places)]
        moved = _call(builder, "llvm.x86.ssse3.pshuf.b.128", wide[0].type, *wide)
        return builder.shuffle_vector(moved, moved, ir.Constant(_EIGHT_INTS, [*range(8)]))

    if _has(target, "ssse3") and not _has(target, "avx512vbmi2"):
        _store_groups(builder, target, to, mask, items=64, group=8, packed=shuffled)
    else:
        _store(builder, target, to, _packed(builder, _load(builder, source, at, ir.VectorType(_BYTE, 64)), mask))


@_operation(types.void)
def keep_words(builder: Any, target: Any, to: Any, source: Any, at: Any, mask: Any) -> None:
    """keep_words(target, to, source, at, mask): the same for eight 64-bit words."""

    def shuffled(first: int, places: Any) -> Any:
        halves = _load(builder, source, builder.add(at, _LONG(first)), _EIGHT_INTS)
        return _call(builder, "llvm.x86.avx2.permd", _EIGHT_INTS, halves, builder.zext(places, _EIGHT_INTS))

    if _has(target, "avx2") and not _has(target, "avx512f"):
        _store_groups(builder, target, to, mask, items=8, group=4, packed=shuffled)
    else:
        _store(builder, target, to, _packed(builder, _load(builder, source, at, ir.VectorType(_LONG, 8)), mask))


@_operation(types.void)
def list_bits(builder: Any, target: Any, to: Any, base: Any, mask: Any) -> None:
    """list_bits(target, to, base, mask): write `base + i`, in 32 bits, for each bit i that is set."""

    def numbered(first: int, places: Any) -> Any:
        lanes, start = places.type.count, builder.trunc(builder.add(base, _LONG(first)), _INT)
        return builder.add(builder.zext(places, ir.VectorType(_INT, lanes)), _splat(builder, start, lanes))

    if _has(target, "avx512vbmi2"):
        places = _packed(builder, ir.Constant(ir.VectorType(_BYTE, 64), list(range(64))), mask)
        _store(builder, target, to, numbered(0, places))
    else:
        _store_groups(builder, target, to, mask, items=64, group=8, packed=numbered)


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
