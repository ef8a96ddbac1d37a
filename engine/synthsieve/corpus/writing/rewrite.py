"""Write a file again with changed records, in its own format, compression and encoding."""

import posixpath
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa

from synthsieve.corpus.chunks import CHUNK_BYTES, Chunk, Damaged, JsonChunk, Request, TableChunk, Writer
from synthsieve.corpus.formats import new_writer, read_chunks
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.naming import path_to_mirror
from synthsieve.corpus.inputs.streams import as_text, codec_of, compression_of, through
from synthsieve.corpus.options import ReadOptions
from synthsieve.corpus.writing.compact import has_dictionary
from synthsieve.corpus.writing.respell import respelt, without_header
from synthsieve.corpus.writing.saved_datasets import copy_dataset_state as copy_dataset_state
from synthsieve.corpus.writing.screening import Screen, ScreenedWriter
from synthsieve.errors import SieveError
from synthsieve.support.folders import is_url
from synthsieve_kernels.texts import Ints

# Takes a chunk and the row of its first record. Gives as many records, and adds to `faults` those it cannot read.
Change = Callable[[Chunk, int], Chunk]


class Rewritten(NamedTuple):
    written: int
    unreadable: int
    reshaped: bool  # whether a table's columns or their types changed


def rewrite_file(
    file: DataFile, options: ReadOptions, target: Path, change: Change, max_unreadable: int = 0
) -> Rewritten:
    """Unreadable records are left out, and one too many is an error. A document is a table with the column `text`.

    A file with no records is not written, unless it is an Arrow shard, which its dataset's state names.
    """
    row = unreadable = 0
    writer, reshaped = None, False
    with ExitStack() as open_files:
        for chunk in copied_chunks(file, options, CHUNK_BYTES):
            changed = change(chunk, row)
            faults = sorted((changed.faults or {}).items())
            if unreadable + len(faults) > max_unreadable:
                record, cause = faults[max_unreadable - unreadable]
                place = f"row {row + record}" if chunk.lines is None else f"line {chunk.lines[record]}"
                raise SieveError(f"{file.name} {place}: {cause}")
            if isinstance(chunk, TableChunk) and isinstance(changed, TableChunk):
                reshaped |= chunk.table.schema != changed.table.schema
                changed = changed._replace(table=changed.table.combine_chunks())
                changed = respelt(chunk, changed) if file.format in ("csv", "tsv") else changed
            records = np.delete(np.arange(chunk.rows), [record for record, _ in faults])
            if writer is None and (len(records) or file.format == "arrow"):
                writer = open_files.enter_context(writing(file, options, target, changed))
            if writer is not None and len(records):
                writer.write(changed, records)
            row, unreadable = row + chunk.rows, unreadable + len(faults)
    return Rewritten(row - unreadable, unreadable, reshaped)


def json_records(chunk: JsonChunk) -> list[bytes]:
    """Each record as stored, with the white space around it."""
    data = chunk.data.tobytes()
    return [data[start:end] for start, end in zip(chunk.starts.tolist(), chunk.ends.tolist(), strict=True)]


def with_json_records(chunk: JsonChunk, records: Sequence[bytes]) -> JsonChunk:
    bounds = np.cumsum([0, *map(len, records)], dtype=np.int64)
    data = np.frombuffer(bytearray().join(records), np.uint8)
    return chunk._replace(data=data, starts=bounds[:-1], ends=bounds[1:])


def copied_chunks(file: DataFile, options: ReadOptions, chunk_bytes: int) -> Iterator[Chunk]:
    """With all that it takes to write them again. Parquet's short reads are joined, as each chunk has a cost."""
    held: list[TableChunk] = []
    try:
        for chunk, _ in read_chunks(file, Request(options, chunk_bytes, to_copy=True)):
            if isinstance(chunk, JsonChunk) or file.format not in ("parquet", "text"):
                yield chunk
            elif file.format == "text":
                yield chunk if chunk.faults else chunk._replace(table=_exact_document(file, options))
            else:
                held.append(chunk)
                if 2 * sum(part.size for part in held) > chunk_bytes or has_dictionary(pa.struct(chunk.table.schema)):
                    yield _drained(held)
    except Damaged as damage:
        raise damage.in_file(file.name) from None
    if held:
        yield _drained(held)


def _drained(held: list[TableChunk]) -> TableChunk:
    table = pa.concat_tables(part.table for part in held).combine_chunks()
    chunk = held[0]._replace(table=table, size=sum(part.size for part in held))
    held.clear()
    return chunk


def _exact_document(file: DataFile, options: ReadOptions) -> pa.Table:
    """With its own line ends and byte order mark, which a scan does without."""
    with file.open() as stored, through(compression_of(stored), stored) as stream, as_text(stream, options) as text:
        return pa.table({"text": pa.array([text.read()], pa.large_string())})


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
def writing(
    file: DataFile, options: ReadOptions, target: Path, first: Chunk, screen: Screen | None = None
) -> Iterator[Writer]:
    """Give a writer of a new file that is stored as `file` is, with only the metadata that `screen` passes."""
    with file.open() as stored:
        compression = compression_of(stored)
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("xb") as output, through(compression, output, "wb") as stream:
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


def output_names(files: Sequence[DataFile], output: str | Path, *, keep_partitions: bool = True) -> list[str]:
    """Each file's path under what all the folders and files that the user named have in common."""
    for file in files:
        if file.location is None:
            raise SieveError(f"{file.name} has no path for its output to mirror; save it to a file and name that")
        if _resolved(file.location).startswith(_resolved(output) + "/"):
            raise SieveError(f"{output} holds the input {file.name}; choose another folder")
    locations = (path_to_mirror(file, keep_partitions=keep_partitions) for file in files)
    paths = [posixpath.normpath("/" + location.replace("://", "/").lstrip("/")) for location in locations]
    depths = [(file.inside or "").count("/") for file in files]
    root = posixpath.commonpath([Path(path).parents[depth] for path, depth in zip(paths, depths, strict=True)])
    return [posixpath.relpath(path, root) for path in paths]


def _resolved(location: str | Path) -> str:
    return (str(location) if is_url(location) else str(Path(location).resolve())).rstrip("/")
