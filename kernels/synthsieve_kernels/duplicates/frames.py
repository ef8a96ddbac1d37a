"""Frames: wording that many records put around a text of their own, such as a system prompt or a list of tools.

A shingle is *common* if several records hold it. That alone makes no frame, or the many copies of one text would be
one. So each holder votes: for, if its other shingles are a text of its own, and against if they are scattered edits.
They are a text if they stand in a very long run, or mostly in one long run.

Both tables are indexed by the low bits of a shingle's hash, so their size is bounded and the results are estimates.
They depend only on the records and their order.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.duplicates.shingles import Numbers, Sets
from synthsieve_kernels.jit import kernel
from synthsieve_kernels.texts import Ints

FOR, AGAINST = 4, -1  # so a fifth of the holders can carry it; chance gives a twentieth of edited copies a long run
_MOSTLY = 2 / 3
MOST_HOLDERS, MOST_VOTES = 255, 32_000  # the counters stop there


class Tally(NamedTuple):
    """The length of each table is a power of two. A shingle with `common` holders is common."""

    holders: NDArray[np.uint8]
    votes: NDArray[np.int16]
    common: int


@kernel
def count_holders(sets: Sets, records: Ints, tally: Tally) -> None:
    """Count these records as holders of their shingles."""
    holders, mask = tally.holders, np.uint64(len(tally.holders) - 1)
    for record in records:
        for member in sets.members[sets.offsets[record] : sets.offsets[record + 1]]:
            holders[member & mask] += holders[member & mask] < MOST_HOLDERS


@kernel
def cast_votes(sets: Sets, records: Ints, long_run: int, tally: Tally) -> None:
    """Let these records vote on their common shingles. Members must stand in the order of the text."""
    holders, votes, common = tally
    mask, vote_mask = np.uint64(len(holders) - 1), np.uint64(len(votes) - 1)
    for record in records:
        members = sets.members[sets.offsets[record] : sets.offsets[record + 1]]
        run = longest = own = 0
        for member in members:
            run = (run + 1) * (holders[member & mask] < common)
            longest, own = max(longest, run), own + (run > 0)
        if longest == len(members):
            continue
        has_text = longest >= 2 * long_run or (longest >= long_run and longest >= _MOSTLY * own)
        vote = FOR if has_text else AGAINST
        for member in members:
            if holders[member & mask] >= common:
                votes[member & vote_mask] = min(max(votes[member & vote_mask] + vote, -MOST_VOTES), MOST_VOTES)


@kernel
def look_up_votes(shingles: Numbers, least: int, tally: Tally, out: NDArray[np.int16]) -> None:
    """Write the votes of each shingle that is common and has at least so many, and 0 for the others."""
    holders, votes, common = tally
    mask, vote_mask = np.uint64(len(holders) - 1), np.uint64(len(votes) - 1)
    for at in range(len(shingles)):
        got = votes[shingles[at] & vote_mask]
        out[at] = got if got >= least and holders[shingles[at] & mask] >= common else 0
