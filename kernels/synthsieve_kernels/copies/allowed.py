"""Public text, which is no evidence of a copy.

A character is allowed if it lies in a run of RUN characters that an allowed text holds, or in a whole allowed text
shorter than that. A text under SHORTEST bytes, such as a version or a label, allows nothing.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.copies.landmarks import Passage
from synthsieve_kernels.copies.rule import Symbols
from synthsieve_kernels.jit import helper, kernel, step
from synthsieve_kernels.normalise import SPACE
from synthsieve_kernels.texts import Ints, Texts, decode, text_at

# Both are part of the rule in docs/leaks.md.
RUN = 24
SHORTEST = 16

_FACTOR = 0x2545F4914F6CDD1D


class Allowed(NamedTuple):
    """The sorted hashes of every allowed run, then one greater than any; and the lengths that runs come in."""

    hashes: Ints
    lengths: Ints


def allow(texts: Texts) -> Allowed:
    """Return the runs of these normalised texts, ready to be looked up."""
    hashes, lengths = _runs(texts) if len(texts.offsets) > 1 else (np.empty(0, np.int64),) * 2
    return Allowed(np.append(np.sort(hashes), np.iinfo(np.int64).max), np.unique(lengths[lengths > 0]))


@step
def _hash(symbols: Symbols) -> int:
    value = len(symbols)
    for symbol in symbols:
        value = (value ^ value >> 29 ^ symbol) * _FACTOR
    return value


@helper
def _symbols(texts: Texts, text: int) -> Symbols:
    at, end = texts.offsets[text], texts.offsets[text + 1]
    symbols, count = np.empty(end - at, np.int32), 0
    while at < end:
        symbols[count], width = decode(texts.data, at)
        at, count = at + width, count + 1
    return symbols[:count]


@kernel
def _runs(texts: Texts) -> tuple[Ints, Ints]:
    """Return the hash of every run, and the length of each text's runs, which is 0 if it allows nothing."""
    # At most one run starts at each byte.
    hashes, lengths, count = np.empty(len(texts.data), np.int64), np.empty(len(texts.offsets) - 1, np.int64), 0
    for text in range(len(lengths)):
        symbols = _symbols(texts, text)
        length = lengths[text] = min(len(symbols), RUN) * (texts.offsets[text + 1] - texts.offsets[text] >= SHORTEST)
        for start in range(len(symbols) - length + 1 if length else 0):
            hashes[count] = _hash(symbols[start : start + length])
            count += 1
    return hashes[:count], lengths


@helper
def _covered(symbols: Symbols, allowed: Allowed) -> NDArray[np.bool_]:
    """Return for each symbol whether it lies in an allowed run."""
    covered = np.zeros(len(symbols), np.bool_)
    for length in allowed.lengths:
        for start in range(len(symbols) - length + 1):
            value = _hash(symbols[start : start + length])
            if allowed.hashes[text_at(allowed.hashes, value)] == value:
                for at in range(start, start + length):
                    covered[at] = True
    return covered


@helper
def without_allowed(passage: Passage, start: int, end: int, allowed: Allowed) -> tuple[Passage, Ints]:
    """Return what is left of symbols[start:end], and where each of those symbols stood."""
    low = max(start - RUN, 0)
    covered = _covered(passage.symbols[low : end + RUN], allowed)
    room = end - start + 1
    symbols, origins, sizes = np.empty(room, np.int32), np.empty(room, np.int64), np.zeros(room, np.int64)
    places, count = np.empty(room, np.int64), 0
    for at in range(start, end):
        if not covered[at - low] and not (passage.symbols[at] == SPACE and count and symbols[count - 1] == SPACE):
            symbols[count], origins[count], places[count] = passage.symbols[at], passage.origins[at], at
            sizes[count + 1] = sizes[count] + passage.sizes[at + 1] - passage.sizes[at]
            count += 1
    return Passage(symbols[:count], origins[:count], sizes[: count + 1]), places[:count]


@kernel
def wholly_allowed(texts: Texts, starts: Ints, ends: Ints, allowed: Allowed) -> NDArray[np.bool_]:
    """Return for each normalised text whether its characters from starts[text] to ends[text] are all allowed."""
    found = np.ones(len(starts), np.bool_)
    for text in range(len(starts)):
        for flag in _covered(_symbols(texts, text), allowed)[starts[text] : ends[text]]:
            found[text] &= flag
    return found


@kernel
def allowed_shares(texts: Texts, allowed: Allowed) -> NDArray[np.float64]:
    """Return the share of each normalised text's characters that is allowed."""
    shares = np.zeros(len(texts.offsets) - 1)
    for text in range(len(shares)):
        covered = _covered(_symbols(texts, text), allowed)
        for flag in covered:
            shares[text] += flag / len(covered)
    return shares
