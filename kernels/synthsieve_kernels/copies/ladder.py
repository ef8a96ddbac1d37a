"""The grams that are too common in the reference to be seeds, found one rung of the ladder at a time.

Repeats are left out of the count: a document that stands 100 times keeps its short seeds.
"""

from pathlib import Path

import numpy as np

from synthsieve_kernels.copies.anchors import skeleton_anchors
from synthsieve_kernels.copies.repeats import mark_filler
from synthsieve_kernels.copies.seeds import LADDER, Numbers, Words, is_common, lengthen, list_flagged
from synthsieve_kernels.copies.spill import Partitions, Shelf
from synthsieve_kernels.copies.table import bloom
from synthsieve_kernels.jit import kernel
from synthsieve_kernels.machine import as_int
from synthsieve_kernels.texts import Bytes, Texts

MOST_HELD = 128 << 20  # bytes of the anchors that are kept in memory

_RARE = 6  # a gram in more distinct contexts than this is common
_RESTING_RUNGS = (16, 30)  # a third of the common grams stay there, so that a template keeps seeds of its own
_LENGTHS = np.array(LADDER, np.uint64)


def find_common(whole: Texts, marks: Bytes, partitions: Partitions, scratch: Path | None) -> tuple[Words, int]:
    """Return the filter of common keys, and how many seeds the table will have. Filler is added to the marks."""
    with Shelf(scratch, min(4 * len(whole.data), MOST_HELD)) as shelf:
        strips, seeds = [], 0
        for strip in skeleton_anchors(whole):
            fresh, kept = mark_filler(strip, marks)
            at, room, seeds = strip.at[:fresh], strip.room[:fresh], seeds + kept
            keys = _climb(strip.data, at, room, 0, strip.keys)
            partitions.add(keys, keys)
            strips.append([shelf.put(array) for array in (strip.data, at, room)])
        found = [_common_keys(partitions, 0)]
        for rung in range(1, len(LADDER) - 1):
            common = bloom(found[-1:])
            for slots in strips:
                data, at, room = map(shelf.get, slots)
                keys = _climb(data, at, room, rung, common)
                partitions.add(keys, keys)
                slots[1:] = shelf.put(at[: len(keys)], slots[1]), shelf.put(room[: len(keys)], slots[2])
            found.append(_common_keys(partitions, rung))
    return bloom(found), seeds


def _common_keys(partitions: Partitions, rung: int) -> Words:
    keys = np.concatenate([ordered[: _keep_common(ordered)].copy() for ordered in partitions.drain(_RARE + 1)])
    return keys[(keys >> 12) % 3 != 0] if LADDER[rung] in _RESTING_RUNGS else keys


@kernel
def _keep_common(keys: Words) -> int:
    """Move each common one of the sorted keys to the front, once, and return their number."""
    count, last = np.uint64(0), np.uint64(0)
    ahead = keys[_RARE:]
    for i in range(len(ahead)):
        key = keys[i]
        keys[count] = key
        count, last = count + np.uint64((key == ahead[i]) & (key != last)), key
    return as_int(count)


@kernel
def _climb(data: Bytes, at: Numbers, room: Bytes, rung: int, common: Words) -> Words:
    """Move the anchors whose key is common on the rung below to the front, and return their keys on this one.

    Where its text ends first, an anchor keeps the key that it has.
    """
    keys, flags, count = np.zeros(len(at), np.uint64), np.empty(len(at) + 64, np.uint8), len(at)
    for level in range(rung + 1):
        if level == rung and rung:
            for i in range(count):
                flags[i] = is_common(common, keys[i])
            chosen = np.empty(count + 64, np.uint32)
            count = as_int(list_flagged(flags, as_int(0), count, chosen, np.uint64(0), as_int(0)))
            for i in range(count):
                at[i], room[i], keys[i] = at[chosen[i]], room[chosen[i]], keys[chosen[i]]
        length = _LENGTHS[level]
        for i in range(count):
            if room[i] >= length:
                keys[i] = lengthen(keys[i], data, as_int(at[i] + length))
    return keys[:count]
