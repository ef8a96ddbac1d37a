"""What makes two spans a copy: a score above the threshold, enough matched size, and not too much filler.

The size of a text is its UTF-8 bytes once normalised, with a Hangul jamo counting as one.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.texts import Ints, Texts
from synthsieve_kernels.vectors import recurrences

Symbols = NDArray[np.int32]

LONGEST_PERIOD = 16  # characters; text that repeats within this is filler, by the rule in docs/leaks.md
LEAST_WORK = 1000  # symbols that a shorter pair of passages counts as, so that the work limit seldom stops it

_SLACK = 1e-9  # 0.7 * 120 must count as 84


class Rule(NamedTuple):
    """The policy's numbers for a copy, as kernels take them."""

    threshold: float  # a copy scores above this
    min_match: float  # and has this matched size,
    min_cover: float  # or this share of a reference text
    min_reference: int  # of this size or more
    work_limit: int  # the steps that the exact ratio may take for each character


@inlined
def needed_size(rule: Rule, reference_size: int) -> float:
    """Return the matched size that makes a copy of a reference text of this size."""
    if reference_size < rule.min_reference:
        return rule.min_match - _SLACK
    return min(rule.min_match, rule.min_cover * reference_size) - _SLACK


@inlined
def symbol_size(symbol: int) -> int:
    """Return a symbol's UTF-8 bytes, but one for a Hangul jamo, of which a syllable has two or three."""
    return 1 if 0x1100 <= symbol <= 0x11FF else 1 + (symbol > 0x7F) + (symbol > 0x7FF) + (symbol > 0xFFFF)


@kernel
def text_sizes(texts: Texts) -> Ints:
    """Return the size of each normalised text."""
    sizes = np.empty(len(texts.offsets) - 1, np.int64)
    for text in range(len(sizes)):
        start, length = texts.offsets[text], texts.offsets[text + 1] - texts.offsets[text]
        data, jamos = texts.data[start:], 0
        for at in range(length):
            jamos += (data[at] == 0xE1) & (data[at + 1] & 0xFC == 0x84)
        sizes[text] = length - 2 * jamos
    return sizes


@inlined
def draws_lines(symbol: int) -> bool:
    return symbol in (32, 35, 42, 43, 45, 46, 58, 61, 95, 124, 126) or 0x2500 <= symbol < 0x25A0  # " #*+-.:=_|~"


@step
def has_variety(symbols: Symbols, needed: float) -> bool:
    """Return whether at least half the needed size is left without filler.

    A character is filler if it ends three that draw a line, or six that also end within the LONGEST_PERIOD before it.
    """
    fresh = line = 0
    one = two = three = four = five = 0  # the periods that have held for so many characters, a bit each
    for at in range(len(symbols)):
        line = (line + 1) * draws_lines(symbols[at])
        same = recurrences(symbols, at)
        filler = (line >= 3) | (five & same != 0)
        one, two, three, four, five = same, one & same, two & same, three & same, four & same
        fresh += symbol_size(symbols[at]) * (not filler)
        if 2 * fresh >= needed:
            return True
    return False
