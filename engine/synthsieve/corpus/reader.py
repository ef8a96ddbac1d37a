"""A corpus: its files, cut into units that can be read apart, each as a stream of batches."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from synthsieve.corpus.assemble import Piece, assemble
from synthsieve.corpus.batch import Batch, Unreadable
from synthsieve.corpus.chunks import Damaged, Request
from synthsieve.corpus.files import DataFile
from synthsieve.corpus.formats import read_chunks
from synthsieve.corpus.options import ReadOptions
from synthsieve.corpus.sources import Source, find_files
from synthsieve.errors import SieveError

UNIT_BYTES = 32 << 20  # that a run of row groups unpacks to
_SMALL_FILES_BYTES = 16 << 20


@dataclass(frozen=True)
class Unit:
    """Whole files or, with `row_groups`, the `rows` of one Parquet file. `size` counts stored bytes."""

    files: range
    size: int
    row_groups: range | None = None
    rows: range | None = None
    footer: Any = field(default=None, compare=False, repr=False)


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
        """In corpus order, and the same on every machine."""
        units: list[Unit] = []
        for number, file in enumerate(self.files):
            if parts := _parts(number, file):
                units += parts
            elif units and units[-1].row_groups is None and units[-1].size + file.size <= _SMALL_FILES_BYTES:
                units[-1] = Unit(range(units[-1].files.start, number + 1), units[-1].size + file.size)
            else:
                units.append(Unit(range(number, number + 1), file.size))
        return units

    def describe(self, file_number: int) -> dict[str, Any]:
        """The digest is None for a file that cannot be opened, which reading reports."""
        file = self.files[file_number]
        try:
            digest, changed = None if file.format == "special" else file.sha256(), file.has_changed()
        except Exception:
            digest, changed = None, False
        if changed:  # the digest would vouch for bytes that were not scanned
            raise SieveError(f"{file.name} changed while it was being read; wait until it is written and run again")
        facts = {name: getattr(file, name) for name in ("name", "location", "inside", "size", "format")}
        return {**facts, "sha256": digest}

    def read(self, unit: Unit, batch_bytes: int) -> Iterator[Batch]:
        """Gives at least one batch. What cannot be read is in `Batch.unreadable`."""
        request = Request(self.options, max(1, batch_bytes // 2), row_groups=unit.row_groups, footer=unit.footer)
        pieces: list[Piece] = []
        lost: list[Unreadable] = []
        size = reported = passed = 0
        for number in unit.files:
            file, row = self.files[number], unit.rows.start if unit.rows else 0
            try:
                for chunk, position in read_chunks(file, request):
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


def open_corpus(source: Source, options: ReadOptions | None = None) -> Corpus:
    options = options or ReadOptions()
    return Corpus(*find_files(source, options), options)


def _drained(pieces: list[Piece], lost: list[Unreadable], progress: int, options: ReadOptions) -> Batch:
    """Empties the lists, so that a waiting reader holds on to no batch."""
    batch = assemble(pieces, lost, progress, options)
    pieces.clear()
    lost.clear()
    return batch


def _parts(number: int, file: DataFile) -> list[Unit]:
    if file.format != "parquet" or file.size < UNIT_BYTES // 8:
        return []
    from synthsieve.corpus.formats.parquet import read_footer, split_row_groups

    try:
        with file.open() as stored:
            footer = read_footer(stored)
    except Exception:  # reading it will fail too, and say why
        return []
    runs = split_row_groups(footer, file.size, UNIT_BYTES)
    kept = footer if len(runs) > 1 else None  # a long footer is parsed once, not once a unit
    return [Unit(range(number, number + 1), run.stored_bytes, run.numbers, run.rows, kept) for run in runs]
