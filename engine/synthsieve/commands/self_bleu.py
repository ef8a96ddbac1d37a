"""`self_bleu` of texts or records that a program holds."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from synthsieve.commands.diversity import score_diversity
from synthsieve.corpus import Source
from synthsieve.corpus.inputs.held import is_list, is_series, is_table, only_column, values_of
from synthsieve.errors import SieveError, UsageError
from synthsieve.metrics.bleu import TOO_FEW_TEXTS, score_batches
from synthsieve.support.devices import Devices
from synthsieve_kernels.bleu.score import Scores
from synthsieve_kernels.normalise import normalise
from synthsieve_kernels.texts import pack, unpack


def self_bleu(texts: Source, *, threads: int | None = None, device: str = "auto") -> Scores:
    """Return each text's BLEU against all the others, from 0 (nothing in common) to 1.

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


def _of_records(records: Source, devices: Devices) -> Scores:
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
