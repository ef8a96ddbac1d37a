"""Open a new file that is stored as an input is: in its format, compression and encoding."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import pyarrow as pa

from synthsieve.corpus.chunks import Chunk, TableChunk, Writer
from synthsieve.corpus.formats import new_writer
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.streams import codec_of, compression_of, through
from synthsieve.corpus.options import ReadOptions
from synthsieve.corpus.writing.respell import without_header
from synthsieve.corpus.writing.screening import Screen, ScreenedWriter
from synthsieve_kernels.texts import Ints


class _DocumentWriter(NamedTuple):
    stream: BinaryIO
    encoding: str

    def write(self, chunk: TableChunk, records: object) -> None:
        self.stream.write(chunk.table["text"][0].as_py().encode(self.encoding))

    def finish(self) -> None:
        pass


class _HeaderlessWriter(NamedTuple):
    writer: Writer

    def write(self, chunk: TableChunk, records: Ints) -> None:
        self.writer.write(without_header(chunk), records)

    def finish(self) -> None:
        self.writer.finish()


@contextmanager
def open_writer(
    file: DataFile, options: ReadOptions, target: Path, first: Chunk, screen: Screen | None = None
) -> Iterator[Writer]:
    """Give a writer of a new file that is stored as `file` is, with only the metadata that `screen` passes."""
    with _packed_like(file, target) as stream:
        writer: Writer
        if file.format == "text":
            writer = _DocumentWriter(stream, codec_of(options))
        elif screen and isinstance(first, TableChunk) and file.format in ("parquet", "arrow"):
            schema = screen.schema(first.table.schema)
            empty = first._replace(table=pa.Table.from_batches([], schema))
            writer = ScreenedWriter(new_writer(file, stream, empty, options), schema, screen)
        elif screen and not screen.keeps_header:
            writer = _HeaderlessWriter(new_writer(file, stream, first, options))
        else:
            writer = new_writer(file, stream, first, options)
        try:
            yield writer
        except BaseException:
            with suppress(Exception):  # a writer that failed fails again, and would hide the cause
                writer.finish()
            raise
        writer.finish()


def copy_document(file: DataFile, target: Path) -> None:
    """Copy the content byte for byte. It is packed anew, as gzip and zstd have room for names that no scan reads."""
    with _packed_like(file, target) as copy, file.open() as stored, through(compression_of(stored), stored) as content:
        shutil.copyfileobj(content, copy, 1 << 20)


@contextmanager
def _packed_like(file: DataFile, target: Path) -> Iterator[BinaryIO]:
    with file.open() as stored:
        compression = compression_of(stored)
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("xb") as output, through(compression, output, "wb") as stream:
        yield stream
