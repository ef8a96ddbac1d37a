"""Writing the tables of review items, which `results/items.py` describes."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from synthsieve.checks import about_check
from synthsieve.checks.base import Conclusion
from synthsieve.results.findings import LEVELS, NUMBERED, complete
from synthsieve.results.items import ITEM_FINDINGS, ITEM_FINDINGS_FILE, ITEM_RECORDS, ITEM_RECORDS_FILE

# The columns by which a conclusion's finding is known again when it is written.
_IDENTITY = [name for name in NUMBERED if name not in ("id", "score", "bits")]


def item_keys(check: str, keys: pl.Series) -> pl.Series:
    """Return a check's own item numbers as the whole run knows them: mixed with its name, so that none collide."""
    owner = about_check(check).shares_items_with or check
    salt = np.frombuffer(hashlib.sha256(owner.encode()).digest(), "<u8")[0]
    return pl.Series("item", keys.cast(pl.UInt64).to_numpy() ^ salt)


class ItemWriter(ExitStack):
    """Writes both tables. It takes the records and the findings in the order in which they are written."""

    def __init__(self, run: Path, conclusions: Mapping[str, Conclusion]) -> None:
        super().__init__()
        self._run, self._written = run, 0
        self._writer: pq.ParquetWriter | None = None
        self._links = [ITEM_FINDINGS.to_frame()]
        self._described = [found for check, one in conclusions.items() if (found := _described(check, one)) is not None]
        self._groups = {
            check: groups
            for check, one in conclusions.items()
            if (groups := [group for group, action in one.group_actions.items() if action == "review"])
        }
        self._renamed = [_renamed(check, one) for check, one in conclusions.items() if one.items]

    def add_groups(self, records: pl.DataFrame, level: pl.Series) -> None:
        """Write those of the records that are in review and belong to a group that a check sent there."""
        held = []
        for check, groups in self._groups.items():
            chosen = records[check].is_in(pl.Series(groups, dtype=pl.UInt64).implode()) & (level == LEVELS["review"])
            members = records.select("file", "row", check).filter(chosen)
            held.append(members.select("file", "row", item_keys(check, members[check])))
        if held:
            self._add(pl.concat(held))

    def add_findings(self, findings: pl.DataFrame) -> None:
        """Note which of the findings, the next to be written, describe an item."""
        for described in self._described:
            numbered = findings.with_columns(finding=pl.int_range(pl.len()) + self._written)
            self._links.append(numbered.join(described, _IDENTITY, nulls_equal=True).select(ITEM_FINDINGS.names()))
        self._written += len(findings)

    def finish(self, tallied: Iterable[pl.DataFrame]) -> None:
        """Write the records of tallied findings, and then the table of the findings that describe items."""
        for held in tallied:
            self._add(held)
        if len(links := pl.concat(self._links)) or self._writer:
            self._opened()
            links.unique().sort("finding", "item").write_parquet(self._run / ITEM_FINDINGS_FILE)

    def _add(self, held: pl.DataFrame) -> None:
        """Write `file`, `row` and `item`, under the items that conclusions put in place of the checks' first ones."""
        for renamed in self._renamed:
            replaced = held.join(renamed, "item").drop_nulls("instead").select("file", "row", item="instead")
            held = pl.concat((held.join(renamed, "item", "anti"), replaced))
        if len(held):
            self._opened().write_table(held.unique().sort("file", "row", "item").to_arrow())

    def _opened(self) -> pq.ParquetWriter:
        if self._writer is None:
            schema, path = ITEM_RECORDS.to_frame().to_arrow().schema, self._run / ITEM_RECORDS_FILE
            encoding = {"use_dictionary": ["file", "item"], "column_encoding": {"row": "DELTA_BINARY_PACKED"}}
            self._writer = self.enter_context(pq.ParquetWriter(path, schema, compression="zstd", **encoding))
        return self._writer


def _described(check: str, conclusion: Conclusion) -> pl.DataFrame | None:
    """Return the conclusion's findings that describe a review item, with that `item`, if there are any."""
    if conclusion.findings is None or "item" not in conclusion.findings.columns:
        return None
    findings = conclusion.findings.filter(pl.col("item").is_not_null(), action="review")
    if findings.is_empty():
        return None
    return complete(check, findings, NUMBERED).select(*_IDENTITY, item_keys(check, findings["item"]))


def _renamed(check: str, conclusion: Conclusion) -> pl.DataFrame:
    """Return each `item` with each that stands `instead` of it, or with null if none does."""
    pairs: list[tuple[int, int | None]] = [(key, item) for key, items in conclusion.items.items() for item in items]
    pairs += [(key, None) for key, items in conclusion.items.items() if not items]
    table = pl.DataFrame(pairs, {"item": pl.UInt64, "instead": pl.UInt64}, orient="row")
    instead = item_keys(check, table["instead"].fill_null(0))
    return table.select(item_keys(check, table["item"]), instead=pl.when(pl.col("instead").is_not_null()).then(instead))
