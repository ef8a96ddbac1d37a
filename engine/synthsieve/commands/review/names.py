"""An item's name, as in `value-12-kqhmbdfgjapc`, or `sample-3-50x0-...` in an export with a sample of 50 and seed 0.

It starts and ends with letters, so no spreadsheet takes it for a number or a date. The end is a digest of the run,
of what the export listed and of the sample: each row alone says which run it is of, what a decision on it covers, and
which sampled records must be accounted for.
"""

import hashlib
from typing import NamedTuple

import polars as pl

from synthsieve.decisions.holds import SORT, SORTS

_PATTERN = (
    rf"^(?<sort>{'|'.join(SORTS)})-(?<number>[0-9]{{1,18}})-"
    r"(?<ending>(?:(?<size>[0-9]{1,9})x(?<seed>[0-9]{1,9})-)?[a-z]{12})$"
)
_LETTERS = str.maketrans("0123456789abcdef", "bcdfghjkmnpqrstv")


class Draw(NamedTuple):
    """size: records per generator."""

    size: int = 0
    seed: int = 0

    def ending(self, digest: str) -> str:
        stated = f"{self.size}x{self.seed}-" if self.size else ""
        return stated + hashlib.sha256(f"{stated}{digest}".encode()).hexdigest()[:12].translate(_LETTERS)


def item_names(ending: str, sort: pl.Expr | str = "sort", number: str = "number") -> pl.Expr:
    return pl.concat_str(sort, number, pl.lit(ending), separator="-").alias("item")


def parse_names(names: pl.Series) -> pl.DataFrame:
    """Return `sort`, `number`, `ending`, `size` and `seed` of each name, all null for what is no item's name."""
    parts = names.str.strip_chars().str.to_lowercase().str.extract_groups(_PATTERN).struct.unnest()
    return parts.with_columns(pl.col("number", "size", "seed").cast(pl.Int64), pl.col("sort").cast(SORT))
