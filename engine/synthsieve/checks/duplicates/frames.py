"""The corpus's frames, and each record's own shingles: those that are in no frame. The kernel gives the idea."""

import math

import numpy as np
from numpy.typing import NDArray

from synthsieve.checks.duplicates.store import Store
from synthsieve.support.columns import Flags
from synthsieve_kernels.duplicates.frames import (
    AGAINST,
    FOR,
    MOST_HOLDERS,
    Tally,
    cast_votes,
    count_holders,
    look_up_votes,
)
from synthsieve_kernels.duplicates.shingles import Numbers, Sets

_MANY = 5  # records; fewer that share a long input go to review instead
_LEAST_VOTES = _MANY * FOR + (FOR - 1) * AGAINST  # more than any fewer records can give
_OWN_WORDS = 6  # in a row: a short question, and more than a name or a date
_CELLS_PER_SHINGLE, _MOST_CELLS = 4, 1 << 28
_CELLS_PER_VOTE = 16  # few shingles are common, and a small table stays in the cache


class Frames:
    """`own` has a set for each record. `distinct` has a bit for each record that is no exact copy: only these count."""

    def __init__(self, store: Store, distinct: NDArray[np.uint8], ngram: int) -> None:
        shingles = len(store.sets.members)
        cells = min(1 << (_CELLS_PER_SHINGLE * shingles + (1 << 21)).bit_length(), _MOST_CELLS)
        by_chance = shingles // cells  # holders that a cell gets from other shingles, in a very large corpus
        common = min(_MANY + by_chance + int(6 * math.sqrt(by_chance)), MOST_HOLDERS)
        self._tally = Tally(np.zeros(cells, np.uint8), np.zeros(cells // _CELLS_PER_VOTE, np.int16), common)
        for records in store.slices(distinct):
            count_holders(store.sets, records, self._tally)
        for records in store.slices(distinct):
            cast_votes(store.sets, records, _OWN_WORDS + ngram - 1, self._tally)

        self.found = bool(self._tally.votes.max() >= _LEAST_VOTES)
        self.own = store.sets
        if self.found:
            sets = (store.sets_from(records[0], records[-1] + 1) for records in store.slices())
            self.own = store.write_sets("own", (without(some, self.votes(some.members) > 0) for some in sets))

    def votes(self, shingles: Numbers) -> NDArray[np.int16]:
        """Return the votes for each shingle if it is in a frame, and else 0."""
        votes = np.empty(len(shingles), np.int16)
        look_up_votes(shingles, _LEAST_VOTES, self._tally, votes)
        return votes


def without(sets: Sets, dropped: Flags) -> Sets:
    """Return the sets without the members that are marked."""
    return Sets(sets.members[~dropped], sets.offsets - np.searchsorted(np.flatnonzero(dropped), sets.offsets))
