"""Between Polars columns and the kernels' arrays, and from small frames to large ones."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from synthsieve_kernels.texts import Bytes, Ints, Texts, pack, padded, slices

Flags = NDArray[np.bool_]
Numbers = NDArray[np.integer[Any]]


def ints(column: pl.Series) -> Ints:
    """Return a writable copy, as kernels take it."""
    return np.array(column, np.int64)


def to_texts(column: pl.Series) -> Texts:
    """Return a column, which must hold no nulls, as kernels take it."""
    if column.is_empty():
        return pack([])
    array = column.rechunk().to_arrow(compat_level=pl.CompatLevel.newest()).cast(pa.large_string())  # frees the GIL
    _, offsets, data = array.buffers()
    bounds = np.frombuffer(offsets, np.int64)[array.offset : array.offset + len(array) + 1]
    return padded(np.frombuffer(data, np.uint8), bounds)


def to_column(texts: Texts) -> pl.Series:
    buffers = [None, pa.py_buffer(texts.offsets), pa.py_buffer(texts.data)]
    return pl.Series(pa.Array.from_buffers(pa.large_string(), len(texts.offsets) - 1, buffers))


def gathered(
    frames: Iterable[pl.DataFrame], size_of: Callable[[pl.DataFrame], int], least: int, *, rechunk: bool = False
) -> Iterator[pl.DataFrame]:
    """Yield the same rows, in frames that are of at least that size but for the last."""
    held, size = [], 0
    for frame in filter(len, frames):
        held.append(frame)
        if (size := size + size_of(frame)) >= least:
            yield pl.concat(held, rechunk=rechunk)
            held, size = [], 0
    if held:
        yield pl.concat(held, rechunk=rechunk)


def coded(array: pa.Array) -> tuple[Numbers, list[Any]]:
    """Return the distinct values of an array without nulls, and for each item which of them it is."""
    encoded = array.dictionary_encode()
    return encoded.indices.to_numpy(), encoded.dictionary.to_pylist()


def values_of(hits: pl.DataFrame, texts: pl.Series) -> list[str]:
    """Give the value of each hit, from `start` to `end` of its `text`.

    In Python, whose slices do not count their way from the start of a long text for every hit.
    """
    rows, starts, ends = (hits[name].to_list() for name in ("text", "start", "end"))
    distinct = list(dict.fromkeys(rows))
    whole = dict(zip(distinct, texts[np.array(distinct, np.int64)].to_list(), strict=True))
    return [whole[row][start:end] for row, start, end in zip(rows, starts, ends, strict=True)]


def spans_as_column(data: Bytes, starts: Ints, ends: Ints) -> pl.Series:
    """Return byte ranges of some text as a column. A range that starts within a character starts after it instead."""
    for _ in range(3):
        starts = starts + ((data[starts] & 0xC0 == 0x80) & (starts < ends))
    return to_column(slices(data, starts, ends))
