"""A corpus: its files, cut into units that can be read apart, each as a stream of batches."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from threading import Event
from typing import Any

import polars as pl

from synthsieve.corpus.batch import Batch, Unreadable
from synthsieve.corpus.chunks import Chunk, Damaged, Request, TableChunk
from synthsieve.corpus.content.assemble import Piece, assemble
from synthsieve.corpus.content.token_ids import load_tokenizer
from synthsieve.corpus.formats import read_chunks
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.sources import Source, find_files
from synthsieve.corpus.options import ReadOptions
from synthsieve.corpus.units import Unit, cut_units
from synthsieve.errors import SieveError

UNIT_BYTES = 32 << 20
_SMALLEST_UNIT_BYTES = 16 << 10
_UNITS_PER_TASK = 8  # so that shares come out even
_MOST_UNITS = 20_000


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
        """To turn files' numbers into their names."""
        return pl.Series("file", [file.name for file in self.files], pl.String)

    @cached_property
    def units(self) -> list[Unit]:
        return self.units_for(1)

    def units_for(self, tasks: int) -> list[Unit]:
        """In corpus order, and the same on every machine."""
        size = max(UNIT_BYTES, self.size // _MOST_UNITS)
        if tasks > 1:
            size = min(size, max(self.size // (tasks * _UNITS_PER_TASK), _SMALLEST_UNIT_BYTES))
        return cut_units(self.files, self.options, size, tasks)

    def refuse_changed(self, file_numbers: Iterable[int]) -> None:
        """A digest, or a part, would vouch for bytes that were not scanned."""
        for file in (self.files[number] for number in file_numbers):
            if file.has_changed():
                raise changed_meanwhile(file.name)

    def describe(self, file_number: int, stop: Event | None = None) -> dict[str, Any]:
        """The digest is None for a file that cannot be opened, which reading reports."""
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
        """Gives at least one batch. What cannot be read is in `Batch.unreadable`."""
        request = Request(self.options, max(1, batch_bytes // 2), row_groups=unit.row_groups, lines=unit.lines)
        pieces: list[Piece] = []
        lost: list[Unreadable] = []
        size = reported = passed = 0
        for number in unit.files:
            file, row = self.files[number], unit.rows.start if unit.rows else 0
            try:
                chunks = read_chunks(file, request._replace(footer=unit.row_groups and self._footer(number)))
                for chunk, position in _within(chunks, unit):
                    if chunk.rows:
                        pieces.append(Piece(number, file, row, chunk))
                    row, size = row + chunk.rows, size + chunk.size
                    if size >= batch_bytes * 7 // 8:
                        done = unit.size * (row - unit.rows.start) // len(unit.rows) if unit.rows else passed + position
                        done = max(reported, min(done, unit.size))
                        yield _drained(pieces, lost, done - reported, self.options)
                        size, reported = 0, done
            except Damaged as damage:
                place = f" line {damage.line}" if damage.line else f" row {row}" if row else ""
                lost.append(Unreadable(number, None, f"{file.name}{place}: {damage}"))
            passed += file.size
        yield _drained(pieces, lost, unit.size - reported, self.options)

    def _footer(self, file_number: int) -> Any:
        """A long footer is parsed once, not once a unit."""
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


def _drained(pieces: list[Piece], lost: list[Unreadable], progress: int, options: ReadOptions) -> Batch:
    """Empties the lists, so that a waiting reader holds on to no batch."""
    batch = assemble(pieces, lost, progress, options)
    pieces.clear()
    lost.clear()
    return batch


def _within(chunks: Iterator[tuple[Chunk, int]], unit: Unit) -> Iterator[tuple[Chunk, int]]:
    """Leaves out the rows of a Parquet row group that are other units'."""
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
