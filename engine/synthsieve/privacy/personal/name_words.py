"""Whether a few capitalised words are a person's name, for many candidates at once.

The lists of `privacy/people.py` take a second to load, so what is needed of them is kept with the kernels, by key.
"""

from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.privacy.people import is_mostly_a_name, name_lists
from synthsieve.reading.folding import fold, folding_digest
from synthsieve.reading.rarity import UNKNOWN_BITS, word_table
from synthsieve.support.columns import Flags, ints
from synthsieve_kernels.records.values import text_keys
from synthsieve_kernels.tables import cached_table
from synthsieve_kernels.texts import Ints, Texts, pack, slices

PARTICLES = "van|von|der|den|de|del|da|dos|di|la|le|al|el|bin|ben|ibn"

_GIVEN, _FAMILY, _MOSTLY_A_NAME, _EVERYDAY, _NEUTRAL, _NO_NAME = 1, 2, 4, 8, 16, 32
_NEUTRAL_WORDS = "van von der den de del da dos di la el bin ibn jr sr ii iii iv"  # they say nothing either way
# Capitalised words that may stand beside a name, or where one would.
_NO_NAMES = (
    "age aged date dob birth born sex gender male female email phone tel address mrn ssn id md rn np phd dds esq dx "
    "patient name firstname lastname account passport record the this that she is was has and or next today yesterday "
    "our when as if street avenue road monday tuesday wednesday thursday friday saturday sunday hospital clinic "
    "university inc ltd llc your first last full enter none null unknown str string int text varchar true false user "
    "customer "
    "example test anonymous redacted not mr mrs ms miss dr prof president"
)
# Rarities in bits. "Station" and "calcium" are under the first; "mustang" and "hypertension" are under the second.
_UNCOMMON, _RARE = 17.0, 20.0
_PARTS_WORDS = np.isin(np.arange(256), list(b" ,.-:\0"))


class NameWords:
    """The words of some candidates for a name. Those from the first that is no name on are left out.

    With `from_end`, the candidates were read backwards from a label, so the words up to the last such go instead.
    `start` and `end` tell which bytes of each candidate are left; they are equal if none is.
    """

    def __init__(self, values: Texts, *, from_end: bool = False) -> None:
        self._size = len(values.offsets) - 1
        owners, starts, ends = _split(values)
        keys = text_keys(fold(slices(values.data, starts, ends))) if self._size else owners
        traits = _looked_up(keys, _name_table(), 0) if self._size else owners
        is_next_label = values.data[ends] == ord(":")
        is_next_label &= ends < values.offsets[owners + 1]
        kept = _outside_cuts(owners, (traits & _NO_NAME > 0) | is_next_label, from_end)
        self.start, self.end = np.zeros((2, self._size), np.int64)
        self.start[owners[kept][::-1]] = (starts - values.offsets[owners])[kept][::-1]
        self.end[owners[kept]] = (ends - values.offsets[owners])[kept]
        telling = kept & (ends - starts > 1) & (traits & _NEUTRAL == 0)
        self._owners, self._keys, self._traits = owners[telling], keys[telling], traits[telling]

    def are_names(self, medical: Flags) -> Flags:
        """Return which are a given name alone, or several words that are all names or rare.

        `medical` tells which candidates have a word that ends as drugs and diseases do; rarity says less there.
        """
        size, listed, bits = self._count(), self._have(_GIVEN) | self._have(_FAMILY), self._bits()
        unheard_of = (bits >= _RARE) & ~medical[self._owners]
        with_given_name = self._count(self._have(_GIVEN | _MOSTLY_A_NAME)) > 0
        with_surname = self._count(self._have(_FAMILY | _MOSTLY_A_NAME)) > 0
        several = (
            (with_given_name & (self._count(listed | (bits >= _UNCOMMON)) == size))
            | (with_surname & (self._count(listed | unheard_of) == size))
            | (self._count(unheard_of) == size)
        )
        return np.where(size > 1, several, with_given_name)

    def have_a_surname(self) -> Flags:
        """Return which have a listed surname that is no everyday word."""
        return self._count(self._have(_FAMILY | _MOSTLY_A_NAME) & ~self._have(_EVERYDAY)) > 0

    def have_a_rare_word(self) -> Flags:
        return self._count(self._bits() >= _RARE) > 0

    def have_an_everyday_word(self) -> Flags:
        """Return which have a word such as `will` or `price`."""
        return self._count(self._have(_EVERYDAY)) > 0

    def _have(self, traits: int) -> Flags:
        return np.asarray(self._traits & traits == traits)

    def _count(self, chosen: Flags | slice = slice(None)) -> Ints:
        """Return how many of the chosen words each candidate has."""
        return np.bincount(self._owners[chosen], minlength=self._size)

    def _bits(self) -> NDArray[Any]:
        return _looked_up(self._keys, word_table(), UNKNOWN_BITS) if len(self._keys) else self._keys


def _split(values: Texts) -> tuple[Ints, Ints, Ints]:
    """Return the value, the start and the end of every word."""
    first, bounds = values.offsets[0], values.offsets - values.offsets[0]
    in_word = ~_PARTS_WORDS[values.data[first : values.offsets[-1]]]
    joined = np.concatenate(([False], in_word[:-1] & in_word[1:], [False]))[: len(in_word) + 1]  # to the byte before
    joined[bounds] = False
    starts, ends = np.flatnonzero(in_word & ~joined[:-1]), np.flatnonzero(in_word & ~joined[1:]) + 1
    return np.searchsorted(bounds, starts, "right") - 1, starts + first, ends + first


def _outside_cuts(owners: Ints, cuts: Flags, from_end: bool) -> Flags:
    """Return which words stand before their value's first cut, or after its last."""
    if from_end:
        return _outside_cuts(-owners[::-1], cuts[::-1], from_end=False)[::-1]
    cuts_so_far = np.cumsum(cuts)
    return np.asarray(cuts_so_far == (cuts_so_far - cuts)[np.searchsorted(owners, owners)])


def _looked_up(keys: Ints, table: tuple[Ints, NDArray[Any]], otherwise: float) -> NDArray[Any]:
    known, entries = table
    rows = np.searchsorted(known, keys).clip(max=len(known) - 1)
    return np.where(known[rows] == keys, entries[rows], otherwise)


@cache
def _name_table() -> tuple[Ints, Ints]:
    """Return the keys of all listed names in rising order, and the traits of each."""
    return cached_table(f"names-{version('faker')}-{folding_digest()}", _build_table)


def _build_table() -> tuple[Ints, Ints]:
    lists = name_lists()
    neutral, no_names = set(_NEUTRAL_WORDS.split()), set(_NO_NAMES.split())
    words = sorted(lists.given | lists.family | neutral | no_names)
    traits = [
        _GIVEN * (word in lists.given)
        | _FAMILY * (word in lists.family)
        | _MOSTLY_A_NAME * is_mostly_a_name(word)
        | _EVERYDAY * (word in lists.everyday)
        | _NEUTRAL * (word in neutral)
        | _NO_NAME * (word in no_names)
        for word in words
    ]
    table = pl.DataFrame({"key": text_keys(fold(pack(words))), "traits": traits})
    table = table.group_by("key").agg(pl.col("traits").bitwise_or()).sort("key")
    return ints(table["key"]), ints(table["traits"])
