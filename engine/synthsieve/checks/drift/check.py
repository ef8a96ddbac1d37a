"""The check itself. Its state:

counts: the records of each `generation`, -1 for those with none. sample: of the whole corpus. generations: a sample
of each, with its number as `group`.
"""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.base import Check, Conclusion, Observation, Setup, State
from synthsieve.checks.drift.far_out import Bounds, bounds_of, extremes, far_out
from synthsieve.checks.drift.options import DriftOptions
from synthsieve.checks.drift.samples import kept_texts, thinned, with_scored_text
from synthsieve.checks.drift.verdict import WHOLE, conclude
from synthsieve.checks.real import LEAST_RECORDS, RealData
from synthsieve.checks.sampling import draw_keys, lowest, shared_quota
from synthsieve.checks.tables import Cells, Columns, absent_columns, column_values
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.fields import folded
from synthsieve.errors import SieveError
from synthsieve.index.table import column_name
from synthsieve_kernels.texts import Ints

_LAST_GENERATION = 999
_GENERATIONS_WITH_FULL_SAMPLES = 6  # more generations share the samples of so many, which bounds the state


class _RealSample(NamedTuple):
    """A sample of the real records, how many there are in all and, for a table, the bounds of its numbers."""

    rows: pl.DataFrame
    records: int
    bounds: Bounds | None


class DriftCheck(Check):
    name = "drift"
    Options = DriftOptions

    def __init__(self, options: DriftOptions, setup: Setup) -> None:
        self.options = options
        self._real = RealData("[drift] real", options.real, setup)
        self._table = Columns(self._real.table_columns(options, options.generation_fields), options.categorical)
        self.columns, self.stages = (*options.generation_fields, *self._table.spellings), {"compare": "cpu"}
        self._lock = threading.Lock()
        names = [column_name(name) for name in self._table.names]
        if options.target and (column_name(options.target) not in names or len(names) < 2):
            raise SieveError(f"[drift] target {options.target!r} must be one of two or more columns that are compared")

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        if batch.records.is_empty():
            return Observation(groups=pl.Series(dtype=pl.UInt64))
        generation, keys = self._generations(batch), draw_keys(batch.records)
        counts = pl.DataFrame({"generation": generation}).group_by("generation").agg(records=pl.len().cast(pl.Int64))
        numbered, group = np.flatnonzero(generation >= 0), generation.astype(np.uint64)
        drawn = numbered[lowest(keys[numbered], self._quota(counts), group[numbered])]
        whole = lowest(keys, self.options.sample_size)
        rows = np.append(whole, drawn)
        cells = self._cells(batch)
        sample = self._kept(batch, cells, rows).with_columns(key=keys[rows])
        state = {
            "counts": counts,
            "sample": sample[: len(whole)],
            "generations": sample[len(whole) :].with_columns(group=group[drawn]),
        }
        return Observation(
            findings=None if cells is None else self._far_out(cells),
            state=state,
            groups=pl.Series(np.full(len(keys), WHOLE, np.uint64)),
            cells=sum(batch.columns[name].count() for name in self._table.spellings),
        )

    def merge(self, states: Sequence[State]) -> State:
        joined = {name: pl.concat(state[name] for state in states) for name in states[0]}
        counts = joined["counts"].group_by("generation").sum()
        return {
            "counts": counts,
            "sample": thinned(joined["sample"], self.options.sample_size),
            "generations": thinned(joined["generations"], self._quota(counts)),
        }

    def conclude(self, state: State) -> Conclusion:
        if not state:
            return Conclusion({"records": 0, "sampled": 0, "metrics": [], "generations": [], "trend": None})
        if (field := self.options.generation_field) and state["generations"].is_empty():
            raise SieveError(f"no record has a generation number in {field!r}; check [drift] generation_field")
        real, records, _ = self._sampled
        sample, generations = state["sample"].sort("key"), state["generations"].sort("key")
        if self._table.names:
            filled, gaps = (~np.isnan(sample["cells"].to_numpy())).sum(0), np.isnan(real["cells"].to_numpy()).mean(0)
            self._table.require(absent_columns(filled, len(sample), gaps), "the corpus", "drift")
        else:
            real, sample, generations = map(with_scored_text, (real, sample, generations))
            self._real.require(int((real["text"] != "").sum()), 3 * LEAST_RECORDS)
        return conclude(real, records, sample, generations, state["counts"], self._table, self.options)

    @cached_property
    def _sampled(self) -> _RealSample:
        """Read the real records, once."""
        size, is_table = self.options.sample_size, bool(self._table.names)

        def draw(batch: Batch) -> tuple[pl.DataFrame, int, Cells | None]:
            keys, cells = draw_keys(batch.records), self._cells(batch)
            rows = lowest(keys, size)
            sample = self._kept(batch, cells, rows).with_columns(key=keys[rows])
            return sample, len(keys), None if cells is None else extremes(cells)

        held: list[pl.DataFrame] = []
        total, ends = 0, np.empty((0, len(self._table.names)))
        for rows, records, own_ends in self._real.read(draw, self._table.spellings):
            held, total = [*held, rows], total + records
            if sum(map(len, held)) > 4 * size:
                held = [thinned(pl.concat(held), size)]
            if own_ends is not None:
                ends = extremes(np.concatenate((ends, own_ends)))
        sample = thinned(pl.concat(held), size).sort("key")
        if not is_table:
            return _RealSample(sample, total, None)
        self._real.require(len(sample), 3 * LEAST_RECORDS)
        cells = sample["cells"].to_numpy()
        return _RealSample(sample, total, bounds_of(cells, ends, self._table.numeric(cells)))

    def _far_out(self, cells: Cells) -> pl.DataFrame:
        with self._lock:
            bounds = self._sampled.bounds
        assert bounds
        return far_out(cells, bounds, self._table.names)

    def _cells(self, batch: Batch) -> Cells | None:
        return self._table.cells(batch.columns) if self._table.names else None

    def _kept(self, batch: Batch, cells: Cells | None, rows: Ints) -> pl.DataFrame:
        """Return what is kept of these sampled records."""
        if cells is not None:
            return pl.DataFrame({"cells": cells[rows]})
        return kept_texts(_without_numbers(batch, self.options.generation_fields), rows, self.options.ignore)

    def _generations(self, batch: Batch) -> Ints:
        """Return each record's generation, or -1 where there is no number: `generation` is often the generated text."""
        found = np.full(len(batch.records), -1)
        for column in batch.columns[list(self.options.generation_fields)]:
            if column.dtype == pl.String:
                column = column.str.strip_chars().cast(pl.Float64, strict=False)
            if column.dtype.is_numeric():
                (numbers,) = column_values([column])
                fits = (found < 0) & (numbers >= 0) & (numbers <= _LAST_GENERATION) & (numbers == numbers.round())
                found[fits] = numbers[fits]
        return found

    def _quota(self, counts: pl.DataFrame) -> int:
        generations = int((counts["generation"] >= 0).sum())
        return shared_quota(self.options.sample_size // 3, generations, _GENERATIONS_WITH_FULL_SAMPLES)


def _without_numbers(batch: Batch, fields: Sequence[str]) -> Batch:
    """Return the batch without generation numbers that a CSV file gave as text. They were not generated."""
    named = [path for path in batch.paths[1] if folded(path) in map(folded, fields)]
    if not named:
        return batch
    number = (
        pl.col("field").is_in(named) & pl.col("text").str.strip_chars().cast(pl.Float64, strict=False).is_not_null()
    )
    return replace(batch, strings=batch.strings.filter(~number))
