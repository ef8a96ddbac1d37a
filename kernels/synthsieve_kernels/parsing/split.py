"""Where the values of a JSON array, or of a series of objects, end. Only quotes and brackets are followed."""

import numpy as np

from synthsieve_kernels.jit import inlined, kernel
from synthsieve_kernels.parsing.tokens import BACKSLASH, QUOTE
from synthsieve_kernels.texts import Bytes, Ints


@kernel
def split_values(data: Bytes, in_array: bool) -> tuple[Ints, Ints, int, bool]:
    """`data` starts before a value. In an array a value ends at its comma, or at the array's own bracket.

    Returns each whole value's end and the line breaks before its start; the line breaks up to the last end;
    and whether the array was closed.
    """
    # Each value ends at a byte of its own.
    ends, lines = np.empty(len(data), np.int64), np.empty(len(data), np.int64)  # pages not used are never touched
    count = depth = at = newlines = newlines_taken = 0
    line, closed = -1, False
    while at < len(data) and not closed:
        byte = data[np.uint64(at)]
        at += 1
        if byte <= 0x20:
            newlines += byte == 0x0A
            continue
        if line < 0:
            line = newlines
        ended = False
        if byte == QUOTE:
            at = _string_end(data, at)
        elif byte == ord("{") or byte == ord("["):
            depth += 1
        elif depth and (byte == ord("}") or byte == ord("]")):
            depth -= 1
            ended = depth == 0 and not in_array
        elif in_array and depth == 0:
            closed = byte == ord("]")
            ended = closed or byte == ord(",")
        if ended:
            ends[count], lines[count] = at - in_array, line
            count, line, newlines_taken = count + 1, -1, newlines
    return ends[:count], lines[:count], newlines_taken, closed


@inlined
def _string_end(data: Bytes, at: int) -> int:
    while at < len(data):
        byte = data[np.uint64(at)]
        at += 1
        if byte == QUOTE:
            before = at - 2
            while data[before] == BACKSLASH:  # ends at the opening quote at the latest
                before -= 1
            if (at - before) % 2 == 0:
                break
    return at
