"""Seed lookup and diagonal voting.

A *posting* is a position in the reference at which a seed stands, and a *hit* pairs a record's seed with one posting.
Edits move a copy's diagonal only a little, so diagonals are compared by band. Written naively, for one text:

    for hit in hits, in order of hit.at:
        hit.band = (hit.posting - hit.into) // 128
        seconded = any(other.band == hit.band and APART <= hit.at - other.at <= REACH for other in earlier hits)
        if seconded or hit.posting is sufficient:
            yield Candidate(hit.at, hit.posting)

A *sufficient* posting needs no second vote, since a copy of a short text may hold only one seed. `layout.py` sets that
bit where the reference text is short and the seed's code has at most two postings, repeats aside.

Lookup is two dependent reads from memory. Each has a pass of its own that prefetches ahead, so that they overlap.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.copies.columns import pack_candidate
from synthsieve_kernels.copies.seeds import (
    CHUNK,
    LADDER,
    Numbers,
    Seeds,
    find_anchors,
    find_keys,
    list_flagged,
    new_seeds,
)
from synthsieve_kernels.copies.skeleton import past_kept, skeleton_of
from synthsieve_kernels.copies.table import HEADER, LINE, MOST_POSTINGS, POSITION, SUFFICIENT, SeedTable, code_of
from synthsieve_kernels.jit import helper, inlined, kernel, step
from synthsieve_kernels.machine import as_int, count_ones, equal_mask, fill32, load8, trailing_zeros
from synthsieve_kernels.texts import Bytes, Ints, Texts, text_at, with_room
from synthsieve_kernels.vectors import fetch_soon

# Tuning values, with no derivation. They trade speed against the recall that docs/benchmarks.md reports.
APART = 6  # bytes between two votes, so that they are not one short phrase counted twice
REACH = 256  # bytes within which the second vote must lie
BAND_BITS = 7  # a band is 128 diagonals

_SLOTS = 1 << 12  # of the table in which hits of one band meet
_AHEAD = 320  # seeds between the prefetch of a bucket and its use
_GROUP = 1 << 16  # bytes of whole texts taken at a time, so that their skeleton stays in the cache
_LONGEST_GROUP = 1 << 22  # a longer text is taken in parts, since a skeleton has five bytes for each of its text


class _Hits(NamedTuple):
    """Room for one chunk's hits.

    Their positions count normalised bytes, separators included, whereas `Seeds.at` and `Seeds.into` count bytes of the
    skeleton. A *mark* is a hit's position and number in one integer: `at << 32 | hit`.
    """

    codes: Numbers  # by seed: its bucket and tag
    first: Numbers  # by seed: the index of its first posting in the table
    lucky: Numbers  # the numbers of the seeds that have postings
    at: Numbers  # by hit: its position in the records' normalised data
    into: Numbers  # by hit: normalised bytes since the first byte of its text that is no separator
    posting: Numbers  # by hit: a position in the reference's normalised data, and the bit SUFFICIENT
    link: Numbers  # by hit: the number of the previous hit in its slot, or its own if that is out of reach
    oldest: Numbers  # by hit: the `at` of the hit at which its links end
    near: Numbers  # the numbers of the hits that may be candidates
    last: Ints  # by slot: the mark of its latest hit
    before: Ints  # by hit: the mark of the previous hit in its slot
    slots: NDArray[np.uint16]  # by hit: its band, modulo _SLOTS
    counts: Bytes  # by seed: how many postings it has
    flags: Bytes  # scratch for `list_flagged`


@step
def _look_up(table: SeedTable, seeds: Seeds, count: int, hits: _Hits) -> int:
    """Find each seed's postings, and return the number of lucky seeds."""
    for seed in range(count):
        hits.codes[seed] = code_of(seeds.keys[seed], len(table.buckets) // LINE)
    for seed in range(min(count, _AHEAD)):
        fetch_soon(table.buckets, (hits.codes[seed] >> 8) * LINE)
    for seed in range(count):
        fetch_soon(table.buckets, (hits.codes[seed + _AHEAD] >> 8) * LINE)
        line = (hits.codes[seed] >> 8) * LINE
        equal = equal_mask(table.buckets, line, hits.codes[seed]) >> np.uint64(HEADER)
        hits.first[seed] = as_int(load8(table.buckets, line)) + trailing_zeros(equal)
        hits.counts[seed], hits.flags[seed] = count_ones(equal), equal != 0
    return as_int(list_flagged(hits.flags, as_int(0), count, hits.lucky, np.uint64(0), as_int(0)))


@step
def _list_hits(postings: Numbers, places: Numbers, skipped: int, seeds: Seeds, lucky: int, hits: _Hits) -> int:
    """List the hits in order of seed, and return their number. Written naively:

        for seed in lucky seeds:
            for posting in postings[first[seed] : first[seed] + counts[seed]]:
                add a hit with this posting, at places[seeds.at[seed]]

    `places` turns a position in the skeleton into one in the normalised data. Where a long text is taken in several
    goes, `skipped` normalised bytes of it lie before this skeleton.
    """
    # A seed has at most 8 hits, so each `fill32` writes 8 and the next seed overwrites those to spare. The postings
    # have not arrived yet, so `hits.posting` first holds what to add to a hit's number to get its posting's index.
    total = 0
    for turn in range(lucky):
        seed = hits.lucky[turn]
        at, into, first, count = seeds.at[seed], seeds.into[seed], hits.first[seed], hits.counts[seed]
        fetch_soon(postings, first)
        fetch_soon(postings, first + count - 1)
        place, origin = places[at], places[at - into]
        fill32(hits.posting, total, first - total)
        fill32(hits.at, total, place)
        fill32(hits.into, total, place - origin + skipped)
        total += count
    for hit in range(total):
        hits.posting[hit] = postings[np.uint32(hits.posting[hit] + hit)]
    return total


@inlined
def _band(hits: _Hits, hit: int) -> int:
    return (as_int(hits.posting[hit]) & POSITION) - as_int(hits.into[hit]) >> BAND_BITS


@step
def _link(hits: _Hits, total: int) -> int:
    """Chain the hits by slot. List in `near` those that may be candidates, and return their number. Written naively:

        for hit in hits:
            previous, last[slot of hit] = last[slot of hit], hit
            link[hit] = previous if at[hit] - at[previous] <= REACH else hit
            oldest[hit] = at[hit] if link[hit] == hit else oldest[previous]
            if at[hit] - oldest[hit] >= APART or hit is sufficient:
                near.append(hit)

    Here each line has a loop of its own. Bands and texts may share a slot, so `_has_second_vote` has the last word.
    """
    for stale in range(_SLOTS):  # a mark that is out of every hit's reach
        hits.last[stale] = -2 * REACH << 32
    for hit in range(total):
        hits.slots[hit] = _band(hits, hit) & _SLOTS - 1
        hits.before[hit] = as_int(hits.at[hit]) << 32 | hit  # its own mark, until it is swapped for its slot's last
    for group in range(0, total, 4):  # one load for four slots, lest each wait for the store before it
        slots = load8(hits.slots, group)
        for k in range(4):
            slot, turn = slots >> np.uint64(16 * k) & np.uint64(_SLOTS - 1), np.uint64(group + k)
            hits.last[slot], hits.before[turn] = hits.before[turn], hits.last[slot]
    for hit in range(total):
        before, at = hits.before[hit], hits.at[hit]
        # `link` has 32 bits, so of a mark it keeps the hit's number.
        hits.link[hit], hits.oldest[hit] = before if at - (before >> 32) <= REACH else hit, at
    for hit in range(total):
        hits.oldest[hit] = hits.oldest[hits.link[hit]]
    for hit in range(total):
        hits.flags[hit] = (hits.at[hit] >= hits.oldest[hit] + APART) | (hits.posting[hit] >= SUFFICIENT)
    return as_int(list_flagged(hits.flags, as_int(0), total, hits.near, np.uint64(0), as_int(0)))


@inlined
def _has_second_vote(hits: _Hits, hit: int) -> bool:
    """Return whether an earlier hit of the same text, APART to REACH bytes back, lies in this one's band."""
    other = np.uint32(hit)
    while hits.link[other] != other:
        other = hits.link[other]
        back = hits.at[hit] - hits.at[other]
        if back > min(REACH, hits.into[hit]):
            break
        if back >= APART and _band(hits, as_int(other)) == _band(hits, hit):
            return True
    return False


@step
def _vote(hits: _Hits, near: int, start: int, candidates: Ints, count: int) -> int:
    """Append the candidates from position `start` on, and return the new count."""
    for turn in range(near):
        hit = as_int(hits.near[turn])
        at, posting = as_int(hits.at[hit]), as_int(hits.posting[hit])
        if at >= start and (posting >= SUFFICIENT or _has_second_vote(hits, hit)):
            candidates[count] = pack_candidate(at, posting & POSITION)
            count += 1
    return count


@helper
def _new_hits() -> _Hits:
    most = CHUNK * MOST_POSTINGS + 80  # a seed for each byte, and room for `list_flagged` to write 64 past the end
    by_seed, by_hit = np.empty((3, CHUNK + _AHEAD), np.uint32), np.empty((6, most), np.uint32)
    links, marks = np.empty((2, most), np.int64), np.empty((2, most), np.uint8)
    return _Hits(
        codes=by_seed[0],
        first=by_seed[1],
        lucky=by_seed[2],
        at=by_hit[0],
        into=by_hit[1],
        posting=by_hit[2],
        link=by_hit[3],
        oldest=by_hit[4],
        near=by_hit[5],
        last=links[0],
        before=links[1],
        slots=np.empty(most, np.uint16),
        counts=marks[0],
        flags=marks[1],
    )


@helper
def _group_from(texts: Texts, start: int) -> tuple[Texts, int, int]:
    """Return the next texts to seed, where their seeds stop, and how far into its text the group's skeleton starts.

    A part of a long text has margins for its votes and its keys, and so gives the candidates that the whole would.
    """
    data, offsets = texts
    first = text_at(offsets, start)
    goes_on = start > offsets[first]
    after = first + 1 if goes_on else text_at(offsets, start + _GROUP) + 1
    stop, bounds = min(offsets[after], start + _LONGEST_GROUP), np.empty(after + 1 - first, np.int64)
    for text in range(first, after):
        bounds[text - first] = max(offsets[text], start - REACH)
    bounds[-1] = past_kept(data, stop, offsets[after], as_int(LADDER[-1]))
    skipped = 0
    if goes_on:
        skipped = past_kept(data, bounds[0], stop, as_int(1)) - past_kept(data, offsets[first], stop, as_int(1))
    return Texts(data, bounds), stop, skipped


@kernel
def find_candidates(texts: Texts, table: SeedTable) -> Ints:
    """Return the candidates of normalised texts, packed as `columns.Candidate` says, in the order of their hits."""
    seeds, hits, candidates, count = new_seeds(), _new_hits(), np.empty(1024, np.int64), as_int(0)
    done = texts.offsets[0]
    while done < texts.offsets[-1]:
        group, stop, skipped = _group_from(texts, done)
        bare, places = skeleton_of(group)
        begin, end = bare.offsets[0], bare.offsets[-1]
        while end > begin and places[end - 1] >= stop:
            end -= 1
        for start in range(begin, end, CHUNK - REACH):  # chunks overlap, so that each has every vote it needs
            anchors = find_anchors(bare, max(start - REACH, begin), min(start + CHUNK - REACH, end), seeds)
            find_keys(bare.data, table.common, seeds, anchors)
            lucky = _look_up(table, seeds, anchors, hits)
            near = _link(hits, _list_hits(table.postings, places, skipped, seeds, lucky, hits))
            candidates = with_room(candidates, count + near)
            count = _vote(hits, near, max(as_int(places[start]), done), candidates, count)
        done = stop
    return candidates[:count]
