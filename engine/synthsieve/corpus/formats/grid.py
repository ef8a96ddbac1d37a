"""Rows of cells, from CSV or a spreadsheet, as tables: which row is the header, and what stands above it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, takewhile, zip_longest
from typing import NamedTuple

import pyarrow as pa

from synthsieve.corpus.chunks import Damaged, Request, TableChunk
from synthsieve.corpus.content.roles import OUTPUT, named_role
from synthsieve.corpus.fields import HEADER, TITLE, folded, is_text
from synthsieve.corpus.options import ReadOptions

ROW_BYTES = 64  # that a row counts for in a chunk, beyond its text

_TOP_ROWS, _TOP_BYTES = 40, 1 << 20
_VALUE = re.compile(r"(?!(19|20)\d\d$)[-+(]?\d[\d.,:/() -]*|\S+@\S+\.[a-z]+")  # a year can name a column
_CODE = re.compile(r"(?=.*[^\d])(\D*\d){3}.*")  # such as MRN-48213, or Q1 2024
_ONE_WORD = re.compile(r"[\w.]*")
_IDENTIFIER = re.compile(r"[a-z_][a-z\d_]*")


@dataclass(slots=True)
class Row:
    cells: list[str]
    line: int
    stored: str = ""
    fault: str | None = None

    @property
    def is_blank(self) -> bool:
        for cell in self.cells:
            if cell and not cell.isspace():
                return False
        return not self.fault

    @property
    def is_spaced(self) -> bool:
        """A space follows each separator, as in a sentence."""
        return len(self.cells) > 1 and all(cell.startswith(" ") for cell in self.cells[1:])

    @property
    def text(self) -> str:
        """Whole, with its separators unless it has quotes."""
        return self.stored.strip() if self.stored and '"' not in self.stored else " ".join(filter(None, self.cells))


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


def find_header(rows: Sequence[Row], options: ReadOptions) -> Row | None:
    """The first row, unless a much fuller row of names follows some sparse ones. None if it holds text or values."""
    filled = [_filled(row, rows[number + 1 :]) for number, row in enumerate(rows)]
    for number, (row, cells) in enumerate(zip(rows, filled, strict=True)):
        width = max(map(len, filled[number:]))
        has_index_column = len(row.cells) > 1 and not row.cells[0].strip() and len(cells) == width - 1
        sparse = len(cells) < width and len(cells) <= max(2, (width + 1) // 2)
        if not sparse or has_index_column or _are_identifiers(cells):
            below = filled[number + 1 :]
            heads_a_table = len(cells) > len(filled[0]) and 2 * sum(len(other) > 1 for other in below) > len(below)
            if heads_a_table and _are_names(cells, options):
                return row
            break
    if not rows or not _are_names(filled[0], options):
        return None
    return rows[0] if _is_named(filled[0], options) or not _is_like_the_rest(rows[0], rows[1:]) else None


def _is_like_the_rest(first: Row, below: Sequence[Row]) -> bool:
    """Whether it has a code of the same form as most cells under it. A row alone is a record unless it is all names."""
    if not below:
        return not all(_ONE_WORD.fullmatch(cell.strip()) for cell in first.cells)
    for column, cell in enumerate(first.cells):
        if _CODE.fullmatch(cell):
            alike = sum(column < len(row.cells) and _form(row.cells[column]) == _form(cell) for row in below)
            if 2 * alike > len(below):
                return True
    return False


def _form(cell: str) -> str:
    return re.sub(r"\d+", "9", re.sub(r"[^\W\d]+", "a", cell.strip()))


def _filled(row: Row, below: Sequence[Row]) -> list[str]:
    """The cells that are not empty. A sentence that was cut at its commas is one."""
    # Where a cell is quoted, people leave out the space before it.
    alike = sum((other.is_spaced or ',"' in other.stored) and len(other.cells) >= len(row.cells) for other in below)
    cut = row.is_spaced and '"' not in row.stored and 2 * alike <= len(below)
    if cut and (is_text(row.text) or (below and _are_identifiers(below[0].cells))):
        return [row.text]
    return [cell.strip() for cell in row.cells if cell.strip()]


def _are_identifiers(cells: list[str]) -> bool:
    return bool(cells) and all(map(_IDENTIFIER.fullmatch, cells))


def _is_named(cells: list[str], options: ReadOptions) -> bool:
    named = {folded(name) for name in (*options.fields, options.id_field) if name}
    return not named.isdisjoint(map(folded, cells))


def _are_names(cells: list[str], options: ReadOptions) -> bool:
    if _is_named(cells, options) or cells == list(map(str, range(len(cells)))):  # as pandas numbers them
        return True
    return not any(is_text(cell) or _VALUE.fullmatch(cell) for cell in cells)


def grid_chunks(rows: Iterable[Row], header: Row | None, request: Request) -> Iterator[TableChunk]:
    rows = (row for row in rows if not row.is_blank)
    header = header or Row([], 0)
    above = [*takewhile(lambda row: row.line < header.line, rows)] if header.line else []  # and drops the header
    if fault := next((row for row in (*above, header) if row.fault), None):
        raise Damaged(str(fault.fault), fault.line)
    names, title = [cell.strip() for cell in header.cells], [row.text for row in above]
    if (first := next(rows, None)) is None and not any(map(is_text, title)):
        return

    stored = Stored("".join(row.stored for row in above), header.stored, [])
    chunks = _chunks(chain([first or Row([], header.line)], rows), names, title, stored, request.chunk_bytes)
    # A reference's header is not indexed: every table with the same columns would be a copy of it.
    is_scanned = any(names) and not (request.to_copy or request.options.reference)
    yield from _with_header(chunks, names) if is_scanned else chunks


def _chunks(
    rows: Iterable[Row], names: list[str], title: list[str], stored: Stored, chunk_bytes: int
) -> Iterator[TableChunk]:
    held: list[Row] = []
    size = 0
    try:
        for row in rows:
            held.append(row)
            size += ROW_BYTES + (len(row.stored) or sum(map(len, row.cells)))
            if size >= chunk_bytes:
                yield _chunk(held, names, title, size, stored)
                held, size, title, stored = [], 0, [], stored._replace(title="")
    except Exception:
        yield _chunk(held, names, title, size, stored)
        raise
    yield _chunk(held, names, title, size, stored)


def _with_header(chunks: Iterator[TableChunk], names: list[str]) -> Iterator[TableChunk]:
    """Give the first readable record the header as one more field, since it may be a record that looks like names."""
    for chunk in chunks:
        first = next((record for record in range(chunk.rows) if record not in (chunk.faults or {})), None)
        if first is None:
            yield chunk
            continue
        cells: list[str | None] = [None] * chunk.rows
        cells[first] = ", ".join(filter(None, names))
        yield chunk._replace(table=chunk.table.append_column(HEADER, pa.array(cells, pa.large_string())))
        break
    yield from chunks


def column_names(header: list[str], width: int) -> list[str]:
    """Return a name for each column, also for those that the header leaves without."""
    names = [name.strip() for name in header] + [""] * (width - len(header))
    return [name or f"column {number}" for number, name in enumerate(names, 1)]


def keeps_empty_cells(name: str) -> bool:
    """An empty cell is a missing value, but an empty output is a failed generation."""
    return named_role(name) == OUTPUT


def _chunk(rows: list[Row], names: list[str], title: list[str], size: int, stored: Stored) -> TableChunk:
    columns = [*zip_longest(*[row.cells for row in rows])]
    width = max(len(names), 1) if rows else len(names)  # with no column, unreadable rows would not be counted
    columns += [(None,) * len(rows)] * (width - len(columns))
    names = column_names(names, len(columns))
    arrays = [
        pa.array(column if keeps_empty_cells(name) else [cell or None for cell in column], pa.large_string())
        for name, column in zip(names, columns, strict=True)
    ]
    if title and rows:
        names.append(TITLE)
        arrays.append(pa.array(["\n".join(title), *[None] * (len(rows) - 1)], pa.large_string()))
    faults = {number: row.fault for number, row in enumerate(rows) if row.fault}
    stored = stored._replace(rows=[row.stored for row in rows])
    return TableChunk(pa.table(arrays, names), size, [row.line for row in rows], faults, stored)
