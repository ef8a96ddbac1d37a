"""A table as a matrix of floats that does not depend on how it was stored: `3`, `3.0` and `"3"` are one value.

A number is itself, a date its seconds since 1970, a truth value 0 or 1, a missing value NaN, and any other text a
hash of its normalised form that is WORDS or more.
"""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.errors import SieveError
from synthsieve.index.table import by_value, column_name
from synthsieve.support.columns import Flags, to_column, to_texts
from synthsieve.support.times import SPELLING_FORMAT
from synthsieve.support.values import as_text
from synthsieve_kernels.bleu.spans import hash_spans, spans_of
from synthsieve_kernels.normalise import normalise

Cells = NDArray[np.float64]

WORDS = 2.0**600

_LARGEST = 1e100  # numbers are clipped to this, far below WORDS
_NUMERIC_SHARE = 0.9  # of the filled cells must be numbers for a column to be one of measures
_NO_CHANCE = 1e-6  # a column that would be empty less often than this by chance is absent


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
