"""Lots: the records of one group in one file. Each is judged alone first, so that its neighbours cannot hide it.

A file of very few records, such as a document, is no lot of its own. A group's records in all such files are one lot,
whose key is the group's and whose `input` is null.
"""

import numpy as np
import polars as pl

from synthsieve.checks.diversity.about import FEWEST_TEXTS
from synthsieve.support.columns import Flags, ints
from synthsieve_kernels.bleu.spans import hash_places
from synthsieve_kernels.bleu.tokens import Hashes
from synthsieve_kernels.texts import Ints

COUNTS = ("records", "texts", "labels", "table_rows", "failed", "wrapped")


def mixed_with(hashes: Hashes, numbers: Ints) -> Hashes:
    """Return a new hash of each hash and its number."""
    mixed = hashes.copy()
    hash_places(mixed, np.zeros_like(numbers), numbers)
    return mixed


def in_tiny_files(records: pl.DataFrame) -> Flags:
    """Return which of a batch's records are in a tiny file. Its last file may go on, and is never one yet."""
    files, rows = ints(records["file"]), ints(records["row"])
    if files[0] == files[-1]:
        return np.zeros(len(files), np.bool_)
    files -= files[0]
    sizes = np.bincount(files)
    starts_here = np.bincount(files[rows == 0], minlength=len(sizes)) > 0
    tiny: Flags = (starts_here & (sizes < FEWEST_TEXTS))[files] & (files != files[-1])
    return tiny


def with_lots(names: pl.DataFrame, files: pl.Series, tiny: Flags) -> pl.DataFrame:
    """Return the names of records' groups with their `lot`, and the number of its file as `input`."""
    groups = names["group"].to_numpy()
    lots = np.where(tiny, groups, mixed_with(groups, ints(files)))
    return names.with_columns(lot=lots, input=files.set(pl.Series(tiny), None) if tiny.any() else files)


def keys_across_files(rows: pl.DataFrame) -> pl.Series:
    """Return new keys for sampled rows of several files. The old ones are the same in copies of a file."""
    return pl.Series("key", mixed_with(rows["key"].to_numpy(), ints(rows["file"])))


def summed(totals: pl.DataFrame) -> pl.DataFrame:
    """Return one row for each lot."""
    names = pl.col("group", "batch", "by", "input").first()
    return totals.group_by("lot").agg(names, pl.col(COUNTS).cast(pl.Int64).sum())


def tiny_lots(totals: pl.DataFrame) -> pl.DataFrame:
    """Return `lot` and `group` of those lots whose file has turned out to be tiny."""
    is_tiny = pl.col("input").is_not_null() & (pl.col("records").sum().over("input") < FEWEST_TEXTS)
    return totals.filter(is_tiny).select("lot", "group")


def with_tiny_joined(table: pl.DataFrame, tiny: pl.DataFrame) -> pl.DataFrame:
    """Return a table of the state, or of spilled rows, as if these lots had been known as tiny from the start."""
    if tiny.is_empty():
        return table
    is_tiny = table["lot"].is_in(tiny["lot"].implode())
    if "key" in table.columns:
        table = table.with_columns(keys_across_files(table).zip_with(is_tiny, table["key"]))
    if "batch" in table.columns:
        table = table.with_columns(table["input"].set(is_tiny, None))
    return table.with_columns(pl.col("lot").replace(tiny["lot"], tiny["group"]))
