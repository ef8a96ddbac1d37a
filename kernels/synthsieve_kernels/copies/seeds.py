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
from synthsieve_kernels.machine import as_int, count_ones, equal_mask, load8
from synthsieve_kernels.texts import Bytes, Texts, text_at
from synthsieve_kernels.vectors import keep_words, list_bits, scatter8

Words = NDArray[np.uint64]
Numbers = NDArray[np.uint32]

GRAM = 7
LADDER = (7, 9, 12, 16, 23, 30, 37, 44, 51)  # a rung is at most GRAM above the one before
WINDOW_FACTORS = (0x9E37, 0x79B1, 0xC2B3, 0x27D5)  # a 4-byte gram hashes to its 16-bit dot product with these
KEY_FACTOR = 0x9FB21C651E98DF25
CHUNK = 1 << 13  # bytes seeded at a time, so that every pass works in the cache


class Seeds(NamedTuple):
    """Room for one chunk's seeds. Seed s stands at data[at[s]], `into[s]` bytes into a text with `room[s]` left.

    `climbers` has `at << 32 | room << 16 | seed` for each seed that is still on the ladder, and `so_far` its key.
    """

    at: Numbers
    into: Numbers
    room: Numbers
    keys: Words
    climbers: Words
    so_far: Words
    fetched: Words
    hashes: NDArray[np.uint16]
    flags: Bytes


@helper
def new_seeds() -> Seeds:
    # A seed for each byte at most. Wide loads and stores reach up to 64 items further.
    size = CHUNK + 192
    numbers, words = np.empty((3, size), np.uint32), np.empty((4, size), np.uint64)
    hashes, flags = np.empty(size, np.uint16), np.empty(size, np.uint8)
    return Seeds(numbers[0], numbers[1], numbers[2], words[0], words[1], words[2], words[3], hashes, flags)


@inlined
def _mix(key: np.uint64, gram: np.uint64) -> np.uint64:
    mixed: np.uint64 = (key ^ gram << np.uint64(8)) * np.uint64(KEY_FACTOR)
    return mixed ^ mixed >> np.uint64(32)


@inlined
def lengthen(key: np.uint64, data: Bytes, end: int) -> np.uint64:
    """Return a key with the GRAM bytes before data[end] taken in."""
    return _mix(key, load8(data, end - GRAM))


@inlined
def filter_place(words: int | np.uint32, key: np.uint64) -> tuple[np.uint64, np.uint64]:
    """Return a key's word and its two bits in a Bloom filter of so many words."""
    one, low = np.uint64(1), np.uint64(63)
    word = (key >> np.uint64(32)) * np.uint64(words) >> np.uint64(32)
    return word, one << (key & low) | one << (key >> np.uint64(6) & low)


@inlined
def is_common(common: Words, key: np.uint64) -> bool:
    word, bits = filter_place(len(common), key)
    return bool(common[word] & bits == bits)


@inlined
def first_bits(count: int) -> np.uint64:
    """Return a mask of the lowest `count` bits, where `count` is 1 or more."""
    return ~np.uint64(0) >> np.uint64(max(0, 64 - count))


@step
def list_flagged(flags: Bytes, start: int, stop: int, out: Numbers, count: np.uint64, base: int) -> np.uint64:
    """Append `base + i` to out[:count] for each flags[i] in start:stop that is 1, and return the new count.

    Loops that wait for memory only set flags and leave the listing to this. `out` needs 64 places to spare.
    """
    for block in range(start, stop, 64):
        found = equal_mask(flags, block, 1) & first_bits(stop - block)
        list_bits(out, count, base + block, found)
        count += np.uint64(count_ones(found))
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
    """Write the anchors of data[start:stop], at most CHUNK bytes, and return their number."""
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
    """Climb the ladder, one rung for all seeds at a time. Each loop either fetches or computes, and none branches."""
    climbers, so_far, fetched, top = seeds.climbers, seeds.so_far, seeds.fetched, np.uint64(32)
    for seed in range(count):
        climbers[seed], so_far[seed] = as_int(seeds.at[seed]) << 32 | min(seeds.room[seed], 255) << 16 | seed, 0
    for rung in range(len(LADDER)):
        grams, needed = data[LADDER[rung] - GRAM :], LADDER[min(rung + 1, len(LADDER) - 1)]
        for turn in range(count):
            fetched[turn] = load8(grams, climbers[turn] >> top)
        for turn in range(count):
            so_far[turn] = _mix(so_far[turn], fetched[turn])
            fetched[turn] = filter_place(np.uint32(len(common)), so_far[turn])[0]
        for turn in range(count):
            fetched[turn] = common[fetched[turn]]
        for turn in range(count):
            bits = filter_place(len(common), so_far[turn])[1]
            seeds.flags[turn] = (fetched[turn] & bits == bits) & (as_int(climbers[turn]) >> 16 & 255 >= needed)
        for spare in range(8):
            climbers[np.uint64(count + spare)] = CHUNK  # no seed's number
        left = 0
        for turn in range(0, count, 8):
            scatter8(seeds.keys, climbers, so_far, turn)
            going = equal_mask(seeds.flags, turn, 1) & first_bits(min(count - turn, 8))
            keep_words(climbers, left, climbers, turn, going)
            keep_words(so_far, left, so_far, turn, going)
            left += count_ones(going)
        count = left
