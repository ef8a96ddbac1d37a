"""Set top-level fields in a chunk of records, and leave all else as it is stored."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa

from synthsieve.corpus.chunks import JsonChunk, TableChunk
from synthsieve.corpus.fields import folded
from synthsieve.corpus.writing.json_editing import appended, json_records, with_json_records, with_members
from synthsieve.support.values import as_text


class Update(NamedTuple):
    """The records for which `chosen` is true get their item of `values`. `constant`: the value, if all are one."""

    values: pl.Series
    chosen: pl.Series
    constant: Any = None


def updated_table(chunk: TableChunk, updates: Mapping[str, Update]) -> TableChunk:
    """Return the updated chunk. Its schema depends on the old one alone, so that a file's chunks still share one."""
    table = chunk.table
    for name, update in updates.items():
        names = [folded(other) for other in table.column_names]
        if name not in names:
            table = table.append_column(name, update.values.to_arrow(compat_level=pl.CompatLevel.oldest()))
            continue
        at = table.column_names.index(name) if name in table.column_names else names.index(name)
        table = table.set_column(at, table.column_names[at], _merged(table.column(at), update))
    if table.schema != chunk.table.schema:  # these describe the old columns
        kept = {key: value for key, value in (table.schema.metadata or {}).items() if key != b"huggingface"}
        table = table.replace_schema_metadata(kept or None)
    return chunk._replace(table=table)


def _merged(column: pa.ChunkedArray, update: Update) -> pa.Array:
    old, new = pl.Series(column), update.values
    if old.dtype == pl.Null:
        old = old.cast(new.dtype)
    elif old.dtype != new.dtype:
        fitted = _fitted(update.constant, column.type)
        old, new = (as_text(old), as_text(new)) if fitted is None else (old, fitted.new_from_index(0, len(old)))
    merged = new.zip_with(update.chosen, old).to_arrow(compat_level=pl.CompatLevel.oldest())
    return merged.cast(column.type) if pl.Series(column).dtype == new.dtype else merged


def _fitted(value: Any, kind: pa.DataType) -> pl.Series | None:
    """Return the value in a column's type, if that is a number or a time and holds it. The name `1.10` stays text."""
    holds_numbers = pa.types.is_integer(kind) or pa.types.is_floating(kind)
    if (type(value) in (bool, int, float) and holds_numbers) or (type(value) is str and pa.types.is_timestamp(kind)):
        with suppress(pa.ArrowException):  # a safe cast: it refuses to drop digits
            array = pa.array([value])
            return pl.Series((array if holds_numbers else array.cast(pa.timestamp("us", "UTC"))).cast(kind))
    return None


def updated_json(chunk: JsonChunk, updates: Mapping[str, Update]) -> JsonChunk:
    """Return the updated chunk, whose records must be valid. One that is no object is added to the chunk's faults."""
    members = pl.DataFrame({name: _members(name, update) for name, update in updates.items()})
    added = members.select(pl.concat_str(pl.all(), separator=", ", ignore_nulls=True).cast(pl.Binary)).to_series()
    present = re.compile(b'"(?:%b)"' % "|".join(updates).encode(), re.IGNORECASE)
    records, faults = json_records(chunk), dict(chunk.faults or {})
    for number, (stored, new) in enumerate(zip(records, added, strict=True)):
        if not stored.lstrip().startswith(b"{"):
            faults[number] = "the record is not an object, so it cannot hold fields; put its text under a key"
        elif new and present.search(stored):
            own = {name: member for name, member in members.row(number, named=True).items() if member is not None}
            records[number] = with_members(stored.decode(), own).encode()
        elif new:
            records[number] = appended(stored, new)
    return with_json_records(chunk._replace(faults=faults), records)


def _members(name: str, update: Update) -> pl.Series:
    """Return `"name":value` for each chosen record."""
    values = update.values if update.constant is None else update.values.head(1)
    encoded = values.alias(name).to_frame().to_struct().struct.json_encode().str.slice(1).str.strip_suffix("}")
    return pl.select(pl.when(update.chosen).then(encoded)).to_series()
