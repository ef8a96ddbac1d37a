"""The check itself, which chooses what the corpus is compared with, and how.

Train is what the policy names, or else the tables of the reference. With a holdout, `with_holdout.py` does the work;
without one, `without_holdout.py`.
"""

import shutil
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from synthsieve.checks.base import Check, Conclusion, Observation, Setup, State
from synthsieve.checks.diversity.grouping import naming_columns, refuse_unmet
from synthsieve.checks.membership.options import MembershipOptions
from synthsieve.checks.membership.stored import comparable_columns, load_tables, save_tables, shuffled_rows
from synthsieve.checks.membership.table_space import Rows, TableSpace, read_rows
from synthsieve.checks.membership.text_space import TextSpace
from synthsieve.checks.membership.with_holdout import WithHoldout
from synthsieve.checks.membership.without_holdout import RealTable, WithoutHoldout
from synthsieve.checks.real import LEAST_COLUMNS, RealData, holds_table
from synthsieve.checks.tables import Columns
from synthsieve.corpus.batch import Batch
from synthsieve.errors import SieveError
from synthsieve.index.reference import Reference
from synthsieve.index.store import Index
from synthsieve.index.table import column_name
from synthsieve.support.devices import Devices

_OLDER_INDEX = "an index was built without what this test needs; index the reference again"


class MembershipCheck(Check):
    name = "membership"
    Options = MembershipOptions

    @classmethod
    def build_index(cls, reference: Reference, folder: Path, options: Any, devices: Devices) -> dict[str, Any]:
        return {"tables": save_tables(reference, folder)}

    @classmethod
    def upgrade_index(cls, old: Index, reference: Reference, folder: Path) -> dict[str, Any]:
        source, facts = old.part(cls.name)
        if facts["tables"]:  # a copy of an index may have lost an empty folder
            shutil.copytree(source, folder, dirs_exist_ok=True)
        return facts

    def __init__(self, options: MembershipOptions, setup: Setup) -> None:
        self.options = options
        holdout = RealData("[membership] holdout", options.holdout, setup) if options.holdout else None
        if options.train or not setup.indexes:
            self._test = _against_train(RealData("[membership] train", options.train, setup), holdout, options)
        else:
            self._test = _against_reference(setup.indexes, holdout, options)
        self.columns, self.stages = (*naming_columns(options.batch_field), *self._test.columns), {"nearest": "cpu"}

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        if batch.records.is_empty():
            return Observation(groups=pl.Series(dtype=pl.UInt64))
        return self._test.observe(batch, earlier)

    def merge(self, states: Sequence[State]) -> State:
        return self._test.merge(states)

    def conclude(self, state: State) -> Conclusion:
        if state and self.options.required:
            refuse_unmet(self.options.batch_field, state["counts"])
        return self._test.conclude(state)


def _against_train(
    train: RealData, holdout: RealData | None, options: MembershipOptions
) -> WithHoldout | WithoutHoldout:
    """Return the comparison with the records that the policy names."""
    columns = Columns(train.table_columns(options), options.categorical)
    _require_named(columns.names, options, has_holdout=holdout is not None)
    if holdout and columns.names:
        return WithHoldout(
            lambda: TableSpace(read_rows(train, columns), read_rows(holdout, columns), columns, options),
            columns.spellings,
            options,
        )
    if holdout:
        return WithHoldout(partial(TextSpace, train, holdout, options.ignore), (), options)
    if len(columns.names) < LEAST_COLUMNS:
        raise SieveError("[membership] holdout is not set, and only a table can do without; name real records there")
    cells = shuffled_rows(read_rows(train, columns).cells)
    chosen = comparable_columns(cells, columns.names, len(cells)) | bool(options.columns)
    table = RealTable(np.array(columns.names)[chosen].tolist(), len(cells), lambda: cells[:, chosen])
    return WithoutHoldout([table], options)


def _against_reference(
    indexes: Sequence[Index], holdout: RealData | None, options: MembershipOptions
) -> WithHoldout | WithoutHoldout:
    """Return the comparison with the tables that the indexes hold."""
    part = MembershipCheck.name
    tables = list(load_tables(indexes, part, options))
    lacks_part = any(holds_table(index.manifest) and part not in index.manifest["parts"] for index in indexes)
    if options.required and (lacks_part or not tables):
        why = _OLDER_INDEX if lacks_part else "the reference has no table to stand in; name real records there"
        raise SieveError(f"[membership] train is not set, and {why}")
    _require_named([name for table in tables for name in table.names], options, has_holdout=holdout is not None)
    if not holdout:
        gap = None if tables else "the reference's tables have too few measures or categories"
        return WithoutHoldout(tables, options, _OLDER_INDEX if lacks_part else gap)
    if len({tuple(table.names) for table in tables}) != 1:
        raise SieveError("[membership] train is not set, and the reference is not one table; name real records there")
    columns = Columns(tables[0].names, options.categorical)

    def make_space() -> TableSpace:
        cells = np.concatenate([table.load() for table in tables])
        train = Rows("the reference", cells, ids=pl.Series("id", dtype=pl.String).clear(len(cells)))
        return TableSpace(train, read_rows(holdout, columns), columns, options)

    return WithHoldout(make_space, columns.spellings, options)


def _require_named(columns: Sequence[str], options: MembershipOptions, *, has_holdout: bool) -> None:
    """Raise if the policy names columns for attribute disclosure, and that cannot be tested on them."""
    for name in (*options.known, *options.secret):
        if not has_holdout:
            raise SieveError("[membership] known and secret need a holdout; name real records there")
        if column_name(name) not in map(column_name, columns):
            raise SieveError(f"[membership] compares no column {name!r}; check the names in known and secret")
