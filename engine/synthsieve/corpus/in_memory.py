"""Batches of the texts and records that a program holds, made with no file between."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
import polars as pl

from synthsieve.corpus import ReadOptions
from synthsieve.corpus.batch import STRINGS, Batch
from synthsieve.corpus.chunks import JsonChunk
from synthsieve.corpus.content.assemble import assemble
from synthsieve.corpus.content.convert import PlacedChunk
from synthsieve.corpus.content.embedded import unescaped
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.records import as_json
from synthsieve.corpus.options import MAX_RECORD_BYTES

_RECORDS = DataFile("<records>", None, 0, "json")
_KEPT_SIZES = 16
_NO_SCALARS = STRINGS.to_frame()


class RecordReader:
    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self._one = self._batch_of_records(["text"])
        self._frames = lru_cache(_KEPT_SIZES)(partial(_repeated, self._one))  # a loop's batches have a few sizes

    def batch_of(self, records: list[Any]) -> Batch:
        return self._batch_of_texts(records) or self._batch_of_records(records)

    def _batch_of_texts(self, texts: list[Any]) -> Batch | None:
        """Return what the reader would make of them, in a tenth of its time, or None if any needs its care."""
        if self._options.columns or not all(
            type(text) is str and 0 < 4 * len(text) < MAX_RECORD_BYTES for text in texts
        ):
            return None
        try:
            column = pl.Series("text", texts, pl.String)
        except UnicodeEncodeError:
            return None
        column = unescaped(column) if any("\\" in text for text in texts) else column
        records, strings = self._frames(len(texts))
        strings = strings.clone()
        strings.replace_column(strings.get_column_index("text"), column)
        return Batch(records, strings, self._one.columns, scalars=_NO_SCALARS)

    def _batch_of_records(self, records: list[Any]) -> Batch:
        lines = [*map(as_json, records)]
        ends = np.cumsum([len(line) for line in lines], dtype=np.int64)
        data = np.frombuffer(bytearray().join(lines), np.uint8)
        chunk = JsonChunk(data, np.append(0, ends[:-1]), ends, np.arange(1, len(lines) + 1))
        return assemble([PlacedChunk(chunk, _RECORDS)], self._options)


def _repeated(one: Batch, count: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the records and strings of a batch of that many texts."""
    rows = pl.int_range(count, eager=True)
    records, strings = (frame.select(pl.all().gather(0 * rows)) for frame in (one.records, one.strings))
    return records.with_columns(row=rows), strings.with_columns(record=rows.cast(pl.UInt32))
