"""Whether the corpus has made the real data's disparity greater.

Two groups' ratio of positive rates is compared with their ratio in the real data. The corpus has amplified it if its
whole interval lies below the real one's, whichever of the two groups is ahead there.
"""

from typing import Any

import numpy as np
import polars as pl

from synthsieve.checks.fairness import rates
from synthsieve.checks.fairness.options import FairnessOptions
from synthsieve.metrics.intervals import ratio_interval, wilson

_MOST_GROUPS = 50  # the largest are compared, as the intervals widen with the number of pairs
_NOTABLE = 0.95  # a ratio must be under this share of the real one, however significant the change
_RATE = rates.OUTCOME_RATES["positive_rate"]


def amplification(groups: pl.DataFrame, real: pl.DataFrame, options: FairnessOptions) -> dict[str, Any]:
    """Return the figure `real` of one group field, from the counts of each `group` in the corpus and the real data."""
    impact = rates.disparate_impact(real, _RATE, options.confidence, 1, wilson) if _judged(real) > 1 else None
    figures: dict[str, Any] = {
        "disparate_impact": impact and impact.ratio,
        "disparate_impact_interval": impact and impact.interval,
        **dict.fromkeys(("amplified", "lowest", "highest", "ratio", "real_ratio", "reason")),
    }
    both = groups.filter("judged").join(real.filter("judged"), "group", suffix="_real", nulls_equal=True)
    both = both.sort(-pl.col("with_outcome"), "group").head(_MOST_GROUPS)
    if len(both) < 2 or not both["positives"].sum() or not both["positives_real"].sum():
        return figures | {"reason": "undefined: it takes two groups that both sides have, and a positive outcome"}

    pairs = len(both) * (len(both) - 1) // 2
    ratio, _, high = _ratios(both["positives"], both["with_outcome"], options.confidence, pairs)
    real_ratio, real_low, _ = _ratios(both["positives_real"], both["with_outcome_real"], options.confidence, pairs)
    real_ratio, real_low = np.fmin(real_ratio, real_ratio.T), np.fmin(real_low, real_low.T)
    is_amplified = (high < real_low) & (ratio < _NOTABLE * real_ratio)
    if not is_amplified.any():
        return figures | {"amplified": False}
    pair = np.unravel_index(np.where(is_amplified, real_low - high, 0).argmax(), ratio.shape)
    lowest, highest = both["group"].gather(np.array(pair))
    found = {"lowest": lowest, "highest": highest, "ratio": float(ratio[pair]), "real_ratio": float(real_ratio[pair])}
    return figures | found | {"amplified": True}


def _judged(groups: pl.DataFrame) -> int:
    return int(groups["judged"].sum())


def _ratios(positives: pl.Series, outcomes: pl.Series, confidence: float, pairs: int) -> tuple[np.ndarray, ...]:
    """Return [group, other]: the group's positive rate over the other's, and the two ends of its interval."""
    hits, total = positives.to_numpy(), outcomes.to_numpy()
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = (hits / total)[:, None] / (hits / total)
    return ratio, *ratio_interval((hits[:, None], total[:, None]), (hits, total), confidence, pairs)
