"""Rows of cells, from CSV or a spreadsheet, as tables: which row is the header, and what stands above it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import pyarrow as pa

from synthsieve.corpus.chunks import Damaged, Request, TableChunk
from synthsieve.corpus.fields import TITLE, is_text

_TOP_ROWS, _TOP_BYTES = 40, 1 << 20
_NUMBER = re.compile(r"[-+]?[\d.,:/ -]+")
_IDENTIFIER = re.compile(r"[a-z_][a-z\d_]*")


class Row(NamedTuple):
    cells: list[str]
    line: int
    stored: str = ""
    fault: str | None = None

    @property
    def is_blank(self) -> bool:
        return not self.fault and not any(map(str.strip, self.cells))


class Stored(NamedTuple):
    """A chunk as it was in the file. The title is read as part of the first record, and goes where that goes."""

    title: str
    header: str
    rows: list[str]


def top_rows(rows: Iterator[Row]) -> list[Row]:
    """Take enough rows to tell the header by, and at least one more if there is one."""
    top, size = [], 0
    for row in rows:
        top.append(row)
        size += sum(map(len, row.cells))
        if len(top) == _TOP_ROWS or (size > _TOP_BYTES and len(top) > 1):
            break
    return top


def header_number(rows: Sequence[Row]) -> int:
    """The first row, unless a much fuller row of names follows some sparse ones."""
    filled = [[cell.strip() for cell in row.cells if cell.strip()] for row in rows]
    for number, (row, cells) in enumerate(zip(rows, filled, strict=True)):
        width = max(map(len, filled[number:]))
        has_index_column = len(row.cells) > 1 and not row.cells[0].strip() and len(cells) == width - 1
        sparse = len(cells) < width and len(cells) <= max(2, (width + 1) // 2)
        if not sparse or has_index_column or (cells and all(map(_IDENTIFIER.fullmatch, cells))):
            are_names = not any(is_text(cell) or _NUMBER.fullmatch(cell) for cell in cells)
            return number if are_names and number + 1 < len(rows) else 0
    return 0


def grid_chunks(rows: Iterable[Row], request: Request) -> Iterator[TableChunk]:
    rows = (row for row in rows if not row.is_blank)
    top = top_rows(rows)
    if not top:
        return
    number = header_number(top)
    above, header, below = top[:number], top[number], top[number + 1 :]
    names = [cell.strip() for cell in header.cells]
    title = [" ".join(filter(None, row.cells)) for row in above]
    rows = chain(below, rows)
    if (first := next(rows, None)) is None or request.options.reference:
        title += filter(is_text, names)  # the file may have no header at all
    if fault := next((row for row in (*above, header) if row.fault), None):
        raise Damaged(str(fault.fault), fault.line)
    if first is None and not any(map(is_text, title)):
        return

    stored = Stored("".join(row.stored for row in above), header.stored, [])
    held: list[Row] = []
    size = 0
    try:
        for row in chain([first or Row([], header.line)], rows):
            held.append(row)
            size += 64 + (len(row.stored) or sum(map(len, row.cells)))
            if size >= request.chunk_bytes:
                yield _chunk(held, names, title, size, stored)
                held, size, title, stored = [], 0, [], stored._replace(title="")
    except Exception:
        yield _chunk(held, names, title, size, stored)
        raise
    yield _chunk(held, names, title, size, stored)


def _chunk(rows: list[Row], names: list[str], title: list[str], size: int, stored: Stored) -> TableChunk:
    columns = [*zip_longest(*(row.cells for row in rows))]
    columns += [(None,) * len(rows)] * (len(names) - len(columns))
    names = [name or f"column {number}" for number, (name, _) in enumerate(zip_longest(names, columns), 1)]
    arrays = [pa.array([cell or None for cell in column], pa.large_string()) for column in columns]
    if title and rows:
        names.append(TITLE)
        arrays.append(pa.array(["\n".join(title), *[None] * (len(rows) - 1)], pa.large_string()))
    faults = {number: row.fault for number, row in enumerate(rows) if row.fault}
    stored = stored._replace(rows=[row.stored for row in rows])
    return TableChunk(pa.table(arrays, names), size, [row.line for row in rows], faults, stored)
