"""A batch's other readings as checks take them, and the way back from findings in those to the stored strings."""

import numpy as np
import polars as pl

from synthsieve.checks.overlap import overlap
from synthsieve.corpus.batch import Batch
from synthsieve.support.columns import Flags, ints

_MOSTLY = 0.85  # of a span; a finding that others cover this far says nothing new


def other_readings(batch: Batch) -> Batch:
    """Return a batch with a string for each reading of a disguised stretch. Ask through `batch.derived`."""
    readings = batch.disguises.readings
    return batch.with_strings(batch.strings[readings.of_text], readings.texts)


def undisguised(batch: Batch) -> Batch:
    """Return the batch with escapes and odd spelling undone in place. Offsets stay as they are."""
    texts = batch.disguises.undone()
    return batch if texts is batch.raw else batch.with_strings(batch.strings, texts)


def in_stored_strings(findings: pl.DataFrame, batch: Batch) -> pl.DataFrame:
    """Return findings in `other_readings` as findings in the batch.

    Those in which nothing was disguised are left out. The stored string has them too, and knows what stands around.
    """
    spans = batch.disguises.stored_spans(*(ints(findings[name]) for name in ("string", "start", "end")))
    return findings.with_columns(string=spans.text, start=spans.start, end=spans.end).filter(spans.disguised)


def joined(stored: pl.DataFrame, read: pl.DataFrame) -> pl.DataFrame:
    """Return the findings of both readings, each passage once: as stored, unless the other reading has more of it."""
    read = read.filter(~_covered_by_their_kind(read, stored))
    return pl.concat((stored.filter(~_covered_by_their_kind(stored, read)), read))


def _covered_by_their_kind(findings: pl.DataFrame, others: pl.DataFrame) -> Flags:
    covered = np.zeros(len(findings), np.bool_)
    lengths = ints(findings["end"]) - ints(findings["start"])
    for (kind,), alike in others.partition_by("kind", as_dict=True).items():
        covered |= (findings["kind"] == kind).to_numpy() & (overlap(findings, alike) >= _MOSTLY * lengths)
    return covered
