"""Findings of kind `row` for the values of one reference record that stand near each other in text."""

import numpy as np
import polars as pl

from synthsieve.checks.verbatim.linking import Found, Line, sources_of
from synthsieve.index.shapes import LONG
from synthsieve.support.columns import ints
from synthsieve_kernels.records.links import SURPLUS

_APART = 200  # bytes between two values, from which they are two findings
_BETWEEN_TABLES = 12.0  # bits; with fewer, cells yield to the comparison of rows, which also sees what differs
_MOST_NAMED = 8  # columns that a finding's detail lists


def values_together(line: Line, found: Found) -> pl.DataFrame | None:
    """Return the findings for the rows that are singled out, or None if there are none.

    A record has them once for each reference record, from the place with the most bits. A finding reaches from the
    first value to the last within one string. A whole address needs no company, and is of kind `identifier`. The
    findings also have `from` and `to` in the line, and `in_prose` if the values are from inside a longer text.
    """
    runs = found.runs
    chosen = found.surpluses[runs.hit] >= SURPLUS
    if not chosen.any():
        return None
    hits, values, starts, ends = (column[chosen] for column in runs)
    places = line.place_of(starts)
    columns = pl.DataFrame(found.book.columns, orient="row").select("name", "in_prose", "is_id")
    runs_found = sources_of(found.book, values).with_columns(
        hit=hits,
        value=values,
        bits=found.surpluses[hits],
        record=line.entries["record"].gather(line.order[places]),
        place=places,
        in_cell=np.diff(line.offsets)[places] <= LONG,
        **{"from": starts, "to": ends},
    )
    runs_found = runs_found.hstack(columns[runs_found["column"]])
    best = runs_found.sort("bits", descending=True, maintain_order=True).unique(
        ("record", "reference_record"), keep="first"
    )
    runs_found = runs_found.filter(pl.col("hit").is_in(best["hit"].implode()))

    names, is_alone = pl.col("name").unique(maintain_order=True), pl.col("value").n_unique() == 1
    rows = runs_found.group_by("hit").agg(
        pl.col("reference_id", "reference_record", "bits").first(),
        pl.col("reference_field", "reference_start", "reference_end").first(),
        in_prose=pl.col("in_prose").all(),
        by_chance=pl.col("in_cell").all() & (pl.col("bits").first() < _BETWEEN_TABLES),
        is_alone=is_alone,
        count=names.len(),
        names=names.head(_MOST_NAMED).str.join(", "),
    )
    opens = (
        (pl.col("hit").diff() != 0) | (pl.col("place").diff() != 0) | (pl.col("from") - pl.col("to").shift() > _APART)
    )
    by_span = runs_found.group_by(opens.fill_null(True).cum_sum().alias("span"), maintain_order=True)
    spans = by_span.agg(pl.col("hit", "from").first(), pl.col("to").last()).join(rows, on="hit", maintain_order="left")

    is_alone, bits = pl.col("is_alone"), pl.col("bits").cast(pl.Int64)
    of_row = pl.format("{} columns agree, {} bits beyond chance: {}", "count", bits, "names")
    findings = spans.select(
        "reference_id",
        "reference_record",
        "bits",
        "in_prose",
        "by_chance",
        "from",
        "to",
        pl.when(is_alone).then(pl.col("reference_field", "reference_start", "reference_end")),
        kind=pl.when(is_alone).then(pl.lit("identifier")).otherwise(pl.lit("row")),
        action=pl.lit("reject"),
        detail=pl.when(is_alone).then(pl.lit("an address that singles out this reference record")).otherwise(of_row),
        ordinary=False,
    )
    return line.located(ints(spans["from"]), ints(spans["to"])).drop("role").hstack(findings)


def spans_of_runs(line: Line, found: Found) -> pl.DataFrame:
    """Return where each value stands that has another of its row for company, however weak."""
    spans = np.unique(np.column_stack((found.runs.start, found.runs.end)), axis=0)
    return line.located(*np.ascontiguousarray(spans.T)).with_columns(ordinary=False)
