"""Rows with a number far outside the real data, such as an age of 400.

Fresh real rows break the real sample's records all the time, and by much where a tail is heavy, as that of incomes is.
So each bound lies beyond the real extreme by a margin that grows with how thinly the last real values are spread.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.tables import WORDS, Cells
from synthsieve.support.columns import Flags

_TAIL, _LEAST_TAIL = 20, 5  # the last real values at each end that show its shape: a tenth of all, within these
_BASE_QUANTILE = 0.1  # a tail is measured from here
_ODDS = 500  # against a fresh sample as large as the real one passing a bound, if the tail follows a power law
_MOST_GROWTH = 30  # a bound is at most so many times as far from the base as the real extreme is
_LEAST_STEPS = 3  # a margin is at least so many steps between the last two values, and at least the range
_PAST_ZERO = 0.1  # of the range. Where no real number has the other sign, a margin need only reach so far past 0
_MOST_RANGES = 1e6  # the score of infinity


class Bounds(NamedTuple):
    """For each column the least and the greatest number that is not far out, and the range of the real ones."""

    low: Cells
    high: Cells
    ranges: Cells


def extremes(cells: Cells) -> Cells:
    """Return a matrix with the lowest and the highest numbers of each column. Those of parts give those of a whole."""
    numbers = np.sort(np.where(cells < WORDS, cells, np.nan), axis=0)
    rank, filled = np.arange(len(cells))[:, None], (cells < WORDS).sum(axis=0)
    numbers[(rank >= _TAIL) & (rank < filled - _TAIL)] = np.nan
    return np.sort(numbers, axis=0)[: 2 * _TAIL]


def bounds_of(sample: Cells, ends: Cells, numeric: Flags) -> Bounds:
    """Return the bounds, from a sample of the real rows and the `extremes` of all. A column of one value has none."""
    columns = len(numeric)
    bounds = Bounds(np.full(columns, -np.inf), np.full(columns, np.inf), np.ones(columns))
    for column in np.flatnonzero(numeric):
        values, tails = (cells[cells[:, column] < WORDS, column] for cells in (sample, ends))
        if len(values) >= 2 * _TAIL and tails[0] < tails[-1]:
            bounds.low[column] = -_upper_bound(-values, -tails[::-1])
            bounds.high[column], bounds.ranges[column] = _upper_bound(values, tails), tails[-1] - tails[0]
    return bounds


def _upper_bound(values: Cells, tails: Cells) -> float:
    """Return the greatest number that is not far out. `tails` are the sorted extremes of both ends."""
    lowest, highest, base = tails[0], tails[-1], np.quantile(values, _BASE_QUANTILE)
    start, *tail = tails[-np.clip(len(values) // 10, _LEAST_TAIL, _TAIL) :] - base
    log_growth = np.log(_ODDS) * np.log(np.divide(tail, start)).mean() if start > 0 else np.inf  # by Hill's estimate
    known = np.append(values, tails)
    whole_range, last_step = highest - lowest, highest - known[known < highest].max()
    margins = (
        (highest - base) * np.expm1(min(log_growth, np.log(_MOST_GROWTH))),
        _LEAST_STEPS * last_step,
        min(whole_range, _PAST_ZERO * whole_range - highest) if highest <= 0 else whole_range,
    )
    return float(highest + max(margins))


def far_out(cells: Cells, bounds: Bounds, names: list[str]) -> pl.DataFrame:
    """Return a finding for each number outside its bounds. The score is by how many real ranges."""
    record, column = np.nonzero((cells < bounds.low) | ((cells > bounds.high) & (cells < WORDS)))
    values = cells[record, column]
    beyond = np.maximum(bounds.low[column] - values, values - bounds.high[column])
    details = pl.Series([f"far outside the real values of column {name!r}" for name in names])
    found = {"record": record, "field": pl.Series(names).gather(column), "detail": details.gather(column)}
    return pl.DataFrame(found).with_columns(
        kind=pl.lit("far_out"), action=pl.lit("review"), score=np.minimum(beyond / bounds.ranges[column], _MOST_RANGES)
    )
