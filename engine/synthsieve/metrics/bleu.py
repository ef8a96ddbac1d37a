"""Self-BLEU: how much each text resembles the others of its batch."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise

import numpy as np
import polars as pl

from synthsieve.errors import SieveError
from synthsieve.support.columns import to_texts
from synthsieve.support.devices import Devices
from synthsieve.support.feeder import feeder_for
from synthsieve.support.threads import map_all
from synthsieve_kernels.bleu.ngrams import count_ngrams
from synthsieve_kernels.bleu.score import Scores, bleu_scores
from synthsieve_kernels.texts import Ints, Texts

TOO_FEW_TEXTS = "self-BLEU compares each text with the others, so it needs at least two"

_PIECE_BYTES, _GPU_PIECE_BYTES = 1 << 21, 1 << 23  # of text that a thread takes at a time
_MOST_COUNTED = (1 << 31) - 1  # texts, and bytes of one text: the counters have 32 bits
_GPU_BYTES_PER_THREAD = 1 << 28  # about what a core scores in the time that torch takes to start


def score_batches(
    texts: pl.Series, batches: Ints, devices: Devices, prepare: Callable[[Texts], Texts] = lambda texts: texts
) -> Scores:
    """Return the score of each text within its batch, or NaN if it is alone there.

    The texts of a batch stand together. They are normalised already, or become so through `prepare`.
    """
    if texts.is_empty():
        return np.empty(0)
    sizes = texts.str.len_bytes().to_numpy()
    if max(len(sizes), sizes.max()) > _MOST_COUNTED:
        raise SieveError("self-BLEU takes under 2^31 texts at once, each under 2 GiB; use smaller batches or texts")
    ends = sizes.cumsum(dtype=np.int64)
    gpu = choose_gpu(devices, int(ends[-1]))
    step = _GPU_PIECE_BYTES if gpu else _PIECE_BYTES
    cuts = np.searchsorted(ends, np.arange(step, ends[-1], step))
    steps = [slice(start, end) for start, end in pairwise(sorted({0, *cuts.tolist(), len(texts)}))]
    each = partial(map_all, threads=devices.threads)
    try:
        prepared = each(lambda rows: prepare(to_texts(texts[rows])), steps)
        if gpu is None:
            return bleu_scores(count_ngrams(prepared, batches, each, devices.threads), batches)
        from synthsieve_kernels.gpu.ngrams import count_ngrams as count_on_gpu

        return bleu_scores(feeder_for(gpu).call(partial(count_on_gpu, prepared, batches, gpu, each)), batches)
    except MemoryError:
        where = f"on {gpu}; use --device cpu or" if gpu else "on this machine; use"
        raise SieveError(f"too little memory for the self-BLEU of {len(texts):,} texts {where} --batch-size") from None


def choose_gpu(devices: Devices, text_bytes: int) -> str | None:
    """Return the device that counts the n-grams of this much text, or None for the CPU kernels."""
    return next(iter(devices.gpus(worthwhile=text_bytes > _GPU_BYTES_PER_THREAD * devices.threads)), None)
