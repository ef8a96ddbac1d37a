"""What agreeing on each atom is worth, in bits.

Among the reference's people that is the chance that a stranger shares it, told from the other people who do. Where
nobody does, it is told from how many other values of the column stand once and twice (Good and Turing's estimate), and
in a small column from the atom itself.
"""

import math
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.index.counting import are_first, count_equal, paired
from synthsieve.index.kinds import ADDRESS, NUMBER
from synthsieve.index.values.collect import Collected
from synthsieve.reading.rarity import UNKNOWN_BITS, Bits, ordinary_bits
from synthsieve.support.columns import Flags, Numbers, ints
from synthsieve_kernels.records.anchors import shares
from synthsieve_kernels.records.atoms import (
    AMOUNT_SCALE,
    AMOUNT_TAG,
    BARE_DATE,
    CHARACTER,
    DECIMAL,
    PADDED_TAG,
    PAYLOAD,
    WHOLE,
)
from synthsieve_kernels.texts import Ints

_DIGIT_BITS = math.log2(10)

# An atom's bits in ordinary text, and its *own* bits: those that it has where one of its kind is expected. These are
# round estimates, not fitted to any data.
_DATE_BITS, _OWN_DATE_BITS = 28.0, 14.0  # one token in 16,000 starts a date; 45 years of days
_NEW_YEAR_BITS = 7.0  # less for the first of January, which people pick
_LONG_NUMBER_BITS, _SHORT_NUMBER_BITS = 8.0, 3.0  # for there being a number at all
_LONG_NUMBER = 5  # digits
_YEARS = (1900, 2050)
_WORD_SLOT_BITS, _MOST_OWN_WORD_BITS = 7.0, 12.0
_CHARACTER_PAIR_BITS = 2.0  # that two characters may be likelier side by side, though they are no known word
_SHORT_WORD = 3  # characters, as in a Chinese or Korean name
_FOLLOWING_FACTOR = 3  # what the reference foretells of the next word, ordinary text may foretell too, if less surely

_NEIGHBOURS = 32  # on each side, from which the density of a column's numbers is told
_LEAST_DISTINCT = 8  # numbers, from which it can be told at all


class Spacing(NamedTuple):
    """What codes say alone, in bits: `surplus` over a stranger's code, and `own_surplus` over any digits.

    `serial` codes were issued in even steps, so a stranger's would be a new one.
    """

    surplus: Bits
    own_surplus: Bits
    serial: Flags


def weighed(collected: Collected) -> tuple[pl.DataFrame, Ints]:
    """Return the atoms with their bits, and how many people have each column.

    The bits are `alone`, `following`, `ordinary`, `ordinary_following` and `own`. `counted` is true where a person's
    column has the atom for the first time, `holders` counts such people, and `people` all who have the column. The
    columns of `Spacing` mean something only where `is_code` is true.
    """
    values, atoms, words, _, people = collected
    value, keys, kinds = atoms["value"].to_numpy(), ints(atoms["key"]), atoms["kind"].to_numpy()
    columns, persons = values["column"].to_numpy(), people[values["record"].to_numpy()]
    column_people = np.bincount(columns[are_first(paired(columns, persons))])
    column, count = columns[value], column_people.astype(np.float32)[columns[value]]
    ordinary, own = _usual_bits(atoms, words)

    entries = paired(keys, column)
    counted = are_first(paired(entries, persons[value]))
    holders = count_equal(entries, counted)
    once, twice = (np.bincount(column, counted & (holders == times)).astype(np.float32)[column] for times in (1, 2))
    if_unique = (count * once + np.exp2(own)) / (twice + 1)
    alone = np.log2(np.where(holders == 1, if_unique, (count - 1) / (holders - 1).clip(1)), dtype=np.float32)

    is_code = (values["kind"] == NUMBER).to_numpy()[value]
    spacing = Spacing(np.zeros_like(alone), np.zeros_like(alone), np.zeros_like(counted))
    for code_column in np.unique(columns[(values["kind"] == NUMBER).to_numpy()]):
        rows = np.flatnonzero(column == code_column)
        of_column, distinct = _spacing(_whole_parts(keys[rows]), own[rows])
        for of_all, of_these in zip(spacing, of_column, strict=True):
            of_all[rows] = of_these
        # A number that many people share, such as a postcode, is worth what its count says.
        alone[rows] = np.where(holders[rows] == 1, of_column.surplus + math.log2(distinct), alone[rows])

    seconds = np.flatnonzero((value[1:] == value[:-1]) & (kinds[1:] <= CHARACTER)) + 1
    pairs = count_equal(paired(entries[seconds - 1], keys[seconds]), counted[seconds] | counted[seconds - 1])
    repeated = seconds[pairs > 1]
    following = alone.copy()
    foretold = np.log2((holders[repeated - 1] - 1).clip(1) / (pairs[pairs > 1] - 1)).clip(0)
    following[repeated] = np.minimum(alone[repeated], foretold)
    is_spelt = atoms["goes_on"].to_numpy() & (values["kind"] != ADDRESS).to_numpy()[value]
    following[is_spelt] = np.minimum(following[is_spelt], _after_all_before(entries, is_spelt, persons[value]))
    in_ordinary_text = _following_in_ordinary_text(keys, seconds[kinds[seconds] == CHARACTER], ordinary, words)

    weights = atoms.with_columns(
        alone=alone,
        following=following,
        ordinary=ordinary,
        ordinary_following=np.minimum(in_ordinary_text, _FOLLOWING_FACTOR * following),
        own=own,
        counted=counted,
        holders=holders,
        people=count,
        is_code=is_code,
        **spacing._asdict(),
    )
    return weights, column_people


def _after_all_before(entries: Ints, goes_on: Flags, persons: Ints) -> Bits:
    """Return the bits of each character that goes on, given all those before it in its word.

    One before it says too little where characters are letters, as in Thai. The first few get infinity, as does one that
    nobody else has there.
    """
    in_word = np.flatnonzero(goes_on | np.append(goes_on[1:], False))
    goes_on, added = goes_on[in_word], shares(entries[in_word], 0)
    sums = np.cumsum(added)
    first = np.flatnonzero(~goes_on)[np.cumsum(~goes_on) - 1]
    prefixes = (sums - (sums - added)[first]).view(np.int64)
    others = count_equal(prefixes, are_first(paired(prefixes, persons[in_word]))) - 1
    later = np.flatnonzero(goes_on)
    bits = np.log2(others[later - 1].clip(1) / others[later].clip(1), dtype=np.float32)
    return np.where((others[later] > 0) & (later - first[later] >= _SHORT_WORD), bits, np.float32(np.inf))


def _whole_parts(keys: Ints) -> Ints:
    """Return the whole part of the number that each key stands for."""
    tags, payloads = keys & ~PAYLOAD, keys & PAYLOAD
    return np.where(
        tags == AMOUNT_TAG, payloads // int(AMOUNT_SCALE), np.where(tags == PADDED_TAG, keys & 0xFFFFF, payloads)
    )


def _usual_bits(atoms: pl.DataFrame, words: pl.DataFrame) -> tuple[Bits, Bits]:
    """Return each atom's bits in ordinary text, and its own bits."""
    keys, kinds = atoms["key"].to_numpy(), atoms["kind"].to_numpy()
    ordinary, own = np.empty((2, len(atoms)), np.float32)

    rows = np.flatnonzero(kinds <= CHARACTER)
    ordinary[rows] = of_words = ordinary_bits(words["word"])[atoms["word"].to_numpy()[rows]]
    own[rows] = (of_words - _WORD_SLOT_BITS).clip(1, _MOST_OWN_WORD_BITS)

    rows = np.flatnonzero(kinds >= BARE_DATE)
    new_year = _NEW_YEAR_BITS * ((keys[rows] & PAYLOAD) % 10_000 == 101)
    ordinary[rows], own[rows] = _DATE_BITS - new_year, _OWN_DATE_BITS - new_year

    rows = np.flatnonzero((kinds == WHOLE) | (kinds == DECIMAL))
    is_whole = kinds[rows] == WHOLE
    digits = _telling_digits(_whole_parts(keys[rows]), atoms["digits"].to_numpy()[rows], is_whole)
    own[rows] = _DIGIT_BITS * digits
    ordinary[rows] = own[rows] + np.where(digits + ~is_whole >= _LONG_NUMBER, _LONG_NUMBER_BITS, _SHORT_NUMBER_BITS)
    return ordinary, own


def _telling_digits(numbers: Ints, digits: Numbers, is_whole: Flags) -> Ints:
    """Return how many digits of each number say something. Zeros at its end do not, nor does a year's century."""
    telling = digits.astype(np.int64)
    round_ones = np.flatnonzero(is_whole & (numbers % 100 == 0))
    for zeros in range(2, 12):
        telling[round_ones] -= numbers[round_ones] % 10**zeros == 0
    telling[is_whole & (numbers >= _YEARS[0]) & (numbers <= _YEARS[1]) & (digits == 4)] = 2
    return telling.clip(1)


def _following_in_ordinary_text(keys: Ints, seconds: Ints, ordinary: Bits, words: pl.DataFrame) -> Bits:
    """Return each atom's bits in ordinary text after the one before it. `seconds` are such following characters."""
    pairs = pl.DataFrame({"before": keys[seconds - 1], "key": keys[seconds]})
    distinct = pairs.unique().join(words, on="key").join(words, left_on="before", right_on="key")
    distinct = distinct.select("before", "key", bits=ordinary_bits(distinct["word_right"] + distinct["word"]))
    known = distinct.filter(pl.col("bits") < UNKNOWN_BITS)
    as_words = pairs.join(known, on=("before", "key"), how="left", maintain_order="left")["bits"].fill_null(np.inf)
    following = ordinary.copy()
    following[seconds] = np.minimum(ordinary[seconds] - _CHARACTER_PAIR_BITS, as_words - ordinary[seconds - 1]).clip(0)
    return following


def _spacing(numbers: Ints, own: Bits) -> tuple[Spacing, int]:
    """Return how far each code of a column lies from the others, and how many distinct ones there are."""
    distinct, place = np.unique(numbers, return_inverse=True)
    own_surplus = own - np.float32(math.log2(len(distinct)))
    if len(distinct) < _LEAST_DISTINCT:
        return Spacing(own_surplus, own_surplus, np.zeros(len(own), np.bool_)), len(distinct)
    low, high = np.maximum(place - _NEIGHBOURS, 0), np.minimum(place + _NEIGHBOURS, len(distinct) - 1)
    surplus = np.minimum(own_surplus, np.log2((distinct[high] - distinct[low]) / (high - low), dtype=np.float32))
    steps = np.diff(distinct)
    is_serial = 2 * np.count_nonzero(steps == np.median(steps)) >= len(steps)
    return Spacing(surplus, own_surplus, np.full(len(own), is_serial)), len(distinct)
