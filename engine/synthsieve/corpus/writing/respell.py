"""The lines of a CSV or TSV file for a table that was changed. Rows that are the same keep their bytes."""

import csv
import io
import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from synthsieve.corpus.chunks import TableChunk
from synthsieve.corpus.fields import TITLE

_UNNAMED = re.compile(r"column \d+")


def respelt(before: TableChunk, after: TableChunk) -> TableChunk:
    """`after`, with the stored form that the format's writer copies. Its columns are cast to text."""
    mark, stored = before.stored
    old, new = _without_title(before.table), _without_title(after.table)
    separator = mark.partition("sep=")[2][:1] or _separator(stored.header, stored.rows, old)
    first = stored.header or "".join(stored.rows[:1])
    ending = next((ending for ending in ("\r\n", "\r") if first.endswith(ending)), "\n")
    buffer = io.StringIO()
    writer = csv.writer(buffer, delimiter=separator, lineterminator="\r\n")  # so that either character is quoted

    def line(cells: Iterable[str | None]) -> str:
        buffer.seek(0)
        buffer.truncate()
        writer.writerow(cells)
        return buffer.getvalue()[:-2] + ending

    columns = [column.cast(pa.large_string()) for column in new.columns]
    changed = np.full(len(new), old.column_names != new.column_names)
    if old.column_names == new.column_names:
        for ours, theirs in zip(columns, old.columns, strict=True):
            changed |= _cells(ours) != _cells(theirs)
    elif stored.header or not all(map(_UNNAMED.fullmatch, new.column_names)):
        named = re.findall(_UNNAMED, stored.header) if stored.header else new.column_names
        names = ["" if _UNNAMED.fullmatch(name) and name not in named else name for name in new.column_names]
        stored = stored._replace(header=line(names))
    rows, chosen = list(stored.rows), np.flatnonzero(changed)
    for row, *cells in zip(chosen.tolist(), *(column.take(chosen).to_pylist() for column in columns), strict=True):
        rows[row] = line(cells)
    if (title := _title(after.table)) != _title(before.table):
        stored = stored._replace(title="".join(line([text]) for text in title.split("\n") if text))
    return after._replace(stored=(mark, stored._replace(rows=rows)))


def without_header(chunk: TableChunk) -> TableChunk:
    """Return the chunk so that it is written with `column 1`, `column 2`, ... in place of its header.

    A header with a finding, whose field is `<header>`, must not be copied to where the accepted records go.
    """
    mark, stored = chunk.stored
    table = _without_title(chunk.table)
    separator = mark.partition("sep=")[2][:1] or _separator(stored.header, stored.rows, table)
    ending = stored.header[len(stored.header.rstrip("\r\n")) :]
    header = separator.join(f"column {number}" for number in range(1, table.num_columns + 1)) + ending
    return chunk._replace(stored=(mark, stored._replace(header=header if stored.header else "")))


def _cells(column: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(column.fill_null("").to_numpy())


def _without_title(table: pa.Table) -> pa.Table:
    return table.drop_columns([TITLE]) if TITLE in table.column_names else table


def _title(table: pa.Table) -> str:
    return (table[TITLE][0].as_py() or "") if TITLE in table.column_names else ""


def _separator(header: str, rows: list[str], table: pa.Table) -> str:
    """The one under which the most of the first lines are as wide as the table."""
    lines = [header] if header else rows[:40]

    def fits(separator: str) -> tuple[int, int]:
        readers = (csv.reader(io.StringIO(line, ""), delimiter=separator, skipinitialspace=True) for line in lines)
        widths = [len(next(reader, [])) for reader in readers]
        return widths.count(table.num_columns), max(widths, default=0) if table.num_columns > 1 else 0

    return max(",;\t|", key=fits)
