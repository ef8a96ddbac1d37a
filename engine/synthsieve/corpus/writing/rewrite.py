"""Write the records of a file back, in its own format, compression and encoding.

One loop, `_deal`, does all the writing: it sends each record to one of several targets, or to none. `rewrite_file`,
`split_file` and `write_rows` differ only in how they choose. A record that is not changed keeps its bytes.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from synthsieve.corpus.chunks import CHUNK_BYTES, Chunk, Damaged, JsonChunk, Request, TableChunk, Writer
from synthsieve.corpus.formats import read_chunks
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.streams import as_text, compression_of, through
from synthsieve.corpus.options import ReadOptions
from synthsieve.corpus.writing.compact import has_dictionary
from synthsieve.corpus.writing.respell import respelt
from synthsieve.corpus.writing.saved_datasets import is_saved_shard
from synthsieve.corpus.writing.screening import Screen
from synthsieve.corpus.writing.writers import copy_document, open_writer
from synthsieve.errors import SieveError
from synthsieve_kernels.texts import Bytes, Ints

# Takes a chunk and the row of its first record. Gives as many records, and adds to `faults` those it cannot read.
Change = Callable[[Chunk, int], Chunk]
# Takes the same. Gives the chunk to write, and for each target the numbers of its records in that chunk.
_Choose = Callable[[Chunk, int], tuple[Chunk, Iterable[Ints]]]


class _Target(NamedTuple):
    path: Path
    screen: Screen | None
    even_if_empty: bool


class Rewritten(NamedTuple):
    written: int
    unreadable: int
    reshaped: bool  # whether a table's columns or their types changed


def rewrite_file(
    file: DataFile,
    options: ReadOptions,
    target: Path,
    change: Change,
    max_unreadable: int = 0,
    screen: Screen | None = None,
) -> Rewritten:
    """Write every record as `change` gives it. A document is a table with the column `text`.

    Unreadable records are left out, and one too many is an error. A file with no records is not written, unless it
    is an Arrow shard, which its dataset's state names.
    """
    unreadable, reshaped = 0, False

    def choose(stored: Chunk, first_row: int) -> tuple[Chunk, list[Ints]]:
        nonlocal unreadable, reshaped
        changed = change(stored, first_row)
        faults = sorted((changed.faults or {}).items())
        if unreadable + len(faults) > max_unreadable:
            record, cause = faults[max_unreadable - unreadable]
            place = f"row {first_row + record}" if stored.lines is None else f"line {stored.lines[record]}"
            raise SieveError(f"{file.name} {place}: {cause}")
        unreadable += len(faults)
        if isinstance(stored, TableChunk) and isinstance(changed, TableChunk):
            reshaped |= stored.table.schema != changed.table.schema
            changed = changed._replace(table=changed.table.combine_chunks())
            if file.format in ("csv", "tsv"):
                changed = respelt(stored, changed)
        return changed, [np.delete(np.arange(stored.rows), [record for record, _ in faults])]

    (written,) = _deal(file, options, [_Target(target, screen, even_if_empty=file.format == "arrow")], choose)
    return Rewritten(written, unreadable, reshaped)


def split_file(
    file: DataFile,
    options: ReadOptions,
    fates: Bytes,
    targets: Sequence[Path],
    change: Change | None = None,
    screens: Mapping[int, Screen] | None = None,
) -> list[int]:
    """Write record i to targets[fates[i]], and any past the end of `fates` to the last. Return how many each got.

    A target that gets no record is not written, unless it is the shard of a saved dataset, which needs one to load.
    `screens` are those of the targets that have one. `change` gives a chunk ready to be written. A document is copied.
    """
    numbers, last = range(len(targets)), len(targets) - 1
    if file.format == "text":
        fate = int(fates[0]) if len(fates) else last
        copy_document(file, targets[fate])
        return [int(number == fate) for number in numbers]

    def choose(stored: Chunk, first_row: int) -> tuple[Chunk, list[Ints]]:
        known = fates[first_row : first_row + stored.rows]
        of_chunk = np.pad(known, (0, stored.rows - len(known)), constant_values=last)
        chunk = change(stored, first_row) if change else stored
        return chunk, [np.flatnonzero(of_chunk == number) for number in numbers]

    even_if_empty = is_saved_shard(file)
    outputs = [_Target(targets[number], (screens or {}).get(number), even_if_empty) for number in numbers]
    counts = _deal(file, options, outputs, choose)
    if sum(counts) < len(fates):
        raise SieveError(f"{file.name} has fewer records than the scan saw; scan it again")
    return counts


def write_rows(file: DataFile, options: ReadOptions, rows: Ints, target: Path, screen: Screen | None) -> None:
    """Write the records with these rows, which rise. The file is written even if there are none."""

    def choose(stored: Chunk, first_row: int) -> tuple[Chunk, list[Ints]]:
        start, stop = np.searchsorted(rows, (first_row, first_row + stored.rows))
        return stored, [rows[start:stop] - first_row]

    _deal(file, options, [_Target(target, screen, even_if_empty=True)], choose)


def _deal(file: DataFile, options: ReadOptions, targets: Sequence[_Target], choose: _Choose) -> list[int]:
    """Write to each target the records that are chosen for it, and return how many each got."""
    writers: dict[int, Writer] = {}
    counts, first_row = [0] * len(targets), 0
    with ExitStack() as open_files:
        for stored in copied_chunks(file, options, CHUNK_BYTES):
            chunk, chosen = choose(stored, first_row)
            for number, (target, records) in enumerate(zip(targets, chosen, strict=True)):
                if number not in writers and (len(records) or target.even_if_empty):
                    opened = open_writer(file, options, target.path, chunk, target.screen)
                    writers[number] = open_files.enter_context(opened)
                if len(records):
                    writers[number].write(chunk, records)
                    counts[number] += len(records)
            first_row += stored.rows
    return counts


def copied_chunks(file: DataFile, options: ReadOptions, chunk_bytes: int) -> Iterator[Chunk]:
    """Yield the chunks with all that it takes to write them again. Parquet's short reads are joined, for speed."""
    held: list[TableChunk] = []
    try:
        for chunk, _ in read_chunks(file, Request(options, chunk_bytes, to_copy=True)):
            if isinstance(chunk, JsonChunk) or file.format not in ("parquet", "text"):
                yield chunk
            elif file.format == "text":
                yield chunk if chunk.faults else chunk._replace(table=_exact_document(file, options))
            else:
                held.append(chunk)
                if 2 * sum(one.size for one in held) > chunk_bytes or has_dictionary(pa.struct(chunk.table.schema)):
                    yield _drained(held)
    except Damaged as damage:
        raise damage.in_file(file.name) from None
    if held:
        yield _drained(held)


def _drained(held: list[TableChunk]) -> TableChunk:
    table = pa.concat_tables(one.table for one in held).combine_chunks()
    chunk = held[0]._replace(table=table, size=sum(one.size for one in held))
    held.clear()
    return chunk


def _exact_document(file: DataFile, options: ReadOptions) -> pa.Table:
    """Return the document with its own line ends and byte order mark, which a scan does without."""
    with file.open() as stored, through(compression_of(stored), stored) as stream, as_text(stream, options) as text:
        return pa.table({"text": pa.array([text.read()], pa.large_string())})
