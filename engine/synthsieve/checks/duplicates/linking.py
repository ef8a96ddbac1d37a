"""Joining records that agree in a key, or in a band of keys, if they prove to be alike."""

from collections.abc import Callable, Iterator
from itertools import product

import numpy as np
from numpy.typing import NDArray

from synthsieve.checks.duplicates.store import Store
from synthsieve.support.columns import Flags
from synthsieve.support.threads import map_ahead
from synthsieve_kernels.bleu.tokens import Hashes
from synthsieve_kernels.duplicates.clusters import HUBS, Buckets, Compared, Forest, Judge, link_alike
from synthsieve_kernels.duplicates.shingles import Numbers, Sets, new_table
from synthsieve_kernels.texts import Ints

Bits = NDArray[np.uint8]  # one for each record

SORTED_AT_ONCE = 1 << 23  # keys; more are taken a range of values at a time
READ_AT_ONCE = 1 << 18
LINKED_AT_ONCE = 1 << 13  # between two releases of the store's pages
_SORTING_THREADS = 4
_HALF = np.uint64(32)


class Linker:
    def __init__(self, store: Store, threads: int) -> None:
        self._store, self._firsts = store, range(0, store.count, READ_AT_ONCE)
        self._ranges = -(-store.count // SORTED_AT_ONCE)
        self._threads = min(threads, _SORTING_THREADS) if store.count > LINKED_AT_ONCE else 1

    def new_forest(self, name: str) -> Forest:
        return Forest(self._store.numbered(f"{name}-parents"), self._store.numbered(f"{name}-partners"))

    def judge(self, threshold: float, whole: Sets, own: Sets) -> Judge:
        def compared(sets: Sets) -> Compared:
            return Compared(sets, np.append(new_table(self._store.largest), np.uint64(0)))

        return Judge(float(threshold), compared(whole), compared(own))

    def those(self, test: Callable[[Ints], Flags]) -> Bits:
        """Return which records pass the test, which takes the numbers of some."""
        pieces = []
        for first in self._firsts:
            pieces.append(np.packbits(test(np.arange(first, min(first + READ_AT_ONCE, self._store.count)))))
            self._store.release()
        return np.concatenate(pieces)

    def link(self, bands: list[Numbers], chosen: Bits, judge: Judge, forest: Forest) -> int:
        """Join the chosen records that agree in a band and are alike. Return how many pairs were compared."""
        compared = 0
        for entries in self.buckets(bands, chosen):
            buckets = Buckets(entries, np.empty(len(entries), np.uint32), np.zeros((HUBS, 2), np.int64))
            for first in range(0, len(entries), LINKED_AT_ONCE):
                compared += link_alike(buckets, first, min(first + LINKED_AT_ONCE, len(entries)), judge, forest)
                self._store.release()
        return compared

    def buckets(self, columns: list[Numbers], chosen: Bits | None) -> Iterator[Hashes]:
        """Yield each column's `key << 32 | record`, sorted, where the key is shared."""

        def shared(job: tuple[Numbers, int]) -> Hashes:
            column, number = job
            low, high = ((step << 32) // self._ranges for step in (number, number + 1))
            pieces = []
            for first in self._firsts:
                keys = column[first : first + READ_AT_ONCE]
                wanted = keys - np.uint32(low) <= high - 1 - low
                if chosen is not None:
                    wanted &= np.unpackbits(chosen[first // 8 :], count=len(keys)).view(bool)
                records = np.flatnonzero(wanted)
                pieces.append(keys[records].astype(np.uint64) << _HALF | (records + first).view(np.uint64))
                self._store.release()
            entries = np.concatenate(pieces)
            del pieces
            entries.sort()
            halves, repeats = entries.view(np.uint32)[1::2], np.zeros(len(entries) + 1, bool)
            repeats[1:-1] = halves[1:] == halves[:-1]
            return entries[repeats[1:] | repeats[:-1]]

        return map_ahead(shared, product(columns, range(self._ranges)), self._threads)
