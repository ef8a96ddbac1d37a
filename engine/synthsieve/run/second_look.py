"""What a check may do once it has seen every batch: work on the rows it spilled, and revisit records by name."""

import copy
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.checks.base import EVERY_RECORD, Check, Observation, State
from synthsieve.corpus import Corpus, Unit
from synthsieve.corpus.batch import Batch, places
from synthsieve.corpus.workers import map_batches
from synthsieve.results.findings import IN_BATCH, NUMBERED, complete, locate
from synthsieve.run.parts import StoredPart, Streams
from synthsieve.support.threads import map_ahead

PARTITION_BYTES = 64 << 20
_PARTITIONS_AT_ONCE = 8
_MOST_PARTITIONS = 512  # each is an open file


@dataclass
class _Spill:
    name: str
    parts: Sequence[StoredPart]
    scratch: Path
    threads: int

    def read(self) -> Iterator[pl.DataFrame]:
        for part in self.parts:
            yield from part.read(self.name)

    def reduced(self, reduce: Callable[[pl.DataFrame], Observation]) -> Iterator[Observation]:
        count = -(-sum(part.size(self.name) for part in self.parts) // PARTITION_BYTES)
        for first in range(0, count, _MOST_PARTITIONS):
            yield from self._reduced(reduce, range(first, min(first + _MOST_PARTITIONS, count)), count)

    def _reduced(
        self, reduce: Callable[[pl.DataFrame], Observation], numbers: range, count: int
    ) -> Iterator[Observation]:
        partitions = Streams(self.scratch / "partitions")
        for rows in self.read():
            for (number,), share in rows.group_by(pl.col("key") % count):
                if number in numbers:
                    partitions.append(str(number), share)
        partitions.close()
        filled = [str(number) for number in numbers if partitions.size(str(number))]
        threads = min(self.threads, _PARTITIONS_AT_ONCE)
        yield from map_ahead(lambda name: reduce(pl.concat(partitions.read(name))), filled, threads)
        shutil.rmtree(self.scratch / "partitions", ignore_errors=True)


def settle(
    check: Check, state: State, parts: Sequence[StoredPart], scratch: Path, threads: int
) -> Iterator[Observation]:
    scratch.mkdir(mode=0o700)
    yield from check.settle(state, _Spill(f"spill.{check.name}", parts, scratch, threads))
    shutil.rmtree(scratch)


def revisit(check: Check, state: State, corpus: Corpus, threads: int) -> Iterator[Observation]:
    """Only the units that hold wanted records are read. The findings come back with `file` and `row`."""
    rows, wanted = check.rows_to_revisit(state), None
    if rows is not EVERY_RECORD:
        if rows is None or rows.is_empty():
            return
        wanted, units = np.unique(places(rows)), corpus.units
        corpus = copy.copy(corpus)
        corpus.units = [unit for unit in units if _holds_any(unit, wanted)]

    def look(batch: Batch) -> Observation:
        batch = batch if wanted is None else _only(batch, wanted)
        if batch.records.is_empty():
            return Observation()
        seen = check.revisit(batch, state)
        if seen.findings is None:
            return seen
        return Observation(
            locate(complete(check.name, seen.findings, IN_BATCH), batch).select(NUMBERED.names()), seen.state
        )

    yield from map_batches(corpus, look, threads)


def _holds_any(unit: Unit, wanted: NDArray[np.int64]) -> bool:
    files = [unit.files.start, unit.files.start if unit.rows else unit.files.stop]
    rows = [unit.rows.start, unit.rows.stop] if unit.rows else [0, 0]
    first, after = np.searchsorted(wanted, places(pl.DataFrame({"file": files, "row": rows})))
    return bool(after > first)


def _only(batch: Batch, wanted: NDArray[np.int64]) -> Batch:
    own = places(batch.records)
    kept = wanted[np.searchsorted(wanted, own).clip(max=len(wanted) - 1)] == own
    numbers = (np.cumsum(kept) - 1).astype(np.uint32)

    def narrowed(strings: pl.DataFrame) -> pl.DataFrame:
        record = strings["record"].to_numpy()
        return strings.with_columns(record=numbers[record]).filter(kept[record])

    columns = batch.columns.filter(kept) if batch.columns.width else batch.columns
    return Batch(batch.records.filter(kept), narrowed(batch.strings), columns, scalars=narrowed(batch.scalars))
