"""The strings and columns of an Arrow table, a column at a time."""

from collections.abc import Sequence

import polars as pl
import pyarrow as pa

from synthsieve.corpus.content.arrow_types import (
    TEXT_TYPES,
    as_bytes,
    is_scanned,
    one_array,
)
from synthsieve.corpus.content.strings import Content, Strings, as_utf8, joined
from synthsieve.corpus.content.table_walk import Place, Walk
from synthsieve.corpus.content.unscanned import count_left_out
from synthsieve.corpus.fields import folded, is_text, left_out_part
from synthsieve.corpus.options import ReadOptions


def table_content(table: pa.Table, options: ReadOptions, unread: Sequence[str] = ()) -> Content:
    """Return what the table holds. `unread` names the columns that its file has besides."""
    walk = _walked(table, options)
    strings, lists, unscanned = walk.strings(), joined(walk.lists), joined(walk.unscanned)
    asked = {name: _column(table, name) for name in (*options.id_fields, *options.columns)}
    return Content(
        strings=strings,
        columns={name: column for name, column in asked.items() if column is not None},
        faults=walk.faults,
        scalars=joined(walk.scalars),
        lists=lists,
        unscanned=unscanned,
        left_out=_left_out(table, unread, [strings, lists, unscanned], options) if options.fields else {},
        names=[*_shown_names(table), *unread] if options.fields or options.id_field else [],
        opaque=walk.opaque,
    )


def _walked(table: pa.Table, options: ReadOptions) -> Walk:
    walk, records = Walk(options), Place.of_records(len(table))
    named = {folded(name) for name in (*options.fields, *options.id_fields)}
    for position, (field, column) in enumerate(zip(table.schema, table.columns, strict=True)):
        if not is_scanned(field, options):
            continue
        if folded(field.name) in named:  # the user has used it as a name, even if it reads like text
            walk.visit(one_array(column), records.member(position, field.name))
        else:
            walk.visit_member(one_array(column), records, position, field.name, holders=records)
    return walk


def _shown_names(table: pa.Table) -> list[str]:
    """Return the names of the columns, with a stand-in for each that reads like text."""
    return [f"<value {position}>" if is_text(name) else name for position, name in enumerate(table.column_names)]


def _left_out(table: pa.Table, unread: Sequence[str], values: list[Strings], options: ReadOptions) -> dict[str, int]:
    """Return how many records have each field that no `--field` reaches. A whole column counts for every record."""
    counts: dict[str, int] = {}
    for some in values:
        counts |= count_left_out(some, options.fields)
    not_named = [name for name in (*table.column_names, *unread) if left_out_part(name, options.fields) == name]
    return counts | {name: len(table) for name in not_named if not is_text(name)}


def _column(table: pa.Table, name: str) -> pl.Series | None:
    """Return the column of a name in any letter case, or the member of a struct that a dotted name leads to."""
    names = table.column_names
    if "." not in name and folded(name) not in map(folded, names):
        return None
    alike = [position for position, other in enumerate(names) if folded(other) == folded(name)]
    if alike:
        return _series(table.column(names.index(name) if name in names else alike[0]))
    for field, column in zip(table.schema, table.columns, strict=True):
        if folded(name).startswith(folded(field.name) + ".") and pa.types.is_struct(field.type):
            return _column(pa.table([column], names=[field.name]).flatten(), name)
    return None


def _series(column: pa.ChunkedArray) -> pl.Series:
    """Return the column with null for each value that is not sound, since Polars trusts what it is given."""
    if column.type in TEXT_TYPES and (text := as_utf8(as_bytes(one_array(column)))) is not None:
        return text
    try:
        column.validate(full=True)
    except pa.ArrowInvalid:
        if len(column) == 1:
            return pl.Series([None])
        halves = column.slice(0, len(column) // 2), column.slice(len(column) // 2)
        return pl.concat([_series(half).to_frame("") for half in halves], how="vertical_relaxed").to_series()
    return pl.Series(column)
