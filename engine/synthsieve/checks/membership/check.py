"""The check itself. Its state:

counts: by `group` (the records that are judged together), `file` and `level`: the records, the first of them, those
    compared, and the values in each column.
hits: as `rejection` takes them.
closest: the rows that may be rejected.
sample: what the space keeps of sampled rows.
reach: of text, the distance from each target to the corpus.
"""

import threading
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from synthsieve.checks.base import Check, Conclusion, Observation, Setup, State
from synthsieve.checks.diversity.grouping import name_groups, naming_columns, refuse_unmet
from synthsieve.checks.membership.options import MembershipOptions
from synthsieve.checks.membership.space import TRAIN, Space
from synthsieve.checks.membership.table_space import TableSpace
from synthsieve.checks.membership.text_space import TextSpace
from synthsieve.checks.membership.too_close import Baseline
from synthsieve.checks.membership.verdict import conclude, record_group
from synthsieve.checks.real import RealData
from synthsieve.checks.sampling import draw_keys, lowest, lowest_rows, shared_quota
from synthsieve.checks.tables import Columns
from synthsieve.corpus.batch import Batch

MOST_LISTED = 100_000  # findings about single records; the rest get their fate through their group

_GROUPS_WITH_FULL_SAMPLES = 2  # more groups share the samples of so many, which bounds the state


class MembershipCheck(Check):
    name = "membership"
    Options = MembershipOptions

    def __init__(self, options: MembershipOptions, setup: Setup) -> None:
        self.options = options
        self._train = RealData("[membership] train", options.train, setup)
        self._holdout = RealData("[membership] holdout", options.holdout, setup)
        self._names = naming_columns(options.batch_field)
        self._table = Columns(self._train.table_columns(options), options.categorical)
        self.columns, self.stages = (*self._names, *self._table.spellings), {"nearest": "cpu"}
        self._lock = threading.Lock()

    @cached_property
    def _real(self) -> tuple[Space, Baseline]:
        sides = self._train, self._holdout
        space = TableSpace(*sides, self._table) if self._table.names else TextSpace(*sides, self.options.ignore)
        return space, Baseline.of(space)

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        if batch.records.is_empty():
            return Observation(groups=pl.Series(dtype=pl.UInt64))
        with self._lock:
            space, baseline = self._real
        compared, nearest, grain, kept, filled, reach = space.survey(batch, baseline.limit)
        levels, (distance, record) = baseline.suspect_levels(nearest, grain) * compared, nearest.of_pool()
        names = name_groups(batch.columns[self._names], len(batch.records), self.options.batch_field)
        values = pl.DataFrame(filled, [f"filled {number}" for number in range(filled.shape[1])], orient="row")
        counts = names.hstack(batch.records["file", "row"]).with_columns(
            *values, level=levels, records=1, compared=compared
        )
        counts = _summed(counts)

        hit = baseline.levels(distance, grain) * compared
        hits = pl.DataFrame({"record": record, "level": hit, "closeness": distance + grain}).filter(hit > 0)
        closest = batch.records.with_columns(
            level=levels, distance=distance, closeness=distance + grain, record=nearest.records[:, TRAIN]
        ).filter(levels > 0)
        rows, groups, keys = np.flatnonzero(compared), names["group"].to_numpy(), draw_keys(batch.records)
        rows = rows[lowest(keys[rows], self._quota(counts), groups[rows])]
        sample = pl.DataFrame({"group": groups[rows], "key": keys[rows], "grain": grain[rows], "kept": kept[rows]})
        state = {"counts": counts, "hits": hits, "closest": closest, "sample": sample}
        if reach is not None:
            state["reach"] = pl.DataFrame({"distance": reach})
        by_record = pl.Series(record_group(groups, batch.records["file"].to_numpy(), levels))
        return Observation(state=state, groups=by_record, cells=int(compared.sum()) * filled.shape[1])

    def merge(self, states: Sequence[State]) -> State:
        joined = {name: pl.concat(state[name] for state in states) for name in states[0]}
        counts, closest = _summed(joined["counts"]), joined["closest"]
        merged = {
            "counts": counts,
            "hits": joined["hits"].group_by("record", "level").min(),
            "closest": closest.bottom_k(MOST_LISTED, by=("closeness", "file", "row")),
            "sample": lowest_rows(joined["sample"], self._quota(counts)),
        }
        if "reach" in joined:
            merged["reach"] = pl.DataFrame(
                {"distance": joined["reach"].to_numpy().reshape(len(states), -1).min(axis=0)}
            )
        return merged

    def conclude(self, state: State) -> Conclusion:
        if not state:
            return Conclusion({"records": 0, "sampled": 0, "batches": []})
        refuse_unmet(self.options.batch_field, state["counts"])
        return conclude(self.merge([state]), *self._real, self._table, self.options)

    def _quota(self, counts: pl.DataFrame) -> int:
        return shared_quota(self.options.sample_size, counts["group"].n_unique(), _GROUPS_WITH_FULL_SAMPLES)


def _summed(counts: pl.DataFrame) -> pl.DataFrame:
    totals = pl.col("records", "compared", "^filled .*$").cast(pl.Int64).sum()
    return counts.group_by("group", "file", "level").agg(pl.col("batch", "by").first(), pl.col("row").min(), totals)
