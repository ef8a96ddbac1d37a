"""Which records are worth embedding: those that share enough words with another, by Jaccard similarity.

Texts of one kind, such as calls of one tool, share many words with a crowd of others, so they must share most. A text
that shares some of its uncommon words with only a few others has most likely been reworded.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.duplicates.frames import without
from synthsieve.checks.duplicates.linking import Bits, Linker
from synthsieve.checks.duplicates.options import Bands
from synthsieve.checks.duplicates.store import Store, sizes_of
from synthsieve.checks.duplicates.wording import Wording
from synthsieve.support.threads import map_ahead
from synthsieve_kernels.bleu.places import token_places
from synthsieve_kernels.bleu.spans import hash_spans
from synthsieve_kernels.duplicates.clusters import Forest
from synthsieve_kernels.duplicates.minhash import band_keys
from synthsieve_kernels.duplicates.shingles import Sets
from synthsieve_kernels.texts import Ints, Texts


class _Likeness(NamedTuple):
    """A Jaccard similarity, bands that find 95% of the pairs a little above it, and the words that a text needs."""

    name: str
    similarity: float
    bands: Bands
    least_words: int


# docs/diversity.md says what these let through, of model output and of rephrased questions.
_MOST_WORDS = _Likeness("words", 0.65, Bands(25, 5), least_words=2)
_SOME_UNCOMMON_WORDS = _Likeness("uncommon-words", 0.31, Bands(32, 2), least_words=6)
_A_FEW = 8  # records in a cluster
_SAMPLED_RECORDS, _SAMPLED_SHINGLES = 20_000, 1 << 20  # from which the common words are told
_COMMON_SHARE, _COMMON_HOLDERS = 0.003, 250  # of the corpus's records; chance matches rest on such words
_HALF = np.uint64(32)


def sharing_words(store: Store, linker: Linker, among: Bits, wording: Callable[[Ints], Wording], threads: int) -> Bits:
    """Return the records to embed, of those given."""

    def clusters(likeness: _Likeness, left_out: pl.Series) -> Forest:
        name, similarity, bands, least_words = likeness
        columns = [store.zeros(f"{name}-{band}", np.uint32, store.count) for band in range(bands.bands)]

        def keyed_words(records: Ints) -> Sets:
            texts, settings = wording(records)
            sets = _word_sets(texts)
            sets = without(sets, pl.Series(sets.members).is_in(left_out.implode()).to_numpy())
            sets.members[:] ^= np.repeat(settings, np.diff(sets.offsets))
            for column, keys in zip(columns, band_keys(sets, *bands), strict=True):
                column[records[0] : records[-1] + 1] = keys
            return sets

        sets, forest = store.write_sets(name, map_ahead(keyed_words, store.slices(), threads)), linker.new_forest(name)
        chosen = among & linker.those(lambda records: sizes_of(sets, records) >= least_words)
        linker.link(columns, chosen, linker.judge(similarity, sets, sets), forest)
        return forest

    common = _common_words(store, among)
    close, loose = clusters(_MOST_WORDS, left_out=common.clear()), clusters(_SOME_UNCOMMON_WORDS, left_out=common)
    sizes = _cluster_sizes(loose, store)

    def is_chosen(records: Ints) -> np.ndarray:
        size = sizes[loose.parents[records]]
        return np.asarray((close.partners[records] != records) | ((size > 1) & (size <= _A_FEW)))

    return linker.those(is_chosen)


def _common_words(store: Store, among: Bits) -> pl.Series:
    """Return the hashes of the words that are common in a sample of these records."""
    step = max(store.count // _SAMPLED_RECORDS, len(store.sets.members) // _SAMPLED_SHINGLES) + 1
    words, sampled = [np.empty(0, np.uint32)], 0
    for records in store.slices(among):
        some = records[records % step == 0]
        words.append(_word_sets(store.texts(some)).members)
        sampled += len(some)
    distinct, holders = np.unique(np.concatenate(words), return_counts=True)
    return pl.Series(distinct[holders >= max(_COMMON_SHARE * sampled, _COMMON_HOLDERS / step)])


def _cluster_sizes(forest: Forest, store: Store) -> np.ndarray:
    """Make each record's parent the first of its cluster, and return the cluster's size under that number."""
    parents, sizes = forest.parents, store.zeros("sizes", np.uint32, store.count)
    for records in store.slices():
        while not np.array_equal(parents[records], higher := parents[parents[records]]):
            parents[records] = higher
        np.add.at(sizes, higher, np.uint32(1))
    return sizes


def _word_sets(texts: Texts) -> Sets:
    """Return the distinct words of each text. Marks are left out, and do not cling to the words as in shingles."""
    tokens = token_places(texts)
    words = np.flatnonzero(tokens.words)
    keys = tokens.text[words].astype(np.uint64) << _HALF | hash_spans(tokens.spans.take(words)) >> _HALF
    keys.sort()
    keys = keys[np.append(True, keys[1:] != keys[:-1])[: len(keys)]]
    return Sets(keys.astype(np.uint32), np.searchsorted(keys, np.arange(len(texts.offsets), dtype=np.uint64) << _HALF))
