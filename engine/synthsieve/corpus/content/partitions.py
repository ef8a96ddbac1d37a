"""Hive partitions: a folder named `key=value` gives every record under it that column."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

import numpy as np
import polars as pl

from synthsieve.corpus.content.strings import Content, Strings, joined
from synthsieve.corpus.content.unscanned import count_left_out
from synthsieve.corpus.fields import folded, is_text
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.options import ReadOptions
from synthsieve.support.columns import Numbers
from synthsieve.support.urls import without_query

_FOLDER = "<folder>"  # begins the path of a value whose key cannot name it
_NULL = "__HIVE_DEFAULT_PARTITION__"
_PARTITION = re.compile(r"(?:^|/)([^/=]+)=([^/]*)(?=/)")


def partition_values(file: DataFile) -> dict[str, str | None]:
    """Return the columns that the folders in a file's name give it."""
    values: dict[str, str | None] = {}
    for number, (key, value) in enumerate(_PARTITION.findall(without_query(file.as_named.name))):
        key, value = unquote(key), unquote(value)
        if is_text(key) or key in values:
            key, value = f"{_FOLDER}[{number}]", f"{key}={value}"
        values[key] = None if value == _NULL else value
    return values


def with_partitions(content: Content, files: Sequence[DataFile], rows: Sequence[int], options: ReadOptions) -> Content:
    """Return the content with its partition values, given that rows[i] of its records in turn come from files[i].

    Where a record has such a field itself, that is its column, and the folder's value is scanned as `<folder>.key`.
    """
    if not any("=" in file.as_named.name for file in files):
        return content
    values = [partition_values(file) for file in files]
    keys = list(dict.fromkeys(key for of_file in values for key in of_file))
    if not keys:
        return content
    file_of_record = np.repeat(np.arange(len(files)), rows)
    records, columns, pieces = np.arange(len(file_of_record)), dict(content.columns), []
    for key in keys:
        text = pl.Series([of_file.get(key) for of_file in values], dtype=pl.String).gather(file_of_record)
        is_taken = np.isin(records, _holders(content.strings, key)) | np.isin(records, _holders(content.scalars, key))
        piece = Strings(records, is_taken.astype(np.int64), [key, f"{_FOLDER}.{key}"], text)
        pieces.append(piece.where(text.is_not_null().to_numpy()))
        for name in (*options.id_fields, *options.columns):
            if folded(name) == folded(key):
                columns[name] = _filled(columns.get(name), text)
    added = joined(pieces)
    return content._replace(
        strings=joined([content.strings, added]),
        columns=columns,
        left_out=count_left_out(added, options.fields) | content.left_out,
        names=[*content.names, *keys],
    )


def _holders(values: Strings, key: str) -> Numbers:
    """Return the records that have a value under this name."""
    named = values.where(values.path_is(lambda path: folded(path) == folded(key)))
    return named.where(named.text.is_not_null().to_numpy()).record


def _filled(own: pl.Series | None, partition: pl.Series) -> pl.Series:
    if own is None or own.null_count() == len(own):
        return partition
    if not own.has_nulls() or own.dtype.is_nested():
        return own
    return own.cast(pl.String).fill_null(partition)
