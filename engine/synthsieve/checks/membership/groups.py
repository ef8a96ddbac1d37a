"""Whether a group as a whole leaks membership, judged on its sample.

The unit of every test is the real record, not the synthetic row: a million rows cannot say more about a thousand
records than which of them they favour.
"""

from typing import Any

import numpy as np
import polars as pl

from synthsieve.checks.membership.chance import binomial_tail, members_come_first, members_rank_higher
from synthsieve.checks.membership.options import MembershipOptions
from synthsieve.checks.membership.space import Nearest, Space
from synthsieve.support.columns import Flags
from synthsieve_kernels.compare.tree import Floats
from synthsieve_kernels.texts import Ints

TESTS = 6  # the share, the attack and those of `crowded`, which overlap enough to count as four

_NEAR = 3 / 4  # of the way from a record to its nearest other
_CROWDED = 1.2  # times what chance gives: a smaller excess is no leak, however significant
_MOST_ALONE, _LEAST_ROWS = 32, 10  # how many groups are judged alone, and the sampled rows that each needs


class Evidence:
    """For each sampled row its nearest real record, its distance, and that record's own distance to the next."""

    def __init__(self, space: Space, nearest: Nearest, rejected: Flags, options: MembershipOptions) -> None:
        self._space, self._options = space, options
        self._distances, self._records = nearest.of_pool()
        self.expected = float(space.member.mean())
        found = self._records >= 0
        self.to_train = np.where(found, space.member[self._records], self.expected)
        self._left = found & ~rejected  # those are gone, and say nothing against the rest
        self._apart = np.ones(len(found), np.float32)
        self._apart[found] = space.apart(self._records[found])

    def leak(self, rows: Flags, significance: float) -> str | None:
        """Return why these rows leak, if they do."""
        if not rows.any():
            return None
        records, share, expected = self._records[rows], float(self.to_train[rows].mean()), self.expected
        member = self._space.member
        favour = np.bincount(records[records >= 0], minlength=len(member))
        excess = (share - expected) / (1 - expected)
        if excess > self._options.max_excess and members_rank_higher(favour, member, significance):
            return f"{share:.1%} of {len(records):,} rows are nearer to train than holdout; chance gives {expected:.1%}"
        rows = rows & self._left
        return crowded(
            self._space, self._records[rows], self._distances[rows], self._apart[rows], expected, significance
        )


def crowded(
    space: Space, records: Ints, distances: Floats, apart: Floats, expected: float, significance: float
) -> str | None:
    """Return a reason if the real records that rows come near are of train more often than the `expected` share.

    Chance gives twins and near twins to short texts and to records in a crowd, and these would drown a few copies. So
    the records are also taken in the order of how much a row has of them that their nearest other has not.
    """
    way, own = distances / apart, (apart - distances) * space.size(records)
    twin, near = way == 0, (way > 0) & (way < _NEAR)
    for chosen, key in ((twin, -own), (near, -own), (near, way)):
        ranked = records[chosen][np.lexsort((records[chosen], key[chosen]))]
        member = space.member[ranked[np.sort(np.unique(ranked, return_index=True)[1])]]
        start = members_come_first(member, expected, significance)
        found, length = int(member[: start or None].sum()), start or len(member)
        by_chance = (length - found) * expected / (1 - expected)
        if start or (found > _CROWDED * by_chance and binomial_tail(found, length, expected) < significance):
            return f"{found:,} train records have a copy or near copy in it, where chance gives about {by_chance:,.0f}"
    return None


def judge_groups(
    totals: pl.DataFrame, groups: np.ndarray, evidence: Evidence, significance: float
) -> list[dict[str, Any]]:
    """Return each group of `totals` with its figures, and the `reason` why it leaks. `groups` has each sampled row's.

    The largest are judged alone, and then all that passed together: many small groups hide nothing.
    """
    shares = pl.DataFrame({"group": groups, "share": evidence.to_train})
    figures = shares.group_by("group").agg(sampled=pl.len(), closer_to_train=pl.col("share").implode().list.mean())
    judged = totals.join(figures, "group", "left").with_columns(pl.col("sampled").fill_null(0), reason=None)
    entries = judged.sort("records", "by", "batch", descending=(True, False, False)).to_dicts()
    alone = [entry for entry in entries[:_MOST_ALONE] if entry["sampled"] >= _LEAST_ROWS] if len(entries) > 1 else []
    rest = np.ones(len(groups), bool)
    for entry in alone:
        rows = groups == np.uint64(entry["group"])
        entry["reason"] = evidence.leak(rows, significance / len(alone))
        rest &= ~rows | (entry["reason"] is None)
    if reason := evidence.leak(rest, significance):
        for entry in entries:
            entry["reason"] = entry["reason"] or (reason if len(entries) == 1 else f"with the other batches, {reason}")
    return entries
