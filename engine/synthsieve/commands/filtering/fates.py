"""What is to become of each record."""

import io
from pathlib import Path

import numpy as np
import polars as pl

from synthsieve.results.findings import DISPOSITIONS_FILE, refusing_damage
from synthsieve.support.folders import read_output
from synthsieve_kernels.texts import Bytes

FOLDERS = ("accepted", "review", "rejected")
ACCEPTED, REVIEW, REJECTED = range(3)
ARCHIVE = "archive"


def is_accepted(folder: str) -> bool:
    """Return whether this is `accepted` or the folder of a generator version in it."""
    return folder.partition("/")[0] == FOLDERS[ACCEPTED]


def read_fates(run: str | Path, files: int) -> list[Bytes]:
    with refusing_damage(run, DISPOSITIONS_FILE):
        return fates_of(pl.read_parquet(io.BytesIO(read_output(run, DISPOSITIONS_FILE))), files)


def fates_of(records: pl.DataFrame, files: int) -> list[Bytes]:
    """Return, for each file, the number of each record's folder.

    A record with no disposition was not read: it is rejected.
    """
    return by_file(
        records, records["disposition"].cast(pl.String).cast(pl.Enum(FOLDERS)).to_physical(), files, REJECTED
    )


def by_file(records: pl.DataFrame, values: pl.Series, files: int, unread: int) -> list[Bytes]:
    """Return, for each file, each row's value. `records` are in order."""
    bounds, rows = np.searchsorted(records["file"].to_numpy(), np.arange(files + 1)), records["row"].to_numpy()
    numbers, each = values.to_numpy(), []
    for part in map(slice, bounds[:-1], bounds[1:]):
        each.append(np.full(rows[part].max(initial=-1) + 1, unread, np.uint8))
        each[-1][rows[part]] = numbers[part]
    return each
