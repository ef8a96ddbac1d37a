"""Arrow's two forms: the stream, which Hugging Face's `save_to_disk` writes, and the file (Feather)."""

import mmap
import tempfile
from collections.abc import Iterator
from typing import BinaryIO

import pyarrow as pa

from synthsieve.corpus.chunks import Damaged, Request, TableChunk, table_chunks
from synthsieve.corpus.compact import chosen_rows, has_dictionary
from synthsieve.corpus.options import ReadOptions
from synthsieve.corpus.streams import head
from synthsieve_kernels.texts import Ints

_END_OF_STREAM = b"\xff\xff\xff\xff\0\0\0\0"


def read(stream: BinaryIO, request: Request) -> Iterator[TableChunk]:
    is_file = head(stream, 6) == b"ARROW1"
    settings = pa.ipc.IpcReadOptions(use_threads=False)
    reader = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(stream, options=settings)
    yield TableChunk(pa.Table.from_batches([], reader.schema), 0, stored=is_file)
    for batch in map(reader.get_batch, range(reader.num_record_batches)) if is_file else reader:
        batch.validate(full=True)  # nothing else checks the offsets that were stored
        yield from table_chunks(batch, request.chunk_bytes, is_file)
    if not is_file:
        stream.seek(stream.tell() - len(_END_OF_STREAM))
        if (end := stream.read(len(_END_OF_STREAM) + 1)) != _END_OF_STREAM:
            more = end.startswith(_END_OF_STREAM)
            raise Damaged("data follows the end of the Arrow stream; split the file") if more else EOFError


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
