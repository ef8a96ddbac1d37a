"""Each record's set of shingles: the 32-bit hashes of its runs of `size` words.

Words are what spaces separate; in scripts written without spaces each character is one. A run stays within its
string, so the order of a record's fields does not matter, and a string of fewer words is one shingle.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.bleu.spans import Spans
from synthsieve_kernels.bleu.tokens import PLACE_STEP, Hashes, hash_bytes, mix
from synthsieve_kernels.characters import UNSPACED, token_classes
from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import equal_mask, leading_zeros, range_mask, trailing_zeros
from synthsieve_kernels.texts import Bytes, Ints, decode

Numbers = NDArray[np.uint32]

_ONE, _HALF = np.uint64(1), np.uint64(32)
_SPARSE_BITS = 16  # smaller sets get a table that is mostly empty, and so quick to probe


class Sets(NamedTuple):
    """The distinct members of set i are members[offsets[i]:offsets[i + 1]]. Shingles are in order of appearance."""

    members: Numbers
    offsets: Ints


def shingle_sets(strings: Spans, firsts: Ints, size: int) -> Sets:
    """Record i has the normalised strings from firsts[i] to firsts[i + 1]."""
    totals = np.append(0, np.cumsum(strings.ends - strings.starts))
    most = int(np.diff(totals[firsts]).max(initial=0))
    # A word has a byte or more, and ends one shingle at most. Both are written one place ahead of their count.
    room = Sets(np.empty(totals[-1] + 1, np.uint32), np.zeros(len(firsts), np.int64))
    _shingle(strings, firsts, size, token_classes(), np.empty(most + 1, np.uint64), new_table(most), room)
    return Sets(room.members[: room.offsets[-1]], room.offsets)


def new_table(most: int) -> Hashes:
    """For sets of up to `most` members. An entry is `stamp << 32 | member`: a new stamp empties the table."""
    return np.zeros(max(8 << min(most.bit_length(), _SPARSE_BITS), 2 << most.bit_length()), np.uint64)


@inlined
def table_mask(table: Hashes, members: int) -> np.uint64:
    """A small set uses only the start of the table, which stays in the cache."""
    bits = 64 - leading_zeros(members)
    return np.uint64(min(max(8 << min(bits, _SPARSE_BITS), 2 << bits), len(table)) - 1)


@inlined
def slot_of(table: Hashes, mask: np.uint64, entry: np.uint64) -> np.uint64:
    """Where the entry is, or else belongs."""
    slot = entry & mask
    while (table[slot] ^ entry) - _ONE < np.uint64(0xFFFFFFFF):  # the same stamp, but another member
        slot = slot + _ONE & mask
    return slot


@step
def _words(data: Bytes, start: int, end: int, classes: Bytes, words: Hashes) -> int:
    """Hash the words of data[start:end], finding their bounds 64 bytes at a time; gives their number."""
    count, word = 0, start
    for block in range(start, end, 64):
        inside = ~np.uint64(0) >> np.uint64(max(block + 64 - end, 0))
        stops = (equal_mask(data, block, 0x20) | range_mask(data, block, 0xE0, 0x20)) & inside
        while stops:
            at = block + trailing_zeros(stops)
            stops &= stops - _ONE
            point, width = decode(data, at)
            if width > 1 and classes[np.uint64(point)] != UNSPACED:
                continue
            words[np.uint64(count)] = hash_bytes(data, word, at)
            count += at > word
            if width > 1:
                words[np.uint64(count)] = hash_bytes(data, at, at + width)
                count += 1
            word = at + width
    words[count] = hash_bytes(data, word, end)
    return count + (end > word)


@kernel
def _shingle(strings: Spans, firsts: Ints, size: int, classes: Bytes, words: Hashes, table: Hashes, out: Sets) -> None:
    members, leaving = out.members, _ONE  # what the oldest word of a run has been multiplied by
    for _ in range(size):
        leaving *= PLACE_STEP
    for record in range(len(firsts) - 1):
        first = found = out.offsets[record]
        for string in range(firsts[record], firsts[record + 1]):
            count = _words(strings.data, strings.starts[string], strings.ends[string], classes, words)
            run = np.uint64(0)
            for word in range(count):
                run = run * PLACE_STEP + words[word]
                if word >= size:
                    run -= words[np.uint64(word - size)] * leaving
                members[np.uint64(found)] = mix(run) >> _HALF
                found += word >= min(size, count) - 1
        kept, mask, stamp = first, table_mask(table, found - first), np.uint64(record + 1) << _HALF
        for at in range(first, found):
            entry = stamp | members[np.uint64(at)]
            slot = slot_of(table, mask, entry)
            members[np.uint64(kept)] = entry
            kept += table[slot] != entry
            table[slot] = entry
        out.offsets[record + 1] = kept
