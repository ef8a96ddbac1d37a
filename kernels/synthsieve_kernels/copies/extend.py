"""From candidates to windows: follow each in both directions for as long as the texts keep falling back in step.

This only estimates where a copy may lie. It discards the stock phrases that most candidates are, and a safe
bound discards more; what is left goes to the exact ratio, with margins.
"""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.copies.rule import Rule, Symbols, has_variety, needed_size, symbol_size
from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import (
    agreement_mask,
    as_int,
    count_ones,
    equal_mask,
    leading_zeros,
    load8,
    prefetch,
    trailing_zeros,
)
from synthsieve_kernels.ratio.bound import common_subsequence
from synthsieve_kernels.texts import Bytes, Ints, Texts, decode, text_at, with_room

# A window is a row of text, start, end, reference text, reference start, reference end, and whether it is a
# second try: the one before without its margins, in which a repeat can lead difflib astray.
WINDOW = 7

_LEAST_SHARE = 0.6  # of the needed size, that a trace must seem to match
_SECOND_TRY_SHARE = 0.9
_LONE_SHARE = 0.3  # of the needed size, from which a run is followed even with no echo beside it
_DRIFT = 14
_LEAST_ECHOES = 7
_MARGIN = 36
_LONGEST_JUMP = 1024
_WIDEST = 3  # bytes of a skipped character for each of a matched one
_BOUNDED = 1024  # longer windows skip the bound, which is quadratic and would not discard them
_TRACES = 256
_OPEN = 5


class _Ray(NamedTuple):
    """Text read forwards (`sign` 1) or backwards (-1) from data[at], with `room` bytes to go."""

    data: Bytes
    at: int
    room: int
    sign: int


@inlined
def _advance(ray: _Ray, distance: int) -> _Ray:
    return _Ray(ray.data, ray.at + ray.sign * distance, ray.room - distance, ray.sign)


@inlined
def _turn(ray: _Ray, distance: int) -> _Ray:
    """The way back, from `distance` along the ray."""
    return _Ray(ray.data, ray.at + ray.sign * distance, distance, -ray.sign)


@inlined
def _run(a: _Ray, b: _Ray) -> int:
    """How many bytes agree."""
    room, length = min(a.room, b.room), 0
    while length < room:
        offset = length if a.sign > 0 else -length - 8
        differing = load8(a.data, a.at + offset) ^ load8(b.data, b.at + offset)
        if differing != 0:
            length += (trailing_zeros(differing) if a.sign > 0 else leading_zeros(differing)) >> 3
            break
        length += 8
    return min(length, room)


@inlined
def _places(a: _Ray, b: _Ray) -> np.uint64:
    """Where a's first four bytes stand in b's first 64 places: from bit 0 up if forwards, else from bit 63 down."""
    word = load8(a.data, a.at if a.sign > 0 else a.at - 4)
    at, places = b.at if b.sign > 0 else b.at - 67, ~np.uint64(0)
    for k in range(4):
        places &= equal_mask(b.data, at + k, word >> np.uint64(8 * k))
    return places


@inlined
def _convincing_run(skipped: int) -> int:
    """The further a jump, the more places there are for a chance match."""
    return 4 if skipped <= 24 else 6 if skipped <= 48 else 8 if skipped <= 128 else 12


@inlined
def _next_run(a: _Ray, b: _Ray, radius: int) -> tuple[int, int, int]:
    """The bytes to skip in a and in b, fewest in all, to reach a convincing run; and its length, 0 for none."""
    best_a, best_b, best_length = radius, radius, 0
    probe = 0
    while probe < min(radius, a.room - 3, best_a + best_b + 4):
        for block in range(0, min(radius, b.room - 3, best_a + best_b + 4), 64):
            places = _places(_advance(a, probe), _advance(b, block))
            while places:
                bit = trailing_zeros(places) if a.sign > 0 else 63 - leading_zeros(places)
                places ^= np.uint64(1) << np.uint64(bit)
                place = block + (bit if a.sign > 0 else 63 - bit)
                if place > min(b.room - 4, best_a + best_b + 4):
                    break
                behind = _run(_turn(a, probe), _turn(b, place))
                skipped = probe + place - 2 * behind
                if skipped < best_a + best_b:
                    length = behind + _run(_advance(a, probe), _advance(b, place))
                    if length >= _convincing_run(skipped):
                        best_a, best_b, best_length = probe - behind, place - behind, length
        probe += 1 if probe < 12 else 4  # far runs are long, so every fourth place meets them
    return best_a, best_b, best_length


@step
def _follow(a: _Ray, b: _Ray, matched: int, needed: float, rule: Rule) -> tuple[int, int, int]:
    """How far the texts stay in step along a and along b, and `matched` plus an estimate of what agrees there."""
    along_a = along_b = _run(a, b)
    matched += along_a
    best, fall = (along_a, along_b, matched), 0
    while True:
        affordable = max(matched, needed) * 2 * (1 - rule.threshold) / rule.threshold
        affordable *= _WIDEST if matched >= _LONE_SHARE * needed else 1
        radius = min(max(as_int(affordable), 64), _LONGEST_JUMP)
        skip_a, skip_b, length = _next_run(_advance(a, along_a), _advance(b, along_b), radius)
        if length == 0:
            return along_a, along_b, matched
        along_a, along_b = along_a + skip_a + length, along_b + skip_b + length
        matched += length + (min(skip_a, skip_b) // 2 if skip_a + skip_b <= 32 else -min(skip_a, skip_b) // 4)
        fall = max(fall + skip_a + skip_b - 2 * length, 0)
        if fall == 0:
            best = along_a, along_b, matched
        elif fall > 2 * radius:
            return best


@inlined
def _echoes(a: _Ray, b: _Ray) -> int:
    """At how many of its first 64 places a has four bytes that b has too, at most _DRIFT places away."""
    one, two, echoes = np.uint64(1), np.uint64(2), np.uint64(0)
    offset = 0 if a.sign > 0 else -64
    for shift in range(-_DRIFT, _DRIFT + 1):
        same = agreement_mask(a.data, a.at + offset, b.data, b.at + offset + shift)
        same &= same >> one
        echoes |= same & same >> two
    outside = np.uint64(max(64 - a.room, 0))
    return count_ones(echoes << outside + np.uint64(3) if a.sign > 0 else echoes >> outside) if a.room > 3 else 0


@inlined
def _trace(a: _Ray, b: _Ray, room_a: int, room_b: int, needed: float, rule: Rule) -> tuple[int, int, int, int, int]:
    """How far a candidate reaches back (within `room_a`) and on in a, the same in b, and about how much matches."""
    back_a, back_b = _Ray(a.data, a.at, room_a, -a.sign), _Ray(b.data, b.at, room_b, -b.sign)
    ahead, behind = _run(a, b), _run(back_a, back_b)
    if ahead + behind < _LONE_SHARE * needed:
        echoes = _echoes(_advance(a, ahead), _advance(b, ahead))
        if echoes + _echoes(_advance(back_a, behind), _advance(back_b, behind)) < _LEAST_ECHOES:
            return behind, ahead, behind, ahead, 0
    right_a, right_b, matched = _follow(a, b, behind, needed, rule)
    left_a, left_b, matched = _follow(back_a, back_b, matched - behind, needed, rule)
    return left_a, right_a, left_b, right_b, matched


@step
def _decode_all(data: Bytes, symbols: Symbols) -> tuple[int, int, int]:
    """Decode the characters that start in `data`. Gives their number, their size and the largest one's."""
    at = count = size = widest = 0
    while at < len(data):
        if data[at] & 0xC0 == 0x80:
            at += 1
            continue
        symbols[count], width = decode(data, at)
        size, widest = size + symbol_size(symbols[count]), max(widest, symbol_size(symbols[count]))
        at, count = at + width, count + 1
    return count, size, widest


@kernel
def _may_hold_copy(record: Bytes, source: Bytes, needed: float) -> bool:
    """False only if no two spans of these can be a copy: difflib never matches more than a common subsequence."""
    a, b = np.empty(len(record), np.int32), np.empty(len(source), np.int32)
    count_a, size_a, widest_a = _decode_all(record, a)
    count_b, size_b, widest_b = _decode_all(source, b)
    common = common_subsequence(a[:count_a], b[:count_b])
    largest = min(common * max(widest_a, widest_b), common + (size_a - count_a + size_b - count_b) / 2)
    return largest >= needed and has_variety(a[:count_a], needed)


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


@kernel
def find_windows(texts: Texts, reference: Texts, sizes: Ints, candidates: Ints, rule: Rule) -> Ints:
    """Rows of WINDOW numbers, positions counting in the two `data` arrays, in order of text."""
    windows, count = np.empty(64 * WINDOW, np.int64), 0
    open_windows, open_count = np.empty(64, np.int64), 0
    traced = np.zeros((_TRACES, 2), np.int64)  # a diagonal, and up to where it was followed
    text = 0
    for turn in range(len(candidates)):
        ahead = candidates[min(turn + 8, len(candidates) - 1)] & 0xFFFFFFFF
        for line in range(-96, 160, 64):
            prefetch(reference.data, ahead + line)
        at, source_at = candidates[turn] >> 32, candidates[turn] & 0xFFFFFFFF
        if texts.offsets[text + 1] <= at:
            text = text_at(texts.offsets, at)
        begin, end = texts.offsets[text], texts.offsets[text + 1]
        diagonal = source_at - (at - begin)
        trace = diagonal & _TRACES - 1
        if traced[trace, 0] == diagonal and at < traced[trace, 1]:
            continue
        inside, open_count = _in_window(open_windows, open_count, at, source_at)
        if inside or texts.data[at] != reference.data[source_at]:
            continue
        source = text_at(reference.offsets, source_at)
        source_begin, source_end = reference.offsets[source], reference.offsets[source + 1]
        needed = needed_size(rule, sizes[source])
        a = _Ray(texts.data, at, end - at, as_int(1))
        b = _Ray(reference.data, source_at, source_end - source_at, as_int(1))
        traced[trace, 0], traced[trace, 1] = diagonal, at + _run(a, b)
        left_a, right_a, left_b, right_b, matched = _trace(a, b, at - begin, source_at - source_begin, needed, rule)
        if matched < _LEAST_SHARE * needed:
            continue

        margin = _MARGIN + max(as_int(needed) - matched, 0)
        start, stop = max(at - left_a - margin, begin), min(at + right_a + margin, end)
        source_start = max(source_at - left_b - margin, source_begin)
        source_stop = min(source_at + right_b + margin, source_end)
        while texts.data[stop] & 0xC0 == 0x80:
            stop += 1
        while reference.data[source_stop] & 0xC0 == 0x80:
            source_stop += 1
        if stop - start > _BOUNDED or _may_hold_copy(
            texts.data[start:stop], reference.data[source_start:source_stop], needed
        ):
            windows = with_room(windows, WINDOW * (count + 2))
            open_windows = with_room(open_windows, open_count + _OPEN)
            # Text that resembles itself may hold a better alignment off this one's path. In a long window,
            # following each would take quadratic time.
            stray = _DRIFT if stop - start <= _BOUNDED else stop - start + source_stop - source_start
            low = source_at - at + min(left_a - left_b, right_b - right_a, 0) - stray
            high = source_at - at + max(left_a - left_b, right_b - right_a, 0) + stray
            for value in (stop, source_start, source_stop, low, high):
                open_windows[open_count], open_count = value, open_count + 1
            wide = (text, start, stop, source, source_start, source_stop, as_int(0))
            tight = (text, at - left_a, at + right_a, source, source_at - left_b, source_at + right_b, as_int(1))
            for column, value in enumerate(wide + tight):
                windows[WINDOW * count + column] = value
            count += 1 + (matched >= _SECOND_TRY_SHARE * needed)
    return windows[: WINDOW * count]
