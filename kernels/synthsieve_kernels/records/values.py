"""Any of millions of values, found exactly at word boundaries in one pass.

A *token* is a run of ASCII letters and digits, or any one other character. A value's key is a hash rolled over its
tokens, and a Bloom filter holds the key of every prefix: a trie with no pointers. From each token of a text the hash
is rolled for as long as the filter knows it.

Two screens come first. Most identifiers have a *mark*, a digit or an `@`, near their start: if all do, only tokens
near a mark are tried. And a second filter holds each value's *head*, its first eight bytes; or, for a shorter value,
as many as the shortest has.
"""

from typing import Generic, NamedTuple

import numpy as np

from synthsieve_kernels.characters import WORD
from synthsieve_kernels.copies.columns import Cell, put_row
from synthsieve_kernels.copies.seeds import KEY_FACTOR, Words, is_common
from synthsieve_kernels.copies.table import bloom
from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import as_int, equal_mask, load8, range_mask, trailing_zeros
from synthsieve_kernels.texts import Bytes, Ints, Texts, decode, text_at, with_room

_ANYWHERE = 64  # the reach if some value has no mark near its start
_REACH, _SHORTEST_HEAD = range(2)  # the entries of `Values.shape`
_WHOLE = 0x5851F42D4C957F2D  # tells a whole value's entry in the filter from a prefix's


class Hit(NamedTuple, Generic[Cell]):
    """A value found in a text. Its span counts bytes of the normalised data."""

    text: Cell
    start: Cell
    end: Cell
    value: Cell  # its place in `Values.keys`


HIT = len(Hit._fields)


class Values(NamedTuple):
    keys: Ints  # sorted, then one greater than any
    prefixes: Words
    heads: Words
    shape: Ints  # the most bytes from a value's start to its first mark, and the bytes of the shortest head


def build_values(values: Texts) -> Values:
    """Return the keys and filters of these values, which are normalised and not empty."""
    shortest = int(np.diff(values.offsets).min(initial=8))
    prefixes, heads, reach = _filter_keys(values, shortest)
    keys = np.append(np.sort(text_keys(values)), np.iinfo(np.int64).max)
    return Values(keys, _filter(prefixes), _filter(heads), np.array([reach, shortest]))


def _filter(keys: Words) -> Words:
    keys.sort()
    return bloom([keys[np.diff(keys, prepend=np.uint64(0)) != 0]], keys_per_word=3)


@inlined
def _head(data: Bytes, at: int, length: int) -> np.uint64:
    beyond = np.uint64(64 - 8 * length)
    key: np.uint64 = (load8(data, at) << beyond >> beyond) * np.uint64(KEY_FACTOR)
    return key ^ key >> np.uint64(32)


@inlined
def _word_bytes(data: Bytes, at: int) -> np.uint64:
    found: np.uint64 = range_mask(data, at, 48, 10) | range_mask(data, at, 97, 26)
    return found


@inlined
def _marks(data: Bytes, at: int) -> np.uint64:
    found: np.uint64 = range_mask(data, at, 48, 10) | equal_mask(data, at, 64)
    return found


@inlined
def _mix(key: np.uint64, word: np.uint64) -> np.uint64:
    key = (key ^ word) * np.uint64(KEY_FACTOR)
    key = (key ^ key >> np.uint64(32)) * np.uint64(KEY_FACTOR)
    return key ^ key >> np.uint64(29)


@inlined
def _roll(key: np.uint64, data: Bytes, at: int, end: int) -> tuple[np.uint64, int]:
    """Take the token at data[at], or 64 bytes of it, into a key. Return the key, and where the next starts."""
    length = min(trailing_zeros(~_word_bytes(data, at)), end - at) or decode(data, at)[1]
    for done in range(0, length, 8):
        key = _mix(key + np.uint64(1), load8(data, at + done) << np.uint64(8 * max(8 - length + done, 0)))
    return key, at + length


@kernel
def text_keys(texts: Texts) -> Ints:
    """Return a hash of each text that is the same on every machine."""
    keys = np.empty(len(texts.offsets) - 1, np.int64)
    for text in range(len(keys)):
        key, at, end = np.uint64(0), texts.offsets[text], texts.offsets[text + 1]
        while at < end:
            key, at = _roll(key, texts.data, at, end)
        keys[text] = key
    return keys


@kernel
def _filter_keys(values: Texts, shortest: int) -> tuple[Words, Words, int]:
    heads = np.empty(len(values.offsets) - 1, np.uint64)
    # A key for each token, which has a byte or more, and one for each whole value.
    keys, count, reach = np.empty(len(values.data) + len(values.offsets), np.uint64), 0, 0  # mostly untouched
    for value in range(len(values.offsets) - 1):
        key, at, end = np.uint64(0), values.offsets[value], values.offsets[value + 1]
        heads[value] = _head(values.data, at, 8 if end - at >= 8 else shortest)
        mark = trailing_zeros(_marks(values.data, at))
        reach = max(reach, mark if at + mark < end else _ANYWHERE)
        while at < end:
            key, at = _roll(key, values.data, at, end)
            keys[count], count = key, count + 1
        keys[count], count = _mix(key, np.uint64(_WHOLE)), count + 1
    return keys[:count], heads, reach


@step
def _is_boundary(data: Bytes, at: int, classes: Bytes) -> bool:
    """Return whether a word may start or end at a position.

    `_` parts words, as in Markdown and file names. So does a Hangul syllable: Korean particles take no space.
    """
    before = at - 1
    while data[before] & 0xC0 == 0x80:
        before -= 1
    left, right = decode(data, before)[0], decode(data, at)[0]
    if left == 95 or right == 95 or classes[left] != WORD or classes[right] != WORD:
        return True
    return not 0x1160 <= right <= 0x11FF and (0x1100 <= left <= 0x11FF or 0x1100 <= right < 0x1160)


@inlined
def _near_marks(data: Bytes, at: int, reach: int) -> np.uint64:
    """Return which of 64 bytes have a mark at most `reach` bytes on."""
    near, later = _marks(data, at), _marks(data, at + 64)
    if near:
        spread = 1
        while spread <= reach:
            shift = min(spread, reach + 1 - spread)
            near, spread = near | near >> np.uint64(shift), spread + shift
    first = 64 + trailing_zeros(later) - reach
    return near | ~np.uint64(0) << np.uint64(first) if first < 64 else near


@step
def _next_start(texts: Texts, values: Values, text: int, block: int) -> tuple[int, int, np.uint64]:
    """Return the next text and block with tokens that may start a value, and a bit for each. At the end none is set."""
    data, reach, shortest, one = texts.data, values.shape[_REACH], values.shape[_SHORTEST_HEAD], np.uint64(1)
    while text < len(texts.offsets) - 1:
        begin, end = texts.offsets[text], texts.offsets[text + 1]
        while block < end:
            starts, known = _near_marks(data, block, reach) if reach < _ANYWHERE else ~np.uint64(0), np.uint64(0)
            if starts:
                words = _word_bytes(data, block)
                inside = words & (_word_bytes(data, block - 1) & ~np.uint64(block == begin))
                starts &= ~(inside | equal_mask(data, block, 32) | range_mask(data, block, 0x80, 64))
                starts &= ~np.uint64(0) >> np.uint64(max(block + 64 - end, 0))
            while starts:
                bit = trailing_zeros(starts)
                listed = is_common(values.heads, _head(data, block + bit, 8))
                if shortest < 8:
                    listed |= is_common(values.heads, _head(data, block + bit, shortest))
                known |= np.uint64(listed) << np.uint64(bit)
                starts &= starts - one
            if known:
                return text, block, known
            block += 64
        text, block = text + 1, end
    return text, block, np.uint64(0)


@step
def _next_value(texts: Texts, values: Values, end: int, key: np.uint64, at: int) -> tuple[np.uint64, int, int]:
    """Roll on to the end of the next whole value. Return the key, the end, and the value's place or -1."""
    while at < end:
        key, at = _roll(key, texts.data, at, end)
        if not is_common(values.prefixes, key):
            break
        if is_common(values.prefixes, _mix(key, np.uint64(_WHOLE))):
            place = text_at(values.keys, as_int(key))
            if values.keys[place] == as_int(key):
                return key, at, place
    return key, at, -1


@kernel
def find_values(texts: Texts, values: Values, classes: Bytes) -> Ints:
    """Return the hits as a flat table, by start and then by end. `classes` is the table of `characters`."""
    hits, count = np.empty(64 * HIT, np.int64), as_int(0)
    text, block, starts = _next_start(texts, values, as_int(0), texts.offsets[0])
    while starts:
        begin, end = texts.offsets[text], texts.offsets[text + 1]
        start = block + trailing_zeros(starts)
        key, at, place = _next_value(texts, values, end, np.uint64(0), start)
        while place >= 0 and (start == begin or _is_boundary(texts.data, start, classes)):
            if at == end or _is_boundary(texts.data, at, classes):
                hits = with_room(hits, (count + 1) * HIT)
                count = put_row(hits, count, Hit(text=text, start=start, end=at, value=place))
            key, at, place = _next_value(texts, values, end, key, at)
        starts &= starts - np.uint64(1)
        if not starts:
            text, block, starts = _next_start(texts, values, text, block + 64)
    return hits[: count * HIT]
