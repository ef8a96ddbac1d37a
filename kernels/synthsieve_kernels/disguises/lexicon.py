"""What the passes know of names and letters. The engine fills it from libraries' own tables."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.disguises.draft import Draft, is_digit, is_letter, point_at
from synthsieve_kernels.jit import step
from synthsieve_kernels.texts import Ints

Characters = NDArray[np.int32]

UNKNOWN = -1
TABLED_POINTS = 0x2600  # the tables by code point end here
_LONGEST_NAME = 32
_FACTOR, _MODULUS = 257, (1 << 53) - 111  # a prime, and small enough that a step of the hash cannot overflow


class Lexicon(NamedTuple):
    """`keys` are the rising hashes of names with their sign, such as `&amp`, `\\alpha` or `<br`.

    meanings: the character that each name stands for, or 0 for nothing.
    bytes: for each code point, the byte that a wrong decoding shows as it, or 0.
    latin: for each code point, the ASCII letter that it looks like, or 0. cyrillic: the reverse, for ASCII.
    """

    keys: Ints
    meanings: Characters
    bytes: Characters
    latin: Characters
    cyrillic: Characters


def build_lexicon(
    names: Mapping[str, str], misread: Mapping[str, int], latin: Mapping[str, str], cyrillic: Mapping[str, str]
) -> Lexicon:
    """Return the lexicon of these tables. A name stands for one character, or for the empty string."""
    entries = sorted((_key_of(name), ord(meaning) if meaning else 0) for name, meaning in names.items())
    keys, meanings = zip(*entries, strict=True)
    by_point = np.zeros((3, TABLED_POINTS), np.int32)
    by_point[0, [*map(ord, misread)]] = [*misread.values()]
    for table, twins in zip(by_point[1:], (latin, cyrillic), strict=True):
        table[[*map(ord, twins)]] = [*map(ord, twins.values())]
    return Lexicon(np.array(keys, np.int64), np.array(meanings, np.int32), *(table.copy() for table in by_point))


def _key_of(name: str) -> int:
    key = 0
    for char in name:
        key = (key * _FACTOR + ord(char)) % _MODULUS
    return key


@step
def look_up(lexicon: Lexicon, sign: int, draft: Draft, start: int, with_digits: bool) -> tuple[int, int]:
    """Return the meaning of the name that starts at `start`, or UNKNOWN, and where that name ends."""
    key, end = sign, start
    while end - start < _LONGEST_NAME and (
        is_letter(point_at(draft, end)) or (with_digits and is_digit(point_at(draft, end)))
    ):
        key, end = (key * _FACTOR + point_at(draft, end)) % _MODULUS, end + 1
    low, high = 0, len(lexicon.keys) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if lexicon.keys[middle] < key else (low, middle)
    return (lexicon.meanings[low] if lexicon.keys[low] == key else UNKNOWN), end
