"""Chunks of one shape become a batch: their content is read, unreadable records go, and the options apply.

A record's number is its position among all the records of the chunks, until `_of_readable` numbers them anew.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from synthsieve.corpus.batch import OPAQUE, STRINGS, Batch, Unreadable
from synthsieve.corpus.chunks import Chunk, JsonChunk, TableChunk
from synthsieve.corpus.content.choice import to_scan, under_fields
from synthsieve.corpus.content.opaque import hashed
from synthsieve.corpus.content.partitions import with_partitions
from synthsieve.corpus.content.roles import BLANK_OUTPUT, blank_outputs
from synthsieve.corpus.content.strings import Content, Strings, joined
from synthsieve.corpus.content.tables import table_content
from synthsieve.corpus.content.token_ids import Decoded, decode_lists, lists_in_strings
from synthsieve.corpus.content.tokenizer import RoundTrip
from synthsieve.corpus.content.unscanned import LEFT_OUT, Unscanned, counted
from synthsieve.corpus.inputs.files import DOCUMENTS, DataFile
from synthsieve.corpus.options import MAX_RECORD_BYTES, MAX_RECORD_STRINGS, TOO_LARGE, TOO_MANY, ReadOptions
from synthsieve.errors import OR_ALLOW
from synthsieve.support.columns import Numbers
from synthsieve_kernels.texts import Ints


class PlacedChunk(NamedTuple):
    """A chunk, with its file and the row of its first record there."""

    chunk: Chunk
    file: DataFile
    file_number: int = 0
    first_row: int = 0

    @property
    def is_document(self) -> bool:
        return self.file.format in DOCUMENTS

    @property
    def is_grid(self) -> bool:
        """Return whether its format can hold a list only as a string."""
        return self.file.format in ("csv", "tsv", "xlsx")

    def unreadable(self, record: int, cause: str, options: ReadOptions) -> Unreadable:
        """Return the entry for a record of this chunk, by its number here."""
        row, lines = self.first_row + record, self.chunk.lines
        place = f"row {row}" if lines is None else f"line {lines[record]}"
        advice = "" if options.reference else OR_ALLOW
        return Unreadable(self.file_number, row, f"{self.file.name} {place}: {cause}{advice}")


class _Origins(NamedTuple):
    """For each record the number of its file and its row there, and for each chunk the number of its first record."""

    files: Numbers
    rows: Ints
    firsts: Ints


def batch_of_chunks(chunks: list[PlacedChunk], options: ReadOptions) -> Batch:
    """Return the batch of one or more chunks, which are all JSON or all tables of one schema."""
    origins = _origins(chunks)
    count = len(origins.rows)
    content, decoded = _with_token_ids_decoded(_content(chunks, options), chunks[0].is_grid, origins.rows, options)
    sizes = content.strings.text.str.len_bytes().fill_null(0).to_numpy()
    faults = content.faults | _over_limits(content.strings, sizes) | _stored_faults(chunks, origins)

    ids = _ids(chunks, content, options)
    records = pl.DataFrame(
        {"file": origins.files, "row": origins.rows, "id": _nulls(count, pl.String()) if ids is None else ids}
    )
    if BLANK_OUTPUT in options.columns:
        content.columns[BLANK_OUTPUT] = blank_outputs(content.strings, count)
    columns = asked_columns(content.columns, count, options)

    strings, scalars, texts_of_ids = content.strings, content.scalars, decoded.texts
    if options.scalars and not sizes.all():  # an empty string still has a key
        scalars = joined([scalars, strings.where(sizes == 0)])
    if not options.columns_only:
        strings = strings.where(sizes > 0)
    readable = np.ones(count, bool)
    readable[list(faults)] = False
    if faults:
        records = records.filter(readable)
        columns = columns.filter(readable) if columns.width else columns
        strings, scalars, texts_of_ids = (_of_readable(some, readable) for some in (strings, scalars, texts_of_ids))

    batch = Batch(
        records=records,
        strings=STRINGS.to_frame() if options.columns_only else _all_to_scan(strings, texts_of_ids, options),
        columns=columns,
        unreadable=_unreadable(faults, chunks, origins, options),
        unscanned=_unscanned(content, origins, options),
        names=content.names if ids is None else [],
        round_trips=_summed(decoded.round_trips, origins),
    )
    if len(scalars.record) and not options.columns_only:
        batch.scalars = to_scan(scalars.take(np.flatnonzero(scalars.text.is_not_null())), options)
    if options.opaque:
        batch.opaque = _opaque([*content.opaque, hashed(decoded.ids)], readable, options)
    return batch


def asked_columns(found: dict[str, pl.Series], rows: int, options: ReadOptions) -> pl.DataFrame:
    """Return the columns that the options ask for. One that was not found is all null."""
    absent = _nulls(rows, pl.Null())
    return pl.DataFrame([found.get(name, absent).alias(name) for name in options.columns])


def spelt_as_text(column: pl.Series) -> pl.Series:
    """Return a column of any type as text. Bytes that are no text are given in hexadecimal."""
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        values = [value.hex() if isinstance(value, bytes) else value for value in column.to_list()]
        return pl.Series(column.name, [None if value is None else str(value) for value in values], pl.String)


def _origins(chunks: list[PlacedChunk]) -> _Origins:
    counts = [placed.chunk.rows for placed in chunks]
    firsts = np.cumsum([0, *counts[:-1]])
    files = np.repeat(np.array([placed.file_number for placed in chunks], np.uint32), counts)
    row_less_number = np.array([placed.first_row for placed in chunks]) - firsts
    return _Origins(files, np.arange(len(files)) + np.repeat(row_less_number, counts), firsts)


def _content(chunks: list[PlacedChunk], options: ReadOptions) -> Content:
    """Return what the chunks hold, with the partition values that their files' paths give."""
    stored = [placed.chunk for placed in chunks]
    if tables := [chunk for chunk in stored if isinstance(chunk, TableChunk)]:
        content = table_content(pa.concat_tables([chunk.table for chunk in tables]), options, tables[0].unread)
    else:
        content = _json_content([chunk for chunk in stored if isinstance(chunk, JsonChunk)], options)
    return with_partitions(content, [placed.file for placed in chunks], [chunk.rows for chunk in stored], options)


def _json_content(chunks: list[JsonChunk], options: ReadOptions) -> Content:
    from synthsieve.corpus.content.json import json_content  # its kernels are loaded only if there is JSON

    data = chunks[0].data if len(chunks) == 1 else np.concatenate([chunk.data for chunk in chunks])
    chunk_starts = np.cumsum([0, *(chunk.size for chunk in chunks[:-1])])
    shifts = np.repeat(chunk_starts, [chunk.rows for chunk in chunks])
    starts = np.concatenate([chunk.starts for chunk in chunks]) + shifts
    ends = np.concatenate([chunk.ends for chunk in chunks]) + shifts
    return json_content(data, starts, ends, options)


def _with_token_ids_decoded(
    content: Content, is_grid: bool, rows: Ints, options: ReadOptions
) -> tuple[Content, Decoded]:
    """Return the content with the token ids that cannot be decoded among its unscanned, and the others' text."""
    other_strings, spelt_out = lists_in_strings(content.strings, under_any_name=is_grid)
    lists = [some for some in (content.lists, spelt_out) if len(some.record)]
    if not lists:
        return content, Decoded()
    decoded = decode_lists(under_fields(joined(lists), options), options.tokenizer, rows)
    strings = other_strings if options.tokenizer else content.strings
    return content._replace(strings=strings, unscanned=joined([content.unscanned, decoded.undecoded])), decoded


def _over_limits(strings: Strings, sizes: Numbers) -> dict[int, str]:
    """Return the fault of each record that has too many strings, or too much text."""
    if len(sizes) <= MAX_RECORD_STRINGS and sizes.sum(dtype=np.int64) <= MAX_RECORD_BYTES:
        return {}
    many = np.flatnonzero(np.bincount(strings.record) > MAX_RECORD_STRINGS)
    large = np.flatnonzero(np.bincount(strings.record, sizes) > MAX_RECORD_BYTES)
    return dict.fromkeys(many.tolist(), TOO_MANY) | dict.fromkeys(large.tolist(), TOO_LARGE)


def _stored_faults(chunks: list[PlacedChunk], origins: _Origins) -> dict[int, str]:
    """Return the faults that the format readers found."""
    return {
        first + record: cause
        for placed, first in zip(chunks, origins.firsts.tolist(), strict=True)
        for record, cause in (placed.chunk.faults or {}).items()
    }


def _ids(chunks: list[PlacedChunk], content: Content, options: ReadOptions) -> pl.Series | None:
    """Return each record's id, or None if there is no id field. A document goes by its file's name."""
    if chunks[0].is_document:
        return pl.Series([placed.file.inside or placed.file.name.rpartition("/")[2] for placed in chunks])
    columns = [spelt_as_text(content.columns[name]) for name in options.id_fields if name in content.columns]
    if not columns:
        return None
    preferred, fallback = columns[0], columns[-1]
    return preferred.zip_with(preferred.is_not_null(), fallback)


def _of_readable(strings: Strings, readable: NDArray[np.bool_]) -> Strings:
    """Return the strings of the readable records, which are numbered anew."""
    strings = strings.where(readable[strings.record])
    return strings._replace(record=(np.cumsum(readable) - 1)[strings.record])


def _opaque(hashes: list[Strings], readable: NDArray[np.bool_], options: ReadOptions) -> pl.DataFrame:
    """Return those of the readable records' hashes that `--field` reaches, as `Batch.opaque` has them."""
    values = _of_readable(under_fields(joined(hashes), options), readable)
    fields = pl.Series(values.paths, dtype=pl.String).gather(values.path)
    return pl.DataFrame({"record": values.record, "field": fields, "hash": values.text}).cast(OPAQUE)


def _all_to_scan(strings: Strings, texts_of_ids: Strings, options: ReadOptions) -> pl.DataFrame:
    scanned = to_scan(strings, options)
    if not len(texts_of_ids.record):
        return scanned
    role = pl.col("role").replace("metadata", "other")  # a name such as `input_ids` would make the text metadata
    return pl.concat([scanned, to_scan(texts_of_ids, options).with_columns(role)], rechunk=True)


def _unreadable(
    faults: dict[int, str], chunks: list[PlacedChunk], origins: _Origins, options: ReadOptions
) -> list[Unreadable]:
    records = sorted(faults)
    owners = np.searchsorted(origins.firsts, records, "right") - 1
    return [
        chunks[owner].unreadable(record - int(origins.firsts[owner]), faults[record], options)
        for record, owner in zip(records, owners, strict=True)
    ]


def _unscanned(content: Content, origins: _Origins, options: ReadOptions) -> list[Unscanned]:
    left_out = [Unscanned(LEFT_OUT, field, count, int(origins.files[0])) for field, count in content.left_out.items()]
    return counted(under_fields(content.unscanned, options), origins.files) + left_out


def _summed(round_trips: pl.DataFrame | None, origins: _Origins) -> list[RoundTrip]:
    """Return one entry for each field."""
    if round_trips is None:
        return []
    with_files = round_trips.with_columns(file=origins.files[round_trips["record"].to_numpy()])
    by_field = with_files.group_by("field").agg(pl.sum("tried", "lost"), pl.min("file"))
    return [RoundTrip(**row) for row in by_field.iter_rows(named=True)]


def _nulls(count: int, dtype: pl.DataType) -> pl.Series:
    return pl.Series(dtype=dtype).clear(count)
