"""A chunk: some records of one file, as stored. The format readers give chunks, to be scanned or written back."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Protocol

import pyarrow as pa

from synthsieve.corpus.options import ReadOptions
from synthsieve.errors import SieveError
from synthsieve_kernels.texts import Bytes, Ints

CHUNK_BYTES = 8 << 20  # where a file is read chunk by chunk, and not as batches
_BYTES_PER_RECORD = 16  # for its number and its id, so that a chunk of empty rows is not endless


class Lines(NamedTuple):
    """Whole lines of a file: their bytes, and the number of the first."""

    start: int
    stop: int
    first: int


class Request(NamedTuple):
    """What a format's reader is asked for.

    to_copy: give all that it takes to write the records again.
    row_groups, lines: read only these, of a Parquet or a JSON Lines file. footer: the former's, if it is at hand.
    """

    options: ReadOptions
    chunk_bytes: int
    to_copy: bool = False
    row_groups: range | None = None
    footer: Any = None
    lines: Lines | None = None


class TableChunk(NamedTuple):
    """Records as the rows of a table, of about `size` bytes.

    lines: where each record starts, in a text file. faults: why a record cannot be read, by its number here.
    stored: what the format's writer needs besides the table. unread: the columns that were not needed, and not read.
    """

    table: pa.Table
    size: int
    lines: list[int] | None = None
    faults: dict[int, str] | None = None
    stored: Any = None
    unread: tuple[str, ...] = ()

    @property
    def rows(self) -> int:
        return len(self.table)


class JsonChunk(NamedTuple):
    """Record i is data[starts[i]:ends[i]], in UTF-8. It has not been checked yet."""

    data: Bytes
    starts: Ints
    ends: Ints
    lines: Ints
    faults: dict[int, str] | None = None
    in_array: bool = False

    @property
    def rows(self) -> int:
        return len(self.starts)

    @property
    def size(self) -> int:
        return len(self.data)


Chunk = TableChunk | JsonChunk


class Writer(Protocol):
    """A format's writer is made from an output stream, the first chunk of the input and the options.

    It leaves the stream open.
    """

    def write(self, chunk: Any, records: Ints) -> None: ...

    def finish(self) -> None: ...


class Damaged(Exception):
    """The rest of a file cannot be read. The message holds none of its text."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line

    def in_file(self, name: str) -> SieveError:
        return SieveError(f"{name}{f' line {self.line}' if self.line else ''}: {self}")


def table_chunks(
    batch: pa.RecordBatch, chunk_bytes: int, stored: Any = None, unread: tuple[str, ...] = ()
) -> Iterator[TableChunk]:
    """Yield Arrow's rows in chunks of about that size. Even no rows give a chunk, which carries their schema."""
    size, rows = unpacked_size(batch), max(1, len(batch))
    step = max(1, rows * chunk_bytes // max(1, size))
    for start in range(0, rows, step):
        sliced = batch.slice(start, step)
        yield TableChunk(pa.Table.from_batches([sliced]), size * len(sliced) // rows, stored=stored, unread=unread)


def unpacked_size(batch: pa.RecordBatch) -> int:
    """Return about what the rows take once dictionaries are decoded, and once each has a number and an id."""
    size = batch.get_total_buffer_size() + _BYTES_PER_RECORD * len(batch)
    for column in batch.columns:
        if isinstance(column, pa.DictionaryArray) and len(column.dictionary):
            shared = column.dictionary.get_total_buffer_size()
            size += shared * len(column) // len(column.dictionary) - shared
    return int(size)
