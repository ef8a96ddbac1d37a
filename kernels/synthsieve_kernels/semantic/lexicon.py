"""From a folded word to its row of the word table.

Rows 0 to SPARE_ROWS - 1 hold random vectors. A word that the model does not know takes one of them by its hash,
so that a name or a number still matches itself. Known words follow.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.jit import inlined, kernel
from synthsieve_kernels.texts import Texts

SPARE_ROWS = 1 << 13
EMPTY_HASH = np.uint64(0x243F6A8885A308D3)

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_ROW_BITS = np.uint64(24)
_ROW_MASK = np.uint64((1 << 24) - 1)


class Lexicon(NamedTuple):
    """An open hash table. A slot is 0, or the top 40 bits of a word's hash above its row."""

    slots: NDArray[np.uint64]
    rows: int


def build_lexicon(words: Texts) -> Lexicon:
    """Word i, which must be normalised, gets row SPARE_ROWS + i."""
    count = len(words.offsets) - 1
    slots = np.zeros(2 << count.bit_length() + 1, np.uint64)
    _fill(words, slots)
    return Lexicon(slots, SPARE_ROWS + count)


@inlined
def extend_hash(state: np.uint64, byte: np.uint8) -> np.uint64:
    return (state ^ np.uint64(byte)) * _MULTIPLIER


@inlined
def _slot_of(slots: NDArray[np.uint64], key: np.uint64) -> np.uint64:
    """Where the word is, or would go."""
    mask = np.uint64(len(slots) - 1)
    slot = key >> np.uint64(40) & mask
    while slots[slot] and (slots[slot] ^ key) >> _ROW_BITS:
        slot = slot + np.uint64(1) & mask
    return slot


@inlined
def known_row(slots: NDArray[np.uint64], key: np.uint64) -> int:
    """0 if the word is not known."""
    return np.int64(slots[_slot_of(slots, key)] & _ROW_MASK)  # type: ignore[return-value]


@inlined
def spare_row(key: np.uint64) -> int:
    return np.int64(key >> np.uint64(40)) & SPARE_ROWS - 1  # type: ignore[return-value]


@kernel
def _fill(words: Texts, slots: NDArray[np.uint64]) -> None:
    for word in range(len(words.offsets) - 1):
        key = EMPTY_HASH
        for at in range(words.offsets[word], words.offsets[word + 1]):
            key = extend_hash(key, words.data[at])
        slots[_slot_of(slots, key)] = key & ~_ROW_MASK | np.uint64(SPARE_ROWS + word)
