"""From candidates to windows: a trace discards most, a bound discards more, and what is left gets margins."""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.copies.paths import PATH, dense_stretch
from synthsieve_kernels.copies.rule import DENSE, TIGHT, WINDOW, Rule, Window, needed_size
from synthsieve_kernels.copies.seeds import first_bits
from synthsieve_kernels.copies.table import find_sources
from synthsieve_kernels.copies.traces import DRIFT, Ray, run, trace
from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import as_int, count_ones, prefetch, range_mask
from synthsieve_kernels.ratio.bound import LANES, MARGIN, STATE, may_match
from synthsieve_kernels.texts import Bytes, Ints, Texts, with_room
from synthsieve_kernels.vectors import keep_bytes

_LEAST_SHARE = 0.6  # of the needed size, that a trace must seem to match
_SECOND_TRY_SHARE = 0.9
_DENSE_SHARE = 0.7
_ROOMY_SHARE = 1.25  # a dense stretch gets margins for what it lacks of this
_LIKELY = 0.9  # of the threshold: a large trace that seems to score this would pass the bound anyway
_MARGIN = 36
_LONG = 1024
_LONGEST_BOUNDED = 1 << 16
_TRACES = 256
_OPEN = 5
_FAILED = 4
_SEEN = 96  # bytes beyond its ends that a trace depends on, roughly
_AHEAD = 24
_MOST_TRIES = 32


class _Stretch(NamedTuple):
    """data[start:stop], with a candidate at data[at]."""

    start: int
    at: int
    stop: int


class _Work(NamedTuple):
    """sources: each candidate's reference text. traced: pairs of a diagonal, and up to where it was followed.

    failed: rows of a place in the reference, and of the stretch that it failed against: its start, the candidate's
    offset and its length. path: the latest trace's. room: for the bound. progress: the next candidate, its text, and
    how much of `windows` and `opened` is filled.
    """

    sources: Ints
    traced: Ints
    failed: Ints
    path: Ints
    room: Bytes
    progress: Ints


@step
def _digest(data: Bytes, text: _Stretch, out: Bytes, filling: int) -> tuple[int, int, int]:
    """Write each character's last byte, between margins. Gives their number, the candidate's, and the most bytes."""
    count = before = 0
    two = three = four = np.uint64(0)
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
    record: Bytes, a: _Stretch, source: Bytes, b: _Stretch, drift: int, needed: float, rule: Rule, room: Bytes
) -> bool:
    """False only if no copy lies within about LANES diagonals of the one that is `drift` bytes from the candidate's."""
    ours, theirs = room[STATE:], room[STATE + len(room) // 2 :]
    count_a, before_a, widest_a = _digest(record, a, ours, as_int(0xFE))
    count_b, before_b, widest_b = _digest(source, b, theirs, as_int(0xFF))
    extra = a.stop - a.start - count_a + b.stop - b.start - count_b
    least = max(needed / max(widest_a, widest_b), needed - extra / 2)
    diagonal = before_b - before_a + drift * count_a // (a.stop - a.start)
    return may_match(
        ours[: count_a + 2 * MARGIN], theirs[: count_b + 2 * MARGIN], diagonal, least, rule.threshold, room
    )


@inlined
def _widened(ray: Ray, back: int, on: int, room: int) -> _Stretch:
    """From `back` bytes before a ray's start, of which there are `room`, to `on` after it; in whole characters."""
    start, stop = ray.at - min(back, room), ray.at + min(on, ray.room)
    while ray.data[stop] & 0xC0 == 0x80:
        stop += 1
    return _Stretch(start, ray.at, stop)


@step
def _in_window(opened: Ints, count: int, at: int, source_at: int) -> tuple[bool, int]:
    """Whether a candidate lies in an open window. Drops those that it has passed, and gives their new count.

    Each is a row of _OPEN numbers: its end, its start and end in the reference, and its least and greatest diagonal.
    """
    row = 0
    while row < count:
        if opened[row] <= at:
            count -= _OPEN
            for column in range(_OPEN):
                opened[row + column] = opened[count + column]
        elif opened[row + 1] <= source_at < opened[row + 2] and opened[row + 3] <= source_at - at <= opened[row + 4]:
            return True, count
        else:
            row += _OPEN
    return False, count


@inlined
def _failed_before(texts: Texts, failed: Ints, text: int, at: int, source_at: int) -> bool:
    """Whether the same place in the reference was tried in vain from an equal stretch of this text, as in a loop."""
    row = _FAILED * (source_at & _TRACES - 1)
    if failed[row] != source_at or failed[row + 1] < texts.offsets[text]:
        return False
    start, length = at - failed[row + 2], failed[row + 3]
    ours = Ray(texts.data, start, texts.offsets[text + 1] - start, as_int(1))
    return bool(run(ours, Ray(texts.data, failed[row + 1], length, as_int(1))) == length)


@inlined
def _note_failure(texts: Texts, failed: Ints, text: int, at: int, source_at: int, back: int, on: int) -> None:
    row, start = _FAILED * (source_at & _TRACES - 1), max(at - back - _SEEN, texts.offsets[text])
    failed[row], failed[row + 1], failed[row + 2] = source_at, start, at - start
    failed[row + 3] = min(at + on + _SEEN, texts.offsets[text + 1]) - start


@inlined
def _add_dense(path: Ints, needed: float, rule: Rule, windows: Ints, wide: Window, tight: Window, filled: int) -> int:
    """Add a try for each dense stretch of a trace, unless it is the whole. Gives the new `filled`."""
    row, full = path[0], filled + (_MOST_TRIES - 2) * WINDOW
    while row <= path[1] and filled < full:
        start, end, source_start, source_end, matched, row = dense_stretch(path, row, needed, rule)
        if matched < _DENSE_SHARE * needed or not 0 < min(end, tight[2]) - max(start, tight[1]) < tight[2] - tight[1]:
            continue
        margin = max(as_int(_ROOMY_SHARE * needed) - matched, 0)
        ours = max(start - margin, wide[1]), min(end + margin, wide[2])
        theirs = max(source_start - margin, wide[4]), min(source_end + margin, wide[5])
        for value in (wide[0], *ours, wide[3], *theirs, as_int(DENSE), matched):
            windows[filled], filled = value, filled + 1
    return filled


@step
def _extend(
    texts: Texts, reference: Texts, sizes: Ints, candidates: Ints, rule: Rule, work: _Work, windows: Ints, opened: Ints
) -> None:
    """Go on from `work.progress` until the candidates end, or `windows` or `opened` may be too small."""
    sources, traced, failed, path, room, progress = work
    turn, text, filled, open_count = progress[0] - 1, progress[1], progress[2], progress[3]
    while True:
        turn += 1
        if turn == len(candidates) or filled + _MOST_TRIES * WINDOW > len(windows) or open_count + _OPEN > len(opened):
            progress[0], progress[1], progress[2], progress[3] = turn, text, filled, open_count
            return
        soon = min(turn + _AHEAD, len(candidates) - 1)
        for line in range(-96, 160, 64):
            prefetch(reference.data, (candidates[soon] & 0xFFFFFFFF) + line)
        prefetch(texts.data, (candidates[soon] >> 32) + 64)
        prefetch(sizes, sources[soon])
        prefetch(reference.offsets, sources[soon])
        at, source_at, source = candidates[turn] >> 32, candidates[turn] & 0xFFFFFFFF, sources[turn]
        while texts.offsets[text + 1] <= at:
            text += 1
        behind, source_behind = at - texts.offsets[text], source_at - reference.offsets[source]
        slot = 2 * (source_at - behind & _TRACES - 1)
        if traced[slot] == source_at - behind and at < traced[slot + 1]:
            continue
        inside, open_count = _in_window(opened, open_count, at, source_at)
        if inside or texts.data[at] != reference.data[source_at]:
            continue
        a = Ray(texts.data, at, texts.offsets[text + 1] - at, as_int(1))
        b = Ray(reference.data, source_at, reference.offsets[source + 1] - source_at, as_int(1))
        traced[slot], traced[slot + 1] = source_at - behind, at + run(a, b)
        if _failed_before(texts, failed, text, at, source_at):
            continue
        needed = needed_size(rule, sizes[source])
        left_a, right_a, left_b, right_b, matched = trace(a, b, behind, source_behind, needed, rule, path)
        if matched < _LEAST_SHARE * needed:
            _note_failure(texts, failed, text, at, source_at, left_a, right_a)
            continue

        margin = _MARGIN + max(as_int(needed) - matched, 0)
        ours = _widened(a, left_a + margin, right_a + margin, behind)
        theirs = _widened(b, left_b + margin, right_b + margin, source_behind)
        length = ours.stop - ours.start + theirs.stop - theirs.start
        low, high = min(left_a - left_b, right_b - right_a, 0), max(left_a - left_b, right_b - right_a, 0)
        wide = (text, ours.start, ours.stop, source, theirs.start, theirs.stop, as_int(0), matched)
        tight = (
            text,
            at - left_a,
            at + right_a,
            source,
            source_at - left_b,
            source_at + right_b,
            as_int(TIGHT),
            matched,
        )
        likely = matched >= max(needed, _LIKELY * rule.threshold * (left_a + right_a + left_b + right_b) / 2)
        bounded = not likely and length <= _LONGEST_BOUNDED and high - low <= LANES
        if not bounded or _may_hold_copy(a.data, ours, b.data, theirs, (low + high) // 2, needed, rule, room):
            for column, value in enumerate(wide + tight):
                windows[filled + column] = value
            filled += WINDOW * (1 + (matched >= _SECOND_TRY_SHARE * needed))
            filled = _add_dense(path, needed, rule, windows, wide, tight, filled)
            # Text that resembles itself may hold a better alignment off this one's path. In a long window,
            # following each would take quadratic time.
            settled, stray = wide, DRIFT if ours.stop - ours.start <= _LONG else length
        else:
            _note_failure(texts, failed, text, at, source_at, left_a, right_a)
            settled, stray = tight, DRIFT
        for value in (settled[2], settled[4], settled[5], source_at - at + low - stray, source_at - at + high + stray):
            opened[open_count], open_count = value, open_count + 1


@kernel
def find_windows(texts: Texts, reference: Texts, sizes: Ints, candidates: Ints, rule: Rule) -> Ints:
    """Rows of WINDOW numbers, positions counting in the two `data` arrays, in order of text."""
    sources, progress = np.zeros(len(candidates), np.int64), np.zeros(4, np.int64)
    # The bound's state, then each side's digest between margins. Only sides under _LONGEST_BOUNDED bytes get there.
    room = np.empty(2 * (_LONGEST_BOUNDED + 2 * MARGIN + STATE), np.uint8)
    traced, failed = np.zeros(2 * _TRACES, np.int64), np.zeros(_FAILED * _TRACES, np.int64)
    work = _Work(sources, traced, failed, np.empty(PATH, np.int64), room, progress)
    find_sources(reference.offsets, candidates, sources)
    windows, opened = np.empty(64 * WINDOW, np.int64), np.empty(64, np.int64)
    while progress[0] < len(candidates):
        windows, opened = with_room(windows, progress[2] + _MOST_TRIES * WINDOW), with_room(opened, progress[3] + _OPEN)
        _extend(texts, reference, sizes, candidates, rule, work, windows, opened)
    return windows[: progress[2]]
