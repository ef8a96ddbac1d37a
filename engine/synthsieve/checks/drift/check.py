"""The check itself. Its state:

counts: the records of each `generation`, -1 for those with none. sample: of the whole corpus. generations: a sample
of each, with its number as `group`.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from synthsieve.checks.base import Check, Conclusion, Observation, Setup, State
from synthsieve.checks.drift.options import DriftOptions
from synthsieve.checks.drift.samples import kept, thinned, with_scored_text
from synthsieve.checks.drift.verdict import WHOLE, conclude
from synthsieve.checks.real import LEAST_RECORDS, RealData
from synthsieve.checks.sampling import draw_keys, lowest, shared_quota
from synthsieve.checks.tables import Columns, absent_columns, column_values
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.fields import folded
from synthsieve.errors import SieveError
from synthsieve_kernels.texts import Ints

_LAST_GENERATION = 999
_GENERATIONS_WITH_FULL_SAMPLES = 6  # more generations share the samples of so many, which bounds the state


class DriftCheck(Check):
    name = "drift"
    Options = DriftOptions

    def __init__(self, options: DriftOptions, setup: Setup) -> None:
        self.options = options
        self._real = RealData("[drift] real", options.real, setup)
        self._table = Columns(self._real.table_columns(options, options.generation_fields), options.categorical)
        self.columns, self.stages = (*options.generation_fields, *self._table.spellings), {"compare": "cpu"}

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        if batch.records.is_empty():
            return Observation(groups=pl.Series(dtype=pl.UInt64))
        generation, keys = self._generations(batch), draw_keys(batch.records)
        counts = pl.DataFrame({"generation": generation}).group_by("generation").agg(records=pl.len().cast(pl.Int64))
        numbered, group = np.flatnonzero(generation >= 0), generation.astype(np.uint64)
        drawn = numbered[lowest(keys[numbered], self._quota(counts), group[numbered])]
        whole = lowest(keys, self.options.sample_size)
        rows = np.append(whole, drawn)
        sample = self._kept(batch, rows).with_columns(key=keys[rows])
        state = {
            "counts": counts,
            "sample": sample[: len(whole)],
            "generations": sample[len(whole) :].with_columns(group=group[drawn]),
        }
        cells = sum(batch.columns[name].count() for name in self._table.spellings)
        return Observation(state=state, groups=pl.Series(np.full(len(keys), WHOLE, np.uint64)), cells=cells)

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
        real, records = self._real_sample()
        sample, generations = state["sample"].sort("key"), state["generations"].sort("key")
        if self._table.names:
            filled, gaps = (~np.isnan(sample["cells"].to_numpy())).sum(0), np.isnan(real["cells"].to_numpy()).mean(0)
            self._table.require(absent_columns(filled, len(sample), gaps), "the corpus", "drift")
            self._real.require(len(real), 3 * LEAST_RECORDS)
        else:
            real, sample, generations = map(with_scored_text, (real, sample, generations))
            self._real.require(int((real["text"] != "").sum()), 3 * LEAST_RECORDS)
        return conclude(real, records, sample, generations, state["counts"], self._table, self.options)

    def _real_sample(self) -> tuple[pl.DataFrame, int]:
        """Return a sample of the real records, and how many there are in all."""

        def draw(batch: Batch) -> tuple[pl.DataFrame, int]:
            rows = lowest(keys := draw_keys(batch.records), self.options.sample_size)
            return self._kept(batch, rows).with_columns(key=keys[rows]), len(keys)

        held: list[pl.DataFrame] = []
        total = 0
        for rows, records in self._real.read(draw, self._table.spellings):
            held, total = [*held, rows], total + records
            if sum(map(len, held)) > 4 * self.options.sample_size:
                held = [thinned(pl.concat(held), self.options.sample_size)]
        return thinned(pl.concat(held), self.options.sample_size).sort("key"), total

    def _kept(self, batch: Batch, rows: Ints) -> pl.DataFrame:
        batch = batch if self._table.names else _without_numbers(batch, self.options.generation_fields)
        return kept(batch, rows, self._table, self.options.ignore)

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
