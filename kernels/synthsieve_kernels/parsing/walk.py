"""One pass over JSON records that checks them and copies out each string with its path.

It takes what Python's `json` takes, NaN and lone surrogates included. Unlike a parser that builds objects or
columns, it needs no schema, drops no repeated key, and does not hold the GIL.
"""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import as_int
from synthsieve_kernels.parsing.tokens import QUOTE, copy_string, peek, scalar_end, skip_space
from synthsieve_kernels.texts import Bytes, Ints

STRING, SCALAR, CONTAINER, KEY = range(4)
SOUND, BROKEN, DEEP, CROWDED, FULL = range(5)

_CLOSER, _POSITION, _PATH_END, _ENTRY = range(4)  # the columns of the stack
_KEY, _VALUE = np.frombuffer(b"<key ", np.uint8), np.frombuffer(b"<value ", np.uint8)


class Limits(NamedTuple):
    depth: int
    entries: int  # in one record
    path_bytes: int  # of all the entries of one record
    long_phrase: int
    long_word: int
    long_number: int = 0  # if not 0: the digits from which a number in an array is given, and every member is


class Entries(NamedTuple):
    """Every string, and every other value that is in no array. Texts and paths are laid end to end.

    A container has no text: it is data[start[i]:end[i]]. A KEY is a member that is given for its path alone.
    """

    record: Ints
    kind: Bytes
    start: Ints
    end: Ints
    text: Bytes
    text_offsets: Ints
    path: Bytes
    path_offsets: Ints


@kernel
def walk(data: Bytes, starts: Ints, ends: Ints, limits: Limits, out: Entries, faults: Bytes) -> int:
    """Fill `out` and each record's fault. Returns the number of entries, or -1 if `out` is too small.

    Only `out.text` is not checked: it needs as many bytes as the records have, which no decoded string exceeds.
    """
    stack = np.empty((limits.depth, 4), np.int64)
    # A level adds a dot, and either a key that is shorter than `long_word` or a label with a number of 19 digits.
    path = np.empty(limits.depth * (limits.long_word + 32), np.uint8)
    count = as_int(0)
    out.text_offsets[0] = out.path_offsets[0] = 0
    for record in range(len(starts)):
        fault, after = _walk_record(data, starts[record], ends[record], limits, out, count, stack, path)
        if fault == FULL:
            return -1
        faults[record] = fault
        if fault == SOUND:
            for entry in range(count, after):
                out.record[entry] = record
            count = after
    return count


@step
def _walk_record(
    data: Bytes, at: int, end: int, limits: Limits, out: Entries, count: int, stack: Ints, path: Bytes
) -> tuple[int, int]:
    depth = arrays = length = as_int(0)
    most_entries = count + limits.entries
    most_path = out.path_offsets[count] + min(limits.path_bytes, (1 << 16) + 32 * (end - at))
    while True:
        if count > most_entries or out.path_offsets[count] > most_path:
            return CROWDED, count
        if count + 2 >= len(out.kind) or out.path_offsets[count] + 2 * len(path) > len(out.path):
            return FULL, count

        at = skip_space(data, at, end)
        byte, written, start = peek(data, at, end), out.text_offsets[count], at
        member = depth > 0 and stack[depth - 1, _CLOSER] == ord("}")
        opened = byte == ord("{") or byte == ord("[")
        if byte == QUOTE:
            at, written = copy_string(data, at + 1, end, out.text, written)
        elif opened:
            if depth == limits.depth:
                return DEEP, count
            frame = stack[depth]
            frame[_CLOSER], frame[_POSITION], frame[_PATH_END], frame[_ENTRY] = byte + 2, 0, length, count
            out.start[count] = at
            at, depth = at + 1, depth + 1
        else:
            at = scalar_end(data, at, end)
            written = _copy(data, start, at, out.text, written)
        if at < 0:
            return BROKEN, count
        if byte == QUOTE or (arrays == 0 and byte != ord("n")):
            out.kind[count] = STRING if byte == QUOTE else CONTAINER if opened else SCALAR
            count = _emit(out, count, written, path, length)
        elif limits.long_number and (member or _is_long_number(data, start, at, limits)):
            bare = opened or byte == ord("n")
            out.kind[count] = KEY if bare else SCALAR
            count = _emit(out, count, out.text_offsets[count] if bare else written, path, length)
        arrays += byte == ord("[")

        at = skip_space(data, at, end)
        while depth and peek(data, at, end) == stack[depth - 1, _CLOSER]:
            depth, opened = depth - 1, False
            arrays -= data[at] == ord("]")
            if arrays == 0:
                out.end[stack[depth, _ENTRY]] = at + 1
            at = skip_space(data, at + 1, end)
        if depth == 0:
            return SOUND if at == end else BROKEN, count
        if not opened:
            if peek(data, at, end) != ord(","):
                return BROKEN, count
            at += 1

        frame = stack[depth - 1]
        if frame[_CLOSER] == ord("]"):
            path[frame[_PATH_END]] = ord("[")
            length = _put_number(path, frame[_PATH_END] + 1, frame[_POSITION], frame[_CLOSER])
        else:
            at, count, length = _enter_member(data, at, end, limits, out, count, frame, path)
            if at < 0:
                return BROKEN, count
        frame[_POSITION] += 1


@step
def _enter_member(
    data: Bytes, at: int, end: int, limits: Limits, out: Entries, count: int, frame: Ints, path: Bytes
) -> tuple[int, int, int]:
    """Read a key and its colon. Returns where the value starts (-1 if broken), the entries and the path's length."""
    at, key, length = skip_space(data, at, end), out.text_offsets[count], frame[_PATH_END]
    if peek(data, at, end) != QUOTE:
        return -1, count, length
    at, key_end = copy_string(data, at + 1, end, out.text, key)
    if at < 0:
        return -1, count, length
    at = skip_space(data, at, end)
    if peek(data, at, end) != ord(":"):
        return -1, count, length
    if length:
        path[length] = ord(".")
        length += 1
    if not _is_text(out.text, key, key_end, limits):
        return at + 1, count, _copy(out.text, key, key_end, path, length)
    out.kind[count] = STRING
    count = _emit(out, count, key_end, path, _put_label(path, length, _KEY, frame[_POSITION]))
    return at + 1, count, _put_label(path, length, _VALUE, frame[_POSITION])


@inlined
def _is_text(text: Bytes, start: int, end: int, limits: Limits) -> bool:
    found = end - start >= limits.long_word
    if not found and end - start >= limits.long_phrase:
        for at in range(start, end):
            found |= text[at] == ord(" ") or text[at] >= 0x80
    return found


@inlined
def _is_long_number(data: Bytes, start: int, end: int, limits: Limits) -> bool:
    at = start
    while at < end and ord("0") <= data[at] <= ord("9"):
        at += 1
    return at - start >= limits.long_number


@inlined
def _emit(out: Entries, count: int, text_end: int, path: Bytes, length: int) -> int:
    out.text_offsets[count + 1] = text_end
    out.path_offsets[count + 1] = _copy(path, as_int(0), length, out.path, out.path_offsets[count])
    return count + 1


@inlined
def _copy(source: Bytes, start: int, end: int, target: Bytes, at: int) -> int:
    for k in range(end - start):
        target[np.uint64(at + k)] = source[np.uint64(start + k)]
    return at + end - start


@step
def _put_label(path: Bytes, at: int, label: Bytes, position: int) -> int:
    for k in range(len(label)):
        path[at + k] = label[k]
    return _put_number(path, at + len(label), position, as_int(ord(">")))


@step
def _put_number(path: Bytes, at: int, number: int, closer: int) -> int:
    scale = 1
    while scale * 10 <= number:
        scale *= 10
    while scale:
        path[at] = ord("0") + number // scale % 10
        at, scale = at + 1, scale // 10
    path[at] = closer
    return at + 1
