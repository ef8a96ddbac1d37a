"""Train and holdout as one pool of records, among which the nearest can be found.

The pool is shuffled, and a tie goes to the lower number. So nothing in a search knows the two sides apart: if the
corpus owes nothing to train, the records that it comes near are a random choice from the pool.
"""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.sampling import draw_keys
from synthsieve.checks.tables import Cells
from synthsieve.corpus.batch import Batch
from synthsieve.support.columns import Flags
from synthsieve_kernels.compare.tree import Floats
from synthsieve_kernels.texts import Ints

TRAIN, HOLDOUT = 0, 1

_MOST_TARGETS = 10_000  # of each side: the real records that the attack tries to tell apart


class Nearest(NamedTuple):
    """[row, side]: the distance, from 0 to 1, and number of the nearest pool record; 1 and -1 if there is none."""

    distances: Floats
    records: Ints

    def take(self, chosen: Ints | Flags) -> "Nearest":
        return Nearest(self.distances[chosen], self.records[chosen])

    def of_pool(self) -> tuple[Floats, Ints]:
        """Return the distance and the record of the nearer side. Of two equally near, the lower number wins."""
        to_train, to_holdout = self.distances[:, TRAIN], self.distances[:, HOLDOUT]
        in_train, in_holdout = self.records[:, TRAIN], self.records[:, HOLDOUT]
        wins_tie = (to_holdout == to_train) & (in_holdout < in_train)
        is_holdout = (in_holdout >= 0) & ((in_train < 0) | (to_holdout < to_train) | wins_tie)
        return np.where(is_holdout, to_holdout, to_train), np.where(is_holdout, in_holdout, in_train)


class Survey(NamedTuple):
    """What a space makes of a batch.

    compared: whether a record has anything to compare. grain: the distance under which the data cannot tell records
    apart. kept: what `measure` needs of a sampled record. filled: [record, column], whether a cell has a usable value.
    reach: the distance from each target to the batch, if that is known already.
    """

    compared: Flags
    nearest: Nearest
    grain: Cells
    kept: Cells
    filled: Flags
    reach: Floats | None = None


class Space(ABC):
    """member: whether each pool record is of train. content: a number that identical records share.

    targets: the records that the attack tries to tell apart.
    """

    content: Ints

    def __init__(self, train_ids: pl.Series, holdout_ids: pl.Series) -> None:
        ids = pl.concat((train_ids, holdout_ids))
        self.order = np.argsort(draw_keys(pl.DataFrame({"row": np.arange(len(ids))}).with_columns(file=0)))
        self.ids, self.member = ids.gather(self.order), self.order < len(train_ids)
        self.sides = (np.flatnonzero(self.member), np.flatnonzero(~self.member))
        self.targets = np.concatenate([side[:_MOST_TARGETS] for side in self.sides])

    @abstractmethod
    def survey(self, batch: Batch, radius: float) -> Survey:
        """Return the survey of a batch. Its `nearest` may leave out what is beyond the radius."""

    @abstractmethod
    def measure(self, kept: Cells) -> Nearest:
        """Return the nearest real records of sampled ones, however far they are."""

    @abstractmethod
    def around(self, records: Ints, radius: float = 1, twins: bool = True) -> Nearest:
        """Return the nearest others of records of the pool. Without `twins`, those at distance 0 are passed over."""

    @abstractmethod
    def grain(self, records: Ints) -> Cells:
        """Return the grain, as `Survey` has it, of records of the pool."""

    @abstractmethod
    def size(self, records: Ints) -> Cells:
        """Return how much there is to copy of these records, in any unit."""

    def disclosure(self, kept: Cells, significance: float, effort: float) -> str | None:
        """Return how some columns of these records give away another, if they do. `effort` is from 0 to 1."""
        return None

    def apart(self, records: Ints) -> Floats:
        """Return the distance from each of these records to the nearest that differs from it."""
        distinct, which = np.unique(records, return_inverse=True)
        distances: Floats = self.around(distinct, twins=False).of_pool()[0][which]
        return distances

    def reach(self, kept: Cells) -> Floats:
        """Return the distance from each target to these records, if `survey` did not give it."""
        raise NotImplementedError

    def overfitting(self, kept: Cells, nearest: Nearest) -> float:
        """Return the share of these records that are strictly nearer to train, as SDMetrics counts it."""
        return float((nearest.distances[:, TRAIN] < nearest.distances[:, HOLDOUT]).mean())
