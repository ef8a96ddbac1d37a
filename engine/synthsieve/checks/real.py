"""The real records that a check compares the corpus with, and whether they are text or a table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import polars as pl

from synthsieve.checks.base import Setup
from synthsieve.corpus import covers
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.generated import generated_parts
from synthsieve.corpus.inputs.sources import Inputs
from synthsieve.errors import SieveError, UsageError
from synthsieve.index.table import column_name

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
    """One set of real records. `key` is where the policy names it, such as `[drift] real`."""

    def __init__(self, key: str, where: Sequence[Path | Inputs], setup: Setup) -> None:
        if not where:
            raise SieveError(f"{key} is not set; name real records there in a --policy file, or leave the check out")
        assert setup.open_real
        records = setup.open_real(key, where)
        self.key, self._head = key, records.head
        self.read, self.ids = records.read, records.ids

    def require(self, records: int, least: int = LEAST_RECORDS) -> None:
        """Raise if so many records are too few to compare with."""
        if records < least:
            raise SieveError(f"{self.key} has {records} records with something to compare; give it {least} or more")

    def table_columns(self, options: ComparisonOptions, not_data: Sequence[str] = ()) -> list[str]:
        """Return the columns to compare, as this data spells them. The list is empty if the data is text."""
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
        """Return whether the first records look like rows of a table rather than like texts."""
        head = self._head
        columns = sum(is_data and column_name(field) not in unwanted for field, is_data in _fields(head).items())
        texts, _, tabular = generated_parts(head)
        records_with_text = int((texts.ends > texts.starts).sum())
        if not records_with_text:
            return columns > 0
        mostly_tabular = 2 * int(tabular.sum()) > records_with_text
        is_dialogue = head.strings["role"].is_in(["input", "output"]).any()
        return (columns > 1 and mostly_tabular) or (columns > _COLUMNS_BESIDE_PROSE and not is_dialogue)


def without_fields(batch: Batch, names: Sequence[str]) -> Batch:
    """Return the batch without the strings under these names."""
    unwanted = [path for path in batch.paths[1] if any(covers(name, path) for name in names)] if names else []
    return replace(batch, strings=batch.strings.filter(~pl.col("field").is_in(unwanted))) if unwanted else batch


def _fields(batch: Batch) -> dict[str, bool]:
    """Return the fields outside lists that have a value, and whether each is data rather than an id or provenance."""
    cells = pl.concat((batch.strings, batch.scalars)).filter(pl.col("text") != "")
    fields = cells.group_by("field").agg((pl.col("role") != "metadata").any()).sort("field")
    return {
        field: is_data and not _ROW_NUMBERS.fullmatch(column_name(field))
        for field, is_data in fields.iter_rows()
        if not re.search(r"\[\d|<(key|value|title)", field)
    }
