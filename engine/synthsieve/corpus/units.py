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
_PARQUET_PACKING = 8  # a Parquet file that is smaller than a unit by more than this is taken to unpack to one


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

    def bytes_before(self, row: int) -> int:
        """Return about how many stored bytes precede a row, in a unit that is some rows of one file."""
        assert self.rows
        return self.size * (row - self.rows.start) // len(self.rows)

    def stored(self) -> dict[str, Any]:
        """Return the unit as JSON values."""
        return {name: [at.start, at.stop] if isinstance(at, range) else at for name, at in vars(self).items()}

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Unit":
        kinds = {"files": range, "rows": range, "row_groups": range, "lines": Lines}
        return cls(**{name: kinds[name](*at) if name in kinds and at else at for name, at in stored.items()})


def cut_units(files: Sequence[DataFile], options: ReadOptions, unit_bytes: int, tasks: int = 1) -> list[Unit]:
    """Return the units in corpus order. Small files are joined, and large ones are cut if their format allows it."""
    units: list[Unit] = []
    for number, file in enumerate(files):
        alone = Unit(files=range(number, number + 1), size=file.size)
        of_file = _cut_file(alone.files, file, options, unit_bytes, tasks)
        if len(of_file) > 1:
            units += of_file
        elif units and units[-1].rows is None and units[-1].size + file.size <= unit_bytes // 2:
            units[-1] = Unit(files=range(units[-1].files.start, number + 1), size=units[-1].size + file.size)
        else:
            units.append(alone)
    return units


def _cut_file(files: range, file: DataFile, options: ReadOptions, unit_bytes: int, tasks: int) -> list[Unit]:
    """Return the units of the one file in `files`, or none if it is small or cannot be cut."""
    least_json_bytes = unit_bytes * (_FEWEST_LINE_UNITS if tasks == 1 else 1)
    try:
        if file.format == "parquet" and file.size >= unit_bytes // _PARQUET_PACKING:
            units = _cut_parquet(files, file, unit_bytes, tasks)
        elif file.format == "json" and file.size > least_json_bytes and is_utf8(options.encoding):
            units = _cut_json_lines(files, file, options, unit_bytes)
        else:
            units = []
    except Exception:  # reading it will fail too, and say why
        return []
    return [unit for unit in units if unit.rows]  # blank lines or empty row groups are no unit


def _cut_json_lines(files: range, file: DataFile, options: ReadOptions, unit_bytes: int) -> list[Unit]:
    from synthsieve.corpus.formats.json import split_lines

    with file.open() as stored:
        stretches = [] if compression_of(stored) else split_lines(stored, options, unit_bytes)
    return [
        Unit(files=files, size=lines.stop - lines.start, rows=rows, first_row=rows.start, lines=lines)
        for lines, rows in stretches
    ]


def _cut_parquet(files: range, file: DataFile, unit_bytes: int, tasks: int) -> list[Unit]:
    """A unit within a row group must decode what precedes it, so a group has no more units than there are tasks."""
    from synthsieve.corpus.formats.parquet import split_row_groups
    from synthsieve.corpus.formats.parquet_footer import read_footer

    with file.open() as stored:
        stretches = split_row_groups(read_footer(stored), file.size, unit_bytes)
    units = []
    for groups in stretches:
        count = max(1, min(tasks, groups.stored_bytes // unit_bytes, len(groups.rows)))
        bounds = [groups.rows.start + len(groups.rows) * number // count for number in range(count + 1)]
        units += [
            Unit(
                files=files,
                size=groups.stored_bytes // count,
                rows=range(start, stop),
                first_row=groups.rows.start,
                row_groups=groups.numbers,
            )
            for start, stop in pairwise(bounds)
        ]
    return units
