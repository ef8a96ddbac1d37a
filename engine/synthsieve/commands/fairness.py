"""The check on records in memory, without a run around it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from synthsieve.checks.base import Setup
from synthsieve.checks.fairness.check import FairnessCheck
from synthsieve.checks.fairness.options import FairnessOptions
from synthsieve.checks.policy import load_section
from synthsieve.corpus import Corpus, ReadOptions, Source, open_corpus
from synthsieve.corpus.inputs.sources import Inputs, named_paths, settled
from synthsieve.corpus.workers import map_batches
from synthsieve.errors import SieveError, UsageError
from synthsieve.run.discretion import Discretion
from synthsieve.run.real_records import RealReader
from synthsieve.support.devices import Devices


def audit_fairness(frame: Source, **options: Any) -> dict[str, Any]:
    """Return what a scan gives as `checks.fairness`. `options` are the keys of the policy's `[fairness]` section."""
    if named_paths(frame) is not None:
        raise UsageError(f"audit_fairness takes a table or records, not {type(frame).__name__}; give files to scan")
    section = load_section(None, "fairness", FairnessOptions, {**options, "real": None})
    if (real := options.get("real")) is not None:
        found = settled(real)
        section = replace(section, real=(found,) if isinstance(found, Inputs) else found)  # type: ignore[arg-type]
    open_real = partial(RealReader, reading=ReadOptions(), threads=1)
    check = FairnessCheck(section, Setup(None, Devices(), open_real=open_real))
    corpus = open_corpus(frame, ReadOptions(columns=check.columns, columns_only=True))
    tables = list(_named_columns(corpus))
    if missing := [name for name in check.columns if not any(name in table.columns for table in tables)]:
        raise SieveError(f"fairness: the frame has no column {missing[0]!r}; check the name")
    states, first_row = [], 0
    for table in filter(len, tables):
        absent = {name: pl.lit(None) for name in check.columns if name not in table.columns}
        rows = pl.int_range(first_row, first_row + len(table), eager=True)
        states.append(check.count(table.with_columns(**absent), rows))
        first_row += len(table)
    conclusion = check.conclude(check.merge(states) if len(states) > 1 else next(iter(states), {}))
    return {
        "verdict": conclusion.group_actions.get(0, "pass"),
        **Discretion().figures(conclusion.figures, check.columns),
    }


def _named_columns(corpus: Corpus) -> Iterator[pl.DataFrame]:
    """Give the rows in parts, each with those of the wanted columns that it has. A frame's text is not read."""
    for file in corpus.files:
        if isinstance(file.held, pl.DataFrame | pl.LazyFrame):
            names = file.held.collect_schema().names()
            wanted = [pl.nth(names.index(name)) for name in corpus.options.columns if name in names]
            yield file.held.lazy().select(wanted).collect()
            continue
        for batch in map_batches(replace(corpus, files=[file]), lambda batch: batch, threads=1):
            for lost in batch.unreadable:
                raise SieveError(lost.refusal)
            if present := [column for column in batch.columns if column.dtype != pl.Null]:
                yield pl.DataFrame(present)
