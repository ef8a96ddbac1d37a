"""Seed lookup and diagonal voting.

A *hit* pairs a seed with a posting of its code. Its diagonal is the posting's position less the seed's offset in its
text, counted from the skeleton's first byte. Edits move a copy's diagonal only a little, so diagonals are compared by
band. A hit is a *candidate* if an earlier hit of its text, APART to REACH bytes back, lies in the same band, or if its
posting is sufficient.

Lookup is two dependent reads from memory. Each has a pass of its own that prefetches ahead, so that they overlap.
"""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.copies.seeds import CHUNK, Numbers, Seeds, find_anchors, find_keys, list_flagged, new_seeds
from synthsieve_kernels.copies.skeleton import skeleton_of
from synthsieve_kernels.copies.table import HEADER, LINE, MOST_POSTINGS, SUFFICIENT, SeedTable, code_of
from synthsieve_kernels.jit import kernel, step
from synthsieve_kernels.machine import as_int, count_ones, equal_mask, fill32, load8, prefetch, trailing_zeros
from synthsieve_kernels.texts import Bytes, Ints, Texts, with_room

APART = 6
REACH = 256
BAND_BITS = 7

_SLOTS = 1 << 12
_AHEAD = 96


class _Hits(NamedTuple):
    """Room for one chunk's hits. Hit h of seed s has posting number `base[s] + h`.

    `last[slot]` is the latest hit whose band falls in that slot, below its position; `link` leads to the one before.
    """

    codes: Numbers
    base: Numbers
    seed: Numbers
    posting: Numbers
    band: Numbers
    link: Numbers
    near: Numbers
    last: Ints
    flags: Bytes


@step
def _look_up(table: SeedTable, seeds: Seeds, count: int, hits: _Hits) -> int:
    """List the hits in order of seed, and give their number."""
    for seed in range(count):
        hits.codes[seed] = code_of(seeds.keys[seed], len(table.buckets) // LINE)
    for seed in range(count):
        prefetch(table.buckets, (hits.codes[seed + _AHEAD] >> 8) * LINE)
        line = (hits.codes[seed] >> 8) * LINE
        equal = equal_mask(table.buckets, line, hits.codes[seed]) >> np.uint64(HEADER)
        hits.base[seed], hits.flags[seed] = (
            as_int(load8(table.buckets, line)) + trailing_zeros(equal),
            count_ones(equal),
        )
    total = 0
    for seed in range(count):
        fill32(hits.seed, total, seed)
        hits.base[seed] -= total
        total += hits.flags[seed]
    for hit in range(total):
        hits.posting[hit] = hits.base[hits.seed[hit]] + hit
    for hit in range(total):
        prefetch(table.postings, hits.posting[hit + _AHEAD])
        hits.posting[hit] = table.postings[hits.posting[hit]]
    return total


@step
def _link(seeds: Seeds, hits: _Hits, total: int) -> int:
    """Chain the hits by slot. List in `near` those that may be candidates, and give their number."""
    for stale in range(_SLOTS):
        hits.last[stale] = -REACH << 24
    for hit in range(total):
        seed = hits.seed[hit]
        hits.band[hit] = (as_int(hits.posting[hit]) & SUFFICIENT - 1) - seeds.into[seed] >> BAND_BITS
        hits.link[hit] = seeds.at[seed]
    for hit in range(total):
        slot, at = np.uint64(hits.band[hit] & _SLOTS - 1), as_int(hits.link[hit])
        before = hits.last[slot]
        hits.last[slot] = at << 24 | hit
        within_reach = at - (before >> 24) <= REACH
        hits.link[hit] = before & 0xFFFFFF if within_reach else hit
        hits.flags[hit] = within_reach | (hits.posting[hit] >= SUFFICIENT)
    return as_int(list_flagged(hits.flags, as_int(0), total, hits.near, np.uint64(0), as_int(0)))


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
    seeds, lookups = new_seeds(), np.zeros((2, CHUNK + _AHEAD), np.uint32)
    rows = np.empty((5, CHUNK * MOST_POSTINGS + _AHEAD), np.uint32)
    last, flags = np.zeros(_SLOTS, np.int64), np.empty(rows.shape[1], np.uint8)
    hits = _Hits(lookups[0], lookups[1], rows[0], rows[1], rows[2], rows[3], rows[4], last, flags)
    candidates, count = np.empty(1024, np.int64), 0
    bare, places = skeleton_of(texts)
    begin, end = bare.offsets[0], bare.offsets[-1]
    for start in range(begin, end, CHUNK - REACH):  # chunks overlap, so that each has every vote it needs
        anchors = find_anchors(bare, max(start - REACH, begin), min(start + CHUNK - REACH, end), seeds)
        find_keys(bare.data, table.common, seeds, anchors)
        for seed in range(anchors):
            place = places[seeds.at[seed]]
            seeds.at[seed], seeds.into[seed] = place, place - places[seeds.at[seed] - seeds.into[seed]]
        near = _link(seeds, hits, _look_up(table, seeds, anchors, hits))
        candidates = with_room(candidates, count + near)
        for turn in range(near):
            hit = hits.near[turn]
            at, posting = as_int(seeds.at[hits.seed[hit]]), as_int(hits.posting[hit])
            if at >= places[start] and (posting >= SUFFICIENT or _has_second_vote(seeds, hits, hit)):
                candidates[count] = at << 32 | posting & SUFFICIENT - 1
                count += 1
    return candidates[:count]
