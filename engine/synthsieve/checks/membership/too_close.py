"""Rows that are closer to train than holdout rows ever get, and which of them chance does not explain.

Among n fresh rows, one in every len(holdout) breaks the holdout's record, and in many populations people have exact
twins. So each such row gets a level, and a level is rejected when it holds more train records than the two controls
(corpus to holdout, holdout to train) lead one to expect. A row far below every control needs no company. Once the
corpus is known to leak, no row gets the benefit of the doubt.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.membership.chance import binomial_tail
from synthsieve.checks.membership.space import HOLDOUT, TRAIN, Nearest, Space
from synthsieve.checks.tables import Cells
from synthsieve.errors import SieveError
from synthsieve_kernels.compare.tree import Floats
from synthsieve_kernels.texts import Ints

# Levels 1 to 4 are under the limit, each 4 times closer than the last. A rare twin is one unlike any that holdout rows
# have: they have none, or only of shorter texts.
TWIN, RARE_TWIN = 5, 6
BEYOND_HOLDOUT = [*range(1, TWIN), RARE_TWIN]

_MEASURED = 2000  # holdout rows whose distance is worked out however large it is
_TAIL = 20  # the least distances, from which the steepness is estimated
_STEEPEST = 4  # the cap on that estimate
_OVERLAP = 0.2  # the share of holdout that may be in train too, beyond what chance explains


@dataclass(frozen=True)
class Baseline:
    """How near holdout rows get to train.

    distances: of a sample. limit: the least that is not 0, of all. twins: how many are 0. floor: the least with the
    grain added. inner_floor: the same between holdout rows. steepness: the power of the distance by which chance falls
    below these, taken low.
    """

    distances: Floats
    limit: float
    twins: int
    floor: float
    inner_floor: float
    steepness: float

    @staticmethod
    def of(space: Space) -> "Baseline":
        _refuse_overlap(space)
        holdout = space.sides[HOLDOUT]
        sample = space.around(holdout[:_MEASURED]).distances[:, TRAIN]
        radius = np.append(np.sort(sample[sample > 0]), 1)[: _TAIL + 1].max()
        distances = np.append(sample, space.around(holdout[_MEASURED:], radius).distances[:, TRAIN])
        lowest = np.sort(distances + (grain := space.grain(holdout)))[: _TAIL + 1]
        hill = 1 / max(float(np.log(lowest[-1] / lowest[:-1]).mean()), 1e-9)  # Hill's estimate of a tail's power
        repeated = np.bincount(space.content[holdout])[space.content[holdout]] > 1
        inner = np.where(repeated, 0, space.around(holdout, lowest[0], twins=False).distances[:, HOLDOUT])
        return Baseline(
            sample,
            limit=float(distances[distances > 0].min()) if distances.any() else 0.0,
            twins=int((distances == 0).sum()),
            floor=float(lowest[0]),
            inner_floor=float((inner + grain).min()),
            steepness=min(max(hill / 2, 1), _STEEPEST),
        )

    def levels(self, distances: Floats, grain: Cells) -> Ints:
        under = sum(distances < np.float32(self.limit / 4**step) for step in range(TWIN - 1))
        return np.where(distances == 0, TWIN + (grain < self.floor), under)

    def suspect_levels(self, nearest: Nearest, grain: Cells) -> Ints:
        """Return each row's level, which is 0 too if it is no further from a holdout record."""
        train, holdout = nearest.distances.T
        return np.where(train < holdout, self.levels(train, grain), 0)


class Rejection(NamedTuple):
    """Rows of these levels are rejected, and any whose distance with the grain is under `alone`."""

    levels: list[int]
    alone: float


def rejection(space: Space, baseline: Baseline, hits: pl.DataFrame, rows: int, significance: float) -> Rejection:
    """Return which rows are rejected.

    `hits` has the least `closeness` for each pool `record` and `level` at which it was some row's nearest.
    """
    train, holdout = map(len, space.sides)
    odds = rows * train / (rows * holdout + holdout * train)  # of pairs: corpus to train, against the controls
    record, level = hits["record"].to_numpy(), hits["level"].to_numpy()

    def beyond_chance(levels: list[int], twins: int) -> bool:
        members = space.member[np.unique(record[np.isin(level, levels)])]
        found, control = int(members.sum()), int((~members).sum()) + twins
        return found > 2 * odds * control and binomial_tail(found, found + control, odds / (1 + odds)) < significance

    twins = np.unique(record[level >= TWIN])
    copied = beyond_chance([TWIN, RARE_TWIN], baseline.twins) or _are_the_only_twins(space, twins)
    rejected = {TWIN, RARE_TWIN} if copied else set()
    for least in range(len(BEYOND_HOLDOUT)):
        if beyond_chance(levels := BEYOND_HOLDOUT[least:], 0):
            rejected.update(levels)
    floor = hits["closeness"].to_numpy()[~space.member[record]].min(initial=min(baseline.floor, baseline.inner_floor))
    return Rejection(sorted(rejected), floor * min((significance / odds) ** (1 / baseline.steepness), 1))


def _are_the_only_twins(space: Space, records: Ints) -> bool:
    """Return whether rows equal these records, all of train, though no two real records are equal.

    Chance makes twins of commonplace records first, so one alone counts only if it is of the rarer half.
    """
    pool = np.arange(len(space.member))
    if not len(records) or not space.member[records].all() or space.content.max() < pool[-1]:
        return False
    return len(records) > 1 or bool(space.size(records)[0] >= np.median(space.size(pool)))


def _refuse_overlap(space: Space) -> None:
    """Raise if holdout seems to be taken from train, as it would then excuse every copy.

    By Good and Turing, fresh rows equal a record that train has once as often as train's rows stand in pairs.
    """
    train, holdout = (space.content[side] for side in space.sides)
    counts = np.bincount(train, minlength=space.content.max() + 1)
    excess = (counts[holdout] == 1).mean() - (counts[train] == 2).mean()
    if excess > _OVERLAP + 1 / min(len(train), len(holdout)) ** 0.5:
        raise SieveError(
            f"[membership] holdout has {(counts[holdout] > 0).mean():.0%} of its records in train too;"
            " give it real records that the generator never saw"
        )
