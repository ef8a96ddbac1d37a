"""The spilled records as flat arrays on disk, numbered in the corpus's order, so that any two can be compared."""

import mmap
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import DTypeLike, NDArray

from synthsieve.checks.duplicates.content import Content
from synthsieve.errors import SieveError
from synthsieve.support.columns import to_column, to_texts
from synthsieve_kernels.duplicates.shingles import Numbers, Sets
from synthsieve_kernels.texts import Ints, Texts, slices

MOST_RECORDS = 4_000_000_000
RESIDENT_BYTES = 256 << 20  # a smaller store may stay in memory


def spilled(records: pl.DataFrame, content: Content, keys: Numbers) -> pl.DataFrame:
    """Return a row for each record: its place and id, digest (`key`), `prompt`, `shingles`, and its bands."""
    shingles = pa.LargeListArray.from_arrays(content.sets.offsets, content.sets.members)
    columns = {"key": content.digests, "prompt": content.prompts, "shingles": pl.Series(shingles)}
    return records[content.records].hstack(pl.DataFrame(columns | {str(band): row for band, row in enumerate(keys)}))


class Store:
    """`files`, `rows`, `digests`, `prompts` and each of `bands` have an entry per record."""

    def __init__(self, frames: Iterable[pl.DataFrame], bands: int, folder: Path) -> None:
        self._folder, self._maps = folder, list[mmap.mmap]()
        self.count = self.largest = self._bytes = 0
        self._write(frames, bands)
        self.files, self.rows = self._mapped("file", np.uint32), self._mapped("row", np.int64)
        self.digests, self.prompts = self._mapped("key", np.uint64), self._mapped("prompt", np.uint64)
        self.bands = [self._mapped(str(band), np.uint32) for band in range(bands)]
        self.sets = Sets(self._mapped("shingles", np.uint32), self._mapped("shingles-ends", np.int64))
        self._ids = Texts(self._mapped("ids", np.uint8), self._mapped("ids-ends", np.int64))

    def ids(self, records: Ints) -> pl.Series:
        ids = to_column(slices(self._ids.data, self._ids.offsets[records], self._ids.offsets[records + 1]))
        return ids.replace("", None)

    def numbered(self, name: str) -> Numbers:
        """Return a new array on disk, in which each record has its own number."""
        with (self._folder / name).open("wb") as file:
            for first in range(0, self.count, 1 << 20):
                file.write(np.arange(first, min(first + (1 << 20), self.count), dtype=np.uint32).data)
        return self._mapped(name, np.uint32)

    def release(self) -> None:
        """Let go of the pages read so far. The system keeps them in its cache if it has room."""
        if self._bytes > RESIDENT_BYTES:
            for mapped in self._maps:
                mapped.madvise(mmap.MADV_DONTNEED)

    def _write(self, frames: Iterable[pl.DataFrame], bands: int) -> None:
        plain, totals = ["file", "row", "key", "prompt", *map(str, range(bands))], {"shingles": 0, "ids": 0}
        with ExitStack() as stack:
            names = [*plain, *totals, *(f"{name}-ends" for name in totals)]
            files = {name: stack.enter_context((self._folder / name).open("wb")) for name in names}
            for name in totals:
                files[f"{name}-ends"].write(bytes(8))
            for frame in frames:
                self.count += len(frame)
                if self.count > MOST_RECORDS:
                    raise SieveError(f"the duplicates check takes up to {MOST_RECORDS:,} records; split the corpus")
                for name in plain:
                    files[name].write(frame[name].to_numpy().data)
                sets = frame["shingles"].rechunk().to_arrow()
                ragged = {"shingles": (sets.values.to_numpy(), sets.offsets.to_numpy())}
                self.largest = max(self.largest, int(np.diff(ragged["shingles"][1]).max(initial=0)))
                for name, (values, offsets) in (ragged | {"ids": to_texts(frame["id"].fill_null(""))}).items():
                    files[name].write(values[offsets[0] : offsets[-1]].data)
                    files[f"{name}-ends"].write((offsets[1:] + (totals[name] - offsets[0])).data)
                    totals[name] += offsets[-1] - offsets[0]

    def _mapped(self, name: str, kind: DTypeLike) -> NDArray[Any]:
        with (self._folder / name).open("r+b") as file:
            if not file.seek(0, 2):
                return np.zeros(0, kind)
            self._maps.append(mmap.mmap(file.fileno(), 0))
        self._bytes += len(self._maps[-1])
        return np.frombuffer(self._maps[-1], kind)
