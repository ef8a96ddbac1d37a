"""JSON Lines, one JSON array, or indented objects one after another. The content tells which, not the name.

This only cuts a file into records; `parsing.walk` checks them.
"""

import codecs
import json
import re
import sys
from collections.abc import Iterator
from itertools import pairwise
from typing import BinaryIO, Literal

import numpy as np
from numpy.typing import NDArray

from synthsieve.corpus.chunks import Damaged, JsonChunk, Lines, Request
from synthsieve.corpus.inputs.streams import is_utf8, utf8_blocks
from synthsieve.corpus.options import MAX_RECORD_BYTES, TOO_LARGE, ReadOptions
from synthsieve_kernels.texts import Bytes, Ints

_LOOK_AHEAD = 1 << 20
_SPACE = re.compile(rb"(?:\xef\xbb\xbf)?[ \t\r\n]*")
_IS_INK = np.array([byte not in b" \t\r\n" for byte in range(256)])
_ARRAY = re.compile(rb"\[(?!(?!null|true|false|NaN)[A-Za-z])")  # not a stray log line, such as "[INFO] done"
_LINES_OF_ARRAYS = re.compile(rb"[^\n]*\][ \t\r]*\n\s*[\[{]")
_INDENTED_OBJECT = re.compile(rb'\{(?:[^\n]*[,\[{:])?[ \t\r]*\n(?:\s*["}]|[ \t])')
_LINE_OF_OBJECT = re.compile(rb"(?m)^\{.*\}[ \t\r]*$")


class _Pending:
    """What has been read and not yet cut into records."""

    def __init__(self, stream: BinaryIO, request: Request) -> None:
        self.data = bytearray()
        self.line, self.position = (request.lines.first, request.lines.start) if request.lines else (1, 0)
        self._left = request.lines.stop - request.lines.start if request.lines else sys.maxsize
        self.ended = False
        size = min(request.chunk_bytes, 1 << 18)
        if request.lines:  # the start of the file has told its encoding; a damaged line here must not
            stream.seek(request.lines.start)
            self._blocks: Iterator[bytes] = iter(lambda: stream.read(size), b"")
        else:
            self._blocks = utf8_blocks(stream, request.options, size)
        self._step = request.chunk_bytes
        self._error: Exception | None = None

    def read_more(self, at_least: int = 0) -> None:
        """Grow by a quarter or more, so that a long record is not searched often. An error waits for the next call."""
        if self._error:
            raise self._error
        wanted = max(len(self.data) * 5 // 4, self._step, at_least)
        try:
            while len(self.data) < wanted and not self.ended:
                self.data += (block := next(self._blocks, b"")[: self._left])
                self._left -= len(block)
                self.ended = not block
        except Exception as error:
            self._error = error

    def take(self, size: int) -> bytearray:
        taken, self.data = self.data, self.data[size:]
        del taken[size:]
        self.position += size
        return taken


def read(stream: BinaryIO, request: Request) -> Iterator[JsonChunk]:
    pending = _Pending(stream, request)
    layout = "lines" if request.lines else _layout(pending)
    if layout == "array":
        pending.line += pending.take(pending.data.index(b"[") + 1).count(b"\n")
    if layout in ("array", "objects"):
        return _values(pending, in_array=layout == "array")
    return _lines(pending, b"\n" if layout == "lines" else b"\r", request.to_copy)


def split_lines(stream: BinaryIO, options: ReadOptions, unit_bytes: int) -> list[tuple[Lines, range]]:
    """Runs of whole lines of about that size, each with its rows. None unless this is JSON Lines."""
    pending = _Pending(stream, Request(options, _LOOK_AHEAD))
    if _layout(pending) != "lines":
        return []
    cuts, rows = [(0, 1, 0)], 0  # position, line, row
    for chunk in _lines(pending, b"\n", to_copy=False):
        if chunk.size:
            starts = pending.position - chunk.size + chunk.starts
            while (at := int(np.searchsorted(starts, cuts[-1][0] + unit_bytes))) < chunk.rows:
                cuts.append((int(starts[at]), int(chunk.lines[at]), rows + at))
        rows += chunk.rows
    cuts.append((pending.position, pending.line, rows))
    return [(Lines(start, stop, line), range(row, end)) for (start, line, row), (stop, _, end) in pairwise(cuts)]


def _layout(pending: _Pending) -> Literal["array", "objects", "lines", "returns"]:
    pending.read_more(_LOOK_AHEAD)
    start = pending.data[:_LOOK_AHEAD]  # no more, or the layout would depend on the size of a batch
    first = _after_space(start, 0, len(start))
    if _ARRAY.match(start, first) and not _LINES_OF_ARRAYS.match(start, first):
        return "array"
    if _INDENTED_OBJECT.match(start, first) and not _breaks_before_lines(start, first):
        return "objects"
    return "returns" if b"\n" not in start and b"}\r{" in start else "lines"


def _breaks_before_lines(start: bytearray, first: int) -> bool:
    """Whether what looks like an indented object is a broken first record of JSON Lines."""
    if line := _LINE_OF_OBJECT.search(start, first + 1):
        try:
            json.JSONDecoder(strict=False, parse_int=str).raw_decode(start.decode("latin-1"), first)
        except (json.JSONDecodeError, RecursionError) as error:
            return getattr(error, "pos", 0) <= line.start()
    return False


def _after_space(data: bytearray, start: int, end: int) -> int:
    match = _SPACE.match(data, start, end)
    return match.end() if match else start


def _lines(pending: _Pending, newline: bytes, to_copy: bool) -> Iterator[JsonChunk]:
    while True:
        size = len(pending.data) if pending.ended else pending.data.rfind(newline) + 1
        if size:
            block = pending.take(size)
            ends = np.flatnonzero(np.frombuffer(block, np.uint8)[:-1] == newline[0]) + 1
            ends = np.append(ends, size)
            yield _chunk(block, np.append(0, ends[:-1]), ends, pending.line + np.arange(len(ends)), in_array=False)
            pending.line += len(ends)
        elif len(pending.data) > MAX_RECORD_BYTES and not to_copy:
            nothing = np.zeros(1, np.int64)
            yield JsonChunk(np.zeros(0, np.uint8), nothing, nothing, nothing + pending.line, {0: TOO_LARGE})
            while newline not in pending.data and not pending.ended:
                pending.take(len(pending.data))
                pending.read_more()
            pending.take(pending.data.find(newline) + 1 or len(pending.data))
            pending.line += 1
            continue
        if pending.ended:
            return
        pending.read_more()


def _values(pending: _Pending, in_array: bool) -> Iterator[JsonChunk]:
    from synthsieve_kernels.parsing.split import split_values

    closed = False
    while True:
        if not closed:
            ends, lines, newlines, closed = split_values(np.frombuffer(pending.data, np.uint8), in_array)
            if len(ends):
                block = pending.take(int(ends[-1]) + in_array)
                yield _chunk(block, np.append(0, ends[:-1] + in_array), ends, pending.line + lines, in_array)
                pending.line += newlines
        rest = _after_space(pending.data, 0, len(pending.data))
        line = pending.line + pending.data.count(b"\n", 0, rest)
        if closed and rest < len(pending.data):
            raise Damaged("text follows the end of the JSON array; remove it or split the file", line)
        if len(pending.data) > MAX_RECORD_BYTES:
            raise Damaged(TOO_LARGE, line)
        if pending.ended:
            if rest < len(pending.data) or (in_array and not closed):
                raise Damaged("the JSON is not closed; the file is cut short, or a quote or bracket is missing", line)
            return
        pending.read_more()


def _chunk(block: bytearray, starts: Ints, ends: Ints, lines: Ints, in_array: bool) -> JsonChunk:
    """Leaves out blank records and byte order marks, which joined files have in the middle too."""
    data = np.frombuffer(block, np.uint8)
    marked = np.flatnonzero(ends - starts >= len(codecs.BOM_UTF8))
    for offset, byte in enumerate(codecs.BOM_UTF8):
        marked = marked[data[starts[marked] + offset] == byte]
    starts[marked] += len(codecs.BOM_UTF8)
    filled = _are_filled(data, starts, ends)
    starts, ends = starts[filled], ends[filled]
    faults = dict.fromkeys(np.flatnonzero(ends - starts > MAX_RECORD_BYTES + 2).tolist(), TOO_LARGE)
    return JsonChunk(data, starts, ends, lines[filled], faults, in_array)


def _are_filled(data: Bytes, starts: Ints, ends: Ints) -> NDArray[np.bool_]:
    """Return for each record whether it holds anything but white space. Its two ends tell for most."""
    filled: NDArray[np.bool_] = (ends > starts) & (
        _IS_INK[data.take(starts, mode="clip")] | _IS_INK[data.take(ends - 1, mode="clip")]
    )
    unsure = np.flatnonzero(~filled & (ends - starts > 2))
    if len(unsure):
        bounds = np.column_stack((starts[unsure], ends[unsure] - 1)).ravel()
        filled[unsure] = np.logical_or.reduceat(_IS_INK[data], bounds)[::2]
    return filled


class Writer:
    """Records are written byte for byte."""

    def __init__(self, stream: BinaryIO, first: JsonChunk, options: ReadOptions) -> None:
        self._stream = stream
        encoding = options.encoding
        self._encoder = None if is_utf8(encoding) else codecs.getincrementalencoder(encoding)("surrogateescape")
        self._before, self._between, self._after = (b"[", b",", b"]\n") if first.in_array else (b"", b"", b"")

    def write(self, chunk: JsonChunk, records: Ints) -> None:
        data = chunk.data.data
        spans = zip(chunk.starts[records].tolist(), chunk.ends[records].tolist(), strict=True)
        self._put(self._before + self._between.join(data[start:end] for start, end in spans))
        self._before = self._between

    def finish(self) -> None:
        self._put(self._after)

    def _put(self, utf8: bytes) -> None:
        self._stream.write(self._encoder.encode(utf8.decode(errors="surrogatepass")) if self._encoder else utf8)
