"""Exact search for the nearest stored vector on a GPU."""

import numpy as np
import torch
import triton
from numpy.typing import NDArray

from synthsieve_kernels.gpu.nearest import fits, shape_for, top_k, whole_tiles
from synthsieve_kernels.gpu.worker import Worker
from synthsieve_kernels.semantic.pooling import Floats
from synthsieve_kernels.texts import Ints

_K_FOR_NEAREST = 8  # the k that the kernels are tested with; only the best is used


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
