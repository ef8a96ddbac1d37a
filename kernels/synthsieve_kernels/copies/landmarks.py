"""Between normalised positions and code points of the original, worked out only where there is something to report.

A landmark records both for one place. Every text starts with one, and more follow each few hundred bytes, always
after a character that is not white space; folding can start again from any of them.
"""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.copies.rule import Symbols, symbol_size
from synthsieve_kernels.jit import helper, inlined, kernel
from synthsieve_kernels.machine import as_int, load8
from synthsieve_kernels.normalise import SPACE, Folding, fold_character
from synthsieve_kernels.texts import Ints, Texts, decode, text_at

_SPACING = 256
_LONGEST_FOLD = 64


class Landmarks(NamedTuple):
    """Rising positions in the normalised and the raw data, and the code point's number in its text.

    `normalised` has one entry more, past every position, as the offsets of a `Texts` do.
    """

    normalised: Ints
    raw: Ints
    points: Ints


class Side(NamedTuple):
    """The records or the reference, in both forms."""

    raw: Texts
    normalised: Texts
    landmarks: Landmarks


class Passage(NamedTuple):
    """Normalised code points, the number of the original code point behind each, and running sizes from 0."""

    symbols: Symbols
    origins: Ints
    sizes: Ints


@inlined
def _fold_one_to_one(raw: np.uint64, folded: np.uint64) -> bool:
    """Whether eight bytes are ASCII, and stand in the normalised text with no change but of case."""
    case_bits = folded >> np.uint64(1) & np.uint64(0x2020202020202020)
    return bool((raw ^ folded) & ~case_bits | raw & np.uint64(0x8080808080808080) == 0)


@kernel
def find_landmarks(raw: Texts, normalised: Texts, chosen: Ints, table: Folding) -> Landmarks:
    """Landmarks for the chosen texts, whose numbers rise."""
    room = len(chosen) + len(raw.data) // _SPACING + 1
    places, raw_places, points = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room, np.int64)
    folded, count = np.empty(_LONGEST_FOLD, np.uint8), 0
    for text in chosen:
        at, to, point, after_space = raw.offsets[text], normalised.offsets[text], 0, True
        due = at
        while at < raw.offsets[text + 1]:
            if at >= due and (point == 0 or not after_space):
                places[count], raw_places[count], points[count] = to, at, point
                count, due = count + 1, at + _SPACING
            left = min(raw.offsets[text + 1] - at, normalised.offsets[text + 1] - to)
            if left >= 8 and _fold_one_to_one(load8(raw.data, at), load8(normalised.data, to)):
                at, to, point, after_space = at + 8, to + 8, point + 8, raw.data[at + 7] == SPACE
                continue
            at, length, after_space = fold_character(raw.data, at, table, folded, as_int(0), after_space)
            to, point = to + length, point + 1
    places[count] = len(normalised.data)
    return Landmarks(places[: count + 1], raw_places[:count], points[:count])


@helper
def read_passage(side: Side, table: Folding, start: int, end: int) -> Passage:
    """Normalised data[start:end], within one text, widened to whole characters of the original."""
    mark = text_at(side.landmarks.normalised, start)
    at, to, point = side.landmarks.raw[mark], side.landmarks.normalised[mark], side.landmarks.points[mark]
    room = end - start + 2 * _LONGEST_FOLD
    symbols, origins, sizes = np.empty(room, np.int32), np.empty(room, np.int64), np.empty(room, np.int64)
    folded, after_space = np.empty(_LONGEST_FOLD, np.uint8), point == 0
    count = sizes[0] = 0
    while to < end:
        at, length, after_space = fold_character(side.raw.data, at, table, folded, as_int(0), after_space)
        to += length
        used = 0 if to > start else length
        while used < length:
            symbol, width = decode(folded, used)
            symbols[count], origins[count], sizes[count + 1] = symbol, point, sizes[count] + symbol_size(symbol)
            count, used = count + 1, used + width
        point += 1
    return Passage(symbols[:count], origins[:count], sizes[: count + 1])


@kernel
def original_spans(side: Side, table: Folding, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Spans of the normalised data, none of them empty, as spans of code points in their originals."""
    firsts, afters = np.empty(len(starts), np.int64), np.empty(len(starts), np.int64)
    for span in range(len(starts)):
        origins = read_passage(side, table, starts[span], ends[span]).origins
        firsts[span], afters[span] = origins[0], origins[-1] + 1
    return firsts, afters


@kernel
def normalised_positions(side: Side, table: Folding, texts: Ints, points: Ints) -> Ints:
    """Where these code points of these texts lie in the normalised data."""
    marks, positions, folded = side.landmarks, np.empty(len(texts), np.int64), np.empty(_LONGEST_FOLD, np.uint8)
    for turn in range(len(texts)):
        begin, end = side.normalised.offsets[texts[turn]], side.normalised.offsets[texts[turn] + 1]
        to = begin
        if begin < end:
            first, last = text_at(marks.normalised, begin), text_at(marks.normalised, end - 1)
            mark = first + text_at(marks.points[first : last + 1], points[turn])
            mark = last if marks.points[last] <= points[turn] else mark
            at, to, point = marks.raw[mark], marks.normalised[mark], marks.points[mark]
            after_space = point == 0
            while point < points[turn] and to < end:
                at, length, after_space = fold_character(side.raw.data, at, table, folded, as_int(0), after_space)
                to, point = to + length, point + 1
        positions[turn] = to
    return positions
