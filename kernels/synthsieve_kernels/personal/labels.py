"""Where labels such as `date of birth` stand in texts.

A label starts and ends where a word does, also within `camelCase`, in any letter case. Its words may be joined by a
space, `_`, `-`, `.`, `/`, an apostrophe or nothing. The longest label at a place wins and hides those inside it, so
`file name` can keep `name` from counting. Most words are passed over by their hash alone.
"""

import re
import string
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import as_int, equal_mask, load8, range_mask, trailing_zeros
from synthsieve_kernels.texts import Bytes, Ints, Texts

# The columns of a place. START and END are positions in the data, and NEARBY has the bits below.
TEXT, START, END, LABEL, NEARBY = range(5)

# What must stand near a label for it to be reported, as bits of which one is enough.
# After a label, a character beyond ASCII does for a digit or a capital.
ANYTHING, DIGIT_AFTER, DIGIT_BEFORE, CAPITAL_NEXT, TITLE_AND_CAPITAL = 1, 2, 4, 8, 16

_NEAR = 40  # bytes; "born in San Francisco on September 3" has its digit within them
_JOINT = ord(" ")
_JOINTS = b" _-./'"
_SYMBOLS = np.arange(256, dtype=np.uint8)
_SYMBOLS[list(string.ascii_uppercase.encode())] += 32
_SYMBOLS[list(_JOINTS)] = _JOINT
_HASHED_BYTES = 7  # of a word
_STRIDE = 64 - _HASHED_BYTES  # so that those bytes show in the block in which the word starts
_LETTER_CASE = 0x20202020202020  # the bits in which capitals differ from small letters
_MULTIPLIER, _OPENING_BITS = 0x1E3779B97F4A7C15, 15
_FIRST_WORD = re.compile(rb"[a-z]+|.[\x80-\xbf]*")


class Labels(NamedTuple):
    """A trie whose root is node 0. `ends` has the label that ends at each node, or -1, and `needs` is by label.

    openings: by the hash of a word, whether a label may start with it.
    """

    children: NDArray[np.int16]
    ends: Ints
    needs: Ints
    openings: Bytes


def build_labels(phrases: Sequence[str], needs: Sequence[int]) -> Labels:
    """Return the trie of phrases in lower case. One that starts with `-` is an option of a command."""
    edges: dict[tuple[int, int], int] = {}
    ends: dict[int, int] = {}
    spellings = [(label, spelling) for label, phrase in enumerate(phrases) for spelling in _spellings(phrase)]
    for label, spelling in spellings:
        node = 0
        for symbol in spelling.replace(b"-", b" "):
            node = edges.setdefault((node, symbol), len(edges) + 1)
        ends[node] = label
    children, end_of_node = np.zeros((len(edges) + 1, 256), np.int16), np.full(len(edges) + 1, -1)
    children[tuple(np.array([*edges], np.int64).reshape(-1, 2).T)] = [*edges.values()]
    end_of_node[[*ends]] = [*ends.values()]
    return Labels(children, end_of_node, np.array(needs, np.int64), _openings(text for _, text in spellings))


def _spellings(phrase: str) -> list[bytes]:
    first, *others = phrase.encode().split(b" ")
    return [first + b"".join(rest) for rest in product(*((word, b" " + word) for word in others))]


def _openings(spellings: Iterable[bytes]) -> Bytes:
    table = np.zeros(1 << _OPENING_BITS, np.uint8)
    for word in {_FIRST_WORD.findall(spelling)[0][:_HASHED_BYTES] for spelling in spellings}:
        table[_slot.py_func(int.from_bytes(word, "little"), len(word))] = 1  # type: ignore[attr-defined]
    return table


def find_labels(texts: Texts, labels: Labels, join_within: int = 0) -> Ints:
    """Return the places of labels, in order. One that starts under `join_within` bytes after another prolongs it."""
    # A label has a byte or more, and a new row starts a text or stands `join_within` bytes from the last.
    size = texts.offsets[-1] - texts.offsets[0]
    places = np.empty((size // (join_within + 1) + len(texts.offsets), 5), np.int64)
    return places[: _find_labels(texts, labels, join_within, places)]


@inlined
def _slot(eight_bytes: int, length: int) -> int:
    word = (eight_bytes | _LETTER_CASE) & ((1 << 8 * length) - 1)
    return (word * _MULTIPLIER >> 64 - _OPENING_BITS) & ((1 << _OPENING_BITS) - 1)


@inlined
def _capitals(data: Bytes, at: int) -> np.uint64:
    return np.uint64(range_mask(data, at, 65, 26))


@inlined
def _small_letters(data: Bytes, at: int) -> np.uint64:
    return np.uint64(range_mask(data, at, 97, 26))


@inlined
def _from_bit(bit: int) -> np.uint64:
    return np.uint64(~np.uint64(0) << np.uint64(bit) if bit < 64 else np.uint64(0))


@inlined
def _word_starts(data: Bytes, at: int, end: int) -> np.uint64:
    """Return which of the next 64 bytes start a word, an option such as `-u`, or a character beyond ASCII."""
    capitals, small = _capitals(data, at), _small_letters(data, at)
    after_capital, after_small = _capitals(data, at - 1), _small_letters(data, at - 1)
    before_small = _small_letters(data, at + 1) & ~_from_bit(end - at - 1)  # the next text has no say
    first = (small | capitals | (equal_mask(data, at, 45) & before_small)) & ~(after_capital | after_small)
    return np.uint64(first | (capitals & (after_small | before_small)) | range_mask(data, at, 0xC0, 0x40))


@inlined
def _is_capital(byte: int) -> bool:
    return 65 <= byte <= 90


@inlined
def _is_small(byte: int) -> bool:
    return 97 <= byte <= 122


@inlined
def _longest_label(data: Bytes, at: int, end: int, labels: Labels) -> tuple[int, int]:
    """Return the longest label that starts here, or -1, and where it ends."""
    node, label, label_end = as_int(0), as_int(-1), at
    while at < end:
        last = data[at]
        node = as_int(labels.children[node, _SYMBOLS[last]])
        if node == 0:
            break
        at += 1
        word_goes_on = _is_small(data[at]) or (_is_capital(data[at]) and not _is_small(last))
        if labels.ends[node] >= 0 and (at == end or last >= 0x80 or not word_goes_on):
            label, label_end = labels.ends[node], at
    return label, label_end


@inlined
def _surroundings(data: Bytes, start: int, end: int) -> int:
    """Return what stands near a label. It may look into the next text, which only lets a few more labels through."""
    near = np.uint64((1 << _NEAR) - 1)
    foreign, capitals = range_mask(data, end, 0x80, 0x80), _capitals(data, end)
    first_letter = np.uint64(1) << np.uint64(trailing_zeros(foreign | capitals | _small_letters(data, end) | ~near))
    found = ANYTHING
    if (range_mask(data, end, 48, 10) | foreign) & near:
        found |= DIGIT_AFTER
    if range_mask(data, start - _NEAR, 48, 10) & near:
        found |= DIGIT_BEFORE
    if (capitals | foreign) & first_letter:
        found |= CAPITAL_NEXT
        if _is_capital(data[start]) and _is_small(data[start + 1]):
            found |= TITLE_AND_CAPITAL
    return found


@inlined
def _word_ends(data: Bytes, at: int, starts: np.uint64) -> np.uint64:
    """Return which of the next 64 bytes are no part of the word before them."""
    return np.uint64(starts | ~(_capitals(data, at) | _small_letters(data, at) | range_mask(data, at, 0x80, 0x40)))


@step
def _labels_of_text(texts: Texts, text: int, labels: Labels, join_within: int, places: Ints, count: int) -> int:
    """Write the places of one text's labels from row `count` on, and return the new count."""
    data, first, end = texts.data, texts.offsets[text], texts.offsets[text + 1]
    used_up_to = first
    for block in range(first, end, _STRIDE):
        starts = _word_starts(data, block, end) | np.uint64(block == first)
        ends = _word_ends(data, block, starts) | _from_bit(end - block)
        starts &= ~_from_bit(min(end - block, _STRIDE))
        while starts:
            bit = trailing_zeros(starts)
            starts &= starts - np.uint64(1)
            at, length = block + bit, min(trailing_zeros(ends >> np.uint64(bit + 1)) + 1, _HASHED_BYTES)
            if not labels.openings[_slot(as_int(load8(data, at)), length)] or at < used_up_to:
                continue
            label, used_up_to = _longest_label(data, at, end, labels)
            nearby = _surroundings(data, at, used_up_to) if label >= 0 else 0
            if not nearby & labels.needs[label]:
                continue
            if not (count and places[count - 1, TEXT] == text and at - places[count - 1, END] < join_within):
                places[count, TEXT], places[count, START], places[count, LABEL] = text, at, label
                places[count, NEARBY] = nearby
                count += 1
            places[count - 1, END] = used_up_to
    return count


@kernel
def _find_labels(texts: Texts, labels: Labels, join_within: int, places: Ints) -> int:
    count = as_int(0)
    for text in range(len(texts.offsets) - 1):
        count = _labels_of_text(texts, text, labels, join_within, places, count)
    return count
