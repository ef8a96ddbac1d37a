"""Chunks of any formats become one batch.

Neighbouring chunks of one shape are converted together, so that a small file costs no Polars call of its own.
`convert.py` does that, and this module joins the results.
"""

from collections.abc import Sequence
from itertools import groupby

import numpy as np
import polars as pl
import pyarrow as pa

from synthsieve.corpus.batch import RECORDS, STRINGS, Batch, Unreadable
from synthsieve.corpus.chunks import TableChunk
from synthsieve.corpus.content.convert import PlacedChunk, asked_columns, batch_of_chunks, spelt_as_text
from synthsieve.corpus.options import ReadOptions


def assemble(
    chunks: Sequence[PlacedChunk], options: ReadOptions, *, lost: Sequence[Unreadable] = (), progress: int = 0
) -> Batch:
    """Return the batch of these chunks. `lost` is what the format readers could not give."""
    filled = (placed for placed in chunks if placed.chunk.rows)
    batches = [batch for _, alike in groupby(filled, _shape) for batch in _converted(list(alike), options)]
    batch = _joined(batches, options)
    # The rest of a file comes after its single records.
    batch.unreadable = sorted([*lost, *batch.unreadable], key=lambda entry: (entry.file, entry.row is None))
    batch.progress = progress
    return batch


def _shape(placed: PlacedChunk) -> tuple[object, ...]:
    """Return what chunks must share to be converted together. All JSON is of one shape."""
    if not isinstance(placed.chunk, TableChunk):
        return ()
    return placed.is_document, placed.is_grid, placed.chunk.table.schema, placed.chunk.unread


def _converted(chunks: list[PlacedChunk], options: ReadOptions) -> list[Batch]:
    """Return the chunks as one batch. Where Arrow or Polars cannot take some data, only the chunk with it is lost."""
    try:
        return [batch_of_chunks(chunks, options)]
    except (pa.ArrowException, pl.exceptions.PolarsError, pl.exceptions.PanicException, UnicodeError) as error:
        if len(chunks) > 1:
            return [batch for placed in chunks for batch in _converted([placed], options)]
        (placed,) = chunks
        cause = f"a column is damaged or of a type that cannot be read ({type(error).__name__}); write the file again"
        batch = _empty(options)
        batch.unreadable = [Unreadable(placed.file_number, None, f"{placed.file.name} row {placed.first_row}: {cause}")]
        return [batch]


def _empty(options: ReadOptions) -> Batch:
    return Batch(RECORDS.to_frame(), STRINGS.to_frame(), asked_columns({}, 0, options))


def _joined(batches: list[Batch], options: ReadOptions) -> Batch:
    if len(batches) < 2:
        return batches[0] if batches else _empty(options)
    firsts = np.cumsum([0, *(len(batch.records) for batch in batches[:-1])]).tolist()

    def renumbered(frames: list[pl.DataFrame]) -> pl.DataFrame:
        shifted = (frame.with_columns(pl.col("record") + first) for frame, first in zip(frames, firsts, strict=True))
        return pl.concat(shifted, rechunk=True)

    return Batch(
        records=pl.concat([batch.records for batch in batches], rechunk=True),
        strings=renumbered([batch.strings for batch in batches]),
        columns=pl.DataFrame({name: _stacked([batch.columns[name] for batch in batches]) for name in options.columns}),
        unreadable=[entry for batch in batches for entry in batch.unreadable],
        scalars=renumbered([batch.scalars for batch in batches]),
        unscanned=[entry for batch in batches for entry in batch.unscanned],
        names=[name for batch in batches for name in batch.names],
        round_trips=[trip for batch in batches for trip in batch.round_trips],
        opaque=renumbered([batch.opaque for batch in batches]),
    )


def _stacked(columns: list[pl.Series]) -> pl.Series:
    """Return the columns end to end. Shards may disagree on the type: where none holds them all, it is text."""
    try:
        return pl.concat([column.to_frame() for column in columns], how="vertical_relaxed").to_series()
    except pl.exceptions.PolarsError:
        return pl.concat([spelt_as_text(column) for column in columns])
