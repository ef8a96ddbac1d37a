"""One batch through every check."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.checks.base import Check, Observation, State
from synthsieve.corpus import Corpus
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.tally import Tally, tally_batch
from synthsieve.results.findings import IN_BATCH, LEVELS, NONE_IN_BATCH, NUMBERED, complete, levels_of, locate
from synthsieve.run.discretion import without_quoting_ids
from synthsieve.run.items import item_keys


@dataclass
class Outcome:
    """tables: `records` (`file`, `row`, `id`, `level`, `generator`, and a column of groups per check), `findings`,
    `held` (the review items of tallied findings) and `spill.<check>`.
    """

    tally: Tally
    progress: int
    tables: dict[str, pl.DataFrame] = field(default_factory=dict)
    states: dict[str, State] = field(default_factory=dict)


def observations(batch: Batch, checks: Sequence[Check]) -> Iterator[tuple[Check, Observation]]:
    """Give what each check makes of the batch, in order. Each is shown the findings of those before it."""
    earlier = NONE_IN_BATCH
    for check in checks:
        seen = check.observe(batch, earlier)
        yield check, seen
        for found in (seen.findings, seen.tallied):
            if found is not None and len(found) and check is not checks[-1]:
                earlier = earlier.vstack(complete(check.name, found, IN_BATCH))


def observe(batch: Batch, checks: Sequence[Check], corpus: Corpus) -> Outcome:
    started = time.perf_counter()
    outcome = Outcome(tally_batch(batch, corpus.options), batch.progress)
    if batch.records.is_empty():
        return outcome

    def finish(stage: str) -> None:
        nonlocal started
        now = time.perf_counter()
        outcome.tally.seconds[stage], started = now - started, now

    _ = batch.normalised
    finish("normalise")
    records, written, groups = batch.records, NONE_IN_BATCH, {}
    held, generators = [], []
    levels = np.zeros(len(batch.records), np.uint8)
    for check, seen in observations(batch, checks):
        if seen.findings is not None and len(seen.findings):
            written = written.vstack(complete(check.name, seen.findings, IN_BATCH))
        if seen.tallied is not None and len(seen.tallied):
            tallied = complete(check.name, seen.tallied, IN_BATCH)
            owners = tallied["record"].fill_null(batch.strings["record"].gather(tallied["string"]))
            _raise_levels(levels, tallied.with_columns(owners))
            if "item" in seen.tallied.columns and (named := seen.tallied["item"].is_not_null()).any():
                items = item_keys(check.name, seen.tallied["item"].filter(named))
                held.append(pl.DataFrame([owners.filter(named), items]))
        outcome.tally.cells += seen.cells
        if seen.state:
            outcome.states[check.name] = seen.state
        if seen.groups is not None:
            groups[check.name] = seen.groups
        if seen.generators is not None:
            generators = [seen.generators]
        if seen.spill is not None:
            outcome.tables[f"spill.{check.name}"] = seen.spill
        finish(check.name)

    if len(written):
        written = locate(written, batch)
        _raise_levels(levels, written)
        records = without_quoting_ids(batch, written)
        outcome.tables["findings"] = written.with_columns(records["id"][written["record"]]).select(NUMBERED.names())
    if held:
        owners, items = pl.concat(held)
        places = batch.records.select("file", "row")[owners].with_columns(items)
        outcome.tables["held"] = places.filter(levels[owners.to_numpy()] == LEVELS["review"])
    outcome.tables["records"] = records.hstack(
        [pl.Series("level", levels), *generators, *(keys.alias(name) for name, keys in groups.items())]
    )
    return outcome


def _raise_levels(levels: NDArray[np.uint8], findings: pl.DataFrame) -> None:
    np.maximum.at(levels, findings["record"].to_numpy(), levels_of(findings))
