"""The real model's vectors of every reference window, and exact search among them with FAISS or on a GPU."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from synthsieve.errors import SieveError
from synthsieve.index.semantic.encoder import Encoder
from synthsieve.index.semantic.windows import window_strings
from synthsieve.support.progress import progress
from synthsieve.support.threads import map_ahead, one_faiss_thread, one_torch_thread
from synthsieve_kernels.semantic.pooling import Floats
from synthsieve_kernels.semantic.windows import Windows
from synthsieve_kernels.texts import Ints, Texts

Halves = NDArray[np.float16]

WINDOWS_AT_ONCE = 1 << 11  # that the model is given
_STORED_AT_ONCE_ON_CPU = 1 << 13
_STORED_AT_ONCE_ON_GPU = 1 << 16


def embed_windows(raw: Texts, windows: Windows, encoder: Encoder, threads: int) -> Halves:
    """Return the model's vector of every window."""
    return np.concatenate(list(window_vectors(raw, windows, encoder, threads)))


def window_vectors(raw: Texts, windows: Windows, encoder: Encoder, threads: int) -> Iterator[Halves]:
    """Yield the model's vectors of all windows, some at a time. With no windows, one empty array is yielded."""
    count = len(windows.firsts) - 1

    def embed(start: int) -> Halves:
        chosen = np.arange(start, min(start + WINDOWS_AT_ONCE, count))
        return encoder.encode(window_strings(raw, windows, chosen)).astype(np.float16)

    with progress("Embedding the reference", count, "windows") as advance:
        for vectors in map_ahead(embed, range(0, count, WINDOWS_AT_ONCE), threads, ahead=2 * threads):
            yield vectors
            advance(len(vectors))
    if not count:
        yield np.zeros((0, 1), np.float16)


def nearest_windows(queries: Floats, stored: Halves, device: str) -> tuple[Ints, Floats]:
    """Return the row of each query's nearest stored vector, and their cosine."""
    search: Callable[[Floats, Halves], tuple[Ints, Floats]] = _nearest_on_cpu
    at_once = _STORED_AT_ONCE_ON_CPU
    if device != "cpu":
        from synthsieve_kernels.gpu.neighbours import can_search
        from synthsieve_kernels.gpu.worker import worker_for

        if can_search(worker_for(device), dimensions=queries.shape[1]):
            search, at_once = partial(_nearest_on_gpu, device=device), _STORED_AT_ONCE_ON_GPU

    rows, best = np.zeros(len(queries), np.int64), np.full(len(queries), -1, np.float32)
    for start in range(0, len(stored), at_once):
        nearest, cosines = search(queries, stored[start : start + at_once])
        if not np.isfinite(cosines).all():
            raise SieveError("the index holds vectors that are NaN or infinite; build the index again")
        better = cosines > best
        rows[better], best[better] = nearest[better] + start, cosines[better]
    return rows, best


def _nearest_on_cpu(queries: Floats, stored: Halves) -> tuple[Ints, Floats]:
    """Return FAISS's answer, found on the calling thread. Every cosine is NaN if a stored number is not finite."""
    import faiss

    vectors = stored.astype(np.float32)
    with one_faiss_thread():
        cosines, rows = faiss.knn(queries, vectors, 1, faiss.METRIC_INNER_PRODUCT)
    return rows.ravel(), np.where(np.isfinite(vectors).all(), cosines.ravel(), np.nan)


def _nearest_on_gpu(queries: Floats, stored: Halves, device: str) -> tuple[Ints, Floats]:
    from synthsieve_kernels.gpu.neighbours import nearest_rows
    from synthsieve_kernels.gpu.worker import worker_for

    with one_torch_thread():
        return nearest_rows(queries, stored, worker_for(device))
