"""An item's name, as in `finding-12-kqhmbdfgjapc`, or `sample-3-50x0-...` in an export with a sample of 50 and seed 0.

It starts and ends with letters, so no spreadsheet takes it for a number or a date. The end is a digest of the run
and the sample: each row alone says which run it is of, and which sampled records must be accounted for.
"""

import hashlib
from typing import NamedTuple

import polars as pl

FINDING, GROUP, SAMPLE = "finding", "group", "sample"
PATTERN = (
    rf"^(?<sort>{FINDING}|{GROUP}|{SAMPLE})-(?<number>[0-9]{{1,18}})-"
    r"(?<ending>(?:(?<size>[0-9]{1,9})x(?<seed>[0-9]{1,9})-)?[a-z]{12})$"
)

_LETTERS = str.maketrans("0123456789abcdef", "bcdfghjkmnpqrstv")


class Draw(NamedTuple):
    """size: records per generator."""

    size: int = 0
    seed: int = 0

    def ending(self, run_digest: str) -> str:
        stated = f"{self.size}x{self.seed}-" if self.size else ""
        return stated + hashlib.sha256(f"{stated}{run_digest}".encode()).hexdigest()[:12].translate(_LETTERS)


def item_names(ending: str) -> pl.Expr:
    return pl.concat_str("sort", "number", pl.lit(ending), separator="-").alias("item")
