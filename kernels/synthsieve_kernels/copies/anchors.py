"""The anchors of a reference of any size, a strip at a time.

A strip is a range of bytes, whatever texts it cuts. It is read with a margin on both sides, so that its anchors and
their grams are those that the whole would give.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from synthsieve_kernels.copies.seeds import (
    CHUNK,
    KEY_FACTOR,
    LADDER,
    Numbers,
    Words,
    find_anchors,
    find_keys,
    new_seeds,
)
from synthsieve_kernels.copies.skeleton import skeleton_of
from synthsieve_kernels.copies.spill import Partitions
from synthsieve_kernels.jit import inlined, kernel
from synthsieve_kernels.machine import as_int, load8
from synthsieve_kernels.texts import PADDING, Bytes, Ints, Texts

STRIP = 1 << 18  # bytes

_MARGIN = 1 << 12
_PAGE_BITS = 7
_LONGEST = LADDER[-1]
_NO_FILTER = np.empty(0, np.uint64)
_FITTING = np.array([max(length for length in (0, *LADDER) if length <= room) for room in range(256)])


class Anchors(NamedTuple):
    """Anchor i is at data[at[i]] and at places[i] in the reference. Its text has room[i] bytes left, or over 255.

    `keys` are its seeds' keys, if a filter of the common ones was given.
    """

    data: Bytes
    at: Numbers
    room: Bytes
    places: Numbers
    keys: Words


class Pages(NamedTuple):
    """A shortcut from a position to its text: `firsts` has the text that holds the first byte of each page."""

    offsets: Ints
    firsts: Ints


def pages_of(texts: Texts) -> Pages:
    starts = np.arange(0, len(texts.data), 1 << _PAGE_BITS)
    return Pages(texts.offsets, np.searchsorted(texts.offsets[1:], starts, "right"))


@inlined
def text_of(pages: Pages, at: int) -> int:
    text: int = pages.firsts[at >> _PAGE_BITS]
    while pages.offsets[text + 1] <= at:
        text += 1
    return text


def skeleton_anchors(whole: Texts, common: Words = _NO_FILTER) -> Iterator[Anchors]:
    """Yield the anchors of each strip's skeleton."""
    for texts, base, start, stop in _strips(whole):
        bare, places = skeleton_of(texts)
        start, stop = PADDING + np.searchsorted(places[PADDING : bare.offsets[-1]], np.array([start, stop], np.uint32))
        at, room, keys = _anchors(bare, start, stop, common)
        yield Anchors(bare.data, at, room, _gather(places, at, base), keys)


def spill_grams(strips: Iterable[Anchors], longest: int, partitions: Partitions) -> None:
    """Add a word for each anchor: a hash of its longest gram of the ladder up to `longest` bytes, above its place.

    With the partition's number the hash has 41 bits: 33 alone would pair one gram in twenty of a gigabyte.
    """
    for strip in strips:
        partitions.add(*_hash_grams(strip, longest))


def _strips(whole: Texts) -> Iterator[tuple[Texts, int, int, int]]:
    """Yield each strip with its margins, the position of its data in the whole, and its own range in that data."""
    data, offsets = whole
    begin, end = int(offsets[0]), int(offsets[-1])
    for start in range(begin, end, STRIP):
        low, high = max(start - _MARGIN, begin), min(start + STRIP + _MARGIN, end)
        bounds = offsets[np.searchsorted(offsets, low, "right") - 1 : np.searchsorted(offsets, high) + 1]
        base = low - PADDING
        texts = Texts(data[base : high + PADDING], bounds.clip(low, high) - base)
        yield texts, base, start - base, min(start + STRIP, end) - base


@kernel
def _anchors(texts: Texts, first: int, stop: int, common: Words) -> tuple[Numbers, Bytes, Words]:
    # An anchor for each byte at most.
    at, room = np.empty(stop - first, np.uint32), np.empty(stop - first, np.uint8)
    keys, seeds, total = np.empty(stop - first if len(common) else 0, np.uint64), new_seeds(), 0
    for start in range(first, stop, CHUNK):
        count = find_anchors(texts, start, min(start + CHUNK, stop), seeds)
        places, rooms, found = at[total:], room[total:], keys[total:]
        for seed in range(count):
            places[seed], rooms[seed] = seeds.at[seed], min(seeds.room[seed], 255)
        if len(common):
            find_keys(texts.data, common, seeds, count)
            for seed in range(count):
                found[seed] = seeds.keys[seed]
        total += count
    return at[:total], room[:total], keys[:total]


@kernel
def _gather(places: Numbers, at: Numbers, base: int) -> Numbers:
    found = np.empty(len(at), np.uint32)
    for i in range(len(at)):
        found[i] = places[at[i]] + base
    return found


@inlined
def _mix(key: np.uint64, word: np.uint64) -> np.uint64:
    mixed: np.uint64 = (key ^ key >> np.uint64(32) ^ word) * np.uint64(KEY_FACTOR)
    return mixed


@inlined
def hash_bytes(data: Bytes, at: int, length: int) -> np.uint64:
    """Return the hash of data[at:at + length]."""
    key = np.uint64(length)
    for done in range(0, length - 8, 8):
        key = _mix(key, load8(data, at + done))
    last = (length - 1) // 8 * 8
    return _mix(_mix(key, load8(data, at + last) << np.uint64(8 * (8 + last - length))), np.uint64(0))


@kernel
def _hash_grams(strip: Anchors, longest: int) -> tuple[Words, Words]:
    data, at, room, places, _ = strip
    hashes, words = np.empty(len(at), np.uint64), np.empty(len(at), np.uint64)
    for i in range(len(at)):
        length = _FITTING[np.uint8(min(room[i], longest))]
        if length == _LONGEST:  # the usual length is a constant, so that its loop unrolls
            hashes[i] = hash_bytes(data, as_int(at[i]), as_int(_LONGEST))
        else:
            hashes[i] = hash_bytes(data, as_int(at[i]), length)
    for i in range(len(at)):
        words[i] = hashes[i] >> np.uint64(23) << np.uint64(31) | places[i]
    return hashes, words
