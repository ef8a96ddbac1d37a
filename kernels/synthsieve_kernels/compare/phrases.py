"""The exact nearest text by the Jaccard distance of phrases: runs of one to three tokens, and the whole text.

A phrase that more than MOST_HOLDERS of the indexed texts share says nothing of any one of them. It is left out on both
sides, which bounds the work for each token. Phrases are compared by 40 bits of their hash.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.bleu.tokens import PLACE_STEP, Hashes, Tokens, mix
from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import prefetch
from synthsieve_kernels.texts import Ints

Floats = NDArray[np.float32]

MOST_HOLDERS = 32
MOST_TEXTS = (1 << 24) - 1

_TEXT = np.uint64(MOST_TEXTS)  # the bits of an entry that hold its text; all set for a common phrase
_AHEAD = 16


class PhraseIndex(NamedTuple):
    """entries: a phrase's hash above its text's number, sorted. Those whose top bits are b start at buckets[b].

    sizes: how many phrases each text has that are not common. names[text, side]: what to call the text on each of two
    sides, or -1 if it is not on that side.
    """

    entries: Hashes
    buckets: NDArray[np.uint32]
    shift: np.uint64
    sizes: Ints
    names: Ints


class Found(NamedTuple):
    """[query, side]: the nearest text's distance and name, 1 and -1 if none shares a phrase. reach[text]: the least
    distance from any query."""

    distances: Floats
    names: Ints
    reach: Floats


class _Room(NamedTuple):
    phrases: Hashes
    seen: Hashes
    shared: NDArray[np.int32]
    touched: NDArray[np.int32]


def whole_hashes(tokens: Tokens) -> Hashes:
    """Equal for texts that have the same tokens."""
    hashes = np.empty(len(tokens.offsets) - 1, np.uint64)
    _whole_hashes(tokens, hashes)
    return hashes


def build_phrases(tokens: Tokens, chosen: Ints, names: Ints) -> PhraseIndex:
    """Text i of the index is text chosen[i] of the tokens. They must be distinct."""
    # Three phrases start at each token, and one is the whole text.
    entries = np.empty(3 * int(np.diff(tokens.offsets)[chosen].sum()) + len(chosen), np.uint64)
    entries = entries[: _list_entries(tokens, chosen, entries)]
    entries.sort()
    bits = max(len(entries).bit_length() - 1, 1)
    buckets, sizes = np.zeros((1 << bits) + 1, np.uint32), np.zeros(len(chosen), np.int64)
    index = PhraseIndex(entries, buckets, np.uint64(64 - bits), sizes, names)
    kept = _thin(index)
    np.cumsum(buckets, out=buckets)
    return index._replace(entries=entries[:kept])


def nearest_texts(index: PhraseIndex, tokens: Tokens, chosen: Ints, twins: bool) -> Found:
    """Of several that are equally near, the lowest name. Without `twins`, texts at distance 0 are passed over."""
    most, texts = 3 * int(np.diff(tokens.offsets)[chosen].max(initial=0)) + 1, len(index.sizes)
    # `_count_shared` looks 2 * _AHEAD past the phrases, and `_distinct` takes under four slots for each.
    hashes = (np.empty(size, np.uint64) for size in (most + 2 * _AHEAD, 4 * most))
    room = _Room(next(hashes), next(hashes), np.zeros(texts, np.int32), np.empty(texts + 1, np.int32))
    shape = (len(chosen), 2)
    found = Found(np.ones(shape, np.float32), np.full(shape, -1, np.int64), np.ones(texts, np.float32))
    _search(index, tokens, chosen, np.float32(-twins), room, found)
    return found


@inlined
def _extended(phrase: np.uint64, token: np.uint64) -> np.uint64:
    return mix(phrase * PLACE_STEP + token)


@inlined
def _whole(words: Hashes) -> np.uint64:
    whole = PLACE_STEP
    for word in words:
        whole = _extended(whole, word)
    return whole


@step
def _phrases(words: Hashes, out: Hashes) -> int:
    out[0], count = _whole(words), 1
    for first in range(len(words)):
        phrase = np.uint64(0)
        for at in range(first, min(first + 3, len(words))):
            phrase = _extended(phrase, words[at])
            out[count], count = phrase, count + 1
    return count


@kernel
def _whole_hashes(tokens: Tokens, hashes: Hashes) -> None:
    for text in range(len(hashes)):
        hashes[text] = _whole(tokens.hashes[tokens.offsets[text] : tokens.offsets[text + 1]])


@kernel
def _list_entries(tokens: Tokens, chosen: Ints, entries: Hashes) -> int:
    count = 0
    for text in range(len(chosen)):
        words = tokens.hashes[tokens.offsets[chosen[text]] : tokens.offsets[chosen[text] + 1]]
        for _ in range(_phrases(words, entries[count:])):
            entries[count], count = entries[count] & ~_TEXT | np.uint64(text), count + 1
    return count


@kernel
def _thin(index: PhraseIndex) -> int:
    """Drop repeated entries, leave one for each common phrase, and count the buckets and sizes."""
    entries, at, kept = index.entries, 0, 0
    while at < len(entries):
        phrase, first = entries[at] | _TEXT, kept
        while at < len(entries) and entries[at] | _TEXT == phrase:
            if kept == first or entries[at] != entries[kept - 1]:
                entries[kept], kept = entries[at], kept + 1
            at += 1
        if kept - first > MOST_HOLDERS:
            entries[first], kept = phrase, first + 1
        else:
            for k in range(first, kept):
                index.sizes[entries[k] & _TEXT] += 1
        index.buckets[(phrase >> index.shift) + np.uint64(1)] += kept - first
    return kept


@step
def _distinct(phrases: Hashes, count: int, seen: Hashes) -> int:
    slots, kept = 2, 0
    while slots < 2 * count:
        slots *= 2
    for slot in range(slots):
        seen[slot] = 0
    for k in range(count):
        phrase = phrases[k] | _TEXT
        place = phrase >> np.uint64(24) & np.uint64(slots - 1)
        while seen[place] and seen[place] != phrase:
            place = place + np.uint64(1) & np.uint64(slots - 1)
        phrases[kept], kept = phrase, kept + (seen[place] == 0)
        seen[place] = phrase
    return kept


@step
def _count_shared(index: PhraseIndex, count: int, room: _Room) -> tuple[int, int]:
    """How many of the phrases are not common, and how many texts share some."""
    phrases, size, touched = room.phrases, count, 0
    for k in range(-2 * _AHEAD, count):
        prefetch(index.buckets, phrases[k + 2 * _AHEAD] >> index.shift)
        if 0 <= k + _AHEAD < count:
            prefetch(index.entries, index.buckets[phrases[k + _AHEAD] >> index.shift])
        if k < 0:
            continue
        bucket = phrases[k] >> index.shift
        for entry in index.entries[index.buckets[bucket] : index.buckets[bucket + np.uint64(1)]]:
            if entry == phrases[k]:
                size -= 1
            elif entry | _TEXT == phrases[k]:
                text = entry & _TEXT
                room.touched[touched] = text
                touched += room.shared[text] == 0
                room.shared[text] += 1
    return size, touched


@kernel
def _search(index: PhraseIndex, tokens: Tokens, chosen: Ints, floor: np.float32, room: _Room, found: Found) -> None:
    distances, names, reach = found
    for query in range(len(chosen)):
        words = tokens.hashes[tokens.offsets[chosen[query]] : tokens.offsets[chosen[query] + 1]]
        size, touched = _count_shared(index, _distinct(room.phrases, _phrases(words, room.phrases), room.seen), room)
        for k in range(touched):
            text = room.touched[k]
            shared, room.shared[text] = room.shared[text], 0
            distance = np.float32(1 - shared / (size + index.sizes[text] - shared))
            reach[text] = min(reach[text], distance)
            for side in range(2):
                best, name = distances[query, side], index.names[text, side]
                if floor < distance <= best and name >= 0 and (distance < best or name < names[query, side]):
                    distances[query, side], names[query, side] = distance, name
