"""Seeds: a windowed MinHash, with positions, whose grams grow until they are rare.

A position is an *anchor* if, of the four 4-byte grams in the 7 bytes from there, the first or the last has the
smallest hash (a closed syncmer). That depends on those 7 bytes alone, so two texts that share them agree on it.
Half of all positions are anchors, and any 9 bytes without a repeat hold one.

An anchor's *key* hashes the shortest gram of the ladder that the reference does not list as common. So a stock
word is never looked up alone, and keys lengthen by themselves with the reference's size, script and templates.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.jit import helper, inlined, step
from synthsieve_kernels.machine import as_int, equal_mask, load8, trailing_zeros
from synthsieve_kernels.texts import Bytes, Texts, text_at

Words = NDArray[np.uint64]
Numbers = NDArray[np.uint32]

GRAM = 7
LADDER = (7, 9, 12, 16, 23, 30, 37, 44, 51)  # a rung is at most GRAM above the one before
WINDOW_FACTORS = (0x9E37, 0x79B1, 0xC2B3, 0x27D5)  # a 4-byte gram hashes to its 16-bit dot product with these
KEY_FACTOR = 0x9FB21C651E98DF25
CHUNK = 1 << 13  # bytes seeded at a time, so that every pass works in the cache


class Seeds(NamedTuple):
    """Room for one chunk's seeds. Seed s stands at data[at[s]], `into[s]` bytes into a text with `room[s]` left."""

    at: Numbers
    into: Numbers
    room: Numbers
    keys: Words
    climbing: Numbers
    chosen: Numbers
    hashes: NDArray[np.uint16]
    flags: Bytes


@helper
def new_seeds() -> Seeds:
    size = CHUNK + 64
    numbers = np.empty((5, size), np.uint32)
    keys, hashes, flags = np.empty(size, np.uint64), np.empty(size, np.uint16), np.empty(size, np.uint8)
    return Seeds(numbers[0], numbers[1], numbers[2], keys, numbers[3], numbers[4], hashes, flags)


@inlined
def lengthen(key: np.uint64, data: Bytes, end: int) -> np.uint64:
    """Take into a key the GRAM bytes before data[end]."""
    mixed: np.uint64 = (key ^ load8(data, end - GRAM) << np.uint64(8)) * np.uint64(KEY_FACTOR)
    return mixed ^ mixed >> np.uint64(32)


@inlined
def filter_place(words: int, key: np.uint64) -> tuple[np.uint64, np.uint64]:
    """A key's word and its two bits in a Bloom filter of so many words."""
    one, low = np.uint64(1), np.uint64(63)
    return (key >> np.uint64(32)) * np.uint64(words) >> np.uint64(32), one << (key & low) | one << (
        key >> np.uint64(6) & low
    )


@inlined
def is_common(common: Words, key: np.uint64) -> bool:
    word, bits = filter_place(len(common), key)
    return bool(common[word] & bits == bits)


@step
def list_flagged(flags: Bytes, start: int, stop: int, out: Numbers, count: np.uint64, base: int) -> np.uint64:
    """Append `base + i` to out[:count] for each flags[i] in start:stop that is 1, and give the new count.

    Loops that wait for memory only set flags and leave the listing to this. A store whose address awaits a load
    would hold up every later load on hosts that forbid speculative store bypass, as most clouds do.
    """
    for block in range(start, stop, 64):
        found = equal_mask(flags, block, 1) & ~np.uint64(0) >> np.uint64(max(0, block + 64 - stop))
        while found:
            out[count] = base + block + trailing_zeros(found)
            found &= found - np.uint64(1)
            count += np.uint64(1)
    return count


@step
def _flag_anchors(data: Bytes, hashes: NDArray[np.uint16], flags: Bytes) -> None:
    a, b, c, d = WINDOW_FACTORS
    for i in range(len(flags) + 3):
        hashes[i] = a * data[i] + b * data[i + 1] + c * data[i + 2] + d * data[i + 3]
    for i in range(len(flags)):
        first, last = hashes[i], hashes[i + 3]
        flags[i] = (min(first, last) < min(hashes[i + 1], hashes[i + 2])) & (first != last)


@step
def find_anchors(texts: Texts, start: int, stop: int, seeds: Seeds) -> int:
    """Write the anchors of data[start:stop], at most CHUNK bytes, and give their number."""
    _flag_anchors(texts.data[start:], seeds.hashes, seeds.flags[: stop - start])
    count, text = np.uint64(0), text_at(texts.offsets, start)
    while texts.offsets[text] < stop:
        begin, end = texts.offsets[text], texts.offsets[text + 1]
        first, limit = count, min(stop, end - GRAM + 1)
        count = list_flagged(seeds.flags, max(begin, start) - start, limit - start, seeds.at, count, start)
        for seed in range(first, count):
            seeds.into[seed], seeds.room[seed] = seeds.at[seed] - begin, end - seeds.at[seed]
        text += 1
    return as_int(count)


@step
def find_keys(data: Bytes, common: Words, seeds: Seeds, count: int) -> None:
    """Climb the ladder, one rung for all seeds at a time, which leaves no branch to mispredict."""
    for seed in range(count):
        seeds.keys[seed], seeds.climbing[seed] = lengthen(np.uint64(0), data, seeds.at[seed] + GRAM), seed
    for length in LADDER[1:]:
        for turn in range(count):
            seed = seeds.climbing[turn]
            seeds.flags[turn] = is_common(common, seeds.keys[seed]) & (seeds.room[seed] >= length)
        count = as_int(list_flagged(seeds.flags, as_int(0), count, seeds.chosen, np.uint64(0), as_int(0)))
        for turn in range(count):
            seeds.climbing[turn] = seeds.climbing[seeds.chosen[turn]]
        for turn in range(count):
            seed = seeds.climbing[turn]
            seeds.keys[seed] = lengthen(seeds.keys[seed], data, seeds.at[seed] + length)
