"""The book: a reference's values, laid out for weighing them against text.

A *row* is a reference record, or a stretch of a long one. It has values, and a value has atoms. Each atom has two
rarities: among the reference's records, and in ordinary text. They differ when it follows the atom before it, as `York`
says little after `New`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.copies.seeds import Words
from synthsieve_kernels.texts import Bytes, Ints

Counts = NDArray[np.int32]
Floats = NDArray[np.float64]

STEPS_PER_BIT = 4  # rarities are stored as bytes
ALONE, FOLLOWING, ORDINARY, ORDINARY_FOLLOWING = range(4)  # the columns of `Book.rarities`

# What a column holds. The first four can stand for a person.
NAMES, DATES, CODES, ADDRESSES, AMOUNTS, WORDS = range(6)


class Book(NamedTuple):
    """Row r has the values from row_firsts[r] to row_firsts[r + 1], and `value_firsts` gives a value's atoms."""

    row_firsts: Counts
    value_firsts: Counts
    value_rows: Counts
    value_columns: Counts
    keys: Ints
    rarities: Bytes
    short_forms: Counts  # for each atom a row of `short_keys`: its initial or its abbreviation, or 0
    short_keys: Ints
    column_kinds: Ints
    column_groups: Ints  # columns that are one fact, such as a first and a last name, have the same group
    column_people: Floats  # the bits that it takes to pick one of the people who have the column
    implied: Floats  # implied[column, other] is the share of a column's bits that agreeing in the other foretells


class Anchors(NamedTuple):
    """The keys by which rows are found, in rising order, each with a value that holds it. A key may repeat.

    The keys with the same top bits start at directory[those bits].
    """

    keys: Words
    values: Counts
    grades: Bytes  # what the engine makes of the anchor when it stands alone
    bits: Bytes  # its rarity in the reference
    directory: Counts
    known: Words  # a Bloom filter of the keys
