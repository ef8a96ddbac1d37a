"""What a check may do once it has seen every batch: work on the rows it spilled, and revisit records by name."""

import copy
import math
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
    """The rows that one check set aside, in all the parts."""

    name: str
    parts: Sequence[StoredPart]
    scratch: Path
    threads: int

    def read(self) -> Iterator[pl.DataFrame]:
        for part in self.parts:
            yield from part.read(self.name)

    def reduced(self, reduce: Callable[[pl.DataFrame], Observation]) -> Iterator[Observation]:
        """Yield `reduce` of each partition of the rows. All rows with one `key` are in the same partition."""
        count = math.ceil(sum(part.size(self.name) for part in self.parts) / PARTITION_BYTES)
        for first in range(0, count, _MOST_PARTITIONS):
            yield from self._reduced(reduce, range(first, min(first + _MOST_PARTITIONS, count)), count)

    def _reduced(
        self, reduce: Callable[[pl.DataFrame], Observation], numbers: range, count: int
    ) -> Iterator[Observation]:
        partitions = Streams(self.scratch / "partitions")
        for rows in self.read():
            for (number,), partition in rows.group_by(pl.col("key") % count):
                if number in numbers:
                    partitions.append(str(number), partition)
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
    """Yield what the check makes of the records that it wants to see again. Its findings get `file` and `row`.

    Only the units that hold such records are read.
    """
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
    """Return whether a unit holds a record at any of these sorted places."""
    if unit.rows:  # some rows of one file
        bounds = {"file": [unit.files.start] * 2, "row": [unit.rows.start, unit.rows.stop]}
    else:
        bounds = {"file": [unit.files.start, unit.files.stop], "row": [0, 0]}
    first, after = np.searchsorted(wanted, places(pl.DataFrame(bounds)))
    return bool(after > first)


def _only(batch: Batch, wanted: NDArray[np.int64]) -> Batch:
    """Return the batch with only the records at these sorted places, numbered anew."""
    own = places(batch.records)
    kept = wanted[np.searchsorted(wanted, own).clip(max=len(wanted) - 1)] == own
    numbers = (np.cumsum(kept) - 1).astype(np.uint32)

    def narrowed(strings: pl.DataFrame) -> pl.DataFrame:
        record = strings["record"].to_numpy()
        return strings.with_columns(record=numbers[record]).filter(kept[record])

    columns = batch.columns.filter(kept) if batch.columns.width else batch.columns
    return Batch(batch.records.filter(kept), narrowed(batch.strings), columns, scalars=narrowed(batch.scalars))
