"""Reading the real records that a policy names, for the checks that compare the corpus with them.

They are read whole or not at all: a comparison with a part of them would be wrong without showing it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from synthsieve.checks.base import Result
from synthsieve.checks.real import NO_LIST_ITEMS
from synthsieve.corpus import ReadOptions, open_corpus, paths
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.content.unscanned import BLOCKING
from synthsieve.corpus.inputs.sources import Inputs
from synthsieve.corpus.workers import BATCH_BYTES, map_batches
from synthsieve.errors import SieveError


class RealReader:
    """The `RealRecords` of a scan. They are read as the corpus is, except that its `--exclude` does not apply."""

    def __init__(self, key: str, where: Sequence[Path | Inputs], reading: ReadOptions, threads: int) -> None:
        self._key, self._threads = key, threads
        reading = reading.for_other_side(fields=reading.fields, id_field=reading.id_field)
        source = where[0] if isinstance(where[0], Inputs) else paths(*map(str, where))
        try:
            self._corpus = open_corpus(source, reading)
        except SieveError as error:
            raise SieveError(f"{key}: {error}") from None
        self.head = self._first_batch()
        if reading.fields and self.head.strings.is_empty() and self.head.scalars.is_empty():
            self._corpus.options = replace(reading, fields=())  # its fields have other names than the corpus's
            self.head = self._first_batch()

    def read(self, work: Callable[[Batch], Result], columns: Sequence[str] = (), scalars: int = 0) -> Iterator[Result]:
        """Yield `work(batch)` in order, for every batch that has records."""
        corpus = replace(self._corpus, options=replace(self._corpus.options, columns=tuple(columns), scalars=scalars))
        results = map_batches(corpus, lambda batch: [work(batch)] if self._has_records(batch) else [], self._threads)
        return (result for some in results for result in some)

    def ids(self, batch: Batch) -> pl.Series:
        return batch.ids_or_places(self._corpus.names)

    def _first_batch(self) -> Batch:
        corpus = replace(self._corpus, options=replace(self._corpus.options, scalars=NO_LIST_ITEMS))
        batches = (batch for unit in corpus.units for batch in corpus.read(unit, BATCH_BYTES // 8))
        if (first := next(filter(self._has_records, batches), None)) is None:
            raise SieveError(f"{self._key} has no records; check the path")
        return first

    def _has_records(self, batch: Batch) -> bool:
        """Return whether the batch has any records, and raise if any of it was not read."""
        if batch.unreadable:
            raise SieveError(f"{self._key}: {batch.unreadable[0].refusal}")
        for entry in batch.unscanned:
            if entry.blocks:
                raise SieveError(f"{self._key}: a field {BLOCKING[entry.why]}, or name the fields to read with --field")
        return not batch.records.is_empty()
