"""Writing what review needs of a run: the tables that `results/items.py` describes, and the numbers of values."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from synthsieve.checks import about_check
from synthsieve.checks.base import Conclusion
from synthsieve.results.findings import NUMBERED, complete
from synthsieve.results.items import ITEM_FINDINGS, ITEM_FINDINGS_FILE, ITEM_RECORDS, ITEM_RECORDS_FILE

# The columns by which a conclusion's finding is known again when it is written.
_IDENTITY = [name for name in NUMBERED if name not in ("id", "score", "bits", "value_number")]
_EXTENT = ("least_start", "most_end")


def item_keys(check: str, keys: pl.Series) -> pl.Series:
    """Return a check's own item numbers as the whole run knows them: mixed with its name, so that none collide."""
    owner = about_check(check).shares_items_with or check
    salt = np.frombuffer(hashlib.sha256(owner.encode()).digest(), "<u8")[0]
    return pl.Series("item", keys.cast(pl.UInt64).to_numpy() ^ salt)


class ValueNumbers:
    """Numbers the values in the order in which they first stand.

    Until then `value_number` holds a hash, from which a phone number could be found by trying them all.
    """

    def __init__(self) -> None:
        self._hashes = pl.Series(dtype=pl.Int64)

    def numbered(self, findings: pl.DataFrame) -> pl.DataFrame:
        """Return the findings, the next to be written, with a number in place of each hash."""
        hashes = findings["value_number"]
        if hashes.null_count() == len(hashes):
            return findings
        self._hashes = pl.concat((self._hashes, hashes.drop_nulls())).unique(maintain_order=True)
        numbers = pl.int_range(len(self._hashes), eager=True)
        return findings.with_columns(hashes.replace_strict(self._hashes, numbers, default=None))


class ItemWriter(ExitStack):
    """Writes both tables. It takes the records and the findings in the order in which they are written."""

    def __init__(self, run: Path, conclusions: Mapping[str, Conclusion]) -> None:
        super().__init__()
        self._run, self._written = run, 0
        self._writer: pq.ParquetWriter | None = None
        self._links = [ITEM_FINDINGS.to_frame()]
        self._described = [found for check, one in conclusions.items() if (found := _described(check, one)) is not None]
        self._groups = {check: _groups(check, one) for check, one in conclusions.items() if one.group_actions}
        self._renamed = [_renamed(check, one) for check, one in conclusions.items() if one.items]

    def add_groups(self, records: pl.DataFrame) -> None:
        """Write those of the records that belong to a group that a check did not accept."""
        held = [
            records.select("file", "row", group=pl.col(check).cast(pl.UInt64)).join(groups, "group").drop("group")
            for check, groups in self._groups.items()
        ]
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
        """Write rows of ITEM_RECORDS, under the items that conclusions put in place of the checks' first ones."""
        for renamed in self._renamed:
            replaced = held.join(renamed, "item").drop_nulls("instead").with_columns(item="instead").drop("instead")
            held = pl.concat((held.join(renamed, "item", "anti"), replaced))
        if len(held):
            self._opened().write_table(held.unique().sort(pl.all()).to_arrow())

    def _opened(self) -> pq.ParquetWriter:
        if self._writer is None:
            schema, path = ITEM_RECORDS.to_frame().to_arrow().schema, self._run / ITEM_RECORDS_FILE
            repeating = [name for name in ITEM_RECORDS if name != "row"]
            encoding = {"use_dictionary": repeating, "column_encoding": {"row": "DELTA_BINARY_PACKED"}}
            self._writer = self.enter_context(pq.ParquetWriter(path, schema, compression="zstd", **encoding))
        return self._writer


def _groups(check: str, conclusion: Conclusion) -> pl.DataFrame:
    """Return each `group` that the check did not accept, with its `item`, `check` and `action`."""
    groups = pl.DataFrame([*conclusion.group_actions.items()], {"group": pl.UInt64, "action": pl.String}, orient="row")
    return groups.select("group", item_keys(check, groups["group"]), pl.lit(check).alias("check"), "action")


def _described(check: str, conclusion: Conclusion) -> pl.DataFrame | None:
    """Return the conclusion's findings that describe an item, with that `item` and its extent, if there are any."""
    if conclusion.findings is None or "item" not in conclusion.findings.columns:
        return None
    findings = conclusion.findings.drop_nulls("item")
    if findings.is_empty():
        return None
    described = complete(check, findings, pl.Schema({**NUMBERED, **dict.fromkeys(_EXTENT, pl.Int64())}))
    return described.select(*_IDENTITY, *_EXTENT, item_keys(check, findings["item"]))


def _renamed(check: str, conclusion: Conclusion) -> pl.DataFrame:
    """Return each `item` with each that stands `instead` of it, or with null if none does."""
    pairs: list[tuple[int, int | None]] = [(key, item) for key, items in conclusion.items.items() for item in items]
    pairs += [(key, None) for key, items in conclusion.items.items() if not items]
    table = pl.DataFrame(pairs, {"item": pl.UInt64, "instead": pl.UInt64}, orient="row")
    instead = item_keys(check, table["instead"].fill_null(0))
    return table.select(item_keys(check, table["item"]), instead=pl.when(pl.col("instead").is_not_null()).then(instead))
