"""How many distinct texts each group has: a HyperLogLog stored as rows, so that a small group takes little room.

A group has three sketches, because it is not known until the end whether its labels or their inputs count.
"""

import math

import numpy as np
import polars as pl

from synthsieve_kernels.bleu.tokens import Hashes

TEXT, LABEL, INPUT = range(3)

_BITS = 14  # of a register's number; this gives an ERROR of 0.8%
_REGISTERS = 1 << _BITS
MOST_ROWS = 3 * _REGISTERS  # of one group, once thinned
ERROR = 1.04 / math.sqrt(_REGISTERS)  # one standard deviation, relative


def sketch(groups: Hashes, hashes: Hashes, kinds: np.ndarray) -> pl.DataFrame:
    """Return the rows of the sketch of these hashes. `kinds` says what each hash is of: TEXT, LABEL or INPUT."""
    register = (hashes & (_REGISTERS - 1)).astype(np.uint16) | kinds.astype(np.uint16) << _BITS
    rank = np.bitwise_count((hashes >> _BITS) ^ ((hashes >> _BITS) - np.uint64(1)))  # trailing zeros + 1
    return pl.DataFrame({"group": groups, "register": register, "rank": rank})


def thin(rows: pl.DataFrame) -> pl.DataFrame:
    """Return the same sketch with one row for each register."""
    return rows.group_by("group", "register").agg(pl.col("rank").max())


def count_distinct(rows: pl.DataFrame, groups_of_labels: pl.Series) -> pl.DataFrame:
    """Return `group` and `distinct`, by Ertl's improved estimator, which needs no correction for small counts."""
    left_out = pl.when(pl.col("group").is_in(groups_of_labels.implode())).then(LABEL).otherwise(INPUT)
    counted = rows.filter(pl.col("register") // _REGISTERS != left_out).with_columns(pl.col("register") % _REGISTERS)
    sums = thin(counted).group_by("group").agg(used=pl.len(), weight=(0.5 ** pl.col("rank")).sum())
    empty = 1 - sums["used"].to_numpy() / _REGISTERS
    sigma = empty + sum(empty ** (2.0**k) * 2 ** (k - 1) for k in range(1, 24))
    estimate = _REGISTERS**2 / (2 * math.log(2)) / (_REGISTERS * sigma + sums["weight"].to_numpy())
    return sums.select("group", distinct=estimate.round().astype(np.int64))
