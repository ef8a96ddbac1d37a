"""Exposure: the findings summed up for each reference record, which says what of the reference is in the corpus."""

from collections.abc import Sequence

import polars as pl

EXPOSURE_FILE = "exposure.parquet"
EXPOSURE = pl.Schema(
    {
        "reference_file": pl.String(),
        "reference_row": pl.Int64(),
        "reference_id": pl.String(),
        "records": pl.Int64(),
        "action": pl.String(),
        "score": pl.Float64(),
        "bits": pl.Float64(),
        "kinds": pl.List(pl.String),
        "reference_index": pl.Int64(),
    }
)
REFERENCE_RECORD = ("reference_index", "reference_file", "reference_row", "reference_id")

_GRAVEST = pl.col("action").min()  # `reject` sorts before `review`
_BEST = pl.col("score", "bits").max()


def summed(findings: pl.DataFrame, by: Sequence[str] = REFERENCE_RECORD) -> pl.DataFrame:
    """Return `records`, `action`, `score`, `bits` and `kinds` for each reference record, which these columns name.

    A template's finding counts for all the records that hold it.
    """
    is_first_in_record = pl.col("row").is_not_null() & pl.struct(*by, "file", "row").is_first_distinct()
    counted = findings.with_columns(records=pl.col("template_records").fill_null(is_first_in_record.cast(pl.Int64)))
    return counted.group_by(by).agg(pl.col("records").sum(), _GRAVEST, _BEST, kinds=pl.col("kind").unique().sort())


def joined(sums: Sequence[pl.DataFrame], by: Sequence[str]) -> pl.DataFrame:
    """Return the sum of what `summed` gave for the findings of different records."""
    kinds = pl.col("kinds").explode().unique().sort()
    return pl.concat(sums).group_by(by).agg(pl.col("records").sum(), _GRAVEST, _BEST, kinds)


def worst_first(exposure: pl.DataFrame) -> pl.DataFrame:
    """Return the columns of EXPOSURE, with rejections first, and then the records that were matched most."""
    order = ("action", -pl.col("records"), -pl.col("score"), *REFERENCE_RECORD)
    return exposure.sort(order, nulls_last=True).select(EXPOSURE.names()).cast(EXPOSURE)
