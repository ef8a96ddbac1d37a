"""The findings table, and what a finding means for its record."""

import io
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
        "reference_index": pl.Int64,  # which of the summary's `indexes` holds the source; null unless it has several
        "template_records": pl.Int64,  # how many records hold the template, in a finding that stands for them all
        "bits": pl.Float64,  # how much the record discloses of its source, beyond what ordinary text explains
        "value_number": pl.Int64,  # the same in all findings about one value, however it is spelt
        "reference_file": pl.String,
        "reference_row": pl.Int64,
        "twin_input": pl.Int64,  # where the record of the corpus stands that this one repeats: a number in `inputs`
        "twin_row": pl.Int64,
    }
)
# The number of the index that holds a finding's source, if it has its source in one.
INDEX_NUMBER = pl.col("reference_index").fill_null(0)
# The columns that older runs lack. Release 0.2.0 wrote the first two only into the sentence.
_ADDED_LATER = {
    "reference_index": pl.col("detail").str.extract(r"in indexes\[(\d+)\]$"),
    "template_records": pl.when(pl.col("kind") == "template").then("detail").str.extract(r"^(\d+) "),
    **dict.fromkeys(("bits", "value_number", "reference_file", "reference_row"), pl.lit(None)),
    "twin_input": pl.lit(None),
    "twin_row": pl.lit(None),
}
# Until the run is merged a file and a reference record go by their numbers, and a finding also names its rows in the
# batch.
NUMBERED = pl.Schema({**FINDINGS, "file": pl.UInt32(), "reference_record": pl.Int64()})
IN_BATCH = pl.Schema({**NUMBERED, "record": pl.UInt32(), "string": pl.UInt32()})
NONE_IN_BATCH = IN_BATCH.to_frame()

# A record's level is the highest of its findings'. These list each level's action, verdict and disposition.
LEVELS = {"review": 1, "reject": 2}
VERDICTS = ("pass", "review", "reject")
DISPOSITIONS = ("accepted", "review", "rejected")


def read_findings(stored: bytes) -> pl.DataFrame:
    """Return the findings in the bytes of a `findings.parquet`, with every column, whichever release wrote it."""
    return scan_findings(stored).collect()


def scan_findings(stored: bytes) -> pl.LazyFrame:
    """Return what `read_findings` does, to be read only as far as it is needed."""
    findings = pl.scan_parquet(io.BytesIO(stored))
    present = findings.collect_schema()
    lacking = {name: value.cast(FINDINGS[name]) for name, value in _ADDED_LATER.items() if name not in present}
    return findings.with_columns(**lacking).select(FINDINGS.names())


def complete(check: str, findings: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
    """Return a check's findings with exactly the columns of the schema. Those that it left out are null."""
    given = findings.with_columns(check=pl.lit(check))
    if "value" in given.columns:  # the merge turns these hashes into numbers, which give nothing away
        value = pl.col("value")
        given = given.with_columns(
            value_number=pl.when(value.is_not_null()).then(value.hash().reinterpret(signed=True))
        )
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
    order = ["record", "string", "start", "check", "score", "end", "reference_id", "reference_field", "reference_start"]
    return findings.sort(order, descending=[name == "score" for name in order], nulls_last=True, maintain_order=True)


def levels_of(findings: pl.DataFrame) -> NDArray[np.uint8]:
    """Return the level of each finding's action."""
    return findings["action"].replace_strict(LEVELS, return_dtype=pl.UInt8).to_numpy()


@contextmanager
def refusing_damage(run: str | Path, name: str) -> Iterator[None]:
    """Turn a failure to read one of a run's tables into an error that names it."""
    try:
        yield
    except pl.exceptions.PolarsError:
        raise SieveError(f"{run}/{name} is damaged; scan the corpus again") from None
