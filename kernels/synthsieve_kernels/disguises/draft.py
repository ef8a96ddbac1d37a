"""A stretch of text while it is being decoded, in which each character knows the stored ones that it stands for.

A pass reads the draft from left to right and writes its result over what it has read, which is never longer. `at` is
where it reads, and `to` where it writes. It returns the new length.
"""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.jit import helper, inlined, step
from synthsieve_kernels.machine import as_int
from synthsieve_kernels.parsing.tokens import put_point
from synthsieve_kernels.texts import Bytes, Ints, decode

SPACE = 32
_SENTENCEPIECE_SPACE, _BPE_SPACE, _BPE_NEWLINE = 0x2581, 0x120, 0x10A
LOOKAHEAD = 16  # zeros that follow the text, so that a pass can look so far ahead with no test

# Invisible characters, which normalisation drops, give a reading as many code points as its stored text. The first
# stands for the rest of an escape, before the character that it spells. The second stands for dropped markup.
ESCAPE_FILLER, MARKUP_FILLER = 0xAD, 0x61C

_JSON_FILLERS = 3  # soft hyphens in a row are what is left of a `\\uXXXX`; fewer may be bytes of misread UTF-8
_START_SHIFT, _END_SHIFT, _FIELD, _PLACE = 21, 41, (1 << 21) - 1, (1 << 20) - 1
_EDITED = 1 << 61


class Draft(NamedTuple):
    """A cell holds a character, the first and the end of the stored code points that it stands for, and whether a pass
    wrote it. They share one number, so that a pass moves a character with one load and one store.

    `edits` is one number: how many changes the passes have made.
    """

    cells: Ints
    edits: Ints


@helper
def new_draft(size: int) -> Draft:
    """Return room for so many characters, of a stretch of under 2 ** 20 code points."""
    return Draft(np.empty(size + LOOKAHEAD, np.int64), np.zeros(1, np.int64))


@inlined
def point_at(draft: Draft, at: int) -> int:
    return as_int(draft.cells[np.uint64(at)] & _FIELD)


@inlined
def start_of(draft: Draft, at: int) -> int:
    """Return the first stored code point, counted from the stretch's first, that this character stands for."""
    return as_int(draft.cells[np.uint64(at)] >> _START_SHIFT & _PLACE)


@inlined
def end_of(draft: Draft, at: int) -> int:
    return as_int(draft.cells[np.uint64(at)] >> _END_SHIFT & _PLACE)


@step
def has_edits(draft: Draft, start: int, end: int) -> bool:
    """Return whether a pass wrote any of these characters."""
    found = 0
    for at in range(start, end):
        found |= draft.cells[np.uint64(at)] & _EDITED
    return found != 0


@inlined
def _write(draft: Draft, to: int, point: int, start: int, end: int) -> None:
    draft.cells[np.uint64(to)] = point | start << _START_SHIFT | end << _END_SHIFT


@step
def load(draft: Draft, data: Bytes, start: int, end: int) -> int:
    """Fill the draft from data[start:end], and return its length. A JSON escape's fillers join its character."""
    at, to, stored, fillers = start, as_int(0), 0, 0
    while at < end:
        point, width = decode(data, at)
        first = stored
        if (
            fillers
            and point != ESCAPE_FILLER
            and (fillers >= _JSON_FILLERS or last_written(draft, to - fillers) < 0x80)
        ):
            to, first = to - fillers, stored - fillers
        fillers = fillers + 1 if point == ESCAPE_FILLER else 0
        _write(draft, to, point, first, stored + 1)
        at, to, stored = at + width, to + 1, stored + 1
    draft.edits[0] = 0
    return finish(draft, to)


@inlined
def _put(out: Bytes, to: int, point: int) -> int:
    if point >= 0x80:
        return put_point(out, to, point)
    out[np.uint64(to)] = point
    return to + 1


@inlined
def _put_fillers(out: Bytes, to: int, filler: int, count: int) -> int:
    for at in range(to, to + 2 * count, 2):
        out[np.uint64(at)], out[np.uint64(at + 1)] = 0xC0 | filler >> 6, 0x80 | filler & 0x3F
    return to + 2 * count


@step
def spell(draft: Draft, length: int, out: Bytes) -> int:
    """Write the draft's characters as UTF-8, and return the number of bytes."""
    to = as_int(0)
    for at in range(length):
        to = _put(out, to, point_at(draft, at))
    return to


@step
def render(draft: Draft, first: int, after: int, out: Bytes, to: int) -> int:
    """Append these characters to out[:to], each where its stored ones end, and return the new `to`.

    It starts with the first one's stored code points, and takes at most 4 bytes for each of those that it passes.
    """
    done = start_of(draft, first)
    for at in range(first, after):
        start, end = start_of(draft, at), end_of(draft, at)
        if end > done + 1:
            to = _put_fillers(out, to, as_int(MARKUP_FILLER), start - done)
            to = _put_fillers(out, to, as_int(ESCAPE_FILLER), end - start - 1)
        to, done = _put(out, to, point_at(draft, at)), end
    return to


@inlined
def keep(draft: Draft, to: int, at: int) -> int:
    """Write the character at `at` as it is, and return the next `to`."""
    draft.cells[np.uint64(to)] = draft.cells[np.uint64(at)]
    return to + 1


@inlined
def replace(draft: Draft, to: int, start: int, end: int, point: int) -> int:
    """Write one character for those from `start` up to `end`, or none if `point` is 0. Return the next `to`."""
    draft.edits[0] += 1
    _write(draft, to, point | _EDITED, start_of(draft, start), end_of(draft, end - 1))
    return to + (point != 0)


@inlined
def finish(draft: Draft, length: int) -> int:
    """End a pass that has written so many characters, and return that number."""
    for at in range(length, length + LOOKAHEAD):
        draft.cells[at] = 0
    return length


@inlined
def last_written(draft: Draft, to: int) -> int:
    """Return the character before `to`, or a space at the start."""
    return point_at(draft, to - 1) if to > 0 else SPACE


@inlined
def is_letter(point: int) -> bool:
    """Return whether this is an ASCII letter."""
    return 0 <= (point | 32) - ord("a") < 26


@inlined
def is_digit(point: int) -> bool:
    return 0 <= point - ord("0") < 10


@inlined
def is_space(point: int) -> bool:
    return point == SPACE or 9 <= point <= 13 or point == 0xA0 or 0x2000 <= point <= 0x200A or point == 0x3000


@inlined
def is_space_marker(point: int) -> bool:
    """Return whether a tokenizer writes this for white space."""
    return point in (_SENTENCEPIECE_SPACE, _BPE_SPACE, _BPE_NEWLINE)


@inlined
def is_wordlike(point: int) -> bool:
    """Return whether this is an ASCII letter or digit, or any other character beyond ASCII but a space."""
    return is_letter(point) or is_digit(point) or (point >= 0x80 and not is_space(point))
