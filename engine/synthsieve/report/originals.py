"""Reading the files of a finished run again, and only if they are still the same."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import polars as pl

from synthsieve.corpus import Corpus, ReadOptions
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.unchanged import StoredFiles, Unavailable, refuse_changed

_BATCH_BYTES = 2 << 20
_WHOLE = 30_001  # code points of each value, where a whole record is shown: more than any `Extent` keeps


@contextmanager
def unchanged(facts: Mapping[str, Any], stored: StoredFiles) -> Iterator[DataFile]:
    """Open a file as a summary names it, and raise Unavailable after its use if it has changed."""
    if facts["location"] is None:
        raise Unavailable(f"{facts['name']} was not a file, so it cannot be read again; scan with --snippets")
    yield (file := stored.find(facts))
    refuse_changed(file, facts["sha256"])


def batches_of(file: DataFile, options: ReadOptions, rows: pl.Series | None = None) -> Iterator[Batch]:
    """Yield the file's batches. With `rows`, units that hold none of them may be left out."""
    corpus = Corpus([file], replace(options, columns=(), scalars=1))
    for unit in corpus.units:
        if rows is None or unit.rows is None or rows.is_between(unit.rows.start, unit.rows.stop - 1).any():
            yield from corpus.read(unit, _BATCH_BYTES)


def values_of(batch: Batch, records: pl.Series) -> pl.DataFrame:
    """Return `record`, `field` and `text` of these records. With no field, that is the whole record, a value a line."""
    values = pl.concat((batch.strings, batch.scalars)).select("record", "field", "text")
    values = values.filter(pl.col("record").is_in(records.implode()), pl.col("text") != "")
    order = pl.col("field").str.to_lowercase().str.replace(r"\[.*", "")  # so that two rows line up; turns keep theirs
    lines = (
        (pl.col("field") + ": " + pl.col("text").str.head(_WHOLE)).sort_by(order, maintain_order=True).str.join("\n")
    )
    wholes = values.group_by("record").agg(text=lines).select("record", pl.lit(None, pl.String).alias("field"), "text")
    return pl.concat((values, wholes))
