"""The real records that a check compares the corpus with: reading them whole, and whether they are text or a table."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, TypeVar

import polars as pl

from synthsieve.corpus import ReadOptions, covers, open_corpus, paths
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.content.unscanned import BLOCKING
from synthsieve.corpus.generated import generated_parts
from synthsieve.corpus.inputs.sources import Inputs
from synthsieve.corpus.workers import BATCH_BYTES, map_batches
from synthsieve.errors import SieveError, UsageError
from synthsieve.index.table import column_name

Result = TypeVar("Result")

LEAST_RECORDS = 20
NO_LIST_ITEMS = 99  # digits, as `ReadOptions.scalars`

_MOST_COLUMNS = 1000
_COLUMNS_BESIDE_PROSE = 8  # with so many, a field of remarks does not make a table a text
_ROW_NUMBERS = re.compile(r"column1|unnamed:0|indexlevel0|index")


@dataclass(frozen=True)
class ComparisonOptions:
    """The policy keys that say what to compare."""

    kind: Literal["auto", "text", "table"] = "auto"
    columns: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.kind == "text" and (self.columns or self.categorical):
            raise UsageError('columns and categorical are for tables; remove them, or kind = "text"')


class RealData:
    """`key` is where the policy names it, such as `[drift] real`. The corpus's `--exclude` does not apply."""

    def __init__(self, key: str, where: Sequence[Path | Inputs], reading: ReadOptions, threads: int) -> None:
        if not where:
            raise SieveError(f"{key} is not set; name real records there in a --policy file, or leave the check out")
        self.key, self._threads = key, threads
        reading = reading.for_other_side(fields=reading.fields, id_field=reading.id_field)
        source = where[0] if isinstance(where[0], Inputs) else paths(*map(str, where))
        try:
            self._corpus = open_corpus(source, reading)
        except SieveError as error:
            raise SieveError(f"{key}: {error}") from None
        self._head = self._first_batch()
        if reading.fields and self._head.strings.is_empty() and self._head.scalars.is_empty():
            self._corpus.options = replace(reading, fields=())  # its fields have other names than the corpus's
            self._head = self._first_batch()

    def read(self, work: Callable[[Batch], Result], columns: Sequence[str] = (), scalars: int = 0) -> Iterator[Result]:
        """`work(batch)` in order, for every batch that has records."""
        corpus = replace(self._corpus, options=replace(self._corpus.options, columns=tuple(columns), scalars=scalars))
        results = map_batches(corpus, lambda batch: [work(batch)] if self._has_records(batch) else [], self._threads)
        return (result for some in results for result in some)

    def ids(self, batch: Batch) -> pl.Series:
        return batch.ids_or_places(self._corpus.names)

    def require(self, records: int, least: int = LEAST_RECORDS) -> None:
        if records < least:
            raise SieveError(f"{self.key} has {records} records with something to compare; give it {least} or more")

    def table_columns(self, options: ComparisonOptions, not_data: Sequence[str] = ()) -> list[str]:
        """The columns to compare, as this data spells them. None if it is text."""
        unwanted = {column_name(name) for name in (*options.ignore, *not_data)}
        if options.kind == "text" or not (options.kind == "table" or options.columns or self._is_table(unwanted)):
            return []
        found: dict[str, tuple[str, bool]] = {}
        for fields in self.read(_fields, scalars=NO_LIST_ITEMS):
            found = {column_name(field): (field, is_data) for field, is_data in fields.items()} | found
        for name in (*options.columns, *options.categorical):
            if column_name(name) not in found:
                raise SieveError(f"{self.key} has no values in a column {name!r}; check the name")
        wanted = set(map(column_name, options.columns)) or {name for name, (_, is_data) in found.items() if is_data}
        if not 0 < len(wanted := wanted - unwanted) <= _MOST_COLUMNS:
            raise SieveError(f"{self.key} has {len(wanted)} columns to compare; name 1 to {_MOST_COLUMNS} in `columns`")
        return [found[name][0] for name in sorted(wanted)]

    def _is_table(self, unwanted: set[str]) -> bool:
        head = self._head
        columns = sum(is_data and column_name(field) not in unwanted for field, is_data in _fields(head).items())
        texts, _, tabular = generated_parts(head)
        if not (with_text := int((texts.ends > texts.starts).sum())):
            return columns > 0
        spoken = head.strings["role"].is_in(["input", "output"]).any()
        return (columns > 1 and 2 * int(tabular.sum()) > with_text) or (columns > _COLUMNS_BESIDE_PROSE and not spoken)

    def _first_batch(self) -> Batch:
        corpus = replace(self._corpus, options=replace(self._corpus.options, scalars=NO_LIST_ITEMS))
        batches = (batch for unit in corpus.units for batch in corpus.read(unit, BATCH_BYTES // 8))
        if (first := next(filter(self._has_records, batches), None)) is None:
            raise SieveError(f"{self.key} has no records; check the path")
        return first

    def _has_records(self, batch: Batch) -> bool:
        for lost in batch.unreadable:
            raise SieveError(f"{self.key}: {lost.refusal}")
        for entry in batch.unscanned:
            if entry.blocks:
                raise SieveError(f"{self.key}: a field {BLOCKING[entry.why]}, or name the fields to read with --field")
        return not batch.records.is_empty()


def without_fields(batch: Batch, names: Sequence[str]) -> Batch:
    """Without the strings under these names."""
    unwanted = [path for path in batch.paths[1] if any(covers(name, path) for name in names)] if names else []
    return replace(batch, strings=batch.strings.filter(~pl.col("field").is_in(unwanted))) if unwanted else batch


def _fields(batch: Batch) -> dict[str, bool]:
    """The fields outside lists that have a value, and whether each is data rather than an id or provenance."""
    cells = pl.concat((batch.strings, batch.scalars)).filter(pl.col("text") != "")
    fields = cells.group_by("field").agg((pl.col("role") != "metadata").any()).sort("field")
    return {
        field: is_data and not _ROW_NUMBERS.fullmatch(column_name(field))
        for field, is_data in fields.iter_rows()
        if not re.search(r"\[\d|<(key|value|title)", field)
    }
