"""A corpus: its files, cut into units that can be read apart, each as a stream of batches."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from synthsieve.corpus.assemble import Piece, assemble
from synthsieve.corpus.batch import Batch, Unreadable
from synthsieve.corpus.chunks import Chunk, Damaged, TableChunk
from synthsieve.corpus.files import DataFile, unpacked
from synthsieve.corpus.options import ReadOptions
from synthsieve.corpus.sources import Source, find_files

UNIT_BYTES = 32 << 20


@dataclass(frozen=True)
class Unit:
    """Whole files or, with `row_groups`, a part of one Parquet file that starts at `first_row`."""

    files: range
    size: int
    row_groups: range | None = None
    first_row: int = 0
    footer: Any = field(default=None, compare=False, repr=False)


def open_corpus(source: Source, options: ReadOptions | None = None) -> "Corpus":
    options = options or ReadOptions()
    return Corpus(*find_files(source, options), options)


@dataclass
class Corpus:
    files: list[DataFile]
    skipped: list[str]
    options: ReadOptions

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)

    @cached_property
    def units(self) -> list[Unit]:
        units: list[Unit] = []
        for number, file in enumerate(self.files):
            if parts := _parts(number, file):
                units += parts
            elif units and units[-1].row_groups is None and units[-1].size + file.size <= UNIT_BYTES // 2:
                units[-1] = Unit(range(units[-1].files.start, number + 1), units[-1].size + file.size)
            else:
                units.append(Unit(range(number, number + 1), file.size))
        return units

    def describe(self, file_number: int) -> dict[str, Any]:
        """The digest is None for a file that cannot be opened, which reading reports."""
        file = self.files[file_number]
        try:
            digest = None if file.format == "special" else file.sha256()
        except Exception:
            digest = None
        return {
            "name": file.name,
            "location": file.location,
            "size": file.size,
            "format": file.format,
            "sha256": digest,
        }

    def read(self, unit: Unit, batch_bytes: int) -> Iterator[Batch]:
        pieces: list[Piece] = []
        size = done = 0
        lost = []
        for number in unit.files:
            file, row = self.files[number], unit.first_row
            try:
                for chunk in _chunks(file, unit, self.options, batch_bytes):
                    if chunk.rows:
                        pieces.append(Piece(number, file.name, row, chunk))
                    row, size = row + chunk.rows, size + chunk.size
                    if size >= batch_bytes:
                        batch = assemble(pieces, self.options)
                        batch.progress = min(size // 2, unit.size - done)
                        pieces, size, done = [], 0, done + batch.progress
                        yield batch
            except Exception as error:
                lost.append(Unreadable(number, None, f"{file.name}: cannot be read ({type(error).__name__})"))
        batch = assemble(pieces, self.options)
        batch.unreadable += lost
        batch.progress = unit.size - done
        yield batch


def _parts(number: int, file: DataFile) -> list[Unit]:
    if file.format != "parquet" or file.size < UNIT_BYTES // 4:
        return []
    from synthsieve.corpus.formats.parquet import open_parquet, split_row_groups

    try:
        with file.open() as stored:
            footer = open_parquet(stored).metadata
    except Exception:  # reading it will fail too, and say why
        return []
    runs = split_row_groups(footer, file.size, UNIT_BYTES)
    return [Unit(range(number, number + 1), run.stored_bytes, run.numbers, run.first_row, footer) for run in runs]


def _chunks(file: DataFile, unit: Unit, options: ReadOptions, chunk_bytes: int) -> Iterator[Chunk]:
    if isinstance(file.held, pl.DataFrame | pl.LazyFrame):
        frame = file.held.lazy().collect()
        for part in frame.iter_slices(max(1, int(len(frame) * chunk_bytes // (frame.estimated_size() + 1)))):
            yield TableChunk(part.to_arrow(), int(part.estimated_size()))
        return
    with file.open() as stored, unpacked(stored) as stream:
        if file.format == "parquet":
            from synthsieve.corpus.formats.parquet import needed_columns, open_parquet, read_parquet

            opened = open_parquet(stream, unit.footer)
            yield from read_parquet(opened, chunk_bytes, needed_columns(opened, options), unit.row_groups)
        elif file.format == "json":
            from synthsieve.corpus.formats.json import read_json

            yield from read_json(stream, chunk_bytes)
        else:
            raise Damaged("unknown format")
