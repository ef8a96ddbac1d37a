"""Raw text to words: each with its row of the word table, its stem, its place, and the kind of break before it.

Words are folded as they are read, so that places and line breaks are those of the raw text. A stem is a hash of
a word's first letters, which its inflected forms share. In scripts without spaces each character is an entry, and so
is the longest known word that starts there.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from synthsieve_kernels.characters import SPACE, UNSPACED, WORD
from synthsieve_kernels.jit import inlined, step
from synthsieve_kernels.machine import _BIT, _BYTE, _LONG, _load, _operation, _splat, as_int, load8
from synthsieve_kernels.normalise import Folding, basic_folding
from synthsieve_kernels.semantic.lexicon import EMPTY_HASH, Lexicon, extend_hash, known_row, spare_row
from synthsieve_kernels.semantic.marks import COMMA, FULL_STOP, INVISIBLE, NEWLINE, STOP, mark_classes
from synthsieve_kernels.texts import Bytes, Ints, Texts, decode

NO_BREAK, CLAUSE, SENTENCE, PARAGRAPH = range(4)
WORD_SIZE = 2  # a character of a script without spaces has size 1, and a second entry 0
LONGEST_WORD = 48  # bytes; a longer run counts as several words
STEM_LETTERS = 5
WIDE_GAP = 48  # this many bytes without a word are a paragraph break

_HALF = np.uint64(32)
_NINE, _S = ord("9"), ord("s")
_LONGEST_UNSPACED = 18  # bytes
_LOWER = np.array([ord(chr(b).lower()) * (b < 128 and (chr(b).isalnum() or b == 95)) for b in range(256)], np.uint8)
_ENDS_WORD = (np.arange(256) < 0x80) & (_LOWER == 0)
_SHORT, _MEMO_BITS = 16, 14
# By a word's length, what belongs to it of its first eight bytes and of the next eight.
_HEADS, _TAILS = (np.arange(_SHORT) < np.arange(_SHORT + 1)[:, None]).astype(np.uint8).view(np.uint64).T * np.uint64(
    255
)


class Words(NamedTuple):
    """Working space for the entries of one text. `starts` are places in the texts' data."""

    rows: NDArray[np.int32]
    stems: NDArray[np.uint32]
    starts: Ints
    sizes: Bytes
    breaks: Bytes


class Tables(NamedTuple):
    """What words are read by. A row of `memo` has the two halves of a short word that has been read, and its entry."""

    slots: NDArray[np.uint64]
    classes: Bytes
    folding: Folding
    memo: NDArray[np.uint64]


def new_words(texts: Texts) -> Words:
    # An entry for each byte at most: a word has a second entry only if it has three bytes or more.
    room = np.diff(texts.offsets).max(initial=0)  # pages that no word reaches are never touched
    return Words._make(np.empty(room, kind) for kind in (np.int32, np.uint32, np.int64, np.uint8, np.uint8))


def new_tables(lexicon: Lexicon) -> Tables:
    return Tables(lexicon.slots, mark_classes(), basic_folding(), memo=np.zeros((1 << _MEMO_BITS, 3), np.uint64))


@inlined
def _hash_character(data: Bytes, at: int, table: Folding, key: np.uint64) -> np.uint64:
    point, width = decode(data, at)
    entry = np.int64(table.entries[point])
    for k in range(entry & 63 if entry else width):
        key = extend_hash(key, table.pool[(entry >> 6) + k] if entry else data[at + k])
    return key


@inlined
def _hash_word(data: Bytes, at: int, end: int, tables: Tables) -> tuple[np.uint64, np.uint64, int]:
    """Return the hash of the word that starts at data[at], that of its stem, and where it ends.

    A stem leaves out a last `s`, which marks a plural in many languages. A number's stem is all of it.
    """
    key, stem, end = EMPTY_HASH, EMPTY_HASH, min(end, at + LONGEST_WORD)
    letters = LONGEST_WORD if data[np.uint64(at)] <= _NINE else STEM_LETTERS
    while at < end:
        byte = data[np.uint64(at)]
        if _LOWER[byte]:
            key, at = extend_hash(key, _LOWER[byte]), at + 1
            stem = key if (letters > 0) & (_LOWER[byte] != _S) else stem
            letters -= 1
            continue
        if byte < 0x80:
            break
        point, width = decode(data, at)
        if tables.classes[point] != WORD and tables.classes[point] != INVISIBLE:
            break
        key, at = _hash_character(data, at, tables.folding, key), at + width
        stem = key if letters > 0 else stem
        letters -= tables.classes[point] == WORD
    return key, stem, at


@inlined
def _longest_known(data: Bytes, at: int, end: int, tables: Tables) -> tuple[np.uint64, int]:
    """Return the hash and the end of the longest known word of two characters or more at data[at]; `at` if none."""
    longest, until = EMPTY_HASH, at
    key, at = _hash_character(data, at, tables.folding, EMPTY_HASH), at + decode(data, at)[1]
    while at < end:
        key, at = _hash_character(data, at, tables.folding, key), at + decode(data, at)[1]
        if known_row(tables.slots, key):
            longest, until = key, at
    return longest, until


@inlined
def _is_abbreviation(data: Bytes, start: int, end: int) -> bool:
    """An initial, the end of `e.g.`, or a title such as `Dr.` or `Mrs.`"""
    first, length = data[start], end - start
    title = 65 <= first <= 90 and (length == 2 or (length == 3 and first == 77 and data[start + 1] == 114))
    return title or (length == 1 and first >= 65)


@inlined
def _cross_gap(data: Bytes, word: int, at: int, end: int, classes: Bytes) -> tuple[int, int]:
    """Go from the end of data[word:at] to the next word. Give its start and the kind of break between the two."""
    start, kind, stopped, lines = at, NO_BREAK, False, 0
    while at < end:
        point, width = decode(data, at)
        mark = classes[point]
        if mark in (WORD, UNSPACED):
            break
        if mark == FULL_STOP or (stopped and mark in (SPACE, NEWLINE)):
            kind = SENTENCE
        elif mark == COMMA:
            kind, stopped = max(kind, CLAUSE), False
        elif mark == STOP:
            stopped = not (point == 46 and at == start and _is_abbreviation(data, word, start))
        lines += mark == NEWLINE
        at += width
    if lines > 1 or at - start >= WIDE_GAP:
        return at, PARAGRAPH
    if lines:  # before a small letter it is likely just a wrapped line
        return at, max(kind, CLAUSE if 97 <= data[at] <= 122 else SENTENCE)
    return at, kind


@inlined
def _entry(row: int, stem: np.uint64) -> np.uint64:
    """A stem's hash is mixed once more, or the sums that the gate takes would follow its last letter."""
    return extend_hash(stem ^ stem >> _HALF, np.uint8(0)) >> _HALF << _HALF | np.uint64(row)


@inlined
def _append(words: Words, count: int, entry: np.uint64, start: int, size: int, kind: int) -> int:
    at = np.uint64(count)
    words.rows[at], words.stems[at] = np.int32(entry), entry >> _HALF
    words.starts[at], words.sizes[at], words.breaks[at] = start, size, kind
    return count + 1


@_operation(types.int64)
def _plain_letters(builder: Any, data: Any, at: Any) -> Any:
    """_plain_letters(data, at): how many of the _SHORT bytes from data[at] on are letters of ASCII, up to any other."""
    block = _load(builder, data, at, ir.VectorType(_BYTE, _SHORT))
    small, first, count = (_splat(builder, _BYTE(byte), _SHORT) for byte in (32, ord("a"), 26))
    is_other = builder.icmp_unsigned(">=", builder.sub(builder.or_(block, small), first), count)
    return builder.zext(builder.cttz(builder.bitcast(is_other, ir.IntType(_SHORT)), _BIT(0)), _LONG)


@inlined
def _read_word(data: Bytes, at: int, end: int, tables: Tables) -> tuple[np.uint64, int]:
    """Return the entry of the word that starts at data[at], and where it ends.

    Most words are short and plain, and have been read before. Those are looked up whole, with no loop over letters.
    """
    length = np.uint64(_plain_letters(data, at))
    after = at + as_int(length)
    head, tail = load8(data, at) & _HEADS[length], load8(data, at + 8) & _TAILS[length]
    slot = extend_hash(head + (tail << np.uint64(1)), np.uint8(0)) >> np.uint64(64 - _MEMO_BITS)
    is_plain = (length < _SHORT) & (after <= end) & _ENDS_WORD[data[np.uint64(after)]]
    if is_plain & (tables.memo[slot, 0] == head) & (tables.memo[slot, 1] == tail):
        return tables.memo[slot, 2], after
    key, stem, after = _hash_word(data, at, end, tables)
    entry = _entry(known_row(tables.slots, key) or spare_row(key), stem)
    if is_plain:
        tables.memo[slot, 0], tables.memo[slot, 1], tables.memo[slot, 2] = head, tail, entry
    return entry, after


@step
def read_words(data: Bytes, start: int, end: int, tables: Tables, words: Words) -> int:
    """Write the entries of the text data[start:end], and return their number."""
    count = as_int(0)
    at, kind, segmented = _cross_gap(data, start, start, end, tables.classes)[0], PARAGRAPH, start
    while at < end:
        word = at
        if data[np.uint64(at)] < 0x80 or tables.classes[decode(data, at)[0]] != UNSPACED:
            entry, at = _read_word(data, at, end, tables)
            count = _append(words, count, entry, word, as_int(WORD_SIZE), kind)
        else:
            key, at = _hash_character(data, at, tables.folding, EMPTY_HASH), at + decode(data, at)[1]
            entry = _entry(known_row(tables.slots, key) or spare_row(key), key)
            count = _append(words, count, entry, word, as_int(1), kind)
            if word >= segmented:
                key, segmented = _longest_known(data, word, min(end, word + _LONGEST_UNSPACED), tables)
                if segmented > word:
                    entry = _entry(known_row(tables.slots, key), key)
                    count = _append(words, count, entry, word, as_int(0), as_int(NO_BREAK))
        if data[np.uint64(at)] == 32 and _LOWER[data[np.uint64(at + 1)]]:
            at, kind = at + 1, NO_BREAK
        else:
            at, kind = _cross_gap(data, word, at, end, tables.classes)
    return count
