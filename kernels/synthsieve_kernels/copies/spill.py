"""Sorting more 64-bit words than fit in memory.

Words are dealt into PARTITIONS by the top byte of a hash. Each partition has a row of one buffer, and a full row goes
to a file. A partition is sorted alone, which for a small job happens within the processor's cache.
"""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.copies.seeds import Words
from synthsieve_kernels.jit import kernel
from synthsieve_kernels.machine import as_int, leading_zeros, prefetch
from synthsieve_kernels.texts import Ints

PARTITIONS = 256
LONGEST_ROW = 1 << 16  # words; the buffer is at most 128 MiB

_STRIDE = 256


class Slot(NamedTuple):
    """Where an array lies on a shelf."""

    at: int
    length: int
    dtype: np.dtype[Any]
    held: bool


class Shelf:
    """Arrays put aside: the first `held` bytes in memory, the rest in a private file that has no name."""

    def __init__(self, folder: Path | None, held: int = 0) -> None:
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        self._memory, self._end = np.empty(held, np.uint8), 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def put(self, array: NDArray[Any], over: Slot | None = None) -> Slot:
        """Store an array and return its slot. `over` is that of one which is no smaller and no longer needed."""
        if over is None:
            end = self._end + array.nbytes + -array.nbytes % 8
            over = Slot(self._end, len(array), array.dtype, end <= len(self._memory))
            self._end = end
        slot = over._replace(length=len(array))
        if slot.held:
            self.get(slot)[:] = array
        else:
            self._file.seek(slot.at)
            self._file.write(array.data)
        return slot

    def get(self, slot: Slot) -> NDArray[Any]:
        if slot.held:
            return np.frombuffer(self._memory, slot.dtype, slot.length, slot.at)
        return self._read(slot, np.empty(slot.length, slot.dtype))

    def _read(self, slot: Slot, out: NDArray[Any]) -> NDArray[Any]:
        self._file.seek(slot.at)
        self._file.readinto(out.data)
        return out


class Partitions(Shelf):
    def __init__(self, expected: int, folder: Path | None) -> None:
        super().__init__(folder)
        # An odd number of cache lines, or the rows' ends would all compete for one set.
        row = min(expected // PARTITIONS + 256, LONGEST_ROW) // 16 * 16 + 8
        self._rows, self._filled = np.empty((PARTITIONS, row), np.uint64), np.zeros(PARTITIONS, np.int64)
        self._shelved: list[list[Slot]] = [[] for _ in range(PARTITIONS)]

    def add(self, hashes: Words, words: Words) -> None:
        done = 0
        while (done := _deal(hashes, words, done, self._rows, self._filled)) < len(words):
            full = int(hashes[done]) >> 56
            self._shelved[full].append(self.put(self._rows[full]))
            self._filled[full] = 0

    def drain(self, least: int = 1) -> Iterator[Words]:
        """Yield each partition in turn, sorted. They are empty afterwards.

        Words may be left out whose top halves fewer than `least` have, and most are: that is cheaper than sorting them.
        """
        for row, filled, slots in zip(self._rows, self._filled, self._shelved, strict=True):
            words = row[:filled]
            if slots:
                words = np.empty(len(slots) * len(row) + filled, np.uint64)
                for number, slot in enumerate(slots):
                    self._read(slot, words[number * len(row) : (number + 1) * len(row)])
                words[len(slots) * len(row) :] = row[:filled]
                slots.clear()
            words = words[: _keep_crowded(words, least)] if least > 1 else words
            words.sort()
            yield words
        self._filled[:] = self._end = 0


@kernel
def _keep_crowded(words: Words, least: int) -> int:
    """Count the words in a table by their top halves. Move to the front those whose count reaches `least`."""
    mask = np.uint64((1 << 64 - leading_zeros(len(words) * (8 if least == 2 else 1) + 1)) - 1)
    counts, kept, half = np.zeros(mask + np.uint64(1), np.uint8), np.uint64(0), np.uint64(32)
    for word in words:
        counts[word >> half & mask] = min(counts[word >> half & mask] + 1, 255)
    for word in words:
        words[kept] = word
        kept += np.uint64(counts[word >> half & mask] >= least)
    return as_int(kept)


@kernel
def _deal(hashes: Words, words: Words, first: int, rows: Words, filled: Ints) -> int:
    """Deal the words from `first` on into their rows. Return the number of the first whose row is full."""
    width, flat = np.uint64(rows.shape[1]), rows.reshape(-1)
    places = np.empty(_STRIDE, np.uint64)
    for start in range(first, len(words), _STRIDE):
        next_hashes, next_words, count = hashes[start:], words[start:], min(_STRIDE, len(words) - start)
        # Places first, then the stores: see `seeds.list_flagged`.
        following = next_hashes[0] >> np.uint64(56)
        for i in range(count):
            row, following = following, next_hashes[np.uint64(min(i + 1, count - 1))] >> np.uint64(56)
            used = np.uint64(filled[row])
            if used == width:
                count = i
                break
            filled[row], places[i] = used + np.uint64(1), row * width + used
            prefetch(flat, row * width + used + np.uint64(8))
        for i in range(count):
            flat[places[i]] = next_words[i]
        if count < min(_STRIDE, len(words) - start):
            return as_int(start + count)
    return len(words)
