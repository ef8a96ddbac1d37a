"""Text without its spaces and separating marks, which is what seeds are taken from.

An edit at every word boundary (spaces removed, punctuation stripped, words joined by `|`) would leave hardly any 8
bytes in a row as they were. It leaves the skeleton whole.
"""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.copies.seeds import CHUNK, Numbers, list_flagged
from synthsieve_kernels.jit import kernel, step
from synthsieve_kernels.machine import as_int
from synthsieve_kernels.texts import PADDING, Bytes, Texts

SEPARATORS = tuple(b" ,.;:|*_-'\"`~")
_LOW, _HIGH = (np.uint64(sum(1 << byte % 64 for byte in SEPARATORS if byte // 64 == half)) for half in (0, 1))


class Skeleton(NamedTuple):
    """texts.data[i] stands at places[i] in the whole text."""

    texts: Texts
    places: Numbers


@step
def _flag_kept(data: Bytes, flags: Bytes) -> None:
    for i in range(len(data)):
        byte = data[i]
        bits = _LOW if byte < 64 else _HIGH if byte < 128 else np.uint64(0)
        flags[i] = ~bits >> np.uint64(byte & 63) & np.uint64(1)


@kernel
def skeleton_of(texts: Texts) -> Skeleton:
    data, places = np.empty_like(texts.data), np.empty(len(texts.data), np.uint32)
    offsets, flags = np.full(len(texts.offsets), PADDING, np.int64), np.empty(CHUNK + 64, np.uint8)
    count, text = np.uint64(PADDING), 0
    for start in range(texts.offsets[0], texts.offsets[-1], CHUNK):
        stop, first = min(start + CHUNK, texts.offsets[-1]), count
        _flag_kept(texts.data[start:stop], flags)
        while text + 1 < len(offsets):
            begin, end = max(texts.offsets[text], start), texts.offsets[text + 1]
            count = list_flagged(flags, begin - start, min(end, stop) - start, places, count, start)
            if end > stop:
                break
            text += 1
            offsets[text] = count
        kept, taken = data[as_int(first) : as_int(count)], places[as_int(first) :]
        for at in range(len(kept)):
            kept[at] = texts.data[taken[at]]
    for at in range(PADDING):
        data[at] = data[as_int(count) + at] = 0
    return Skeleton(Texts(data[: as_int(count) + PADDING], offsets), places)
