"""The one test of chance that the comparisons with real data share: is a share higher than a control's share?

It is Fisher's exact test, so it holds for a handful of records and for sets of very different sizes. Any difference
is significant in a large enough set, so a caller may also ask that the share be some factor above the control's.
"""

import math
from typing import NamedTuple

import numpy as np

from synthsieve.support.columns import Flags

_SHORTEST_TOP, _TOP_GROWTH = 8, 1.5  # of the tops of a ranking that are tried; each one more costs a little power


class Count(NamedTuple):
    """So many `found` among so many that could have been."""

    found: int
    among: int

    @property
    def share(self) -> float:
        return self.found / max(self.among, 1)


class Excess(NamedTuple):
    """How many were found, and how many the control leads one to expect."""

    found: int
    expected: float


def chance_of_excess(count: Count, control: Count) -> float:
    """Return the chance that `count` has so many of all that were found, or more, if the two have one true share."""
    total = count.found + control.found
    least, most = max(0, total - control.among), min(total, count.among)
    here = np.arange(least, most, dtype=np.float64)
    there = total - here
    # The hypergeometric chance of each number, over that of the number before.
    steps = (count.among - here) / (here + 1) * there / (control.among - there + 1)
    logs = np.append(0, np.log(steps).cumsum())
    weights = np.exp(logs - logs.max())
    return float(weights[count.found - least :].sum() / weights.sum())


def exceeds(count: Count, control: Count, significance: float, factor: float = 1) -> bool:
    """Return whether the share is over `factor` times the control's, and higher than chance explains."""
    return count.share > factor * control.share and chance_of_excess(count, control) < significance


def excess_at_top(ranked: Flags, pool: Flags, significance: float, factor: float = 1) -> Excess | None:
    """Return the greatest excess of members in a top of a ranking, or None if chance explains every top.

    `pool` says of each record whether it is a member, and `ranked` the same of some of them, in an order that was
    made without knowing. Tops of growing length share the significance, so a few records or a broad shift both show.
    """
    members, others = int(pool.sum()), int((~pool).sum())
    tops = math.ceil(math.log(max(len(ranked) / _SHORTEST_TOP, 1), _TOP_GROWTH)) + 1
    excesses = []
    for step in range(tops):
        top = ranked[: round(_SHORTEST_TOP * _TOP_GROWTH**step)]
        count, control = Count(int(top.sum()), members), Count(int((~top).sum()), others)
        if exceeds(count, control, significance / tops, factor):
            excesses.append(Excess(count.found, control.share * members))
    return max(excesses, key=lambda excess: excess.found - excess.expected, default=None)
