"""Rows under Gower's distance: the mean over columns of a difference in ranges, or of 0 or 1 for categories.

Each cell becomes a coordinate. Numbers span 1, and whatever can only be equal or not stands 2 or more from the rest.
"""

import numpy as np
import polars as pl

from synthsieve.checks.membership.space import HOLDOUT, TRAIN, Nearest, Space, Survey
from synthsieve.checks.real import RealData
from synthsieve.checks.tables import WORDS, Cells, Columns, absent_columns
from synthsieve.corpus.batch import Batch
from synthsieve.errors import SieveError
from synthsieve.support.columns import Flags
from synthsieve_kernels.compare.tree import Floats, Tree, build_tree, nearest_points
from synthsieve_kernels.texts import Ints

_MOST_ROWS, _MOST_CELLS = 2_000_000, 30_000_000  # of each side
_MISSING, _UNKNOWN, _FIRST_WORD = -4, -6, 4
_ROWS_PER_CATEGORY = 10  # with so many, most values of a fresh sample are known ones
_NO_RANGE = 1e-300
_FARTHEST = 2  # ranges from the median, where a number differs from every real one by 1


class TableSpace(Space):
    def __init__(self, train: RealData, holdout: RealData, columns: Columns) -> None:
        (train_cells, train_ids), (holdout_cells, holdout_ids) = (_read(side, columns) for side in (train, holdout))
        super().__init__(train_ids, holdout_ids)
        gaps = np.isnan(train_cells).mean(axis=0)
        columns.require(
            absent_columns((~np.isnan(holdout_cells)).sum(axis=0), len(holdout_cells), gaps), holdout.key, "membership"
        )
        # A column of one value tells no records apart, and one such as `split` would put every row on one side.
        self.used = ~((train_cells == train_cells[0]).all(axis=0) & (holdout_cells == holdout_cells[0]).all(axis=0))
        if not self.used.any():
            raise SieveError(f"{train.key} has only columns of one value; check that this is the right input")
        self._columns, self._cells = columns, np.concatenate((train_cells, holdout_cells))[self.order]
        self._numeric = columns.numeric(self._cells)
        self._middles, self._words, twin_chances = np.zeros(len(self.used)), [], []
        self._information = np.zeros(len(self._cells))
        for column, values in enumerate(self._cells.T):
            distinct, counts = np.unique(values, return_counts=True)
            self._information -= np.log(counts / len(values))[np.searchsorted(distinct, values)]
            measured = (distinct < WORDS) & self._numeric[column]
            self._words.append(np.append(distinct[~measured & ~np.isnan(distinct)], np.inf))
            if measured.any():
                self._middles[column] = np.median(values[values < WORDS])
                twin_chances.append((counts * (counts - 1.0)).sum() / len(values) ** 2)
        # Equal values are as likely as values this near would be in an even spread.
        self._grain = max(min(twin_chances, default=1) / 2 / self.used.sum(), 1e-12)
        self._ranges = self._ranges_of(self._cells)
        self._points = self._placed(self._cells, self._ranges)
        self.gaps = 1 - self._usable(self._points[self.member]).mean(axis=0)
        self.content = _distinct(self._points)[1]
        self._trees = [_tree(self._points[side], side) for side in self.sides]

    def survey(self, batch: Batch, radius: float) -> Survey:
        cells = self._columns.cells(batch.columns)
        points, compared = self._placed(cells, self._ranges), (~np.isnan(cells)).sum(axis=1) > 0
        grain = np.full(len(cells), self._grain)
        return Survey(compared, self._nearest(points, radius, True), grain, cells, self._usable(points))

    def measure(self, kept: Cells) -> Nearest:
        return self._nearest(self._placed(kept, self._ranges), 1, True)

    def around(self, records: Ints, radius: float = 1, twins: bool = True) -> Nearest:
        return self._nearest(self._points[records], radius, twins)

    def grain(self, records: Ints) -> Cells:
        return np.full(len(records), self._grain)

    def size(self, records: Ints) -> Cells:
        """Return the information in a row's values, taking each column alone."""
        return self._information[records]

    def reach(self, kept: Cells) -> Floats:
        tree = _tree(self._placed(kept, self._ranges), np.arange(len(kept)))
        return nearest_points(tree, self._points[self.targets], np.inf, True)[0]

    def overfitting(self, kept: Cells, nearest: Nearest) -> float:
        """Return the share that is nearer to train. As in SDMetrics, each side's own ranges scale its distances."""
        distances = nearest.distances.copy()
        for side in (TRAIN, HOLDOUT):
            cells = self._cells[self.sides[side]]
            if ((ranges := self._ranges_of(cells)) != self._ranges).any():
                tree = _tree(self._placed(cells, ranges), self.sides[side])
                found = nearest_points(tree, self._placed(kept, ranges), np.inf, True)[0]
                distances[:, side] = found / np.float32(self.used.sum())
        return super().overfitting(kept, nearest._replace(distances=distances))

    def _usable(self, points: Floats) -> Flags:
        """Return whether each cell is written as the real data's are.

        A column that is written another way, as with decimal commas, another unit or codes, would hide a copy.
        """
        measure = (self._numeric & (self._ranges > _NO_RANGE))[self.used]
        closed = np.array([len(words) * _ROWS_PER_CATEGORY < len(self._cells) for words in self._words])[self.used]
        usable = np.ones((len(points), len(self.used)), bool)
        known = (points != _MISSING) & ~(closed & (points == _UNKNOWN))
        usable[:, self.used] = np.where(measure, np.abs(points) < _FARTHEST, known)
        return usable

    def _ranges_of(self, cells: Cells) -> Cells:
        numbers = (cells < WORDS) & self._numeric
        ranges: Cells = cells.max(0, where=numbers, initial=-np.inf) - cells.min(0, where=numbers, initial=np.inf)
        return ranges.clip(_NO_RANGE)

    def _placed(self, cells: Cells, ranges: Cells) -> Floats:
        points = np.empty((len(cells), self.used.sum()), np.float32)
        for place, column in enumerate(np.flatnonzero(self.used)):
            values, words, placed = cells[:, column], self._words[column], np.empty(len(cells))
            other: Ints | slice = slice(None)
            if self._numeric[column]:
                reach = _FARTHEST * ranges[column]
                placed = (values - self._middles[column]).clip(-reach, reach) / ranges[column]
                other = np.flatnonzero(~(values < WORDS))
            code = np.searchsorted(words[:-1], values[other])
            unlisted = np.where(np.isnan(values[other]), _MISSING, _UNKNOWN)
            placed[other] = np.where(words[code] == values[other], _FIRST_WORD + 2 * code, unlisted)
            points[:, place] = placed
        return points + np.float32(0)  # no -0

    def _nearest(self, points: Floats, radius: float, twins: bool) -> Nearest:
        width = points.shape[1]
        sums, records = zip(
            *(nearest_points(tree, points, radius * width * 1.001, twins) for tree in self._trees), strict=True
        )
        found = np.column_stack(records)
        return Nearest(np.where(found < 0, np.float32(1), np.column_stack(sums) / np.float32(width)), found)


def _read(data: RealData, columns: Columns) -> tuple[Cells, pl.Series]:
    parts, rows, most = [], 0, min(_MOST_ROWS, _MOST_CELLS // len(columns.names))
    for part in data.read(lambda batch: (columns.cells(batch.columns), data.ids(batch)), columns.spellings):
        parts.append(part)
        if (rows := rows + len(part[0])) > most:
            raise SieveError(f"{data.key} is over the limit of {most:,} rows; check against one part of it at a time")
    cells, ids = np.concatenate([part[0] for part in parts]), pl.concat(part[1] for part in parts)
    filled = ~np.isnan(cells).all(axis=1)
    if not filled.any():
        columns.require(np.ones(len(columns.names), bool), data.key, "membership")
    data.require(int(filled.sum()))
    return cells[filled], ids.filter(filled)


def _distinct(points: Floats) -> tuple[Ints, Ints]:
    """Return the first of each kind of point, and each point's kind."""
    rows = points.view(f"V{points.shape[1] * points.itemsize}")[:, 0]
    return np.unique(rows, return_index=True, return_inverse=True)[1:]


def _tree(points: Floats, names: Ints) -> Tree:
    firsts = _distinct(points)[0]
    return build_tree(points[firsts], names[firsts])
