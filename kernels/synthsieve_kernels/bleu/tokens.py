"""Tokens of normalised text, as 64-bit hashes.

The hash is a sum over the token's 8-byte words, each mixed with its place, so that a GPU can work out the same
number without a loop. A text's batch is added to all its tokens: texts of different batches then share nothing, and
one count serves any number of batches.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.characters import WORD, token_classes
from synthsieve_kernels.jit import inlined, kernel
from synthsieve_kernels.machine import load8
from synthsieve_kernels.texts import Bytes, Ints, Texts, decode

Hashes = NDArray[np.uint64]

PLACE_STEP = np.uint64(0x9E3779B97F4A7C15)
BATCH_STEP = np.uint64(0xD1342543DE82EF95)
MIX_FIRST, MIX_SECOND = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)


class Tokens(NamedTuple):
    """The tokens of text i are hashes[offsets[i]:offsets[i + 1]]."""

    hashes: Hashes
    offsets: Ints


def tokenise(texts: Texts, batches: Ints) -> Tokens:
    """`batches` holds each text's batch number."""
    # A token has a byte or more.
    room = Tokens(np.empty(texts.offsets[-1] - texts.offsets[0], np.uint64), np.zeros_like(texts.offsets))
    _tokenise(texts, batches, token_classes(), room)
    room.hashes.resize(room.offsets[-1], refcheck=False)  # in place: a copy would cost fresh pages
    return room


@inlined
def mix(word: np.uint64) -> np.uint64:
    """SplitMix64's finaliser: one to one, and every bit depends on every other."""
    word = (word ^ word >> np.uint64(30)) * MIX_FIRST
    word = (word ^ word >> np.uint64(27)) * MIX_SECOND
    return word ^ word >> np.uint64(31)


@inlined
def hash_bytes(data: Bytes, start: int, end: int) -> np.uint64:
    total, place = np.uint64(0), PLACE_STEP
    while end - start > 8:
        total += mix(load8(data, start) + place)
        start, place = start + 8, place + PLACE_STEP
    kept = ~np.uint64(0) >> np.uint64(64 - 8 * (end - start)) if end > start else np.uint64(0)
    return total + mix((load8(data, start) & kept) + place)


@inlined
def next_token(data: Bytes, at: int, end: int, classes: Bytes) -> tuple[int, int]:
    """The start and end of the first token in data[at:end], which must be normalised and not empty."""
    start = at + (data[np.uint64(at)] == 0x20)
    point, width = decode(data, start)
    kind, at = classes[np.uint64(point)], start + width
    while kind == WORD and at < end:
        byte = data[np.uint64(at)]
        if byte < 0x80:
            if classes[byte] != WORD:
                break
            at += 1
        else:
            point, width = decode(data, at)
            if classes[np.uint64(point)] != WORD:
                break
            at += width
    return start, at


@kernel
def _tokenise(texts: Texts, batches: Ints, classes: Bytes, out: Tokens) -> None:
    count = 0
    for text in range(len(batches)):
        at, end, salt = texts.offsets[text], texts.offsets[text + 1], np.uint64(batches[text]) * BATCH_STEP
        while at < end:
            start, at = next_token(texts.data, at, end, classes)
            out.hashes[np.uint64(count)] = hash_bytes(texts.data, start, at) + salt
            count += 1
        out.offsets[text + 1] = count
