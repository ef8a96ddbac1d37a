"""The nearest reference windows to a bag of words, with FAISS on the CPU or by a full search on GPUs.

A window's vector is a sum of a few nearly orthogonal words, so it is about as near to several centroids. Listing it
under _LISTINGS of them finds far more per microsecond than probing more lists does. FAISS only proposes candidates,
from short codes; their scores come from the stored vectors.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count, cycle, groupby, takewhile
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from synthsieve.errors import SieveError
from synthsieve.index.arrays import release
from synthsieve.support.threads import map_ahead
from synthsieve_kernels.semantic.pooling import UNIT, Floats, WordTable, pool, rerank
from synthsieve_kernels.semantic.windows import Bags
from synthsieve_kernels.texts import Ints

NEIGHBOURS = 8
# Up to the first so many windows, the index is "flat"; up to the second, "quantised"; and beyond, "mapped".
MOST_FLAT, MOST_IN_MEMORY = 2_000, 1_000_000
FILE_WINDOWS = 1 << 21  # a mapped index is built in memory, so a large one is several files with the same lists

_LISTINGS = 4  # the lists that each window stands in
_MOST_LISTS = 4096  # or the time to build would grow faster than the reference
_PROBES = {"quantised": 8, "mapped": 12}  # the lists that each query looks in
_CANDIDATES = {"flat": NEIGHBOURS, "quantised": 32, "mapped": 48}  # that are scored exactly, for each query
ROWS_AT_ONCE = 1 << 13


class Neighbours(NamedTuple):
    """NEIGHBOURS rows of the stored vectors for each query, best first, and their cosines; padded with -1 and 0."""

    ids: Ints
    scores: Floats


class Searcher(Protocol):
    def search(self, bags: Bags, chosen: Ints) -> Neighbours:
        """Return the neighbours of the chosen bags. This may be called from many threads at once."""


class FaissSearcher:
    """Searches approximately, with the FAISS files that `save_neighbours` wrote."""

    def __init__(self, folder: Path, kind: str, table: WordTable, vectors: NDArray[np.int8]) -> None:
        import faiss

        self._kind, self._table, self._vectors = kind, table, vectors
        self._indexes: list[Any]
        try:
            if kind == "mapped":
                self._centroids = faiss.read_index(str(folder / "centroids.faiss"))
                files = takewhile(Path.exists, (_file(folder, number) for number in count()))
                self._indexes = [faiss.read_index_binary(str(file), faiss.IO_FLAG_MMAP) for file in files]
            else:
                self._indexes = [faiss.read_index(str(_file(folder, 0)))]
        except RuntimeError:
            raise SieveError(f"{folder}: FAISS cannot read its files here; build the index again") from None

    def search(self, bags: Bags, chosen: Ints) -> Neighbours:
        shape = (len(chosen), NEIGHBOURS)
        found = Neighbours(np.full(shape, -1, np.int64), np.zeros(shape, np.float32))
        if not len(self._vectors):
            return found
        with one_faiss_thread():
            for rows in row_slices(len(chosen)):
                queries = pool(bags, chosen[rows], self._table)
                rerank(queries, self._candidates(queries), self._vectors, found.ids[rows], found.scores[rows])
        return found

    def _candidates(self, queries: Floats) -> Any:
        """Return the rows of the stored vectors that FAISS proposes for each query."""
        wanted = _CANDIDATES[self._kind]
        if self._kind != "mapped":
            _, ids = self._indexes[0].search(queries, wanted)
            return ids
        _, lists = self._centroids.search(queries, self._indexes[0].nprobe)
        signs = _signs(queries)
        found = [index.search_preassigned(signs, wanted, lists, None) for index in self._indexes]
        distances, ids = map(np.hstack, zip(*found, strict=True))
        return np.take_along_axis(ids, np.argsort(distances, axis=1, kind="stable")[:, :wanted], axis=1)


class GpuSearcher:
    """Searches exactly, in half precision. The GPUs take the batches in turn."""

    def __init__(self, gpus: list[str], table: WordTable, vectors: NDArray[np.int8]) -> None:
        from synthsieve_kernels.gpu.neighbours import NeighbourFinder
        from synthsieve_kernels.gpu.worker import worker_for

        self._finders = cycle([NeighbourFinder(table, vectors, NEIGHBOURS, worker_for(gpu)) for gpu in gpus])

    def search(self, bags: Bags, chosen: Ints) -> Neighbours:
        return Neighbours(*next(self._finders)(bags, chosen))


@contextmanager
def one_faiss_thread() -> Iterator[None]:
    """Let FAISS use only the calling thread."""
    import faiss

    before = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(before)


def save_neighbours(folder: Path, vectors: NDArray[np.int8], threads: int) -> str:
    """Write the FAISS index that suits so many vectors, and return its kind. It is the same for any `threads`."""
    import faiss

    if len(vectors) <= MOST_FLAT:
        kind = "flat"
    elif len(vectors) <= MOST_IN_MEMORY:
        kind = "quantised"
    else:
        kind = "mapped"
    with one_faiss_thread():
        if kind == "flat":
            index: Any = faiss.IndexFlatIP(vectors.shape[1])
            index.add(_units(vectors))
            _write(faiss.write_index, index, _file(folder, 0))
        else:
            _save_lists(folder, vectors, kind, threads)
    return kind


def _save_lists(folder: Path, vectors: NDArray[np.int8], kind: str, threads: int) -> None:
    """Write an index of inverted lists.

    4-bit product codes are the better ones for their 32 bytes, but FAISS can map only the signs' lists.
    """
    import faiss

    total, dimensions = vectors.shape
    lists = min(int(2 * total**0.5), _MOST_LISTS)
    sample = _sample(vectors, max(1, total // (32 * lists)))
    means: Any = faiss.Kmeans(dimensions, lists, niter=6, spherical=True, min_points_per_centroid=1)
    means.train(sample)
    if kind == "quantised":
        index: Any = faiss.IndexIVFPQ(means.index, dimensions, lists, dimensions // 4, 4, faiss.METRIC_INNER_PRODUCT)
        index.by_residual, index.pq.cp.niter = False, 8
        index.train(sample)
        _fill(index, means.index, vectors, row_slices(total), _units, threads)
        index = faiss.IndexIVFPQFastScan(index)
        index.nprobe = _PROBES[kind]
        _write(faiss.write_index, index, _file(folder, 0))
        return
    del sample
    _write(faiss.write_index, means.index, folder / "centroids.faiss")
    for number, (_, slices) in enumerate(groupby(row_slices(total), lambda rows: rows.start // FILE_WINDOWS)):
        index = faiss.IndexBinaryIVF(faiss.IndexBinaryFlat(dimensions), dimensions, lists)
        index.quantizer.add(_signs(means.centroids))
        index.is_trained, index.nprobe = True, _PROBES[kind]
        _fill(index, means.index, vectors, list(slices), _signs, threads)
        _write(faiss.write_index_binary, index, _file(folder, number))


def _sample(vectors: NDArray[np.int8], step: int) -> Floats:
    """Return every `step`th vector at length 1, without holding all of them in memory."""
    taken = []
    for rows in row_slices(len(vectors)):
        taken.append(vectors[rows][-rows.start % step :: step].copy())
        release(vectors)
    return _units(np.concatenate(taken))


def _fill(
    index: Any,
    centroids: Any,
    vectors: NDArray[np.int8],
    slices: list[slice],
    encode: Callable[[Any], Any],
    threads: int,
) -> None:
    """Add the vectors of these slices to the index, each under its _LISTINGS nearest centroids."""
    from faiss.contrib.ivf_tools import add_preassigned

    def nearest_lists(rows: slice) -> Any:
        with one_faiss_thread():
            _, nearest = centroids.search(_units(vectors[rows]), _LISTINGS)
        release(vectors)
        return nearest

    for rows, nearest in zip(slices, map_ahead(nearest_lists, slices, threads, ahead=len(slices)), strict=True):
        ids, codes = np.arange(rows.start, rows.stop), encode(vectors[rows])
        for listing in np.ascontiguousarray(nearest.T):
            add_preassigned(index, codes, listing, ids)
        release(vectors)


def _write(write: Callable[[Any, str], None], index: Any, path: Path) -> None:
    try:
        write(index, str(path))
    except RuntimeError:
        raise SieveError(f"{path.parent}: cannot write the FAISS index; check that the disk has room") from None


def _file(folder: Path, number: int) -> Path:
    return folder / (f"windows-{number}.faiss" if number else "windows.faiss")


def row_slices(total: int) -> list[slice]:
    """Return slices of ROWS_AT_ONCE that together cover so many rows."""
    return [slice(start, min(start + ROWS_AT_ONCE, total)) for start in range(0, total, ROWS_AT_ONCE)]


def _units(vectors: NDArray[np.int8]) -> Floats:
    """Return stored vectors as floats, at length 1."""
    return vectors.astype(np.float32) / np.float32(UNIT)


def _signs(vectors: NDArray[Any]) -> NDArray[np.uint8]:
    """Return a bit for the sign of each of the vectors' numbers."""
    return np.packbits(vectors > 0, axis=1)
