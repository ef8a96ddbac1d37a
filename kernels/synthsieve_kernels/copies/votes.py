"""Seed lookup and diagonal voting.

A *hit* pairs a seed with a posting of its code. Its diagonal is the posting's position less the seed's offset
in its text; edits move a copy's diagonal only a little, so diagonals are compared by band. A hit is a *candidate*
if an earlier hit of its text, APART to REACH bytes back, lies in the same band, or if its posting is sufficient.

Lookup is three dependent reads from memory. Each is a pass of its own that prefetches ahead, so they overlap.
"""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.copies.seeds import CHUNK, Numbers, Seeds, find_anchors, find_keys, new_seeds
from synthsieve_kernels.copies.table import MOST_POSTINGS, SUFFICIENT, SeedTable, code_shift
from synthsieve_kernels.jit import kernel, step
from synthsieve_kernels.machine import as_int, copy32, count_ones, equal_mask, fill32, prefetch, trailing_zeros
from synthsieve_kernels.texts import Ints, Texts, with_room

APART = 9
REACH = 128
BAND_BITS = 7

_SLOTS = 1 << 12
_AHEAD = 24


class _Hits(NamedTuple):
    """Room for one chunk's lookups (`first`, `count`, `found`) and hits (the rest).

    `last[slot]` is the latest hit whose band falls in that slot, below its position; `link` leads to the one before.
    """

    first: Numbers
    count: Numbers
    found: Numbers
    seed: Numbers
    posting: Numbers
    band: Numbers
    link: Numbers
    near: Numbers
    last: Ints


@step
def _look_up(table: SeedTable, seeds: Seeds, count: int, hits: _Hits) -> int:
    """Write the hits in order of seed, and give their number."""
    shift, last = code_shift(len(table.starts) - 1), max(count - 1, 0)
    for seed in range(count):
        prefetch(table.starts, seeds.keys[np.uint64(min(seed + _AHEAD, last))] >> shift >> np.uint64(8))
        bucket = seeds.keys[seed] >> shift >> np.uint64(8)
        hits.first[seed], hits.count[seed] = table.starts[bucket], table.starts[bucket + np.uint64(1)]
    found = np.uint64(0)
    for seed in range(count):
        ahead = hits.first[np.uint64(min(seed + _AHEAD, last))]
        prefetch(table.tags, ahead)
        prefetch(table.tags, ahead + 63)
        first, end, tag = as_int(hits.first[seed]), as_int(hits.count[seed]), np.uint8(seeds.keys[seed] >> shift)
        while end - first > 63 and table.tags[first + 47] < tag:
            first += 48
        equal = equal_mask(table.tags, first, tag) & (np.uint64(1) << np.uint64(min(end - first, 63))) - np.uint64(1)
        hits.first[found], hits.count[found], hits.found[found] = first + trailing_zeros(equal), count_ones(equal), seed
        found += np.uint64(equal != 0)
    total, last = 0, max(as_int(found) - 1, 0)
    for turn in range(as_int(found)):
        ahead = hits.first[np.uint64(min(turn + _AHEAD, last))]
        prefetch(table.postings, ahead)
        prefetch(table.postings, ahead + MOST_POSTINGS - 1)
        copy32(hits.posting, total, table.postings, hits.first[turn])
        fill32(hits.seed, total, hits.found[turn])
        total += hits.count[turn]
    return total


@step
def _link(seeds: Seeds, hits: _Hits, total: int, start: int) -> int:
    """Chain the hits by slot. List in `near` those that may be candidates, and give their number."""
    near = np.uint64(0)
    for hit in range(total):
        seed, posting = hits.seed[hit], as_int(hits.posting[hit])
        at, band = as_int(seeds.at[seed]), np.uint32((posting & SUFFICIENT - 1) - seeds.into[seed] >> BAND_BITS)
        slot = np.uint64(band & _SLOTS - 1)
        before = hits.last[slot]
        hits.last[slot] = at + start << 24 | hit  # `start` keeps an earlier chunk's hits out of reach
        within_reach = at + start - (before >> 24) <= REACH
        hits.band[hit], hits.link[hit] = band, before & 0xFFFFFF if within_reach else hit
        hits.near[near] = hit
        near += np.uint64(within_reach | (posting >= SUFFICIENT))
    return as_int(near)


@step
def _has_second_vote(seeds: Seeds, hits: _Hits, hit: np.uint32) -> bool:
    seed, other = hits.seed[hit], hit
    while hits.link[other] != other:
        other = hits.link[other]
        back = seeds.at[seed] - seeds.at[hits.seed[other]]
        if back > min(REACH, seeds.into[seed]):
            break
        if back >= APART and hits.band[other] == hits.band[hit]:
            return True
    return False


@kernel
def find_candidates(texts: Texts, table: SeedTable) -> Ints:
    """Each candidate as `position in texts << 32 | position in the reference`, in the order of the hits."""
    seeds, lookups = new_seeds(), np.empty((3, CHUNK), np.uint32)
    rows = np.empty((5, (CHUNK + 1) * MOST_POSTINGS), np.uint32)
    last = np.zeros(_SLOTS, np.int64)
    hits = _Hits(lookups[0], lookups[1], lookups[2], rows[0], rows[1], rows[2], rows[3], rows[4], last)
    candidates, count = np.empty(1024, np.int64), 0
    begin, end = texts.offsets[0], texts.offsets[-1]
    for start in range(begin, end, CHUNK - REACH):  # chunks overlap, so that each has every vote it needs
        anchors = find_anchors(texts, max(start - REACH, begin), min(start + CHUNK - REACH, end), seeds)
        find_keys(texts.data, table.common, seeds, anchors)
        near = _link(seeds, hits, _look_up(table, seeds, anchors, hits), start)
        candidates = with_room(candidates, count + near)
        for turn in range(near):
            hit = hits.near[turn]
            at, posting = as_int(seeds.at[hits.seed[hit]]), as_int(hits.posting[hit])
            if at >= start and (posting >= SUFFICIENT or _has_second_vote(seeds, hits, hit)):
                candidates[count] = at << 32 | posting & SUFFICIENT - 1
                count += 1
    return candidates[:count]
