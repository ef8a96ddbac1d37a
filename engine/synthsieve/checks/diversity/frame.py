"""The frame of some texts: the wording that nearly all of them share, such as JSON keys, tags or a preamble.

A token belongs to the frame if it is part of a run of three that nearly all the texts hold. What is left is what
varies. If that is next to nothing, the texts are a form with a few blanks filled in, and the frame is their content.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.checks.diversity.about import FEWEST_TEXTS
from synthsieve.corpus.generated import joined_texts
from synthsieve.support.columns import Flags, to_column, to_texts
from synthsieve_kernels.bleu.ngrams import GRAM_STEP
from synthsieve_kernels.bleu.places import TokenPlaces, token_places
from synthsieve_kernels.bleu.spans import first_tokens, hash_spans
from synthsieve_kernels.bleu.tokens import Hashes
from synthsieve_kernels.texts import Ints

_RUN = 3  # tokens; a JSON key in its quotes is three, while prose shares pairs such as `of the`
_NEARLY_ALL = 0.8  # of the texts, which allows for a key that some leave out
# Enough is left of a text that has a sentence of its own, or a few words that are a good part of it.
_SENTENCE_WORDS = 8
_FEW_WORDS, _GOOD_PART = 4, 1 / 3
_NOTHING_LEFT = "-"  # stands for a text that is all frame, so that such texts score as the copies that they are


class Runs(NamedTuple):
    """For each token, the run that it starts: its hash, and how many texts hold it; 0 if the text ends first."""

    hashes: Hashes
    holders: Ints


def runs_of(tokens: TokenPlaces, length: int) -> Runs:
    """Return the runs of that many tokens."""
    count, singles = len(tokens.text), hash_spans(tokens.spans)
    hashes = singles.copy()
    for ahead in range(1, length):
        hashes = hashes * GRAM_STEP + np.roll(singles, -ahead)
    last_text = np.append(tokens.text, np.full(length, -1))[length - 1 : length - 1 + count]
    whole = np.flatnonzero(tokens.text == last_text)
    runs = pl.DataFrame({"hash": hashes[whole], "text": tokens.text[whole]})
    is_first_in_text = pl.struct("hash", "text").is_first_distinct()
    holders = np.zeros(count, np.int64)
    holders[whole] = runs.with_columns(first=is_first_in_text).select(pl.sum("first").over("hash")).to_series()
    return Runs(hashes, holders)


def in_frame(tokens: TokenPlaces, texts: int) -> Flags:
    """Return which tokens of that many texts belong to their frame."""
    opens = runs_of(tokens, _RUN).holders >= _NEARLY_ALL * texts
    covered: Flags = np.logical_or.reduce([np.roll(opens, back) for back in range(_RUN)])
    return covered


def what_varies(texts: pl.Series, most_tokens: int) -> pl.Series | None:
    """Return the start of each normalised text without the frame. None if they have no frame, or little besides."""
    if len(texts) < FEWEST_TEXTS:
        return None
    tokens = token_places(to_texts(texts))
    framing = in_frame(tokens, len(texts))
    if not framing.any() or _have_enough_left(tokens, framing, len(texts)).mean() < 1 / 2:
        return None
    left = joined_texts(tokens.spans, np.flatnonzero(~framing), tokens.text, len(texts))
    return to_column(first_tokens(left, most_tokens)).replace("", _NOTHING_LEFT)


def _have_enough_left(tokens: TokenPlaces, framing: Flags, texts: int) -> Flags:
    own_words: NDArray[np.float64] = tokens.words * ~framing
    stretch = np.cumsum(framing) + tokens.text  # the same for neighbours with no frame between them
    longest = np.zeros(texts)
    np.maximum.at(longest, tokens.text[~framing], np.bincount(stretch, own_words)[stretch[~framing]])
    own, everything = (np.bincount(tokens.text, words, texts) for words in (own_words, tokens.words))
    enough: Flags = (longest >= _SENTENCE_WORDS) | ((own >= _FEW_WORDS) & (own >= _GOOD_PART * everything))
    return enough
