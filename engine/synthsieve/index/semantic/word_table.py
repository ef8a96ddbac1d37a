"""A vector and a rarity for each word, from a model's input embeddings, the language and the reference.

Raw embeddings say mostly which script a word is in. So each script is centred and whitened alone, over its words as
often as they are used, which leaves unrelated words at a cosine near 0.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.reading.folding import fold
from synthsieve.reading.rarity import ordinary_bits
from synthsieve.support.columns import Flags, to_column, to_texts
from synthsieve_kernels.normalise import normalise
from synthsieve_kernels.semantic.lexicon import SPARE_ROWS, Lexicon, build_lexicon
from synthsieve_kernels.semantic.pooling import UNIT, Floats
from synthsieve_kernels.texts import Ints

DIMENSIONS = 256

_TELLING_BITS = 7.0  # a commoner word than one in 128 says nothing of where a passage came from
_WEIGHED_BITS = (6, 16)  # a word's weight in a passage rises between these
_UNKNOWN_BITS = 20.0  # of a word that the model's vocabulary lacks
_PRIOR_WORDS = 50_000  # are added to the reference's, so that a few uses in a small one do not make a word common
_HALF_WEIGHT = 0.001  # in whitening, a word this frequent has weight 0.5
_FEWEST_TO_WHITEN = 1_000  # the words of a rarer script get random vectors
_MOST_TO_FIT = 20_000


@dataclass(frozen=True)
class Vocabulary:
    """The whole words among a model's tokens: `word`, `token` and `script`."""

    words: pl.DataFrame
    lexicon: Lexicon


def read_vocabulary(tokens: list[str]) -> Vocabulary:
    """Return the whole words among the model's tokens."""
    word, folded = pl.col("word"), to_column(normalise(to_texts(pl.Series(tokens, dtype=pl.String))))
    initials = np.frombuffer("".join(folded.str.pad_end(1).str.head(1)).encode("utf-32-le"), np.uint32)
    block = (initials >> 7).astype(np.int32)  # near enough a script
    script = pl.when(word.str.contains(r"^\p{Han}")).then(-1).when(word.str.contains(r"^[\p{Latin}0-9]")).then(0)
    words = (
        pl.DataFrame({"word": folded, "block": block})
        .with_row_index("token")
        .filter(word.str.contains(r"^\w+$"))
        .unique("word", keep="first", maintain_order=True)
        .select("word", "token", script=script.otherwise("block"))
    )
    return Vocabulary(words, build_lexicon(to_texts(words["word"])))


def language_bits(vocabulary: Vocabulary) -> Floats:
    """Return how rare the word of each row of the lexicon is in ordinary text."""
    known = ordinary_bits(to_column(fold(to_texts(vocabulary.words["word"]))))
    return np.concatenate((np.full(SPARE_ROWS, _UNKNOWN_BITS, np.float32), known))


def rarity(in_language: Floats, counts: Ints) -> Floats:
    """Return the bits of each row: few if its word is common either in the language or in the reference."""
    in_reference = np.log2((counts.sum() + _PRIOR_WORDS) / counts.clip(min=1))
    return np.where(counts > 0, np.minimum(in_language, in_reference), in_language).astype(np.float32)


def telling(bits: Floats) -> Flags:
    """Return whether the word of each row is rare enough to be compared."""
    return bits >= _TELLING_BITS


def weights(bits: Floats) -> Floats:
    """Return the weight of each row in a sum of words, from 0 to 1."""
    return np.interp(bits, _WEIGHED_BITS, (0, 1)).astype(np.float32)


def derive_vectors(vocabulary: Vocabulary, embeddings: Floats, bits: Floats) -> NDArray[np.int8]:
    """Return a vector for each row of the lexicon. `embeddings` has a row for each token."""
    words, shares = vocabulary.words, np.exp2(-bits)
    uses = shares * _HALF_WEIGHT / (_HALF_WEIGHT + shares)
    vectors = np.random.default_rng(0).integers(0, 2, (len(bits), DIMENSIONS), np.int8)
    vectors = (2 * vectors - 1) * np.int8(UNIT / DIMENSIONS**0.5)
    number = pl.col("word").str.contains("^[0-9]")
    for script in words.with_row_index("row", SPARE_ROWS).with_columns(number=number).partition_by("script"):
        if len(script) >= _FEWEST_TO_WHITEN:
            rows, tokens, numbers = (script[name].to_numpy() for name in ("row", "token", "number"))
            vectors[rows] = _whitened(embeddings[tokens], uses[rows], numbers)
    return np.asarray(vectors)


def as_int8(vectors: Floats) -> NDArray[np.int8]:
    """Return the vectors, scaled to length UNIT."""
    scale = UNIT / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-20)
    scaled: NDArray[np.int8] = np.rint(vectors * scale).clip(-127, 127).astype(np.int8)
    return scaled


def _whitened(vectors: Floats, uses: Floats, numbers: NDArray[np.bool_]) -> NDArray[np.int8]:
    """Return the vectors centred and whitened, in DIMENSIONS. The given array is changed.

    Numbers are centred apart, or any list of them would be near any other.
    """
    for group in (numbers, ~numbers):
        if group.any():
            np.subtract(vectors, (uses * group) @ vectors / uses[group].sum(), out=vectors, where=group[:, None])
    commonest = np.argsort(-uses, kind="stable")[:_MOST_TO_FIT]
    sample = vectors[commonest] * np.sqrt(uses[commonest, None])
    variances, axes = np.linalg.eigh(sample.T @ sample)
    kept = min(DIMENSIONS, int((variances > 1e-6 * variances[-1]).sum()))
    projection = np.zeros((len(axes), DIMENSIONS), np.float32)
    projection[:, :kept] = axes[:, ::-1][:, :kept] / np.sqrt(variances[::-1][:kept])
    return np.concatenate([as_int8(vectors[at : at + 4096] @ projection) for at in range(0, len(vectors), 4096)])
