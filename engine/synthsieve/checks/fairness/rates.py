"""From the counts of some groups to their rates, and to the ratio of the lowest rate to the highest."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from synthsieve.metrics.intervals import Bounds, ratio_interval, wilson

_OUTCOME, _PREDICTION = pl.col("outcome"), pl.col("prediction")

# Which records each count takes.
COUNTS = {
    "with_outcome": _OUTCOME.is_not_null(),
    "positives": _OUTCOME,
    "with_prediction": _PREDICTION.is_not_null(),
    "selected": _PREDICTION,
    "true_positives": _OUTCOME & _PREDICTION,
    "false_positives": ~_OUTCOME & _PREDICTION,
    "true_negatives": ~_OUTCOME & ~_PREDICTION,
    "false_negatives": _OUTCOME & ~_PREDICTION,
}
_TP, _FP, _TN, _FN = map(pl.col, list(COUNTS)[4:])
_CANDIDATES = 128  # groups at each end among which the pairs that bound the ratio are sought


class Rate(NamedTuple):
    hits: pl.Expr
    total: pl.Expr
    needs: str  # what a group lacks if the rate is undefined


OUTCOME_RATES = {
    "share": Rate(pl.col("records"), pl.repeat(pl.col("records").sum(), pl.len()), "record"),
    "positive_rate": Rate(pl.col("positives"), pl.col("with_outcome"), "record with an outcome"),
}
PREDICTION_RATES = {
    "selection_rate": Rate(pl.col("selected"), pl.col("with_prediction"), "record with a prediction"),
    "error_rate": Rate(_FP + _FN, _TP + _FP + _TN + _FN, "record with both an outcome and a prediction"),
    "false_positive_rate": Rate(_FP, _FP + _TN, "negative outcome with a prediction"),
    "false_negative_rate": Rate(_FN, _TP + _FN, "positive outcome with a prediction"),
}


class Impact(NamedTuple):
    """lowest, highest: rows of the groups. worst: the lowest ratio that the missing values could make it."""

    ratio: float
    interval: list[float]
    lowest: int
    highest: int
    worst: float


def count_cells(read: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    """Return the counts by `keys`. Each row of groups, `outcome` and perhaps `prediction` stands for `records`."""
    absent = {} if "prediction" in read.columns else {"prediction": pl.lit(None, pl.Boolean)}
    rows = read.with_columns(**absent)
    counts = {name: pl.col("records").filter(which).sum() for name, which in COUNTS.items()}
    return rows.group_by(keys).agg(pl.col("records").sum(), **counts)


def summed(cells: pl.DataFrame, keys: Sequence[str]) -> pl.DataFrame:
    return cells.group_by(keys).agg(pl.col("records", *COUNTS).sum())


def counts_of(groups: pl.DataFrame, rate: Rate) -> tuple[np.ndarray, np.ndarray]:
    counts = groups.select(hits=rate.hits, total=rate.total)
    return counts["hits"].to_numpy(), counts["total"].to_numpy()


def describe(groups: pl.DataFrame, rates: dict[str, Rate], listed: np.ndarray, confidence: float) -> list[Any]:
    """Return the figures of the listed rows. `reason` says why any is null."""
    counts = ("with_outcome", "positives", *(list(COUNTS)[4:] if "error_rate" in rates else ()))
    rows = groups[listed].select("group", "records", "judged", *counts, reason=None).to_dicts()
    for name, rate in rates.items():
        hits, total = (counts[listed] for counts in counts_of(groups, rate))
        bounds = np.column_stack(wilson(hits, total, confidence)).tolist()
        for row, k, n, interval in zip(rows, hits.tolist(), total.tolist(), bounds, strict=True):
            row[name], row[f"{name}_interval"] = (k / n, interval) if n else (None, None)
            if not n:
                row["reason"] = row["reason"] or f"{name} is undefined: the group has no {rate.needs}"
    return rows


def disparate_impact(groups: pl.DataFrame, rate: Rate, confidence: float, tests: int, bounds: Bounds) -> Impact | None:
    """Return the disparate impact, or None if no rate is above 0. Groups whose rate is undefined take no part.

    The ratio is the least over all pairs of groups, so the least bounds of intervals that hold together bound it.
    """
    hits, total = counts_of(groups, rate)
    if not hits.any():
        return None
    records, rows = groups["records"].to_numpy(), np.flatnonzero(total)
    worst = (hits[rows] / records[rows]).min() / ((hits + records - total)[rows] / records[rows]).max()
    hits, total = hits[rows], total[rows]
    lowest, highest = np.argmin(hits / total), np.argmax(hits / total)
    ratio = int(hits[lowest]) * int(total[highest]) / (int(total[lowest]) * int(hits[highest]))

    pairs = tests * len(rows) * (len(rows) - 1) // 2
    ends = [np.argsort(bound, kind="stable") for bound in wilson(hits, total, confidence, pairs)]
    above = np.unique([lowest, *ends[0][:_CANDIDATES], *ends[1][:_CANDIDATES]])[:, None]
    below = np.unique([highest, *ends[0][-_CANDIDATES:], *ends[1][-_CANDIDATES:]])[None, :]
    both = ratio_interval((hits[above], total[above]), (hits[below], total[below]), confidence, pairs, bounds)
    interval = [float(bound.min(where=above != below, initial=1)) for bound in both]
    return Impact(ratio, interval, int(rows[lowest]), int(rows[highest]), float(worst))


def equalized_odds_difference(groups: pl.DataFrame) -> float | None:
    """Return the widest gap between two groups in either kind of error. None if a group lacks one of the rates."""
    counts = [counts_of(groups, PREDICTION_RATES[name]) for name in ("false_positive_rate", "false_negative_rate")]
    if not all(total.all() for _, total in counts):
        return None
    return max(float(np.ptp(hits / total)) for hits, total in counts)
