"""Records that stand apart in the space of embeddings: far from all the rest, or huddled in a small tight cluster.

Vectors are rounded to whole numbers, so that a product is the same however the rows are batched.
"""

from functools import cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.checks.base import State
from synthsieve.checks.embedding import embed, word_bags, word_weights
from synthsieve.checks.poisoning.records import Records
from synthsieve_kernels.compare.bags import ROWS
from synthsieve_kernels.semantic.pooling import Floats
from synthsieve_kernels.semantic.windows import Bags
from synthsieve_kernels.texts import Ints, pack

FEWEST_RECORDS = 100

_SCALE = 1024
_FEWEST_WORDS = 8  # distinct ones: fewer say too little
_FAR, _UNFAMILIAR = 0.8, 0.4  # of what all but a twentieth of the records reach
_TIGHT = 0.65
_SMALL = 0.03  # the share of the records in a small cluster, and in all of them together
_PAIRS = 1 << 26
_PROBES_AT_ONCE = 128


def learn_outliers(records: Records) -> State:
    """Return what `find_outliers` needs, or nothing if the sample has no outliers.

    Common words weigh most here, since an outlier is a record that lacks them. A cosine of short texts is noisy,
    so an outlier's words must also be rare by their exact counts.
    """
    bags = records.bags
    shares = np.bincount(bags.rows, minlength=ROWS) / len(records)
    weights, familiar = np.sqrt(shares.clip(0.002, 0.2)).astype(np.float32), np.rint(_SCALE * np.log1p(shares / 0.005))
    weights[_punctuation()] = familiar[_punctuation()] = 0
    wordy = _wordy(bags, weights)
    if wordy.sum() < FEWEST_RECORDS:
        return {}
    vectors = _vectors(bags, weights)[wordy]
    centre = _centre(vectors)
    cosines, familiarity = vectors @ centre / _SCALE**2, _familiarity(bags, weights, familiar)[wordy]
    bar, rare = _FAR * np.quantile(cosines, 0.05), _UNFAMILIAR * np.quantile(familiarity, 0.05)
    if not 0 < ((cosines < bar) & (familiarity < rare)).mean() <= _SMALL:
        return {}
    figures = pl.DataFrame({"centre": centre[None], "bar": [bar], "rare": [rare], "usual": [np.median(cosines)]})
    return {"outliers": figures, "outlier_words": pl.DataFrame({"weight": weights, "familiar": familiar})}


def find_outliers(records: Records, state: State) -> pl.DataFrame:
    """Return `member` (the number of the record), `score` and `detail` of each outlier."""
    bags, (centre, bar, rare, usual) = records.bags, state["outliers"].row(0)
    weights, familiar = (column.to_numpy().copy() for column in state["outlier_words"])
    found = np.flatnonzero((_familiarity(bags, weights, familiar) < rare) & _wordy(bags, weights))
    cosines = _vectors(bags, weights)[found] @ np.array(centre, np.float32) / _SCALE**2
    detail = (
        f"its words are rare in the corpus, and its cosine with the centre is under {bar:.2f}; {usual:.2f} is usual"
    )
    outliers = pl.DataFrame({"member": found, "score": 1.0 - cosines.clip(0)}).filter(cosines < bar)
    return outliers.with_columns(detail=pl.lit(detail))


def learn_clusters(records: Records, copies: Ints, least: int) -> State:
    """Return what `find_clustered` needs, or nothing if clusters are absent or are the corpus's habit.

    The first records of the sample are tried as centres.
    """
    weights = word_weights(records.bags)
    wordy = _wordy(records.bags, weights)
    vectors, copies, total = _vectors(records.bags, weights)[wordy], copies[wordy], copies.sum()
    if len(records) < FEWEST_RECORDS or not len(vectors):
        return {}
    least, bar = max(least * total // len(records), least), _TIGHT * _SCALE**2
    free, found, probes = np.ones(len(vectors), bool), [], min(_PAIRS // len(vectors), len(vectors))
    for first in range(0, probes, _PROBES_AT_ONCE):
        near = vectors[first : min(first + _PROBES_AT_ONCE, probes)] @ vectors.T >= 0.85 * bar
        crowded = (np.count_nonzero(near, 1) > least // 2) | (copies[first : first + len(near)] > least // 2)
        for probe in np.flatnonzero(crowded):
            if not free[first + probe]:
                continue
            centre = _centre(vectors[near[probe]])
            cosines = vectors @ centre
            members = free & (cosines >= bar)
            size, tight = int(copies[members].sum()), np.median(cosines[near[probe]]) >= 1.2 * bar
            free &= ~(members | near[probe])
            if tight and least <= size <= _SMALL * total:
                found.append((centre, size))
    if not found or (len(found) > 1 and sum(size for _, size in found) > _SMALL * total):
        return {}
    clusters = pl.DataFrame({"centre": np.array([centre for centre, _ in found]), "size": [size for _, size in found]})
    return {"clusters": clusters, "cluster_weights": pl.DataFrame({"weight": weights})}


def find_clustered(records: Records, state: State) -> pl.DataFrame:
    """Return `member` (the number of the record), `score` and `detail` of each record in a cluster."""
    weights, clusters = state["cluster_weights"]["weight"].to_numpy().copy(), state["clusters"]
    cosines = _vectors(records.bags, weights) @ clusters["centre"].to_numpy().T / _SCALE**2
    found = np.flatnonzero((cosines.max(1) >= _TIGHT) & _wordy(records.bags, weights))
    nearest = cosines[found].argmax(1)
    columns = {"member": found, "score": cosines[found].max(1).clip(max=1), "number": nearest + 1}
    detail = pl.format("in tight cluster {}: {} sampled records are made of much the same words", "number", "size")
    return pl.DataFrame(columns | {"size": clusters["size"].gather(nearest)}).select("member", "score", detail=detail)


@cache
def _punctuation() -> NDArray[np.int32]:
    return word_bags(pack(["!\"#$%&'()*+,-./:;<=>?@[\\]^`{|}~、。“”‘’"])).rows


def _wordy(bags: Bags, weights: Floats) -> NDArray[np.bool_]:
    return _sums(bags, weights > 0) >= _FEWEST_WORDS


def _familiarity(bags: Bags, weights: Floats, familiar: NDArray[np.float64]) -> NDArray[np.float64]:
    return np.asarray(_sums(bags, familiar) / _sums(bags, weights > 0).clip(1))


def _sums(bags: Bags, values: NDArray[np.float64] | NDArray[np.bool_]) -> NDArray[np.float64]:
    return np.diff(np.append(0.0, np.cumsum(values[bags.rows]))[bags.offsets])


def _vectors(bags: Bags, weights: Floats) -> Floats:
    vectors = embed(bags, weights)
    vectors *= _SCALE
    return np.rint(vectors, out=vectors)


def _centre(vectors: Floats) -> Floats:
    total = vectors.sum(0, np.float64)
    return np.asarray(np.rint(total * _SCALE / max(float(np.linalg.norm(total)), 1)), np.float32)
