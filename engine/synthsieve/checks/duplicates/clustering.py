"""From the stored records to their clusters: first by digest, then band by band."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from synthsieve.checks.duplicates import linking
from synthsieve.checks.duplicates.frames import Frames, without
from synthsieve.checks.duplicates.options import Bands, DuplicatesOptions
from synthsieve.checks.duplicates.store import Store, sizes_of
from synthsieve.support.columns import Flags
from synthsieve_kernels.duplicates.clusters import FRAMED_SHARE, explain, link_equal
from synthsieve_kernels.duplicates.minhash import band_keys
from synthsieve_kernels.duplicates.shingles import Sets
from synthsieve_kernels.texts import Ints


class Clustering:
    """`compared` counts the candidate pairs that were verified, and `framed` the records that are largely frame."""

    def __init__(self, store: Store, linker: linking.Linker, options: DuplicatesOptions, bands: Bands) -> None:
        self._store, self._linker, self._forest = store, linker, linker.new_forest("clusters")
        for entries in linker.buckets([store.digests.view(np.uint32)[::2]], None):
            link_equal(entries, store.digests, self._forest)
        distinct = linker.those(self.stay_with_text)
        self.frames = Frames(store, distinct, options.ngram)
        self.framed = sum(self._rekeyed(records, bands) for records in store.slices(distinct) if self.frames.found)
        self._judge = linker.judge(options.threshold, store.sets, self.frames.own)
        self.compared = linker.link(store.bands, distinct, self._judge, self._forest)

    def stay_with_text(self, records: Ints) -> Flags:
        """Return which of these records have shingles, and are not known to repeat an earlier one."""
        return np.asarray((self._forest.parents[records] == records) & (sizes_of(self._store.sets, records) > 0))

    def duplicates(self) -> Iterator[pl.DataFrame]:
        """Yield each `record` but the first of its cluster: that `first`, the `other` that it is like, their `score`.

        `opens` is true for one record of each cluster.
        """
        store, counted = self._store, np.zeros(self._store.count, bool)
        for records in store.slices(self._linker.those(lambda records: self._forest.parents[records] != records)):
            pieces = []
            for at in range(0, len(records), linking.LINKED_AT_ONCE):
                some = records[at : at + linking.LINKED_AT_ONCE]
                pieces.append(np.empty((3, len(some))))
                explain(some, store.digests, self._judge, self._forest, pieces[-1])
                store.release()
            first, other, score = np.hstack(pieces)
            first, other = first.astype(np.int64), other.astype(np.int64)
            opens = pl.Series(first).is_first_distinct().to_numpy() & ~counted[first]
            counted[first] = True
            yield pl.DataFrame({"record": records, "first": first, "other": other, "score": score, "opens": opens})

    def _rekeyed(self, records: Ints, bands: Bands) -> int:
        """Give the framed among these records the bands of their own shingles, and return how many they are.

        With the bands of the whole, all records of one frame would be candidates for each other.
        """
        own, sizes = self.frames.own, sizes_of(self.frames.own, records)
        is_framed = sizes < (1 - FRAMED_SHARE) * sizes_of(self._store.sets, records)
        if len(chosen := records[is_framed & (sizes > 0)]):
            offsets = own.offsets[chosen[0] : chosen[-1] + 2]
            between = Sets(own.members[offsets[0] : offsets[-1]], offsets - offsets[0])
            is_other = ~np.isin(np.arange(chosen[0], chosen[-1] + 1), chosen)
            keys = band_keys(without(between, np.repeat(is_other, np.diff(offsets))), *bands)
            for band, of_band in zip(self._store.bands, keys, strict=True):
                band[chosen] = of_band[~is_other]
        return int(is_framed.sum())
