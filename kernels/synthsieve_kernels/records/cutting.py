"""Cutting folded text into atoms, in one pass. ASCII is taken 64 bytes at a time.

A word is a run of letters, or a run of digits. Only the words that a filter knows are kept, which in a scan is few.
"""

import numpy as np

from synthsieve_kernels.characters import UNSPACED
from synthsieve_kernels.characters import WORD as LETTER
from synthsieve_kernels.copies.columns import put_row
from synthsieve_kernels.copies.seeds import Words, is_common
from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import as_int, leading_zeros, load8, range_mask, trailing_zeros
from synthsieve_kernels.records.atoms import (
    ATOM,
    CHARACTER,
    HEAD_SHIFT,
    WORD,
    Atom,
    Months,
    is_digit,
    is_letter,
    word_head,
    word_key,
)
from synthsieve_kernels.records.dates import MOST_DATES, put_dates
from synthsieve_kernels.records.numbers import MOST_NUMBERS, put_numbers, run_end
from synthsieve_kernels.texts import Bytes, Ints, decode, with_room

_BLOCK_ROOM = 64 * (1 + MOST_NUMBERS + MOST_DATES)  # atoms that can start in 64 bytes
_FIRST_HAN, _LAST_HAN = 0xE5, 0xE9  # first bytes that only Chinese characters have
_YEAR_SIGN = int.from_bytes("年".encode(), "little")
_YEAR_BYTES = 12  # of a year in Chinese numerals
_FIRST_JAMO, _FIRST_VOWEL, _LAST_JAMO = 0x1100, 0x1160, 0x11FF


@step
def _put_known(data: Bytes, start: int, end: int, kind: int, out: Ints, count: int) -> int:
    return put_row(out, count, Atom(word_key(data, start, end), start, end, kind, as_int(is_digit(data[start])), 0))


@inlined
def _put_word(data: Bytes, start: int, end: int, kind: int, known: Words, out: Ints, count: int) -> int:
    head = word_head(data, start, end)
    if not is_common(known, head << np.uint64(32) | head):
        return count
    return _put_known(data, start, end, as_int(kind), out, count)


def filter_keys(keys: Ints) -> Words:
    """Return the keys of words as the filter of known words takes them: by their heads, which are quick to compute."""
    heads = keys.astype(np.uint64) >> np.uint64(HEAD_SHIFT)
    return np.asarray(heads << np.uint64(32) | heads)


@step
def _put_readings(data: Bytes, start: int, months: Months, out: Ints, count: int) -> int:
    with_dates = put_dates(data, start, months, out, count)
    return put_numbers(data, start, with_dates > count, out, with_dates)


@step
def _word_end(data: Bytes, at: int, classes: Bytes) -> tuple[int, int]:
    """Return the end and the kind of the word at data[at]. If there is none, return the character's end and -1."""
    point, width = decode(data, at)
    if is_digit(point):
        return run_end(data, at), WORD
    if classes[point] == UNSPACED:
        return at + width, CHARACTER
    end = at + width
    if _FIRST_JAMO <= point <= _LAST_JAMO:
        while _FIRST_VOWEL <= decode(data, end)[0] <= _LAST_JAMO:
            end += 3
        return end, CHARACTER
    if not (is_letter(point) or (point >= 0x80 and classes[point] == LETTER)):
        return end, -1
    while True:
        point, width = decode(data, end)
        is_wide_letter = point >= 0x80 and classes[point] == LETTER and not _FIRST_JAMO <= point <= _LAST_JAMO
        if not (is_letter(point) or is_wide_letter):
            return end, WORD
        end += width


@step
def _cut(
    data: Bytes, at: int, stop: int, known: Words, months: Months, classes: Bytes, out: Ints, count: int
) -> tuple[int, int]:
    """Write atoms until `stop`, or until `out` is nearly full. Return the position reached, and the new count."""
    one = np.uint64(1)
    while at < stop and (count + _BLOCK_ROOM) * ATOM <= len(out):
        plain = 0  # bytes of ASCII, up to the last that is in no word
        if data[at] < 0x80:
            letters, digits = range_mask(data, at, 97, 26), range_mask(data, at, 48, 10)
            ascii_bytes = min(trailing_zeros(range_mask(data, at, 0x80, 128)), stop - at)
            plain = 64 - leading_zeros(~(letters | digits) & ~np.uint64(0) >> np.uint64(64 - ascii_bytes))
        if plain:
            starts = (letters & ~(letters << one) | digits & ~(digits << one)) & ~np.uint64(0) >> np.uint64(64 - plain)
            lasts = letters & ~(letters >> one) | digits & ~(digits >> one)
            while starts:
                start, end = at + trailing_zeros(starts), at + trailing_zeros(lasts) + 1
                count = _put_word(data, start, end, WORD, known, out, count)
                if is_digit(data[start]):
                    count = _put_readings(data, start, months, out, count)
                starts, lasts = starts & starts - one, lasts & lasts - one
            at += plain
            continue
        end, kind = (at + 3, as_int(CHARACTER)) if _FIRST_HAN <= data[at] <= _LAST_HAN else _word_end(data, at, classes)
        if kind >= 0:
            count = _put_word(data, at, end, kind, known, out, count)
        if is_digit(data[at]):
            count = _put_readings(data, at, months, out, count)
        elif load8(data, at) & np.uint64(0xFFFFFF) == np.uint64(_YEAR_SIGN) and data[at - _YEAR_BYTES] >= 0xE0:
            count = put_dates(data, at - _YEAR_BYTES, months, out, count)
        at = end
    return at, count


@kernel
def cut_atoms(data: Bytes, start: int, stop: int, known: Words, months: Months, classes: Bytes) -> Ints:
    """Return the atoms of padded data[start:stop] as a flat table. They are in order, but for a date's first word.

    `start` must be the first byte of a character.
    """
    atoms, count = np.empty((2 * _BLOCK_ROOM + (stop - start) // 16) * ATOM, np.int64), as_int(0)
    while start < stop:
        atoms = with_room(atoms, (count + _BLOCK_ROOM) * ATOM)
        start, count = _cut(data, start, stop, known, months, classes, atoms, count)
    return atoms[: count * ATOM]
