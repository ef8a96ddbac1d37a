"""How many distinct texts each lot has: a HyperLogLog stored as rows, so that a small lot takes little room.

A register keeps the lowest hash of those that end in its number. So a sketch can be halved at any time, and the result
is as if it had always been that small. A lot has three sketches, because it is not known until the end whether its
labels or their inputs count.
"""

import math

import numpy as np
import polars as pl

from synthsieve.checks.diversity.about import FEWEST_TEXTS
from synthsieve_kernels.bleu.tokens import Hashes

KINDS = TEXT, LABEL, INPUT = range(3)

_MOST_REGISTERS, _FEWEST_REGISTERS = 1 << 14, 1 << 8  # errors of 0.8% and 6.5%
_SHARED_REGISTERS = 1 << 20  # among the lots of a group


def registers_for(totals: pl.DataFrame) -> int:
    """Return how many registers each sketch may have. The number never grows as more records are seen."""
    most_lots = totals.filter(pl.col("texts") > FEWEST_TEXTS)["group"].unique_counts().to_numpy().max(initial=1)
    return max(_FEWEST_REGISTERS, min(_MOST_REGISTERS, _SHARED_REGISTERS >> (int(most_lots) - 1).bit_length()))


def error_with(registers: int) -> float:
    """Return one standard deviation of a count, relative to it."""
    return 1.04 / math.sqrt(registers)


def sketch(lots: Hashes, hashes: Hashes, kinds: np.ndarray) -> pl.DataFrame:
    """Return the rows of the sketch of these hashes. `kinds` says what each hash is of: TEXT, LABEL or INPUT."""
    return pl.DataFrame({"lot": lots, "kind": kinds.astype(np.uint8), "hash": hashes})


def compacted(rows: pl.DataFrame, registers: int) -> pl.DataFrame:
    """Return the same sketches with one row for each register."""
    register = (pl.col("hash") & (registers - 1)).cast(pl.UInt32) + pl.col("kind").cast(pl.UInt32) * registers
    lowest = rows.group_by("lot", register=register).agg(pl.min("hash"))
    return lowest.select("lot", kind=(pl.col("register") // registers).cast(pl.UInt8), hash="hash")


def of_scored_texts(rows: pl.DataFrame, lots_of_labels: pl.Series) -> pl.DataFrame:
    """Return one sketch for each lot, of the texts that are scored there."""
    left_out = pl.when(pl.col("lot").is_in(lots_of_labels.implode())).then(LABEL).otherwise(INPUT)
    return rows.filter(pl.col("kind") != left_out).with_columns(kind=pl.lit(TEXT, pl.UInt8))


def count_distinct(rows: pl.DataFrame, registers: int) -> pl.DataFrame:
    """Return `lot` and `distinct`, by Ertl's improved estimator, which needs no correction for small counts."""
    ranked = compacted(rows, registers).select("lot", weight=0.5 ** (pl.col("hash").bitwise_leading_zeros() + 1))
    sums = ranked.group_by("lot").agg(pl.sum("weight"), used=pl.len())
    empty = 1 - sums["used"].to_numpy() / registers
    sigma = empty + sum(empty ** (2.0**k) * 2 ** (k - 1) for k in range(1, 24))
    estimate = registers**2 / (2 * math.log(2)) / (registers * sigma + sums["weight"].to_numpy())
    return sums.select("lot", distinct=estimate.round().astype(np.int64))
