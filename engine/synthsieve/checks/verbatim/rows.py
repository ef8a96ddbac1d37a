"""Findings of kind `row`: records whose columns agree with one reference row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.corpus.batch import Batch
from synthsieve.index.cells import spelt_scalars
from synthsieve.index.roles import LONG
from synthsieve.index.table import SURPLUS, ReferenceTable, column_name
from synthsieve.support.columns import to_column, to_texts
from synthsieve_kernels.copies.rule import text_sizes
from synthsieve_kernels.normalise import normalise
from synthsieve_kernels.records.rows import EMPTY, HALVES, match_rows
from synthsieve_kernels.texts import Ints


class Rows(NamedTuple):
    """compared: how many cells of each record were."""

    findings: pl.DataFrame | None
    compared: Ints


def find_rows(batch: Batch, tables: Sequence[ReferenceTable]) -> Rows:
    """A large reference has a table for each of its segments. A record keeps its closest row of them all."""
    each = [_find_in(batch, table) for table in tables]
    found = [rows.findings for rows in each if rows.findings is not None]
    if len(found) > 1:
        ranked = pl.concat(found).sort("record", -pl.col("score"), maintain_order=True)
        found = [ranked.filter(pl.col("record").is_first_distinct())]
    return Rows(found[0] if found else None, np.max([rows.compared for rows in each], axis=0))


def _find_in(batch: Batch, reference: ReferenceTable) -> Rows:
    numbers = {column_name(path): number for number, path in enumerate(reference.columns)}
    columns = {path: numbers[name] for path in batch.all_paths if (name := column_name(path)) in numbers}
    if len({*columns.values()}) < 2:
        return Rows(None, np.zeros(len(batch.records), np.int64))
    cells = pl.concat((batch.strings, spelt_scalars(batch)))
    cells = cells.with_columns(column=pl.col("field").replace_strict(columns, default=None, return_dtype=pl.Int64))
    cells = cells.filter(pl.col("column").is_not_null(), pl.col("text").str.len_bytes() < 8 * LONG)
    plain = normalise(to_texts(cells["text"]))
    cells = cells.with_columns(plain=to_column(plain)).filter(text_sizes(plain) < LONG)
    record, column = (np.array(cells[name], np.int64) for name in ("record", "column"))
    codes = reference.encode(len(batch.records), record, column, cells["plain"])
    rows, surpluses = match_rows(reference.table, codes, SURPLUS)

    codes, found = codes[:, :-HALVES], np.flatnonzero(rows >= 0)
    compared = np.count_nonzero(codes != EMPTY, axis=1)
    compared *= compared >= 2
    if not len(found):
        return Rows(None, compared)
    agree = (codes[found] >= 0) & (codes[found] == reference.table.cells[rows[found], :-HALVES])
    names = pl.Series(reference.columns).gather(np.nonzero(agree)[1])
    agreed = pl.DataFrame({"record": np.repeat(found, agree.sum(axis=1)), "name": names})
    agreed = agreed.group_by("record", maintain_order=True).agg("name")
    agreed = agreed.with_columns(compared=compared[found], bits=surpluses[found].astype(np.int64))
    count, listed = pl.col("name").list.len(), pl.col("name").list.head(8).list.join(", ")
    findings = agreed.select(
        "record",
        kind=pl.lit("row"),
        action=pl.lit("reject"),
        reference_id=reference.ids.gather(rows[found]),
        score=count / pl.col("compared"),
        detail=pl.format(
            "{} of {} columns agree, {} bits beyond chance; the rarest: {}", count, "compared", "bits", listed
        ),
    )
    return Rows(findings, compared)
