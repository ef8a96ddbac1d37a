"""Text without its spaces and separating marks, which is what seeds are taken from.

An edit at every word boundary (spaces removed, punctuation stripped, words joined by `|`) would leave hardly any 8
bytes in a row as they were. It leaves the skeleton whole.
"""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.copies.seeds import Numbers, first_bits
from synthsieve_kernels.jit import kernel, step
from synthsieve_kernels.machine import count_ones, equal_mask
from synthsieve_kernels.texts import PADDING, Bytes, Texts
from synthsieve_kernels.vectors import keep_bytes, list_bits

SEPARATORS = tuple(b" ,.;:|*_-'\"`~")
KEPT = ~np.isin(np.arange(256), SEPARATORS)


class Skeleton(NamedTuple):
    """The bytes that are kept: texts.data[i] stands at places[i] in the whole text."""

    texts: Texts
    places: Numbers


@step
def past_kept(data: Bytes, at: int, end: int, count: int) -> int:
    """Return the position after the skeleton's first `count` bytes in data[at:end], or `end` if it has fewer."""
    while count and at < end:
        at, count = at + 1, count - KEPT[data[at]]
    return at


@kernel
def skeleton_of(texts: Texts) -> Skeleton:
    # No longer than the texts. The second PADDING also takes the 64 items that a wide store may write past the end.
    room = texts.offsets[-1] - texts.offsets[0] + 2 * PADDING
    data, places = np.empty(room, np.uint8), np.empty(room, np.uint32)
    offsets, count = np.empty_like(texts.offsets), PADDING
    for text in range(len(offsets) - 1):
        offsets[text], end = count, texts.offsets[text + 1]
        for block in range(texts.offsets[text], end, 64):
            kept = first_bits(end - block)
            for separator in SEPARATORS:
                kept &= ~equal_mask(texts.data, block, separator)
            keep_bytes(data, count, texts.data, block, kept)
            list_bits(places, count, block, kept)
            count += count_ones(kept)
    offsets[-1] = count
    for at in range(PADDING):
        data[at] = data[count + at] = 0
    return Skeleton(Texts(data[: count + PADDING], offsets), places)
