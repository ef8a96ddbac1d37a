"""The findings table, and what a finding means for its record."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.corpus.batch import Batch
from synthsieve.errors import SieveError

FINDINGS_FILE, DISPOSITIONS_FILE = RESULTS = ("findings.parquet", "dispositions.parquet")
REPORT_FILE = "report.html"

FINDINGS = pl.Schema(
    {
        "check": pl.String,
        "kind": pl.String,
        "action": pl.String,
        "file": pl.String,
        "row": pl.Int64,
        "id": pl.String,
        "field": pl.String,
        "start": pl.Int64,
        "end": pl.Int64,
        "reference_id": pl.String,
        "reference_field": pl.String,
        "reference_start": pl.Int64,
        "reference_end": pl.Int64,
        "score": pl.Float64,
        "detail": pl.String,
    }
)
# Until the run is merged a file goes by its number, and a finding also names its rows in the batch.
NUMBERED = pl.Schema({**FINDINGS, "file": pl.UInt32()})
IN_BATCH = pl.Schema({**NUMBERED, "record": pl.UInt32(), "string": pl.UInt32()})
NONE_IN_BATCH = IN_BATCH.to_frame()

# A record's level is the highest of its findings'. These list each level's action, verdict and disposition.
LEVELS = {"review": 1, "reject": 2}
VERDICTS = ("pass", "review", "reject")
DISPOSITIONS = ("accepted", "review", "rejected")


def complete(check: str, findings: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """A check's findings with every column of the schema."""
    given = findings.with_columns(check=pl.lit(check))
    return given.select(
        (pl.col(name) if name in given.columns else pl.lit(None)).cast(kind).alias(name)
        for name, kind in schema.items()
    )


def locate(findings: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Fill in the record, file, row, id and field of a batch's findings, and put them in a fixed order."""
    strings = batch.strings.select("record", "field")[findings["string"]]
    findings = findings.with_columns(
        findings["record"].fill_null(strings["record"]), findings["field"].fill_null(strings["field"])
    )
    findings = findings.with_columns(batch.records[findings["record"]])
    return findings.sort(
        ["record", "string", "start", "check", "score", "end", "reference_id", "reference_field", "reference_start"],
        descending=[False] * 4 + [True] + [False] * 4,
        nulls_last=True,
        maintain_order=True,
    )


def levels_of(findings: pl.DataFrame) -> NDArray[np.uint8]:
    return findings["action"].replace_strict(LEVELS, return_dtype=pl.UInt8).to_numpy()


@contextmanager
def refusing_damage(run: str | Path, name: str) -> Iterator[None]:
    """Around the reading of one of a run's tables."""
    try:
        yield
    except pl.exceptions.PolarsError:
        raise SieveError(f"{run}/{name} is damaged; scan the corpus again") from None
