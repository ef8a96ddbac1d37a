"""Writing the files of an index that all checks share, a segment at a time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from synthsieve.index.arrays import growing_arrays, save_arrays
from synthsieve.index.reference import Reference, Segment
from synthsieve.index.roles import PROSE
from synthsieve.index.sharing import build_sharing, text_identities
from synthsieve.support.columns import ints, to_texts
from synthsieve_kernels.copies.landmarks import find_landmarks
from synthsieve_kernels.normalise import folding
from synthsieve_kernels.texts import PADDING

_BATCH_BYTES = 1 << 20  # of text that is written at once
_SOURCES = pl.Schema({"reference_id": pl.String, "reference_field": pl.String})


def prose_of(segment: Segment) -> pl.DataFrame:
    """Return the cells that are prose, with the columns of `Reference.sources`."""
    prose = segment.cells.filter(pl.col("use") == PROSE)
    return prose.with_columns(reference_id=segment.ids.gather(prose["record"]), reference_field="path")


@contextmanager
def prose_writer(folder: Path) -> Iterator[Callable[[Segment], int]]:
    """Give `add(segment)`, which returns the number of texts so far."""
    padding, none, identities = np.zeros(PADDING, np.uint8), np.empty(0, np.int64), []
    raw_end = plain_end = PADDING

    def add(segment: Segment) -> int:
        nonlocal raw_end, plain_end
        prose = prose_of(segment)
        identities.append(text_identities(segment.cells))
        sources.write_table(prose.select(_SOURCES.names()).rechunk().to_arrow())
        normalised(sizes=ints(prose["size"]))
        batch_numbers = prose["size"].cast(pl.Int64).cum_sum() // _BATCH_BYTES
        for batch in prose.select("text", "plain").with_columns(batch=batch_numbers).partition_by("batch"):
            texts, plain = to_texts(batch["text"]), to_texts(batch["plain"])
            marks = find_landmarks(texts, plain, np.arange(len(batch)), folding())
            raw_shift, plain_shift = raw_end - PADDING, plain_end - PADDING
            raw(data=texts.data[PADDING:-PADDING], offsets=texts.offsets[1:] + raw_shift)
            normalised(data=plain.data[PADDING:-PADDING], offsets=plain.offsets[1:] + plain_shift)
            landmarks(normalised=marks.normalised[:-1] + plain_shift, raw=marks.raw + raw_shift, points=marks.points)
            raw_end, plain_end = texts.offsets[-1] + raw_shift, plain.offsets[-1] + plain_shift
        return segment.first_text + len(prose)

    with ExitStack() as stack:
        names = ("raw", "normalised", "landmarks")
        raw, normalised, landmarks = (stack.enter_context(growing_arrays(folder / name)) for name in names)
        schema = _SOURCES.to_frame().to_arrow().schema
        sources = stack.enter_context(pq.ParquetWriter(folder / "sources.parquet", schema, compression="zstd"))
        for append in (raw, normalised):
            append(data=padding, offsets=np.array([PADDING], np.int64))
        yield add
        for append in (raw, normalised):
            append(data=padding)
        landmarks(normalised=np.array([plain_end + PADDING], np.int64), raw=none, points=none)
    sharing = build_sharing(Reference(folder).normalised, pl.concat(identities), folder)
    save_arrays(folder / "sharing", **sharing._asdict())
