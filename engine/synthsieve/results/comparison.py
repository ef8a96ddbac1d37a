"""Whether two runs' tables say the same, whichever releases wrote them.

Release 0.2.0 wrote fewer columns, put the findings made after the last batch at the end, and listed in groups only the
records in review. So tables are compared in the columns that both have, findings in an order of their own, and a
table that points at findings by row by what it points at.
"""

import io
from collections.abc import Callable

import polars as pl

from synthsieve.results.findings import DISPOSITIONS_FILE, FINDINGS_FILE
from synthsieve.results.items import ITEM_FINDINGS_FILE, ITEM_RECORDS_FILE

ReadFile = Callable[[str], bytes]  # takes a name within one run folder


def same_table(name: str, one: ReadFile, other: ReadFile) -> bool:
    """Return whether the table of this name has the same content in two runs."""
    tables = [_content(name, read) for read in (one, other)]
    columns = [column for column in tables[0].columns if column in tables[1].columns]
    if name == ITEM_RECORDS_FILE and "action" not in columns:
        waiting = _table(DISPOSITIONS_FILE, one).filter(disposition="review")
        tables = [table.join(waiting, ["file", "row"], "semi").unique(columns) for table in tables]
    first, second = (table.select(columns).sort(pl.all()) for table in tables)
    return first.equals(second)


def _content(name: str, read: ReadFile) -> pl.DataFrame:
    table = _table(name, read)
    if name == ITEM_FINDINGS_FILE:
        return _table(FINDINGS_FILE, read)[table["finding"]].hstack(table.drop("finding"))
    return table


def _table(name: str, read: ReadFile) -> pl.DataFrame:
    return pl.read_parquet(io.BytesIO(read(name)))
