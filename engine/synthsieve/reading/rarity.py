"""How rare a word is in ordinary text, in bits: a word that stands once in 1,024 words is worth 10.

The frequencies are wordfreq's. A word counts as it does in the language where it is commonest, so no language has to be
detected, and no word is taken for rarer than it may be.
"""

import math
from collections import Counter
from functools import cache
from importlib.metadata import version
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.reading.folding import fold, folding_digest
from synthsieve.support.columns import to_texts
from synthsieve_kernels.records.values import text_keys
from synthsieve_kernels.tables import cached_table
from synthsieve_kernels.texts import Ints

Bits = NDArray[np.float32]

UNKNOWN_BITS = 27.0  # of a word that no list has: the longest list ends at one in 100 million
_BITS_OF_ONE_DIGIT = 10.0  # about what wordfreq gives the numbers from 0 to 9
_BITS_PER_DIGIT = math.log2(10)
_YEAR, _BITS_OF_YEAR = r"^(?:19|20)[0-9]{2}$", 14.0
_UNSPACED_LANGUAGES = ("zh", "ja")


class WordTable(NamedTuple):
    """The `text_keys` of all known folded words in rising order, and the bits of each."""

    keys: Ints
    bits: Bits


def ordinary_bits(words: pl.Series) -> Bits:
    """Return the rarity of each folded word. A Chinese or Japanese character counts wherever it stands in a word."""
    table, keys = word_table(), text_keys(to_texts(words))
    rows = np.searchsorted(table.keys, keys).clip(max=len(table.keys) - 1)
    word = pl.first()
    of_number = (
        pl.when(word.str.contains(_YEAR))
        .then(_BITS_OF_YEAR)
        .when(word.str.contains("^[0-9]+$"))
        .then(_BITS_OF_ONE_DIGIT + _BITS_PER_DIGIT * (word.str.len_bytes() - 1))
    )
    of_word = pl.Series(np.where(table.keys[rows] == keys, table.bits[rows], UNKNOWN_BITS))
    return np.array(words.to_frame().select(of_number.fill_null(of_word)).to_series(), np.float32)


@cache
def word_table() -> WordTable:
    """Return the table, which is built once and kept with the kernels."""
    return cached_table(f"rarity-{version('wordfreq')}-{folding_digest()}", _build_table)


def _build_table() -> WordTable:
    from wordfreq import available_languages, read_cBpack

    files = available_languages("small") | {"en": available_languages("large")["en"]}
    lists = [_of_language(language, read_cBpack(file)) for language, file in files.items()]
    words = pl.concat(lists).group_by("key").agg(pl.col("share").max()).sort("key")
    return WordTable(np.array(words["key"]), -np.log2(words["share"].to_numpy()).astype(np.float32))


def _of_language(language: str, bands: list[list[str]]) -> pl.DataFrame:
    """Return the `key` and `share` of each word. The words of band i have a share of 10 ** (-i / 100)."""
    words = [word for band in bands for word in band]
    shares = np.repeat(10 ** (-np.arange(len(bands)) / 100), list(map(len, bands))).tolist()
    if language in _UNSPACED_LANGUAGES:
        within_words: Counter[str] = Counter()
        for word, share in zip(words, shares, strict=True):
            if len(word) > 1 and not word.isascii():
                within_words.update(dict.fromkeys(word, share))
        words, shares = [*words, *within_words], [*shares, *within_words.values()]
    listed = pl.DataFrame({"key": text_keys(fold(to_texts(pl.Series(words)))), "share": shares})
    return listed.group_by("key").sum()  # spellings that fold alike are one word
