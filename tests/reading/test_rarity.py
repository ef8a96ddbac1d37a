import math

import polars as pl
import pytest
import wordfreq

from synthsieve.reading.rarity import UNKNOWN_BITS, ordinary_bits


def bits(*words):
    return ordinary_bits(pl.Series(words, dtype=pl.String)).tolist()


def test_a_word_counts_as_in_the_language_where_it_is_commonest():
    for word, language in (("because", "en"), ("nicht", "de"), ("было", "ru")):
        assert bits(word) == pytest.approx([-math.log2(wordfreq.word_frequency(word, language))], abs=0.1)


def test_rarer_words_characters_and_numbers_are_worth_more():
    for rising in (("the", "smith", "kowalczyk", "zqxjvkw"), ("的", "张", "阮"), ("7", "1999", "4711", "47114711")):
        assert bits(*rising) == sorted(set(bits(*rising)))
    assert bits("zqxjvkw") == [UNKNOWN_BITS]
    assert bits() == []
