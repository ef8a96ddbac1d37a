"""Rows under Gower's distance: the mean over columns of a difference in ranges, or of 0 or 1 for categories."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.membership.disclosure import AttributeAttack
from synthsieve.checks.membership.options import MembershipOptions
from synthsieve.checks.membership.space import Nearest, Space, Survey
from synthsieve.checks.real import RealData
from synthsieve.checks.tables import WORDS, Cells, Columns, Scale, absent_columns, distinct_points
from synthsieve.corpus.batch import Batch
from synthsieve.errors import SieveError
from synthsieve.support.columns import Flags
from synthsieve_kernels.compare.tree import Floats, Tree, build_tree, nearest_points
from synthsieve_kernels.texts import Ints

_MOST_ROWS, _MOST_CELLS = 2_000_000, 30_000_000  # of each side, which is held in memory
_ROUNDING = 1.001  # by which a radius is widened, as it was divided by the number of columns


class Rows(NamedTuple):
    """Real rows that have a value, with their ids. `key` is what errors call them."""

    key: str
    cells: Cells
    ids: pl.Series


def most_rows(columns: int) -> int:
    """Return how many real rows of so many columns may be held."""
    return min(_MOST_ROWS, _MOST_CELLS // columns)


def read_rows(data: RealData, columns: Columns) -> Rows:
    """Return all the rows of real data. Raise if they are too many or too few."""
    parts, rows, most = [], 0, most_rows(len(columns.names))
    for part in data.read(lambda batch: (columns.cells(batch.columns), data.ids(batch)), columns.spellings):
        parts.append(part)
        if (rows := rows + len(part[0])) > most:
            raise SieveError(f"{data.key} is over the limit of {most:,} rows; check against one part of it at a time")
    cells, ids = np.concatenate([cells for cells, _ in parts]), pl.concat(ids for _, ids in parts)
    filled = ~np.isnan(cells).all(axis=1)
    if not filled.any():
        columns.require(np.ones(len(columns.names), bool), data.key, "membership")
    data.require(int(filled.sum()))
    return Rows(data.key, cells[filled], ids.filter(filled))


class TableSpace(Space):
    """columns: those that tell records apart. gaps: the share of train that has no usable value in each."""

    def __init__(self, train: Rows, holdout: Rows, columns: Columns, options: MembershipOptions) -> None:
        super().__init__(train.ids, holdout.ids)
        filled, gaps = (~np.isnan(holdout.cells)).sum(axis=0), np.isnan(train.cells).mean(axis=0)
        columns.require(absent_columns(filled, len(holdout.cells), gaps), holdout.key, "membership")
        # A column of one value tells no records apart, and one such as `split` would put every row on one side.
        used = ~(_has_one_value(train.cells) & _has_one_value(holdout.cells))
        if not used.any():
            raise SieveError(f"{train.key} has only columns of one value; check that this is the right input")
        self.columns, self._options = Columns(np.array(columns.names)[used].tolist(), options.categorical), options
        self._cells = np.concatenate((train.cells, holdout.cells))[self.order][:, used]
        self._numeric = self.columns.numeric(self._cells)
        self._scale = Scale(self._cells, self._numeric)
        self._points = self._scale.place(self._cells)
        self._information, self._grain = _information_and_grain(self._cells, self._numeric)
        self.gaps = 1 - self._scale.usable(self._points[self.member]).mean(axis=0)
        self.content = distinct_points(self._points)[1]
        self._trees = [_tree(self._points[side], side) for side in self.sides]

    def survey(self, batch: Batch, radius: float) -> Survey:
        cells = self.columns.cells(batch.columns)
        points = self._scale.place(cells)
        return Survey(
            compared=(~np.isnan(cells)).sum(axis=1) > 0,
            nearest=self._nearest(points, radius),
            grain=np.full(len(cells), self._grain),
            kept=cells,
            filled=self._scale.usable(points),
        )

    def measure(self, kept: Cells) -> Nearest:
        return self._nearest(self._scale.place(kept))

    def around(self, records: Ints, radius: float = 1, twins: bool = True) -> Nearest:
        return self._nearest(self._points[records], radius, twins)

    def grain(self, records: Ints) -> Cells:
        return np.full(len(records), self._grain)

    def size(self, records: Ints) -> Cells:
        """Return the information in a row's values, taking each column alone."""
        return self._information[records]

    def reach(self, kept: Cells) -> Floats:
        return nearest_points(_tree(self._scale.place(kept), np.arange(len(kept))), self._points[self.targets])[0]

    def disclosure(self, kept: Cells, significance: float, effort: float) -> str | None:
        return self._attack.succeeds(kept, significance, effort)

    def overfitting(self, kept: Cells, nearest: Nearest) -> float:
        """Return the share that is nearer to train. As in SDMetrics, each side's own ranges scale its distances."""
        distances = []
        for side in self.sides:
            scale = Scale(self._cells[side], self._numeric)
            distances.append(nearest_points(_tree(scale.place(self._cells[side]), side), scale.place(kept))[0])
        return super().overfitting(kept, nearest._replace(distances=np.column_stack(distances)))

    @cached_property
    def _attack(self) -> AttributeAttack:
        return AttributeAttack(self._cells, self.member, self.columns, self._options)

    def _nearest(self, points: Floats, radius: float = 1, twins: bool = True) -> Nearest:
        width = points.shape[1]
        each = [nearest_points(tree, points, radius * width * _ROUNDING, twins) for tree in self._trees]
        sums, records = (np.column_stack(sides) for sides in zip(*each, strict=True))
        return Nearest(np.where(records < 0, np.float32(1), sums / np.float32(width)), records)


def _has_one_value(cells: Cells) -> Flags:
    same: Flags = (cells == cells[0]).all(axis=0)
    return same


def _information_and_grain(cells: Cells, numeric: Flags) -> tuple[Cells, float]:
    """Return the information in each row, and the distance under which the finest column tells no rows apart."""
    information, twin_chance = np.zeros(len(cells)), 1.0
    for values, is_numeric in zip(cells.T, numeric, strict=True):
        distinct, counts = np.unique(values, return_counts=True)
        information -= np.log(counts / len(values))[np.searchsorted(distinct, values)]
        if is_numeric and distinct[0] < WORDS:
            twin_chance = min(twin_chance, (counts * (counts - 1.0)).sum() / len(values) ** 2)
    # Equal values are as likely as values this near would be in an even spread.
    return information, max(twin_chance / 2 / cells.shape[1], 1e-12)


def _tree(points: Floats, names: Ints) -> Tree:
    firsts = distinct_points(points)[0]
    return build_tree(points[firsts], names[firsts])
