"""Chunks of any formats become one batch."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from synthsieve.corpus.batch import RECORDS, STRINGS, Batch, Unreadable
from synthsieve.corpus.chunks import Chunk, JsonChunk, TableChunk
from synthsieve.corpus.content.embedded import other_readings, unescaped
from synthsieve.corpus.content.partitions import with_partitions
from synthsieve.corpus.content.roles import BLANK_OUTPUT, METADATA, OTHER, ROLE_NAMES, blank_outputs, roles
from synthsieve.corpus.content.strings import NO_STRINGS, Content, Strings, joined
from synthsieve.corpus.content.tables import table_content
from synthsieve.corpus.content.token_ids import decode_lists, lists_in_strings
from synthsieve.corpus.content.unscanned import LEFT_OUT, Unscanned, counted
from synthsieve.corpus.fields import are_phrases, covers, folded
from synthsieve.corpus.inputs.files import DOCUMENTS, DataFile
from synthsieve.corpus.options import MAX_RECORD_BYTES, MAX_RECORD_STRINGS, TOO_LARGE, TOO_MANY, ReadOptions
from synthsieve.errors import OR_ALLOW

_GRIDS = ("csv", "tsv", "xlsx")  # formats in which a list can only be written as a string


class Piece(NamedTuple):
    """A chunk, and where it is from."""

    number: int
    file: DataFile
    first_row: int
    chunk: Chunk

    def unreadable(self, record: int, cause: str, options: ReadOptions) -> Unreadable:
        row, lines = self.first_row + record, self.chunk.lines
        place = f"row {row}" if lines is None else f"line {lines[record]}"
        advice = "" if options.reference else OR_ALLOW
        return Unreadable(self.number, row, f"{self.file.name} {place}: {cause}{advice}")


def assemble(pieces: Sequence[Piece], lost: list[Unreadable], progress: int, options: ReadOptions) -> Batch:
    """Neighbours of one shape are worked on together, so that a small file costs no Polars call of its own."""
    lost = list(lost)
    batches = [batch for _, run in groupby(pieces, _shape) for batch in _batches(list(run), lost, options)]
    batch = _joined(batches, options)
    batch.unreadable = sorted(batch.unreadable + lost, key=lambda entry: (entry.file, entry.row is None))
    batch.progress = progress
    return batch


def _shape(piece: Piece) -> tuple[object, ...]:
    if not isinstance(piece.chunk, TableChunk):
        return ()
    return piece.file.format in DOCUMENTS, piece.file.format in _GRIDS, piece.chunk.table.schema, piece.chunk.unread


def _batches(pieces: list[Piece], lost: list[Unreadable], options: ReadOptions) -> list[Batch]:
    """Where Arrow or Polars cannot take some data, only the chunk that holds it is lost."""
    try:
        return [_batch(pieces, options)]
    except (pa.ArrowException, pl.exceptions.PolarsError, pl.exceptions.PanicException, UnicodeError) as error:
        if len(pieces) > 1:
            return [batch for piece in pieces for batch in _batches([piece], lost, options)]
        number, file, row, _ = pieces[0]
        cause = f"a column is damaged or of a type that cannot be read ({type(error).__name__}); write the file again"
        lost.append(Unreadable(number, None, f"{file.name} row {row}: {cause}"))
        return []


def _joined(batches: list[Batch], options: ReadOptions) -> Batch:
    if not batches:
        return Batch(RECORDS.to_frame(), STRINGS.to_frame(), _columns({}, 0, options))
    if len(batches) == 1:
        return batches[0]
    firsts = np.cumsum([0, *(len(batch.records) for batch in batches)]).tolist()

    def renumbered(frames: list[pl.DataFrame]) -> pl.DataFrame:
        shifted = (frame.with_columns(pl.col("record") + at) for frame, at in zip(frames, firsts, strict=False))
        return pl.concat(shifted, rechunk=True)

    return Batch(
        pl.concat([batch.records for batch in batches], rechunk=True),
        renumbered([batch.strings for batch in batches]),
        pl.DataFrame({name: _stacked([batch.columns[name] for batch in batches]) for name in options.columns}),
        [unreadable for batch in batches for unreadable in batch.unreadable],
        scalars=renumbered([batch.scalars for batch in batches]),
        unscanned=[unscanned for batch in batches for unscanned in batch.unscanned],
        names=[name for batch in batches for name in batch.names],
    )


def _stacked(parts: list[pl.Series]) -> pl.Series:
    """Shards may disagree on a column's type. Where no type holds them all, it is given as text."""
    try:
        return pl.concat([part.to_frame() for part in parts], how="vertical_relaxed").to_series()
    except pl.exceptions.PolarsError:
        return pl.concat([_as_text(part) for part in parts])


def _as_text(column: pl.Series) -> pl.Series:
    try:
        return column.cast(pl.String)
    except pl.exceptions.PolarsError:
        values = [value.hex() if isinstance(value, bytes) else value for value in column.to_list()]
        return pl.Series(column.name, [None if value is None else str(value) for value in values], pl.String)


def _batch(pieces: list[Piece], options: ReadOptions) -> Batch:
    counts = [piece.chunk.rows for piece in pieces]
    firsts = np.cumsum([0, *counts])
    files = np.repeat(np.array([piece.number for piece in pieces], np.uint32), counts)
    content = _content([piece.chunk for piece in pieces], options)
    content = with_partitions(content, [piece.file for piece in pieces], counts, options)
    content, decoded = _with_token_ids_decoded(content, options, is_grid=pieces[0].file.format in _GRIDS)
    strings, columns, faults, scalars = content.strings, content.columns, content.faults, content.scalars
    lengths = strings.text.str.len_bytes().fill_null(0).to_numpy()
    faults.update(_over_limits(strings, lengths))
    for piece, first in zip(pieces, firsts.tolist(), strict=False):
        faults.update({first + record: cause for record, cause in (piece.chunk.faults or {}).items()})

    total = int(firsts[-1])
    ids = [_as_text(columns[name]) for name in options.id_fields if name in columns]
    if BLANK_OUTPUT in options.columns:
        columns[BLANK_OUTPUT] = blank_outputs(strings, total)
    if pieces[0].file.format in DOCUMENTS:
        ids = [pl.Series([piece.file.inside or piece.file.name.rpartition("/")[2] for piece in pieces])]
    records = pl.DataFrame(
        {
            "file": files,
            "row": np.arange(total) + np.repeat([piece.first_row for piece in pieces] - firsts[:-1], counts),
            "id": ids[0].zip_with(ids[0].is_not_null(), ids[-1]) if ids else _nulls(total, pl.String()),
        }
    )
    typed = _columns(columns, total, options)
    wanted = lengths > 0
    if options.scalars and not wanted.all():  # an empty string still has a key
        scalars = joined([scalars, strings.take(np.flatnonzero(~wanted))])
    unreadable = []
    if faults:
        readable = np.ones(total, bool)
        readable[list(faults)] = False
        wanted &= readable[strings.record]
        records, typed = records.filter(readable), typed.filter(readable) if typed.width else typed
        strings = strings._replace(record=(np.cumsum(readable) - 1)[strings.record])
        scalars, decoded = _of_readable(scalars, readable), _of_readable(decoded, readable)
        for record, owner in zip(sorted(faults), np.searchsorted(firsts, sorted(faults), "right") - 1, strict=True):
            unreadable.append(pieces[owner].unreadable(record - int(firsts[owner]), faults[record], options))
    unscanned = counted(_under_fields(content.unscanned, options), files)
    unscanned += [Unscanned(LEFT_OUT, part, count, pieces[0].number) for part, count in content.left_out.items()]
    scanned = STRINGS.to_frame() if options.columns_only else _scanned(strings.where(wanted), options)
    batch = Batch(records, scanned, typed, unreadable, unscanned=unscanned, names=[] if ids else content.names)
    if options.columns_only:
        return batch
    if len(decoded.record):  # a name such as `input_ids` would make it metadata
        role = pl.col("role").replace("metadata", "other")
        batch.strings = pl.concat([scanned, _scanned(decoded, options).with_columns(role)], rechunk=True)
    if len(scalars.record):
        batch.scalars = _scanned(scalars.take(np.flatnonzero(scalars.text.is_not_null())), options)
    return batch


def _of_readable(strings: Strings, readable: NDArray[np.bool_]) -> Strings:
    """Return the strings of the readable records, which are numbered anew."""
    strings = strings.where(readable[strings.record])
    return strings._replace(record=(np.cumsum(readable) - 1)[strings.record])


def _under_fields(strings: Strings, options: ReadOptions) -> Strings:
    if not options.fields or not len(strings.record):
        return strings
    return strings.where(strings.path_is(lambda path: any(covers(field, path) for field in options.fields)))


def _with_token_ids_decoded(content: Content, options: ReadOptions, is_grid: bool) -> tuple[Content, Strings]:
    """Return the content with the token ids that cannot be decoded among its unscanned, and the others' text."""
    strings, spelt_out = lists_in_strings(content.strings, under_any_name=is_grid)
    lists = [part for part in (content.lists, spelt_out) if len(part.record)]
    if not lists:
        return content, NO_STRINGS
    decoded, undecoded = decode_lists(_under_fields(joined(lists), options), options.tokenizer)
    strings = strings if options.tokenizer else content.strings
    return content._replace(strings=strings, unscanned=joined([content.unscanned, undecoded])), decoded


def _content(chunks: list[Chunk], options: ReadOptions) -> Content:
    if tables := [chunk for chunk in chunks if isinstance(chunk, TableChunk)]:
        return table_content(pa.concat_tables([chunk.table for chunk in tables]), options, tables[0].unread)
    from synthsieve.corpus.content.json import json_content

    texts = [chunk for chunk in chunks if isinstance(chunk, JsonChunk)]
    shifts = np.repeat(np.cumsum([0, *(chunk.size for chunk in texts[:-1])]), [chunk.rows for chunk in texts])
    data = texts[0].data if len(texts) == 1 else np.concatenate([chunk.data for chunk in texts])
    starts, ends = np.concatenate([chunk.starts for chunk in texts]), np.concatenate([chunk.ends for chunk in texts])
    return json_content(data, starts + shifts, ends + shifts, options)


def _over_limits(strings: Strings, lengths: np.ndarray) -> dict[int, str]:
    if len(lengths) <= MAX_RECORD_STRINGS and lengths.sum(dtype=np.int64) <= MAX_RECORD_BYTES:
        return {}
    many = np.flatnonzero(np.bincount(strings.record) > MAX_RECORD_STRINGS)
    large = np.flatnonzero(np.bincount(strings.record, lengths) > MAX_RECORD_BYTES)
    return dict.fromkeys(many.tolist(), TOO_MANY) | dict.fromkeys(large.tolist(), TOO_LARGE)


def _columns(found: dict[str, pl.Series], rows: int, options: ReadOptions) -> pl.DataFrame:
    absent = _nulls(rows, pl.Null())
    return pl.DataFrame([found.get(name, absent).alias(name) for name in options.columns])


def _nulls(count: int, dtype: pl.DataType) -> pl.Series:
    return pl.Series(dtype=dtype).clear(count)


def _scanned(strings: Strings, options: ReadOptions) -> pl.DataFrame:
    role = roles(strings)
    id_fields = {folded(name) for name in options.id_fields}
    is_id = np.array([folded(path) in id_fields for path in strings.paths], bool)
    role[is_id[strings.path]] = METADATA
    wanted = np.ones(len(strings.paths), bool)
    if options.fields:
        wanted[:] = [any(covers(field, path) for field in options.fields) for path in strings.paths]
    if not wanted.all() or (options.reference and is_id.any()):
        kept = wanted[strings.path]
        if options.reference:
            ids = np.flatnonzero(is_id[strings.path])
            kept[ids] &= are_phrases(strings.text.gather(ids)).to_numpy()
            role[ids] = OTHER
        chosen = np.flatnonzero(kept)
        strings, role = strings.take(chosen), role[chosen]
    scanned = pl.DataFrame(
        {
            "record": strings.record.astype(np.uint32),
            "field": pl.Series(strings.paths, dtype=pl.String).gather(strings.path),
            "role": ROLE_NAMES.gather(role),
            "text": strings.text if options.as_stored else unescaped(strings.text),
        }
    )
    return scanned.extend(other_readings(scanned, strings.text)) if options.reference else scanned
