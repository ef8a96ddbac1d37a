"""A table as a matrix of floats that does not depend on how it was stored: `3`, `3.0` and `"3"` are one value.

A number is itself, a date its seconds since 1970, a truth value 0 or 1, a missing value NaN, and any other text a
hash of its normalised form that is WORDS or more. Every comparison of tables starts from these *cells*. `Scale` makes
points of them, between which there are distances, and `ranked` gives a column's values an order.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.errors import SieveError
from synthsieve.index.spelling import by_value
from synthsieve.index.table import column_name
from synthsieve.support.columns import Flags, to_column, to_texts
from synthsieve.support.times import SPELLING_FORMAT
from synthsieve.support.values import as_text
from synthsieve_kernels.bleu.spans import hash_spans, spans_of
from synthsieve_kernels.compare.tree import Floats
from synthsieve_kernels.normalise import normalise
from synthsieve_kernels.texts import Ints

Cells = NDArray[np.float64]

WORDS = 2.0**600

_LARGEST = 1e100  # numbers are clipped to this, far below WORDS
_NUMERIC_SHARE = 0.9  # of the filled cells must be numbers for a column to be one of measures
_NO_CHANCE = 1e-6  # a column that would be empty less often than this by chance is absent

_MISSING, _UNKNOWN, _FIRST_WORD = -4, -6, 4  # coordinates of what is no measure
_FARTHEST = 2  # ranges from the median, where a number differs from every real one by 1
_NO_RANGE = 1e-300
_ROWS_PER_CATEGORY = 10  # with so many, most values of a fresh sample are known ones


class Columns:
    """`spellings` are what to ask the reader for: `hours-per-week` may be `hours_per_week` in another file."""

    def __init__(self, names: Sequence[str], categorical: Sequence[str] = ()) -> None:
        self.names = list(names)
        self._spellings = [[name, *(re.sub(r"[\s_-]+", gap, name) for gap in ("_", "-", " ", ""))] for name in names]
        self.spellings = tuple(dict.fromkeys(spelling for some in self._spellings for spelling in some))
        self._categorical = np.isin([*map(column_name, names)], [*map(column_name, categorical)])

    def cells(self, columns: pl.DataFrame) -> Cells:
        """Return the matrix of a batch's typed columns, with a row for each record."""
        present = [
            (number, columns[name])
            for number, spellings in enumerate(self._spellings)
            for name in dict.fromkeys(spellings)
            if columns[name].null_count() < len(columns)
        ]
        cells = np.full((len(self.names), len(columns)), np.nan)
        for (number, _), values in zip(present, column_values([column for _, column in present]), strict=True):
            np.copyto(cells[number], values, where=np.isnan(cells[number]))
        return cells.T

    def numeric(self, real: Cells) -> Flags:
        """Return whether each column is one of measures, rather than of categories."""
        numbers, filled = (real < WORDS).sum(axis=0), (~np.isnan(real)).sum(axis=0)
        numeric: Flags = (numbers >= _NUMERIC_SHARE * filled) & (numbers > 0) & ~self._categorical
        return numeric

    def require(self, absent: Flags, where: str, section: str) -> None:
        """Refuse if any column is absent."""
        if absent.any():
            names = [repr(name) for name, lacking in zip(self.names, absent, strict=True) if lacking]
            listed = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
            raise SieveError(
                f"{where} has no usable values in column {listed};"
                f" write it as the real data does, or list it in [{section}] ignore"
            )


class Scale:
    """Places rows so that the sum of their differences, each cut off at 1, is Gower's distance times the columns.

    The real numbers of a column span 1. Whatever can only be equal or not stands 2 or more from all the rest.
    """

    def __init__(self, real: Cells, numeric: Flags) -> None:
        self._middles, self._ranges = np.zeros(len(numeric)), np.full(len(numeric), _NO_RANGE)
        self._numeric, self._words = numeric, []
        for column, values in enumerate(real.T):
            is_measure = (values < WORDS) & numeric[column]
            self._words.append(np.append(np.unique(values[~is_measure & ~np.isnan(values)]), np.inf))
            if is_measure.any():
                self._middles[column] = np.median(values[is_measure])
                self._ranges[column] = max(np.ptp(values[is_measure]), _NO_RANGE)
        self._has_few_words = np.array([len(words) * _ROWS_PER_CATEGORY < len(real) for words in self._words])

    def place(self, cells: Cells) -> Floats:
        """Return a point for each row."""
        points = np.empty(cells.shape, np.float32)
        for column, (values, words) in enumerate(zip(cells.T, self._words, strict=True)):
            placed = np.empty(len(cells))
            other: Ints | slice = slice(None)
            if self._numeric[column]:
                reach = _FARTHEST * self._ranges[column]
                placed = (values - self._middles[column]).clip(-reach, reach) / self._ranges[column]
                other = np.flatnonzero(~(values < WORDS))
            code = np.searchsorted(words[:-1], values[other])
            unlisted = np.where(np.isnan(values[other]), _MISSING, _UNKNOWN)
            placed[other] = np.where(words[code] == values[other], _FIRST_WORD + 2 * code, unlisted)
            points[:, column] = placed
        return points + np.float32(0)  # no -0

    def usable(self, points: Floats) -> Flags:
        """Return whether each cell is written as the real data's are.

        A column that is written another way, as with decimal commas, another unit or codes, would hide a copy.
        """
        known = (points != _MISSING) & ~(self._has_few_words & (points == _UNKNOWN))
        return np.where(self._ranges > _NO_RANGE, np.abs(points) < _FARTHEST, known)


class Ranked(NamedTuple):
    """codes: the place of each cell's value among the column's distinct ones. shares: of the rows that come before it.

    Rows with the same value count half, so a share is between 0 and 1.
    """

    codes: Ints
    shares: Cells


def ranked(cells: Cells, numeric: Flags) -> Ranked:
    """Return the order of each column: measures by size with the missing last, and categories from the commonest."""
    codes, shares = np.empty(cells.shape, np.int64), np.empty(cells.shape)
    for column, values in enumerate(cells.T):
        _, code, counts = np.unique(values, return_inverse=True, return_counts=True)
        if not numeric[column]:
            order = np.argsort(-counts, kind="stable")
            code, counts = np.argsort(order)[code], counts[order]
        codes[:, column], shares[:, column] = code, ((counts.cumsum() - counts / 2) / len(values))[code]
    return Ranked(codes, shares)


def distinct_points(points: Floats) -> tuple[Ints, Ints]:
    """Return the first of each kind of point, and each point's kind."""
    rows = np.ascontiguousarray(points).view(f"V{points.shape[1] * points.itemsize}")[:, 0]
    return np.unique(rows, return_index=True, return_inverse=True)[1:]


def absent_columns(filled: NDArray[np.int64], rows: NDArray[np.int64] | int, gaps: Cells) -> Flags:
    """Return whether so many rows all lack a column, as real ones with this share of gaps would not by chance."""
    absent: Flags = (filled == 0) & (gaps**rows < _NO_CHANCE)
    return absent


def column_values(columns: Sequence[pl.Series]) -> list[Cells]:
    """Return each column as floats. All distinct texts are parsed together, since each call has a cost."""
    typed = [_typed(column) for column in columns]
    coded = [column.rechunk().to_arrow().dictionary_encode() for column in typed if column.dtype == pl.String]
    if coded:
        values = _parsed(pl.concat(pl.Series(column.dictionary) for column in coded))
        parts = np.split(values, np.cumsum([len(column.dictionary) for column in coded]))
        parsed = (pl.Series(part).gather(pl.Series(column.indices)) for part, column in zip(parts, coded, strict=False))
        typed = [next(parsed) if column.dtype == pl.String else column for column in typed]
    return [column.to_numpy() + 0.0 for column in typed]  # and so -0 becomes 0


def _typed(column: pl.Series) -> pl.Series:
    """Return the column as floats, or as text if it needs parsing."""
    if column.dtype in (pl.Date, pl.Datetime):
        return column.dt.epoch("us") / 1e6
    if column.dtype.is_integer() or column.dtype in (pl.Float64, pl.Boolean, pl.Null):
        return column.cast(pl.Float64).clip(-_LARGEST, _LARGEST)
    # Short floats and decimals too: they are the number that they print as.
    return as_text(column)


def _parsed(texts: pl.Series) -> Cells:
    numbers = texts.cast(pl.Float64, strict=False)
    values = numbers.clip(-_LARGEST, _LARGEST).to_numpy(writable=True)
    if len(rest := numbers.is_null().arg_true()):
        spelt = by_value(to_column(normalise(to_texts(texts.gather(rest))))).fill_null("")
        known = spelt.replace({"true": "1", "false": "0"}).cast(pl.Float64, strict=False)
        times = spelt.str.to_datetime(SPELLING_FORMAT, time_unit="us", strict=False)
        words = WORDS * (1 + (hash_spans(spans_of(to_texts(spelt))) >> 12) / 2**52)
        words[(spelt == "").to_numpy()] = np.nan
        known = known.clip(-_LARGEST, _LARGEST).fill_null(_typed(times))
        values[rest.to_numpy()] = known.fill_null(pl.Series(words)).to_numpy()
    return values
