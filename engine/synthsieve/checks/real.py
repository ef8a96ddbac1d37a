"""The real records that a check compares the corpus with, and whether they, or the reference, are text or a table."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.base import Setup
from synthsieve.corpus import covers
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.content.roles import METADATA, named_role
from synthsieve.corpus.generated import generated_parts
from synthsieve.corpus.inputs.sources import Inputs
from synthsieve.errors import SieveError, UsageError
from synthsieve.index.reference import Reference
from synthsieve.index.store import RECORDS_FILE
from synthsieve.index.table import column_name
from synthsieve.support.columns import ints
from synthsieve_kernels.texts import Ints

LEAST_RECORDS, LEAST_COLUMNS = 20, 2
HAS_TABLE = "has_table"  # a key of an index's manifest
NO_LIST_ITEMS = 99  # digits, as `ReadOptions.scalars`

_MOST_COLUMNS = 1000
_COLUMNS_BESIDE_PROSE = 8  # with so many, a field of remarks does not make a table a text
_ROW_NUMBERS = re.compile(r"column1|unnamed:0|indexlevel0|index")
_NO_COLUMN = re.compile(r"\[\d*\]|<(key|value|title|header|folder)")  # fields in lists, and those that have no name
_PROSE_BYTES = 64  # a field whose values are longer on average holds prose
_LOOKED_AT, _HEAD = 20_000, 50  # records spread over a reference, and the first of each file, show its layout
_MOSTLY_NUMBERS = 0.8  # of a field's values make it one of numbers; the rest may say that they are missing
_SAME_FIELDS = 0.8  # files that share so many of their fields are parts of one table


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


class Layout(NamedTuple):
    """One table of a reference: its fields of numbers or categories, and the numbers of its records."""

    fields: list[str]
    records: Ints


def table_layouts(reference: Reference) -> list[Layout]:
    """Return the tables of a reference that is being indexed. Documents, or other tables, may lie beside each."""
    if not (reference.folder / RECORDS_FILE).exists():
        return []
    with (reference.folder / RECORDS_FILE).open("rb") as stored:
        files, rows = map(ints, pl.read_parquet(stored, columns=["file", "row"]))
    tables: list[tuple[set[str], list[int]]] = []
    for fields, numbers in _files_by_fields(reference, files, rows):
        alike = (table for table in tables if len(fields & table[0]) >= _SAME_FIELDS * len(fields | table[0]))
        if table := next(alike, None):
            table[0].update(fields)
            table[1].extend(numbers)
        else:
            tables.append((fields, numbers))
    layouts = (Layout(sorted(fields)[:_MOST_COLUMNS], np.flatnonzero(np.isin(files, own))) for fields, own in tables)
    return [layout for layout in layouts if len(layout.records) >= LEAST_RECORDS]


def holds_table(manifest: Mapping[str, Any]) -> bool:
    """Return whether an index's reference has a table. For an older index, its fields' roles have to tell."""
    if HAS_TABLE in manifest:
        return bool(manifest[HAS_TABLE])
    roles = list(manifest["roles"].values())
    short = roles.count("category")
    return manifest["records"] >= LEAST_RECORDS and _is_tabular(short, numeric=short, prose=roles.count("prose"))


def _is_tabular(short: int, *, numeric: int, prose: int) -> bool:
    """Return whether records with so many fields are rows, rather than texts with labels or questions with choices.

    The `short` fields hold categories, or are `numeric`.
    """
    if not prose:
        return short >= LEAST_COLUMNS
    return (short >= LEAST_COLUMNS * (1 + prose) and numeric >= LEAST_COLUMNS) or short > _COLUMNS_BESIDE_PROSE


def _files_by_fields(reference: Reference, files: Ints, rows: Ints) -> list[tuple[set[str], list[int]]]:
    """Return each set of fields of numbers or categories that makes a table, with the files that have it."""
    is_looked_at = (np.arange(len(rows)) % (len(rows) // _LOOKED_AT + 1) == 0) | (rows < _HEAD)
    parts, first, text = [], 0, pl.col("text")
    for segment in reference.segments():
        records, first = ints(segment.cells["record"]) + first, first + len(segment.ids)
        cells = segment.cells.select("field", "text", file=pl.Series(files[records])).filter(is_looked_at[records])
        starts = text.str.head(_PROSE_BYTES)  # so that a document is not hashed whole
        parts.append(
            cells.select("file", "field", size=text.str.len_bytes(), value=starts.hash(), digits=_is_numeric(starts))
        )
    cells = pl.concat(parts)
    names = [field for field in cells["field"].unique() if named_role(field) != METADATA]
    repeats = 2 * pl.col("value").n_unique() <= pl.len()
    is_prose, is_numeric = pl.col("size").mean() > _PROSE_BYTES, pl.col("digits").mean() > _MOSTLY_NUMBERS
    data = cells.filter(pl.col("field").is_in(names))
    fields = data.group_by("field").agg(
        prose=is_prose & ~repeats, short=~is_prose & (repeats | is_numeric), numeric=is_numeric
    )
    is_short = pl.col("short") & pl.col("field").is_in(list(filter(_is_column, names)))
    of_files = data.select("file", "field").unique().join(fields, "field")
    each = of_files.group_by("file").agg(
        pl.col("prose", "numeric").sum(), short=pl.col("field").filter(is_short).sort()
    )
    kinds = each.group_by("short", "numeric", "prose").agg(pl.col("file").sort()).sort(pl.col("file").list.first())
    return [
        (set(short), numbers)
        for short, numeric, prose, numbers in kinds.iter_rows()
        if _is_tabular(len(short), numeric=numeric, prose=prose)
    ]


def _is_numeric(text: pl.Expr) -> pl.Expr:
    """Return whether a value looks like a number, a date or a time."""
    return text.str.contains(r"^\s*[-+.]?\d[-+\d\s.,:/eETZ]*$")


def _is_column(field: str) -> bool:
    return not _NO_COLUMN.search(field) and not _ROW_NUMBERS.fullmatch(column_name(field))
