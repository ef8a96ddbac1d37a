"""A row for each item, as a person sees it: what it holds, its weightiest examples, and the weightiest item first."""

from typing import NamedTuple

import polars as pl

from synthsieve.commands.review.names import Draw, item_names
from synthsieve.commands.review.queue import Queue
from synthsieve.decisions.holds import GROUP, KEY, PASSAGE, PLACE, POOL, SAMPLE, SORT
from synthsieve.report.evidence import Evidence, gather_evidence
from synthsieve.report.passages import Extent
from synthsieve.results.findings import FINDINGS

WHOLE_TEXT = Extent(200, 30_000)  # a spreadsheet's cell takes 32,767 characters
MOST_EXAMPLES = 3

_MOST_REASONS = 10
_USUAL_BITS = 32  # the weight of a finding whose check measures none: about that of a phone number
_QUESTION = "Is all that this record says true?"


class Listing(NamedTuple):
    """items: in order, KEY, `item`, `within`, `records`, `questions`, `generator`, and the first example's FINDINGS.

    examples: KEY, `example` (from 0) and FINDINGS, in the same order.
    """

    items: pl.DataFrame
    examples: pl.DataFrame


def as_items(holds: pl.DataFrame) -> pl.DataFrame:
    """Return the holds under the KEY of their item, which is their pool if they have one. `question` is their own."""
    is_pooled = pl.col("pool").is_not_null()
    return holds.with_columns(
        sort=pl.when(is_pooled).then(pl.lit(POOL, SORT)).otherwise("sort"),
        number=pl.coalesce("pool", "number"),
        question="number",
        pool=pl.lit(None, pl.Int64),
    )


def as_questions(holds: pl.DataFrame) -> pl.DataFrame:
    """Return the holds in the form that `as_items` gives, but with each question as an item of its own."""
    return holds.with_columns(question="number")


def list_items(queue: Queue, holds: pl.DataFrame, draw: Draw, ending: str) -> Listing:
    """Return the items of these holds, which `as_items` or `as_questions` gave, and then those of the sample.

    Rejections follow the items for review, and the questions of a pool follow that pool.
    """
    sample = queue.sample(draw).drop("generator")
    weighed = _weighed(holds)
    examples = pl.concat(
        (
            _own_examples(queue, holds.filter(pl.col("sort") != GROUP)),
            _group_examples(queue, holds.filter(sort=GROUP)),
            _named_files(queue, sample).with_columns(
                example=0,
                check=pl.lit("review"),
                kind=pl.lit(SAMPLE),
                action=pl.lit("review"),
                detail=pl.lit(_QUESTION),
            ),
        ),
        how="diagonal_relaxed",
    )
    order = pl.concat((weighed, sample.select(*KEY, records=1, questions=1)), how="diagonal_relaxed")
    examples = order.join(examples, KEY, maintain_order="left").with_row_index("place")
    examples = examples.sort(pl.col("place").min().over(KEY), "example")
    generators = _named_files(queue, queue.asked.records.join(_numbered_files(queue, examples), PLACE, "semi"))
    items = examples.filter(example=0).join(generators, PLACE, "left", maintain_order="left")
    within = item_names(ending, pl.lit(POOL), "pool").alias("within")
    return Listing(
        items.select(*KEY, item_names(ending), within, "records", "questions", "generator", *FINDINGS),
        examples.select(*KEY, "example", *FINDINGS),
    )


def evidence_of(queue: Queue, examples: pl.DataFrame) -> list[Evidence]:
    """Return the text behind each example. With no span to show, the whole record stands in."""
    findings = examples.select(FINDINGS.names()).with_columns(pl.when(pl.col("start").is_not_null()).then("field"))
    return gather_evidence(findings, queue.summary, extent=WHOLE_TEXT)


def _weighed(holds: pl.DataFrame) -> pl.DataFrame:
    """Return KEY, `pool`, `records` and `questions` of each item, by the bits of all its records together."""
    alike = [*KEY, "pool", "rejects"]
    questions = holds.group_by(KEY).agg(questions=pl.col("question").n_unique())
    records = holds.group_by(*alike, *PLACE).agg(
        pl.col("bits").fill_null(_USUAL_BITS).clip(1).max(), pl.col("score").max()
    )
    items = records.group_by(alike).agg(
        records=pl.len(), weight=pl.col("bits").round().cast(pl.Int64).sum(), score=pl.col("score").max()
    )
    ranked = items.sort("rejects", -pl.col("weight"), -pl.col("score"), "sort", "number", nulls_last=True)
    ranked = ranked.with_row_index("rank").join(questions, KEY)
    pools = ranked.filter(sort=POOL).select(pool="number", pool_rank="rank")
    order = pl.coalesce("pool_rank", "rank"), pl.col("pool").is_not_null(), "rank"
    return ranked.join(pools, "pool", "left").sort(order).select(*KEY, "pool", "records", "questions")


def _own_examples(queue: Queue, holds: pl.DataFrame) -> pl.DataFrame:
    """Return the weightiest findings of each item, from different records and, in a pool, different questions.

    The first of a passage shows all of it that the item covers.
    """
    whole = holds.filter(sort=PASSAGE).group_by(KEY).agg(least=pl.col("start").min(), most=pl.col("end").max())
    variety = pl.when(pl.col("sort") == POOL).then("question").otherwise("finding")
    best = (
        holds.sort(-pl.col("bits"), -pl.col("score"), "finding", nulls_last=True)
        .filter(pl.struct(*KEY, variety).is_first_distinct())
        .filter(pl.struct(*KEY, *PLACE).is_first_distinct())
        .select(*KEY, "finding", example=pl.int_range(pl.len()).over(KEY))
        .filter(pl.col("example") < MOST_EXAMPLES)
    )
    examples = best.join(queue.asked.findings_at(best["finding"]), "finding").join(whole, KEY, "left")
    is_widened = (pl.col("example") == 0) & pl.col("least").is_not_null()
    return examples.with_columns(
        reference_start=pl.when(is_widened).then("least").otherwise("reference_start"),
        reference_end=pl.when(is_widened).then("most").otherwise("reference_end"),
    ).select(*KEY, "example", *FINDINGS)


def _group_examples(queue: Queue, holds: pl.DataFrame) -> pl.DataFrame:
    """Return for each group the example that its check gave, or else its first record, and then its next records."""
    findings = queue.asked.group_findings()
    overall = pl.col("row").is_null()  # such a finding speaks for all, and those with a place are its examples
    reasons = (
        findings.filter(overall | ~overall.any().over("number"))
        .group_by("number")
        .agg(pl.col("detail").unique(maintain_order=True).head(_MOST_REASONS).str.join("; "))
    )
    described = findings.unique("number", keep="first").drop("detail", "action").join(reasons, "number")
    groups = queue.asked.groups.join(holds, "number", "semi").select("number", "rejects", owner="check")
    groups = groups.join(described, "number", "left").with_columns(
        sort=pl.lit(GROUP, SORT),
        check=pl.coalesce("check", "owner", pl.lit("review")),
        action=pl.when("rejects").then(pl.lit("reject")).otherwise(pl.lit("review")),
    )
    firsts = holds.select("number", *PLACE).unique().sort(pl.all()).group_by("number").head(MOST_EXAMPLES)
    members = _named_files(queue, firsts).join(groups.select(*KEY, "check", "kind", "action", "detail"), "number")
    given = groups.drop_nulls("row").select(*KEY, *FINDINGS)
    # A finding about the whole group lends its field and score to the first record.
    lent = groups.filter(overall).select("number", "field", "score")
    others = members.join(given, ["number", *PLACE], "anti").join(lent, "number", "left").sort("number", *PLACE)
    examples = pl.concat((given, others), how="diagonal").with_columns(example=pl.int_range(pl.len()).over("number"))
    return examples.filter(pl.col("example") < MOST_EXAMPLES)


def _file_names(queue: Queue) -> list[str]:
    return [facts["name"] for facts in queue.summary["inputs"]]


def _named_files(queue: Queue, table: pl.DataFrame) -> pl.DataFrame:
    return table.with_columns(file=pl.Series(_file_names(queue), dtype=pl.String).gather(table["file"]))


def _numbered_files(queue: Queue, table: pl.DataFrame) -> pl.DataFrame:
    numbers = {name: number for number, name in enumerate(_file_names(queue))}
    return table.with_columns(pl.col("file").replace_strict(numbers, return_dtype=pl.UInt32))
