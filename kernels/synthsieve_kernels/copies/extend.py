"""From candidates to regions.

Each candidate is traced in both directions, which discards most of them. A bound on the best alignment discards more.
What is left gets margins and becomes a region.

A copy has many candidates, and only the first needs the work. Three memories let a later one be skipped:

    followed   it lies in the run of equal bytes that an earlier candidate began
    explored   it lies on or near an earlier trace, which became a region or was ruled out by the bound
    failures   its place in the reference was traced in vain from equal bytes, as in a string that loops

All three look only within one string, so the result does not depend on how the records were cut into batches.

A repeat inside a region can lead difflib astray, so one candidate gives up to _MOST_TRIES rows, its *tries*. Say that
100 bytes must match, and a trace spans bytes 200 to 440 of the record: 135 agree up to 340, and 35 more from 400 on.

    FIRST_TRY   164 to 476   the trace with its margins
    TIGHT_TRY   200 to 440   the trace alone
    DENSE_TRY   200 to 340   one row for each dense stretch; that from 400 on is too small

The rows must stay together and in this order, since `verify.py` skips those that an earlier try has made needless.
"""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.copies.columns import (
    DENSE_TRY,
    FIRST_TRY,
    REGION_COLUMNS,
    TIGHT_TRY,
    Region,
    put_row,
    unpack_candidate,
)
from synthsieve_kernels.copies.paths import FIRST_RUN, LAST_RUN, PATH_SIZE, dense_stretch
from synthsieve_kernels.copies.rule import Rule, needed_size
from synthsieve_kernels.copies.seeds import first_bits
from synthsieve_kernels.copies.table import find_sources
from synthsieve_kernels.copies.traces import DRIFT, Ray, Trace, agreeing, trace
from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import as_int, count_ones, prefetch, range_mask
from synthsieve_kernels.ratio.bound import LANES, MARGIN, STATE, may_match
from synthsieve_kernels.texts import Bytes, Ints, Texts, with_room
from synthsieve_kernels.vectors import keep_bytes

# Tuning values, with no derivation. They trade speed against the recall that docs/benchmarks.md reports.
_LEAST_SHARE = 0.6  # of the needed size, that a trace must seem to match
_TIGHT_SHARE = 0.9  # of the needed size, from which a region also gets a tight try
_DENSE_SHARE = 0.7  # of the needed size, from which a dense stretch gets a try
_ROOMY_SHARE = 1.25  # of the needed size: a dense stretch gets margins for what it lacks of this
_LIKELY_SHARE = 0.9  # of the threshold: a large trace that seems to score this would pass the bound anyway
_LEAST_MARGIN = 36  # bytes added at each end of a trace
_LONG_REGION = 1024  # bytes, above which every diagonal that crosses a region counts as explored
_SEEN = 96  # bytes beyond its ends that a trace depends on, roughly

# Sizes of buffers.
_LONGEST_BOUNDED = 1 << 16  # bytes of both sides together; a longer region skips the bound
_MOST_TRIES = 32  # rows that one candidate can add
_SLOTS = 256  # of each memory that is looked up by hash
_AHEAD = 24  # candidates between a prefetch and its use


class _Stretch(NamedTuple):
    """The bytes data[start:stop], with a candidate at data[at]."""

    start: int
    at: int
    stop: int


class _Followed(NamedTuple):
    """For each slot, a diagonal, and the position in the records up to which the bytes on it are known to agree."""

    diagonal: Ints
    until: Ints


class _Failures(NamedTuple):
    """For each slot, a place in the reference, and the stretch of a string from which it was traced in vain."""

    reference_at: Ints
    start: Ints
    offset: Ints  # of the candidate, from the stretch's start
    length: Ints


class _Explored(NamedTuple):
    """A place that has been traced: the candidates before `end` that point into this range on these diagonals."""

    end: int
    reference_start: int
    reference_end: int
    low_diagonal: int
    high_diagonal: int


_EXPLORED_COLUMNS = len(_Explored._fields)


class _Work(NamedTuple):
    sources: Ints  # each candidate's reference text
    followed: _Followed
    failures: _Failures
    path: Ints  # of the latest trace
    bound_room: Bytes


class _Progress(NamedTuple):
    """The next candidate, the string to seek it from, and how many rows the two growing tables have."""

    turn: int
    string: int
    regions: int
    explored: int


@step
def _digest(data: Bytes, text: _Stretch, out: Bytes, filling: int) -> tuple[int, int, int]:
    """Write each character's last byte to `out`, between margins of `filling`.

    Return the number of characters, how many of them come before the candidate, and the bytes of the widest.
    """
    count = before = 0
    two = three = four = np.uint64(0)  # not zero once a character of so many bytes has been seen
    for block in range(text.start, text.stop, 64):
        inside = first_bits(text.stop - block)
        last = ~range_mask(data, block + 1, 0x80, 64) & inside
        keep_bytes(out, MARGIN + count, data, block, last)
        before += count_ones(last & first_bits(text.at - block)) if block < text.at else 0
        count += count_ones(last)
        two |= inside & ~last
        three |= inside & range_mask(data, block, 0xE0, 32)
        four |= inside & range_mask(data, block, 0xF0, 16)
    after = out[MARGIN + count :]
    for at in range(MARGIN):
        out[at] = after[at] = filling
    return count, before, 4 if four else 3 if three else 2 if two else 1


@inlined
def _may_hold_copy(
    record: Bytes, a: _Stretch, reference: Bytes, b: _Stretch, drift: int, needed: float, rule: Rule, room: Bytes
) -> bool:
    """Return False only if no copy lies within about LANES diagonals of the one `drift` bytes from the candidate's."""
    digest_a, digest_b = room[STATE:], room[STATE + len(room) // 2 :]
    count_a, before_a, widest_a = _digest(record, a, digest_a, as_int(0xFE))
    count_b, before_b, widest_b = _digest(reference, b, digest_b, as_int(0xFF))
    continuation_bytes = a.stop - a.start - count_a + b.stop - b.start - count_b
    least_symbols = max(needed / max(widest_a, widest_b), needed - continuation_bytes / 2)
    diagonal = before_b - before_a + drift * count_a // (a.stop - a.start)
    digest_a, digest_b = digest_a[: count_a + 2 * MARGIN], digest_b[: count_b + 2 * MARGIN]
    return may_match(digest_a, digest_b, diagonal, least_symbols, rule.threshold, room)


@inlined
def _widened(ray: Ray, back: int, on: int, behind: int) -> _Stretch:
    """Return the stretch from `back` bytes before a ray's start to `on` after it, ending with a whole character.

    It stays within the text, which has `behind` bytes before the ray.
    """
    start, stop = ray.at - min(back, behind), ray.at + min(on, ray.room)
    while ray.data[stop] & 0xC0 == 0x80:
        stop += 1
    return _Stretch(start, ray.at, stop)


@inlined
def _explored_at(explored: Ints, number: int) -> _Explored:
    at = _EXPLORED_COLUMNS * number
    return _Explored(explored[at], explored[at + 1], explored[at + 2], explored[at + 3], explored[at + 4])


@step
def _is_explored(explored: Ints, count: int, at: int, reference_at: int) -> tuple[bool, int]:
    """Return whether a candidate lies in an explored place, and how many rows remain without those behind it."""
    number = as_int(0)
    while number < count:
        place = _explored_at(explored, number)
        if place.end <= at:
            count -= 1
            put_row(explored, number, _explored_at(explored, count))
        elif (
            place.reference_start <= reference_at < place.reference_end
            and place.low_diagonal <= reference_at - at <= place.high_diagonal
        ):
            return True, count
        else:
            number += 1
    return False, count


@inlined
def _failed_before(records: Texts, failures: _Failures, string: int, at: int, reference_at: int) -> bool:
    """Return whether this place in the reference was tried in vain from an equal stretch of the string, as in loops."""
    slot = reference_at & _SLOTS - 1
    if failures.reference_at[slot] != reference_at or failures.start[slot] < records.offsets[string]:
        return False
    start, length = at - failures.offset[slot], failures.length[slot]
    now = Ray(records.data, start, records.offsets[string + 1] - start, as_int(1))
    then = Ray(records.data, failures.start[slot], length, as_int(1))
    return bool(agreeing(now, then) == length)


@inlined
def _note_failure(records: Texts, failures: _Failures, string: int, at: int, reference_at: int, traced: Trace) -> None:
    slot = reference_at & _SLOTS - 1
    start = max(at - traced.back - _SEEN, records.offsets[string])
    end = min(at + traced.on + _SEEN, records.offsets[string + 1])
    failures.reference_at[slot], failures.start[slot] = reference_at, start
    failures.offset[slot], failures.length[slot] = at - start, end - start


@inlined
def _add_tries(
    regions: Ints, count: int, wide: Region[int], tight: Region[int], path: Ints, needed: float, rule: Rule
) -> int:
    """Add a region's first try, its tight one, and one for each dense stretch of its path. Return the new count."""
    count = put_row(regions, count, wide)
    if wide.estimate >= _TIGHT_SHARE * needed:
        count = put_row(regions, count, tight)
    run, full = path[FIRST_RUN], count + _MOST_TRIES - 2
    while run <= path[LAST_RUN] and count < full:
        dense, run = dense_stretch(path, run, needed, rule)
        overlap = min(dense.end, tight.end) - max(dense.start, tight.start)
        if dense.matched < _DENSE_SHARE * needed or not 0 < overlap < tight.end - tight.start:
            continue
        margin = max(as_int(_ROOMY_SHARE * needed) - dense.matched, 0)
        region = Region(
            string=wide.string,
            start=max(dense.start - margin, wide.start),
            end=min(dense.end + margin, wide.end),
            source=wide.source,
            reference_start=max(dense.reference_start - margin, wide.reference_start),
            reference_end=min(dense.reference_end + margin, wide.reference_end),
            attempt=as_int(DENSE_TRY),
            estimate=dense.matched,
        )
        count = put_row(regions, count, region)
    return count


@inlined
def _region(string: int, a: _Stretch, source: int, b: _Stretch, attempt: int, estimate: int) -> Region[int]:
    return Region(string, a.start, a.stop, source, b.start, b.stop, attempt, estimate)


@inlined
def _is_likely(traced: Trace, needed: float, rule: Rule) -> bool:
    """Return whether a trace is so large and so close that the bound would only confirm it."""
    length = traced.back + traced.on + traced.reference_back + traced.reference_on
    return traced.matched >= max(needed, _LIKELY_SHARE * rule.threshold * length / 2)


@inlined
def _drifts(traced: Trace) -> tuple[int, int]:
    """Return the least and the greatest diagonal of a trace's ends and its candidate, counted from the candidate's."""
    at_start, at_end = traced.back - traced.reference_back, traced.reference_on - traced.on
    return min(at_start, at_end, 0), max(at_start, at_end, 0)


@inlined
def _fetch_for(records: Texts, reference: Texts, sizes: Ints, packed: int, source: int) -> None:
    """Start to fetch what a later candidate will read."""
    candidate = unpack_candidate(packed)
    for line in range(-96, 160, 64):
        prefetch(reference.data, candidate.reference_at + line)
    prefetch(records.data, candidate.at + 64)
    prefetch(sizes, source)
    prefetch(reference.offsets, source)


@step
def _extend(
    records: Texts,
    reference: Texts,
    sizes: Ints,
    candidates: Ints,
    rule: Rule,
    work: _Work,
    regions: Ints,
    explored: Ints,
    progress: _Progress,
) -> _Progress:
    """Go on until the candidates end, or `regions` or `explored` may be too small. Return how far that got.

    `a` is the record's side and `b` the reference's, as in difflib.
    """
    string, region_count, explored_count = progress.string, progress.regions, progress.explored
    most_regions, most_explored = len(regions) // REGION_COLUMNS, len(explored) // _EXPLORED_COLUMNS
    for turn in range(progress.turn, len(candidates)):
        if region_count + _MOST_TRIES > most_regions or explored_count == most_explored:
            return _Progress(turn, string, region_count, explored_count)
        soon = min(turn + _AHEAD, len(candidates) - 1)
        _fetch_for(records, reference, sizes, candidates[soon], work.sources[soon])
        at, reference_at = unpack_candidate(candidates[turn])
        source = work.sources[turn]
        while records.offsets[string + 1] <= at:
            string += 1
        behind_a, behind_b = at - records.offsets[string], reference_at - reference.offsets[source]

        # Skip a candidate that an earlier one has dealt with.
        diagonal = reference_at - behind_a
        slot = diagonal & _SLOTS - 1
        if work.followed.diagonal[slot] == diagonal and at < work.followed.until[slot]:
            continue
        is_explored, explored_count = _is_explored(explored, explored_count, at, reference_at)
        if is_explored or records.data[at] != reference.data[reference_at]:
            continue
        a = Ray(records.data, at, records.offsets[string + 1] - at, as_int(1))
        b = Ray(reference.data, reference_at, reference.offsets[source + 1] - reference_at, as_int(1))
        work.followed.diagonal[slot], work.followed.until[slot] = diagonal, at + agreeing(a, b)
        if _failed_before(records, work.failures, string, at, reference_at):
            continue

        # Trace it, and drop it if too little agrees.
        needed = needed_size(rule, sizes[source])
        traced = trace(a, b, behind_a, behind_b, needed, rule, work.path)
        if traced.matched < _LEAST_SHARE * needed:
            _note_failure(records, work.failures, string, at, reference_at, traced)
            continue

        # Give it margins, the wider the more it lacks of the needed size.
        margin = _LEAST_MARGIN + max(as_int(needed) - traced.matched, 0)
        wide_a = _widened(a, traced.back + margin, traced.on + margin, behind_a)
        wide_b = _widened(b, traced.reference_back + margin, traced.reference_on + margin, behind_b)
        tight_a = _Stretch(at - traced.back, at, at + traced.on)
        tight_b = _Stretch(reference_at - traced.reference_back, reference_at, reference_at + traced.reference_on)
        wide = _region(string, wide_a, source, wide_b, as_int(FIRST_TRY), traced.matched)
        tight = _region(string, tight_a, source, tight_b, as_int(TIGHT_TRY), traced.matched)

        # Keep it unless the bound rules a copy out. Either way its place is explored.
        length = wide_a.stop - wide_a.start + wide_b.stop - wide_b.start
        low, high = _drifts(traced)
        bounded = not _is_likely(traced, needed, rule) and length <= _LONGEST_BOUNDED and high - low <= LANES
        drift = (low + high) // 2
        if not bounded or _may_hold_copy(a.data, wide_a, b.data, wide_b, drift, needed, rule, work.bound_room):
            region_count = _add_tries(regions, region_count, wide, tight, work.path, needed, rule)
            # Text that resembles itself may hold a better alignment off this one's path. In a long region,
            # following each would take quadratic time.
            done, stray = wide, DRIFT if wide.end - wide.start <= _LONG_REGION else length
        else:
            _note_failure(records, work.failures, string, at, reference_at, traced)
            done, stray = tight, DRIFT
        place = _Explored(
            end=done.end,
            reference_start=done.reference_start,
            reference_end=done.reference_end,
            low_diagonal=reference_at - at + low - stray,
            high_diagonal=reference_at - at + high + stray,
        )
        explored_count = put_row(explored, explored_count, place)
    return _Progress(len(candidates), string, region_count, explored_count)


@kernel
def find_regions(records: Texts, reference: Texts, sizes: Ints, candidates: Ints, rule: Rule) -> Ints:
    """Return the table of regions, in order of string. `sizes` has the size of each reference text."""
    work = _Work(
        sources=np.zeros(len(candidates), np.int64),
        followed=_Followed(np.zeros(_SLOTS, np.int64), np.zeros(_SLOTS, np.int64)),
        failures=_Failures(
            np.zeros(_SLOTS, np.int64),
            np.zeros(_SLOTS, np.int64),
            np.zeros(_SLOTS, np.int64),
            np.zeros(_SLOTS, np.int64),
        ),
        path=np.empty(PATH_SIZE, np.int64),
        # The bound's state, then each side's digest between margins. Only sides under _LONGEST_BOUNDED get there.
        bound_room=np.empty(2 * (_LONGEST_BOUNDED + 2 * MARGIN + STATE), np.uint8),
    )
    find_sources(reference.offsets, candidates, work.sources)
    regions, explored = np.empty(64 * REGION_COLUMNS, np.int64), np.empty(64, np.int64)
    progress = _Progress(as_int(0), as_int(0), as_int(0), as_int(0))
    while progress.turn < len(candidates):
        regions = with_room(regions, (progress.regions + _MOST_TRIES) * REGION_COLUMNS)
        explored = with_room(explored, (progress.explored + 1) * _EXPLORED_COLUMNS)
        progress = _extend(records, reference, sizes, candidates, rule, work, regions, explored, progress)
    return regions[: progress.regions * REGION_COLUMNS].reshape(progress.regions, REGION_COLUMNS)
