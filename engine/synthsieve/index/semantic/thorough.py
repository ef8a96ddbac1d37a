"""The real model's vectors of every reference window, and exact search among them with FAISS or on a GPU."""

from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from functools import cached_property
from itertools import count
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from synthsieve.errors import SieveError
from synthsieve.index.semantic.placement import PlacedEncoder
from synthsieve.index.semantic.windows import window_strings
from synthsieve.support.feeder import feeder_for
from synthsieve.support.progress import progress
from synthsieve.support.threads import map_ahead, one_faiss_thread
from synthsieve_kernels.semantic.pooling import Floats
from synthsieve_kernels.semantic.windows import Windows
from synthsieve_kernels.texts import Ints, Texts

if TYPE_CHECKING:
    from synthsieve_kernels.gpu.neighbours import Neighbours

Halves = NDArray[np.float16]

WINDOWS_AT_ONCE = 1 << 11  # that the model is given
_STORED_AT_ONCE = 1 << 13


def embed_windows(raw: Texts, windows: Windows, encoder: PlacedEncoder, threads: int) -> Halves:
    """Return the model's vector of every window."""
    return np.concatenate(list(window_vectors(raw, windows, encoder, threads)))


def window_vectors(raw: Texts, windows: Windows, encoder: PlacedEncoder, threads: int) -> Iterator[Halves]:
    """Yield the model's vectors of all windows, some at a time. With no windows, one empty array is yielded."""
    total = len(windows.firsts) - 1

    def embed(start: int) -> Halves:
        chosen = np.arange(start, min(start + WINDOWS_AT_ONCE, total))
        return encoder.encode(window_strings(raw, windows, chosen)).astype(np.float16)

    with progress("Embedding the reference", total, "windows") as advance:
        for vectors in map_ahead(embed, range(0, total, WINDOWS_AT_ONCE), threads, ahead=2 * threads):
            yield vectors
            advance(len(vectors))
    if not total:
        yield np.zeros((0, 1), np.float16)


class WindowSearch:
    """Exact search among the stored vectors. It may be called from many threads, whose queries a GPU pools."""

    def __init__(self, stored: Halves) -> None:
        self._stored = stored
        self._on_gpu: dict[str, _OnGpu] = {}
        self._turns = count()

    def nearest(self, queries: Floats, gpus: Sequence[str] = ()) -> tuple[Ints, Floats]:
        """Return the row of each query's nearest stored vector, and their cosine. The GPUs take turns."""
        if not self._is_finite:
            raise SieveError("the index holds vectors that are NaN or infinite; build the index again")
        if gpus and (answer := self._submit(queries, gpus[next(self._turns) % len(gpus)])):
            return answer.result()
        return _nearest_on_cpu(queries, self._stored)

    def upload(self, gpu: str) -> None:
        """Set off the copying of the vectors and the loading of the kernels. An error recurs in the first search."""
        self._submit(np.zeros((1, self._stored.shape[1]), np.float32), gpu)

    @cached_property
    def _is_finite(self) -> bool:
        firsts = range(0, len(self._stored), _STORED_AT_ONCE)
        return all(np.isfinite(self._stored[first : first + _STORED_AT_ONCE]).all() for first in firsts)

    def _submit(self, queries: Floats, gpu: str) -> Future[tuple[Ints, Floats]] | None:
        """Queue the queries, unless this GPU cannot search them."""
        from synthsieve_kernels.gpu.neighbours import can_search

        if not (len(self._stored) and can_search(gpu, dimensions=queries.shape[1])):
            return None
        return feeder_for(gpu).submit(self._on_gpu.setdefault(gpu, _OnGpu(self._stored, gpu)).pooled, queries)


class _OnGpu:
    """The search that a GPU's feeder makes."""

    def __init__(self, stored: Halves, gpu: str) -> None:
        self._stored, self._gpu = stored, gpu

    @cached_property
    def _neighbours(self) -> "Neighbours":
        from synthsieve_kernels.gpu.neighbours import Neighbours

        return Neighbours(self._stored, self._gpu)

    def pooled(self, queries: list[Floats]) -> list[tuple[Ints, Floats]]:
        rows, cosines = self._neighbours.nearest(np.concatenate(queries))
        cuts = np.cumsum([*map(len, queries)])[:-1]
        return list(zip(np.split(rows, cuts), np.split(cosines, cuts), strict=True))


def _nearest_on_cpu(queries: Floats, stored: Halves) -> tuple[Ints, Floats]:
    """Return FAISS's answer, found on the calling thread."""
    import faiss

    rows, best = np.zeros(len(queries), np.int64), np.full(len(queries), -1, np.float32)
    for first in range(0, len(stored), _STORED_AT_ONCE):
        vectors = stored[first : first + _STORED_AT_ONCE].astype(np.float32)
        with one_faiss_thread():
            cosines, nearest = (found.ravel() for found in faiss.knn(queries, vectors, 1, faiss.METRIC_INNER_PRODUCT))
        better = cosines > best
        rows[better], best[better] = nearest[better] + first, cosines[better]
    return rows, best
