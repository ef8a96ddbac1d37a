"""Arrow's two forms: the stream, which Hugging Face's `save_to_disk` writes, and the file (Feather)."""

import io
import mmap
import re
import tempfile
from collections.abc import Iterator
from typing import BinaryIO

import pyarrow as pa

from synthsieve.corpus.chunks import Damaged, Request, TableChunk, table_chunks
from synthsieve.corpus.inputs.streams import head
from synthsieve.corpus.options import ReadOptions
from synthsieve.corpus.writing.compact import chosen_rows, has_dictionary
from synthsieve_kernels.texts import Ints

_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"
_MESSAGE = re.compile(rb"\xff{4}(?!\xff)")
_MAGIC = b"ARROW1"
_TRAILER_BYTES = 4 + len(_MAGIC)  # the footer's length, and the magic
_MOST_PADDING = 64
_SETTINGS = pa.ipc.IpcReadOptions(use_threads=False)


def read(stream: BinaryIO, request: Request) -> Iterator[TableChunk]:
    is_file = head(stream, len(_MAGIC)) == _MAGIC
    for batch in _file_batches(stream) if is_file else _stream_batches(stream):
        if isinstance(batch, pa.Schema):
            yield TableChunk(pa.Table.from_batches([], batch), 0, stored=is_file)
        else:
            batch.validate(full=True)  # nothing else checks the offsets that were stored
            yield from table_chunks(batch, request.chunk_bytes, is_file)


def _stream_batches(stream: BinaryIO) -> Iterator[pa.Schema | pa.RecordBatch]:
    """Give the schema, then the batches. A stream must end with its mark, and the file with the stream."""
    reader = pa.ipc.open_stream(stream, options=_SETTINGS)
    yield reader.schema
    yield from reader
    stream.seek(stream.tell() - len(_END_OF_STREAM))
    if (end := stream.read(len(_END_OF_STREAM) + 1)) != _END_OF_STREAM:
        more = end.startswith(_END_OF_STREAM)
        raise Damaged("data follows the end of the Arrow stream; split the file") if more else EOFError


def _file_batches(stream: BinaryIO) -> Iterator[pa.Schema | pa.RecordBatch]:
    """Give the schema, then the batches. Those that the footer lists must reach up to the footer."""
    watched = _Watched(stream)
    reader = pa.ipc.open_file(watched, options=_SETTINGS)
    yield reader.schema
    watched.furthest = 0
    yield from map(reader.get_batch, range(reader.num_record_batches))
    trailer = stream.seek(-_TRAILER_BYTES, io.SEEK_END)
    footer_size = int.from_bytes(stream.read(4), "little")
    end = watched.furthest if reader.num_record_batches else _end_of_preamble(stream, footer_size)
    if trailer - footer_size - end > len(_END_OF_STREAM) + _MOST_PADDING:
        raise Damaged("the file holds data that its footer does not list, as joined files do; name them one by one")


def _end_of_preamble(stream: BinaryIO, footer_size: int) -> int:
    """Return where the schema and the dictionaries end, with which a file begins.

    Polars writes the schema without the mark that begins a message. It is no longer than the footer, which repeats it.
    """
    stream.seek(0)
    mark = _MESSAGE.search(stream.read(footer_size + _MOST_PADDING))
    if mark is None:
        return footer_size
    end = stream.seek(mark.start())
    for message in pa.ipc.MessageReader.open_stream(stream):
        if message.type == "record batch":
            break
        end = stream.tell()
    return end


class _Watched:
    """A stream that remembers how far into it anything was read."""

    closed = False

    def __init__(self, stream: BinaryIO) -> None:
        self._stream, self.furthest = stream, 0
        self.seek, self.tell = stream.seek, stream.tell

    def read(self, size: int = -1) -> bytes:
        data = self._stream.read(size)
        self.furthest = max(self.furthest, self._stream.tell())
        return data


class Writer:
    """The file form allows a column one dictionary, so such batches wait in a temporary stream until all are known."""

    def __init__(self, stream: BinaryIO, first: TableChunk, options: ReadOptions) -> None:
        schema = first.table.schema
        self._file = self._sink = (pa.ipc.new_file if first.stored else pa.ipc.new_stream)(stream, schema)
        if first.stored and any(map(has_dictionary, schema.types)):
            self._spool = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `finish`)
            self._sink = pa.ipc.new_stream(self._spool, schema)

    def write(self, chunk: TableChunk, records: Ints) -> None:
        self._sink.write_batch(chosen_rows(chunk.table, records))

    def finish(self) -> None:
        with self._file:
            if self._sink is not self._file:
                with self._spool:
                    self._sink.close()
                    self._spool.flush()
                    mapped = pa.py_buffer(mmap.mmap(self._spool.fileno(), 0, access=mmap.ACCESS_READ))
                self._file.write_table(pa.ipc.open_stream(mapped).read_all().unify_dictionaries())
