"""The gate: for each window of a record, the few places in the reference that have many of its words.

A rewrite keeps some pairs of its source's words near each other, in either order. So each stem is hashed with each of
the SPAN before it, and a table gives the first few windows of the reference that hold that pair. Most such hits are
chance. They are sifted by signatures, which have a bit for each stem of a window and its neighbours: a hit is a lead
if the two signatures share more bits than chance would give.

A pair costs one read of memory and a hit another, whatever the reference's size. A pair so common that a reference of
this size would hold it often is hashed together with a third word. A text's leads do not depend on other texts.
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
    load8,
    prefetch,
    trailing_zeros,
)
from synthsieve_kernels.semantic.pooling import Floats
from synthsieve_kernels.semantic.windows import Windows
from synthsieve_kernels.texts import Bytes, Ints

Signatures = NDArray[np.uint64]  # a row of SIGNATURE_WORDS for each window

BUCKET = 8  # slots, which one instruction compares
SIGNATURE_WORDS = 8  # one cache line
SIGNATURE_BITS = 64 * SIGNATURE_WORDS

# These were set by trial, for recall and speed as the paraphrase benchmark measures them.
SPAN = 4
THIRD_WORDS = (2, 3, 1, 2)  # for each pair of the span, how far back the word stands that joins it if it is common
MOST_HOLDERS = 3  # windows that the table keeps for one pair
MOST_LEADS = 3  # of one window
SAME_PLACE = 2  # windows this near each other count as one holder, and as one lead
SIGNED_BITS = 8.5  # commoner words are in no signature
COMMON_SHARE = 0.02  # the share of a window's words that any other has too, beyond what collisions of bits explain

_WINDOWS_AT_ONCE = 32
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_NO_MARK = 1  # a mark has none of the bits of a window
_WIDE_READ, _READS_AHEAD = 8, 32
_HALF = np.uint64(32)


class PairTable(NamedTuple):
    """Buckets of slots. A slot is 0, or a pair's mark above the `window_bits` of a window that holds it.

    A pair is common if the rarities of its words, which are `bits` by row, add up to under `least_bits`.
    """

    slots: NDArray[np.uint32]
    window_bits: int
    bits: Floats
    least_bits: float


class Leads(NamedTuple):
    """Window record[i] of the batch and window reference[i] of the reference."""

    record: Ints
    reference: Ints


class _Probes(NamedTuple):
    """Working space for some windows. Probe SPAN * w + k is the pair of their word w with the one k + 1 before it.

    Each is written to a place that is known beforehand. On hosts that forbid speculative store bypass, as most clouds
    do, a place that depends on the data would hold up every read after it.
    """

    windows: Ints  # of each word
    buckets: Ints  # the first slot
    marks: Ints  # _NO_MARK if the pair does not count
    holders: Bytes  # a bit for each slot of the bucket that has the mark


class _Signed(NamedTuple):
    """The signatures of the batch's windows alone, of those with their neighbours, and of the reference's."""

    own: Signatures
    wide: Signatures
    reference: Signatures


def add_pairs(windows: Windows, table: PairTable) -> None:
    """Put the pairs of all the reference's windows into the table. One whose bucket is full is left out."""
    _add_pairs(windows, table, _new_probes(windows))


def find_leads(windows: Windows, table: PairTable, signatures: Signatures, least_surprise: float) -> Leads:
    """Return the leads, by window of the batch. `signatures` are the reference's wide ones.

    A hit's surprise is how many standard deviations the shared bits are above chance.
    """
    count, probes = len(windows.firsts) - 1, _new_probes(windows)
    hits = Leads(*np.empty((2, MOST_HOLDERS * len(probes.marks)), np.int64))
    best, surprises = np.full((count, MOST_LEADS), -1), np.full((count, MOST_LEADS), least_surprise, np.float32)
    _find_leads(windows, table, _Signed(*sign(windows, table.bits), signatures), probes, hits, best, surprises)
    (places,) = np.nonzero(best.ravel() >= 0)
    return Leads(record=places // MOST_LEADS, reference=best.ravel()[places])


@kernel
def sign(windows: Windows, bits: Floats) -> tuple[Signatures, Signatures]:
    """Return the signature of each window alone, and that with its two neighbours in its text. `bits` are by row."""
    count = len(windows.firsts) - 1
    own, wide = np.zeros((count, SIGNATURE_WORDS), np.uint64), np.zeros((count, SIGNATURE_WORDS), np.uint64)
    for window in range(count):
        for word in range(_first_word(windows, window), _first_word(windows, window + 1)):
            bit = np.uint64(windows.stems[np.uint64(word)]) * np.uint64(SIGNATURE_BITS) >> _HALF
            is_signed = np.uint64(bits[np.uint32(windows.rows[np.uint64(word)])] >= SIGNED_BITS)
            own[window, bit >> np.uint64(6)] |= is_signed << (bit & np.uint64(63))
    for window in range(count):
        before, after = window - _follows(windows, window), window + _follows(windows, window + 1)
        for part in range(SIGNATURE_WORDS):
            wide[window, part] = own[before, part] | own[window, part] | own[after, part]
    return own, wide


def _new_probes(windows: Windows) -> _Probes:
    """Return room for the pairs of any windows that are taken at once, and for a wide read after the last."""
    room = _WINDOWS_AT_ONCE * np.diff(windows.offsets[windows.firsts]).max(initial=0) * SPAN + _WIDE_READ
    of_words, buckets, marks = np.empty((3, room), np.int64)
    return _Probes(of_words, buckets, marks, holders=np.empty(room, np.uint8))


@_operation(types.int64)
def _slots_with(builder: Any, slots: Any, bucket: Any, mask: Any, value: Any) -> Any:
    """_slots_with(slots, bucket, mask, value): bit i tells whether slots[bucket + i] & mask == value."""
    mask, value = (_splat(builder, builder.trunc(number, _INT), BUCKET) for number in (mask, value))
    masked = builder.and_(_load(builder, slots, bucket, ir.VectorType(_INT, BUCKET)), mask)
    return builder.zext(builder.bitcast(builder.icmp_unsigned("==", masked, value), ir.IntType(BUCKET)), _LONG)


@inlined
def _first_word(windows: Windows, window: int) -> int:
    return windows.offsets[windows.firsts[window]]  # type: ignore[no-any-return]


@inlined
def _follows(windows: Windows, window: int) -> bool:
    """Return whether there is such a window, and the one before it is in the same text."""
    sentence = windows.firsts[window]
    return 0 < sentence < len(windows.texts) and windows.texts[sentence] == windows.texts[sentence - 1]  # type: ignore[no-any-return]


@step
def _list_probes(windows: Windows, first: int, table: PairTable, probes: _Probes) -> int:
    """List the pairs that end in the next few windows, and return their number."""
    buckets, start, count = np.uint64(len(table.slots) // BUCKET), _first_word(windows, first), 0
    for window in range(first, min(first + _WINDOWS_AT_ONCE, len(windows.firsts) - 1)):
        earliest = _first_word(windows, window - _follows(windows, window))
        for word in range(_first_word(windows, window), _first_word(windows, window + 1)):
            stem = np.uint64(windows.stems[np.uint64(word)])
            wanted = np.float32(table.least_bits) - table.bits[np.uint32(windows.rows[np.uint64(word)])]
            probes.windows[np.uint64(word - start)] = window
            for back in range(1, SPAN + 1):
                other = np.uint64(max(word - back, earliest))
                third = np.uint64(max(word - THIRD_WORDS[back - 1], earliest))
                is_common = table.bits[np.uint32(windows.rows[other])] < wanted
                key = (stem + windows.stems[other] + windows.stems[third] * np.uint64(is_common)) * _MULTIPLIER
                bucket = np.int64((key >> _HALF) * buckets >> _HALF) * BUCKET
                mark = (np.int64(np.uint32(key)) >> table.window_bits | 1) << table.window_bits
                farthest = max(back, THIRD_WORDS[back - 1] * is_common)
                counts = (word - farthest >= earliest) & (windows.stems[other] != stem)
                probes.buckets[np.uint64(count)] = bucket
                probes.marks[np.uint64(count)] = mark * counts | _NO_MARK * (not counts)
                count += 1
    return count


@inlined
def _holders(table: PairTable, probes: _Probes, probe: int, count: int) -> int:
    """Return a bit for each slot that holds the probe's pair, and start to fetch the bucket of a later one."""
    prefetch(table.slots, probes.buckets[np.uint64(min(probe + _READS_AHEAD, count - 1))])
    at = np.uint64(probe)
    return _slots_with(table.slots, probes.buckets[at], -1 << table.window_bits, probes.marks[at])  # type: ignore[no-any-return]


@kernel
def _add_pairs(windows: Windows, table: PairTable, probes: _Probes) -> None:
    for first in range(0, len(windows.firsts) - 1, _WINDOWS_AT_ONCE):
        count = _list_probes(windows, first, table, probes)
        for probe in range(count):
            holders, bucket = _holders(table, probes, probe, count), probes.buckets[probe]
            slot, free = probes.marks[probe] | probes.windows[probe // SPAN], _slots_with(table.slots, bucket, -1, 0)
            is_new = probes.marks[probe] != _NO_MARK
            for back in range(SAME_PLACE + 1):
                is_new &= not holders & _slots_with(table.slots, bucket, -1, slot - back)
            if free and is_new and count_ones(holders) < MOST_HOLDERS:
                table.slots[bucket + trailing_zeros(free)] = slot


@step
def _list_hits(table: PairTable, probes: _Probes, probe_count: int, hits: Leads) -> int:
    """List the holders of the pairs, and return their number."""
    for probe in range(probe_count):
        probes.holders[np.uint64(probe)] = _holders(table, probes, probe, probe_count)
    for probe in range(probe_count, probe_count + _WIDE_READ):
        probes.holders[probe] = 0
    count, of_window = 0, (1 << table.window_bits) - 1
    for first in range(0, probe_count, _WIDE_READ):
        holders = load8(probes.holders, first)
        while holders:
            bit = np.uint64(trailing_zeros(holders))
            pair, slot = np.uint64(first) + bit // np.uint64(BUCKET), np.int64(bit % np.uint64(BUCKET))
            hits.record[np.uint64(count)] = probes.windows[pair // np.uint64(SPAN)]
            hits.reference[np.uint64(count)] = table.slots[np.uint64(probes.buckets[pair] + slot)] & of_window
            holders, count = holders & holders - np.uint64(1), count + 1
    return count


@inlined
def _common_bits(a: Signatures, row: int, b: Signatures, other_row: int) -> int:
    count = 0
    for part in range(SIGNATURE_WORDS):
        count += count_ones(a[np.uint64(row), part] & b[np.uint64(other_row), part])
    return count


@inlined
def _excess(common: int, of_record: int, of_reference: int) -> tuple[np.float32, np.float32]:
    """Return how many more bits two signatures with so many share than by chance, and the variance of that."""
    chance = np.float32(of_reference) * np.float32(1 / SIGNATURE_BITS) + np.float32(COMMON_SHARE)
    expected = np.float32(of_record) * chance
    return np.float32(common) - expected, abs(expected * (np.float32(1) - chance)) + np.float32(1)


@step
def _offer(best: Ints, surprises: Floats, window: int, source: int, surprise: float) -> None:
    """Keep a hit in place of a weaker lead of its window: the one at the same place, or else the weakest."""
    place = 0
    for other in range(MOST_LEADS):
        if best[window, other] >= 0 and abs(best[window, other] - source) <= SAME_PLACE:
            place = other
            break
        if surprises[window, other] < surprises[window, place]:
            place = other
    if surprise > surprises[window, place]:
        best[window, place], surprises[window, place] = source, surprise


@kernel
def _find_leads(
    windows: Windows, table: PairTable, signed: _Signed, probes: _Probes, hits: Leads, best: Ints, surprises: Floats
) -> None:
    """Fill `best` and `surprises`, which have a row for each window and start as -1 and the least surprise."""
    window, own_bits, wide_bits, least = -1, 0, 0, np.float32(0)
    for first in range(0, len(best), _WINDOWS_AT_ONCE):
        hit_count = _list_hits(table, probes, _list_probes(windows, first, table, probes), hits)
        for hit in range(hit_count):
            prefetch(
                signed.reference, hits.reference[np.uint64(min(hit + _READS_AHEAD, hit_count - 1))] * SIGNATURE_WORDS
            )
            source = hits.reference[np.uint64(hit)]
            if hits.record[np.uint64(hit)] != window:
                window = hits.record[hit]
                own_bits = _common_bits(signed.own, window, signed.own, window)
                wide_bits = _common_bits(signed.wide, window, signed.wide, window)
                least = surprises[window, 0] ** 2
            reference_bits = _common_bits(signed.reference, source, signed.reference, source)
            own, own_variance = _excess(
                _common_bits(signed.own, window, signed.reference, source), own_bits, reference_bits
            )
            wide, wide_variance = _excess(
                _common_bits(signed.wide, window, signed.reference, source), wide_bits, reference_bits
            )
            if (own * abs(own) > least * own_variance) | (wide * abs(wide) > least * wide_variance):
                _offer(best, surprises, window, source, max(own / np.sqrt(own_variance), wide / np.sqrt(wide_variance)))
