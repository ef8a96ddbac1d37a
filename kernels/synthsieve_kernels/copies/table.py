"""The reference's seeds, laid out for lookup.

The top half of a key gives its *code*: a bucket number, then a tag from 1 to 255. A bucket is one cache line: the
number of its first posting in 4 bytes, then a tag for each of its postings in rising order, then zeros. So one
read and one wide comparison find a code's postings, side by side.
"""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.copies.rule import LONGEST_PERIOD, draws_lines
from synthsieve_kernels.copies.seeds import (
    CHUNK,
    GRAM,
    LADDER,
    Numbers,
    Words,
    filter_place,
    find_anchors,
    find_keys,
    is_common,
    lengthen,
    new_seeds,
)
from synthsieve_kernels.copies.skeleton import skeleton_of
from synthsieve_kernels.jit import inlined, kernel
from synthsieve_kernels.machine import as_int, load8, store8
from synthsieve_kernels.texts import Bytes, Ints, Texts, text_at

LINE = 64
HEADER = 4
MOST_POSTINGS = 8
SUFFICIENT = 1 << 31  # set in a posting that makes a candidate with no second vote
MOST_BYTES = 1 << 30
CONTEXT = 64  # about how far the longest key reaches in the whole text
HOLDERS_BLOCK = 32

_SEEDS_PER_BUCKET = 28  # with room for 60, hardly any bucket overflows
_MOST_BUCKETS = 1 << 24
_RARE = 6  # a gram in more distinct contexts than this is common
_COPIES = 4  # anchors kept of those that share a context, each in another text
_SHORT = 96  # a copy of a text this short may hold only one seed
_COVERED = 143  # under this size, a share of a text is a copy though it is less than `min_match`
_RESTING_RUNGS = (16, 30)  # a third of the common grams stay there, so that a template keeps seeds of its own
_REPEAT, _SURPLUS, _IN_SHORT_TEXT = 1, 2, 4
_POSITION = SUFFICIENT - 1


class SeedTable(NamedTuple):
    """common: Bloom filter of the keys that must grow. postings: positions in the reference."""

    common: Words
    buckets: Bytes
    postings: Numbers


@inlined
def code_of(key: np.uint64, buckets: int) -> int:
    code = as_int((key >> np.uint64(32)) * np.uint64(buckets) >> np.uint64(24))
    return code + (code & 255 == 0)


def build_table(whole: Texts, sizes: Ints) -> tuple[SeedTable, Numbers]:
    """Also gives, for each HOLDERS_BLOCK bytes, how many texts hold the CONTEXT bytes that start there."""
    texts, places = skeleton_of(whole)
    anchors, _ = _all_seeds(texts, _bloom([]))
    marks = np.zeros(len(texts.data), np.uint8)
    holders = np.ones(len(whole.data) // HOLDERS_BLOCK + 1, np.uint32)
    contexts = _gram_keys(texts, anchors, LADDER[-1])
    contexts &= ~np.uint64(_POSITION)
    contexts |= anchors
    contexts.sort()
    _mark_repeats(texts.offsets, sizes, contexts, marks, places, holders)
    del contexts
    _mark_filler(texts.data, anchors, marks)
    common = _common_grams(texts, anchors[marks[anchors] & _REPEAT == 0])

    buckets = min(int(np.count_nonzero(marks[anchors] & _SURPLUS == 0)) // _SEEDS_PER_BUCKET + 1024, _MOST_BUCKETS)
    anchors, entries = _all_seeds(texts, common)
    entries = entries[: _pack_entries(anchors, entries, marks, buckets)]
    entries.sort()
    table = SeedTable(common, np.zeros(buckets * LINE, np.uint8), np.zeros(len(entries) + 1, np.uint32))
    return table._replace(postings=table.postings[: _lay_out(entries, marks, places, table) + 1]), holders


def _common_grams(texts: Texts, climbing: Numbers) -> Words:
    """Repeats are left out of the count: a document that stands 100 times keeps its short seeds."""
    found = []
    for length in LADDER[:-1]:
        keys = _gram_keys(texts, climbing, length)
        ordered = np.sort(keys)
        common = ordered[_RARE:][ordered[_RARE:] == ordered[: max(len(ordered) - _RARE, 0)]]
        common = common[np.diff(common, prepend=np.uint64(0)) != 0]
        found.append(common[(common >> 12) % 3 != 0] if length in _RESTING_RUNGS else common)
        climbing = climbing[_in_filter(_bloom(found[-1:]), keys)]
    return _bloom(found)


def _bloom(key_sets: list[Words]) -> Words:
    words = np.zeros(sum(map(len, key_sets)) // 5 + 512, np.uint64)
    for keys in key_sets:
        _add_to_filter(words, keys)
    return words


@kernel
def _add_to_filter(words: Words, keys: Words) -> None:
    for key in keys:
        word, bits = filter_place(len(words), key)
        words[word] |= bits


@kernel
def _in_filter(words: Words, keys: Words) -> np.typing.NDArray[np.bool_]:
    found = np.empty(len(keys), np.bool_)
    for i in range(len(keys)):
        found[i] = is_common(words, keys[i])
    return found


def _all_seeds(texts: Texts, common: Words) -> tuple[Numbers, Words]:
    anchors, keys = np.empty(len(texts.data), np.uint32), np.empty(len(texts.data), np.uint64)  # mostly untouched
    count = _seed(texts, common, anchors, keys)
    return anchors[:count], keys[:count]


@kernel
def _seed(texts: Texts, common: Words, anchors: Numbers, keys: Words) -> int:
    seeds, total = new_seeds(), 0
    for start in range(texts.offsets[0], texts.offsets[-1], CHUNK):
        count = find_anchors(texts, start, min(start + CHUNK, texts.offsets[-1]), seeds)
        find_keys(texts.data, common, seeds, count)
        for seed in range(count):
            anchors[total + seed], keys[total + seed] = seeds.at[seed], seeds.keys[seed]
        total += count
    return total


@kernel
def _gram_keys(texts: Texts, anchors: Numbers, longest: int) -> Words:
    """The keys of rising anchors at one rung, or at the highest below it that fits in their text."""
    keys, text = np.empty(len(anchors), np.uint64), 0
    for i in range(len(anchors)):
        at = anchors[i]
        while texts.offsets[text + 1] <= at:
            text += 1
        key, room = np.uint64(0), min(texts.offsets[text + 1] - at, longest)
        for length in LADDER:
            if length > room:
                break
            key = lengthen(key, texts.data, at + length)
        keys[i] = key
    return keys


@kernel
def _mark_repeats(offsets: Ints, sizes: Ints, contexts: Words, marks: Bytes, places: Numbers, holders: Numbers) -> None:
    """`contexts` is sorted, and each holds a context's hash above a position."""
    for text in range(len(sizes)):
        if sizes[text] <= _SHORT:
            for at in range(offsets[text], offsets[text + 1]):
                marks[at] = _IN_SHORT_TEXT
    first = 0
    for end in range(1, len(contexts) + 1):
        if end < len(contexts) and as_int(contexts[end] ^ contexts[first]) >> 31 == 0:
            continue
        if end - first > 1:
            holding, text_end, shortest, shortest_at = 0, 0, _COVERED, 0
            for i in range(first, end):
                at = as_int(contexts[i]) & _POSITION
                new_text = at >= text_end
                if new_text:
                    text = text_at(offsets, at)
                    holding, text_end = holding + 1, offsets[text + 1]
                    if sizes[text] < shortest:
                        shortest, shortest_at = sizes[text], at
                marks[at] |= _REPEAT * (i > first) | _SURPLUS * (holding > _COPIES or not new_text)
            marks[shortest_at] &= _IN_SHORT_TEXT  # less of it makes a copy than of any other holder
            for i in range(first, end):
                block = places[as_int(contexts[i]) & _POSITION] // HOLDERS_BLOCK
                holders[block] = max(holders[block], holding)
        first = end


@kernel
def _mark_filler(data: Bytes, anchors: Numbers, marks: Bytes) -> None:
    """Filler is no evidence, so it gets no seeds: they would only make candidates by the million."""
    for at in anchors:
        gram, repeats, drawn = load8(data, at), 0, 0
        for shift in range(-LONGEST_PERIOD, LONGEST_PERIOD + 1):
            repeats += load8(data, at + shift) == gram
        while drawn < GRAM and draws_lines(as_int(data[at + drawn])):
            drawn += 1
        marks[at] |= _SURPLUS * (repeats > 1 or drawn == GRAM)


@kernel
def _pack_entries(anchors: Numbers, keys: Words, marks: Bytes, buckets: int) -> int:
    """Turn keys into entries that sort by code, then first occurrences before repeats, then position."""
    count = 0
    for i in range(len(anchors)):
        mark = marks[anchors[i]]
        keys[count] = code_of(keys[i], buckets) << 32 | (mark & _REPEAT) << 31 | anchors[i]
        count += mark & _SURPLUS == 0
    return count


@kernel
def _lay_out(entries: Words, marks: Bytes, places: Numbers, table: SeedTable) -> int:
    count = first = filled = 0
    line = -1
    for i in range(len(entries)):
        code, at = as_int(entries[i] >> np.uint64(32)), as_int(entries[i]) & _POSITION
        if code != as_int(entries[first] >> np.uint64(32)):
            first = i
        if (code >> 8) * LINE != line:
            line, filled = (code >> 8) * LINE, HEADER
            store8(table.buckets, line, count)
        if i - first < MOST_POSTINGS and filled < LINE:
            third = entries[min(first + 2, len(entries) - 1)]
            very_rare = as_int(third >> np.uint64(31)) != code << 1
            table.buckets[line + filled] = code
            table.postings[count] = places[at] | SUFFICIENT * (very_rare and marks[at] >= _IN_SHORT_TEXT)
            count, filled = count + 1, filled + 1
    return count
