"""What a check may do once it has seen every batch: reduce the rows it spilled, and revisit records by name."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from synthsieve.checks.base import Check, Observation, State
from synthsieve.corpus import Corpus
from synthsieve.corpus.batch import Batch
from synthsieve.run.findings import IN_BATCH, NUMBERED, complete, locate
from synthsieve.run.parts import Streams
from synthsieve.run.workers import map_batches

PARTITION_BYTES = 128 << 20


def reduce_spill(check: Check, parts: Sequence[Streams], scratch: Path) -> Iterator[Observation]:
    name = f"spill.{check.name}"
    count = -(-sum(part.size(name) for part in parts) // PARTITION_BYTES)
    if not count:
        return
    partitions = Streams(scratch)
    for part in parts:
        for rows in part.read(name):
            for (number,), share in rows.group_by(pl.col("key") % count):
                partitions.append(str(number), share)
    partitions.close()
    for number in range(count):
        if pieces := list(partitions.read(str(number))):
            yield check.reduce(pl.concat(pieces))
    shutil.rmtree(scratch, ignore_errors=True)


def revisit(check: Check, state: State, corpus: Corpus, threads: int) -> Iterator[Observation]:
    """The findings come back with `file` and `row`, as those of `reduce` do."""
    wanted = check.rows_to_revisit(state)
    if wanted is None or wanted.is_empty():
        return

    def look(batch: Batch) -> Observation:
        batch = _only(batch, wanted)
        if batch.records.is_empty():
            return Observation()
        seen = check.revisit(batch, state)
        if seen.findings is None:
            return seen
        return Observation(
            locate(complete(check.name, seen.findings, IN_BATCH), batch).select(NUMBERED.names()), seen.state
        )

    yield from map_batches(corpus, look, threads)


def _only(batch: Batch, wanted: pl.DataFrame) -> Batch:
    kept = batch.records.with_row_index("record").join(wanted, on=["file", "row"], how="semi", maintain_order="left")
    strings = batch.strings.filter(pl.col("record").is_in(kept["record"].implode()))
    strings = strings.with_columns(record=kept["record"].search_sorted(strings["record"]))
    return Batch(kept.drop("record"), strings, batch.columns[kept["record"]] if batch.columns.width else batch.columns)
