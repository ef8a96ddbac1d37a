"""JSON's tokens, for compiled code. A position of -1 means that the token is not valid."""

import numpy as np

from synthsieve_kernels.jit import inlined, step
from synthsieve_kernels.machine import as_int
from synthsieve_kernels.texts import Bytes

QUOTE, BACKSLASH = b'"\\'

_PLAIN = np.array([byte >= 0x20 and byte not in b'"\\' for byte in range(256)])
_ESCAPED = np.zeros(256, np.int64)
_ESCAPED[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
_HEX = np.full(256, -(1 << 16), np.int64)
_HEX[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]
_WORDS = np.array([list(word.ljust(10, b"\0")) for word in b"true false null NaN Infinity -Infinity".split()])


@inlined
def peek(data: Bytes, at: int, end: int) -> int:
    return as_int(data[np.uint64(at)]) if at < end else 0


@inlined
def skip_space(data: Bytes, at: int, end: int) -> int:
    byte = peek(data, at, end)
    while byte == 0x20 or byte == 0x0A or byte == 0x0D or byte == 0x09:
        at += 1
        byte = peek(data, at, end)
    return at


@step
def copy_string(data: Bytes, at: int, end: int, out: Bytes, written: int) -> tuple[int, int]:
    """Decode the string whose opening quote is before `at`. Returns its ends in `data` and `out`."""
    while at < end:
        byte = data[np.uint64(at)]
        if _PLAIN[byte]:
            out[np.uint64(written)] = byte
            at, written = at + 1, written + 1
        elif byte == QUOTE:
            return at + 1, written
        else:
            point, width = read_escape(data, at, end)
            if point < 0:
                break
            at, written = at + width, put_point(out, written, point)
    return -1, written


@inlined
def read_escape(data: Bytes, at: int, end: int) -> tuple[int, int]:
    """The code point, negative if there is no escape here, and the bytes it took. A lone surrogate is U+FFFD."""
    point = _read_unit(data, at, end)
    if point < 0:
        point = _ESCAPED[peek(data, at + 1, end)] if data[at] == BACKSLASH else 0
        return point if point else -1, 2
    if point >> 11 != 0xD800 >> 11:
        return point, 6
    low = _read_unit(data, at + 6, end)
    if point < 0xDC00 <= low < 0xE000:
        return 0x10000 + ((point & 0x3FF) << 10 | low & 0x3FF), 12
    return 0xFFFD, 6


@inlined
def _read_unit(data: Bytes, at: int, end: int) -> int:
    if at + 6 > end or data[at] != BACKSLASH or data[at + 1] != ord("u"):
        return -1
    return as_int(_HEX[data[at + 2]] << 12 | _HEX[data[at + 3]] << 8 | _HEX[data[at + 4]] << 4 | _HEX[data[at + 5]])


@inlined
def put_point(out: Bytes, at: int, point: int) -> int:
    more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000)
    out[at] = (0xFF80 >> more & 0xFF if more else 0) | point >> 6 * more
    for k in range(more):
        out[at + more - k] = 0x80 | point >> 6 * k & 0x3F
    return at + more + 1


@step
def scalar_end(data: Bytes, at: int, end: int) -> int:
    """The end of a number or of a word such as `true`."""
    first = at + (peek(data, at, end) == ord("-"))
    after = first + 1 if peek(data, first, end) == ord("0") else _digits_end(data, first, end)
    if after < 0:
        return _word_end(data, at, end)
    if peek(data, after, end) == ord("."):
        after = _digits_end(data, after + 1, end)
    if after >= 0 and peek(data, after, end) | 0x20 == ord("e"):
        sign = peek(data, after + 1, end)
        after = _digits_end(data, after + 1 + (sign == ord("+") or sign == ord("-")), end)
    return after


@inlined
def _digits_end(data: Bytes, first: int, end: int) -> int:
    at = first
    while ord("0") <= peek(data, at, end) <= ord("9"):
        at += 1
    return at if at > first else -1


@inlined
def _word_end(data: Bytes, at: int, end: int) -> int:
    for word in range(len(_WORDS)):
        k = 0
        while _WORDS[word, k] and _WORDS[word, k] == peek(data, at + k, end):
            k += 1
        if not _WORDS[word, k]:
            return at + k
    return -1
