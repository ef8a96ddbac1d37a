"""The other readings of a reference's disguised cells, which are indexed beside them."""

import numpy as np
import polars as pl

from synthsieve.index.shapes import LEAST_BYTES
from synthsieve.reading.disguises import Disguises
from synthsieve.reading.folding import fold
from synthsieve.support.columns import ints, to_column, to_texts
from synthsieve_kernels.copies.rule import text_sizes

IS_STORED = pl.col("read_from").is_null()

_BATCH_BYTES = 4 << 20  # of text that is read at once


def with_readings(cells: pl.DataFrame) -> pl.DataFrame:
    """Return the cells, each followed by its readings. The cells need `text`, `plain` and `size`.

    A reading has its own `text` and `plain`, and all else of its cell. `read_from` is the code point of the cell at
    which it starts, and null for a cell itself. `is_whole` is false for a reading of a part. That keeps the cell's
    `size`, since a part of a long text is no short text.
    """
    cells = cells.with_columns(read_from=pl.lit(None, pl.Int64), is_whole=True)
    batch_numbers = ints(cells["size"]).cumsum() // _BATCH_BYTES
    firsts = np.flatnonzero(np.diff(batch_numbers, prepend=-1)).tolist()
    found = [_readings_of(cells, first, after) for first, after in zip(firsts, [*firsts[1:], len(cells)], strict=False)]
    if not any(map(len, found)):
        return cells
    readings = pl.concat(found)
    order = np.argsort(np.append(np.arange(len(cells)), readings["cell"]), kind="stable")
    return pl.concat((cells, readings.drop("cell")))[order]


def _readings_of(cells: pl.DataFrame, first: int, after: int) -> pl.DataFrame:
    """Return the readings of cells[first:after], with the row of each one's `cell`."""
    readings = Disguises(to_texts(cells["text"][first:after])).readings
    plain, rows, is_whole = fold(readings.texts), readings.of_text + first, readings.whole.astype(np.bool_)
    sizes, of_cells = text_sizes(plain), cells[rows]
    read = of_cells.with_columns(
        text=to_column(readings.texts),
        plain=to_column(plain),
        size=pl.Series(np.where(is_whole, sizes, of_cells["size"])).cast(cells["size"].dtype),
        read_from=readings.firsts,
        is_whole=is_whole,
        cell=rows,
    )
    return read.filter(sizes >= LEAST_BYTES, pl.col("plain") != of_cells["plain"])
