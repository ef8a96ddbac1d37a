"""The batch test where there is no holdout: do rows single out real ones more often than real rows do each other?

A row's *ratio* is its distance to the nearest real row over that to the second nearest. A copy with noise has a small
one. A fresh row has the ratio that a real row has among the other real rows, so those are the control. Unlike the
distance itself, the ratio hardly depends on how crowded a place is, so a corpus of commonplace rows is no leak.
"""

from typing import NamedTuple

import numpy as np

from synthsieve.checks.tables import WORDS, Cells, distinct_points
from synthsieve.metrics.chance import Count, exceeds
from synthsieve.support.columns import Flags
from synthsieve_kernels.compare.tree import Floats, build_tree, nearest_points
from synthsieve_kernels.texts import Ints

_LIMITS = (0.2, 0.4, 0.6, 0.8, 0.9)  # rows with a ratio under each are counted: copies with little noise, and with much
_TWIN_LIMIT = 0.49  # for rows that equal a real one. At 0.5 its neighbour is one common step away, as in a full grid
_STEP_QUANTILE = 0.25  # of the real rows' nearest distances; it is added to both distances, as less says little
_FAR_QUANTILE = 0.75  # of the same. A row beyond it is no copy: a lone real row is the nearest to much empty space
_FACTOR = 2  # the odds must be so many times the control's
_LEAST_EXCESS = 0.01  # and the share so much more: real rows are only roughly a control for a generator's
_LEAST_TWINS = 0.1  # the same for twins, of which a table has none of its own if its duplicates were removed
_FEWER_NEW = 10  # times fewer rows without a twin than real rows have; a generator that seeks the modes has a few
_MOST_UNIQUE = 0.1  # of a column's values may stand once, for its values to be the only possible ones


class Ratios(NamedTuple):
    """For each row its ratio, whether it equals a real row, and a number that identical rows share."""

    ratios: Floats
    is_twin: Flags
    content: Ints

    def take(self, rows: Flags | Ints) -> "Ratios":
        return Ratios(self.ratios[rows], self.is_twin[rows], self.content[rows])


class NearCopies(NamedTuple):
    """The share of the corpus's rows that are near one real row, and that of the real rows."""

    share: float
    expected: float


class _Trial(NamedTuple):
    """Which of some rows are near one real row, which of the controls are, and the least excess in rows that counts."""

    rows: Ratios
    is_near: Flags
    control_is_near: Flags
    least_excess: float

    def excess(self, significance: float) -> NearCopies | None:
        """Return the two shares, if the rows' is much the higher and chance does not explain that."""
        count, control = _count(self.is_near), _count(self.control_is_near)
        if count.found - control.share * count.among <= self.least_excess:
            return None
        if count.share * (1 - control.share) <= _FACTOR * control.share * (1 - count.share):
            return None
        # A row that is repeated is evidence once. Real rows that are near are mostly each other's nearest: one pair.
        distinct = count._replace(found=len(np.unique(self.rows.content[self.is_near])))
        in_pairs = Count((control.found + 1) // 2, (control.among + 1) // 2)
        return NearCopies(count.share, control.share) if exceeds(distinct, in_pairs, significance) else None


class Neighbours:
    """The real points, of which the first `controls` are measured against all the others. Their order is random."""

    def __init__(self, points: Floats, controls: int) -> None:
        firsts, content = distinct_points(points)
        times = np.bincount(content)
        self._times = times // np.gcd.reduce(times)  # a table that was given twice has no twins for that
        self._tree = build_tree(points[firsts], np.arange(len(firsts)))

        own = self._times[content[:controls]]
        nearest, second = self._two_nearest(points[:controls], twins=False)
        self._step, self._far = np.quantile(nearest, (_STEP_QUANTILE, _FAR_QUANTILE)).astype(np.float32)
        # Among the others, a row that stands twice has a twin, and one that stands more often has two.
        second = np.select([own == 1, own == 2], [second, nearest], np.float32(0))
        self._control = Ratios(self._ratios(np.where(own == 1, nearest, 0), second), own > 1, content[:controls])

    def measure(self, points: Floats) -> Ratios:
        """Return the ratios of rows of the corpus."""
        nearest, second = self._two_nearest(points, twins=True)
        return Ratios(self._ratios(nearest, second), nearest == 0, distinct_points(points)[1])

    def near_copies(self, rows: Ratios, significance: float) -> NearCopies | None:
        """Return the greatest excess of rows with a small ratio, or None if chance explains them."""
        # Twins are counted apart, so that real rows that were entered twice do not excuse copies with noise.
        others, other_controls = rows.take(~rows.is_twin), self._control.take(~self._control.is_twin)
        trials = [
            _Trial(rows, _lone_twins(rows), _lone_twins(self._control), _LEAST_TWINS * len(rows.ratios)),
            *(
                _Trial(others, others.ratios < limit, other_controls.ratios < limit, _LEAST_EXCESS * len(rows.ratios))
                for limit in _LIMITS
            ),
        ]
        each = significance / (len(trials) + 1)
        found = filter(None, (*(trial.excess(each) for trial in trials), self._nothing_new(rows, each)))
        return max(found, key=lambda near: near.share - near.expected, default=None)

    def _nothing_new(self, rows: Ratios, significance: float) -> NearCopies | None:
        """Return the shares of twins, if hardly any row is new. That tells where many real rows have twins too."""
        is_new = ~rows.is_twin[np.unique(rows.content, return_index=True)[1]]
        if not exceeds(_count(~self._control.is_twin), _count(is_new), significance, _FEWER_NEW):
            return None
        return NearCopies(float(rows.is_twin.mean()), float(self._control.is_twin.mean()))

    def _two_nearest(self, points: Floats, *, twins: bool) -> tuple[Floats, Floats]:
        """Return the distances to the nearest real row and to the next. Where there is none, all columns differ."""
        farthest = points.shape[1]
        nearest, names = nearest_points(self._tree, points, farthest, twins)
        second = nearest_points(self._tree, points, farthest, twins, besides=names)[0]
        return nearest, np.where(self._times[names] > 1, nearest, second)

    def _ratios(self, nearest: Floats, second: Floats) -> Floats:
        return np.where(nearest > self._far, np.float32(1), (nearest + self._step) / (second + self._step))


def snapped(cells: Cells, real: Cells, numeric: Flags) -> Cells:
    """Return the cells with the nearest real value in each numeric column that takes only certain values.

    An age of 34.1 is an age of 34. As it stands it would be nearer to one row than a real row can be, short of equal.
    """
    cells = cells.copy()
    for column in np.flatnonzero(numeric):
        values, counts = np.unique(real[real[:, column] < WORDS, column], return_counts=True)
        if (counts == 1).sum() < _MOST_UNIQUE * counts.sum():
            rows = np.flatnonzero(cells[:, column] < WORDS)
            cells[rows, column] = values[np.searchsorted((values[:-1] + values[1:]) / 2, cells[rows, column])]
    return cells


def _count(found: Flags) -> Count:
    return Count(int(found.sum()), len(found))


def _lone_twins(rows: Ratios) -> Flags:
    """Return whether each row equals a real one that stands apart from the rest."""
    return rows.is_twin & (rows.ratios < _TWIN_LIMIT)
