"""The cells of the plain rows at the start of some CSV: those that every reader would take the same way.

A plain row has the table's width and some ink, ends in a line feed, and has no carriage return but before one. Each of
its cells is either quoted whole, with `""` for a quote, or does not start with a quote.
"""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.jit import inlined, kernel
from synthsieve_kernels.parsing.tokens import QUOTE
from synthsieve_kernels.texts import Bytes, Ints

_TAB, _LINE_FEED, _RETURN, _SPACE = b"\t\n\r "
_NOT_PLAIN = -1
# Bytes of UTF-8 that belong to no kind of white space.
_IS_INK = np.array([0x20 < byte < 0x80 or (byte > 0xC2 and byte not in (0xE1, 0xE2, 0xE3)) for byte in range(256)])


class Form(NamedTuple):
    """has_quotes: a quote is more than a character. may_be_spaced: a cell that starts with a space is plain too."""

    separator: int
    width: int
    has_quotes: bool
    may_be_spaced: bool


@kernel
def plain_rows(data: Bytes, form: Form) -> tuple[Bytes, Ints, Ints, int]:
    """Return the cells end to end and their offsets, the lines before each row and in all, and the bytes taken."""
    # A cell is no longer than it was stored, and ends at a byte of its own. Pages not used are never touched.
    text, offsets = np.empty(len(data), np.uint8), np.empty(len(data) + 1, np.int64)
    lines = np.empty(len(data) + 1, np.int64)
    rows = at = offsets[0] = lines[0] = 0
    while at < len(data):
        first = rows * form.width
        end, line_feeds = _row(data, at, form, text, offsets[first:])
        if end == _NOT_PLAIN or not _has_ink(text, offsets[first], offsets[first + form.width]):
            break
        lines[rows + 1] = lines[rows] + line_feeds
        rows, at = rows + 1, end
    return text[: offsets[rows * form.width]], offsets[: rows * form.width + 1], lines[: rows + 1], at


@inlined
def _row(data: Bytes, at: int, form: Form, text: Bytes, offsets: Ints) -> tuple[int, int]:
    """Write a row's cells from offsets[0] on. Return where the next row starts, and how many lines this one has."""
    written, line_feeds = offsets[0], 1
    for column in range(form.width):
        if at == len(data):
            return _NOT_PLAIN, 0
        if form.has_quotes and data[at] == QUOTE:
            at, written, inner = _quoted(data, at + 1, form, text, written)
            line_feeds += inner
        else:
            at, written = _bare(data, at, form, text, written)
        is_last = column == form.width - 1
        if is_last and 0 <= at < len(data) and data[at] == _RETURN:
            at += 1
        if not 0 <= at < len(data) or data[at] != (_LINE_FEED if is_last else form.separator):
            return _NOT_PLAIN, 0
        if not form.may_be_spaced and written > offsets[column] and text[offsets[column]] == _SPACE:
            return _NOT_PLAIN, 0
        at, offsets[column + 1] = at + 1, written
    return at, line_feeds


@inlined
def _bare(data: Bytes, at: int, form: Form, text: Bytes, written: int) -> tuple[int, int]:
    while at < len(data):
        byte = data[np.uint64(at)]
        if byte == form.separator or byte == _LINE_FEED or byte == _RETURN:  # noqa: SIM109
            break
        text[np.uint64(written)] = byte
        at, written = at + 1, written + 1
    return at, written


@inlined
def _quoted(data: Bytes, at: int, form: Form, text: Bytes, written: int) -> tuple[int, int, int]:
    """Copy a cell from after its opening quote. Return the place after the closing one, `written`, and the line feeds.

    In TSV a quoted tab is not plain: the quote may be a stray one, which has joined cells.
    """
    line_feeds = 0
    while at + 1 < len(data):
        byte = data[np.uint64(at)]
        at += 1
        if byte <= QUOTE and byte != _SPACE:
            if byte == QUOTE and data[at] != QUOTE:
                return at, written, line_feeds
            if (byte == _RETURN and data[at] != _LINE_FEED) or byte == form.separator == _TAB:
                break
            at += byte == QUOTE
            line_feeds += byte == _LINE_FEED
        text[np.uint64(written)] = byte
        written += 1
    return _NOT_PLAIN, written, 0


@inlined
def _has_ink(text: Bytes, at: int, end: int) -> bool:
    while at < end and not _IS_INK[text[at]]:
        at += 1
    return at < end
