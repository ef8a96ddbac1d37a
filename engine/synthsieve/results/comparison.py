"""Whether two runs' tables say the same, whichever releases wrote them.

Release 0.2.0 wrote fewer columns of findings, and put those made after the last batch at the end. So findings are
compared in an order of their own, and a table that points at findings by row is compared by what it points at.
"""

import io
from collections.abc import Callable

import polars as pl

from synthsieve.results.findings import FINDINGS_FILE, read_findings
from synthsieve.results.items import ITEM_FINDINGS_FILE

ReadFile = Callable[[str], bytes]  # takes a name within one run folder


def same_table(name: str, one: ReadFile, other: ReadFile) -> bool:
    """Return whether the table of this name has the same content in two runs."""
    return _content(name, one).equals(_content(name, other))


def _content(name: str, read: ReadFile) -> pl.DataFrame:
    if name == FINDINGS_FILE:
        return read_findings(read(name)).sort(pl.all())
    table = pl.read_parquet(io.BytesIO(read(name)))
    if name == ITEM_FINDINGS_FILE:
        described = read_findings(read(FINDINGS_FILE))[table["finding"]]
        return described.with_columns(table["item"]).sort(pl.all())
    return table
