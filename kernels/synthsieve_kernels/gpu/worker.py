"""One worker per GPU, which the host's threads take turns at."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray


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
