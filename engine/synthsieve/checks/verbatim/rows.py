"""Findings of kind `row`: records whose columns agree with one reference row.

A record's cells are turned into the codes of the reference's table. The kernels' `records/rows.py` then finds the row
that agrees most, if that is beyond chance.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.verbatim.pairing import paired_columns
from synthsieve.corpus.batch import Batch
from synthsieve.index.cells import spelt_scalars
from synthsieve.index.shapes import LONG
from synthsieve.index.table import SURPLUS, ReferenceTable
from synthsieve.support.columns import ints, to_column, to_texts
from synthsieve_kernels.copies.rule import text_sizes
from synthsieve_kernels.normalise import Folding, normalise
from synthsieve_kernels.records.rows import EMPTY, HALVES, Codes, Floats, match_rows
from synthsieve_kernels.texts import Ints

_LEAST_COLUMNS = 2  # one column alone is a value, not a row
_MOST_NAMED = 8  # columns that a finding's detail lists
_LONGEST_RAW = 8 * LONG  # bytes; a longer value is taken to stay LONG once normalised, which spares that work


class Rows(NamedTuple):
    findings: pl.DataFrame | None  # None if there are none
    compared: Ints  # how many cells of each record were compared


def find_rows(batch: Batch, tables: Sequence[ReferenceTable], folding: Folding) -> Rows:
    """Return a finding for each record that agrees with a reference row beyond chance.

    A large reference has a table for each of its segments. A record keeps its closest row of them all.
    """
    each = [_find_in(batch, table, folding) for table in tables]
    compared = np.max([rows.compared for rows in each], axis=0)
    found = [rows.findings for rows in each if rows.findings is not None]
    if len(found) <= 1:
        return Rows(found[0] if found else None, compared)
    closest_first = pl.concat(found).sort("record", -pl.col("score"), maintain_order=True)
    return Rows(closest_first.filter(pl.col("record").is_first_distinct()), compared)


def _find_in(batch: Batch, reference: ReferenceTable, folding: Folding) -> Rows:
    columns = paired_columns(batch, reference, folding)
    if len(set(columns.values())) < _LEAST_COLUMNS:
        return Rows(None, np.zeros(len(batch.records), np.int64))
    codes = _encode(batch, reference, columns, folding)
    rows, surpluses = match_rows(reference.table, codes, SURPLUS)
    codes = codes[:, :-HALVES]
    compared = np.count_nonzero(codes != EMPTY, axis=1)
    compared[compared < _LEAST_COLUMNS] = 0
    records = np.flatnonzero(rows >= 0)
    if not len(records):
        return Rows(None, compared)
    agreed = _agreeing_columns(reference, records, codes[records], rows[records])
    return Rows(_findings(agreed, reference.ids.gather(rows[records]), compared[records], surpluses[records]), compared)


def _encode(batch: Batch, reference: ReferenceTable, columns: dict[str, int], folding: Folding) -> Codes:
    """Return a row of the reference's codes for each record. Long values are left to the search for copies."""
    cells = pl.concat((batch.strings, spelt_scalars(batch)))
    cells = cells.with_columns(column=pl.col("field").replace_strict(columns, default=None, return_dtype=pl.Int64))
    cells = cells.filter(pl.col("column").is_not_null(), pl.col("text").str.len_bytes() < _LONGEST_RAW)
    plain = normalise(to_texts(cells["text"]), folding)
    cells = cells.with_columns(plain=to_column(plain)).filter(text_sizes(plain) < LONG)
    return reference.encode(len(batch.records), ints(cells["record"]), ints(cells["column"]), cells["plain"])


def _agreeing_columns(reference: ReferenceTable, records: Ints, codes: Codes, rows: Ints) -> pl.DataFrame:
    """Return each `record` with the `names` of the columns in which its codes agree with its reference row."""
    agrees = (codes >= 0) & (codes == reference.table.cells[rows, :-HALVES])
    which, columns = np.nonzero(agrees)
    cells = pl.DataFrame({"record": records[which], "names": pl.Series(reference.columns).gather(columns)})
    return cells.group_by("record", maintain_order=True).agg("names")


def _findings(agreed: pl.DataFrame, reference_ids: pl.Series, compared: Ints, surpluses: Floats) -> pl.DataFrame:
    count, named = pl.col("names").list.len(), pl.col("names").list.head(_MOST_NAMED).list.join(", ")
    detail = pl.format(
        "{} of {} columns agree, {} bits beyond chance; the rarest: {}", count, "compared", "whole_bits", named
    )
    return agreed.with_columns(compared=compared, whole_bits=surpluses.astype(np.int64)).select(
        "record",
        kind=pl.lit("row"),
        action=pl.lit("reject"),
        reference_id=reference_ids,
        score=count / pl.col("compared"),
        detail=detail,
        bits=pl.Series(surpluses),
    )
