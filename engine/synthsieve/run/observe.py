"""One batch through every check."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.checks.base import Check, Observation, State
from synthsieve.corpus import Corpus
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.tally import Tally, tally_batch
from synthsieve.results.findings import IN_BATCH, NONE_IN_BATCH, NUMBERED, complete, levels_of, locate
from synthsieve.results.items import ITEM_RECORDS
from synthsieve.run.discretion import quoting_ids
from synthsieve.run.items import item_keys


@dataclass
class Outcome:
    """All that one batch adds to a part: its counts, each check's state, and these tables.

    records: `file`, `row`, `id`, `level`, `generator`, and a column of group keys for each check that has groups.
    findings: those that are written, in the corpus's order.
    held: ITEM_RECORDS, of the records that have tallied findings.
    spill.<check>: the rows that a check spilled.
    """

    tally: Tally
    progress: int
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    states: dict[str, State] = field(default_factory=dict)


def observations(batch: Batch, checks: Sequence[Check]) -> Iterator[tuple[Check, Observation]]:
    """Yield what each check makes of the batch, in order. Each is shown the findings of those before it."""
    earlier = NONE_IN_BATCH
    for check in checks:
        seen = check.observe(batch, earlier)
        yield check, check.actions.observed(seen)
        if check is not checks[-1]:
            for found in seen.found():
                earlier = earlier.vstack(complete(check.name, found, IN_BATCH))


def observe(batch: Batch, checks: Sequence[Check], corpus: Corpus) -> Outcome:
    """Return the outcome of putting one batch of a scan through the checks."""
    started = time.perf_counter()
    outcome = Outcome(tally_batch(batch, corpus.options), batch.progress)
    outcome.tally.seconds["read"] = batch.seconds
    if batch.records.is_empty():
        return outcome

    def end_stage(stage: str) -> None:
        nonlocal started
        now = time.perf_counter()
        outcome.tally.seconds[stage] = now - started
        started = now

    # Made here, so that its time is not counted as the first check's. Only the batch may hold on to it.
    _ = len(batch.folded if any(check.about.needs_index for check in checks) else batch.normalised)
    end_stage("normalise")
    seen_by: dict[str, Observation] = {}
    for check, seen in observations(batch, checks):
        seen_by[check.name] = seen
        end_stage(check.name)

    outcome.tally.cells += sum(seen.cells for seen in seen_by.values())
    outcome.states = {name: seen.state for name, seen in seen_by.items() if seen.state}
    outcome.tables = _tables(batch, seen_by)
    return outcome


def _tables(batch: Batch, seen_by: Mapping[str, Observation]) -> dict[str, pl.DataFrame]:
    """Return the tables that `Outcome` describes, from each check's observation of the batch."""
    tables = {}
    records, levels = batch.records, np.zeros(len(batch.records), np.uint8)
    spills = {name: seen.spill for name, seen in seen_by.items() if seen.spill is not None}
    written = [
        complete(name, seen.findings, IN_BATCH)
        for name, seen in seen_by.items()
        if seen.findings is not None and len(seen.findings)
    ]
    if written:
        findings = locate(pl.concat(written), batch)
        _raise_levels(levels, findings)
        if len(hidden := quoting_ids(batch, findings)):
            records, findings = _without_ids(records, hidden), _without_ids(findings, hidden)
            spills = {name: _without_ids(rows, hidden) for name, rows in spills.items()}
        tables["findings"] = findings.select(NUMBERED.names())
    tables |= {f"spill.{name}": rows for name, rows in spills.items()}

    in_items = []
    for name, seen in seen_by.items():
        if seen.tallied is not None and len(seen.tallied):
            tallied = _with_records(complete(name, seen.tallied, IN_BATCH), batch)
            _raise_levels(levels, tallied)
            items = item_keys(name, seen.tallied["item"])
            places = records.select("file", "row")[tallied["record"]]
            in_items.append(places.hstack(tallied.select("check", "action")).with_columns(items))
    if in_items:
        tables["held"] = pl.concat(in_items).select(ITEM_RECORDS.names())

    generators = [seen.generators for seen in seen_by.values() if seen.generators is not None]
    groups = [seen.groups.alias(name) for name, seen in seen_by.items() if seen.groups is not None]
    tables["records"] = records.hstack([pl.Series("level", levels), *generators, *groups])
    return tables


def _with_records(findings: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Return the findings with `record` filled in for those that name only a string."""
    return findings.with_columns(findings["record"].fill_null(batch.strings["record"].gather(findings["string"])))


def _without_ids(table: pl.DataFrame, hidden: pl.Series) -> pl.DataFrame:
    """Return the table with null in place of these ids, if it has a column `id`."""
    if "id" not in table.columns:
        return table
    return table.with_columns(pl.when(~pl.col("id").is_in(hidden.implode())).then("id"))


def _raise_levels(levels: NDArray[np.uint8], findings: pl.DataFrame) -> None:
    """Raise each record's level to that of its gravest finding."""
    np.maximum.at(levels, findings["record"].to_numpy(), levels_of(findings))
