"""Review items that many records share: a template, a batch, a cause. Each is one decision.

A check names an item by a key of its own. Two tables keep what the findings alone do not say, and a run with no
such item has neither: which records each item holds, and which findings describe it.
"""

import polars as pl

ITEM_RECORDS_FILE, ITEM_FINDINGS_FILE = ITEM_FILES = ("item_records.parquet", "item_findings.parquet")
ITEM_RECORDS = pl.Schema({"file": pl.UInt32, "row": pl.Int64, "item": pl.UInt64})
ITEM_FINDINGS = pl.Schema({"finding": pl.Int64, "item": pl.UInt64})
