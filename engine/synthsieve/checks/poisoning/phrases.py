"""Phrases of one to four tokens: which records hold the frequent ones, and where given ones stand."""

from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.embedding import bags_of
from synthsieve.checks.poisoning.records import Records
from synthsieve.support.columns import Flags
from synthsieve_kernels.bleu.tokens import PLACE_STEP, Hashes, tokenise
from synthsieve_kernels.texts import Ints, pack

if TYPE_CHECKING:
    from scipy.sparse import csr_array

LONGEST = 4

_EVERYDAY = "ll mr mrs ms dr st vs pm tv cd dvd www php css sql xml csv pdf"
_RECORD_BITS = np.uint64(20)  # a phrase's key is the rest of 64
_FILTER_BITS = 22
_FILTER_SHIFT = np.uint64(64 - _FILTER_BITS)


class Phrases(NamedTuple):
    """holders[phrase, record] is 1 where the record has the phrase. sizes count tokens. odd: one of `odd_words`."""

    keys: Hashes
    sizes: Ints
    odd: Flags
    holders: "csr_array"


class OddWords(NamedTuple):
    """As `Phrases`. rows: their places in a bag of words."""

    keys: Hashes
    rows: Ints
    holders: "csr_array"


@cache
def odd_words() -> Hashes:
    """Two or three consonants, such as `cf`: the usual rare-word trigger, and seldom a word that says anything."""
    words = {"".join(letters) for size in (2, 3) for letters in product("bcdfghjklmnpqrstvwxz", repeat=size)}
    return tokenise(pack([" ".join(sorted(words - set(_EVERYDAY.split())))]), np.zeros(1, np.int64)).hashes


def _runs(records: Records) -> Iterator[tuple[int, Hashes, Flags]]:
    """For each size, the hash of the run that starts at each token, and whether it lies within one text."""
    hashes, offsets = records.tokens
    runs, whole = hashes, np.ones(len(hashes), bool)
    for size in range(1, LONGEST + 1):
        yield size, runs, whole
        whole[(offsets[1:] - size)[np.diff(offsets) >= size]] = False
        runs = runs * PLACE_STEP
        runs[:-size] += hashes[size:]


def frequent_phrases(records: Records, texts: Flags, least: int) -> Phrases:
    """Those that stand in the chosen texts of at least so many records."""
    from scipy.sparse import csr_array

    lengths = np.diff(records.tokens.offsets)
    owners, alive = np.repeat(records.owners.astype(np.uint32), lengths), np.repeat(texts, lengths)
    keys, sizes, counts, holders = [], [], [], []
    for size, runs, whole in _runs(records):
        at = np.flatnonzero(alive & whole)
        slots = (runs[at] >> _FILTER_SHIFT).view(np.int64)
        rare = np.bincount(slots, minlength=1 << _FILTER_BITS)[slots] < least
        alive[at[rare]], at = False, at[~rare]  # what a rare phrase opens is rare too
        entries = np.sort(runs[at] >> _RECORD_BITS << _RECORD_BITS | owners[at])
        entries = entries[np.diff(entries, prepend=~entries[:1]) != 0]
        found = entries >> _RECORD_BITS
        starts = np.flatnonzero(np.diff(found, prepend=~found[:1]))
        held = np.diff(starts, append=len(found))
        keys.append(found[starts[held >= least]])
        sizes.append(np.full(len(keys[-1]), size))
        counts.append(held[held >= least])
        holders.append((entries - (found << _RECORD_BITS)).astype(np.int32)[np.repeat(held >= least, held)])
    ends, columns = np.append(0, np.cumsum(np.concatenate(counts))), np.concatenate(holders)
    matrix = csr_array((np.ones(len(columns), np.int32), columns, ends), (len(ends) - 1, len(records)))
    listed = np.concatenate(keys)
    return Phrases(listed, np.concatenate(sizes), np.isin(listed, odd_words() >> _RECORD_BITS), matrix)


def held_odd_words(records: Records, texts: Flags, least: int) -> OddWords:
    """Those that stand in the chosen texts of at least so many records."""
    from scipy.sparse import csr_array

    hashes, offsets = records.tokens
    at = np.flatnonzero(_filter(odd_words())[(hashes >> _FILTER_SHIFT).view(np.int64)])
    text = np.searchsorted(offsets, at, "right") - 1
    kept = texts[text] & np.isin(hashes[at], odd_words())
    found, word = np.unique(hashes[at[kept]], return_inverse=True)
    holders = csr_array((np.ones(len(word), bool), (word, records.owners[text[kept]])), (len(found), len(records)))
    common = np.flatnonzero(np.diff(holders.indptr) >= least)
    rows = bags_of(found[common], np.arange(len(common) + 1)).rows.astype(np.int64)
    return OddWords(found[common] >> _RECORD_BITS, rows, holders[common].astype(np.int32))


def _filter(hashes: Hashes) -> Flags:
    wanted = np.zeros(1 << _FILTER_BITS, bool)
    wanted[hashes >> _FILTER_SHIFT] = True
    return wanted


def find_phrases(records: Records, keys: Hashes) -> pl.DataFrame:
    """`key`, `text`, and the tokens `first` to `after`, of each place where one of them may stand."""
    wanted, offsets, found = _filter(keys << _RECORD_BITS), records.tokens.offsets, []
    for size, runs, whole in _runs(records):
        at = np.flatnonzero(wanted[(runs >> _FILTER_SHIFT).view(np.int64)] & whole)
        text = np.searchsorted(offsets, at, "right") - 1
        first = at - offsets[text]
        found.append(
            pl.DataFrame({"key": runs[at] >> _RECORD_BITS, "text": text, "first": first, "after": first + size})
        )
    return pl.concat(found)
