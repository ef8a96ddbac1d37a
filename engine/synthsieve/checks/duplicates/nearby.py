"""The pairs of unit vectors that lie very close, found with FAISS, and the clusters that they make.

A few thousand vectors are all compared. More are dealt into cells by k-means, each into its two nearest, and compared
within these. Two vectors so close nearly always share a cell.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.support.threads import map_ahead, one_faiss_thread
from synthsieve_kernels.texts import Ints

MOST_IN_CELL = 1 << 14  # a fuller one is taken in parts, each together with the first
_USUAL_CELL, _MOST_CELLS, _LISTINGS = 2048, 4096, 2
_TRAINED_PER_CELL = 40  # the fewest that FAISS takes without a warning
_QUERIES = 128  # at once; each may be close to a whole cell
_PAIRS_HELD = 1 << 21  # besides a tree of them

Vectors = NDArray[np.float16]


class Pairs(NamedTuple):
    later: Ints
    earlier: Ints
    cosines: NDArray[np.float32]


def close_pairs(vectors: Vectors, threshold: float, threads: int) -> Iterator[Pairs]:
    """Yield the pairs whose cosine is above the threshold, some at a time. A pair may come twice."""
    for members in _cells(vectors):
        cell = vectors[members].astype(np.float32)
        for pairs in map_ahead(partial(_pairs_from, cell, threshold), range(0, len(cell), _QUERIES), threads):
            yield Pairs(members[pairs.later], members[pairs.earlier], pairs.cosines)


def clusters_of(pairs: Iterable[Pairs], count: int) -> pl.DataFrame:
    """Return each `record` but the first of its cluster, that `first`, an `other` that it is close to, and `score`.

    The others are its neighbours on the way to the first, in the tree of the closest pairs.
    """
    from scipy.sparse import coo_array, csgraph

    held, size = [Pairs(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.float32))], 0
    for some in pairs:
        held.append(some)
        if (size := size + len(some.later)) > max(_PAIRS_HELD, count):
            held, size = [_closest_tree(held, count)], 0
    tree = _closest_tree(held, count)
    _, cluster = csgraph.connected_components(coo_array((tree.cosines, tree[:2]), (count, count)), directed=False)
    _, firsts = np.unique(cluster, return_index=True)

    # One more node, joined to every first, lets a single search find all the ways.
    ends = np.append(tree.later, firsts), np.append(tree.earlier, np.full(len(firsts), count))
    joined = coo_array((np.ones(len(ends[0]), np.int8), ends), (count + 1, count + 1))
    _, nearer_first = csgraph.breadth_first_order(joined, count, directed=False)
    record = np.where(nearer_first[tree.later] == tree.earlier, tree.later, tree.earlier)
    found = {"record": record, "first": firsts[cluster[record]], "other": nearer_first[record]}
    return pl.DataFrame(found | {"score": tree.cosines.astype(np.float64)}).sort("record")


def _closest_tree(held: list[Pairs], count: int) -> Pairs:
    """Return the fewest and closest pairs that make the same clusters."""
    from scipy.sparse import coo_array, csgraph

    later, earlier, cosines = map(np.concatenate, zip(*held, strict=True))
    _, once = np.unique(later * count + earlier, return_index=True)
    lengths = 2 - cosines[once].astype(np.float64)  # never 0, which would be no pair
    tree = csgraph.minimum_spanning_tree(coo_array((lengths, (later[once], earlier[once])), (count, count))).tocoo()
    ends = np.maximum(tree.row, tree.col).astype(np.int64), np.minimum(tree.row, tree.col).astype(np.int64)
    return Pairs(*ends, (2 - tree.data).astype(np.float32))


def _pairs_from(cell: NDArray[np.float32], threshold: float, first: int) -> Pairs:
    """Return the close pairs whose later vector is one of the few from `first` on."""
    import faiss

    queries, before = cell[first : first + _QUERIES], cell[: first + _QUERIES]
    result = faiss.RangeSearchResult(len(queries))
    with one_faiss_thread():
        pointers = faiss.swig_ptr(queries), faiss.swig_ptr(before)
        faiss.range_search_inner_product(*pointers, cell.shape[1], len(queries), len(before), threshold, result)
    ends = faiss.rev_swig_ptr(result.lims, len(queries) + 1).astype(np.int64)
    earlier, cosines = (faiss.rev_swig_ptr(values, int(ends[-1])) for values in (result.labels, result.distances))
    later = first + np.repeat(np.arange(len(queries)), np.diff(ends))
    in_order = earlier < later
    return Pairs(later[in_order], earlier[in_order], cosines[in_order])


def _cells(vectors: Vectors) -> Iterator[Ints]:
    """Yield the numbers of the vectors in each cell, in rising order."""
    import faiss

    count, width = vectors.shape
    if count <= MOST_IN_CELL:
        yield np.arange(count)
        return
    cells = max(min(_LISTINGS * count // _USUAL_CELL, _MOST_CELLS), 2 * _LISTINGS)
    trained = min(cells * _TRAINED_PER_CELL, count)
    nearest = np.empty((count, _LISTINGS), np.uint16)
    with one_faiss_thread():
        means = faiss.Kmeans(width, cells, niter=8, spherical=True, seed=0)
        means.train(vectors[np.arange(trained) * count // trained].astype(np.float32))
        for first in range(0, count, MOST_IN_CELL):
            some = slice(first, first + MOST_IN_CELL)
            nearest[some] = means.index.search(vectors[some].astype(np.float32), _LISTINGS)[1]
    listed = np.argsort(nearest, axis=None, kind="stable") // _LISTINGS
    half = MOST_IN_CELL // 2
    for members in np.split(listed, np.bincount(nearest.ravel()).cumsum()[:-1]):
        for first in range(half, max(len(members), half + 1), half):
            yield np.append(members[:half], members[first : first + half])
