"""The symbols that stand for tokens, and the words that the usual programming languages reserve.

One lexicon serves all languages, so none has to be recognised. A symbol is an ASCII byte that seeds do not skip.
An index stores symbols, so a change here needs a new `LEXICON_VERSION`.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from synthsieve_kernels.copies.skeleton import KEPT
from synthsieve_kernels.jit import inlined
from synthsieve_kernels.texts import Bytes, Ints

LEXICON_VERSION = 1

# Round and curly brackets, commas, colons and semicolons are left out: formatters add and remove them.
OPERATORS = "=+-*/%<>!&|^~?[]"
# The words of one entry mean the same in different languages.
KEYWORDS = (
    *("def function func fn fun", "return", "if", "elif elsif", "else", "for foreach", "while", "in of", "and", "or"),
    *("not", "is", "break", "continue", "True true", "False false", "None null nil nullptr NULL", "lambda", "yield"),
    *("class struct", "try", "except catch", "raise throw", "assert", "with as"),
    *("SELECT", "FROM JOIN", "WHERE HAVING ON", "GROUP ORDER BY", "AND OR AS IN"),
)
# Words that may come and go without changing what code does. A modifier is one only before another word.
_IGNORED = "pass"
_MODIFIERS = "public private protected static final const let var val mut pub auto unsigned long new async await"
_IMPORTING = "import from using package"
# These keep their identity where they are called. Elsewhere they may be variables, as `sum` and `list` often are.
_BUILT_IN = """
    abs all any bin bool chr dict divmod enumerate eval filter float format hex int isinstance iter len list map max
    min next open ord pow print range reversed round set sorted str sum tuple type zip append make copy sizeof malloc
    free printf strlen strcmp memcpy memset sqrt floor ceil log exp parseInt parseFloat Number String COUNT SUM AVG MIN
    MAX
"""

SYMBOLS = np.flatnonzero(KEPT[1:128]).astype(np.uint8) + np.uint8(1)

# Where each class of token starts in SYMBOLS. Literals and library words are many, so they share symbols by hash.
NAME, CALL, FIRST_DIGIT = 0, 1, 2
PLAIN_DIGITS = 3  # 0, 1 and 2 are in most code, and have a symbol each
FIRST_OPERATOR = FIRST_DIGIT + PLAIN_DIGITS
FIRST_KEYWORD = FIRST_OPERATOR + len(OPERATORS)
FIRST_LIBRARY_WORD = FIRST_KEYWORD + len(KEYWORDS)
LIBRARY_WORDS = 31
FIRST_LITERAL = FIRST_LIBRARY_WORD + LIBRARY_WORDS
LITERALS = len(SYMBOLS) - FIRST_LITERAL

# What the lexicon says of a word or a mark that has no place in SYMBOLS.
UNKNOWN, IGNORED, IMPORTING, BUILT_IN, MODIFIER = -1, -2, -3, -4, -5

_SLOTS = 2039  # a prime, some ten times the number of words


class Lexicon(NamedTuple):
    """A hash table of words, and a table of marks by their byte. Each gives a place in `symbols`, or what it is."""

    word_hashes: Ints
    words: Ints
    marks: Ints
    symbols: Bytes


@inlined
def hash_on(so_far: int, byte: int) -> int:
    return (so_far * 257 + byte) & 0xFFFF_FFFF_FFFF


@inlined
def slot_of(word_hashes: Ints, word_hash: int) -> int:
    """Return the slot that holds a word, or else the empty one that would."""
    slot = word_hash % _SLOTS
    while word_hashes[slot] and word_hashes[slot] != word_hash:
        slot = (slot + 1) % _SLOTS
    return slot


@cache
def lexicon() -> Lexicon:
    word_hashes, words, marks = np.zeros(_SLOTS, np.int64), np.full(_SLOTS, UNKNOWN), np.full(256, IGNORED)
    marks[list(OPERATORS.encode())] = FIRST_OPERATOR + np.arange(len(OPERATORS))
    entries = {_IGNORED: IGNORED, _IMPORTING: IMPORTING, _BUILT_IN: BUILT_IN, _MODIFIERS: MODIFIER}
    entries |= {entry: FIRST_KEYWORD + number for number, entry in enumerate(KEYWORDS)}
    for entry, meaning in entries.items():
        for word in entry.split():
            word_hash = 0
            for byte in word.encode():
                word_hash = hash_on.py_func(word_hash, byte)  # type: ignore[attr-defined]
            slot = slot_of.py_func(word_hashes, word_hash)  # type: ignore[attr-defined]
            word_hashes[slot], words[slot] = word_hash, meaning
    return Lexicon(word_hashes, words, marks, SYMBOLS)
