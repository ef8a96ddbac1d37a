"""The spilled records as flat arrays on disk, numbered in the corpus's order, so that any two can be compared."""

import mmap
from collections.abc import Iterable, Iterator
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
SLICE_RECORDS, _SLICE_SHINGLES = 1 << 16, 1 << 19  # that are worked on at once

_PLAIN = ("file", "row", "key", "prompt", "media")


def spilled(records: pl.DataFrame, content: Content, keys: Numbers, *, with_text: bool) -> pl.DataFrame:
    """Return a row for each record: its place and id, its digest as `key`, its bands, and the rest of its content."""
    shingles = pa.LargeListArray.from_arrays(content.sets.offsets, content.sets.members)
    columns = {"key": content.digests, "prompt": content.prompts, "media": content.media, "shingles": shingles}
    rows = records[content.records].hstack(pl.DataFrame(columns | {str(band): row for band, row in enumerate(keys)}))
    return rows.with_columns(text=content.texts() if with_text else pl.lit(""))


class _RaggedFiles(ExitStack):
    """Writes values of varying number for each record, as the two arrays of `Sets` and `Texts`."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._values = self.enter_context(path.open("wb"))
        self._ends = self.enter_context(path.with_name(f"{path.name}-ends").open("wb"))
        self._ends.write(bytes(8))
        self._written = 0

    def append(self, values: NDArray[Any], offsets: Ints) -> None:
        self._values.write(values[offsets[0] : offsets[-1]].data)
        self._ends.write((offsets[1:] + (self._written - offsets[0])).data)
        self._written += offsets[-1] - offsets[0]


class Store:
    """`files`, `rows`, `digests`, `prompts`, `media` and each of `bands` have an entry per record."""

    def __init__(self, frames: Iterable[pl.DataFrame], bands: int, folder: Path) -> None:
        self._folder, self._maps = folder, list[mmap.mmap]()
        self.count = self._bytes = 0
        self.largest = 0  # the most members that any set here has
        self._write(frames, bands)
        self.files, self.rows = self._mapped("file", np.uint32), self._mapped("row", np.int64)
        self.digests, self.prompts = self._mapped("key", np.uint64), self._mapped("prompt", np.uint64)
        self.media = self._mapped("media", np.uint32)
        self.bands = [self._mapped(str(band), np.uint32) for band in range(bands)]
        self.sets = Sets(*self._ragged("shingles", np.uint32))
        self._ids, self._texts = (Texts(*self._ragged(name, np.uint8)) for name in ("id", "text"))

    def ids(self, records: Ints) -> pl.Series:
        return to_column(_picked(self._ids, records)).replace("", None)

    def texts(self, records: Ints) -> Texts:
        return _picked(self._texts, records)

    def sets_from(self, first: int, after: int) -> Sets:
        """Return the shingles of a range of records."""
        offsets = self.sets.offsets[first : after + 1]
        return Sets(self.sets.members[offsets[0] : offsets[-1]], offsets - offsets[0])

    def slices(self, chosen: NDArray[np.uint8] | None = None) -> Iterator[Ints]:
        """Yield the records' numbers in order, a few at a time. `chosen` has a bit for each record."""
        first, offsets = 0, self.sets.offsets
        while first < self.count:
            ends = offsets[first + 1 : first + 1 + SLICE_RECORDS]
            records = np.arange(first, first + max(1, np.searchsorted(ends, offsets[first] + _SLICE_SHINGLES)))
            first += len(records)
            if chosen is not None:
                records = records[are_set(chosen, records)]
            if len(records):
                yield records
            self.release()

    def write_sets(self, name: str, parts: Iterable[Sets]) -> Sets:
        """Return these sets, of all the records in order, as arrays on disk."""
        with _RaggedFiles(self._folder / name) as files:
            for sets in parts:
                files.append(*sets)
                self.largest = max(self.largest, int(np.diff(sets.offsets).max(initial=0)))
        return Sets(*self._ragged(name, np.uint32))

    def zeros(self, name: str, kind: DTypeLike, length: int) -> NDArray[Any]:
        """Return a new array on disk."""
        with (self._folder / name).open("wb") as file:  # written out, as a full disk cannot be reported later
            left = length * np.dtype(kind).itemsize
            while left:
                left -= file.write(bytes(min(left, 1 << 22)))
        return self._mapped(name, kind)

    def numbered(self, name: str) -> Numbers:
        """Return a new array on disk, in which each record has its own number."""
        numbers = self.zeros(name, np.uint32, self.count)
        for records in self.slices():
            numbers[records] = records
        return numbers

    def release(self) -> None:
        """Let go of the pages read so far. The system keeps them in its cache if it has room."""
        if self._bytes > RESIDENT_BYTES:
            for mapped in self._maps:
                mapped.madvise(mmap.MADV_DONTNEED)

    def _write(self, frames: Iterable[pl.DataFrame], bands: int) -> None:
        with ExitStack() as stack:
            names = (*_PLAIN, *map(str, range(bands)))
            plain = {name: stack.enter_context((self._folder / name).open("wb")) for name in names}
            ragged = {
                name: stack.enter_context(_RaggedFiles(self._folder / name)) for name in ("shingles", "id", "text")
            }
            for frame in frames:
                self.count += len(frame)
                if self.count > MOST_RECORDS:
                    raise SieveError(f"the duplicates check takes up to {MOST_RECORDS:,} records; split the corpus")
                for name, file in plain.items():
                    file.write(frame[name].to_numpy().data)
                sets = frame["shingles"].rechunk().to_arrow()
                ragged["shingles"].append(sets.values.to_numpy(), sets.offsets.to_numpy())
                self.largest = max(self.largest, int(np.diff(sets.offsets.to_numpy()).max(initial=0)))
                for name in ("id", "text"):
                    ragged[name].append(*to_texts(frame[name].fill_null("")))

    def _ragged(self, name: str, kind: DTypeLike) -> tuple[NDArray[Any], Ints]:
        return self._mapped(name, kind), self._mapped(f"{name}-ends", np.int64)

    def _mapped(self, name: str, kind: DTypeLike) -> NDArray[Any]:
        with (self._folder / name).open("r+b") as file:
            if not file.seek(0, 2):
                return np.zeros(0, kind)
            self._maps.append(mmap.mmap(file.fileno(), 0))
        self._bytes += len(self._maps[-1])
        return np.frombuffer(self._maps[-1], kind)


def are_set(bits: NDArray[np.uint8], records: Ints) -> NDArray[np.bool_]:
    """Return these records' bits, of an array from `np.packbits`."""
    return np.asarray(bits[records >> 3] << (records & 7).astype(np.uint8) >= 0x80)


def sizes_of(sets: Sets, records: Ints) -> Ints:
    return sets.offsets[records + 1] - sets.offsets[records]


def _picked(texts: Texts, records: Ints) -> Texts:
    return slices(texts.data, texts.offsets[records], texts.offsets[records + 1])
