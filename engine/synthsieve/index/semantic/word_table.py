"""A static vector and a weight for each word, derived from a model's input embeddings and the reference.

Raw embeddings say mostly which script a word is in. So each script is centred and whitened alone, over its words as
often as they are used, which leaves unrelated windows at a cosine near 0.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.support.columns import to_column, to_texts
from synthsieve_kernels.characters import UNSPACED, token_classes
from synthsieve_kernels.normalise import normalise
from synthsieve_kernels.semantic.lexicon import SPARE_ROWS, Lexicon, build_lexicon
from synthsieve_kernels.semantic.pooling import UNIT, Floats, WordTable
from synthsieve_kernels.texts import Ints

DIMENSIONS = 256

_HALF_WEIGHT = 0.001  # a word this frequent has weight 0.5
_PRIOR_WORDS = 50_000  # a reference this long says as much about frequencies as the tokenizer's order does
_UNSPACED_WEIGHT = 0.7  # such text is counted twice: as characters and as words
_FEWEST_TO_WHITEN = 1_000  # the words of a rarer script get random vectors
_MOST_TO_FIT = 20_000


@dataclass(frozen=True)
class Vocabulary:
    """The whole words among a model's tokens: `word`, `token`, `unspaced` and `script`, commonest first."""

    words: pl.DataFrame
    lexicon: Lexicon


def read_vocabulary(tokens: list[str]) -> Vocabulary:
    """Return the whole words among the model's tokens."""
    word, folded = pl.col("word"), to_column(normalise(to_texts(pl.Series(tokens, dtype=pl.String))))
    initials = np.frombuffer("".join(folded.str.pad_end(1).str.head(1)).encode("utf-32-le"), np.uint32)
    block = (initials >> 7).astype(np.int32)  # near enough a script
    script = pl.when(word.str.contains(r"^\p{Han}")).then(-1).when(word.str.contains(r"^[\p{Latin}0-9]")).then(0)
    words = (
        pl.DataFrame({"word": folded, "block": block, "unspaced": token_classes()[initials] == UNSPACED})
        .with_row_index("token")
        .filter(word.str.contains(r"^\w+$"))
        .unique("word", keep="first", maintain_order=True)
        .select("word", "token", "unspaced", script=script.otherwise("block"))
    )
    return Vocabulary(words, build_lexicon(to_texts(words["word"])))


def derive_table(vocabulary: Vocabulary, embeddings: Floats, counts: Ints) -> WordTable:
    """Return a vector and a weight for each row of the lexicon.

    `embeddings` has a row for each token, and `counts` says how often the reference uses each row of the lexicon.
    """
    words, prior = vocabulary.words, np.concatenate((np.zeros(SPARE_ROWS), _zipf(vocabulary.words)))
    # A word counts for little if it is common either in the language or in the reference.
    weights = _HALF_WEIGHT / (_HALF_WEIGHT + np.maximum(prior, counts / (counts.sum() + _PRIOR_WORDS)))
    weights[SPARE_ROWS:][words["unspaced"].to_numpy()] *= _UNSPACED_WEIGHT
    weights = weights.astype(np.float32)
    uses = ((counts + _PRIOR_WORDS * prior) * weights).astype(np.float32)
    vectors = np.random.default_rng(0).integers(0, 2, (len(counts), DIMENSIONS), np.int8)
    vectors = (2 * vectors - 1) * np.int8(UNIT / DIMENSIONS**0.5)
    number = pl.col("word").str.contains("^[0-9]")
    for script in words.with_row_index("row", SPARE_ROWS).with_columns(number=number).partition_by("script"):
        if len(script) >= _FEWEST_TO_WHITEN:
            rows, tokens, numbers = (script[name].to_numpy() for name in ("row", "token", "number"))
            vectors[rows] = _whitened(embeddings[tokens], uses[rows], numbers)
    return WordTable(vectors, weights)


def as_int8(vectors: Floats) -> NDArray[np.int8]:
    """Return the vectors, scaled to length UNIT."""
    scale = UNIT / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-20)
    scaled: NDArray[np.int8] = np.rint(vectors * scale).clip(-127, 127).astype(np.int8)
    return scaled


def _zipf(words: pl.DataFrame) -> NDArray[np.float64]:
    """Return the frequency of each word that its rank in its script suggests.

    Some vocabularies list the alphabet first, whatever its use.
    """
    rank = (pl.col("word").str.len_chars() > 1).cum_sum().over("script")
    return words.select(0.1 / pl.when(rank > 0).then(rank + 2).otherwise(100)).to_series().to_numpy()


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
