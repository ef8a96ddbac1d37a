"""What awaits a decision in a run, and which records each item holds."""

from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from synthsieve.audit.entries import digest_of
from synthsieve.commands.filtering.scanned import verified_summary
from synthsieve.commands.review.names import FINDING, GROUP, SAMPLE, Draw
from synthsieve.results.findings import FINDINGS_FILE, RESULTS, read_findings, refusing_damage
from synthsieve.results.items import ITEM_FILES, ITEM_FINDINGS, ITEM_RECORDS
from synthsieve.support.folders import read_output

KEY = ["sort", "number"]


@dataclass(frozen=True)
class Queue:
    """findings, records: the run's two tables, with `file` as a number in both.

    holds: KEY, `file` and `row`, for each item and each record in review that it holds.
    described: KEY and `finding`, a row of `findings`.
    """

    run: str | Path
    summary: dict[str, Any]
    digest: str
    findings: pl.DataFrame
    records: pl.DataFrame
    holds: pl.DataFrame
    described: pl.DataFrame

    def sample(self, draw: Draw) -> pl.DataFrame:
        """Return KEY, `file`, `row` and `generator` of the records drawn.

        A generator with no accepted record is sampled from those in review.
        """
        records = self.records if draw.size else self.records.clear()
        accepted = pl.col("disposition") == "accepted"
        pool = records.filter(accepted | ((pl.col("disposition") == "review") & ~accepted.any().over("generator")))
        if len(pool):
            from synthsieve.checks.sampling import draw_keys, lowest

            salt = np.frombuffer(sha256(b"%d" % draw.seed).digest(), "<u8")[0]
            groups = pool["generator"].rank("dense").fill_null(0).cast(pl.UInt64).to_numpy()
            pool = pool[lowest(draw_keys(pool, np.full(len(pool), salt)), draw.size, groups)]
        numbered = pool.sort("generator", "file", "row").with_columns(sort=pl.lit(SAMPLE), number=_numbers())
        return numbered.select(*KEY, "file", "row", "generator")


def open_queue(run: str | Path) -> Queue:
    summary = verified_summary(run)
    has_map = ITEM_FILES[0] in summary.get("entries", ())
    stored = {name: read_output(run, name) for name in (*RESULTS, *(ITEM_FILES if has_map else ()))}
    findings, records, *tables = (_table(run, *pair) for pair in stored.items())
    members, links = tables or (ITEM_RECORDS.to_frame(), ITEM_FINDINGS.to_frame())
    numbers = {facts["name"]: number for number, facts in enumerate(summary["inputs"])}
    findings = findings.with_columns(pl.col("file").replace_strict(numbers, default=None, return_dtype=pl.UInt32))
    waiting = records.filter(disposition="review").select("file", "row")

    own = findings.with_columns(number=_numbers()).filter(action="review")
    own = own.join(links, left_on="number", right_on="finding", how="anti")
    own = own.join(waiting, ["file", "row"], "semi").select("number", "file", "row", sort=pl.lit(FINDING))

    members = members.join(waiting, ["file", "row"], "semi")
    groups = members.select("item").unique().join(links.group_by("item").min(), "item", "left")
    groups = groups.sort("finding", "item", nulls_last=True).select("item", sort=pl.lit(GROUP), number=_numbers())
    holds = pl.concat(table.select(*KEY, "file", "row") for table in (members.join(groups, "item"), own))
    described = pl.concat((links.join(groups, "item").select(*KEY, "finding"), own.select(*KEY, finding="number")))
    facts = [[file["sha256"] for file in summary["inputs"]], [sha256(data).hexdigest() for data in stored.values()]]
    return Queue(run, summary, digest_of(facts), findings, records, holds, described)


def _numbers() -> pl.Expr:
    return pl.int_range(pl.len(), dtype=pl.Int64)


def _table(run: str | Path, name: str, stored: bytes) -> pl.DataFrame:
    with refusing_damage(run, name):
        return read_findings(stored) if name == FINDINGS_FILE else pl.read_parquet(stored)
