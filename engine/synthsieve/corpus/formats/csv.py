"""CSV and TSV, through the standard library in strict mode: faster parsers drop rows at a stray quote.

Stretches of rows that leave no doubt are cut faster, in `plain_rows.py`.
"""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain
from statistics import multimode
from typing import Any, BinaryIO

from synthsieve.corpus.chunks import Damaged, Request, TableChunk
from synthsieve.corpus.formats.grid import Row, find_header, grid_chunks, top_rows
from synthsieve.corpus.formats.plain_rows import FIRST_BYTES, LineSource, plain_chunks
from synthsieve.corpus.inputs.streams import BOM, codec_of, is_decoded, is_utf8, not_encoded, utf8_blocks
from synthsieve.corpus.options import MAX_RECORD_BYTES, TOO_LARGE, ReadOptions
from synthsieve_kernels.texts import Ints

_SEPARATORS = ",;\t|"
_BLOCK_BYTES = 1 << 16
_SAMPLE_LINES, _SAMPLE_BYTES = 400, 1 << 20
_BAD_QUOTES = 'a quoted cell is not closed, or text follows its quote; write " inside a cell as ""'
_JOINED_ROWS = "a quote joins lines that each look like a row; remove it, or save the file as CSV"


def read(stream: BinaryIO, request: Request, separators: str = _SEPARATORS) -> Iterator[TableChunk]:
    csv.field_size_limit(max(csv.field_size_limit(), 2 * MAX_RECORD_BYTES))
    options = request.options
    errors = "surrogateescape" if is_utf8(options.encoding) else "surrogatepass"
    with closing(utf8_blocks(stream, options, _BLOCK_BYTES)) as blocks:
        source = LineSource(blocks, errors)
        top = next(iter(source), "")
        mark = BOM if top.startswith(BOM) else ""
        first_line, sample = _sample(chain([top.removeprefix(BOM)], source))
        if declared := re.fullmatch(r"sep=(.)\s*", "".join(sample[:1])):
            separators, mark, sample[0] = declared[1], mark + sample[0], "\n"
        dialect, header, width = _dialect(sample, separators, options, first_line)
        rows = _rows(source.put_back(sample, first_line), dialect, options)
        if dialect["delimiter"] == "\t" and width > 1:
            rows = _with_plain_quotes(rows, width)
        rows = _fitted(rows, header) if header else _whole_if_cut(rows, width, dialect["delimiter"])
        may_hurry = not request.to_copy and dialect["delimiter"] in _SEPARATORS
        by_row = request._replace(chunk_bytes=min(request.chunk_bytes, FIRST_BYTES)) if may_hurry else request
        for chunk in grid_chunks(_until_lost(rows, width), header, by_row):
            yield chunk._replace(stored=(mark, chunk.stored))
            if may_hurry and _is_settled(chunk, source):
                yield from plain_chunks(source, dialect, header.cells if header else None, width, request.chunk_bytes)


def _is_settled(chunk: TableChunk, source: LineSource) -> bool:
    """Return whether the chunk ends in a sound row, and with the last line taken: then none bears on the next."""
    if not (chunk.lines and chunk.rows - 1 not in (chunk.faults or {})):
        return False
    return chunk.lines[-1] + len(io.StringIO(chunk.stored.rows[-1], newline="").readlines()) == source.number


def _sample(lines: Iterator[str]) -> tuple[int, list[str]]:
    """Return the number of the first line that is not blank, and some lines from there on."""
    first, line = next(((number, line) for number, line in enumerate(lines, 1) if line.strip()), (1, ""))
    sample, size = [line], len(line)
    while len(sample) < _SAMPLE_LINES and size < _SAMPLE_BYTES and (line := next(lines, "")):
        sample.append(line)
        size += len(line)
    return first, sample


def _dialect(
    sample: list[str], separators: str, options: ReadOptions, first_line: int
) -> tuple[dict[str, Any], Row | None, int]:
    """The dialect under which the most rows are as wide as the table, its header if it has one, and that width."""
    present = [mark for mark in separators if any(mark in line for line in sample)] or [separators[0]]
    dialects: list[dict[str, Any]] = [{"delimiter": mark} for mark in present]
    if "\t" in present:
        dialects.append({"delimiter": "\t", "quoting": csv.QUOTE_NONE})

    def top(dialect: dict[str, Any]) -> list[Row]:
        rows = _rows(LineSource().put_back(sample, first_line), dialect, options)
        return top_rows(row for row in rows if not row.is_blank)

    choices = []
    for dialect in dialects:
        if not (rows := top(dialect)):
            continue
        if (header := find_header(rows, options)) and header.is_spaced:
            dialect["skipinitialspace"] = True
            rows = top(dialect)
            header = next((row for row in rows if row.line == header.line), header)
        widths = [len(row.cells) for row in rows]
        width = len(header.cells) if header else min(multimode(widths))
        split = width > 1 and (header is not None or 2 * widths.count(width) > len(rows))
        choices.append(((split, widths.count(width) / len(rows)), (dialect, header, width)))
    return max(choices, key=lambda choice: choice[0])[1] if choices else (dialects[0], None, 0)


def _rows(lines: LineSource, dialect: dict[str, Any], options: ReadOptions) -> Iterator[Row]:
    taken: list[str] = []
    line, size = lines.number, 0

    def counted() -> Iterator[str]:
        nonlocal line, size
        for text in lines:
            if not taken:
                if text.isspace():  # between rows, where it is no use to parse it
                    continue
                line = lines.number - 1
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
        if not (stored.isascii() or is_decoded(stored)):
            cells, fault = [cell.encode(errors="replace").decode() for cell in cells], not_encoded(options)
        yield Row(cells, line, stored, fault)
        size = 0
        taken.clear()


def _with_plain_quotes(rows: Iterator[Row], width: int) -> Iterator[Row]:
    """Many TSV files quote nothing, and their first stray quote may come anywhere."""
    for row in rows:
        lines = io.StringIO(row.stored, newline="").readlines() if '"' in row.stored else []
        if not lines or any(line.count("\t") != width - 1 for line in lines):
            yield row
        elif row.fault == _BAD_QUOTES and is_decoded(row.stored):
            yield from (Row(line.rstrip("\r\n").split("\t"), at, line) for at, line in enumerate(lines, row.line))
        elif len(lines) > 1 and not any(line.startswith("\t") for line in lines):
            raise Damaged(_JOINED_ROWS, row.line)
        else:
            yield row


def _until_lost(rows: Iterator[Row], width: int) -> Iterator[Row]:
    """Where a broken row may span lines, nothing tells where the next one starts."""
    broken = None
    for row in rows:
        if not (broken or row.fault):
            yield row
            continue
        if broken and not row.is_blank and 0 < len(row.cells) < width:
            raise Damaged(_BAD_QUOTES, broken.line)
        if row.fault and not row.cells:
            unclosed = row.fault == _BAD_QUOTES and row.stored.count('"') % 2
            if unclosed or re.search(r"[\r\n]", row.stored.rstrip("\r\n")):
                raise Damaged(row.fault, row.line)
        broken = row if row.fault == _BAD_QUOTES else broken if row.is_blank else None
        yield row


def _whole_if_cut(rows: Iterator[Row], width: int, separator: str) -> Iterator[Row]:
    """With no header to go by, a row that may be a passage cut at its commas is one cell."""
    for row in rows:
        cut = len(row.cells) != width or any(cell.startswith(" ") for cell in row.cells[1:])
        yield replace(row, cells=[separator.join(row.cells)]) if cut and not (row.fault or row.is_blank) else row


def _fitted(rows: Iterator[Row], header: Row) -> Iterator[Row]:
    """A row with more cells than the header is unreadable: a passage cut at its commas would not be found."""
    width, start = len(header.cells), header.line
    for row in rows:
        if len(row.cells) == width or row.line <= start or row.fault or row.is_blank:
            yield row
        elif row.stored.strip() == "```":  # the end of a table that was copied from a chat
            continue
        elif len(row.cells) < width:
            cut = not row.stored.endswith(("\n", "\r"))
            yield replace(row, fault="the file ends in the middle of a row; copy it again") if cut else row
        elif width == 1:
            yield replace(row, cells=[row.stored.rstrip("\r\n")])
        elif any(map(str.strip, row.cells[width:])):
            fault = f"{len(row.cells)} cells under a header of {width}; quote the cells that hold a separator"
            yield replace(row, cells=[], fault=fault)
        else:
            yield replace(row, cells=row.cells[:width])


class Writer:
    """The header and the rows are written as they were stored."""

    def __init__(self, stream: BinaryIO, first: TableChunk, options: ReadOptions) -> None:
        self._stream, self._encoder = stream, codecs.getincrementalencoder(codec_of(options))("surrogateescape")
        self._started = False

    def write(self, chunk: TableChunk, records: Ints) -> None:
        mark, stored = chunk.stored
        top = "" if self._started else mark + (stored.title if records[0] == 0 else "") + stored.header
        self._stream.write(self._encoder.encode(top + "".join(stored.rows[record] for record in records.tolist())))
        self._started = True

    def finish(self) -> None:
        self._stream.write(self._encoder.encode("", final=True))
