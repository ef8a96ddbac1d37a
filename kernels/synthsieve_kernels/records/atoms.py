"""Atoms: the words, numbers and dates of folded text. All spellings of one have the same key.

Where digits can be read in several ways, as `03/04/1971` can, each reading is an atom, and they overlap.
"""

from typing import Generic, NamedTuple

import numpy as np

from synthsieve_kernels.copies.columns import Cell
from synthsieve_kernels.copies.seeds import KEY_FACTOR
from synthsieve_kernels.jit import inlined
from synthsieve_kernels.machine import as_int, load8
from synthsieve_kernels.texts import Bytes, Ints

# The kinds. A run of digits is a WORD as well as a number, since that is what it is in an address.
WORD = 0
CHARACTER = 1  # of a script without spaces, or a Korean syllable
LOOSE = 2  # some of the groups in a list of numbers, read as one number
WHOLE = 3
DECIMAL = 4
BARE_DATE = 5  # 19710403
DAY_FIRST = 6
MONTH_FIRST = 7
DATE = 8  # one whose order is not in doubt

# A key is a tag, then 60 bits. A word's are a hash; the others' are the value itself.
TAG_SHIFT = 60
HEAD_SHIFT = TAG_SHIFT - 32
PAYLOAD = (1 << TAG_SHIFT) - 1
AMOUNT_TAG, DIGITS_TAG, PADDED_TAG, DATE_TAG = (tag << TAG_SHIFT for tag in (1, 2, 3, 4))
AMOUNT_SCALE = 2.0**30  # an amount's key holds it times this
LARGEST_AMOUNT = 1 << 24  # the whole numbers below it are exact in float32


class Atom(NamedTuple, Generic[Cell]):
    """A span of folded data.

    The `form` of a whole number has a bit for each count of digits after which a group ends, from the right. That of
    a decimal is its number of decimals, and that of a run of digits as a word is 1.
    """

    key: Cell
    start: Cell
    end: Cell
    kind: Cell
    form: Cell
    digits: Cell


ATOM = len(Atom._fields)


class Months(NamedTuple):
    """The keys of the words that may stand in a date, in rising order, and the month that each names."""

    keys: Ints
    numbers: Ints  # 0 for a word between the parts, such as "of"


@inlined
def atom_at(atoms: Ints, number: int) -> Atom[int]:
    row = atoms[number]
    return Atom(row[0], row[1], row[2], row[3], row[4], row[5])


@inlined
def mixed(key: int) -> np.uint64:
    """Return a key with its bits spread, as filters and directories need it."""
    spread: np.uint64 = np.uint64(key) * np.uint64(KEY_FACTOR)
    spread = (spread ^ spread >> np.uint64(32)) * np.uint64(KEY_FACTOR)
    return spread ^ spread >> np.uint64(29)


@inlined
def word_head(data: Bytes, start: int, end: int) -> np.uint64:
    """Return a hash in 32 bits of the first eight bytes of the word data[start:end]."""
    unused = np.uint64(8 * max(8 - (end - start), 0))
    head: np.uint64 = (load8(data, start) << unused >> unused) * np.uint64(KEY_FACTOR) >> np.uint64(32)
    return head


@inlined
def word_key(data: Bytes, start: int, end: int) -> int:
    """Return the key of the word data[start:end]: its head, and then a hash of it all."""
    rest = np.uint64(end - start)
    for at in range(start, end, 8):
        rest = mixed(as_int(rest + (load8(data, at) << np.uint64(8 * max(8 - (end - at), 0)))))
    return as_int(word_head(data, start, end) << np.uint64(HEAD_SHIFT) | rest >> np.uint64(64 - HEAD_SHIFT))


@inlined
def is_digit(byte: int) -> bool:
    return 48 <= byte <= 57


@inlined
def is_letter(byte: int) -> bool:
    return 97 <= byte <= 122
