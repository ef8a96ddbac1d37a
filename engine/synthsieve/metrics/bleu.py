"""Self-BLEU: how much each text resembles the others of its batch."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import polars as pl

from synthsieve.errors import SieveError
from synthsieve.support.columns import to_texts
from synthsieve.support.devices import Devices
from synthsieve_kernels.bleu.ngrams import Mapper, count_ngrams
from synthsieve_kernels.bleu.score import Scores, bleu_scores
from synthsieve_kernels.texts import Ints, Texts

TOO_FEW_TEXTS = "self-BLEU compares each text with the others, so it needs at least two"

_PIECE_BYTES, _GPU_PIECE_BYTES = 1 << 21, 1 << 23
_MOST_COUNTED = (1 << 31) - 1  # texts, and bytes of one text: the counters have 32 bits
_GPU_BYTES_PER_THREAD = 1 << 28  # about what a core scores in the time that torch takes to start


def score_batches(
    texts: pl.Series, batches: Ints, devices: Devices, prepare: Callable[[Texts], Texts] = lambda texts: texts
) -> Scores:
    """Score each text within its batch; NaN if it is alone there.

    The texts of a batch stand together. They are normalised already, or become so through `prepare`.
    """
    if texts.is_empty():
        return np.empty(0)
    sizes = texts.str.len_bytes().to_numpy()
    if max(len(sizes), sizes.max()) > _MOST_COUNTED:
        raise SieveError("self-BLEU takes under 2^31 texts at once, each under 2 GiB; use smaller batches or texts")
    ends = sizes.cumsum(dtype=np.int64)
    gpu = choose_gpu(devices, int(ends[-1]))
    piece = _GPU_PIECE_BYTES if gpu else _PIECE_BYTES
    cuts = np.searchsorted(ends, np.arange(piece, ends[-1], piece))
    spans = list(pairwise(sorted({0, *cuts.tolist(), len(texts)})))
    try:
        with _mapper(devices.threads) as each:
            pieces = list(each(lambda p: prepare(to_texts(texts[slice(*spans[p])])), range(len(spans))))
            if gpu is None:
                return bleu_scores(count_ngrams(pieces, batches, each, devices.threads), batches)
            from synthsieve_kernels.gpu.ngrams import count_ngrams as count_on_gpu

            return bleu_scores(count_on_gpu(pieces, batches, gpu, each), batches)
    except MemoryError:
        where = f"on {gpu}; use --device cpu or" if gpu else "on this machine; use"
        raise SieveError(f"too little memory for the self-BLEU of {len(texts):,} texts {where} --batch-size") from None


def choose_gpu(devices: Devices, text_bytes: int) -> str | None:
    """The device that counts the n-grams of this much text, or None for the CPU kernels."""
    return next(iter(devices.gpus(worthwhile=text_bytes > _GPU_BYTES_PER_THREAD * devices.threads)), None)


@contextmanager
def _mapper(threads: int) -> Iterator[Mapper]:
    if threads == 1:
        yield map
        return
    with ThreadPoolExecutor(threads) as pool:
        yield pool.map
