"""The cheap test: which disguises a block of 64 bytes shows signs of.

One escape can hide a short value, so one is a sign. Emphasis and spacing hide a passage only where they are too dense
for the ratio to absorb. Bit i of a mask is about the block's byte i, and `valid` marks the bytes that are in the text.
The bytes after those belong to another text, and must not count.
"""

import numpy as np

from synthsieve_kernels.disguises.spacing import JOINED_WORDS, LISTED_TOKENS, SPACED_LETTERS
from synthsieve_kernels.jit import inlined, step
from synthsieve_kernels.machine import as_int, count_ones, equal_mask, range_mask, trailing_zeros
from synthsieve_kernels.texts import Bytes

Mask = np.uint64

PERCENT, ENTITY, BACKSLASH, MISREAD, BASE64, TOKEN_LIST, SPACED, MIXED, TAG, LINK, JOINED, MARKS, GAPS = (
    1 << bit for bit in range(13)
)
FEW_ESCAPES_ONLY = 1 << 13  # the block has nothing else, so only a short value can be hidden in it
STRIDE = 48  # blocks overlap, so that a sign of up to 16 bytes lies whole in one

# Counts in a block. 17 added characters would bring the ratio down to 0.85; the rest leaves room for other edits.
_DENSE_MARKS, _DENSE_ESCAPES, _DENSE_GAPS = 10, 3, 3
_SINGLE_LETTERS = SPACED_LETTERS + 2  # they need not stand in a row
_FEW_SINGLES = 4
_SPACED_CODE = 6  # of lone marks, and as many lone letters or digits: spaced-out escapes have few letters


@inlined
def _before(mask: Mask, count: int) -> Mask:
    """Mark the bytes that stand so many before a marked one."""
    return mask >> Mask(count)


@inlined
def _after(mask: Mask) -> Mask:
    return mask << Mask(1)


@inlined
def _past_runs(starts: Mask, runs: Mask) -> Mask:
    """Mark the byte after each run that begins at one of `starts`. Adding carries a bit from its start to its end."""
    return (starts & runs) + runs & ~runs


@inlined
def _long_runs(mask: Mask) -> Mask:
    """Mark where 15 marked bytes in a row start, which is the shortest base64 and less than any joined words."""
    for shift in (1, 2, 4, 7):
        mask &= _before(mask, shift)
    return mask


@inlined
def is_plain(data: Bytes, at: int, valid: Mask) -> bool:
    """Return whether the block is ordinary English or Chinese prose. Most are; `signs_in` takes thrice as long."""
    rare = range_mask(data, at, ord("#"), 4) | range_mask(data, at, ord("*"), 2) | range_mask(data, at, ord("<"), 3)
    rare |= range_mask(data, at, ord("["), 6) | range_mask(data, at, ord("{"), 4) | range_mask(data, at, 0xC2, 0x1F)
    blanks, printed = range_mask(data, at, 0, 33) & valid, range_mask(data, at, 33, 94) & valid
    if rare & valid | _long_runs(printed) or count_ones(blanks & _before(blanks, 2)) >= _FEW_SINGLES:
        return False
    if count_ones(range_mask(data, at, ord('"'), 6) & valid) >= 2 * LISTED_TOKENS:  # both kinds of quote
        return False
    beyond_ascii = ~(blanks | printed) & valid
    if not beyond_ascii:
        return True
    markers = equal_mask(data, at, 0xE2) & _before(equal_mask(data, at, 0x96), 1)
    return not markers & valid and count_ones(blanks & _after(beyond_ascii) & _before(beyond_ascii, 1)) < _DENSE_GAPS


@inlined
def _escape_signs(data: Bytes, at: int, valid: Mask, letters: Mask, digits: Mask) -> tuple[int, int]:
    """Return the signs of escapes, and how many there are."""
    hex_digits = digits | letters & (range_mask(data, at, ord("A"), 6) | range_mask(data, at, ord("a"), 6))
    percents = equal_mask(data, at, ord("%")) & _before(hex_digits, 1) & _before(hex_digits, 2)
    names = letters | digits | equal_mask(data, at, ord("#"))
    entities = _past_runs(_after(equal_mask(data, at, ord("&"))), names) & equal_mask(data, at, ord(";")) & valid
    backslashes = equal_mask(data, at, ord("\\")) & valid
    signs = PERCENT * (percents != 0) | ENTITY * (entities != 0) | BACKSLASH * (backslashes != 0)
    return signs, count_ones(percents | entities | backslashes)


@inlined
def _markup_signs(data: Bytes, at: int, valid: Mask, letters: Mask) -> int:
    """A bare `<name>` is more often code, so a tag counts if it closes, has attributes or is a line break."""
    opens, closes, slashes = (
        equal_mask(data, at, ord("<")),
        equal_mask(data, at, ord(">")),
        equal_mask(data, at, ord("/")),
    )
    tags = opens & _before(slashes, 1) & _before(letters, 2)
    tags |= opens & _before(equal_mask(data, at, ord("b")), 1) & _before(equal_mask(data, at, ord("r")) & valid, 2)
    tags |= closes & _after(slashes | equal_mask(data, at, ord('"')))
    tags |= opens & _before(letters, 1) & _before(equal_mask(data, at, ord(" ")) & valid, 2)
    links = equal_mask(data, at, ord("]")) & _before(equal_mask(data, at, ord("(")) & valid, 1)
    return as_int(TAG * (tags & valid != 0) | LINK * (links & valid != 0))


@inlined
def _has_base64(data: Bytes, at: int, valid: Mask, alphanumeric: Mask) -> bool:
    """Six small letters in a row are rare in base64, and usual in a long word or a name in code."""
    small = range_mask(data, at, ord("a"), 26) & valid
    for shift in (1, 2, 2):
        small &= _before(small, shift)
    alphabet = (alphanumeric & ~small) | equal_mask(data, at, ord("+")) | equal_mask(data, at, ord("/"))
    return bool(_long_runs(alphabet & valid)) and count_ones(range_mask(data, at, ord("A"), 26) & valid) >= 3


@step
def _has_joined_words(data: Bytes, at: int, joints: Mask, spaces: Mask) -> bool:
    """Return whether one mark stands before several words with no space between them, but perhaps an apostrophe."""
    stops, mark, count = joints | spaces, 0, 0
    while stops and count < JOINED_WORDS:
        byte = as_int(data[at + trailing_zeros(stops)])
        if byte != ord("'"):
            mark, count = byte, (count + 1 if byte == mark else 1) * (byte > ord(" "))
        stops &= stops - Mask(1)
    return count >= JOINED_WORDS


@inlined
def _mark_signs(data: Bytes, at: int, valid: Mask, spaces: Mask, wordlike: Mask) -> int:
    """Return the signs of dense emphasis or formulas, and of WordPiece's `##`."""
    marks = equal_mask(data, at, ord("*")) | equal_mask(data, at, ord("$")) | range_mask(data, at, ord("^"), 3)
    marks |= equal_mask(data, at, ord("{")) | range_mask(data, at, ord("}"), 2)
    marks &= (_after(wordlike) | _before(wordlike, 1) | _after(_after(wordlike)) | _before(wordlike, 2)) & ~(
        equal_mask(data, at, ord("_")) & _after(wordlike) & _before(wordlike, 1)
    )
    operators = range_mask(data, at, ord("<"), 3) | equal_mask(data, at, ord("+")) | equal_mask(data, at, ord("-"))
    operators &= _after(spaces) & _before(spaces, 1) & _after(_after(~spaces))
    hashes = equal_mask(data, at, ord("#"))
    pieces = _after(spaces) & hashes & _before(hashes, 1) & _before(wordlike, 2)
    signs = MARKS * (count_ones(marks & valid) + 2 * count_ones(operators & valid) >= _DENSE_MARKS)
    return as_int(signs | GAPS * (count_ones(pieces & valid) >= 2))


@inlined
def _has_token_list(data: Bytes, at: int, valid: Mask, spaces: Mask) -> bool:
    """Return whether several gaps such as `', '` stand between quotes, which may be curly."""
    straight, leads = equal_mask(data, at, ord("'")) | equal_mask(data, at, ord('"')), equal_mask(data, at, 0xE2)
    if count_ones(straight | leads) <= LISTED_TOKENS:
        return False
    curly = leads & _before(equal_mask(data, at, 0x80), 1) & _before(range_mask(data, at, 0x98, 6), 2)
    commas = equal_mask(data, at, ord(","))
    gaps = spaces | commas | _after(commas) & (equal_mask(data, at, ord("_")) | equal_mask(data, at, ord("+")))
    starts = _after(straight) | _after(_after(_after(curly))) & commas  # with no comma, curly quotes are dialogue
    return bool(count_ones(_past_runs(starts, gaps) & (straight | curly) & valid) >= LISTED_TOKENS)


@inlined
def _alone(gaps: Mask, trailing: Mask) -> Mask:
    """Mark the first byte of each character, of up to three bytes, that stands between two gaps."""
    wide_ends = _before(trailing, 1) & (_before(gaps, 2) | (_before(trailing, 2) & _before(gaps, 3)))
    return ~gaps & _after(gaps) & (_before(gaps, 1) | wide_ends)


@inlined
def _has_spaced_letters(digits: Mask, spaces: Mask, wordlike: Mask, trailing: Mask) -> bool:
    """Return whether many characters stand alone. Digits alone are a table, and marks alone a rule."""
    singles = _alone(~wordlike, trailing)
    if count_ones(singles) < _SPACED_CODE:
        return False
    lone_marks = _alone(spaces, trailing) & ~wordlike
    return bool(count_ones(singles & ~digits) >= _SINGLE_LETTERS or count_ones(lone_marks) >= _SPACED_CODE)


@step
def _signs_beyond_ascii(data: Bytes, at: int, valid: Mask, letters: Mask, spaces: Mask) -> int:
    latin1, extended = equal_mask(data, at, 0xC3), equal_mask(data, at, 0xC4)
    # How a byte that continues a UTF-8 sequence starts, once it has been read as Latin-1 or cp1252.
    continued = equal_mask(data, at, 0xC2) | equal_mask(data, at, 0xC6) | equal_mask(data, at, 0xCB)
    continued |= equal_mask(data, at, 0xE2) | (extended & _before(range_mask(data, at, 0xA2, 0x1E), 1))
    misread = latin1 & (_before(continued & valid, 2) | _before(equal_mask(data, at, 0x83), 1))
    misread |= extended & _before(equal_mask(data, at, 0xA0), 1)  # byte-level BPE's space
    misread |= (
        equal_mask(data, at, 0xE2) & _before(equal_mask(data, at, 0x96), 1) & _before(equal_mask(data, at, 0x81), 2)
    )

    alphabets = range_mask(data, at, 0xCE, 9) | equal_mask(data, at, 0xC9)  # Greek, Cyrillic, Armenian, phonetic
    mixed = alphabets & (_after(letters) | _before(letters, 2))

    unspaced = range_mask(data, at, 0xE3, 7) | equal_mask(data, at, 0xEF)  # Chinese and Japanese
    unspaced |= equal_mask(data, at, 0xE0) & _before(range_mask(data, at, 0xB8, 4), 1)  # Thai and Lao
    gaps = unspaced & _before(spaces, 3) & _before(unspaced & valid, 4)

    signs = MISREAD * (misread & valid != 0) | MIXED * (mixed & valid != 0)
    return as_int(signs | GAPS * (count_ones(gaps & valid) >= _DENSE_GAPS))


@step
def signs_in(data: Bytes, at: int, valid: Mask) -> int:
    """Return the signs that the block at `at` shows."""
    letters = (range_mask(data, at, ord("a"), 26) | range_mask(data, at, ord("A"), 26)) & valid
    digits, beyond_ascii = range_mask(data, at, ord("0"), 10) & valid, range_mask(data, at, 0x80, 0x80) & valid
    spaces, trailing = range_mask(data, at, 0, 33) | ~valid, Mask(0)
    if beyond_ascii:
        no_break = equal_mask(data, at, 0xC2) & _before(equal_mask(data, at, 0xA0), 1)
        spaces |= no_break | _after(no_break)
        trailing = range_mask(data, at, 0x80, 0x40) & ~spaces
    wordlike = letters | digits | beyond_ascii & ~spaces
    signs = _markup_signs(data, at, valid, letters) | _mark_signs(data, at, valid, spaces, wordlike)
    signs |= BASE64 * _has_base64(data, at, valid, letters | digits)
    signs |= TOKEN_LIST * _has_token_list(data, at, valid, spaces)
    signs |= SPACED * _has_spaced_letters(digits, spaces, wordlike, trailing)
    joints = ~wordlike & ~spaces & _before(letters | (range_mask(data, at, 0xC3, 0x1F) & valid), 1)
    if count_ones(joints) >= JOINED_WORDS:
        signs |= JOINED * _has_joined_words(data, at, joints, spaces)
    if beyond_ascii:
        signs |= _signs_beyond_ascii(data, at, valid, letters, spaces)
    escapes, count = _escape_signs(data, at, valid, letters, digits)
    return signs | escapes | FEW_ESCAPES_ONLY * (signs == 0 and 0 < count < _DENSE_ESCAPES)
