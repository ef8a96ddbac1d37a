"""Normalisation: drop category Cf, NFKD and casefold one code point at a time, then collapse and trim white space.

Blocks of plain ASCII are folded and copied 64 bytes at a time; every other character goes through a table.
"""

import sys
import unicodedata
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import copy64, equal_mask, load8, store8, trailing_zeros
from synthsieve_kernels.tables import cached_table
from synthsieve_kernels.texts import PADDING, Bytes, Texts, decode

SPACE = 32
MOST_GROWTH = 11  # U+FDFA folds from 3 bytes to 33
_CHUNK = 1 << 14
_SPECIAL = 0xFF  # never a byte of UTF-8


class Folding(NamedTuple):
    """What each code point folds to. An entry of 0 keeps it; any other is `start << 6 | length` in `pool`."""

    entries: NDArray[np.uint32]
    pool: Bytes


@cache
def basic_folding() -> Folding:
    """Return the table that does no more than this module's first line says."""
    return table_of(cached_table("folding", _build_basic_table))


def table_of(stored: Bytes) -> Folding:
    """Return the table that `build_table` laid out."""
    return Folding(stored[: 4 * (sys.maxunicode + 1)].view(np.uint32), stored[4 * (sys.maxunicode + 1) :])


def build_table(respell: Callable[[str], str]) -> Bytes:
    """Return a table that also respells each folded character. ASCII must stay, and nothing may grow past 4 bytes."""
    entries, pool = np.zeros(sys.maxunicode + 1, np.uint32), bytearray(1)
    for point in range(len(entries)):
        char = chr(point)
        if (category := unicodedata.category(char)) in ("Cn", "Co", "Cs"):
            continue
        folded = "" if category == "Cf" else unicodedata.normalize("NFKD", char).casefold()
        folded = "".join(map(respell, folded))
        if folded != char or char.isspace():
            encoded = "".join(" " if part.isspace() else part for part in folded).encode()
            entries[point] = len(pool) << 6 | len(encoded)
            pool += encoded
    return np.concatenate((entries.view(np.uint8), np.frombuffer(pool, np.uint8)))


def _build_basic_table() -> Bytes:
    return build_table(lambda char: char)


def normalise(texts: Texts, table: Folding | None = None) -> Texts:
    """Return the normalised texts. Before each chunk the kernel makes sure of room for that chunk's worst case."""
    table, size = table or basic_folding(), len(texts.data)
    offsets = np.empty_like(texts.offsets)
    for room in (size + size // 8, 3 * size, MOST_GROWTH * size):
        data = np.empty(room + MOST_GROWTH * _CHUNK + 4 * PADDING, np.uint8)
        if _normalise(texts, table, Texts(data, offsets)):
            break
    data[:PADDING] = data[offsets[-1] : offsets[-1] + PADDING] = 0
    return Texts(data[: offsets[-1] + PADDING], offsets)


@inlined
def fold_character(
    data: Bytes, at: int, table: Folding, out: Bytes, to: int, after_space: bool
) -> tuple[int, int, bool]:
    """Append the folded character at data[at] to out[:to]. Return the new `at`, `to` and `after_space`."""
    point, width = decode(data, at)
    entry = np.int64(table.entries[point])
    if entry == 0:
        store8(out, to, load8(data, at))
        return at + width, to + width, False
    for k in range(entry >> 6, (entry >> 6) + (entry & 63)):
        byte = table.pool[k]
        out[to] = byte
        to += not (after_space and byte == SPACE)
        after_space = byte == SPACE
    return at + width, to, after_space


@step
def _fold_ascii(source: Bytes, target: Bytes) -> None:
    """Fold what can be folded byte by byte, and mark the rest for the table."""
    for i in range(len(target)):
        byte = source[i]
        byte = np.uint8(byte + 32) if np.uint8(byte - 65) < 26 else byte
        byte = np.uint8(SPACE) if np.uint8(byte - 9) < 5 else byte
        target[i] = np.uint8(_SPECIAL) if np.uint8(byte - 32) >= 96 else byte


@kernel
def _normalise(texts: Texts, table: Folding, out: Texts) -> bool:
    """Fill `out`, and return False if it proves too small."""
    data, folded = texts.data, np.zeros(_CHUNK + 64, np.uint8)
    base = limit = 0  # folded[i] stands for data[base + i], up to data[limit]
    to = out.offsets[0] = PADDING
    for text in range(len(texts.offsets) - 1):
        at, end, after_space = texts.offsets[text], texts.offsets[text + 1], True
        while at < end:
            if at >= limit:
                if to + MOST_GROWTH * _CHUNK + 2 * PADDING > len(out.data):
                    return False
                base, limit = at, min(at + _CHUNK, texts.offsets[-1])
                _fold_ascii(data[base:limit], folded[: limit - base])
            if folded[at - base] == _SPECIAL:
                at, to, after_space = fold_character(data, at, table, out.data, to, after_space)
                continue
            spaces = equal_mask(folded, at - base, SPACE)
            repeated = spaces & (spaces << np.uint64(1) | np.uint64(after_space))
            room = min(end, limit) - at
            plain = min(trailing_zeros(repeated | equal_mask(folded, at - base, _SPECIAL)), room)
            copy64(out.data, to, folded, at - base)
            if plain:
                after_space = folded[at - base + plain - 1] == SPACE
            skipped = min(trailing_zeros(~(repeated >> np.uint64(plain))), room - plain) if plain < 64 else 0
            at, to = at + plain + skipped, to + plain
        out.offsets[text + 1] = to = to - (after_space and to > out.offsets[text])
    return True
