"""The comparison with real tables alone, which `neighbours.py` makes on a sample. Its state:

counts: the `records` of each `group`, and how many were `compared`. sample: the `cells` of sampled rows.

A group here is a batch's records that have the columns of the same `tables`, which is a bit for each. So text that
lies beside a table shares no fate with it. Records that an earlier check rejected are gone, and are not sampled.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.base import Conclusion, Observation, State
from synthsieve.checks.membership.groups import Leak, draw, group_findings, judge_groups, named_groups, quota
from synthsieve.checks.membership.neighbours import NearCopies, Neighbours, Ratios, snapped
from synthsieve.checks.membership.options import MembershipOptions
from synthsieve.checks.real import LEAST_COLUMNS
from synthsieve.checks.sampling import lowest_rows
from synthsieve.checks.tables import Cells, Columns, Scale
from synthsieve.corpus.batch import Batch
from synthsieve.errors import SieveError
from synthsieve.index.table import column_name
from synthsieve.support.columns import Flags
from synthsieve_kernels.bleu.tokens import BATCH_STEP

_MOST_TABLES = 64  # each has a bit
_WORK = 20_000_000_000  # real cells times measured rows: some seconds, if the search can skip nothing
_MEASURED = (500, 5000)  # the least and the most rows that are measured on each side
_USABLE = 0.5  # a column is compared if the corpus fills it at least so often, relative to the real table
_NO_ROWS = "the corpus has no rows with the columns of a real table"


class RealTable(NamedTuple):
    """names: of its columns. load: gives the cells of its `rows`, in random order."""

    names: list[str]
    rows: int
    load: Callable[[], Cells]


class WithoutHoldout:
    """`columns` are what to ask the reader for. `gap` says why there may be real tables besides these."""

    def __init__(self, tables: Sequence[RealTable], options: MembershipOptions, gap: str | None = None) -> None:
        self._tables = sorted(tables, key=lambda table: -table.rows)[:_MOST_TABLES]
        self._options, self._gap = options, gap
        if len(tables) > _MOST_TABLES:
            self._gap = f"only the {_MOST_TABLES} largest of {len(tables):,} real tables are compared"
        names = {column_name(name): name for table in self._tables for name in table.names}
        self._columns, numbers = Columns(list(names.values())), {name: number for number, name in enumerate(names)}
        self._numbers = [[numbers[column_name(name)] for name in table.names] for table in self._tables]
        self.columns = self._columns.spellings
        largest = max((table.rows * len(table.names) for table in self._tables), default=1)
        self._sample_size = min(int(np.clip(_WORK // largest, *_MEASURED)), options.sample_size)

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        records = len(batch.records)
        if sum(batch.columns[name].null_count() < records for name in self.columns) < LEAST_COLUMNS:
            return Observation(groups=pl.zeros(records, pl.UInt64, eager=True))
        cells, tables = self._columns.cells(batch.columns), np.zeros(records, np.uint64)
        for bit, numbers in enumerate(self._numbers):
            has_columns = (~np.isnan(cells[:, numbers])).sum(axis=1) >= LEAST_COLUMNS
            tables |= has_columns.astype(np.uint64) << np.uint64(bit)
        names = named_groups(batch, self._options.batch_field)
        groups = np.where(tables > 0, names["group"].to_numpy() + tables * BATCH_STEP, 0)
        compared = (tables > 0) & ~_are_rejected(batch, earlier)
        counts = _summed(names.with_columns(group=groups, records=1, compared=compared).filter(tables > 0))
        sample = draw(batch.records, groups, compared, quota(counts, self._sample_size))
        rows = sample["record"].to_numpy()
        state = {"counts": counts, "sample": sample.drop("record").with_columns(tables=tables[rows], cells=cells[rows])}
        # A test that nobody asked for does not make a corpus count as read.
        cells_read = int(np.count_nonzero(~np.isnan(cells))) if self._options.required else 0
        return Observation(state=state if len(counts) else {}, groups=pl.Series(groups), cells=cells_read)

    def merge(self, states: Sequence[State]) -> State:
        counts, sample = (pl.concat(state[name] for state in states) for name in ("counts", "sample"))
        counts = _summed(counts)
        return {"counts": counts, "sample": lowest_rows(sample, quota(counts, self._sample_size))}

    def conclude(self, state: State) -> Conclusion:
        if not state:
            return self._not_made(self._gap or _NO_ROWS)
        counts, sample = state["counts"], state["sample"].sort("key")
        cells, tables = sample["cells"].to_numpy(), sample["tables"].to_numpy()
        comparisons = [
            _Comparison(table, cells[:, numbers], rows, self._options.categorical, self._sample_size)
            for bit, (table, numbers) in enumerate(zip(self._tables, self._numbers, strict=True))
            if (rows := (tables >> np.uint64(bit)) % 2 == 1).any()
        ]

        def leak(rows: Flags, significance: float) -> Leak | None:
            for comparison in comparisons:
                if near := comparison.near_copies(rows, significance / len(comparisons)):
                    reason = f"{near.share:.1%} of rows are near one real row, as {near.expected:.1%} of real rows are"
                    return Leak("leaks_membership", reason, near.share)
            return None

        groups = judge_groups(counts, sample, leak, self._options.significance)
        columns = sorted({name for comparison in comparisons for name in comparison.compared_columns()})
        if comparisons and not columns:
            return self._not_made("the corpus writes the columns of a real table in another way")
        reasons = [one.leak.reason for one in groups if one.leak]
        passed = "rows are no nearer to real ones than those are to each other" if columns else "every row is rejected"
        figures: dict[str, Any] = {
            "note": reasons[0] if reasons else passed,
            "kind": "table",
            "columns": columns,
            "records": int(counts["records"].sum()),
            "compared": int(counts["compared"].sum()),
            "sampled": len(sample),
            "train_records": sum(comparison.table.rows for comparison in comparisons),
            "holdout_records": 0,
            "not_made": self._gap,
            "batches": [one.figures() for one in groups],
        }
        return Conclusion(figures, group_findings(groups), {one.group: "review" for one in groups if one.leak})

    def _not_made(self, why: str) -> Conclusion:
        if self._options.required:
            raise SieveError(f"membership: {why}; check that both are the right input, or leave the check out")
        return Conclusion({"note": f"not made: {why}", "records": 0, "sampled": 0, "not_made": why, "batches": []})


class _Comparison:
    """One real table, and those `rows` of the sample that have its columns."""

    def __init__(self, table: RealTable, cells: Cells, rows: Flags, categorical: Sequence[str], controls: int) -> None:
        self.table, self._rows, self._controls = table, rows, controls
        real = table.load()
        numeric = Columns(table.names, categorical).numeric(real)
        scale = Scale(real, numeric)
        self._real, self._points = scale.place(real), scale.place(snapped(cells[rows], real, numeric))
        self._usable = scale.usable(scale.place(cells[rows]))
        self._least_usable = _USABLE * scale.usable(self._real).mean(axis=0)
        self._measured: dict[tuple[int, ...], tuple[Neighbours, Ratios]] = {}

    def near_copies(self, rows: Flags, significance: float) -> NearCopies | None:
        """Return the excess of near copies among these rows of the sample, in the columns that they have."""
        if not (rows := rows[self._rows]).any():
            return None
        columns = tuple(np.flatnonzero(self._usable[rows].mean(axis=0) > self._least_usable).tolist())
        if len(columns) < LEAST_COLUMNS:
            return None
        if columns not in self._measured:
            neighbours = Neighbours(self._real.take(columns, axis=1), self._controls)
            self._measured[columns] = neighbours, neighbours.measure(self._points.take(columns, axis=1))
        neighbours, ratios = self._measured[columns]
        return neighbours.near_copies(ratios.take(rows), significance)

    def compared_columns(self) -> list[str]:
        """Return the names of the columns in which any rows have been compared so far."""
        return [self.table.names[column] for columns in self._measured for column in columns]


def _are_rejected(batch: Batch, findings: pl.DataFrame) -> Flags:
    """Return whether the findings reject each of the batch's records."""
    rejected = np.zeros(len(batch.records), bool)
    if len(findings):
        rejecting = findings.filter(action="reject")
        rejected[rejecting["record"].fill_null(batch.strings["record"].gather(rejecting["string"])).to_numpy()] = True
    return rejected


def _summed(counts: pl.DataFrame) -> pl.DataFrame:
    totals = pl.col("records", "compared").cast(pl.Int64).sum()
    return counts.group_by("group").agg(pl.col("batch", "by").first(), totals)
