"""Parquet, a few rows at a time whatever the size of its row groups."""

from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from synthsieve.corpus.chunks import Damaged, Request, TableChunk, table_chunks, unpacked_size
from synthsieve.corpus.content.arrow_types import is_scanned
from synthsieve.corpus.fields import folded, is_text
from synthsieve.corpus.formats.parquet_footer import read_footer, refuse_unread_rows
from synthsieve.corpus.options import ReadOptions
from synthsieve.corpus.writing.compact import chosen_rows
from synthsieve_kernels.texts import Ints

# The next rows may be far longer than the last, so one read takes no more than this, going by the footer's means.
_MOST_ROWS, _MOST_BYTES = 1024, 4 << 20
_GROUP_BYTES = 32 << 20


class RowGroups(NamedTuple):
    numbers: range
    rows: range
    stored_bytes: int


def split_row_groups(footer: pq.FileMetaData, stored_bytes: int, unit_bytes: int) -> list[RowGroups]:
    """Runs of row groups that each unpack to `unit_bytes` or more, but for the last."""
    groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
    total = max(1, sum(group.total_byte_size for group in groups))
    runs = []
    first = first_row = rows = size = 0
    for number, group in enumerate(groups):
        rows, size = rows + group.num_rows, size + group.total_byte_size
        if size >= unit_bytes or number == len(groups) - 1:
            share = stored_bytes * size // total
            runs.append(RowGroups(range(first, number + 1), range(first_row, first_row + rows), share))
            first, first_row, rows, size = number + 1, first_row + rows, 0, 0
    return runs


def read(stream: BinaryIO, request: Request) -> Iterator[TableChunk]:
    footer = request.footer or read_footer(stream)
    file = pq.ParquetFile(
        stream, metadata=footer, pre_buffer=False, buffer_size=1 << 20, page_checksum_verification=True
    )
    numbers = request.row_groups or range(footer.num_row_groups)
    groups = [group for group in map(footer.row_group, numbers) if group.num_rows]
    left = sum(group.num_rows for group in groups)
    most_rows = min([_MOST_ROWS, *(group.num_rows * _MOST_BYTES // (group.total_byte_size + 1) for group in groups)])
    schema = file.schema_arrow
    columns = None if request.to_copy else _needed_columns(schema, request.options)
    unread = () if columns is None else tuple(sorted({*schema.names} - {*columns}))
    settings = None
    rows = 1 if left > _MOST_ROWS or most_rows < _MOST_ROWS else 16
    for batch in file.iter_batches(rows, numbers, columns, use_threads=False) if left else ():
        rows = max(1, min(most_rows, 32 * rows, len(batch) * request.chunk_bytes // (4 * unpacked_size(batch) + 1)))
        rows = max(rows, _rows_to_repay_dictionaries(batch, groups))
        file.reader.set_batch_size(rows)
        left -= len(batch)
        if request.to_copy and settings is None:  # only now is it safe to look at the columns' entries
            settings = _settings(groups[0])
        yield from table_chunks(batch, request.chunk_bytes, settings, unread)
    if left:
        raise Damaged("the file holds another number of rows than its footer says; copy it again")
    refuse_unread_rows(stream, file, numbers, columns)


def _rows_to_repay_dictionaries(batch: pa.RecordBatch, groups: list[pq.RowGroupMetaData]) -> int:
    """Every read copies a categorical column's whole dictionary, so it should take a fair share of that in rows."""
    categorical = (column for column in batch.columns if isinstance(column, pa.DictionaryArray))
    copied = sum(column.dictionary.get_total_buffer_size() for column in categorical)
    if copied < _MOST_BYTES // 4:
        return 0
    return int(min(32 * len(batch), *(group.num_rows * copied // (4 * group.total_byte_size + 1) for group in groups)))


def _needed_columns(schema: pa.Schema, options: ReadOptions) -> list[str] | None:
    """None for all of them: a name that is repeated, dotted or masked does not pick out one column."""
    if len(set(schema.names)) < len(schema) or any("." in name or is_text(name) for name in schema.names):
        return None
    asked = (*options.fields, *options.id_fields, *options.columns)
    named = {folded(name).partition(".")[0].partition("[")[0] for name in asked}
    return [
        field.name
        for field in schema
        if folded(field.name).partition("[")[0] in named or (not options.fields and is_scanned(field, options))
    ] or schema.names[:1]


def _settings(group: pq.RowGroupMetaData) -> dict[str, Any]:
    if not group.num_columns:
        return {}
    columns = [group.column(number) for number in range(group.num_columns)]
    codec = columns[0].compression
    return {
        "compression": {"UNCOMPRESSED": "NONE", "LZ4_RAW": "LZ4", "UNKNOWN": "ZSTD"}.get(codec, codec),
        "use_deprecated_int96_timestamps": any(column.physical_type == "INT96" for column in columns),
    }


class Writer:
    def __init__(self, stream: BinaryIO, first: TableChunk, options: ReadOptions) -> None:
        self._file = pq.ParquetWriter(stream, first.table.schema, **first.stored)
        self._group: list[pa.RecordBatch] = []
        self._size = 0

    def write(self, chunk: TableChunk, records: Ints) -> None:
        self._group.append(chosen_rows(chunk.table, records))
        self._size += self._group[-1].get_total_buffer_size()
        if self._size >= _GROUP_BYTES:
            self._write_group()

    def finish(self) -> None:
        with self._file:
            self._write_group()

    def _write_group(self) -> None:
        if self._group:
            self._file.write_table(pa.Table.from_batches(self._group))
        self._group, self._size = [], 0
