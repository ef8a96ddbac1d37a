"""What chance alone would give, if it made no difference which real records are train and which holdout."""

import math
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from synthsieve.checks.tables import Cells
from synthsieve.metrics.intervals import z_score
from synthsieve.support.columns import Flags

Scores = NDArray[np.integer] | NDArray[np.floating]

_LEAKED_SHARES = np.array([[0.2], [0.5], [0.8], [0.98]])


def binomial_tail(hits: int, trials: int, share: float) -> float:
    """Return the chance of so many hits or more."""
    if not hits:
        return 1.0
    k = np.arange(1, trials + 1)
    logs = np.cumsum(np.log((trials - k + 1) / k * share / (1 - share))) + trials * math.log1p(-share)
    return min(float(np.exp(logs[hits - 1 :]).sum()), 1.0)


def members_come_first(member: Flags, share: float, significance: float) -> int:
    """Return the length of the start of this list that is fullest of members, or 0 if chance explains every start.

    The likelihood ratio for "a share of these records leaked" is a martingale, so by Ville's inequality one limit
    holds for all lengths together.
    """
    steps = np.log(1 - _LEAKED_SHARES + _LEAKED_SHARES * member / share)
    ratios = np.logaddexp.reduce(steps.cumsum(axis=1), axis=0) - math.log(len(_LEAKED_SHARES))
    return int(ratios.argmax()) + 1 if ratios.max(initial=0) > -math.log(significance) else 0


def members_rank_higher(scores: Scores, member: Flags, significance: float) -> bool:
    """Return whether members score higher than chance explains, by Mann and Whitney's test.

    It allows for ties, and for the skew of a sum that a few records decide.
    """
    ranks, share, count = _ranks(scores) - (len(scores) + 1) / 2, float(member.mean()), len(scores)
    squares, spread = float((ranks**2).sum()), share * (1 - share)
    if not squares:
        return False
    skew = max((1 - 2 * share) / spread**0.5 * float((ranks**3).sum()) / squares**1.5, 0)
    z = -NormalDist().inv_cdf(significance)
    return bool(ranks[member].sum() > (z + skew * (z * z - 1) / 6) * math.sqrt(spread * squares * count / (count - 1)))


def auc_with_interval(scores: Scores, member: Flags) -> tuple[float, list[float]]:
    """Return how often a member scores above another record, ties counting half, and DeLong's 95% interval."""
    ranks, members, others = _ranks(scores), int(member.sum()), int((~member).sum())
    beaten = (ranks[member] - _ranks(scores[member])) / others
    beating = (ranks[~member] - _ranks(scores[~member])) / members
    auc, half = float(beaten.mean()), z_score() * math.sqrt(beaten.var(ddof=1) / members + beating.var(ddof=1) / others)
    return auc, [max(auc - half, 0.0), min(auc + half, 1.0)]


def _ranks(scores: Scores) -> Cells:
    """Return the ranks, from 1. Equal scores share their mean rank."""
    _, which, counts = np.unique(scores, return_inverse=True, return_counts=True)
    ranks: Cells = (counts.cumsum() - (counts - 1) / 2)[which]
    return ranks
