"""The layout of strings that every kernel takes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.jit import helper, inlined, kernel
from synthsieve_kernels.machine import as_int

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]

PADDING = 128


class Texts(NamedTuple):
    """Valid UTF-8 strings laid end to end: text i is data[offsets[i]:offsets[i + 1]].

    PADDING zero bytes stand before the first text and after the last, so that wide loads need no bounds check.
    Both arrays are contiguous and flagged writable: to Numba any other array is a new type to compile for.
    """

    data: Bytes
    offsets: Ints


def padded(data: Bytes, offsets: Ints) -> Texts:
    """Return a copy of strings that are in Arrow's layout, with the padding added."""
    margin = np.zeros(PADDING, np.uint8)
    return Texts(np.concatenate((margin, data[offsets[0] : offsets[-1]], margin)), offsets + (PADDING - offsets[0]))


def pack(strings: Iterable[str]) -> Texts:
    """Return the strings as `Texts`. A lone surrogate becomes one `?`, which keeps offsets in place."""
    encoded = [string.encode(errors="replace") for string in strings]
    return padded(np.frombuffer(b"".join(encoded), np.uint8), np.cumsum([0, *map(len, encoded)], dtype=np.int64))


def unpack(texts: Texts) -> list[str]:
    bounds = texts.offsets.tolist()
    return [texts.data[bounds[i] : bounds[i + 1]].tobytes().decode() for i in range(len(bounds) - 1)]


@kernel
def slices(data: Bytes, starts: Ints, ends: Ints) -> Texts:
    """Return the byte ranges as texts of their own. As in Python, one that ends before it starts is empty."""
    offsets = np.empty(len(starts) + 1, np.int64)
    offsets[0] = PADDING
    for i in range(len(starts)):
        offsets[i + 1] = offsets[i] + len(data[starts[i] : ends[i]])
    out = np.zeros(offsets[-1] + PADDING, np.uint8)
    for i in range(len(starts)):
        source, target = data[starts[i] : ends[i]], out[offsets[i] :]
        for k in range(len(source)):
            target[k] = source[k]
    return Texts(out, offsets)


@inlined
def decode(data: Bytes, at: int) -> tuple[int, int]:
    """Return the code point that starts at data[at], and its number of bytes."""
    lead = as_int(data[at])
    if lead < 0x80:
        return lead, 1
    width = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    point = lead & (0x7F >> width)
    for k in range(1, width):
        point = point << 6 | data[at + k] & 0x3F
    return point, width


@inlined
def text_at(offsets: Ints, position: int) -> int:
    """Return the number of the text that holds the byte at `position`."""
    first, count = 0, len(offsets) - 1
    while count > 1:
        half = count >> 1
        first += half * (offsets[first + half] <= position)
        count -= half
    return first


@helper
def with_room(items: Ints, needed: int) -> Ints:
    """Return `items`, or a larger copy if it holds fewer than `needed`."""
    if needed <= len(items):
        return items
    larger = np.empty(2 * needed, np.int64)
    for i in range(len(items)):
        larger[i] = items[i]
    return larger
