"""Exact search for the nearest stored vector on a GPU."""

from collections.abc import Iterator

import numpy as np
import torch
import triton
from numpy.typing import NDArray
from torch import Tensor

from synthsieve_kernels.gpu.memory import free_bytes, retry_smaller
from synthsieve_kernels.gpu.nearest import fits, shape_for, top_k, whole_tiles
from synthsieve_kernels.semantic.pooling import Floats
from synthsieve_kernels.texts import Ints

_K_FOR_NEAREST = 8  # the k that the kernels are tested with; only the best is used
_PIECE_ROWS = 1 << 16  # of the stored vectors; a query takes 4 bytes for each 64 of them
_RESIDENT_SHARE = 3  # the stored vectors may take a third of the free memory
_MOST_PARTS_WHILE_RESIDENT = 4


def can_search(device: str, dimensions: int) -> bool:
    """Return whether `Neighbours` can take vectors of this length. Very long ones overflow the shared memory."""
    padded = triton.next_power_of_2(dimensions)
    return fits(shape_for(torch.device(device), padded), torch.device(device), padded)


class Neighbours:
    """Stored vectors, which stay on the device if they fit, and else are sent in pieces for each search.

    It is for one thread.
    """

    def __init__(self, stored: NDArray[np.float16], device: str) -> None:
        self._stored, self._device = stored, torch.device(device)
        self._dimensions = triton.next_power_of_2(stored.shape[1])
        self._shape = shape_for(self._device, self._dimensions)
        self._may_stay = _RESIDENT_SHARE * 2 * len(stored) * self._dimensions <= free_bytes(device)
        self._resident: dict[int, Tensor] = {}

    def nearest(self, queries: Floats) -> tuple[Ints, Floats]:
        """Return the stored row that has the highest product with each query, and that product.

        They are exact where the product is positive. All numbers must be finite.
        """

        def search(parts: int) -> tuple[Ints, Floats]:
            if parts > _MOST_PARTS_WHILE_RESIDENT:
                self._may_stay = False
                self._resident.clear()
            found = [self._search(some) for some in np.array_split(queries, min(parts, len(queries)))]
            rows, products = zip(*found, strict=True)
            return np.concatenate(rows), np.concatenate(products)

        return retry_smaller(search)

    def _search(self, queries: Floats) -> tuple[Ints, Floats]:
        asked = self._uploaded(queries).half()
        rows = torch.zeros(len(asked), dtype=torch.int64, device=self._device)
        best = torch.full_like(rows, -1, dtype=torch.float32)
        for first, piece in self._pieces():
            size = min(len(self._stored) - first, _PIECE_ROWS)
            products, places = top_k(asked, piece, size, _K_FOR_NEAREST, self._shape)
            rows = torch.where(products[:, 0] > best, places[:, 0] + first, rows)
            best = torch.maximum(products[:, 0], best)
        return rows.cpu().numpy(), best.cpu().numpy()

    def _pieces(self) -> Iterator[tuple[int, Tensor]]:
        """Yield each piece of the stored vectors after the number of its first."""
        for first in range(0, len(self._stored), _PIECE_ROWS):
            if (piece := self._resident.get(first)) is None:
                rows = np.array(self._stored[first : first + _PIECE_ROWS])  # torch wants an array that it may write
                piece = whole_tiles(self._uploaded(rows), self._shape.width)
            if self._may_stay:
                self._resident[first] = piece
            yield first, piece

    def _uploaded(self, vectors: Floats | NDArray[np.float16]) -> Tensor:
        """Return the vectors on the device, with zeros up to a length that the kernels take."""
        on_device = torch.from_numpy(vectors).to(self._device)
        return torch.nn.functional.pad(on_device, (0, self._dimensions - vectors.shape[1]))
