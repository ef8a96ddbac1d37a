"""The check itself. Its state is two tables of counts:

cells: the `records` of each combination of group names (`g0`, `g1`, ...), `outcome` and `prediction`.
fields: how many batches had each.
"""

from collections.abc import Sequence
from functools import reduce

import numpy as np
import polars as pl

from synthsieve.checks.base import Check, Conclusion, Observation, Setup, State
from synthsieve.checks.fairness.naming import as_answers, as_bins, as_names
from synthsieve.checks.fairness.options import FairnessOptions
from synthsieve.checks.fairness.privacy import hiding_personal_names
from synthsieve.checks.fairness.rates import count_cells
from synthsieve.checks.fairness.verdict import conclude
from synthsieve.checks.real import RealData
from synthsieve.corpus.batch import Batch
from synthsieve.errors import SieveError
from synthsieve.support.values import parse_numbers, stated

MOST_GROUPS, MOST_CELLS, LONGEST_NAME = 1000, 100_000, 200
_MOST_REMEMBERED = 1000


class FairnessCheck(Check):
    name = "fairness"
    Options = FairnessOptions
    needs_text = False

    def __init__(self, options: FairnessOptions, setup: Setup) -> None:
        if not options.group or not options.outcome:
            raise SieveError(
                'the fairness check needs fields; give it group = ["sex"] and outcome = "label" in the [fairness]'
                " section of --policy, or leave it out with --checks"
            )
        self.options = options
        self._groups = {f"g{number}": name for number, name in enumerate(options.group)}
        self._answers = {key: name for key in ("outcome", "prediction") if (name := getattr(options, key))}
        self._fields = self._groups | self._answers
        self._known: dict[tuple[str, str], dict[object, object]] = {}  # a cache, which changes no result
        self.columns = tuple(self._fields.values())
        self._real = RealData("[fairness] real", options.real, setup) if options.real else None

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        return Observation(
            state=self.count(batch.columns, batch.records["row"]),
            groups=pl.Series(np.zeros(len(batch.records), np.uint64)),
            cells=sum(batch.columns[name].count() for name in self.columns),
        )

    def count(self, columns: pl.DataFrame, rows: pl.Series) -> State:
        given = pl.DataFrame({key: _single(columns[name], name) for key, name in self._fields.items()})
        # Few combinations of values are distinct, so they are counted first and read afterwards.
        seen = given.with_columns(row=rows).group_by(list(self._fields)).agg(pl.col("row").min(), records=pl.len())
        read = {key: self._read(seen, key) for key in self._fields}
        cells = pl.DataFrame({**read, "records": seen["records"].cast(pl.Int64)})
        present = pl.DataFrame({column.name: [int(column.dtype != pl.Null)] for column in given})
        return {"cells": self._within_limits(cells), "fields": present}

    def merge(self, states: Sequence[State]) -> State:
        cells, fields = (pl.concat(state[name] for state in states) for name in ("cells", "fields"))
        return {"cells": self._within_limits(cells.group_by(list(self._fields)).sum()), "fields": fields.sum()}

    def conclude(self, state: State) -> Conclusion:
        if not state:
            reason = "there are no records to judge"
            return Conclusion({"records": 0, "reasons": [reason], "attributes": {}}, group_actions={0: "review"})
        cells = self._counted(state, list(self._fields))
        # Results name only groups that the corpus has, so the real data's go by the same names.
        hiding = hiding_personal_names(cells, self.options)
        real = self._real_counts(self._real).with_columns(hiding) if self._real else None
        return conclude(cells.with_columns(hiding), real, self.options)

    def _counted(self, state: State, needed: Sequence[str]) -> pl.DataFrame:
        """Return the counts for each combination of groups. Raise if no record has one of the needed fields."""
        for key in needed:
            if not state["fields"][key].item():
                role, name = key if key in self._answers else "group", self._fields[key]
                raise SieveError(f"fairness: no record has the {role} field {name!r}; check its name in the policy")
        return count_cells(state["cells"], list(self._groups))

    def _real_counts(self, real: RealData) -> pl.DataFrame:
        """Return the counts of all the real records. They need no prediction."""
        states = real.read(lambda batch: self.count(batch.columns, batch.records["row"]), self.columns)
        try:
            return self._counted(reduce(lambda *two: self.merge(two), states), [*self._groups, "outcome"])
        except SieveError as error:
            raise SieveError(str(error).replace("fairness:", f"{real.key}:", 1)) from None

    def _read(self, seen: pl.DataFrame, key: str) -> pl.Series:
        """Return one column as groups or as answers. Values are remembered, since most batches hold the same few."""
        read, column = self._group if key in self._groups else self._answer, seen[key]
        if len(column) > _MOST_REMEMBERED or not (column.dtype.is_integer() or column.dtype in (pl.String, pl.Boolean)):
            return read(seen, key)
        values, known = column.to_list(), self._known.setdefault((key, str(column.dtype)), {})
        if known.keys() >= set(values):
            return pl.Series([known[value] for value in values], dtype=pl.String if key in self._groups else pl.Boolean)
        readings = read(seen, key)
        if len(known) < _MOST_REMEMBERED:
            known.update(zip(values, readings.to_list(), strict=True))
        return readings

    def _group(self, seen: pl.DataFrame, key: str) -> pl.Series:
        field = self._fields[key]
        if edges := self.options.bins.get(field):
            numbers = parse_numbers(seen[key])
            wrong = seen.filter(numbers.is_null())
            _refuse(wrong, stated(wrong[key]).is_not_null(), field, "has bins but is no number; mend it")
            return as_bins(numbers, edges)
        names = as_names(seen[key])
        advice = f"is over {LONGEST_NAME} characters; name a field of categories in group"
        _refuse(seen, names.str.len_chars() > LONGEST_NAME, field, advice)
        return names

    def _answer(self, seen: pl.DataFrame, key: str) -> pl.Series:
        answers = as_answers(seen[key], self.options.positives)
        if answers.has_nulls() and not self.options.positives:
            advice = "is not 1 or 0, true or false, yes or no; give the favourable value as positive in [fairness]"
            _refuse(seen, answers.is_null() & stated(seen[key]).is_not_null(), self._fields[key], advice)
        return answers

    def _within_limits(self, cells: pl.DataFrame) -> pl.DataFrame:
        for key, name in self._groups.items():
            if len(cells) > MOST_GROUPS and cells[key].n_unique() > MOST_GROUPS:
                raise SieveError(
                    f"fairness: the group field {name!r} has over {MOST_GROUPS:,} distinct values;"
                    " give it bins if it is a number, or name a field of categories"
                )
        if len(cells) > MOST_CELLS and cells.n_unique(list(self._groups)) > MOST_CELLS:
            raise SieveError(f"fairness: the groups meet in over {MOST_CELLS:,} combinations; name fewer group fields")
        return cells


def _single(column: pl.Series, field: str) -> pl.Series:
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        raise SieveError(f"fairness: {field!r} holds lists, objects or bytes; name a field of single values, as in a.b")
    return column


def _refuse(seen: pl.DataFrame, wrong: pl.Series, field: str, cause: str) -> None:
    if wrong.any():
        raise SieveError(f"fairness: {field!r} in row {seen['row'].filter(wrong).sort()[0]} {cause}")
