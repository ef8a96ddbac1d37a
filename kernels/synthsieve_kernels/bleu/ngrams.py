"""Clipped n-gram counts of every text against all the others, in linear time.

A text's count of an n-gram is clipped to the highest count in any other text. So only the text with the highest
count of all loses anything, namely its lead over the second highest, and a text's matches are its n-grams less
its losses.

One table of all n-grams would miss the cache at every step. Instead each piece of the corpus sorts its n-grams
into buckets by hash, and each bucket is then counted, across the pieces, in a table that fits the cache. A large
corpus goes a range of buckets at a time, to save memory.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.bleu.tokens import Hashes, Tokens, tokenise
from synthsieve_kernels.jit import inlined, kernel
from synthsieve_kernels.machine import leading_zeros, prefetch
from synthsieve_kernels.texts import Ints, Texts

Mapper = Callable[[Callable[[int], Any], Iterable[int]], Iterable[Any]]  # `map`, or a thread pool's
Int32s = NDArray[np.int32]

ORDERS = 4
GRAM_STEP = np.uint64(0xDA942042E4DD58B5)  # an n-gram's key is the sum of token[k] * GRAM_STEP ** k

_BUCKET_SIZE = 1 << 13
_MOST_BUCKET_BITS = 12  # more would leave each piece too few n-grams in a bucket
_PASS_SIZE = 1 << 25
_MOST_PASSES = 4  # each pass reads all tokens, so that more would cost time and save little

_LAST, _RUN, _HOLDER, _BEST, _SECOND = range(5)  # a tally: the last text seen and its count, then the top two


class Counts(NamedTuple):
    """lengths[text] in tokens, and losses[n - 1, text]: how many of its n-grams find no match."""

    lengths: Ints
    losses: Int32s


class _Buckets(NamedTuple):
    """N-grams and their texts. Those of piece p in bucket b stand from bounds[p, b] to bounds[p, b + 1]."""

    keys: Hashes
    owners: Int32s
    bounds: Ints


class _Table(NamedTuple):
    """`slots` leads from a key to its row of `keys` and `tallies`; 0 is free. All zero between buckets."""

    slots: NDArray[np.uint32]
    keys: Hashes
    tallies: Int32s


def count_ngrams(pieces: Sequence[Texts], batches: Ints, each: Mapper = map, threads: int = 1) -> Counts:
    """`pieces` hold the normalised texts, best a megabyte or two each; `batches` has each text's batch number."""
    firsts = np.cumsum([0, *(len(piece.offsets) - 1 for piece in pieces)])
    tokens = list(each(lambda p: tokenise(pieces[p], batches[firsts[p] : firsts[p + 1]]), range(len(pieces))))
    lengths = np.concatenate([np.diff(piece.offsets) for piece in tokens])
    total = int(lengths.sum())
    workers = max(1, min(threads, total // len(lengths)))  # each has a counter per text
    counter = _Counter(tokens, firsts, total, each, workers)
    return Counts(lengths, np.stack([counter.losses(order) for order in range(1, ORDERS + 1)]))


class _Counter:
    def __init__(self, pieces: list[Tokens], firsts: Ints, total: int, each: Mapper, workers: int) -> None:
        self.pieces, self.firsts, self.each, self.workers = pieces, firsts, each, workers
        self.bits = min(max((total // _BUCKET_SIZE).bit_length(), 1), _MOST_BUCKET_BITS)
        self.passes = min(total // _PASS_SIZE + 1, _MOST_PASSES)
        self.keys, self.owners = np.empty(0, np.uint64), np.empty(0, np.int32)

    def losses(self, order: int) -> Int32s:
        sizes = np.zeros((len(self.pieces), 1 << self.bits), np.int64)
        list(self.each(lambda p: _measure(self.pieces[p], order, self.bits, sizes[p]), range(len(self.pieces))))
        totals = sizes.sum(axis=0)
        losses = np.zeros((self.workers, self.firsts[-1]), np.int32)
        for first, end in _even_ranges(totals, self.passes):
            self._count(self._fill(order, first, sizes[:, first:end]), totals[first:end], losses)
        summed: Int32s = losses.sum(axis=0, dtype=np.int32)
        return summed

    def _fill(self, order: int, first_bucket: int, sizes: Ints) -> _Buckets:
        bounds = np.zeros((len(sizes), sizes.shape[1] + 1), np.int64)
        bounds[:, 1:] = sizes
        bounds = bounds.cumsum().reshape(bounds.shape)
        if (needed := bounds[-1, -1]) > len(self.keys):  # kept between passes: fresh pages are slow
            self.keys, self.owners = (np.empty(needed + needed // 8, kind) for kind in (np.uint64, np.int32))
        buckets = _Buckets(self.keys, self.owners, bounds)

        def fill(p: int) -> None:
            _scatter(self.pieces[p], self.firsts[p], order, self.bits, first_bucket, bounds[p, :-1].copy(), buckets)

        list(self.each(fill, range(len(self.pieces))))
        return buckets

    def _count(self, buckets: _Buckets, totals: Ints, losses: Int32s) -> None:
        shares = _even_ranges(totals, self.workers)

        def count(worker: int) -> None:
            first, end = shares[worker]
            # A row for each n-gram of the fullest bucket, and row 0. The slots are never over a quarter full.
            rows = int(totals[first:end].max()) + 1  # zero pages cost nothing until they are used
            slots = np.zeros(4 << rows.bit_length(), np.uint32)
            table = _Table(slots, np.zeros(rows, np.uint64), np.zeros((rows, 5), np.int32))
            _count_buckets(buckets, first, totals[first:end], table, losses[worker])

        list(self.each(count, range(len(shares))))


def _even_ranges(sizes: Ints, count: int) -> list[tuple[int, int]]:
    """At most `count` consecutive ranges that cover `sizes`, of about equal sum."""
    cuts = np.searchsorted(sizes.cumsum(), sizes.sum() * np.arange(1, count) // count, side="right")
    return list(pairwise(sorted({0, *cuts.tolist(), len(sizes)})))


@inlined
def _key(hashes: Hashes, at: int, order: int) -> np.uint64:
    key: np.uint64 = hashes[np.uint64(at + order - 1)]
    for k in range(2, ORDERS + 1):
        if k <= order:
            key = key * GRAM_STEP + hashes[np.uint64(at + order - k)]
    return key


@kernel
def _measure(tokens: Tokens, order: int, bits: int, sizes: Ints) -> None:
    for text in range(len(tokens.offsets) - 1):
        for at in range(tokens.offsets[text], tokens.offsets[text + 1] - order + 1):
            sizes[_key(tokens.hashes, at, order) >> np.uint64(64 - bits)] += 1


@kernel
def _scatter(
    tokens: Tokens, first_text: int, order: int, bits: int, first_bucket: int, cursors: Ints, out: _Buckets
) -> None:
    """Write the n-grams of the buckets from `first_bucket` on, one for each cursor, in the order of their texts."""
    wanted = np.empty(256, np.uint64)
    for text in range(len(tokens.offsets) - 1):
        end = tokens.offsets[text + 1] - order + 1
        for block in range(tokens.offsets[text], end, len(wanted)):
            count = np.uint64(0)
            for at in range(block, min(block + len(wanted), end)):  # no branch: it could not be predicted
                key = _key(tokens.hashes, at, order)
                wanted[count] = key
                count += np.uint64((key >> np.uint64(64 - bits)) - np.uint64(first_bucket) < np.uint64(len(cursors)))
            for key in wanted[:count]:
                bucket = (key >> np.uint64(64 - bits)) - np.uint64(first_bucket)
                to = np.uint64(cursors[bucket])
                out.keys[to], out.owners[to] = key, first_text + text
                cursors[bucket] += 1
                prefetch(out.keys, to + np.uint64(8))
                prefetch(out.owners, to + np.uint64(16))


@inlined
def _row_of(table: _Table, key: np.uint64, mask: np.uint64, fresh: np.uint32) -> np.uint32:
    """The key's row, which is `fresh` if the key is new."""
    table.keys[0] = key  # so that a free slot ends the search as a match does
    slot = key >> np.uint64(16) & mask
    while table.keys[table.slots[slot]] != key:
        slot = slot + np.uint64(1) & mask
    row: np.uint32 = table.slots[slot]
    row = np.uint32(row | fresh * np.uint32(row == 0))
    table.slots[slot], table.keys[row] = row, key
    return row


@inlined
def _tally(tallies: Int32s, row: np.uint32, text: int) -> None:
    """Count one more occurrence. Those of one text come together."""
    run = tallies[row, _RUN] * (tallies[row, _LAST] == text) + 1
    holder, best = tallies[row, _HOLDER], tallies[row, _BEST]
    tallies[row, _LAST], tallies[row, _RUN] = text, run
    tallies[row, _SECOND] = max(tallies[row, _SECOND], min(run, best) * (holder != text))
    tallies[row, _HOLDER] = holder + (text - holder) * (run > best)
    tallies[row, _BEST] = max(run, best)


@kernel
def _count_buckets(buckets: _Buckets, first: int, totals: Ints, table: _Table, losses: Int32s) -> None:
    bounds, tallies = buckets.bounds, table.tallies
    for bucket in range(first, first + len(totals)):
        slots = 4 << 64 - leading_zeros(totals[bucket - first])
        used = np.uint32(0)
        for piece in range(len(bounds)):
            ahead = min(piece + 2, len(bounds) - 1)
            for at in range(bounds[ahead, bucket], min(bounds[ahead, bucket + 1], bounds[ahead, bucket] + 256), 8):
                prefetch(buckets.keys, at)
                prefetch(buckets.owners, at)
            for at in range(bounds[piece, bucket], bounds[piece, bucket + 1]):
                row = _row_of(table, buckets.keys[np.uint64(at)], np.uint64(slots - 1), np.uint32(used + 1))
                used = max(used, row)
                _tally(tallies, row, buckets.owners[np.uint64(at)])
        for filled in range(1, used + 1):
            losses[np.uint32(tallies[filled, _HOLDER])] += tallies[filled, _BEST] - tallies[filled, _SECOND]
            tallies[filled, _RUN] = tallies[filled, _BEST] = tallies[filled, _SECOND] = 0
        for slot in range(slots):
            table.slots[slot] = 0
