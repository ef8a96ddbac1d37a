"""The check itself. Its state is the ledger's and, with a registry, the table `generators`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from synthsieve.checks.base import Action, Check, Conclusion, Observation, Setup, State
from synthsieve.checks.provenance.ledger import Cause, Ledger, records_by_cause
from synthsieve.checks.provenance.standing import Standing
from synthsieve.corpus.batch import Batch
from synthsieve.provenance.fields import (
    EXPECTED,
    GENERATOR,
    MISSING,
    REQUIRED,
    TIMESTAMP,
    columns_for,
    faults,
    known_name,
)
from synthsieve.provenance.kinds import FEW, MOST_LISTED, coded_column, counted, first_kinds, kinds_of
from synthsieve.provenance.registry import Registry
from synthsieve.support.columns import ints
from synthsieve.support.times import read_date
from synthsieve_kernels.texts import Ints

_NUMBER = "generation_number"
_NO_PROVENANCE = Cause(
    "missing",
    "reject",
    None,
    f"has none of {', '.join(REQUIRED)}; add them with `synthsieve stamp`, or name their columns in the policy",
)


@dataclass(frozen=True)
class ProvenanceOptions:
    require: tuple[str, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    registry: Path | None = None
    max_generation: int = 3
    max_listed: int = 10_000
    as_of: Any = None

    def __post_init__(self) -> None:
        columns_for(map(known_name, self.require), self.columns)
        if self.as_of is not None:
            read_date(self.as_of, "as_of")
        if self.max_generation < 1 or self.max_listed < 1:
            raise ValueError("max_generation and max_listed must be 1 or more")


class ProvenanceCheck(Check):
    name = "provenance"
    Options = ProvenanceOptions

    def __init__(self, options: ProvenanceOptions, setup: Setup) -> None:
        self._required = tuple(dict.fromkeys((*REQUIRED, *map(known_name, options.require))))
        self._columns = columns_for((*self._required, *EXPECTED, _NUMBER), options.columns)
        self.columns = tuple(self._columns.values())
        registry = None if options.registry is None else Registry(options.registry)
        self._standing = Standing(registry, options.max_generation, self._columns[GENERATOR[1]])
        self._ledger = Ledger(options.max_listed)
        self._today = datetime.now(UTC).date() if options.as_of is None else read_date(options.as_of, "as_of")

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        if batch.records.is_empty():
            return Observation()
        faulty, state = self._faulty_fields(batch), {}
        if self._standing.registry or batch.columns[self._columns[_NUMBER]].null_count() < len(batch.records):
            columns = [self._columns[name] for name in (*GENERATOR, _NUMBER)]
            kinds = kinds_of(batch, columns)
            faulty |= records_by_cause(kinds, [self._standing.causes(*names) for names in kinds.names])
            state["generators"] = counted(GENERATOR, kinds.names, kinds.records)
        return self._ledger.observe(batch, faulty, state if self._standing.registry else {})

    def merge(self, states: Sequence[State]) -> State:
        tables = [state["generators"] for state in states if "generators" in state]
        return {**self._ledger.merge(states), **({"generators": first_kinds(tables)} if tables else {})}

    def conclude(self, state: State) -> Conclusion:
        registry = self._standing.registry
        figures: dict[str, Any] = {"required": list(self._required), "registry_sha256": registry and registry.sha256}
        if "generators" in state:
            listed = first_kinds([state["generators"]]).drop_nulls().head(MOST_LISTED).iter_rows(named=True)
            figures["generators"] = [row | self._standing.facts(*(row[name] for name in GENERATOR)) for row in listed]
        return self._ledger.conclude(state, figures)

    def _faulty_fields(self, batch: Batch) -> dict[Cause, Ints]:
        found = {
            (name, cause): records
            for name, column in self._columns.items()
            for cause, records in _faults(batch, name, column, self._today).items()
            if name in self._required or name in EXPECTED or cause != MISSING
        }
        if not found:
            return {}
        missing = np.concatenate([found.get((name, MISSING), np.zeros(0, np.int64)) for name in REQUIRED])
        bare = np.bincount(missing, minlength=len(batch.records)) == len(REQUIRED)
        faulty = {_NO_PROVENANCE: np.flatnonzero(bare)}
        for (name, cause), records in found.items():
            action: Action = "reject" if name in self._required else "review"
            kind, column = "missing" if cause == MISSING else "invalid", self._columns[name]
            faulty[Cause(kind, action, column, f"{name} {cause}")] = records[~bare[records]]
        return {cause: records for cause, records in faulty.items() if len(records)}


def _faults(batch: Batch, name: str, column: str, today: date) -> dict[str, Ints]:
    """Return the records of each cause.

    Most fields have a few values, the same in every batch, and each is judged once.
    """
    values = batch.columns[column]
    if values.null_count() == len(values):
        return {MISSING: np.arange(len(values))}
    texts = () if name in (TIMESTAMP, "seed") else coded_column(batch, column).texts
    if 0 < len(texts) <= FEW and all(_is_valid(name, text) for text in texts):
        return {}
    if (found := faults(name, values, today)).is_empty():
        return {}
    return {cause: ints(rows["record"]) for (cause,), rows in found.partition_by("cause", as_dict=True).items()}


@lru_cache(maxsize=4096)
def _is_valid(name: str, text: str | None) -> bool:
    return faults(name, pl.Series([text], dtype=pl.String)).is_empty()
