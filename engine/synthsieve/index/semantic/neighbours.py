"""The nearest reference windows to a bag of words, with FAISS on the CPU or by a full search on GPUs.

A window's vector is a sum of a few nearly orthogonal words, so it is about as near to several centroids. Listing it
under _LISTINGS of them finds far more per microsecond than probing more lists does. FAISS only proposes candidates,
from short codes; their scores come from the stored vectors.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from synthsieve.errors import SieveError
from synthsieve_kernels.semantic.pooling import UNIT, Floats, WordTable, pool, rerank
from synthsieve_kernels.semantic.windows import Bags
from synthsieve_kernels.texts import Ints

NEIGHBOURS = 8
MOST_FLAT, MOST_IN_MEMORY = 2_000, 1_000_000  # windows

_LISTINGS = 4
_PROBES = {"quantised": 8, "mapped": 12}
_CANDIDATES = {"flat": NEIGHBOURS, "quantised": 32, "mapped": 48}
_PIECE = 1 << 13  # vectors at a time


class Neighbours(NamedTuple):
    """NEIGHBOURS rows of the stored vectors for each query, best first, and their cosines; padded with -1 and 0."""

    ids: Ints
    scores: Floats


class Searcher(Protocol):
    def search(self, bags: Bags, chosen: Ints) -> Neighbours:
        """The neighbours of the chosen bags. May be called from many threads at once."""


class FaissSearcher:
    def __init__(self, folder: Path, kind: str, table: WordTable, vectors: NDArray[np.int8]) -> None:
        import faiss

        self._kind, self._table, self._vectors = kind, table, vectors
        self._index: Any
        try:
            if kind == "mapped":
                self._centroids = faiss.read_index(str(folder / "centroids.faiss"))
                self._index = faiss.read_index_binary(str(folder / "windows.faiss"), faiss.IO_FLAG_MMAP)
            else:
                self._index = faiss.read_index(str(folder / "windows.faiss"))
        except RuntimeError:
            raise SieveError(f"{folder}: FAISS cannot read its files here; build the index again") from None

    def search(self, bags: Bags, chosen: Ints) -> Neighbours:
        shape = (len(chosen), NEIGHBOURS)
        found = Neighbours(np.full(shape, -1, np.int64), np.zeros(shape, np.float32))
        with one_faiss_thread():
            for piece in pieces(len(chosen) if len(self._vectors) else 0):
                queries = pool(bags, chosen[piece], self._table)
                rerank(queries, self._candidates(queries), self._vectors, found.ids[piece], found.scores[piece])
        return found

    def _candidates(self, queries: Floats) -> Any:
        if self._kind != "mapped":
            return self._index.search(queries, _CANDIDATES[self._kind])[1]
        lists = self._centroids.search(queries, self._index.nprobe)[1]
        return self._index.search_preassigned(_signs(queries), _CANDIDATES[self._kind], lists, None)[1]


class GpuSearcher:
    """Exact, in half precision. The GPUs take the batches in turn."""

    def __init__(self, gpus: list[str], table: WordTable, vectors: NDArray[np.int8]) -> None:
        from synthsieve_kernels.gpu.neighbours import NeighbourFinder
        from synthsieve_kernels.gpu.worker import worker_for

        self._finders = cycle([NeighbourFinder(table, vectors, NEIGHBOURS, worker_for(gpu)) for gpu in gpus])

    def search(self, bags: Bags, chosen: Ints) -> Neighbours:
        return Neighbours(*next(self._finders)(bags, chosen))


@contextmanager
def one_faiss_thread() -> Iterator[None]:
    import faiss

    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


def save_neighbours(folder: Path, vectors: NDArray[np.int8], threads: int) -> str:
    """Write the FAISS index that suits so many vectors, and give its kind. It is the same for any `threads`."""
    import faiss

    kind = "flat" if len(vectors) <= MOST_FLAT else "quantised" if len(vectors) <= MOST_IN_MEMORY else "mapped"
    with one_faiss_thread():
        if kind == "flat":
            index: Any = faiss.IndexFlatIP(vectors.shape[1])
            index.add(_units(vectors))
        else:
            centroids, index = _inverted_lists(vectors, kind, threads)
        try:
            if kind == "mapped":
                faiss.write_index(centroids, str(folder / "centroids.faiss"))
            (faiss.write_index_binary if kind == "mapped" else faiss.write_index)(index, str(folder / "windows.faiss"))
        except RuntimeError:
            raise SieveError(f"{folder}: cannot write the FAISS index; check that the disk has room") from None
    return kind


def _inverted_lists(vectors: NDArray[np.int8], kind: str, threads: int) -> tuple[Any, Any]:
    """4-bit product codes are the better ones for their 32 bytes, but FAISS can map only the signs' lists."""
    import faiss
    from faiss.contrib.ivf_tools import add_preassigned

    count, dimensions = vectors.shape
    lists = int(2 * count**0.5)
    sample = _units(vectors[:: max(1, count // (32 * lists))])
    means: Any = faiss.Kmeans(dimensions, lists, niter=6, spherical=True, min_points_per_centroid=1)
    means.train(sample)
    if kind == "mapped":
        index: Any = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(dimensions), dimensions, lists)
        index.quantizer.add(_signs(means.centroids))
        index.is_trained = True
    else:
        index = faiss.IndexIVFPQ(means.index, dimensions, lists, dimensions // 4, 4, faiss.METRIC_INNER_PRODUCT)
        index.by_residual, index.pq.cp.niter = False, 8
        index.train(sample)

    def nearest_lists(piece: slice) -> Any:
        with one_faiss_thread():
            return means.index.search(_units(vectors[piece]), _LISTINGS)[1]

    with ThreadPoolExecutor(threads) as workers:
        for piece, nearest in zip(pieces(count), workers.map(nearest_lists, pieces(count)), strict=True):
            ids, codes = np.arange(piece.start, piece.stop), (_signs if kind == "mapped" else _units)(vectors[piece])
            for listing in np.ascontiguousarray(nearest.T):
                add_preassigned(index, codes, listing, ids)
    if kind == "quantised":
        index = faiss.IndexIVFPQFastScan(index)
    index.nprobe = _PROBES[kind]
    return means.index, index


def pieces(count: int) -> list[slice]:
    return [slice(start, min(start + _PIECE, count)) for start in range(0, count, _PIECE)]


def _units(vectors: NDArray[np.int8]) -> Floats:
    return vectors.astype(np.float32) / np.float32(UNIT)


def _signs(vectors: NDArray[Any]) -> NDArray[np.uint8]:
    return np.packbits(vectors > 0, axis=1)
