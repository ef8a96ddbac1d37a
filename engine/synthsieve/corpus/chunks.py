"""Runs of records from one file, as stored: what the format readers give, for scanning and for filtering alike."""

from typing import NamedTuple

import pyarrow as pa

from synthsieve_kernels.texts import Bytes, Ints


class TableChunk(NamedTuple):
    """lines: where each record starts, in a text file. faults: why a record cannot be read, by its number here."""

    table: pa.Table
    size: int
    lines: list[int] | None = None
    faults: dict[int, str] | None = None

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

    @property
    def rows(self) -> int:
        return len(self.starts)

    @property
    def size(self) -> int:
        return len(self.data)


Chunk = TableChunk | JsonChunk


class Damaged(Exception):
    """The rest of a file cannot be read. The message holds none of its text."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line
