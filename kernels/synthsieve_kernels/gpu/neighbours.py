"""Word pooling and neighbour search on a GPU. The search is exact, where FAISS on the CPU is approximate."""

from itertools import pairwise

import numpy as np
import torch
import triton
from numpy.typing import NDArray
from torch import Tensor

from synthsieve_kernels.gpu.memory import free_bytes, retry_smaller
from synthsieve_kernels.gpu.nearest import fits, shape_for, top_k, whole_tiles
from synthsieve_kernels.gpu.worker import Pieces, Worker
from synthsieve_kernels.semantic.pooling import UNIT, Floats, WordTable
from synthsieve_kernels.semantic.windows import Bags
from synthsieve_kernels.texts import Ints

_MOST_QUERIES = 1 << 19  # at a time, which keeps offsets within 32 bits
_K_FOR_NEAREST = 8  # the k that the kernels are tested with; only the best is used


class NeighbourFinder:
    """Finds the k nearest of the stored `vectors` to bags of words."""

    def __init__(self, table: WordTable, vectors: NDArray[np.int8], k: int, worker: Worker) -> None:
        self._vectors, self._k, self._worker = vectors, k, worker
        self._shape = shape_for(worker.device, vectors.shape[1])
        self._pieces = Pieces(worker, len(vectors), 6 * vectors.size, self._load)
        bytes_per_query = 4 * len(vectors) // self._shape.width + 16 * vectors.shape[1]
        self._most = min(max(free_bytes(worker.device) // (4 * bytes_per_query), 256), _MOST_QUERIES)
        self._words = retry_smaller(lambda _: worker.upload(table.vectors * (table.weights[:, None] / UNIT)))

    def __call__(self, bags: Bags, chosen: Ints) -> tuple[Ints, Floats]:
        """Return the chosen bags' nearest vectors, best first, and their cosines; -1 and 0 where not positive."""
        ids, scores = np.full((len(chosen), self._k), -1, np.int64), np.zeros((len(chosen), self._k), np.float32)
        order = np.argsort(chosen)

        def work(parts: int) -> None:
            for start, stop in pairwise(sorted({len(order) * part // parts for part in range(parts + 1)})):
                ids[order[start:stop]], scores[order[start:stop]] = self._search(bags, chosen[order[start:stop]], parts)

        if len(self._vectors):
            retry_smaller(work, len(bags.offsets) // self._most + 1)
        return ids, scores

    def _load(self, start: int, stop: int) -> tuple[int, int, Tensor]:
        """Return the first row, the number of rows, and those vectors on the device."""
        vectors = whole_tiles(self._worker.upload(self._vectors[start:stop]), self._shape.width)
        vectors[:1].cpu()  # the upload's memory is free for the next only when it has been read
        return start, stop - start, vectors

    def _search(self, bags: Bags, chosen: Ints, parts: int) -> tuple[Ints, Floats]:
        """Return what `__call__` does, for bags in rising order."""
        offsets = bags.offsets[chosen[0] : chosen[-1] + 2]
        rows = self._worker.upload(bags.rows[offsets[0] : offsets[-1]])
        starts = self._worker.upload((offsets[:-1] - offsets[0]).astype(np.int32))
        wanted = self._worker.upload(chosen - chosen[0])
        with self._worker.turn():
            sums = torch.nn.functional.embedding_bag(rows, self._words, starts, mode="sum")[wanted]
            queries = torch.nn.functional.normalize(sums).half()
            scores = queries.new_zeros((len(queries), self._k), dtype=torch.float32)
            ids = torch.full_like(scores, -1, dtype=torch.int64)
            for first, size, stored in self._pieces.each(parts):
                more_scores, more_ids = top_k(queries, stored, size, self._k, self._shape)
                scores, order = torch.cat((scores, more_scores / UNIT), 1).sort(descending=True, stable=True)
                scores, ids = scores[:, : self._k], torch.cat((ids, more_ids + first), 1).gather(1, order[:, : self._k])
            return ids.cpu().numpy(), scores.cpu().numpy()


def can_search(worker: Worker, dimensions: int) -> bool:
    """Return whether `nearest_rows` can take vectors of this length. Very long ones overflow the shared memory."""
    padded = triton.next_power_of_2(dimensions)
    return fits(shape_for(worker.device, padded), worker.device, padded)


def nearest_rows(queries: Floats, stored: NDArray[np.float16], worker: Worker) -> tuple[Ints, Floats]:
    """Return the row of `stored` that has the highest product with each query, and that product.

    They are exact where the product is positive. Every product is NaN if a stored number is not finite.
    """
    dimensions = triton.next_power_of_2(stored.shape[1])
    shape, zeros = shape_for(worker.device, dimensions), (0, dimensions - stored.shape[1])
    asked, vectors = worker.upload(queries), worker.upload(stored)
    with worker.turn():
        asked, vectors = torch.nn.functional.pad(asked, zeros), torch.nn.functional.pad(vectors, zeros)
        products, rows = top_k(asked, whole_tiles(vectors, shape.width), len(stored), _K_FOR_NEAREST, shape)
        best = products[:, 0].where(vectors.isfinite().all(), torch.nan)
        return rows[:, 0].cpu().numpy(), best.cpu().numpy()
