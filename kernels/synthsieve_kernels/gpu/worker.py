"""One worker per GPU, which the host's threads take turns at."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any, Generic, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray

from synthsieve_kernels.gpu.memory import free_bytes

Piece = TypeVar("Piece")

_INDEX_SHARE = 3  # a part of the index may take a third of the free memory
_PARTS_BEFORE_STREAMING = 4


class Worker:
    """A thread uploads its batch while another's is being worked on, then waits for its turn."""

    def __init__(self, device: str) -> None:
        self.device = torch.device(device)
        self._turn = threading.RLock()
        self._copies = torch.cuda.Stream(self.device) if self.device.type == "cuda" else None  # type: ignore[no-untyped-call]

    def upload(self, array: NDArray[Any]) -> torch.Tensor:
        source = torch.from_numpy(array.view(array.dtype.str.replace("u", "i")) if array.itemsize > 1 else array)
        if self._copies is None:
            return source
        with torch.cuda.stream(self._copies):
            pinned = torch.empty_like(source, pin_memory=True)
            np.copyto(pinned.numpy(), source.numpy())  # torch would start a pool of threads for it
            return pinned.to(self.device)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """The work must end by copying its result to the host: only then may the uploads' memory be used again."""
        with self._turn, torch.cuda.device(self.device) if self._copies else nullcontext():
            yield


@cache
def worker_for(device: str) -> Worker:
    return Worker(device)


class Pieces(Generic[Piece]):
    """Rows of an index: kept on the device if they fit, else sent again in pieces for each batch."""

    def __init__(self, worker: Worker, rows: int, size: int, load: Callable[[int, int], Piece]) -> None:
        """`load(start, stop)` puts those rows on the device, where all together take `size` bytes."""
        self._rows, self._load = rows, load
        self._least = -(-_INDEX_SHARE * size // max(free_bytes(worker.device), 1))
        self._kept: Piece | None = None

    def each(self, parts: int) -> Iterator[Piece]:
        """`parts` is how finely the batch is cut. Past a few, the index gives up its room too."""
        count = min(max(self._least, parts // _PARTS_BEFORE_STREAMING), self._rows)
        if count <= 1:
            if self._kept is None:
                self._kept = self._load(0, self._rows)
            yield self._kept
            return
        self._kept = None
        for piece in range(count):
            yield self._load(self._rows * piece // count, self._rows * (piece + 1) // count)
