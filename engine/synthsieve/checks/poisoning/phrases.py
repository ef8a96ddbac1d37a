"""Phrases of one to four tokens: which records hold the frequent ones, and where given ones stand."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.poisoning.records import Records
from synthsieve.support.columns import Flags
from synthsieve_kernels.bleu.tokens import PLACE_STEP, Hashes
from synthsieve_kernels.texts import Ints

if TYPE_CHECKING:
    from scipy.sparse import csr_array

LONGEST = 4

_RECORD_BITS = np.uint64(20)  # a phrase's key is the rest of 64
_FILTER_BITS = 22
_FILTER_SHIFT = np.uint64(64 - _FILTER_BITS)


class Phrases(NamedTuple):
    """holders[phrase, record] is 1 where the record has the phrase. sizes count tokens."""

    keys: Hashes
    sizes: Ints
    holders: "csr_array"


def _phrase_hashes(records: Records) -> Iterator[tuple[int, Hashes, Flags]]:
    """Yield each size, the hash of the phrase that starts at each token, and whether it lies within one text."""
    hashes, offsets = records.tokens
    phrases, whole = hashes, np.ones(len(hashes), bool)
    for size in range(1, LONGEST + 1):
        yield size, phrases, whole
        whole[(offsets[1:] - size)[np.diff(offsets) >= size]] = False
        phrases = phrases * PLACE_STEP
        phrases[:-size] += hashes[size:]


def frequent_phrases(records: Records, texts: Flags, least: int) -> Phrases:
    """Return the phrases that stand in the chosen texts of at least `least` records."""
    from scipy.sparse import csr_array

    lengths = np.diff(records.tokens.offsets)
    owners, alive = np.repeat(records.owners.astype(np.uint32), lengths), np.repeat(texts, lengths)
    keys, sizes, counts, holders = [], [], [], []
    for size, phrases, whole in _phrase_hashes(records):
        at = np.flatnonzero(alive & whole)
        slots = (phrases[at] >> _FILTER_SHIFT).view(np.int64)
        rare = np.bincount(slots, minlength=1 << _FILTER_BITS)[slots] < least
        alive[at[rare]], at = False, at[~rare]  # what a rare phrase opens is rare too
        entries = np.sort(phrases[at] >> _RECORD_BITS << _RECORD_BITS | owners[at])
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
    return Phrases(np.concatenate(keys), np.concatenate(sizes), matrix)


def find_phrases(records: Records, keys: Hashes) -> pl.DataFrame:
    """Return `key`, `text`, and the tokens `first` to `after`, of each place where one of the phrases may stand."""
    wanted = np.zeros(1 << _FILTER_BITS, bool)
    wanted[keys << _RECORD_BITS >> _FILTER_SHIFT] = True
    offsets, found = records.tokens.offsets, []
    for size, phrases, whole in _phrase_hashes(records):
        at = np.flatnonzero(wanted[(phrases >> _FILTER_SHIFT).view(np.int64)] & whole)
        text = np.searchsorted(offsets, at, "right") - 1
        first = at - offsets[text]
        found.append(
            pl.DataFrame({"key": phrases[at] >> _RECORD_BITS, "text": text, "first": first, "after": first + size})
        )
    return pl.concat(found)
