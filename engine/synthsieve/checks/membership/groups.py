"""Groups of records: drawing a sample of each, and judging each on its sample. Users know a group as a "batch"."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.diversity.grouping import name_groups, naming_columns
from synthsieve.checks.sampling import draw_keys, lowest, shared_quota
from synthsieve.corpus.batch import Batch
from synthsieve.support.columns import Flags
from synthsieve_kernels.bleu.tokens import Hashes

_GROUPS_WITH_FULL_SAMPLES = 2  # more groups share the samples of so many, which bounds the state
_MOST_ALONE, _LEAST_ROWS = 32, 10  # how many groups are judged alone, and the sampled rows that each needs
_ADVICE = "train the generator with more regularisation or with differential privacy"


class Leak(NamedTuple):
    """How a group leaks: the `kind` and `score` of its finding, and a sentence."""

    kind: str
    reason: str
    score: float


class Judged(NamedTuple):
    """One group. `by` says what gave it its name, `batch`."""

    group: int
    batch: str
    by: str
    records: int
    sampled: int
    leak: Leak | None = None

    def figures(self) -> dict[str, Any]:
        """Return its entry in the summary."""
        counts = {"batch": self.batch, "by": self.by, "records": self.records, "sampled": self.sampled}
        return counts | {"verdict": "review" if self.leak else "pass", "reason": self.leak and self.leak.reason}


def named_groups(batch: Batch, batch_field: str | None) -> pl.DataFrame:
    """Return each record's `group`, with its `batch` and `by`."""
    return name_groups(batch.columns[naming_columns(batch_field)], len(batch.records), batch_field)


def quota(counts: pl.DataFrame, sample_size: int) -> int:
    """Return how many records each `group` of the counts may keep."""
    return shared_quota(sample_size, counts["group"].n_unique(), _GROUPS_WITH_FULL_SAMPLES)


def draw(records: pl.DataFrame, groups: Hashes, wanted: Flags, most: int) -> pl.DataFrame:
    """Return the `record` (a row of `records`), `group` and `key` of a sample of the wanted ones."""
    rows, keys = np.flatnonzero(wanted), draw_keys(records)
    rows = rows[lowest(keys[rows], most, groups[rows])]
    return pl.DataFrame({"record": rows, "group": groups[rows], "key": keys[rows]})


def judge_groups(
    counts: pl.DataFrame, sample: pl.DataFrame, leak: Callable[[Flags, float], Leak | None], significance: float
) -> list[Judged]:
    """Return each group of the counts, the largest first. `leak` judges some rows of the sample at a significance.

    The largest groups are judged alone, and then all that passed together: many small groups hide nothing.
    """
    totals = counts.group_by("group").agg(pl.col("batch", "by").first(), pl.col("records").sum())
    totals = totals.join(sample.group_by("group").agg(sampled=pl.len()), "group", "left")
    totals = totals.with_columns(pl.col("sampled").fill_null(0)).sort(-pl.col("records"), "by", "batch", "group")
    groups = [Judged(**entry) for entry in totals.iter_rows(named=True)]
    alone = [one.group for one in groups[:_MOST_ALONE] if one.sampled >= _LEAST_ROWS] if len(groups) > 1 else []
    of_row = sample["group"].to_numpy()
    leaks = {group: leak(of_row == np.uint64(group), significance / len(alone)) for group in alone}
    failed = np.array([group for group in alone if leaks[group]], np.uint64)
    together = leak(~np.isin(of_row, failed), significance)
    if together and len(groups) > 1:
        together = together._replace(reason=f"with the other batches, {together.reason}")
    return [one._replace(leak=leaks.get(one.group) or together) for one in groups]


def group_findings(groups: list[Judged]) -> pl.DataFrame:
    """Return a finding for each group that leaks, which is also its review item."""
    rows = [
        (one.leak.kind, "review", one.leak.score, f"batch {one.batch!r}: {one.leak.reason}; {_ADVICE}", one.group)
        for one in groups
        if one.leak
    ]
    schema = pl.Schema(
        {"kind": pl.String, "action": pl.String, "score": pl.Float64, "detail": pl.String, "item": pl.UInt64}
    )
    return pl.DataFrame(rows, schema, orient="row")
