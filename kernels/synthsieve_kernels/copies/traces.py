"""Following a candidate in both directions, for as long as the texts keep falling back in step.

This only estimates where a copy may lie. It discards the stock phrases that most candidates are. As in difflib,
`a` is the record's side and `b` the reference's. A *run* here is a stretch of bytes that are equal in both.
"""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.copies.paths import note_run
from synthsieve_kernels.copies.rule import Rule
from synthsieve_kernels.jit import inlined, step
from synthsieve_kernels.machine import (
    agreement_mask,
    as_int,
    count_ones,
    equal_mask,
    leading_zeros,
    load8,
    range_mask,
    trailing_zeros,
)
from synthsieve_kernels.texts import Bytes, Ints

# Tuning values, with no derivation. They trade speed against the recall that docs/benchmarks.md reports.
DRIFT = 14  # bytes by which small edits may move a copy off its diagonal
_LONE_SHARE = 0.3  # of the needed size, from which a run is followed even with no echo beside it
_LEAST_ECHOES = 7  # that a shorter run needs beside it
_HOPE = 2  # times its highest credit, that a trace may borrow
_SHORTEST_RADIUS, _LONGEST_RADIUS = 64, 1024  # bytes within which the next run is sought
_NEAR = 32  # skipped bytes, up to which a gap is taken to be an edit with some matches inside
_CLOSE_PROBES = 12  # bytes within which every place is probed; beyond them runs are long, so every fourth will do

_WIDEST = 3  # bytes of a skipped character for each of a matched one, as with Chinese amid ASCII


class Ray(NamedTuple):
    """Text read forwards (`sign` 1) or backwards (-1) from data[at], with `room` bytes to go."""

    data: Bytes
    at: int
    room: int
    sign: int


class Trace(NamedTuple):
    """The bytes that a trace reaches back and on from its candidate on each side, and about how many match."""

    back: int
    on: int
    reference_back: int
    reference_on: int
    matched: int


class _Reach(NamedTuple):
    """How far the texts stay in step in one direction, and about how many bytes match by then."""

    along_a: int
    along_b: int
    matched: int


@inlined
def _advance(ray: Ray, distance: int) -> Ray:
    return Ray(ray.data, ray.at + ray.sign * distance, ray.room - distance, ray.sign)


@inlined
def _turn(ray: Ray, distance: int) -> Ray:
    """Return the way back, from `distance` along the ray."""
    return Ray(ray.data, ray.at + ray.sign * distance, distance, -ray.sign)


@inlined
def agreeing(a: Ray, b: Ray) -> int:
    """Return how many bytes agree from the start of both rays."""
    room, length = min(a.room, b.room), 0
    while length < room:
        offset = length if a.sign > 0 else -length - 64
        differing = ~agreement_mask(a.data, a.at + offset, b.data, b.at + offset)
        length += trailing_zeros(differing) if a.sign > 0 else leading_zeros(differing)
        if differing:
            break
    return min(length, room)


@inlined
def _places(a: Ray, b: Ray) -> np.uint64:
    """Return a bit for each of b's first 64 places at which a's first four bytes stand.

    The bits count up from 0 if the rays go forwards, and else down from 63.
    """
    word = load8(a.data, a.at if a.sign > 0 else a.at - 4)
    at, places = b.at if b.sign > 0 else b.at - 67, ~np.uint64(0)
    for k in range(4):
        places &= equal_mask(b.data, at + k, word >> np.uint64(8 * k))
    return places


@inlined
def _convincing_run(skipped: int) -> int:
    """Return the length that a run needs after a jump. The further that is, the likelier is a chance match."""
    return 4 if skipped <= 24 else 6 if skipped <= 48 else 8 if skipped <= 128 else 12


@inlined
def _next_run(a: Ray, b: Ray, radius: int) -> tuple[int, int, int]:
    """Return the bytes to skip in a and in b to reach the nearest convincing run, and its length, or 0 for none."""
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
                behind = agreeing(_turn(a, probe), _turn(b, place))
                skipped = probe + place - 2 * behind
                if skipped < best_a + best_b:
                    length = behind + agreeing(_advance(a, probe), _advance(b, place))
                    if length >= _convincing_run(skipped):
                        best_a, best_b, best_length = probe - behind, place - behind, length
        probe += 1 if probe < _CLOSE_PROBES else 4
    return best_a, best_b, best_length


@inlined
def _has_wide(ray: Ray) -> bool:
    """Return whether the ray's first 64 bytes hold more than ASCII."""
    wide = range_mask(ray.data, ray.at if ray.sign > 0 else ray.at - 64, 0x80, 128)
    return bool((trailing_zeros(wide) if ray.sign > 0 else leading_zeros(wide)) < min(ray.room, 64))


@step
def _follow(a: Ray, b: Ray, matched: int, credit: float, needed: float, rule: Rule, path: Ints) -> tuple[_Reach, float]:
    """Jump from run to run, noting each in `path`. Return the reach, on top of `matched`, and the highest credit.

    `credit` is how many more characters might be skipped within the threshold, by a hopeful count. The trace ends
    when it is deep in debt: whatever could repay that is a copy by itself, and has candidates of its own.
    """
    rate = 2 * (1 - rule.threshold) / rule.threshold  # skipped bytes that a matched one pays for
    along_a = along_b = agreeing(a, b)
    matched, credit = matched + along_a, credit + rate * along_a
    best, most, fall = _Reach(along_a, along_b, matched), credit, 0
    runs, length = as_int(0), along_a
    while True:
        on_a, on_b = _advance(a, along_a), _advance(b, along_b)
        note_run(path, runs, a.sign, on_a.at - a.sign * length, on_b.at - a.sign * length, length)
        runs += 1
        width = _WIDEST if _has_wide(on_a) or _has_wide(on_b) else 1
        far = max(credit + _HOPE * most, width * rate * needed) if matched >= _LONE_SHARE * needed else rate * needed
        radius = min(max(as_int(far), _SHORTEST_RADIUS), _LONGEST_RADIUS)
        skip_a, skip_b, length = _next_run(on_a, on_b, radius)
        both, near = min(skip_a, skip_b), skip_a + skip_b <= _NEAR
        unmatched = skip_a + skip_b - (1.5 if near else 1.0) * both
        credit += rate * (length + (skip_a + skip_b - unmatched) / 2) - unmatched / width
        if length == 0 or credit + _HOPE * most < -rate * needed:
            return _Reach(along_a, along_b, matched), most
        along_a, along_b = along_a + skip_a + length, along_b + skip_b + length
        matched += length + (both // 2 if near else -both // 4)
        most, fall = max(most, credit), max(fall + skip_a + skip_b - 2 * length, 0)
        if fall == 0:
            best = _Reach(along_a, along_b, matched)
        elif fall > 2 * radius:
            return best, most


@inlined
def _echoes(a: Ray, b: Ray) -> int:
    """Return at how many of its first 64 places a has four bytes that b has too, at most DRIFT places away."""
    one, two, echoes = np.uint64(1), np.uint64(2), np.uint64(0)
    offset = 0 if a.sign > 0 else -64
    for shift in range(-DRIFT, DRIFT + 1):
        same = agreement_mask(a.data, a.at + offset, b.data, b.at + offset + shift)
        same &= same >> one
        echoes |= same & same >> two
    outside = np.uint64(max(64 - a.room, 0))
    return count_ones(echoes << outside + np.uint64(3) if a.sign > 0 else echoes >> outside) if a.room > 3 else 0


@inlined
def trace(a: Ray, b: Ray, room_a: int, room_b: int, needed: float, rule: Rule, path: Ints) -> Trace:
    """Follow a candidate forwards along the rays, then back through the `room_a` and `room_b` bytes behind them.

    Return how far it reaches. A short run with little likeness beside it is not followed, and matches nothing.
    """
    back_a, back_b = Ray(a.data, a.at, room_a, -a.sign), Ray(b.data, b.at, room_b, -b.sign)
    ahead, behind = agreeing(a, b), agreeing(back_a, back_b)
    if ahead + behind < _LONE_SHARE * needed:
        echoes = _echoes(_advance(a, ahead), _advance(b, ahead))
        echoes += _echoes(_advance(back_a, behind), _advance(back_b, behind))
        if echoes < max(_LEAST_ECHOES, _LONE_SHARE * needed - ahead - behind):
            return Trace(back=behind, on=ahead, reference_back=behind, reference_on=ahead, matched=as_int(0))
    credit = behind * 2 * (1 - rule.threshold) / rule.threshold
    on, most = _follow(a, b, behind, credit, needed, rule, path)
    back, _ = _follow(back_a, back_b, on.matched - behind, most - credit, needed, rule, path)
    return Trace(
        back=back.along_a, on=on.along_a, reference_back=back.along_b, reference_on=on.along_b, matched=back.matched
    )
