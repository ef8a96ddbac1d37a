"""The reference's seeds, laid out for lookup.

The top half of a key gives its *code*: a bucket number, then a tag from 1 to 255. A bucket is one cache line: the
number of its first posting in 4 bytes, then a tag for each of its postings in rising order, then zeros. So one
read and one wide comparison find a code's postings, side by side.
"""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.copies.columns import REFERENCE_BITS
from synthsieve_kernels.copies.seeds import Numbers, Words, filter_place
from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import as_int
from synthsieve_kernels.texts import Bytes, Ints

LINE = 64  # bytes of a bucket
HEADER = 4  # bytes before its tags
MOST_POSTINGS = 8  # that are kept for one code
SUFFICIENT = 1 << 31  # set in a posting that makes a candidate with no second vote
POSITION = SUFFICIENT - 1
MOST_BYTES = (1 << 31) - (1 << 20)  # of text, so that every position fits in a posting
CONTEXT = 64  # about how far the longest key reaches in the whole text
HOLDERS_BLOCK = 32  # bytes of the reference for each count of the texts that hold them

_GROUP = 512  # binary searches that advance together


class SeedTable(NamedTuple):
    common: Words  # a Bloom filter of the keys that must grow
    buckets: Bytes
    postings: Numbers  # positions in the reference


@inlined
def code_of(key: np.uint64, buckets: int) -> int:
    code = as_int((key >> np.uint64(32)) * np.uint64(buckets) >> np.uint64(24))
    return code + (code & 255 == 0)


@step
def find_sources(offsets: Ints, positions: Ints, sources: Ints) -> None:
    """Write the text that holds each position to `sources`, which must hold zeros. A packed candidate will do too.

    This is `text_at` for many positions in step, so that their reads overlap.
    """
    for group in range(0, len(positions), _GROUP):
        found, wanted, count = sources[group : group + _GROUP], positions[group:], len(offsets) - 1
        while count > 1:
            half = count >> 1
            for turn in range(len(found)):
                found[turn] += half & ~((wanted[turn] & REFERENCE_BITS) - offsets[np.uint64(found[turn] + half)] >> 63)
            count -= half


def bloom(key_sets: list[Words], keys_per_word: int = 5) -> Words:
    """Return a Bloom filter of all the keys, for `is_common`."""
    words = np.zeros(sum(map(len, key_sets)) // keys_per_word + 512, np.uint64)
    for keys in key_sets:
        _add_to_filter(words, keys)
    return words


@kernel
def _add_to_filter(words: Words, keys: Words) -> None:
    for key in keys:
        word, bits = filter_place(len(words), key)
        words[word] |= bits
