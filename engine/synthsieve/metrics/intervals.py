"""Confidence intervals. Counts may be numbers or arrays, and the bounds come in the same shape."""

from collections.abc import Callable
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Bounds = Callable[[ArrayLike, ArrayLike, float, int], tuple[Floats, Floats]]

CONFIDENCE = 0.95


def z_score(confidence: float = CONFIDENCE, together: int = 1) -> float:
    """Return the half-width in standard errors at which `together` intervals all hold (Bonferroni)."""
    return -NormalDist().inv_cdf((1 - confidence) / (2 * max(1, together)))


def wilson(
    hits: ArrayLike, total: ArrayLike, confidence: float = CONFIDENCE, together: int = 1
) -> tuple[Floats, Floats]:
    """Return Wilson's score interval for the share hits / total. With a total of 0 it is 0 to 1."""
    k, n, z = np.asarray(hits, np.float64), np.asarray(total, np.float64), z_score(confidence, together)
    centre, half = k + z * z / 2, z * np.sqrt(k * (n - k) / np.maximum(n, 1) + z * z / 4)
    return np.where(k > 0, (centre - half) / (n + z * z), 0.0), np.where(k < n, (centre + half) / (n + z * z), 1.0)


def clopper_pearson(
    hits: ArrayLike, total: ArrayLike, confidence: float = CONFIDENCE, together: int = 1
) -> tuple[Floats, Floats]:
    """Return an interval that is wider than `wilson`'s, but holds for a handful of records and far out in the tails."""
    from scipy.special import betaincinv

    k, n = np.asarray(hits, np.float64), np.asarray(total, np.float64)
    tail = (1 - confidence) / (2 * max(1, together))
    low, high = betaincinv(k, n - k + 1, tail), 1 - betaincinv(n - k, k + 1, tail)
    return np.where(k > 0, low, 0.0), np.where(k < n, high, 1.0)


def share_interval(hits: int, total: int, confidence: float = CONFIDENCE) -> list[float] | None:
    """Return `wilson` for one share, ready for JSON: `[low, high]`, or None with a total of 0."""
    return [float(bound) for bound in wilson(hits, total, confidence)] if total else None


def ratio_interval(
    above: tuple[ArrayLike, ArrayLike],
    below: tuple[ArrayLike, ArrayLike],
    confidence: float = CONFIDENCE,
    together: int = 1,
    bounds: Bounds = wilson,
) -> tuple[Floats, Floats]:
    """Return the interval for one share over another, each given as (hits, total) with a total above 0.

    The high bound may be infinite.
    This is Donner and Zou's MOVER on the two shares' `bounds`, which holds for small counts and for counts of 0.
    """
    p, q = np.divide(*above), np.divide(*below)
    (p_low, p_high), (q_low, q_high) = bounds(*above, confidence, together), bounds(*below, confidence, together)

    def low(top: Floats, top_low: Floats, bottom: Floats, bottom_high: Floats) -> Floats:
        spread, product = top_low * (2 * top - top_low), top * bottom
        root = np.sqrt(np.maximum(product**2 - spread * bottom_high * (2 * bottom - bottom_high), 0))
        return np.where(top > 0, spread / (product + root), 0.0)

    with np.errstate(divide="ignore", invalid="ignore"):
        return low(p, p_low, q, q_high), 1 / low(q, q_low, p, p_high)


def auc_with_interval(scores: ArrayLike, positive: NDArray[np.bool_]) -> tuple[float, list[float]]:
    """Return how often a positive record scores above another, ties counting half, and DeLong's 95% interval."""
    scores = np.asarray(scores)
    ranks, positives, others = _ranks(scores), int(positive.sum()), int((~positive).sum())
    beaten = (ranks[positive] - _ranks(scores[positive])) / others
    beating = (ranks[~positive] - _ranks(scores[~positive])) / positives
    auc = float(beaten.mean())
    half = z_score() * float(np.sqrt(beaten.var(ddof=1) / positives + beating.var(ddof=1) / others))
    return auc, [max(auc - half, 0.0), min(auc + half, 1.0)]


def _ranks(scores: ArrayLike) -> Floats:
    """Return the ranks, from 1. Equal scores share their mean rank."""
    _, which, counts = np.unique(scores, return_inverse=True, return_counts=True)
    ranks: Floats = (counts.cumsum() - (counts - 1) / 2)[which]
    return ranks
