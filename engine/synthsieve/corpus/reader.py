"""A corpus: its files, cut into units that can be read apart, each as a stream of batches.

A format reader gives a file's chunks, and `assemble` makes a batch of a few of them. Every record of a unit ends up
in exactly one batch, among its records or its unreadable ones, or lies in the rest of a file that is reported lost.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from threading import Event
from typing import Any

import polars as pl

from synthsieve.corpus.batch import Batch, Unreadable
from synthsieve.corpus.chunks import Chunk, Damaged, Request, TableChunk
from synthsieve.corpus.content.assemble import assemble
from synthsieve.corpus.content.convert import PlacedChunk
from synthsieve.corpus.content.tokenizer import load_tokenizer
from synthsieve.corpus.formats import read_chunks
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.sources import Source, find_files
from synthsieve.corpus.options import ReadOptions
from synthsieve.corpus.units import Unit, cut_units
from synthsieve.errors import SieveError

UNIT_BYTES = 32 << 20  # about how much work is lost when a scan is stopped
_SMALLEST_UNIT_BYTES = 16 << 10
_UNITS_PER_TASK = 8  # so that the tasks get about as much each
_MOST_UNITS = 20_000  # each has a stored part, so a huge corpus gets larger units
_CHUNKS_PER_BATCH = 2
_FULL_SHARE = 7 / 8  # chunks come out a little under the size asked for, and one more would overfill the batch


@dataclass
class Corpus:
    """`skipped` says why each file that was found is left out, by its name."""

    files: list[DataFile]
    options: ReadOptions
    skipped: dict[str, str] = field(default_factory=dict)
    _last_footer: tuple[int, Any] = field(default=(-1, None), init=False, repr=False, compare=False)

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @property
    def names(self) -> pl.Series:
        """Return the name of each file, by its number."""
        return pl.Series("file", [file.name for file in self.files], pl.String)

    @cached_property
    def units(self) -> list[Unit]:
        return self.units_for(1)

    def units_for(self, tasks: int) -> list[Unit]:
        """Return the units for a run of so many tasks. They are in corpus order, and the same on every machine."""
        size = max(UNIT_BYTES, self.size // _MOST_UNITS)
        if tasks > 1:
            size = min(size, max(self.size // (tasks * _UNITS_PER_TASK), _SMALLEST_UNIT_BYTES))
        return cut_units(self.files, self.options, size, tasks)

    def refuse_changed(self, file_numbers: Iterable[int]) -> None:
        """Raise if one of these files has changed: a digest or a part would vouch for bytes that were not scanned."""
        for file in (self.files[number] for number in file_numbers):
            if file.has_changed():
                raise changed_meanwhile(file.name)

    def describe(self, file_number: int, stop: Event | None = None) -> dict[str, Any]:
        """Return what a summary says of a file. The digest is None if it cannot be opened, which reading reports."""
        file = self.files[file_number]
        try:
            digest = None if file.format == "special" else file.sha256(stop)
        except Exception:
            digest = None
        else:
            self.refuse_changed([file_number])
        return {**file.facts(), "sha256": digest}

    def describe_all(self) -> list[dict[str, Any]]:
        return list(map(self.describe, range(len(self.files))))

    def read(self, unit: Unit, batch_bytes: int) -> Iterator[Batch]:
        """Yield the batches of a unit, of which there is at least one. What cannot be read is in `unreadable`."""
        return (make() for make in self.cut(unit, batch_bytes))

    def cut(self, unit: Unit, batch_bytes: int) -> Iterator[Callable[[], Batch]]:
        """Yield for each batch of a unit the function that makes it, which any thread may call, once.

        Only unpacking and finding the ends of records must go in order. The rest, such as parsing JSON, is in the call.
        """
        chunk_bytes = max(1, batch_bytes // _CHUNKS_PER_BATCH)
        request = Request(self.options, chunk_bytes, row_groups=unit.row_groups, lines=unit.lines)
        waiting = _Waiting(self.options, unit.size)
        earlier_files_bytes = 0
        for number in unit.files:
            file = self.files[number]
            row = unit.rows.start if unit.rows else 0
            footer = self._footer(number) if unit.row_groups else None
            try:
                for chunk, position in _within(read_chunks(file, request._replace(footer=footer)), unit):
                    waiting.add(PlacedChunk(chunk, file, file_number=number, first_row=row))
                    row += chunk.rows
                    if waiting.size >= int(batch_bytes * _FULL_SHARE):
                        yield waiting.take_batch(
                            unit.bytes_before(row) if unit.rows else earlier_files_bytes + position
                        )
            except Damaged as damage:
                waiting.lost.append(_rest_of(file, number, row, damage))
            earlier_files_bytes += file.size
        yield waiting.take_batch(unit.size)

    def _footer(self, file_number: int) -> Any:
        """Return a Parquet file's footer. The last is kept, so that a long one is not parsed for each unit."""
        from synthsieve.corpus.formats.parquet_footer import read_footer

        number, footer = self._last_footer
        if number != file_number:
            try:
                with self.files[file_number].open() as stored:
                    footer = read_footer(stored)
            except Exception:  # reading it will fail too, and say why
                return None
            self._last_footer = file_number, footer
        return footer


def open_corpus(source: Source, options: ReadOptions | None = None) -> Corpus:
    options = options or ReadOptions()
    if options.tokenizer:
        load_tokenizer(options.tokenizer)  # so that a wrong name is an error before any work is done
    files, skipped = find_files(source, options)
    return Corpus(files, options, skipped)


def changed_meanwhile(name: str) -> SieveError:
    return SieveError(f"{name} changed while it was being read; wait until it is written and run again")


class _Waiting:
    """What has been read of a unit and is in no batch yet. `size` counts the bytes of its chunks."""

    def __init__(self, options: ReadOptions, unit_bytes: int) -> None:
        self._options, self._unit_bytes = options, unit_bytes
        self._chunks: list[PlacedChunk] = []
        self._reported_bytes = 0
        self.lost: list[Unreadable] = []
        self.size = 0

    def add(self, placed: PlacedChunk) -> None:
        self._chunks.append(placed)
        self.size += placed.chunk.size

    def take_batch(self, done_bytes: int) -> Callable[[], Batch]:
        """Hand it all over, and keep nothing. `done_bytes` is how many of the unit's bytes have been read."""
        done_bytes = max(self._reported_bytes, min(done_bytes, self._unit_bytes))
        chunks, lost, progress = self._chunks, self.lost, done_bytes - self._reported_bytes
        self._chunks, self.lost, self.size, self._reported_bytes = [], [], 0, done_bytes

        def make() -> Batch:
            batch = assemble(chunks, self._options, lost=lost, progress=progress)
            chunks.clear()  # the caller may hold this function while it works on the batch
            return batch

        return make


def _rest_of(file: DataFile, file_number: int, row: int, damage: Damaged) -> Unreadable:
    """Return the entry for a file that cannot be read from this row on."""
    place = file.name
    if damage.line:
        place += f" line {damage.line}"
    elif row:
        place += f" row {row}"
    return Unreadable(file_number, None, f"{place}: {damage}")


def _within(chunks: Iterator[tuple[Chunk, int]], unit: Unit) -> Iterator[tuple[Chunk, int]]:
    """Yield the chunks without those rows of a Parquet row group that belong to other units."""
    row = unit.first_row
    for chunk, position in chunks:
        if unit.rows is None or not isinstance(chunk, TableChunk):
            yield chunk, position
            continue
        if row >= unit.rows.stop:  # not sooner: a reader checks its counts after the last chunk
            return
        table = chunk.table[max(unit.rows.start - row, 0) : unit.rows.stop - row]
        yield chunk._replace(table=table, size=chunk.size * len(table) // max(chunk.rows, 1)), position
        row += chunk.rows
