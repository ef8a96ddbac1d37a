"""Parquet, a few rows at a time whatever the size of its row groups."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from synthsieve.corpus.chunks import TableChunk
from synthsieve.corpus.fields import covers, folded
from synthsieve.corpus.options import ReadOptions
from synthsieve.corpus.table_content import holds_text

_MOST_ROWS = 1024  # in one read: the next rows may be far longer than the last


class RowGroups(NamedTuple):
    numbers: range
    first_row: int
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
            runs.append(RowGroups(range(first, number + 1), first_row, stored_bytes * size // total))
            first, first_row, rows, size = number + 1, first_row + rows, 0, 0
    return runs


def open_parquet(source: BinaryIO | pa.NativeFile, footer: pq.FileMetaData | None = None) -> pq.ParquetFile:
    return pq.ParquetFile(
        source, metadata=footer, pre_buffer=False, buffer_size=1 << 20, page_checksum_verification=True
    )


def needed_columns(file: pq.ParquetFile, options: ReadOptions) -> list[str] | None:
    """None for all of them: a name that is long, repeated or dotted does not pick out one column."""
    schema = file.schema_arrow
    if len(set(schema.names)) < len(schema) or any("." in name or len(name.encode()) >= 32 for name in schema.names):
        return None
    named = [folded(name) for name in (*options.fields, *options.id_fields, *options.columns)]
    return [
        field.name
        for field in schema
        if (holds_text(field) and not options.fields)
        or any(covers(field.name, name.replace("*", "")) for name in named)
    ] or schema.names[:1]


def read_parquet(
    file: pq.ParquetFile, chunk_bytes: int, columns: list[str] | None = None, groups: range | None = None
) -> Iterator[TableChunk]:
    rows = 1 if file.metadata.num_rows > 16 else 16
    for batch in file.iter_batches(rows, row_groups=groups, columns=columns, use_threads=False):
        size = batch.get_total_buffer_size()
        rows = max(1, min(_MOST_ROWS, 16 * rows, len(batch) * chunk_bytes // (4 * size + 1)))
        file.reader.set_batch_size(rows)
        yield TableChunk(pa.Table.from_batches([batch]), size)
