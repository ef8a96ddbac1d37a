"""One spelling for each value of a table's cell. Keys are hashes of it, so it is part of the index's format."""

import numpy as np
import polars as pl

from synthsieve.support.columns import Flags
from synthsieve.support.times import MAY_BE_TIME, SPELLING_FORMAT, time_spelling
from synthsieve.support.values import EMPTY_CELLS, MAY_BE_NUMBER, number_spelling
from synthsieve_kernels.texts import Ints

_EITHER_ORDER = r"^([0-9]{1,2})[-/]([0-9]{1,2})[-/]([0-9]{4})"
_OFFSET = r":[0-9]{2}(?:\.[0-9]+)? ?(?<sign>[-+])(?<hours>[0-9]{2}):?(?<minutes>[0-9]{2})?$"


def day_first_columns(plain: pl.Series, columns: Ints, usual: Flags) -> Flags:
    """Return whether each column writes the day first: as most of its dates show, or else as is `usual` for it."""
    dates = plain.str.contains(_EITHER_ORDER).arg_true().to_numpy()
    parts = plain.gather(dates).str.extract_groups(_EITHER_ORDER).struct.unnest().cast(pl.Int64)
    day_first, month_first = (np.bincount(columns[dates], parts[place] > 12, len(usual)) for place in ("1", "2"))
    return np.where(day_first == month_first, usual, day_first > month_first)


def by_value(plain: pl.Series, day_first: Flags | None = None) -> pl.Series:
    """Return the cells with one spelling for each number, date and time, and null for what says that it is missing.

    `day_first` tells how to read each cell that is a date. With None the spelling is that of formats 2 and 3, which
    dropped zones, kept all digits, and read the month first if they could.
    """
    if day_first is None:
        spellings = {MAY_BE_NUMBER: number_spelling(pl.col("text")), MAY_BE_TIME: time_spelling(pl.col("text"))}
    else:
        spellings = {MAY_BE_NUMBER: _in_float32(), f"{MAY_BE_TIME}|{_EITHER_ORDER}": _in_utc()}
    cells, spelt = pl.DataFrame({"text": plain, "day_first": day_first}), plain.clone()
    for pattern, spelling in spellings.items():
        chosen = plain.str.contains(pattern).arg_true()
        if len(chosen):
            respelt = cells[chosen].select(spelling.fill_null(pl.col("text")).alias(plain.name)).to_series()
            source = np.arange(len(plain))
            source[chosen.to_numpy()] = len(plain) + np.arange(len(chosen))
            spelt = pl.concat((spelt, respelt)).gather(source)
    return spelt.set(spelt.is_in(EMPTY_CELLS), None)


def _in_float32() -> pl.Expr:
    """Return a number's spelling. A fraction keeps only the digits that survive float32, as in many exports."""
    exact = number_spelling(pl.col("text"))
    number = exact.cast(pl.Float64, strict=False)
    return pl.when(number != number.floor()).then(number.cast(pl.Float32).cast(pl.String)).otherwise(exact)


def _in_utc() -> pl.Expr:
    text = pl.col("text")
    day_first, month_first = (text.str.replace(_EITHER_ORDER, f"${{1}}{mark}${{2}}{mark}${{3}}") for mark in "./")
    local = time_spelling(pl.when("day_first").then(day_first).otherwise(month_first))
    offset = text.str.extract_groups(_OFFSET).struct
    minutes = 60 * offset.field("hours").cast(pl.Int64) + offset.field("minutes").cast(pl.Int64).fill_null(0)
    east = pl.duration(minutes=pl.when(offset.field("sign") == "-").then(-minutes).otherwise(minutes))
    return (
        local.str.to_datetime(SPELLING_FORMAT, strict=False, cache=False) - east.fill_null(pl.duration(minutes=0))
    ).dt.to_string(SPELLING_FORMAT)
