"""Building the seed table: find the repeats, then the common grams, then sort the seeds into their buckets.

Each stage reads the reference a strip at a time and sorts through `spill`. A partition of the seeds fills one range of
buckets, so the table comes out in order and need not be held.
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from synthsieve_kernels.copies.anchors import Anchors, skeleton_anchors
from synthsieve_kernels.copies.ladder import find_common
from synthsieve_kernels.copies.repeats import REPEAT, SURPLUS, find_repeats, mark_at
from synthsieve_kernels.copies.seeds import Numbers, Words
from synthsieve_kernels.copies.spill import PARTITIONS, Partitions
from synthsieve_kernels.copies.table import HEADER, LINE, MOST_POSTINGS, SUFFICIENT, SeedTable, code_of
from synthsieve_kernels.jit import kernel
from synthsieve_kernels.machine import as_int, store8
from synthsieve_kernels.texts import Bytes, Ints, Texts, text_at

_SEEDS_PER_BUCKET = 28  # with room for 60, hardly any bucket overflows
_SPARE_BUCKETS = 4096  # in a small table, rare seeds then seldom share a code and so stay sufficient
_MOST_BUCKETS = 1 << 24
_SHORT = 96  # a copy of a text this short may hold only one seed


def stream_table(
    whole: Texts, sizes: Ints, owners: Ints, write: Callable[[Bytes, Numbers], None], scratch: Path | None = None
) -> tuple[Words, Numbers]:
    """Give the buckets and the postings to `write`, a partition at a time.

    Return the filter of common keys, and the holders of `find_repeats`.
    """
    with Partitions(len(whole.data) // 2, scratch) as partitions:
        marks, holders = find_repeats(whole, sizes, owners, partitions)
        common, seeds = find_common(whole, marks, partitions, scratch)
        bucket_count = min(seeds // _SEEDS_PER_BUCKET + _SPARE_BUCKETS, _MOST_BUCKETS) // PARTITIONS
        for strip in skeleton_anchors(whole, common):
            entries = _pack_entries(strip, whole.offsets, sizes, marks, bucket_count)
            partitions.add(strip.keys, entries)
        count = 0
        for entries in partitions.drain():
            buckets, postings = np.zeros(bucket_count * LINE, np.uint8), np.empty(len(entries), np.uint32)
            kept = _lay_out(entries, count, buckets, postings)
            write(buckets, postings[:kept])
            count += kept
    write(np.empty(0, np.uint8), np.zeros(1, np.uint32))  # so that there is always a posting to read
    return common, holders


def build_table(whole: Texts, sizes: Ints) -> tuple[SeedTable, Numbers]:
    """Return the seed table and the holders of `stream_table`, held in memory."""
    written: list[tuple[Bytes, Numbers]] = []
    common, holders = stream_table(whole, sizes, np.arange(len(sizes)), lambda *arrays: written.append(arrays))
    return SeedTable(common, *map(np.concatenate, zip(*written, strict=True))), holders


@kernel
def _pack_entries(strip: Anchors, offsets: Ints, sizes: Ints, marks: Bytes, bucket_count: int) -> Words:
    """Return entries that sort by their code within its partition, then originals before repeats, then position.

    The lowest bit says that the text is short. The keys of the entries move to the front.
    """
    entries, count = np.empty(len(strip.keys), np.uint64), np.uint64(0)
    end = short = 0
    for i in range(len(entries)):
        key, place = strip.keys[i], as_int(strip.places[i])
        if place >= end:
            text = text_at(offsets, place)
            end, short = offsets[text + 1], as_int(sizes[text] <= _SHORT)
        first_code = as_int(key >> np.uint64(56)) * bucket_count << 8  # of the key's partition
        code, mark = code_of(key, bucket_count * PARTITIONS) - first_code, mark_at(marks, place)
        strip.keys[count], entries[count] = key, code << 33 | (mark & REPEAT) << 32 | place << 1 | short
        count += np.uint64(mark & SURPLUS == 0)
    return entries[:count]


@kernel
def _lay_out(entries: Words, before: int, buckets: Bytes, postings: Numbers) -> int:
    """Fill a partition's buckets and postings, and return the number of those. `before` postings came earlier."""
    count = first = filled = 0
    line = last = -1
    for i in range(len(entries)):
        entry = as_int(entries[i])
        code = entry >> 33
        first, last = first + (i - first) * (code != last), code
        if (code >> 8) * LINE != line:
            line, filled = (code >> 8) * LINE, HEADER
            store8(buckets, line, before + count)
        if i - first < MOST_POSTINGS and filled < LINE:
            posting = entry >> 1 & SUFFICIENT - 1
            if entry & 1 and (first + 2 >= len(entries) or as_int(entries[first + 2]) >> 32 != code << 1):
                posting |= SUFFICIENT  # it is very rare
            buckets[np.uint64(line + filled)], postings[np.uint64(count)] = code, posting
            count, filled = count + 1, filled + 1
    return count
