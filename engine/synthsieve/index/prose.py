"""Writing the part of an index that all checks share, a segment at a time."""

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

_RUN_BYTES = 1 << 20
_SOURCES = pl.Schema({"reference_id": pl.String, "reference_field": pl.String})


def prose_of(segment: Segment) -> pl.DataFrame:
    """The cells that are prose, with the columns of `Reference.sources`."""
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
        runs = prose["size"].cast(pl.Int64).cum_sum() // _RUN_BYTES
        for run in prose.select("text", "plain").with_columns(run=runs).partition_by("run"):
            ours, plain = to_texts(run["text"]), to_texts(run["plain"])
            marks = find_landmarks(ours, plain, np.arange(len(run)), folding())
            raw_shift, plain_shift = raw_end - PADDING, plain_end - PADDING
            raw(data=ours.data[PADDING:-PADDING], offsets=ours.offsets[1:] + raw_shift)
            normalised(data=plain.data[PADDING:-PADDING], offsets=plain.offsets[1:] + plain_shift)
            landmarks(normalised=marks.normalised[:-1] + plain_shift, raw=marks.raw + raw_shift, points=marks.points)
            raw_end, plain_end = ours.offsets[-1] + raw_shift, plain.offsets[-1] + plain_shift
        return segment.first_text + len(prose)

    with ExitStack() as stack:
        names = ("raw", "normalised", "landmarks")
        raw, normalised, landmarks = (stack.enter_context(growing_arrays(folder / name)) for name in names)
        schema = _SOURCES.to_frame().to_arrow().schema
        sources = stack.enter_context(pq.ParquetWriter(folder / "sources.parquet", schema, compression="zstd"))
        for texts in (raw, normalised):
            texts(data=padding, offsets=np.array([PADDING], np.int64))
        yield add
        for texts in (raw, normalised):
            texts(data=padding)
        landmarks(normalised=np.array([plain_end + PADDING], np.int64), raw=none, points=none)
    sharing = build_sharing(Reference(folder).normalised, pl.concat(identities), folder)
    save_arrays(folder / "sharing", **sharing._asdict())
