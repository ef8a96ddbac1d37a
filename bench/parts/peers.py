"""Other tools for the same jobs, set up as their users would. Each is imported only when it is run."""

import gc
import json
import subprocess
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from parts.texts import megabytes_of
from parts.timing import Timed, timed
from synthsieve_kernels.bleu.tokens import tokenise
from synthsieve_kernels.normalise import normalise
from synthsieve_kernels.texts import pack

Scanner = Callable[[pl.Series], list[bool]]  # says of each text whether it leaks

_BATCH = 2000


@contextmanager
def no_garbage_collection() -> Iterator[None]:
    """Spare the MinHash peers the collector's passes over their many small strings."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def normalised(texts: pl.Series) -> Iterator[list[str]]:
    for at in range(0, len(texts), _BATCH):
        plain = texts[at : at + _BATCH].str.normalize("NFKD").str.to_lowercase()
        yield plain.str.replace_all(r"\s+", " ").str.strip_chars().to_list()


def word_grams(text: str) -> list[str]:
    words = text.split()
    return list(map(" ".join, zip(*(words[k:] for k in range(5)), strict=False))) or [text]


def rensa_usual(reference: pl.Series) -> Scanner:
    """Return the speed baseline: word 5-grams of whole documents, 14 bands of 8 rows, unverified."""
    from rensa import RMinHash, RMinHashLSH

    def signatures(texts: pl.Series) -> Iterator[list[RMinHash]]:
        for batch in normalised(texts):
            yield RMinHash.from_token_sets([word_grams(text) for text in batch], num_perm=112, seed=1)

    index = RMinHashLSH(threshold=0.7, num_perm=112, num_bands=14)
    for key, signature in enumerate(signature for batch in signatures(reference) for signature in batch):
        index.insert(key, signature)
    return lambda texts: [bool(found) for batch in signatures(texts) for found in index.query_all(batch)]


def datasketch_usual(reference: pl.Series) -> Scanner:
    """Return the same with datasketch, and CRC-32 for its hash."""
    from datasketch import MinHash, MinHashLSH

    def signatures(texts: pl.Series) -> Iterator[MinHash]:
        grams = ([gram.encode() for gram in word_grams(text)] for batch in normalised(texts) for text in batch)
        return MinHash.generator(grams, num_perm=112, hashfunc=zlib.crc32)

    index = MinHashLSH(num_perm=112, params=(14, 8))
    for key, signature in enumerate(signatures(reference)):
        index.insert(key, signature)
    return lambda texts: [bool(index.query(signature)) for signature in signatures(texts)]


def rensa_tuned(reference: pl.Series) -> Scanner:
    """Return a scanner for recall: character 5-grams in windows of 120, 32 bands of 3 rows, verified."""
    import difflib_fast
    from rapidfuzz.fuzz import partial_ratio_alignment
    from rensa import RMinHash, RMinHashLSH

    def windows(text: str, stride: int) -> tuple[range, list[RMinHash]]:
        starts = range(0, max(len(text) - 120, 0) + stride, stride)
        grams = [text[at : at + 5] for at in range(len(text))]
        return starts, RMinHash.from_token_sets([grams[at : at + 116] for at in starts], num_perm=96, seed=1)

    def verified(window: str, around: str) -> bool:
        match = partial_ratio_alignment(window, around, score_cutoff=80)
        return bool(match) and difflib_fast.ratio(window, around[match.dest_start : match.dest_end]) > 0.85

    def leaks(text: str) -> bool:
        starts, signatures = windows(text, 30)
        pairs = ((at, key) for at, keys in zip(starts, index.query_all(signatures), strict=True) for key in keys)
        return len(text) >= 32 and any(verified(text[at : at + 120], surroundings[key]) for at, key in pairs)

    index, surroundings = RMinHashLSH(threshold=0.3, num_perm=96, num_bands=32), []
    for text in (text for batch in normalised(reference) for text in batch):
        for at, signature in zip(*windows(text, 60), strict=True):
            index.insert(len(surroundings), signature)
            surroundings.append(text[max(at - 60, 0) : at + 180])
    return lambda texts: [leaks(text) for batch in normalised(texts) for text in batch]


def rensa_duplicates(path: Path) -> set[int]:
    """Return the rows that rensa flags by its quickest route, unverified, with the bands of our check."""
    from rensa import RMinHash, RMinHashLSH

    index, flags = RMinHashLSH(threshold=0.8, num_perm=126, num_bands=21), []
    with no_garbage_collection():
        for batch in normalised(pl.read_parquet(path)["text"]):
            matrix = RMinHash.digest_matrix_from_token_sets([word_grams(text) for text in batch], num_perm=126, seed=1)
            flags += index.insert_matrix_and_query_duplicate_flags(matrix, start_key=len(flags))
    return {row for row, flag in enumerate(flags) if flag}


def fast_bleu(texts: list[str]) -> Timed[list[float]]:
    """Return fast-bleu's time and scores. It is handed our tokens ready-made."""
    from fast_bleu import SelfBLEU

    hashes, offsets = tokenise(normalise(pack(texts)), np.zeros(len(texts), np.int64))
    names = np.unique(hashes, return_inverse=True)[1].astype(str).tolist()
    tokens = [names[start:end] for start, end in pairwise(offsets)]
    return timed(lambda: SelfBLEU(tokens, {4: (0.25,) * 4}, auto_reweight=True).get_score()[4])


def fairlearn(people: pl.DataFrame, with_errors: bool = False) -> Timed[float]:
    """Return the time of one `MetricFrame` for sex and race together, and its disparate impact."""
    from fairlearn import metrics

    names = ["selection_rate", *(["false_positive_rate", "false_negative_rate"] if with_errors else [])]

    def disparate_impact(rows) -> float:
        return metrics.MetricFrame(
            metrics={name: getattr(metrics, name) for name in names},
            y_true=rows["label"],
            y_pred=rows["guess" if with_errors else "label"],
            sensitive_features=rows[["sex", "race"]],
        ).ratio()["selection_rate"]

    frame = people.to_pandas()
    disparate_impact(frame[:100])  # finishes its imports
    return timed(lambda: disparate_impact(frame))


def presidio_speed(python: str | None, texts: pl.Series) -> float:
    """Return Presidio's MB per CPU-second."""
    return megabytes_of(texts) / _elsewhere(python, "presidio", texts.to_list())


def sdmetrics(python: str | None, folder: Path) -> Timed[float]:
    """Return SDMetrics' time and overfitting score for the tables of `write_membership_tables`."""
    return Timed(*_elsewhere(python, "sdmetrics", str(folder)))


def semhash(python: str | None, texts: list[str]) -> Timed[list[int]]:
    """Return SemHash's time with all-MiniLM-L6-v2, and the rows that it drops."""
    return Timed(*_elsewhere(python, "semhash", texts))


def _elsewhere(python: str | None, peer: str, argument: object):
    line = [python or sys.executable, "-P", Path(__file__).with_name("foreign_peers.py"), peer]
    done = subprocess.run(line, input=json.dumps(argument), capture_output=True, text=True)
    if done.returncode:
        raise ImportError(f"{done.stderr.strip().splitlines()[-1]}; give its environment with --{peer} PYTHON")
    return json.loads(done.stdout)
