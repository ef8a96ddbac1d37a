"""Code as a string of symbols, one for each token.

Comments, docstrings, imports and layout give no tokens, and nor does prose around the code. The text may be broken or
cut anywhere: a quote or a comment that is never closed is read as if it had not been opened.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.code.lexicon import (
    BUILT_IN,
    CALL,
    FIRST_DIGIT,
    FIRST_LIBRARY_WORD,
    FIRST_LITERAL,
    IGNORED,
    IMPORTING,
    LIBRARY_WORDS,
    LITERALS,
    MODIFIER,
    NAME,
    PLAIN_DIGITS,
    UNKNOWN,
    Lexicon,
    hash_on,
    slot_of,
)
from synthsieve_kernels.copies.seeds import first_bits
from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import as_int, equal_mask, range_mask, trailing_zeros
from synthsieve_kernels.texts import PADDING, Bytes, Ints, Texts

Spellings = NDArray[np.uint16]
Places = NDArray[np.uint32]

_NEWLINE, _SPACE, _QUOTE, _APOSTROPHE, _HASH, _SLASH, _STAR, _BACKSLASH, _DOT, _ZERO = b"\n \"'#/*\\.0"
_ROUND, _CLOSING_ROUND, _SQUARE, _CURLY, _SEMICOLON, _COLON, _BACKTICK = b"()[{;:`"
_IN_WORD = np.array([chr(byte).isalnum() or chr(byte) == "_" or byte > 127 for byte in range(256)])

_PROSE_NAMES = 3  # names in a row, with only spaces between, which no usual language has
_PROSE_TOKENS = 16  # that are taken back before them, at most, since code may stand on the same line
_LONGEST_QUOTE = 1 << 10  # bytes searched for the end of a literal, so that time stays linear
_SPELLINGS = 65521  # a prime


class Tokens(NamedTuple):
    """Token t has the symbol `symbols.data[t]`, and a hash of how it is spelt. Its ends count bytes of its text."""

    symbols: Texts
    spellings: Spellings
    starts: Places
    ends: Places


@kernel
def may_hold_code(texts: Texts) -> NDArray[np.bool_]:
    """Return whether each text has a bracket straight after a word, or a line that ends in `{`, as all code has."""
    data, offsets = texts
    found = np.zeros(len(offsets) - 1, np.bool_)
    for text in range(len(found)):
        last = offsets[text + 1] - 1
        for block in range(offsets[text], last, 64):
            in_word = (
                range_mask(data, block, 97, 26) | range_mask(data, block, 65, 26) | range_mask(data, block, 48, 10)
            )
            brackets = in_word & (equal_mask(data, block + 1, _ROUND) | equal_mask(data, block + 1, _SQUARE))
            blocks = equal_mask(data, block, _CURLY) & range_mask(data, block + 1, _NEWLINE, 4)
            if (brackets | blocks) & first_bits(last - block):
                found[text] = True
                break
    return found


@step
def _next_byte(data: Bytes, at: int, end: int, byte: int) -> int:
    """Return the first position of a byte in data[at:end], or `end`."""
    while at < end and data[at] != byte:
        at += as_int(trailing_zeros(equal_mask(data, at, byte)))
    return min(at, end)


@step
def _end_of_prose(data: Bytes, at: int, end: int) -> int:
    """Return the next place where code may follow prose: a line feed, a colon, a semicolon or a backtick."""
    ahead = 64
    while at < end and ahead == 64:
        stops = equal_mask(data, at, _NEWLINE) | range_mask(data, at, _COLON, 2) | equal_mask(data, at, _BACKTICK)
        ahead = as_int(trailing_zeros(stops))
        at += ahead
    return min(at, end)


@step
def _past_block(data: Bytes, at: int, end: int, first: int, rest: int, width: int) -> int:
    """Return the position after the mark that closes a docstring or a comment, or 0. It is `first`, then `rest`."""
    at = _next_byte(data, at, end, first)
    while at + width <= end:
        if data[at + 1] == rest and data[at + width - 1] == rest:
            return at + width
        at = _next_byte(data, at + 1, end, first)
    return 0


@step
def _literal(data: Bytes, start: int, end: int) -> tuple[int, int]:
    """Return the position after the quoted text that opens at `start`, or 0, and a hash of what it holds."""
    at, spelling = start + 1, as_int(1)
    while at < min(end, start + _LONGEST_QUOTE) and data[at] != _NEWLINE:
        if data[at] == data[start]:
            return at + 1, spelling
        at += data[at] == _BACKSLASH
        at, spelling = at + 1, hash_on(spelling, as_int(data[at]))
    return 0, 0


@inlined
def _word(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """Return the position after the word that starts at `at`, and its hash."""
    spelling = as_int(0)
    while at < end and _IN_WORD[data[at]]:
        at, spelling = at + 1, hash_on(spelling, as_int(data[at]))
    return at, spelling


@step
def _precedes_name(data: Bytes, at: int, end: int, lexicon: Lexicon) -> bool:
    """Return whether a space follows, and then a word that is no keyword. So `val` is a name in `for val in`."""
    after, spelling = _word(data, at + 1, end)
    return data[at] == _SPACE and after > at + 1 and lexicon.words[slot_of(lexicon.word_hashes, spelling)] < 0


@inlined
def _word_meaning(
    data: Bytes, start: int, after: int, end: int, spelling: int, is_member: bool, lexicon: Lexicon
) -> int:
    """Return a word's or a number's place in the symbols, or IGNORED or IMPORTING."""
    digit = as_int(data[start]) - _ZERO
    if 0 <= digit <= 9:
        is_plain = after == start + 1 and digit < PLAIN_DIGITS
        return FIRST_DIGIT + digit if is_plain else FIRST_LITERAL + spelling % LITERALS
    meaning, is_called = lexicon.words[slot_of(lexicon.word_hashes, spelling)], after < end and data[after] == _ROUND
    if is_called and (meaning == BUILT_IN or is_member):
        return FIRST_LIBRARY_WORD + spelling % LIBRARY_WORDS
    if meaning == MODIFIER and _precedes_name(data, after, end, lexicon):
        return IGNORED
    if meaning in (UNKNOWN, BUILT_IN, MODIFIER):
        return CALL if is_called else NAME
    return as_int(meaning)


@step
def _cut(data: Bytes, origin: int, end: int, lexicon: Lexicon, tokens: Tokens, count: int) -> int:
    """Append the tokens of data[origin:end], and return the new count."""
    at, line_first, names_in_row, last_mark = origin, count, 0, as_int(_NEWLINE)
    has_braces = False  # and so `//` opens a comment; in Python it divides
    comments_close = True
    while at < end:
        start, byte, following = at, as_int(data[at]), as_int(data[at + 1]) if at + 1 < end else 0
        meaning, spelling, at = as_int(IGNORED), as_int(0), at + 1
        if byte == _NEWLINE:
            has_braces = last_mark != _COLON and (has_braces or last_mark == _SEMICOLON)
            line_first, names_in_row, last_mark = count, 0, byte
            continue
        if byte <= _SPACE:
            continue
        if _IN_WORD[byte]:
            at, spelling = _word(data, start, end)
            meaning = _word_meaning(data, start, at, end, spelling, last_mark == _DOT, lexicon)
            if meaning == IMPORTING and last_mark == _NEWLINE:
                at = _next_byte(data, at, end, as_int(_NEWLINE))
                continue
            meaning = NAME if meaning == IMPORTING else meaning
        elif byte in (_QUOTE, _APOSTROPHE):
            if following == byte and at + 1 < end and data[at + 1] == byte:
                at = max(_past_block(data, start + 3, end, byte, byte, as_int(3)), start + 3)
            else:
                after, spelling = _literal(data, start, end)
                if after:
                    at, meaning = after, FIRST_LITERAL + spelling % LITERALS
        elif byte == _SLASH and following == _STAR and comments_close:
            after = _past_block(data, start + 2, end, as_int(_STAR), as_int(_SLASH), as_int(2))
            at, comments_close = max(after, at), after > 0
            continue
        elif byte == _HASH or (byte == following == _SLASH and (has_braces or last_mark in (_NEWLINE, _SEMICOLON))):
            at = _next_byte(data, at, end, as_int(_NEWLINE))
            continue
        else:
            has_braces |= byte == _CURLY and (last_mark == _CLOSING_ROUND or _IN_WORD[last_mark])
            meaning = lexicon.marks[byte]

        last_mark = byte
        names_in_row = names_in_row + 1 if meaning == NAME else 0
        if names_in_row >= _PROSE_NAMES:
            line_first = count = max(line_first, count - _PROSE_TOKENS)
            at = _end_of_prose(data, at, end)
        elif meaning != IGNORED:
            tokens.symbols.data[count], tokens.spellings[count] = lexicon.symbols[meaning], spelling % _SPELLINGS
            tokens.starts[count], tokens.ends[count] = start - origin, at - origin
            count += 1
    return count


@kernel
def tokens_of(texts: Texts, chosen: Ints, lexicon: Lexicon) -> Tokens:
    """Return the tokens of the chosen texts. Text i of the symbols is that of `chosen[i]`."""
    room = 2 * PADDING  # and a token for each byte at most
    for text in chosen:
        room += texts.offsets[text + 1] - texts.offsets[text]
    data, offsets = np.empty(room, np.uint8), np.empty(len(chosen) + 1, np.int64)
    spellings, starts, ends = np.empty(room, np.uint16), np.empty(room, np.uint32), np.empty(room, np.uint32)
    tokens, count = Tokens(Texts(data, offsets), spellings, starts, ends), as_int(PADDING)
    for turn, text in enumerate(chosen):
        offsets[turn] = count
        count = _cut(texts.data, texts.offsets[text], texts.offsets[text + 1], lexicon, tokens, count)
    offsets[-1] = count
    for at in range(PADDING):
        data[at] = data[count + at] = 0
        spellings[at] = starts[at] = ends[at] = 0
    return Tokens(Texts(data[: count + PADDING], offsets), spellings[:count], starts[:count], ends[:count])


def in_code_points(texts: Texts, text_numbers: Ints, offsets: Places) -> Ints:
    """Return offsets that count bytes of these texts as counts of code points."""
    continuations = np.flatnonzero(texts.data & 0xC0 == 0x80)
    origins = texts.offsets[text_numbers]
    return np.asarray(offsets - (continuations.searchsorted(origins + offsets) - continuations.searchsorted(origins)))
