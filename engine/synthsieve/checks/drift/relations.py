"""Whether two columns go together in the corpus as they do in the real data.

Each column is cut into a few levels with about as many rows each. For each pair, the two sides' tables of counts are
fitted with one relation, as odds ratios, while each side keeps its own shares of the levels. What that fit leaves
unexplained is the G statistic. So a column that is only shifted, or mixed otherwise, changes no relation.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from synthsieve.checks.tables import Cells, ranked
from synthsieve.support.columns import Flags
from synthsieve_kernels.texts import Ints

_LEVELS = (2, 6)  # the fewest and the most of a column
_ROWS_PER_CELL = 25  # on the smaller side; G follows chi-square only where few cells are nearly empty
_FITS = 20  # rounds of proportional fitting; a perfect relation takes the most
_WORK, _LEAST_ROWS = 200_000_000, 500  # pairs times the rows of a side, which are fewer for a very wide table
_SIDE, _FIRST, _SECOND = 1, 2, 3  # the axes of counts[pair, side, level of the first column, level of the second]


class Relation(NamedTuple):
    """One pair of columns, by number.

    real, value: Cramér's V of their levels in the real data and in the corpus, from 0 (unrelated) to 1.
    spreads: how far the two relations differ, in standard deviations of what chance gives.
    """

    first: int
    second: int
    real: float
    value: float
    spreads: float


def relations(real: Cells, corpus: Cells, numeric: Flags) -> Iterator[Relation]:
    """Yield the relation of each pair of columns that both vary. The rows are in random order."""
    columns = real.shape[1]
    most = max(2 * _WORK // columns**2, _LEAST_ROWS)
    real, corpus = real[:most], corpus[:most]
    count = int(np.clip((min(len(real), len(corpus)) / _ROWS_PER_CELL) ** 0.5, *_LEVELS))
    levels = _levels(np.concatenate((real, corpus)), numeric, count)
    side = np.repeat([0, 1], [len(real), len(corpus)])
    for first in range(columns - 1):
        later = columns - first - 1
        place = ((np.arange(later)[:, None] * 2 + side) * count + levels[first]) * count + levels[first + 1 :]
        counts = np.bincount(place.ravel(), minlength=later * 2 * count**2).reshape(later, 2, count, count)
        freedom = _freedom(counts)
        figures = np.column_stack((_cramers_v(counts), _as_spreads(_unexplained(counts), freedom.clip(1))))
        for pair in np.flatnonzero(freedom).tolist():
            yield Relation(first, first + 1 + pair, *figures[pair].tolist())


def _levels(cells: Cells, numeric: Flags, count: int) -> Ints:
    """Return [column, row]: which of so many levels the value is in."""
    return np.ascontiguousarray((ranked(cells, numeric).shares * count).astype(np.int64).T)


def _unexplained(counts: Ints) -> Cells:
    """Return each pair's G statistic against the best fit in which both sides have the same relation."""
    fitted = np.ones(counts.shape)
    margins = {axis: counts.sum(axis, keepdims=True) for axis in (_SIDE, _FIRST, _SECOND)}
    for _ in range(_FITS):
        for axis, margin in margins.items():
            fitted *= _quotient(margin, fitted.sum(axis, keepdims=True))
    logs = np.log(_quotient(counts, fitted), out=np.zeros(counts.shape), where=counts > 0)
    statistic: Cells = 2 * (counts * logs).sum(axis=(_SIDE, _FIRST, _SECOND))
    return statistic.clip(0)


def _freedom(counts: Ints) -> Ints:
    """Return each pair's degrees of freedom. Only levels that both sides have can differ in their relation."""
    firsts, seconds = ((counts.sum(axis) > 0).all(axis=_SIDE).sum(axis=1) for axis in (_SECOND, _FIRST))
    freedom: Ints = (firsts - 1).clip(0) * (seconds - 1).clip(0)
    return freedom


def _as_spreads(statistic: Cells, freedom: Ints) -> Cells:
    """Return a chi-square statistic in normal standard deviations, by Wilson and Hilferty's cube root."""
    variance = 2 / (9 * freedom)
    spreads: Cells = (np.cbrt(statistic / freedom) - (1 - variance)) / np.sqrt(variance)
    return spreads


def _cramers_v(counts: Ints) -> Cells:
    """Return [pair, side]: how strongly the two columns' levels go together."""
    firsts, seconds = counts.sum(_SECOND, keepdims=True), counts.sum(_FIRST, keepdims=True)
    both = (_FIRST, _SECOND)
    mean_square = _quotient(counts**2, firsts * seconds).sum(axis=both) - 1
    fewer_levels = np.minimum(np.count_nonzero(firsts, axis=both), np.count_nonzero(seconds, axis=both))
    strength: Cells = np.sqrt(_quotient(mean_square.clip(0), fewer_levels - 1))
    return strength


def _quotient(above: Ints | Cells, below: Ints | Cells) -> Cells:
    """Return above / below, and 0 where that is undefined."""
    quotient: Cells = np.divide(above, below, out=np.zeros(above.shape), where=below > 0)
    return quotient
