"""Every reason why a record is not accepted, and the question that each belongs to.

A *hold* is one reason for one record: a finding, or its place in a group such as a batch. Holds that a person would
answer alike form one *question*, and the questions of some kinds form one *pool*. Each check says how, in its `About`.
A record is accepted only once all its holds are.

Questions are worked out from a run's tables, so they are the same however the corpus was cut. One goes by its `sort`
and its `number`, which is the row of its first finding; groups are numbered apart. A hold takes a few dozen bytes,
and no text is in memory.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from synthsieve.checks import about_check
from synthsieve.privacy.labels import PRIVATE
from synthsieve.results.findings import DISPOSITIONS_FILE, FINDINGS_FILE, refusing_damage, scan_findings
from synthsieve.results.items import ITEM_FINDINGS, ITEM_FINDINGS_FILE, ITEM_RECORDS, ITEM_RECORDS_FILE
from synthsieve.results.summary import Summary

if TYPE_CHECKING:
    from polars.expr.whenthen import When

ACCEPT, REJECT = "accept", "reject"
FINDING, VALUE, PASSAGE, GROUP, POOL, SAMPLE = SORTS = ("finding", "value", "passage", "group", "all", "sample")
SORT = pl.Enum(SORTS)
KEY = ["sort", "number"]
PLACE = ["file", "row"]

HOLDS = pl.Schema(
    {
        "sort": SORT,
        "number": pl.Int64(),
        "pool": pl.Int64(),  # the row of the first finding of the question's pool, if it is in one
        "file": pl.UInt32(),
        "row": pl.Int64(),
        "check": pl.Categorical(),
        "rejects": pl.Boolean(),
        "finding": pl.Int64(),  # null in a group
        "start": pl.Int64(),  # the stretch of the reference that it is about; both are 0 if there is none
        "end": pl.Int64(),
        "bits": pl.Float32(),
        "score": pl.Float32(),
    }
)

_SORT_OF = {"record": FINDING, "passage": PASSAGE, "value": VALUE, "source": VALUE, "detail": VALUE}
_KINDS = pl.Schema(
    {"check": pl.String, "kind": pl.String, "owner": pl.String, "about": pl.String, "pooled": pl.Boolean}
)
_SOURCE = ("reference_id", "reference_field", "reference_index", "reference_file", "reference_row")


@dataclass(frozen=True)
class Asked:
    """What one run asks.

    findings: the run's, with `finding` for the row of each. records: its dispositions. holds: HOLDS.
    groups: `number`, `item`, `check` and `rejects` of each group. links: ITEM_FINDINGS.
    is_complete: the holds of rejected records are known too, as they are not in a run of release 0.2.
    """

    summary: Summary
    findings: pl.LazyFrame
    records: pl.DataFrame
    holds: pl.DataFrame
    groups: pl.DataFrame
    links: pl.DataFrame
    is_complete: bool

    def findings_at(self, rows: pl.Series) -> pl.DataFrame:
        """Return these rows of the findings, each once."""
        return self.findings.filter(pl.col("finding").is_in(rows.drop_nulls().implode())).collect(engine="streaming")

    def group_findings(self) -> pl.DataFrame:
        """Return the findings that describe groups, in order, with the group's `number` and their link's columns."""
        described = self.links.join(self.findings_at(self.links["finding"]), "finding")
        groups = self.groups.select("number", "item", "rejects")
        # A group is described by findings of its own action if there are any: its key may also have the other.
        differs = pl.col("rejects") != (pl.col("action") == REJECT)
        return described.join(groups, "item").sort("number", differs, "finding").drop("rejects")


def read_asked(run: str | Path, summary: Summary, stored: Mapping[str, bytes]) -> Asked:
    """Return what a run asks. `stored` has the bytes of each of its tables by name."""

    def table(name: str, schema: pl.Schema) -> pl.DataFrame:
        with refusing_damage(run, name):
            tables = [pl.read_parquet(stored[name])] if name in stored else []
            return pl.concat((schema.to_frame(), *tables), how="diagonal")

    records, links = table(DISPOSITIONS_FILE, pl.Schema()), table(ITEM_FINDINGS_FILE, ITEM_FINDINGS)
    members = table(ITEM_RECORDS_FILE, ITEM_RECORDS)
    is_complete = "actions" in summary["settings"]
    with refusing_damage(run, FINDINGS_FILE):
        findings = scan_findings(stored[FINDINGS_FILE]).with_row_index("finding").cast({"finding": pl.Int64})
        own = findings.filter(pl.col("row").is_not_null(), ~pl.col("finding").is_in(links["finding"].implode()))
        # Review files of release 0.2 name each finding, and must go on meaning just that one.
        holds = _own_holds(own, summary, grouped=is_complete)
    if not is_complete:
        waiting = records.filter(disposition="review")
        holds, members = (rows.join(waiting, PLACE, "semi", maintain_order="left") for rows in (holds, members))
    groups, of_groups = _group_holds(members, links)
    return Asked(summary, findings, records, pl.concat((of_groups, holds)), groups, links, is_complete)


def kinds_of(findings: pl.LazyFrame, *, grouped: bool = True) -> pl.LazyFrame:
    """Return the findings with their check's `owner`, whether their kind is `pooled`, and what each is `about`."""
    rows = []
    for check, kind in findings.select("check", "kind").unique().collect(engine="streaming").iter_rows():
        about = about_check(check)
        question = about.questions.get(kind, about.question) if grouped else ("record", False)
        rows.append((check, kind, about.shares_items_with or check, *question))
    kinds = pl.LazyFrame(rows, _KINDS, orient="row")
    has_source = pl.col("reference_id").is_not_null() & (pl.col("reference_id") != PRIVATE)
    needs = {
        "value": pl.col("value_number").is_not_null(),
        "source": has_source,
        "passage": has_source & pl.col("reference_start").is_not_null(),
        "detail": pl.col("detail").is_not_null(),
    }
    can_be_grouped = pl.any_horizontal((pl.col("about") == about) & has_it for about, has_it in needs.items())
    named = findings.join(kinds, ["check", "kind"], nulls_equal=True, maintain_order="left")
    return named.with_columns(about=pl.when(can_be_grouped).then("about").otherwise(pl.lit("record")))


def _own_holds(findings: pl.LazyFrame, summary: Summary, *, grouped: bool) -> pl.DataFrame:
    """Return the holds of the findings that stand for their own record alone, in the findings' order."""

    def if_about(*choices: str) -> "When":
        return pl.when(pl.col("about").is_in(choices))

    kind = ("owner", "kind", "action")
    subject = pl.struct(
        *kind,
        if_about("record").then("finding"),
        if_about("value").then("value_number"),
        if_about("detail").then("detail"),
        if_about("source", "passage").then(pl.col(_SOURCE)),
        if_about("source").then("reference_start"),
    )
    numbers = {facts["name"]: number for number, facts in enumerate(summary["inputs"])}
    holds = kinds_of(findings, grouped=grouped).select(
        "finding",
        "row",
        pl.col("file").replace_strict(numbers, return_dtype=pl.UInt32),
        pl.col("check").cast(pl.Categorical),
        pl.col("bits", "score").cast(pl.Float32),
        sort=pl.col("about").replace_strict(_SORT_OF, return_dtype=SORT),
        rejects=pl.col("action") == REJECT,
        subject=subject.hash(),
        pool=pl.when("pooled").then(pl.struct(kind).hash()),
        start=if_about("passage").then("reference_start").otherwise(0),
        end=if_about("passage").then("reference_end").otherwise(0),
        string=pl.struct(*kind, *PLACE, "field").hash(),
        record_start="start",
        record_end="end",
    )
    others, passages = _apart(holds.collect(engine="streaming"), pl.col("sort") == PASSAGE)
    passages = _by_passage(_without_further_sources(passages))
    first = pl.col("finding").min()
    numbered = pl.concat((others, passages)).with_columns(
        number=first.over("subject"), pool=pl.when(pl.col("pool").is_not_null()).then(first.over("pool"))
    )
    return numbered.sort("finding").select(HOLDS.names()).cast(HOLDS)


def _apart(table: pl.DataFrame, test: pl.Expr) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the rows that fail the test, and those that pass it."""
    return table.filter(~test), table.filter(test)


def _without_further_sources(passages: pl.DataFrame) -> pl.DataFrame:
    """Return the holds without those whose span in the record lies within a longer or closer match of their kind.

    Several reference texts may have one passage. Whoever decides on the closest has seen the record's text.
    """
    order = ("string", "record_start", -pl.col("record_end"), -pl.col("score"), "finding")
    reach = pl.col("record_end").cum_max().shift().over("string")
    return passages.sort(order, nulls_last=True).filter((pl.col("record_end") > reach).fill_null(True))


def _by_passage(passages: pl.DataFrame) -> pl.DataFrame:
    """Return the holds with a `subject` for each passage of a text: a span joins those that cover half of it."""
    reach = pl.col("end").cum_max().shift().over("subject")
    opens = (2 * (reach - pl.col("start")) < pl.col("end") - pl.col("start")).fill_null(True)
    in_order = passages.sort("subject", "start", "end").with_columns(passage=opens.cum_sum())
    return in_order.with_columns(subject=pl.struct("subject", "passage").hash()).drop("passage")


def _group_holds(members: pl.DataFrame, links: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the groups as `Asked` has them, and their records' holds."""
    members = members.select(*PLACE, "item", pl.col("check").cast(pl.Categorical), rejects=pl.col("action") == REJECT)
    members = members.with_columns(pl.col("rejects").fill_null(False))
    described = links.group_by("item").agg(
        first=pl.col("finding").min(),
        start=pl.col("least_start").min().fill_null(0),
        end=pl.col("most_end").max().fill_null(0),
    )
    groups = members.group_by("item", "rejects").agg(pl.col("check").cast(pl.String).min())
    groups = groups.join(described, "item", "left").sort("first", "item", "rejects", nulls_last=True)
    groups = groups.with_columns(pl.col("start", "end").fill_null(0), number=pl.int_range(pl.len(), dtype=pl.Int64))
    holds = members.join(groups.drop("check", "first"), ["item", "rejects"]).sort("number", *PLACE, "check")
    holds = pl.concat((HOLDS.to_frame(), holds.drop("item").with_columns(sort=pl.lit(GROUP, SORT))), how="diagonal")
    return groups.select("number", "item", "check", "rejects"), holds


def fates_under(records: pl.DataFrame, holds: pl.DataFrame) -> pl.DataFrame:
    """Return the records with the `disposition` that the holds' column `decision` gives them.

    `released` says that all its holds were accepted, and `refused` that one was rejected.
    """
    accepted, refused = (pl.col("decision").eq_missing(decision) for decision in (ACCEPT, REJECT))
    settled = holds.group_by(PLACE).agg(
        released=accepted.all(), refused=refused.any(), still_rejected=(pl.col("rejects") & ~accepted).any()
    )
    fate = (
        pl.when(pl.col("released").is_null())
        .then("disposition")
        .when(pl.col("refused") | pl.col("still_rejected"))
        .then(pl.lit("rejected"))
        .when("released")
        .then(pl.lit("accepted"))
        .otherwise(pl.lit("review"))
    )
    records = records.join(settled, PLACE, "left", maintain_order="left").with_columns(disposition=fate)
    return records.drop("still_rejected").with_columns(pl.col("released", "refused").fill_null(False))
