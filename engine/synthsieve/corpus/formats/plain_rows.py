"""The plain rows of a CSV file, cut by a kernel. Row by row in Python, one file would keep one core busy.

`csv.py` decides what a file means, and reads its start and every row that is not plain. Both draw on one `LineSource`.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
import pyarrow as pa

from synthsieve.corpus.chunks import TableChunk
from synthsieve.corpus.formats.grid import ROW_BYTES, column_names, keeps_empty_cells
from synthsieve.corpus.options import MAX_RECORD_BYTES
from synthsieve_kernels.texts import Bytes, Ints

FIRST_BYTES = 1 << 16  # are read row by row, at the start and from a row that is not plain
_FIRST_TRY_BYTES = 1 << 18
_LONGEST_LINE = 4 * MAX_RECORD_BYTES + 2 * FIRST_BYTES  # too many characters for a record, however wide they are
_LINE_END = re.compile(rb"\n|\r(?=[^\n])")


class LineSource:
    """The lines of some blocks of UTF-8, in which `errors` stands for what did not decode.

    `number` is that of the next line. An error in reading waits until the whole lines before it have been taken.
    """

    def __init__(self, blocks: Iterable[bytes] = (), errors: str = "surrogatepass") -> None:
        self.number, self._blocks, self._errors = 1, iter(blocks), errors
        self._lines, self._rest = deque[bytes](), bytearray()  # what has been read and not taken
        self._error: Exception | None = None

    def __iter__(self) -> Iterator[str]:
        while self._lines or self._split_more():
            self.number += 1
            yield self._lines.popleft().decode(errors=self._errors)

    def put_back(self, lines: list[str], number: int) -> Self:
        """Let these be the next lines, from this number on."""
        self._lines.extendleft(line.encode(errors=self._errors) for line in reversed(lines))
        self.number = number
        return self

    def peek(self, size: int) -> Bytes:
        """Return up to so many of the next bytes, as far as they decode."""
        self._rest[:0] = b"".join(self._lines)
        self._lines.clear()
        while len(self._rest) < size and self._read_more():
            pass
        data = self._rest[:size]
        try:
            data.decode()
        except UnicodeDecodeError as error:
            size = error.start
        return np.frombuffer(data, np.uint8)[:size]

    def skip(self, size: int, lines: int) -> None:
        """Take the first bytes of what `peek` gave, which are so many lines."""
        del self._rest[:size]
        self.number += lines

    def _read_more(self) -> bool:
        try:
            self._rest += (block := b"" if self._error else next(self._blocks, b""))
        except Exception as error:
            self._error, block = error, b""
        return bool(block)

    def _split_more(self) -> bool:
        """Make lines of the next stretch, and return whether there are any."""
        searched = FIRST_BYTES
        while not (end := _LINE_END.search(self._rest, searched)) and len(self._rest) < _LONGEST_LINE:
            searched = max(len(self._rest) - 1, FIRST_BYTES)
            if not self._read_more():
                break
        size = end.end() if end else len(self._rest)
        if self._error and not end:
            size = max(self._rest.rfind(b"\n"), self._rest.rfind(b"\r", 0, -1)) + 1
            if not size:
                raise self._error
        self._lines.extend(bytes(self._rest[:size]).splitlines(keepends=True))
        del self._rest[:size]
        return bool(self._lines)


def plain_chunks(
    source: LineSource, dialect: dict[str, Any], header: list[str] | None, width: int, chunk_bytes: int
) -> Iterator[TableChunk]:
    """Yield the rows from here up to one that is not plain. The stretches grow, so that a failed try costs little."""
    size, largest = _FIRST_TRY_BYTES, min(chunk_bytes, MAX_RECORD_BYTES)
    while len(data := source.peek(min(size, largest))):
        from synthsieve_kernels.parsing.cells import Form, plain_rows  # not for a small file

        may_be_spaced = header is not None and not dialect.get("skipinitialspace")
        form = Form(ord(dialect["delimiter"]), width, "quoting" not in dialect, may_be_spaced)
        text, offsets, lines, taken = plain_rows(data, form)
        if not taken:
            return
        table, first_lines = _table(text, offsets, column_names(header or [], width)), source.number + lines[:-1]
        source.skip(taken, int(lines[-1]))
        yield TableChunk(table, taken + ROW_BYTES * len(table), first_lines.tolist())
        size = min(2 * size, largest)


def _table(text: Bytes, offsets: Ints, names: list[str]) -> pa.Table:
    """Return the table of cells that lie end to end, row by row."""
    cells = pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, [None, *map(pa.py_buffer, (offsets, text))])
    is_empty, columns = np.diff(offsets) == 0, []
    for first, name in enumerate(names):
        places = np.arange(first, len(cells), len(names))
        columns.append(cells.take(pa.array(places, mask=None if keeps_empty_cells(name) else is_empty[places])))
    return pa.table(columns, names)
