"""Rows that are closer to train than holdout rows ever get, and whether chance explains them.

Among n fresh rows, one in every len(holdout) breaks the holdout's record, and in many populations people have exact
twins. So the train records that have such a row are counted, against two controls: the same count for the corpus and
holdout, and for holdout and train. Rows far closer than every control need less company, and in the end none.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from synthsieve.checks.membership.space import HOLDOUT, TRAIN, Nearest, Space
from synthsieve.checks.tables import Cells
from synthsieve.errors import SieveError
from synthsieve.metrics.chance import Count, exceeds
from synthsieve_kernels.compare.tree import Floats
from synthsieve_kernels.texts import Ints

# A row's level is 0 if it is not close. COMMON_TWIN: it equals a real record, as holdout rows of its kind do too.
# BEYOND_HOLDOUT and up: it is closer than any holdout row, and chance gives each level half as often as the last.
COMMON_TWIN, BEYOND_HOLDOUT, _HIGHEST = 1, 2, 40

_FACTOR = 2  # the count must be so many times what the controls give
_MEASURED = 2000  # holdout rows whose distance is worked out however large it is
_TAIL = 20  # the least distances, from which the steepness is estimated
_STEEPEST = 4  # the cap on that estimate
_OVERLAP = 0.2  # the share of holdout that may be in train too, beyond what chance explains


@dataclass(frozen=True)
class Baseline:
    """How near holdout rows get to train. A *closeness* is a distance with the grain added, so it is never 0.

    distances: of a sample. limit: the least that is not 0, of all. twins: how many are 0. floor: the least closeness.
    record: the same, counting pairs of holdout rows too. steepness: the power of the closeness by which chance falls
    below the record, taken low.
    """

    distances: Floats
    limit: float
    twins: int
    floor: float
    record: float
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
            record=float(min(lowest[0], (inner + grain).min())),
            steepness=min(max(hill / 2, 1), _STEEPEST),
        )

    def levels(self, distances: Floats, grain: Cells) -> Ints:
        """Return the level of each distance."""
        is_twin = distances == 0
        is_beyond = np.where(is_twin, grain < self.floor, distances < np.float32(self.limit))
        halvings = (self.steepness * np.log2(self.record / (distances + grain))).clip(0).astype(np.int64)
        return np.where(is_beyond, np.minimum(BEYOND_HOLDOUT + halvings, _HIGHEST), is_twin * COMMON_TWIN)

    def suspect_levels(self, nearest: Nearest, grain: Cells) -> Ints:
        """Return each row's level, which is 0 too if it is no further from a holdout record."""
        train, holdout = nearest.distances.T
        return np.where(train < holdout, self.levels(train, grain), 0)


def least_rejected(space: Space, baseline: Baseline, hits: pl.DataFrame, rows: int, significance: float) -> int | None:
    """Return the level from which rows are rejected, or None if chance explains them all.

    `hits` has each pool `record` with each `level` at which it was the nearest of one of the corpus's `rows`, and
    whether that row `is_twin`.
    """
    train, holdout = map(len, space.sides)
    pairs, control_pairs = rows * train, rows * holdout + holdout * train
    record, level = hits["record"].to_numpy(), hits["level"].to_numpy()
    above_controls = level[~space.member[record]].max(initial=COMMON_TWIN) + 1

    def beyond_chance(least: int) -> bool:
        of_twins = least == COMMON_TWIN
        member = space.member[np.unique(record[level == least if of_twins else level >= least])]
        count = Count(int(member.sum()), pairs)
        control = Count(int((~member).sum()) + baseline.twins * of_twins, control_pairs)
        # The controls cannot count so rare a level, so its rarity is allowed for here. That is done once, not for each
        # row, since real twins come in clusters.
        rarity = 2.0 ** (least - above_controls) * control_pairs / (pairs + control_pairs)
        return exceeds(count, control, significance * max(rarity, 1), _FACTOR)

    if beyond_chance(COMMON_TWIN):
        return COMMON_TWIN
    if any(map(beyond_chance, np.unique(level[level >= BEYOND_HOLDOUT]).tolist())):
        return BEYOND_HOLDOUT
    is_twin = hits["is_twin"].to_numpy()
    return int(level[is_twin].min()) if _are_the_only_twins(space, np.unique(record[is_twin])) else None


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
