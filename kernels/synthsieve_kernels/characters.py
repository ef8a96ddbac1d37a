"""What part each code point plays in a token.

A token is a run of WORD characters, or one OTHER or UNSPACED character.
"""

import sys
import unicodedata
from functools import cache

import numpy as np

from synthsieve_kernels.tables import cached_table
from synthsieve_kernels.texts import Bytes

SPACE = 0
WORD = 1  # letters, marks, digits and `_`
OTHER = 2  # punctuation, symbols and whatever is unassigned
UNSPACED = 3  # letters, marks and digits of the scripts that are written without spaces

# First and last code point, by Unicode block. Korean is written with spaces.
_UNSPACED_BLOCKS = (
    (0x0E00, 0x109F),  # Thai, Lao, Tibetan, Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x1950, 0x1AAF),  # Tai Le, New Tai Lue, Buginese, Tai Tham
    (0x1B00, 0x1B7F),  # Balinese
    (0x3000, 0x312F),  # ideographic marks and numbers, Hiragana, Katakana, Bopomofo
    (0x3190, 0x31FF),  # Kanbun, more Bopomofo and Katakana
    (0x3400, 0xA4CF),  # Han, Yi
    (0xA980, 0xA9FF),  # Javanese, more Myanmar
    (0xAA60, 0xAADF),  # more Myanmar, Tai Viet
    (0xF900, 0xFAFF),  # Han compatibility forms
    (0xFF66, 0xFF9F),  # half-width Katakana
    (0x17000, 0x1B2FF),  # Tangut, Khitan, more Kana, Nushu
    (0x20000, 0x3FFFF),  # more Han
)


@cache
def token_classes() -> Bytes:
    """Return the class of every code point."""
    return cached_table("token-classes", _build_table)


def _build_table() -> Bytes:
    classes = np.fromiter(map(_class_of, map(chr, range(sys.maxunicode + 1))), np.uint8)
    for first, last in _UNSPACED_BLOCKS:
        block = classes[first : last + 1]
        block[block == WORD] = UNSPACED
    return classes


def _class_of(char: str) -> int:
    if unicodedata.category(char)[0] in "LMN" or char == "_":
        return WORD
    return SPACE if char.isspace() else OTHER
