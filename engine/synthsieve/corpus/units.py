"""Cutting a corpus into units that can be read apart. The cuts depend on the files' content alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from synthsieve.corpus.chunks import Lines
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.streams import compression_of, is_utf8
from synthsieve.corpus.options import ReadOptions

_FEWEST_LINE_UNITS = 8  # cutting JSON Lines takes a pass over the file, which one task repays only by resuming


@dataclass(frozen=True)
class Unit:
    """Whole files, or the `rows` of one file. `size` counts stored bytes.

    row_groups: the Parquet row groups that hold those rows; they start with `first_row`.
    lines: where the rows are in a JSON Lines file.
    """

    files: range
    size: int
    rows: range | None = None
    first_row: int = 0
    row_groups: range | None = None
    lines: Lines | None = None

    def stored(self) -> dict[str, Any]:
        return {name: [at.start, at.stop] if isinstance(at, range) else at for name, at in vars(self).items()}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Unit":
        kinds = {"files": range, "rows": range, "row_groups": range, "lines": Lines}
        return cls(**{name: kinds[name](*at) if name in kinds and at else at for name, at in stored.items()})


def cut_units(files: Sequence[DataFile], options: ReadOptions, unit_bytes: int, tasks: int = 1) -> list[Unit]:
    """In corpus order. Small files are joined, and large ones are cut if their format allows it."""
    units: list[Unit] = []
    for number, file in enumerate(files):
        try:
            pieces = _pieces(range(number, number + 1), file, options, unit_bytes, tasks)
        except Exception:  # reading it will fail too, and say why
            pieces = []
        pieces = [piece for piece in pieces if piece.rows]  # blank lines or empty row groups are no unit
        if len(pieces) > 1:
            units += pieces
        elif units and units[-1].rows is None and units[-1].size + file.size <= unit_bytes // 2:
            units[-1] = Unit(range(units[-1].files.start, number + 1), units[-1].size + file.size)
        else:
            units.append(Unit(range(number, number + 1), file.size))
    return units


def _pieces(number: range, file: DataFile, options: ReadOptions, unit_bytes: int, tasks: int) -> list[Unit]:
    if file.format == "parquet" and file.size >= unit_bytes // 8:
        return _parquet_pieces(number, file, unit_bytes, tasks)
    least = unit_bytes * (_FEWEST_LINE_UNITS if tasks == 1 else 1)
    if file.format == "json" and file.size > least and is_utf8(options.encoding):
        from synthsieve.corpus.formats.json import split_lines

        with file.open() as stored:
            runs = [] if compression_of(stored) else split_lines(stored, options, unit_bytes)
        return [Unit(number, lines.stop - lines.start, rows, rows.start, lines=lines) for lines, rows in runs]
    return []


def _parquet_pieces(number: range, file: DataFile, unit_bytes: int, tasks: int) -> list[Unit]:
    """A piece of a row group must decode what precedes it, so a group has no more pieces than there are tasks."""
    from synthsieve.corpus.formats.parquet import split_row_groups
    from synthsieve.corpus.formats.parquet_footer import read_footer

    with file.open() as stored:
        runs = split_row_groups(read_footer(stored), file.size, unit_bytes)
    units = []
    for run in runs:
        count = max(1, min(tasks, run.stored_bytes // unit_bytes, len(run.rows)))
        bounds = [run.rows.start + len(run.rows) * piece // count for piece in range(count + 1)]
        units += [
            Unit(number, run.stored_bytes // count, range(*rows), run.rows.start, run.numbers)
            for rows in pairwise(bounds)
        ]
    return units
