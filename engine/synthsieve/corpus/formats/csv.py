"""CSV and TSV, through the standard library in strict mode: faster parsers drop rows at a stray quote."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO

from synthsieve.corpus.chunks import Damaged, Request, TableChunk
from synthsieve.corpus.grid import Row, grid_chunks, header_number, top_rows
from synthsieve.corpus.options import MAX_RECORD_BYTES, TOO_LARGE, ReadOptions
from synthsieve.corpus.streams import BOM, as_text, is_decoded, is_utf8, not_encoded
from synthsieve_kernels.texts import Ints

_SAMPLE_LINES, _SAMPLE_BYTES = 400, 1 << 20
_BAD_QUOTES = 'a quoted cell is not closed, or text follows its quote; write " inside a cell as ""'


def read(stream: BinaryIO, request: Request, separators: str = ",;\t|") -> Iterator[TableChunk]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_RECORD_BYTES))
    encoding = request.options.encoding
    with as_text(stream, encoding) as text:
        sample = _sample(text)
        mark = BOM if sample and sample[0].startswith(BOM) else ""
        sample[:1] = [line.removeprefix(BOM) for line in sample[:1]]
        if declared := re.fullmatch(r"sep=(.)\s*", "".join(sample[:1])):
            separators, mark, sample[0] = declared[1], mark + sample[0], "\n"
        dialect, header = _dialect(sample, separators, encoding)
        lines = chain(sample, iter(lambda: text.readline(MAX_RECORD_BYTES + 1), ""))
        for chunk in grid_chunks(_fitted(_rows(lines, dialect, encoding), header), request):
            yield chunk._replace(stored=(mark, chunk.stored))


def _sample(text: io.TextIOWrapper) -> list[str]:
    lines: list[str] = []
    size = 0
    while len(lines) < _SAMPLE_LINES and size < _SAMPLE_BYTES and (line := text.readline(MAX_RECORD_BYTES + 1)):
        lines.append(line)
        size += len(line)
    return lines


def _dialect(sample: list[str], separators: str, encoding: str) -> tuple[dict[str, Any], Row | None]:
    """The dialect under which the most rows are as wide as the header, and that header."""
    present = [mark for mark in separators if any(mark in line for line in sample)] or [separators[0]]
    dialects: list[dict[str, Any]] = [{"delimiter": mark} for mark in present]
    if "\t" in present:
        dialects.append({"delimiter": "\t", "quoting": csv.QUOTE_NONE})
    best: tuple[tuple[bool, float], dict[str, Any], Row | None] = ((False, -1), dialects[0], None)
    for dialect in dialects:
        rows = top_rows(row for row in _rows(sample, dialect, encoding) if not row.is_blank)
        if not rows:
            return dialect, None
        header = rows[header_number(rows)]
        names = header.cells
        dialect["skipinitialspace"] = len(names) > 1 and all(name.startswith(" ") for name in names[1:])
        if dialect["skipinitialspace"]:
            rows = top_rows(row for row in _rows(sample, dialect, encoding) if not row.is_blank)
            header = rows[header_number(rows)]
        score = (len(names) > 1, sum(len(row.cells) == len(header.cells) for row in rows) / len(rows))
        best = max(best, (score, dialect, header), key=lambda entry: entry[0])
    return best[1], best[2]


def _rows(lines: Iterable[str], dialect: dict[str, Any], encoding: str) -> Iterator[Row]:
    taken: list[str] = []
    line, size = 1, 0

    def counted() -> Iterator[str]:
        nonlocal size
        for text in lines:
            taken.append(text)
            if (size := size + len(text)) > MAX_RECORD_BYTES:
                raise Damaged(f"{TOO_LARGE}, or close its quote", line)
            yield text

    reader = csv.reader(counted(), strict=True, **dialect)
    while True:
        try:
            cells, fault = next(reader), None
        except StopIteration:
            return
        except csv.Error:
            cells, fault = [], _BAD_QUOTES
        stored = "".join(taken)
        if not is_decoded(stored):
            cells, fault = [cell.encode(errors="replace").decode() for cell in cells], not_encoded(encoding)
        yield Row(cells, line, stored, fault)
        line, size = line + len(taken), 0
        taken.clear()


def _fitted(rows: Iterator[Row], header: Row | None) -> Iterator[Row]:
    """A row with more cells than the header is unreadable: a passage cut at its commas would not be found."""
    width, start = (len(header.cells), header.line) if header else (0, 0)
    for row in rows:
        if len(row.cells) == width or row.line <= start or row.fault or row.is_blank:
            yield row
        elif row.stored.strip() == "```":  # the end of a table that was copied from a chat
            continue
        elif len(row.cells) < width:
            cut = not row.stored.endswith(("\n", "\r"))
            yield row._replace(fault="the file ends in the middle of a row; copy it again") if cut else row
        elif width == 1:
            yield row._replace(cells=[row.stored.rstrip("\r\n")])
        elif any(map(str.strip, row.cells[width:])):
            fault = f"{len(row.cells)} cells under a header of {width}; quote the cells that hold a separator"
            yield row._replace(cells=[], fault=fault)
        else:
            yield row._replace(cells=row.cells[:width])


class Writer:
    """The header and the rows are written as they were stored."""

    def __init__(self, stream: BinaryIO, first: TableChunk, options: ReadOptions) -> None:
        encoding = "utf-8" if is_utf8(options.encoding) else options.encoding
        self._stream, self._encoder = stream, codecs.getincrementalencoder(encoding)("surrogateescape")
        self._started = False

    def write(self, chunk: TableChunk, records: Ints) -> None:
        mark, stored = chunk.stored
        top = "" if self._started else mark + (stored.title if records[0] == 0 else "") + stored.header
        self._stream.write(self._encoder.encode(top + "".join(stored.rows[record] for record in records.tolist())))
        self._started = True

    def finish(self) -> None:
        self._stream.write(self._encoder.encode("", final=True))
