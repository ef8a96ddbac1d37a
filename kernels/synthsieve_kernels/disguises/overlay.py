"""Texts with their readings written over them, code point for code point."""

import numpy as np

from synthsieve_kernels.disguises.readings import Readings, count_points
from synthsieve_kernels.jit import kernel, step
from synthsieve_kernels.texts import PADDING, Bytes, Texts


@step
def _after_points(data: Bytes, at: int, end: int, count: int) -> int:
    """Return the position that lies `count` code points after `at`, or `end` if that comes first."""
    while count > 0 and at < end:
        stop = min(at + count, end)  # no code point is shorter than a byte, so this cannot go too far
        count, at = count - count_points(data, at, stop), stop
    while at < end and data[at] & 0xC0 == 0x80:
        at += 1
    return at


@step
def _copy(data: Bytes, start: int, end: int, out: Bytes, to: int) -> int:
    source, target = data[start:end], out[to : to + end - start]
    for at in range(len(source)):
        target[at] = source[at]
    return to + len(source)


@kernel
def overlay(texts: Texts, readings: Readings) -> Texts:
    """Return the texts with each reading in place of its stretch. Readings are in order; of two the earlier counts."""
    read, reading = readings.texts, 0
    data = np.empty(len(texts.data) + len(read.data), np.uint8)  # each byte of either is copied once at most
    offsets = np.empty_like(texts.offsets)
    to = offsets[0] = PADDING
    for text in range(len(offsets) - 1):
        at, end, point = texts.offsets[text], texts.offsets[text + 1], 0  # the stored text is done up to here
        while reading < len(readings.of_text) and readings.of_text[reading] == text:
            first, read_end = readings.firsts[reading], read.offsets[reading + 1]
            stretch_at = _after_points(texts.data, at, end, first - point)
            to = _copy(texts.data, at, stretch_at, data, to)
            read_at = _after_points(read.data, read.offsets[reading], read_end, point - first)
            to = _copy(read.data, read_at, read_end, data, to)
            count = count_points(read.data, read_at, read_end)
            at, point = _after_points(texts.data, stretch_at, end, count), max(point, first) + count
            reading += 1
        to = offsets[text + 1] = _copy(texts.data, at, end, data, to)
    data[:PADDING] = data[to : to + PADDING] = 0
    return Texts(data[: to + PADDING], offsets)
