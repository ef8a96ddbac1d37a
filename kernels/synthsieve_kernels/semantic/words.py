"""Raw text to words: each with its row of the word table, its stem, its place, and the kind of break before it.

Words are folded as they are read, so that places and line breaks are those of the raw text. A stem is a hash of
a word's first letters, which its inflected forms share. In scripts without spaces each character is an entry, and so
is the longest known word that starts there.
"""

from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.characters import SPACE, UNSPACED, WORD
from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.normalise import Folding, basic_folding
from synthsieve_kernels.semantic.lexicon import EMPTY_HASH, Lexicon, extend_hash, known_row, spare_row
from synthsieve_kernels.semantic.marks import COMMA, FULL_STOP, INVISIBLE, NEWLINE, STOP, mark_classes
from synthsieve_kernels.texts import Bytes, Ints, Texts, decode

NO_BREAK, CLAUSE, SENTENCE, PARAGRAPH = range(4)
WORD_SIZE = 2  # a character of a script without spaces has size 1, and a second entry 0
LONGEST_WORD = 48  # bytes; a longer run counts as several words
STEM_LETTERS = 5
WIDE_GAP = 48  # this many bytes without a word are a paragraph break

# As a plain int this would be a literal type, and would compile its callee again.
(_ZERO,) = cast(list[int], list(np.array([0])))
_HALF = np.uint64(32)
_NINE, _S = ord("9"), ord("s")
_LONGEST_UNSPACED = 18  # bytes
_LOWER = np.array([ord(chr(b).lower()) * (b < 128 and (chr(b).isalnum() or b == 95)) for b in range(256)], np.uint8)


class Words(NamedTuple):
    """Text t has entries offsets[t]:offsets[t + 1]. `starts` are places in the texts' data."""

    offsets: Ints
    rows: NDArray[np.int32]
    stems: NDArray[np.uint32]
    starts: Ints
    sizes: Bytes
    breaks: Bytes


class _Tables(NamedTuple):
    slots: NDArray[np.uint64]
    classes: Bytes
    folding: Folding


def read_words(texts: Texts, lexicon: Lexicon) -> Words:
    # An entry for each byte at most: a word has a second entry only if it has three bytes or more.
    room = int(texts.offsets[-1] - texts.offsets[0]) + 1  # pages that no word reaches are never touched
    rows, starts, (sizes, breaks) = np.empty(room, np.int32), np.empty(room, np.int64), np.empty((2, room), np.uint8)
    stems = np.empty(room, np.uint32)
    words = Words(np.zeros_like(texts.offsets), rows, stems, starts, sizes, breaks)
    _read(texts, _Tables(lexicon.slots, mark_classes(), basic_folding()), words)
    count = words.offsets[-1]
    return Words(words.offsets, rows[:count], stems[:count], starts[:count], sizes[:count], breaks[:count])


@inlined
def _hash_character(data: Bytes, at: int, table: Folding, key: np.uint64) -> np.uint64:
    point, width = decode(data, at)
    entry = np.int64(table.entries[point])
    for k in range(entry & 63 if entry else width):
        key = extend_hash(key, table.pool[(entry >> 6) + k] if entry else data[at + k])
    return key


@inlined
def _hash_word(data: Bytes, at: int, end: int, tables: _Tables) -> tuple[np.uint64, np.uint64, int]:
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
def _longest_known(data: Bytes, at: int, end: int, tables: _Tables) -> tuple[np.uint64, int]:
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
def _append(words: Words, count: int, row: int, stem: np.uint64, start: int, size: int, kind: int) -> int:
    """A stem's hash is mixed once more, or the sums that the gate takes would follow its last letter."""
    at = np.uint64(count)
    words.rows[at], words.stems[at] = row, extend_hash(stem ^ stem >> _HALF, np.uint8(0)) >> _HALF
    words.starts[at], words.sizes[at], words.breaks[at] = start, size, kind
    return count + 1


@step
def _read_text(data: Bytes, start: int, end: int, tables: _Tables, words: Words, count: int) -> int:
    at, kind, segmented = _cross_gap(data, start, start, end, tables.classes)[0], PARAGRAPH, start
    while at < end:
        word = at
        point, width = decode(data, at)
        if point >= 0x80 and tables.classes[point] == UNSPACED:
            key = stem = _hash_character(data, at, tables.folding, EMPTY_HASH)
            at, size = at + width, 1
        else:
            (key, stem, at), size = _hash_word(data, at, end, tables), WORD_SIZE
        count = _append(words, count, known_row(tables.slots, key) or spare_row(key), stem, word, size, kind)
        if size < WORD_SIZE and word >= segmented:
            key, segmented = _longest_known(data, word, min(end, word + _LONGEST_UNSPACED), tables)
            if segmented > word:
                count = _append(words, count, known_row(tables.slots, key), key, word, _ZERO, _ZERO)
        if data[np.uint64(at)] == 32 and _LOWER[data[np.uint64(at + 1)]]:
            at, kind = at + 1, NO_BREAK
        else:
            at, kind = _cross_gap(data, word, at, end, tables.classes)
    return count


@kernel
def _read(texts: Texts, tables: _Tables, words: Words) -> None:
    for text in range(len(texts.offsets) - 1):
        start, end = texts.offsets[text], texts.offsets[text + 1]
        words.offsets[text + 1] = _read_text(texts.data, start, end, tables, words, words.offsets[text])
