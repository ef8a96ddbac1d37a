"""Between normalised positions and code points of the original, worked out only where there is something to report.

A landmark records both for one place. Every text starts with one, and more follow each few hundred bytes, always
after a character that is not white space; folding can start again from any of them.
"""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.copies.rule import Symbols, symbol_size
from synthsieve_kernels.copies.table import find_sources
from synthsieve_kernels.jit import helper, inlined, kernel, step
from synthsieve_kernels.machine import agreement_mask, as_int, equal_mask, prefetch, range_mask, trailing_zeros
from synthsieve_kernels.normalise import SPACE, Folding, fold_character
from synthsieve_kernels.texts import Bytes, Ints, Texts, decode, text_at

_SPACING = 256  # raw bytes between landmarks, or a few more
_AHEAD = 4  # passages between a prefetch and its use
_LONGEST_FOLD = 64  # bytes; the table of folds keeps a length in 6 bits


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
def _plain_run(raw: Bytes, at: int, folded: Bytes, to: int) -> int:
    """Return how many of 64 bytes are ASCII, and stand one for one in the normalised text."""
    spaces = range_mask(raw, at, 9, 5) & equal_mask(folded, to, SPACE)
    same = agreement_mask(raw, at, folded, to) & range_mask(raw, at, 0, 128)
    return as_int(trailing_zeros(~(same | spaces | range_mask(raw, at, 65, 26))))


@inlined
def _blank_run(raw: Bytes, at: int) -> int:
    """Return how many of 64 bytes are ASCII white space."""
    return as_int(trailing_zeros(~(equal_mask(raw, at, SPACE) | range_mask(raw, at, 9, 5))))


@kernel
def find_landmarks(raw: Texts, normalised: Texts, chosen: Ints, table: Folding) -> Landmarks:
    """Return the landmarks of the chosen texts, whose numbers rise."""
    # One at each text's start, the others _SPACING bytes apart or more, and one to end with.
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
            blanks = min(_blank_run(raw.data, at), raw.offsets[text + 1] - at) if after_space else 0
            if blanks:
                at, point = at + blanks, point + blanks
                continue
            if raw.data[at] < 0x80:
                left = min(raw.offsets[text + 1] - at, normalised.offsets[text + 1] - to)
                plain = min(_plain_run(raw.data, at, normalised.data, to), left)
                plain -= plain > 1 and normalised.data[to + plain - 1] == SPACE  # so that a landmark may follow
                if plain > 0:
                    at, to, point = at + plain, to + plain, point + plain
                    after_space = normalised.data[to - 1] == SPACE
                    continue
            at, length, after_space = fold_character(raw.data, at, table, folded, as_int(0), after_space)
            to, point = to + length, point + 1
    places[count] = len(normalised.data)
    return Landmarks(places[: count + 1], raw_places[:count], points[:count])


@step
def longest_span(starts: Ints, ends: Ints) -> int:
    longest = 0
    for span in range(len(starts)):
        longest = max(longest, ends[span] - starts[span])
    return longest


@inlined
def fetch_passages(side: Side, marks: Ints, turn: int) -> None:
    """Start to fetch later landmarks, and the text of nearer ones."""
    known, last = side.landmarks, len(marks) - 1
    near, far = marks[min(turn + _AHEAD, last)], marks[min(turn + 2 * _AHEAD, last)]
    prefetch(known.normalised, far)
    prefetch(known.raw, far)
    prefetch(known.points, far)
    for line in range(0, _SPACING, 64):
        prefetch(side.raw.data, known.raw[near] + line)
        prefetch(side.normalised.data, known.normalised[near] + line)


@helper
def new_passage(size: int) -> Passage:
    """Return room for `read_passage` to read so many bytes."""
    # A symbol has a byte or more, and each end is widened by one folded character at most. The bytes of the character
    # in hand are kept behind the symbols.
    room = size + 2 * _LONGEST_FOLD
    return Passage(np.empty(room + _LONGEST_FOLD, np.int32), np.empty(room, np.int64), np.empty(room, np.int64))


@step
def read_passage(side: Side, table: Folding, mark: int, start: int, end: int, room: Passage) -> int:
    """Write normalised data[start:end], within one text, widened to whole characters of the original.

    `mark` is the landmark for `start`. Return the number of symbols.
    """
    at, to, point = side.landmarks.raw[mark], side.landmarks.normalised[mark], side.landmarks.points[mark]
    symbols, origins, sizes = room
    folded, after_space = symbols[len(origins) :].view(np.uint8), point == 0
    count = size = sizes[0] = 0
    while to < end:
        if after_space:
            blanks = _blank_run(side.raw.data, at)
            at, point = at + blanks, point + blanks
        if side.raw.data[at] < 0x80:
            plain = min(_plain_run(side.raw.data, at, side.normalised.data, to), end - to)
            skipped = min(max(start - to, 0), plain)
            data = side.normalised.data[to + skipped : to + plain]
            new_symbols, new_origins, new_sizes = symbols[count:], origins[count:], sizes[count + 1 :]
            for k in range(len(data)):
                new_symbols[k], new_origins[k], new_sizes[k] = data[k], point + skipped + k, size + k + 1
            at, to, point, count, size = at + plain, to + plain, point + plain, count + len(data), size + len(data)
            if plain:
                after_space = side.normalised.data[to - 1] == SPACE
                continue
        elif table.entries[decode(side.raw.data, at)[0]] == 0:
            symbol, width = decode(side.raw.data, at)
            at, to, after_space = at + width, to + width, False
            if to > start:
                size += symbol_size(symbol)
                symbols[count], origins[count], sizes[count + 1], count = symbol, point, size, count + 1
            point += 1
            continue
        at, length, after_space = fold_character(side.raw.data, at, table, folded, as_int(0), after_space)
        to += length
        used = 0 if to > start else length
        while used < length:
            symbol, width = decode(folded, used)
            size += symbol_size(symbol)
            symbols[count], origins[count], sizes[count + 1] = symbol, point, size
            count, used = count + 1, used + width
        point += 1
    return count


@kernel
def original_spans(side: Side, table: Folding, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Return spans of the normalised data, none of them empty, as spans of code points in their originals."""
    firsts, afters = np.empty(len(starts), np.int64), np.empty(len(starts), np.int64)
    room = new_passage(longest_span(starts, ends))
    for span in range(len(starts)):
        mark = text_at(side.landmarks.normalised, starts[span])
        count = read_passage(side, table, mark, starts[span], ends[span], room)
        firsts[span], afters[span] = room.origins[0], room.origins[count - 1] + 1
    return firsts, afters


@kernel
def normalised_positions(side: Side, table: Folding, texts: Ints, points: Ints) -> Ints:
    """Return where these code points of these texts lie in the normalised data."""
    marks, positions, folded = side.landmarks, np.empty(len(texts), np.int64), np.empty(_LONGEST_FOLD, np.uint8)
    firsts = np.zeros(len(texts), np.int64)
    for turn in range(len(texts)):
        positions[turn] = side.normalised.offsets[texts[turn]]
    find_sources(marks.normalised, positions, firsts)
    for turn in range(len(texts)):
        begin, end = side.normalised.offsets[texts[turn]], side.normalised.offsets[texts[turn] + 1]
        to = begin
        if begin < end:
            first, size = firsts[turn], side.raw.offsets[texts[turn] + 1] - side.raw.offsets[texts[turn]]
            last = first + text_at(marks.normalised[first : first + size // _SPACING + 3], end - 1)
            mark = first + text_at(marks.points[first : last + 1], points[turn])
            mark = last if marks.points[last] <= points[turn] else mark
            at, to, point = marks.raw[mark], marks.normalised[mark], marks.points[mark]
            after_space = point == 0
            while point < points[turn] and to < end:
                blanks = min(_blank_run(side.raw.data, at), points[turn] - point) if after_space else 0
                at, point = at + blanks, point + blanks
                plain = min(_plain_run(side.raw.data, at, side.normalised.data, to), points[turn] - point, end - to)
                if plain or blanks:
                    at, to, point = at + plain, to + plain, point + plain
                    after_space = not plain or side.normalised.data[to - 1] == SPACE
                    continue
                at, length, after_space = fold_character(side.raw.data, at, table, folded, as_int(0), after_space)
                to, point = to + length, point + 1
        positions[turn] = to
    return positions
