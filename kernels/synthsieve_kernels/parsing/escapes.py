"""Decoding JSON's escapes in place: each becomes its character and soft hyphens, as many code points as it had."""

import numpy as np

from synthsieve_kernels.jit import kernel
from synthsieve_kernels.machine import as_int
from synthsieve_kernels.parsing.tokens import BACKSLASH, put_point, read_escape
from synthsieve_kernels.texts import PADDING, Bytes, Ints, Texts

_FILLER = 0xAD


def unescape(texts: Texts, nested: Bytes) -> Texts:
    """Return the decoded texts. `nested` is 1 for each text that holds JSON within JSON."""
    data = np.empty(most_unescaped_bytes(len(texts.data)) + 2 * PADDING, np.uint8)
    offsets = np.empty_like(texts.offsets)
    _unescape(texts.data, texts.offsets, nested, data, offsets)
    end = offsets[-1]
    data[:PADDING] = data[end : end + PADDING] = 0
    return Texts(data[: end + PADDING], offsets)


def most_unescaped_bytes(size: int) -> int:
    """Return the most that `size` bytes can grow to.

    A filler has 2 bytes. So the 6 bytes of `\\uXXXX` become up to 5 * 2 + 3 = 13, and the 12 of a surrogate pair
    become 26. Every other escape, and each further backslash before one, at most doubles.
    """
    return size * 13 // 6


@kernel
def _unescape(data: Bytes, offsets: Ints, nested: Bytes, out: Bytes, out_offsets: Ints) -> None:
    written = out_offsets[0] = PADDING
    for text in range(len(offsets) - 1):
        at, end = offsets[text], offsets[text + 1]
        last = at - 1  # of the current run of backslashes
        while at < end:
            point, width = -1, 1
            if data[at] == BACKSLASH:
                last = max(last, at)
                while last + 1 < end and data[last + 1] == BACKSLASH:
                    last += 1
                point, width = read_escape(data, last, end)
                if point >= 0 and (width > 2 or nested[text]):  # each encoding has doubled its backslashes
                    width += last - at
                else:
                    point, width = read_escape(data, at, end)
            if point < 0:
                out[written] = data[at]
                at, written = at + 1, written + 1
                continue
            for _ in range(width - 1):
                written = put_point(out, written, as_int(_FILLER))
            at, written = at + width, put_point(out, written, point)
        out_offsets[text + 1] = written
