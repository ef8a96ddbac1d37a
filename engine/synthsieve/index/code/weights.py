"""What each token of the reference's code would disclose, in bits.

A token has the weight of its class. It has none in a textbook idiom, or where its listing repeats itself, and less the
more listings have the same few tokens in a row. So a test harness is left with the weight of its own data.
"""

from functools import cache
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.index.code.idioms import IDIOMS
from synthsieve_kernels.code import lexicon
from synthsieve_kernels.code.likeness import PER_BIT, Weights
from synthsieve_kernels.code.tokens import Tokens, tokens_of
from synthsieve_kernels.texts import Ints, pack

Hashes = NDArray[np.uint64]

# Roughly what a token of each class costs to guess from those before it.
_NAME_BITS, _DIGIT_BITS, _OPERATOR_BITS, _KEYWORD_BITS, _LIBRARY_BITS, _LITERAL_BITS = 1.0, 1.5, 1.5, 1.5, 4.0, 4.0
_FORESEEN = "=]"  # operators that say next to nothing
_FORESEEN_BITS = 0.5

_CONTEXT = 6  # tokens in a row, by which sharing and repeats are counted
_IDIOM_CONTEXT = 12  # tokens in a row that must be as in an idiom; fewer are in all code
_FACTOR = np.uint64(0x9FB21C651E98DF25)


def token_weights(tokens: Tokens, listings: Ints) -> Weights:
    """Return the weight of each token. `listings` gives the number of each one's listing."""
    symbols = tokens.symbols.data[: len(listings)]
    contexts = pl.DataFrame({"context": _context_hashes(tokens, _CONTEXT), "listing": listings})
    # A listing that stands in the reference twice is still particular, so equal ones count once.
    contexts = contexts.with_columns(content=_content_hashes(tokens, listings))
    counted = contexts.select(
        holders=pl.col("content").n_unique().over("context"), is_new=pl.struct("context", "listing").is_first_distinct()
    )
    bits = _bits_by_symbol()[symbols] * counted["is_new"].to_numpy() / np.sqrt(counted["holders"].to_numpy())

    ends_idiom = np.flatnonzero(pl.Series(_context_hashes(tokens, _IDIOM_CONTEXT)).is_in(_idiom_contexts().implode()))
    for back in range(_IDIOM_CONTEXT):
        bits[ends_idiom - back] = 0
    return np.asarray(np.round(PER_BIT * bits), np.uint8)


def _identities(tokens: Tokens) -> Hashes:
    """Return a number for each token that tells all apart but names."""
    symbols = tokens.symbols.data[: len(tokens.spellings)]
    is_name = np.isin(symbols, lexicon.SYMBOLS[[lexicon.NAME, lexicon.CALL]])
    return np.asarray(np.where(is_name, 0, tokens.spellings).astype(np.uint64) << np.uint64(8) | symbols)


def _context_hashes(tokens: Tokens, length: int) -> Hashes:
    """Return a hash of the `length` tokens that end with each one."""
    identities = _identities(tokens)
    hashes = identities.copy()
    for back in range(1, length):
        hashes[back:] = hashes[back:] * _FACTOR + identities[:-back]
    return hashes


def _content_hashes(tokens: Tokens, listings: Ints) -> pl.Series:
    """Return for each token a hash of all the tokens of its listing."""
    frame = pl.DataFrame({"identity": _identities(tokens), "listing": listings})
    return frame.select(pl.col("identity").hash().sum().over("listing")).to_series()


@cache
def _idiom_contexts() -> pl.Series:
    tokens = tokens_of(pack(IDIOMS), np.arange(len(IDIOMS)), lexicon.lexicon())
    hashes, offsets = _context_hashes(tokens, _IDIOM_CONTEXT), tokens.symbols.offsets
    within = [hashes[start + _IDIOM_CONTEXT - 1 : end] for start, end in pairwise(offsets)]
    return pl.Series(np.concatenate(within))


@cache
def _bits_by_symbol() -> NDArray[np.float32]:
    bits = np.zeros(256, np.float32)
    for first, class_bits in (
        (lexicon.NAME, _NAME_BITS),
        (lexicon.FIRST_DIGIT, _DIGIT_BITS),
        (lexicon.FIRST_OPERATOR, _OPERATOR_BITS),
        (lexicon.FIRST_KEYWORD, _KEYWORD_BITS),
        (lexicon.FIRST_LIBRARY_WORD, _LIBRARY_BITS),
        (lexicon.FIRST_LITERAL, _LITERAL_BITS),
    ):
        bits[lexicon.SYMBOLS[first:]] = class_bits
    bits[lexicon.SYMBOLS[lexicon.lexicon().marks[list(_FORESEEN.encode())]]] = _FORESEEN_BITS
    return bits
