"""Groups of records that a check judges together: a template, a batch, a cause. Each is one item in review.

A check names a group by a key of its own. Two tables keep what the findings alone do not say, and a run with no
group has neither: which records each group holds, and which findings describe it. Together with the findings they
give every reason why a record is not accepted.
"""

import polars as pl

ITEM_RECORDS_FILE, ITEM_FINDINGS_FILE = ITEM_FILES = ("item_records.parquet", "item_findings.parquet")
SETTLED_FILE = "settled.parquet"  # in a run that was given earlier decisions: those that it applied
OPTIONAL_TABLES = (*ITEM_FILES, SETTLED_FILE)
# Release 0.2.0 listed only the records in review, without `check` and `action`.
ITEM_RECORDS = pl.Schema(
    {"file": pl.UInt32, "row": pl.Int64, "item": pl.UInt64, "check": pl.String, "action": pl.String}
)
# A template's matches all lie between `least_start` and `most_end` in their sources. Release 0.2.0 stored neither.
ITEM_FINDINGS = pl.Schema({"finding": pl.Int64, "item": pl.UInt64, "least_start": pl.Int64, "most_end": pl.Int64})
