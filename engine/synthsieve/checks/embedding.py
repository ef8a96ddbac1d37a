"""Record embeddings that need no model: the weighted sum of a fixed random vector for each distinct word.

The cosine of two of them is that of their weighted word sets, give or take 1/16. Synonyms are not near each other.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.bleu.tokens import Hashes, tokenise
from synthsieve_kernels.compare.bags import ROWS, distinct_items
from synthsieve_kernels.semantic.pooling import UNIT, Floats, WordTable, pool
from synthsieve_kernels.semantic.windows import Bags
from synthsieve_kernels.texts import Ints, Texts

DIMENSIONS = 256

_HALF_WEIGHT = 0.001  # a word this frequent has weight 0.5


def word_bags(normalised: Texts) -> Bags:
    return bags_of(*tokenise(normalised, np.zeros(len(normalised.offsets) - 1, np.int64)))


def bags_of(hashes: Hashes, offsets: Ints) -> Bags:
    """Return the distinct words of each text, as rows of the word table: a word's row is the top of its hash."""
    return distinct_items(Bags(offsets, (hashes // np.uint64(2**64 // ROWS)).astype(np.int32)), ROWS)


def word_weights(bags: Bags) -> Floats:
    """Return a weight for each row of the table: near 1 if few of these texts use it, near 0 if most do."""
    others = (np.bincount(bags.rows, minlength=ROWS) - 1).clip(0)
    weights: Floats = (_HALF_WEIGHT / (_HALF_WEIGHT + others / max(len(bags.rows), 1))).astype(np.float32)
    return weights


def embed(bags: Bags, weights: Floats) -> Floats:
    """Return a unit vector for each text, which does not depend on its company; zero for an empty one."""
    return pool(bags, np.arange(len(bags.offsets) - 1), WordTable(_vectors(), weights))


@cache
def _vectors() -> NDArray[np.int8]:
    # A bit generator's raw stream is the same in every NumPy version.
    signs = np.unpackbits(np.random.PCG64(0).random_raw(ROWS * DIMENSIONS // 64).view(np.uint8)).view(np.int8)
    size = np.int8(UNIT / DIMENSIONS**0.5)
    signs *= 2 * size
    signs -= size
    return signs.reshape(ROWS, DIMENSIONS)
