"""Masking what a program holds, and giving it back as the kind of thing that it was."""

import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, cast

import polars as pl
import pyarrow as pa

from synthsieve.commands.masking.columns import ColumnRules
from synthsieve.commands.masking.outside_text import refuse_unseen, screen_of_texts
from synthsieve.commands.masking.records import masked_json
from synthsieve.commands.masking.tables import TableMasker
from synthsieve.commands.masking.values import ValueMasker
from synthsieve.corpus.chunks import Chunk, JsonChunk, TableChunk
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.held import (
    distinct_names,
    has_splits,
    is_a,
    is_series,
    is_table,
    pandas_columns,
    values_of,
)
from synthsieve.corpus.metadata import texts_in
from synthsieve.corpus.options import ReadOptions
from synthsieve.corpus.writing.json_editing import json_records
from synthsieve.corpus.writing.rewrite import copied_chunks
from synthsieve.errors import SieveError

_CHUNK_BYTES = 64 << 20

Pairs = list[tuple[dict[str, Any], dict[str, Any]]]  # each record as it was read, and masked


def masked_like(given: Any, files: list[DataFile], masker: ValueMasker, rules: ColumnRules) -> Any:
    """Return a masked copy of `given`, whose inputs are `files`. An iterator must have been made a list."""
    if has_splits(given):
        tables = masked_like(list(given.values()), files, masker, rules)
        splits = dict(zip(given, tables, strict=True))
        return type(given)(splits) if is_a(given, "datasets", "DatasetDict") else splits
    if isinstance(given, list) and is_table(given[0]):
        return [masked_like(table, [file], masker, rules) for table, file in zip(given, files, strict=True)]
    (file,) = files
    if file.format == "json":
        return _from_records(given, _masked_records(file, masker, rules))
    return _from_table(given, file, _masked_table(file, masker, rules), masker)


def _chunks(file: DataFile, masker: ValueMasker, rules: ColumnRules) -> Iterator[Chunk]:
    for chunk in copied_chunks(file, ReadOptions(), _CHUNK_BYTES):
        refuse_unseen(file, chunk, rules)
        masker.next_chunk(file, chunk)
        yield chunk


def _masked_table(file: DataFile, masker: ValueMasker, rules: ColumnRules) -> pa.Table:
    tables = TableMasker(masker, rules)
    parts = [tables.masked(cast(TableChunk, chunk).table) for chunk in _chunks(file, masker, rules)]
    if not parts:
        return tables.masked(cast(pl.DataFrame, file.held).collect_schema().to_frame().to_arrow())
    return pa.concat_tables(parts)


def _masked_records(file: DataFile, masker: ValueMasker, rules: ColumnRules) -> Pairs:
    pairs: Pairs = []
    for chunk in cast(list[JsonChunk], _chunks(file, masker, rules)):
        masked = masked_json(chunk, masker, rules)
        for record, cause in (masked.faults or {}).items():
            raise SieveError(f"{file.name} row {len(pairs) + record}: {cause}")
        pairs += zip(map(json.loads, json_records(chunk)), map(json.loads, json_records(masked)), strict=True)
    return pairs


def _from_table(given: Any, file: DataFile, masked: pa.Table, masker: ValueMasker) -> Any:
    if isinstance(given, pl.DataFrame | pl.LazyFrame):
        return pl.DataFrame(masked)
    if isinstance(given, pl.Series):
        return pl.DataFrame(masked).to_series().alias(given.name)
    if isinstance(given, pa.Table | pa.RecordBatch | pa.RecordBatchReader):
        return _with_types(masked, given.schema)
    if is_a(given, "datasets", "Dataset"):
        return _as_dataset(given, _with_types(masked, given.data.schema), masker)
    read = cast(pl.DataFrame, file.held)
    if isinstance(given, list):
        texts = zip(given, read.to_series(), masked.column(0).to_pylist(), strict=True)
        return [own if new == old else new for own, old, new in texts]
    own = _columns_of(given)
    columns = {
        new.name: own[new.name] if new.name in own and new.equals(read.get_column(new.name)) else new.to_list()
        for new in pl.DataFrame(masked)
    }
    return _from_columns(given, columns)


def _from_records(given: Any, pairs: Pairs) -> Any:
    if isinstance(given, list):
        return [_restored(own, *pair) for own, pair in zip(given, pairs, strict=True)]
    if is_a(given, "datasets", "IterableDataset"):
        return [masked for _, masked in pairs]
    own = _columns_of(given)
    rows = zip(*map(values_of, own.values()), strict=True)
    records = [_restored(dict(zip(own, row, strict=True)), *pair) for row, pair in zip(rows, pairs, strict=True)]
    names = dict.fromkeys(name for record in records for name in record)
    return _from_columns(given, {name: [record.get(name) for record in records] for name in names})


def _restored(own: Any, read: dict[str, Any], masked: dict[str, Any]) -> Any:
    """Return the masked record. What masking left alone keeps the type that JSON would take from it."""
    if not isinstance(own, Mapping):
        return own if masked == read else masked.get("text")
    return {key: own[key] if key in own and value == read.get(key) else value for key, value in masked.items()}


def _labelled_columns(given: Any) -> list[tuple[Any, Any]]:
    if isinstance(given, Mapping):
        return list(given.items())
    if is_a(given, "pandas", "DataFrame", "Series"):
        return pandas_columns(given)
    return [(getattr(given, "name", None) or "text", given)]


def _columns_of(given: Any) -> dict[str, Any]:
    """Return the columns under the names that they were read by."""
    labels, columns = zip(*_labelled_columns(given), strict=True)
    return dict(zip(distinct_names(labels), columns, strict=True))


def _from_columns(given: Any, columns: dict[str, Any]) -> Any:
    labels = [label for label, _ in _labelled_columns(given)]
    label_of = dict(zip(distinct_names(labels), labels, strict=True))
    if isinstance(given, Mapping):
        return {label_of.get(name, name): values_of(column) for name, column in columns.items()}
    if not is_a(given, "pandas", "DataFrame", "Series"):
        values = values_of(next(iter(columns.values())))
        return pa.array(values) if is_series(given) and not is_a(given, "pandas", "Index") else values
    pandas = sys.modules["pandas"]
    frame = pandas.DataFrame({name: getattr(column, "array", column) for name, column in columns.items()})
    levels = list(label_of)[1 if given.ndim == 1 else len(given.columns) :]
    if not levels:
        frame.index = given.index
    elif kept := [name for name in levels if name in columns]:
        frame = frame.set_index(kept)
        frame.index.names = [label_of[name] if label_of[name] in given.index.names else None for name in kept]
    if given.ndim == 1:
        return frame.iloc[:, 0].rename(given.name)
    return frame.set_axis(pandas.Index([label_of.get(name, name) for name in frame.columns]), axis="columns")


def _with_types(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Return the table with the types that it had before Polars widened them. A bucketed column stays text."""
    types = {field.name: field.type for field in schema}
    for position, field in enumerate(table.schema):
        with suppress(KeyError, pa.ArrowException, pl.exceptions.PolarsError):
            if pl.Series(pa.nulls(0, types[field.name])).dtype == pl.Series(pa.nulls(0, field.type)).dtype:
                table = table.set_column(position, field.name, table.column(position).cast(types[field.name]))
    return table


def _as_dataset(given: Any, table: pa.Table, masker: ValueMasker) -> Any:
    datasets = sys.modules["datasets"]
    features = datasets.Features.from_arrow_schema(table.schema)
    unchanged = [name for name in features if name in given.features and table[name].type == given.data[name].type]
    info = {"features": datasets.Features({name: given.features[name] for name in unchanged}).to_dict()}
    screen = screen_of_texts(texts_in(json.dumps(info).encode()), masker)  # a class's name may be personal
    features.update(datasets.Features.from_dict(screen.dataset_info(info).get("features", {})))
    return datasets.Dataset(table, info=datasets.DatasetInfo(features=features), split=given.split)
