"""Findings made after the last batch. There may be one for every record, so they are sorted on disk.

They are written in sorted sequences, which are merged as the records go by. A record's *place* is its file and row as
one number. Polars' streaming sort would be shorter, but on 4 million findings it took nearly four times the memory.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from synthsieve.corpus.batch import places
from synthsieve.results.findings import NUMBERED, complete
from synthsieve.run.parts import Streams

HELD_ROWS = 1 << 18
_SLICES = 32  # of HELD_ROWS: one slice of each sequence is in memory while they are merged


class _Sequence:
    """Findings in order of place, of which one slice is in memory."""

    def __init__(self, slices: Iterator[pl.DataFrame]) -> None:
        self._slices, self._head = slices, next(slices, None)

    def take(self, last: int) -> Iterator[pl.DataFrame]:
        """Yield the findings up to that place which were not taken before."""
        while self._head is not None:
            count = int(np.searchsorted(places(self._head), last, "right"))
            yield self._head[:count]
            if count < len(self._head):
                self._head = self._head[count:]
                return
            self._head = next(self._slices, None)


class LateFindings:
    """Add them all, then take them for the records in order. Those about no record come last."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._stored = folder, list[Streams]()
        self._held, self._held_rows = list[pl.DataFrame](), 0
        self._general = [NUMBERED.to_frame()]
        self._last = 0  # the last place in the latest sequence
        self._sequences: list[_Sequence] | None = None

    def add(self, check: str, findings: pl.DataFrame | None) -> None:
        if findings is None or findings.is_empty():
            return
        findings = complete(check, findings, NUMBERED)
        placed = findings["file"].is_not_null() & findings["row"].is_not_null()
        if not placed.all():
            self._general.append(findings.filter(~placed))
            findings = findings.filter(placed)
        self._held.append(findings)
        self._held_rows += len(findings)
        if self._held_rows >= HELD_ROWS:
            self._store(self._sorted_held())

    def take_for(self, records: pl.DataFrame) -> pl.DataFrame:
        """Return the findings up to the last of these records, with the records' ids."""
        findings = self._take(int(places(records[-1:])[0]))
        if findings.is_empty():
            return findings
        ids = records.select("file", "row", "id")
        return findings.drop("id").join(ids, ["file", "row"], "left", maintain_order="left").select(NUMBERED.names())

    def take_rest(self) -> pl.DataFrame:
        """Return all the findings that were not taken yet."""
        return _in_order(pl.concat([self._take(np.iinfo(np.int64).max), *self._general]))

    def _sorted_held(self) -> pl.DataFrame:
        held = pl.concat([NUMBERED.to_frame(), *self._held])
        self._held, self._held_rows = [], 0
        return held.sort("file", "row")

    def _store(self, findings: pl.DataFrame) -> None:
        """Write sorted findings to disk. They extend the latest sequence if they all come after it."""
        first, last = places(findings[[0, -1]]).tolist()
        if not self._stored or first < self._last:
            if self._stored:
                self._stored[-1].close()
            self._stored.append(Streams(self._folder / str(len(self._stored))))
        self._last = last
        for rows in findings.iter_slices(max(HELD_ROWS // _SLICES, 1)):
            self._stored[-1].append("findings", rows)

    def _take(self, last: int) -> pl.DataFrame:
        if self._sequences is None:
            for stored in self._stored:
                stored.close()
            self._sequences = [_Sequence(stored.read("findings")) for stored in self._stored]
            if self._held_rows:
                self._sequences.append(_Sequence(iter([self._sorted_held()])))
        taken = [findings for sequence in self._sequences for findings in sequence.take(last)]
        return _in_order(pl.concat([NUMBERED.to_frame(), *taken]))


def _in_order(findings: pl.DataFrame) -> pl.DataFrame:
    """Return the findings sorted by all their columns, so that it does not matter how they arrived."""
    if len(findings) < 2 or (findings["row"].null_count() == 0 and (np.diff(places(findings)) > 0).all()):
        return findings
    return findings.sort("file", "row", pl.exclude("file", "row"), nulls_last=True)
