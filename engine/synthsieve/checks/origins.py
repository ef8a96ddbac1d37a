"""Which generators, base datasets and seeds a corpus names. It is gathered as a check is, but judges nothing."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import polars as pl

from synthsieve.checks.base import Check, Conclusion, Observation, State
from synthsieve.checks.policy import Policy
from synthsieve.corpus.batch import Batch
from synthsieve.provenance.fields import BASE_DATASET, GENERATOR, columns_for
from synthsieve.provenance.kinds import MOST_LISTED, counted, first_kinds, kinds_of
from synthsieve.support.values import stated

_TABLES = {"generators": GENERATOR, "base_datasets": BASE_DATASET, "seeds": ("seed",)}


class Origins(Check):
    name = "origins"
    needs_text = False
    gives_verdict = False

    def __init__(self, mapped: Mapping[str, str] | None = None) -> None:
        """`mapped` gives the column of a field that goes by another name, as `[provenance] columns` does."""
        self._columns = columns_for(chain(*_TABLES.values()), mapped)
        self._mapped = dict(mapped or {})
        self.columns = tuple(self._columns.values())

    @classmethod
    def under(cls, policy: Policy) -> "Origins":
        """Return the gatherer for a scan. It follows `[provenance] columns` whether or not that check runs."""
        section = policy.sections.get("provenance")
        return cls(section.columns if section else None)

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        state = {}
        for table, fields in _TABLES.items():
            columns = [self._columns[field] for field in fields]
            if (first := batch.columns[columns[0]]).null_count() == len(first):
                continue
            if table == "seeds":
                state[table] = _seeds(first)
            else:
                kinds = kinds_of(batch, columns)
                state[table] = counted(fields, kinds.names, kinds.records)
        return Observation(state=state, generators=self._generators(batch))

    def _generators(self, batch: Batch) -> pl.Series:
        """Return each record's generator, as `id@version`."""
        kinds = kinds_of(batch, [self._columns[field] for field in GENERATOR])
        names = [model and "@".join(filter(None, (model, version))) for model, version in kinds.names]
        return pl.Series("generator", names, pl.String).gather(kinds.of_record)

    def merge(self, states: Sequence[State]) -> State:
        present = {table: [state[table] for state in states if table in state] for table in _TABLES}
        return {table: first_kinds(parts) for table, parts in present.items() if parts}

    def conclude(self, state: State) -> Conclusion:
        """Return, as figures, the summary's `origins`."""
        named = {table: kinds.drop_nulls(kinds.columns[0]) for table, kinds in self.merge([state]).items()}
        if "seeds" in named:
            named["seeds"] = named["seeds"].cast({"seed": pl.String})  # JSON readers round long numbers
        figures: dict[str, Any] = {
            name: named[name][:MOST_LISTED].to_dicts() if name in named else [] for name in _TABLES
        }
        figures["with_more"] = [table for table, kinds in named.items() if len(kinds) > MOST_LISTED]
        return Conclusion(figures | {"columns": self._mapped})


def _seeds(column: pl.Series) -> pl.DataFrame:
    """Return the counts of whole numbers only: in some corpora `seed` is the text that a record grew from."""
    if not column.dtype.is_integer():
        column = stated(column).str.extract(r"^([+-]?\d{1,38})(?:\.0)?$").cast(pl.Int128, strict=False)
    counts = column.alias("seed").drop_nulls().sort().rle().head(MOST_LISTED + 1).struct
    return pl.DataFrame({"seed": counts["value"].cast(pl.Decimal(38, 0)), "records": counts["len"].cast(pl.Int64)})
