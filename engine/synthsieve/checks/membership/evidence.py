"""The batch tests where there is a holdout.

Each ranks the real records by what the corpus has of them, without knowing their side, and asks whether train comes
first. The unit is the real record: a million rows cannot say more about a thousand records than which they favour.
"""

import numpy as np

from synthsieve.checks.membership.groups import Leak
from synthsieve.checks.membership.options import MembershipOptions
from synthsieve.checks.membership.space import Nearest, Space
from synthsieve.checks.tables import Cells
from synthsieve.metrics.chance import excess_at_top
from synthsieve.support.columns import Flags
from synthsieve_kernels.compare.tree import Floats
from synthsieve_kernels.texts import Ints

_TESTS = 5  # share the significance: favour, two rankings of near copies, attribute disclosure and the attack
_NEAR = 3 / 4  # of the way from a record to its nearest other
_FACTOR = 1.2  # times what chance gives: a smaller excess of near copies is no leak, however significant


class Evidence:
    """For each sampled row its nearest real record, its distance, and that record's own distance to the next.

    to_train: 1 for each row that is nearer to train, else 0. expected: its mean by chance.
    """

    def __init__(
        self, space: Space, kept: Cells, nearest: Nearest, rejected: Flags, options: MembershipOptions
    ) -> None:
        self._space, self._kept, self._options = space, kept, options
        self._distances, self._records = nearest.of_pool()
        self.expected = float(space.member.mean())
        found = self._records >= 0
        self.to_train = np.where(found, space.member[self._records], self.expected)
        self._left = ~rejected  # those are gone, and say nothing against the rest
        self._apart = np.ones(len(found), np.float32)
        self._apart[found] = space.apart(self._records[found])

    def leak(self, rows: Flags, significance: float) -> Leak | None:
        """Return how these of the sampled rows leak, if they do."""
        if not rows.any():
            return None
        significance /= _TESTS
        share, left = float(self.to_train[rows].mean()), rows & self._left
        near = left & (self._records >= 0)
        copies = self._records[near], self._distances[near], self._apart[near]
        reason = self._favour(rows, significance) or self._near_copies(*copies, self._space.member, significance)
        if reason:
            return Leak("leaks_membership", reason, share)
        if left.any() and (reason := self._space.disclosure(self._kept[left], significance, effort=left.mean())):
            return Leak("discloses_attribute", reason, share)
        return None

    def attack(self, reach: Floats, auc: float, gone: Ints | None) -> Leak | None:
        """Return how an attack succeeds that goes by each target's distance to the corpus, if it does.

        If those distances are to more than the sample, `gone` has the real records whose copies are rejected.
        """
        space, significance, reason = self._space, self._options.significance / _TESTS, None
        pool = space.member[space.targets]
        if auc > self._options.max_auc and excess_at_top(pool[np.lexsort((space.targets, reach))], pool, significance):
            reason = f"an attack on the corpus tells train from holdout records with an AUC of {auc:.3f}"
        elif gone is not None:
            left = ~np.isin(space.content[space.targets], space.content[gone])
            targets = space.targets[left]
            reason = self._near_copies(targets, reach[left], space.apart(targets), pool, significance)
        return Leak("leaks_membership", reason, float(self.to_train.mean())) if reason else None

    def _favour(self, rows: Flags, significance: float) -> str | None:
        """Return a reason if the real records that are nearest to most rows are of train too often."""
        share, member = float(self.to_train[rows].mean()), self._space.member
        if (share - self.expected) / (1 - self.expected) <= self._options.max_excess:
            return None
        records, times = np.unique(self._records[rows & (self._records >= 0)], return_counts=True)
        if not excess_at_top(member[records[np.argsort(-times, kind="stable")]], member, significance):
            return None
        return f"{share:.1%} of {rows.sum():,} rows are nearer to train than holdout; chance gives {self.expected:.1%}"

    def _near_copies(
        self, records: Ints, distances: Floats, apart: Floats, pool: Flags, significance: float
    ) -> str | None:
        """Return a reason if the real records that rows come near are of train too often.

        Chance gives twins and near twins to short texts and to records in a crowd, and these would drown a few copies.
        So records are ranked by how much a row has of them that their nearest other has not, and by how small a part
        of the way to that other it is.
        """
        way, own = distances / apart, (apart - distances) * self._space.size(records)
        for chosen, key in ((way < _NEAR, -own), ((way > 0) & (way < _NEAR), way)):
            ranked = records[chosen][np.lexsort((records[chosen], key[chosen]))]
            each_once = ranked[np.sort(np.unique(ranked, return_index=True)[1])]
            if excess := excess_at_top(self._space.member[each_once], pool, significance, _FACTOR):
                return (
                    f"{excess.found:,} train records have a copy or near copy in it,"
                    f" where chance gives about {excess.expected:,.0f}"
                )
        return None
