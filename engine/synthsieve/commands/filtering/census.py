"""The generator and base dataset of each record, read again from the inputs."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from synthsieve.commands.filtering.fates import ACCEPTED
from synthsieve.commands.filtering.scanned import Scanned
from synthsieve.corpus import Corpus
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.workers import map_batches
from synthsieve.provenance.fields import BASE_DATASET, GENERATOR, LICENCES, TIMESTAMP, columns_for
from synthsieve.provenance.kinds import MOST_LISTED, Kinds, counted, first_kinds, kinds_of
from synthsieve.support.devices import allowed_threads
from synthsieve.support.times import parse_times
from synthsieve_kernels.texts import Bytes, Ints

FIELDS = (*GENERATOR, *BASE_DATASET, *LICENCES)


class Stretch(NamedTuple):
    """Some records of one file. Their kinds have the values of FIELDS."""

    file: int
    rows: Ints
    kinds: Kinds
    times: pl.Series


def stretches(scanned: Scanned) -> Iterator[Stretch]:
    columns = tuple(columns_for((*FIELDS, TIMESTAMP), scanned.setting("columns")).values())
    options = replace(scanned.options, fields=columns[:1], columns=columns, scalars=0)

    def read(batch: Batch) -> list[Stretch]:
        if batch.records.is_empty():
            return []
        files, rows = (batch.records[name].to_numpy() for name in ("file", "row"))
        kinds, times = kinds_of(batch, columns[:-1]), parse_times(batch.columns[columns[-1]])
        bounds = [0, *(np.flatnonzero(np.diff(files)) + 1).tolist(), len(files)]
        return [
            Stretch(int(files[part][0]), rows[part], kinds._replace(of_record=kinds.of_record[part]), times[part])
            for part in map(slice, bounds[:-1], bounds[1:])
        ]

    for found in map_batches(Corpus(scanned.files, options), read, allowed_threads()):
        yield from found


def accepted_origins(scanned: Scanned, fates: Sequence[Bytes]) -> dict[str, Any]:
    """Return the generators and base datasets of the accepted records, and when the first and last were generated."""
    tables, period = [counted(FIELDS, [], [])], list[Any]()
    has_origins = any(scanned.summary["origins"].values())  # if the scan saw none, nothing need be read
    for file, rows, kinds, times in stretches(scanned) if has_origins else ():
        accepted = fates[file].take(rows, mode="clip") == ACCEPTED if len(fates[file]) else np.zeros(len(rows), bool)
        numbers, records = np.unique(kinds.of_record[accepted], return_counts=True)
        tables.append(counted(FIELDS, [kinds.names[number] for number in numbers], records))
        tables = [first_kinds(tables)] if len(tables) > 64 else tables
        if len(times := times.filter(accepted).drop_nulls()):
            period = sorted([*period, times.min(), times.max()])
            del period[1:-1]
    listed = first_kinds(tables)
    return {
        "sources": listed.head(MOST_LISTED).to_dicts(),
        "more_sources": len(listed) > MOST_LISTED,
        "generated": [time.date().isoformat() for time in period],
    }
