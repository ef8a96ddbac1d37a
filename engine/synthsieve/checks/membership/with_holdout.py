"""The comparison with train and a holdout. Its state:

counts: by `group`, `file` and `level`: the records, the first of them, those compared, and the values in each column.
hits: as `least_rejected` takes them.
closest: the rows that may be rejected.
sample: what the space keeps of sampled rows.
reach: of text, the distance from each target to the corpus.
"""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property

import polars as pl

from synthsieve.checks.base import Conclusion, Observation, State
from synthsieve.checks.membership.groups import draw, named_groups, quota
from synthsieve.checks.membership.options import MembershipOptions
from synthsieve.checks.membership.space import TRAIN, Space
from synthsieve.checks.membership.too_close import Baseline
from synthsieve.checks.membership.verdict import conclude, record_group
from synthsieve.checks.sampling import lowest_rows
from synthsieve.corpus.batch import Batch

MOST_LISTED = 100_000  # findings about single records; the rest get their fate through their group


class WithHoldout:
    """`columns` are what to ask the reader for. `make_space` reads the real records, when they are first needed."""

    def __init__(self, make_space: Callable[[], Space], columns: Sequence[str], options: MembershipOptions) -> None:
        self._make_space, self.columns, self._options = make_space, tuple(columns), options
        self._lock = threading.Lock()

    @cached_property
    def _real(self) -> tuple[Space, Baseline]:
        space = self._make_space()
        return space, Baseline.of(space)

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        with self._lock:
            space, baseline = self._real
        compared, nearest, grain, kept, filled, reach = space.survey(batch, baseline.limit)
        levels, (distance, record) = baseline.suspect_levels(nearest, grain) * compared, nearest.of_pool()
        values = pl.DataFrame(filled, [f"filled {number}" for number in range(filled.shape[1])], orient="row")
        names = named_groups(batch, self._options.batch_field)
        counts = names.hstack(batch.records["file", "row"])
        counts = _summed(counts.with_columns(*values, level=levels, records=1, compared=compared))

        hits = pl.DataFrame(
            {"record": record, "level": baseline.levels(distance, grain) * compared, "is_twin": distance == 0}
        )
        closest = batch.records.with_columns(
            level=levels, distance=distance, closeness=distance + grain, record=nearest.records[:, TRAIN]
        )
        groups = names["group"].to_numpy()
        sample = draw(batch.records, groups, compared, quota(counts, self._options.sample_size))
        rows = sample["record"].to_numpy()
        state = {
            "counts": counts,
            "hits": hits.filter(pl.col("level") > 0),
            "closest": closest.filter(levels > 0),
            "sample": sample.drop("record").with_columns(grain=grain[rows], kept=kept[rows]),
        }
        if reach is not None:
            state["reach"] = pl.DataFrame({"distance": reach})
        by_record = pl.Series(record_group(groups, batch.records["file"].to_numpy(), levels))
        return Observation(state=state, groups=by_record, cells=int(compared.sum()) * filled.shape[1])

    def merge(self, states: Sequence[State]) -> State:
        joined = {name: pl.concat(state[name] for state in states) for name in states[0]}
        counts = _summed(joined["counts"])
        merged = {
            "counts": counts,
            "hits": joined["hits"].unique(),
            "closest": joined["closest"].bottom_k(MOST_LISTED, by=("closeness", "file", "row")),
            "sample": lowest_rows(joined["sample"], quota(counts, self._options.sample_size)),
        }
        if "reach" in joined:
            of_each_state = joined["reach"].to_numpy().reshape(len(states), -1)
            merged["reach"] = pl.DataFrame({"distance": of_each_state.min(axis=0)})
        return merged

    def conclude(self, state: State) -> Conclusion:
        if not state:
            return Conclusion({"records": 0, "sampled": 0, "batches": []})
        return conclude(self.merge([state]), *self._real, self._options)


def _summed(counts: pl.DataFrame) -> pl.DataFrame:
    totals = pl.col("records", "compared", "^filled .*$").cast(pl.Int64).sum()
    return counts.group_by("group", "file", "level").agg(pl.col("batch", "by").first(), pl.col("row").min(), totals)
