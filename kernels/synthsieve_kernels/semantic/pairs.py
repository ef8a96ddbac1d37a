"""The table of word pairs, which tells where in the reference a record's words stand together as well.

A rewrite keeps many of its source's rare words near each other, in either order, and a few short runs of any words. So
each rare word is hashed with each of the SPAN rare ones before it, and every word with the two before it. The table
gives the first few windows of the reference that hold such a key, at one read of memory whatever the reference's size.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import (
    _INT,
    _LONG,
    _load,
    _operation,
    _splat,
    count_ones,
    leading_zeros,
    load8,
    prefetch,
    trailing_zeros,
)
from synthsieve_kernels.semantic.windows import Windows, first_word, follows
from synthsieve_kernels.texts import Bytes, Ints

BUCKET = 8  # slots, which one instruction compares
SPAN = 3
MOST_HOLDERS = 6  # windows that the table keeps for one key
SAME_PLACE = 2  # windows of one text that are this near each other count as one holder, and as one lead
WINDOWS_AT_ONCE = 32

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_WIDE_READ, _READS_AHEAD = 8, 32
_HALF = np.uint64(32)


class PairTable(NamedTuple):
    """Buckets of slots. A slot is 0, or a key's mark above the `window_bits` of a window that holds it.

    A word is rare if its row is `rare`.
    """

    slots: NDArray[np.uint32]
    window_bits: int
    rare: NDArray[np.bool_]


class Probes(NamedTuple):
    """Working space: the keys of WINDOWS_AT_ONCE windows in order, and the stems that the next ones go on from."""

    keys: NDArray[np.uint64]
    windows: Ints
    holders: Bytes  # a bit for each slot of the key's bucket that has its mark
    last_stems: NDArray[np.uint64]  # two of any words, and SPAN of rare ones; 0 before the start of a text


def new_probes(windows: Windows) -> Probes:
    """Return room for the keys of any windows that are taken at once, and for the reads beyond the last."""
    most_words = WINDOWS_AT_ONCE * np.diff(windows.offsets[windows.firsts]).max(initial=0)
    room = most_words * (1 + SPAN) + _READS_AHEAD
    keys, last_stems = np.zeros(room, np.uint64), np.zeros(2 + SPAN, np.uint64)
    return Probes(keys, np.empty(room, np.int64), np.empty(room, np.uint8), last_stems)


def add_pairs(windows: Windows, table: PairTable) -> None:
    """Put the keys of all the reference's windows into the table. One whose bucket is full is left out."""
    _add_pairs(windows, table, new_probes(windows))


@_operation(types.int64)
def _slots_with(builder: Any, slots: Any, bucket: Any, mask: Any, value: Any) -> Any:
    """_slots_with(slots, bucket, mask, value): bit i tells whether slots[bucket + i] & mask == value."""
    mask, value = (_splat(builder, builder.trunc(number, _INT), BUCKET) for number in (mask, value))
    masked = builder.and_(_load(builder, slots, bucket, ir.VectorType(_INT, BUCKET)), mask)
    return builder.zext(builder.bitcast(builder.icmp_unsigned("==", masked, value), ir.IntType(BUCKET)), _LONG)


@step
def _list_keys(windows: Windows, first: int, rare: NDArray[np.bool_], probes: Probes) -> int:
    """List the keys that end in the next few windows, and return their number."""
    last, count = probes.last_stems, np.uint64(0)
    any1, any2, rare1, rare2, rare3 = last[0], last[1], last[2], last[3], last[4]
    for window in range(first, min(first + WINDOWS_AT_ONCE, len(windows.firsts) - 1)):
        if not follows(windows, window):
            any1 = any2 = rare1 = rare2 = rare3 = np.uint64(0)
        for word in range(first_word(windows, window), first_word(windows, window + 1)):
            stem = np.uint64(windows.stems[np.uint64(word)])
            is_rare = np.uint64(rare[np.uint32(windows.rows[np.uint64(word)])])
            # The pairs are always written, and count only if the word is rare: a branch would be guessed wrong.
            for place, others in enumerate((any1 + any2, rare1, rare2, rare3)):
                probes.keys[count + np.uint64(place)] = (stem + others) * _MULTIPLIER
                probes.windows[count + np.uint64(place)] = window
            count += np.uint64(1) + np.uint64(SPAN) * is_rare
            any1, any2 = stem, any1
            rare1, rare2, rare3 = (
                rare1 + (stem - rare1) * is_rare,
                rare2 + (rare1 - rare2) * is_rare,
                rare3 + (rare2 - rare3) * is_rare,
            )
    last[0], last[1], last[2], last[3], last[4] = any1, any2, rare1, rare2, rare3
    return np.int64(count)  # type: ignore[return-value]


@inlined
def _bucket(table: PairTable, key: np.uint64) -> int:
    """Return the first slot of the key's bucket."""
    return np.int64((key >> _HALF) * np.uint64(len(table.slots) // BUCKET) >> _HALF) * BUCKET  # type: ignore[return-value]


@inlined
def _mark(table: PairTable, key: np.uint64) -> int:
    return (np.int64(np.uint32(key)) >> table.window_bits | 1) << table.window_bits  # type: ignore[return-value]


@inlined
def _holders(table: PairTable, keys: NDArray[np.uint64], probe: int) -> int:
    """Return a bit for each slot that holds the probe's key, and start to fetch the bucket of a later one."""
    prefetch(table.slots, _bucket(table, keys[np.uint64(probe + _READS_AHEAD)]))
    key = keys[np.uint64(probe)]
    return _slots_with(table.slots, _bucket(table, key), -1 << table.window_bits, _mark(table, key))  # type: ignore[no-any-return]


@inlined
def is_same_place(windows: Windows, one: int, other: int) -> bool:
    if abs(one - other) > SAME_PLACE:
        return False
    return windows.texts[windows.firsts[one]] == windows.texts[windows.firsts[other]]  # type: ignore[no-any-return]


@kernel
def _add_pairs(windows: Windows, table: PairTable, probes: Probes) -> None:
    for first in range(0, len(windows.firsts) - 1, WINDOWS_AT_ONCE):
        for probe in range(_list_keys(windows, first, table.rare, probes)):
            holders, bucket = _holders(table, probes.keys, probe), _bucket(table, probes.keys[probe])
            free, window = _slots_with(table.slots, bucket, -1, 0), probes.windows[probe]
            if not free or count_ones(holders) >= MOST_HOLDERS:
                continue
            latest = table.slots[bucket + 63 - leading_zeros(holders | 1)] & (1 << table.window_bits) - 1
            if not (holders and is_same_place(windows, latest, window)):
                table.slots[bucket + trailing_zeros(free)] = _mark(table, probes.keys[probe]) | window


class Hits(NamedTuple):
    """Working space: window sources[i] of the reference holds the key of probe probes[i]."""

    probes: Ints
    sources: Ints


@step
def list_hits(windows: Windows, first: int, table: PairTable, probes: Probes, hits: Hits) -> int:
    """List the holders of the keys of the next few windows in order, and return their number."""
    probe_count = _list_keys(windows, first, table.rare, probes)
    for probe in range(probe_count):
        probes.holders[np.uint64(probe)] = _holders(table, probes.keys, probe)
    for probe in range(probe_count, probe_count + _WIDE_READ):
        probes.holders[probe] = 0
    count, of_window = 0, (1 << table.window_bits) - 1
    for first_probe in range(0, probe_count, _WIDE_READ):
        holders = load8(probes.holders, first_probe)
        while holders:
            bit = np.uint64(trailing_zeros(holders))
            held = np.uint64(first_probe) + bit // np.uint64(BUCKET)
            slot = np.uint64(_bucket(table, probes.keys[held])) + bit % np.uint64(BUCKET)
            hits.probes[np.uint64(count)], hits.sources[np.uint64(count)] = held, table.slots[slot] & of_window
            holders, count = holders & holders - np.uint64(1), count + 1
    return count
