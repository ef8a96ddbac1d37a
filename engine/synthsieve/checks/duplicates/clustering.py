"""From the stored records to their clusters: first by digest, then band by band."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import polars as pl

from synthsieve.checks.duplicates.store import Store
from synthsieve.support.threads import map_ahead
from synthsieve_kernels.bleu.tokens import Hashes
from synthsieve_kernels.duplicates.clusters import HUBS, Buckets, Forest, Judge, explain, link_alike, link_equal
from synthsieve_kernels.duplicates.shingles import Numbers, new_table

SORTED_AT_ONCE = 1 << 23  # keys; more are taken a range of values at a time
READ_AT_ONCE = 1 << 18
_LINKED_AT_ONCE = 1 << 13  # between two releases of the store's pages
_SORTING_THREADS = 4
_HALF = np.uint64(32)


class Clustering:
    """`compared` counts the candidate pairs whose Jaccard similarity was worked out."""

    def __init__(self, store: Store, threshold: float, threads: int) -> None:
        self._store, self.compared = store, 0
        self._forest = Forest(store.numbered("parents"), store.numbered("partners"))
        self._judge = Judge(float(threshold), np.append(new_table(store.largest), np.uint64(0)))
        self._ranges = -(-store.count // SORTED_AT_ONCE)
        self._threads = min(threads, _SORTING_THREADS) if store.count > _LINKED_AT_ONCE else 1
        for entries in self._buckets([store.digests.view(np.uint32)[::2]], None):
            link_equal(entries, store.digests, self._forest)
        open_to_match = np.concatenate([np.packbits(self._unmatched(first)) for first in self._firsts()])
        for entries in self._buckets(store.bands, open_to_match):
            self._link(entries)

    def duplicates(self) -> Iterator[pl.DataFrame]:
        """Yield each `record` but the first of its cluster: that `first`, the `other` that it is like, their `score`.

        `opens` is true for one record of each cluster.
        """
        store, counted = self._store, np.zeros(self._store.count, bool)
        for start in self._firsts():
            parents = self._forest.parents[start : start + READ_AT_ONCE]
            records = start + np.flatnonzero(parents != np.arange(start, start + len(parents)))
            pieces = []
            for at in range(0, len(records), _LINKED_AT_ONCE):
                some = records[at : at + _LINKED_AT_ONCE]
                pieces.append(np.empty((3, len(some))))
                explain(some, store.sets, store.digests, self._judge, self._forest, pieces[-1])
                store.release()
            if pieces:
                found = np.hstack(pieces)
                first, other = found[:2].astype(np.int64)
                opens = pl.Series(first).is_first_distinct().to_numpy() & ~counted[first]
                counted[first] = True
                yield pl.DataFrame(
                    {"record": records, "first": first, "other": other, "score": found[2], "opens": opens}
                )

    def _firsts(self) -> range:
        return range(0, self._store.count, READ_AT_ONCE)

    def _unmatched(self, first: int) -> np.ndarray:
        """Return the records that have shingles, and are no exact copies."""
        parents = self._forest.parents[first : first + READ_AT_ONCE]
        sizes = np.diff(self._store.sets.offsets[first : first + READ_AT_ONCE + 1])
        self._store.release()
        return np.asarray((parents == np.arange(first, first + len(parents))) & (sizes > 0))

    def _buckets(self, columns: list[Numbers], chosen: np.ndarray | None) -> Iterator[Hashes]:
        """Yield each column's `key << 32 | record`, sorted, where the key is shared.

        `chosen` has a bit for each record.
        """

        def shared(job: tuple[Numbers, int]) -> Hashes:
            column, number = job
            low, high = ((step << 32) // self._ranges for step in (number, number + 1))
            pieces = []
            for first in self._firsts():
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

    def _link(self, entries: Hashes) -> None:
        buckets = Buckets(entries, np.empty(len(entries), np.uint32), np.zeros((HUBS, 2), np.int64))
        for first in range(0, len(entries), _LINKED_AT_ONCE):
            after = min(first + _LINKED_AT_ONCE, len(entries))
            self.compared += link_alike(buckets, first, after, self._store.sets, self._judge, self._forest)
            self._store.release()
