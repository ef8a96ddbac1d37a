"""The real model's vectors of every reference window, and exact search among them."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import NDArray

from synthsieve.errors import SieveError
from synthsieve.index.semantic.encoder import Encoder
from synthsieve.index.semantic.windows import window_strings
from synthsieve.support.progress import progress
from synthsieve.support.threads import one_torch_thread
from synthsieve_kernels.semantic.pooling import Floats
from synthsieve_kernels.semantic.windows import Windows
from synthsieve_kernels.texts import Ints, Texts

Halves = NDArray[np.float16]

PIECE = 1 << 11  # windows at a time
_STORED_PIECE = 1 << 13


def embed_windows(raw: Texts, windows: Windows, encoder: Encoder, threads: int) -> Halves:
    return np.concatenate(list(embedded_pieces(raw, windows, encoder, threads)))


def embedded_pieces(raw: Texts, windows: Windows, encoder: Encoder, threads: int) -> Iterator[Halves]:
    """At least one."""
    count = len(windows.firsts) - 1

    def embed(start: int) -> Halves:
        chosen = np.arange(start, min(start + PIECE, count))
        return encoder.encode(window_strings(raw, windows, chosen)).astype(np.float16)

    with progress("Embedding the reference", count, "windows") as advance, ThreadPoolExecutor(threads) as workers:
        for vectors in workers.map(embed, range(0, count, PIECE)):
            yield vectors
            advance(len(vectors))
    if not count:
        yield np.zeros((0, 1), np.float16)


def nearest_windows(queries: Floats, stored: Halves, device: str) -> tuple[Ints, Floats]:
    """Each query's nearest stored vector, and their cosine."""
    import torch

    with one_torch_thread():
        ours = torch.from_numpy(queries).to(device)
        best, ids = (
            torch.full((len(ours),), -1.0, device=device),
            torch.zeros(len(ours), dtype=torch.int64, device=device),
        )
        for start in range(0, len(stored), _STORED_PIECE):
            theirs = torch.from_numpy(stored[start : start + _STORED_PIECE]).to(device).float()
            cosines, places = (ours @ theirs.T).max(dim=1)
            best, ids = torch.maximum(best, cosines), torch.where(cosines > best, places + start, ids)
        if not best.isfinite().all():
            raise SieveError("the index holds vectors that are NaN or infinite; build the index again")
        return ids.cpu().numpy(), best.cpu().numpy()
