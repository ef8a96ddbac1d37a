"""Writing the files of an index that all checks share, a segment at a time."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from synthsieve.errors import SieveError
from synthsieve.index.arrays import growing_arrays
from synthsieve.index.readings import IS_STORED
from synthsieve.index.reference import Reference, Segment
from synthsieve.index.roles import PROSE
from synthsieve.index.sharing import save_sharing
from synthsieve.reading.folding import folding
from synthsieve.support.columns import ints, to_texts
from synthsieve_kernels.copies.landmarks import find_landmarks
from synthsieve_kernels.copies.table import MOST_BYTES
from synthsieve_kernels.texts import PADDING

_BATCH_BYTES = 1 << 20  # of text that is written at once
_SOURCES = pl.Schema({"reference_id": pl.String, "reference_field": pl.String, "reference_record": pl.Int64})


class TooLargeError(SieveError):
    def __init__(self) -> None:
        super().__init__(
            "with the readings of its markup and escapes, the reference is over the limit of 2 GiB for one index; "
            "index it in parts, and give scan an --index for each"
        )


def prose_of(segment: Segment) -> pl.DataFrame:
    """Return the cells that are prose, with the columns of `Reference.sources`."""
    prose = segment.cells.filter(pl.col("use") == PROSE)
    return prose.with_columns(
        reference_id=segment.ids.gather(prose["record"]),
        reference_field="path",
        reference_record=pl.col("record").cast(pl.Int64) + segment.first_record,
    )


@contextmanager
def prose_writer(folder: Path) -> Iterator[Callable[[pl.DataFrame, pl.DataFrame], int]]:
    """Give `add(prose, identities)`, which returns the number of texts so far.

    Its arguments are as `prose_of` and `text_identities` give them.
    """
    padding, none, identities = np.zeros(PADDING, np.uint8), np.empty(0, np.int64), []
    raw_end = plain_end = PADDING
    count = 0

    def add(prose: pl.DataFrame, own_identities: pl.DataFrame) -> int:
        nonlocal raw_end, plain_end, count
        if plain_end + int(ints(prose["plain"].str.len_bytes()).sum()) > MOST_BYTES + PADDING:
            raise TooLargeError
        identities.append(own_identities)
        owners = prose.select(pl.when(IS_STORED).then(pl.int_range(pl.len())).forward_fill()).to_series()
        readings(owners=ints(owners) + count, read_from=ints(prose["read_from"].fill_null(0)))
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
        count += len(prose)
        return count

    with ExitStack() as stack:
        names = ("raw", "normalised", "landmarks", "readings")
        raw, normalised, landmarks, readings = (stack.enter_context(growing_arrays(folder / name)) for name in names)
        schema = _SOURCES.to_frame().to_arrow().schema
        sources = stack.enter_context(pq.ParquetWriter(folder / "sources.parquet", schema, compression="zstd"))
        for append in (raw, normalised):
            append(data=padding, offsets=np.array([PADDING], np.int64))
        yield add
        for append in (raw, normalised):
            append(data=padding)
        landmarks(normalised=np.array([plain_end + PADDING], np.int64), raw=none, points=none)
    save_sharing(Reference(folder), pl.concat(identities), folder / "sharing")
