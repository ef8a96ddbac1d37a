"""Self-BLEU: how much each text resembles the others of its batch."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import pairwise

import numpy as np
import polars as pl

from synthsieve.columns import to_texts
from synthsieve.corpus import Source
from synthsieve.corpus.held import is_list, is_series, is_table, only_column, values_of
from synthsieve.devices import Devices
from synthsieve.errors import SieveError, UsageError
from synthsieve_kernels.bleu.ngrams import Mapper, count_ngrams
from synthsieve_kernels.bleu.score import Scores, bleu_scores
from synthsieve_kernels.normalise import normalise
from synthsieve_kernels.texts import Ints, Texts, pack, unpack

TOO_FEW_TEXTS = "self-BLEU compares each text with the others, so it needs at least two"

_PIECE_BYTES, _GPU_PIECE_BYTES = 1 << 21, 1 << 23
_MOST_COUNTED = (1 << 31) - 1  # texts, and bytes of one text: the counters have 32 bits
_GPU_BYTES_PER_THREAD = 1 << 28  # about what a core scores in the time that torch takes to start


def self_bleu(texts: Source, *, threads: int | None = None, device: str = "auto") -> Scores:
    """Each text's BLEU against all the others, from 0 (nothing in common) to 1.

    This is NLTK's `sentence_bleu` with 4-grams, equal weights, smoothing `method1` and `auto_reweigh=True`, on the
    tokens of the normalised texts. `device` is `auto`, `cpu`, `cuda` or `cuda:N`; the scores are the same on all.

    `texts` are a list or a column. Of records, or a table of several columns, each generated part is scored.
    """
    devices = Devices.asked(device, threads)
    given = only_column(texts)
    given = list(given) if is_list(given) else given
    records = given[0] if isinstance(given, list) and given else given
    if is_table(records) or isinstance(records, Mapping):
        return _of_records(given, devices)
    column = _as_column(values_of(given) if is_series(given) and not isinstance(given, pl.Series) else given)
    if len(column) < 2:
        raise SieveError(f"no score: {TOO_FEW_TEXTS} and got {len(column)}")
    return score_batches(column, np.zeros(len(column), np.int64), devices, normalise)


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


def _of_records(records: Source, devices: Devices) -> Scores:
    from synthsieve.diversity_scores import score_diversity  # which is built on this module

    result = score_diversity(records, threads=devices.threads, device=devices.request)
    for problem in filter(None, (*result.summary["problems"], result.summary["reason"])):
        raise SieveError(problem)
    return result.scores["self_bleu"].to_numpy()


def _as_column(texts: object) -> pl.Series:
    wanted = "self_bleu takes a list of strings, a column of them, or records"
    if isinstance(texts, pl.Series):
        if not isinstance(texts.dtype, pl.String | pl.Categorical | pl.Enum):
            raise UsageError(f"{wanted}, not a Series of {texts.dtype}")
        if texts.has_nulls():
            raise UsageError(f"{wanted}, but text {texts.is_null().arg_max()} is null; drop or fill the nulls")
        return texts.cast(pl.String)
    if not isinstance(texts, list):
        raise UsageError(f"{wanted}, not {type(texts).__name__}")
    if others := [kind.__name__ for kind in set(map(type, texts)) if not issubclass(kind, str)]:
        raise UsageError(f"{wanted}, but the list holds {min(others)}")
    try:
        return pl.Series(values=list(texts), dtype=pl.String)
    except UnicodeError:  # a lone surrogate
        return pl.Series(values=unpack(pack(texts)), dtype=pl.String)
