"""A row for each item, as a person sees it."""

import polars as pl

from synthsieve.commands.review.names import FINDING, GROUP, SAMPLE, Draw, item_names
from synthsieve.commands.review.queue import KEY, Queue
from synthsieve.report.evidence import Evidence, gather_evidence
from synthsieve.report.passages import Extent
from synthsieve.results.findings import FINDINGS

WHOLE_TEXT = Extent(200, 30_000)  # a spreadsheet's cell takes 32,767 characters

_MOST_REASONS = 10
_QUESTION = "Is all that this record says true?"


def list_items(queue: Queue, draw: Draw) -> pl.DataFrame:
    """Return KEY, `item`, `records`, `generator` and FINDINGS for each item. Groups come first, and the sample last.

    A group has the place of the example that its check gave, or else of its first record.
    """
    findings = queue.findings[queue.described["finding"]].hstack(queue.described)
    counts = queue.holds.group_by(KEY).agg(pl.col("file", "row").sort_by("file", "row").first(), records=pl.len())
    own, shared = findings.filter(sort=FINDING), findings.filter(sort=GROUP).sort("finding")
    overall = pl.col("row").is_null()  # such a finding speaks for all, and those with a place are its examples
    telling = shared.filter(overall | ~overall.any().over(KEY))
    reasons = telling.group_by(KEY).agg(pl.col("detail").unique(maintain_order=True).head(_MOST_REASONS).str.join("; "))
    shared = shared.unique(KEY, keep="first").drop("detail").join(reasons, KEY)
    groups = counts.filter(sort=GROUP).join(shared, KEY, "left", suffix="_example")
    groups = groups.with_columns(pl.coalesce(f"{name}_example", name).alias(name) for name in ("file", "row"))
    sample = queue.sample(draw).with_columns(check=pl.lit("review"), kind=pl.lit(SAMPLE), detail=pl.lit(_QUESTION))
    parts = (groups, own, sample.drop("generator"), FINDINGS.to_frame().drop("file"))
    items = pl.concat((part.sort("number") if len(part) else part for part in parts), how="diagonal_relaxed")
    items = items.join(queue.records, ["file", "row"], "left", maintain_order="left")
    names = pl.Series([file["name"] for file in queue.summary["inputs"]], dtype=pl.String)
    return items.with_columns(
        pl.col("check").fill_null("review"),
        action=pl.lit("review"),
        file=names.gather(items["file"]),
    ).select(*KEY, item_names(draw.ending(queue.digest)), pl.col("records").fill_null(1), "generator", *FINDINGS)


def evidence_of(queue: Queue, items: pl.DataFrame) -> list[Evidence]:
    """Return the text behind each item. With no span to show, the whole record stands in."""
    findings = items.select(FINDINGS.names()).with_columns(pl.when(pl.col("start").is_not_null()).then("field"))
    return gather_evidence(findings, queue.summary, extent=WHOLE_TEXT)
