"""Whether the groups of one field have the shares that the policy expects."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from synthsieve.checks.fairness.naming import as_names
from synthsieve.checks.fairness.options import ROUNDING, FairnessOptions
from synthsieve.metrics.intervals import wilson


def expected_shares(field: str, options: FairnessOptions) -> dict[str, float]:
    if not (given := options.expected.get(field)):
        return {}
    return dict(zip(as_names(pl.Series(list(given), dtype=pl.String)).fill_null(""), given.values(), strict=True))


def representation(groups: pl.DataFrame, expected: Mapping[str, float], options: FairnessOptions) -> dict[str, Any]:
    """Return the figures of Pearson's test, against equal shares if none are expected.

    Any gap is significant in a large corpus, so a group fails only if its whole interval is well under its share.
    """
    from scipy.special import chdtrc

    named = dict(groups.select("group", "records").drop_nulls().iter_rows())
    names, records = list(expected or named), int(groups["records"].sum())
    counts = np.array([named.get(name, 0) for name in names], float)
    shares = np.array(list(expected.values())) if expected else np.ones(len(names))
    high = wilson(counts, records, options.confidence, len(names))[1]
    short = (high < options.min_representation * shares) | (counts == 0)
    under = [name for name, is_short in zip(names, short, strict=True) if is_short and expected]

    if expected and shares.sum() < 1 - ROUNDING:  # the groups that are not named share the rest
        counts, shares = np.append(counts, sum(named.values()) - counts.sum()), np.append(shares, 1 - shares.sum())
    chi_square = p_value = None
    reason = None if expected else "not judged: the policy expects no shares"
    if len(counts) > 1 and counts.any():
        due = counts.sum() * shares / shares.sum()
        chi_square = float(((counts - due) ** 2 / due).sum())
        p_value = float(chdtrc(len(counts) - 1, chi_square))
    else:
        reason = "the test is undefined: it needs two groups, and records in one of them"
    if under:
        share = named.get(under[0], 0) / records
        more = f", and {len(under) - 1} more groups are short" * (len(under) > 1)
        reason = f"{under[0]!r} has {share:.1%} of the records where {expected[under[0]]:.1%} are expected{more}"
    return {
        "verdict": options.action if under else "pass" if expected else None,
        "reason": reason,
        "expected": "policy" if expected else "equal",
        "chi_square": chi_square,
        "p_value": p_value,
        "under_represented": under,
    }
