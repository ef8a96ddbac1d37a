"""A Parquet file's footer, checked against itself and against the file.

Arrow reads what the footer points at and asks no more, so rows that it leaves out would go unseen.

`row_group.column()` aborts the process if that entry is damaged, where reading the column raises an error. So an
entry is looked at only after some of its column has been read.
"""

import io
from collections.abc import Sequence
from typing import BinaryIO

import pyarrow.parquet as pq

from synthsieve.corpus.chunks import Damaged

_MAGIC = b"PAR1"
_TRAILER_BYTES = 8  # the footer's length, and the magic
_JOINT = b"\0PAR1PAR1"  # the last byte of one footer's length, its magic, and the next file's
_BLOCK_BYTES = 1 << 20
_COUNTS_DISAGREE = "the row counts in the footer disagree; copy the file again, or write it again"


def read_footer(stream: BinaryIO) -> pq.FileMetaData:
    """Return the footer, if its row groups add up."""
    footer = pq.read_metadata(stream)
    groups = [footer.row_group(number) for number in range(footer.num_row_groups)]
    are_whole = all(group.num_rows >= 0 and group.num_columns == footer.num_columns for group in groups)
    if not are_whole or footer.num_rows != sum(group.num_rows for group in groups):
        raise Damaged(_COUNTS_DISAGREE)
    return footer


def refuse_unread_rows(stream: BinaryIO, file: pq.ParquetFile, numbers: range, names: Sequence[str] | None) -> None:
    """Raise `Damaged` if there is more to these row groups than was read, or to the file after the last of them.

    `names` are the columns that were read; None means all.
    """
    footer = file.metadata
    columns = [footer.schema.column(number) for number in range(footer.num_columns)]
    read = [at for at, column in enumerate(columns) if names is None or column.path.partition(".")[0] in names]
    # A column outside lists has a value or a null for each row. The first one speaks for all.
    flat = next((at for at in read if not columns[at].max_repetition_level), None)
    groups = (group for group in map(footer.row_group, numbers) if group.num_rows)
    if flat is not None and any(group.column(flat).num_values != group.num_rows for group in groups):
        raise Damaged(_COUNTS_DISAGREE)
    filled = (number for number in reversed(range(footer.num_row_groups)) if footer.row_group(number).num_rows)
    if columns and ((last := next(filled, None)) is None or last in numbers):
        _refuse_unlisted_data(stream, file, last, read)


def _refuse_unlisted_data(stream: BinaryIO, file: pq.ParquetFile, last_group: int | None, read: list[int]) -> None:
    """Only indexes, and copies of the footer's own entries, belong between the last column and the footer.

    Where files were joined, the last one's footer counts from the start of the first, so this gap holds as many more
    bytes as the earlier files have. They end within that many bytes of the start.
    """

    def entries(columns: Sequence[int]) -> list[pq.ColumnChunkMetaData]:
        if last_group is None:
            return []
        if not {*columns} <= {*read}:
            next(file.reader.iter_batches(1, [last_group], list(columns), use_threads=False))
        return [*map(footer.row_group(last_group).column, columns)]

    footer = file.metadata
    footer_start = stream.seek(0, io.SEEK_END) - _TRAILER_BYTES - footer.serialized_size
    gap = footer_start - _end(entries([footer.num_columns - 1]))
    if gap > 0 and _holds_joint(stream, gap + len(_MAGIC)):
        raise Damaged("this is several Parquet files joined end to end; name them one by one")
    if gap > footer.serialized_size:
        every = entries(range(footer.num_columns))
        indexed = any(entry.has_offset_index or entry.has_column_index or entry.bloom_filter_offset for entry in every)
        if footer_start - _end(every) > footer.serialized_size and not indexed:
            raise Damaged("the file holds data that its footer does not list; copy it again, or write it again")


def _end(entries: list[pq.ColumnChunkMetaData]) -> int:
    """Return where the last of these columns ends. Writers give 0 for a kind of page that a column lacks."""
    ends = (
        min(filter(None, (entry.dictionary_page_offset, entry.data_page_offset)), default=0)
        + entry.total_compressed_size
        for entry in entries
    )
    return int(max(ends, default=len(_MAGIC)))


def _holds_joint(stream: BinaryIO, size: int) -> bool:
    """Return whether one file ends and another begins within the first `size` bytes."""
    for start in range(0, size, _BLOCK_BYTES):
        stream.seek(start)
        if _JOINT in stream.read(min(size - start, _BLOCK_BYTES) + len(_JOINT)):
            return True
    return False
