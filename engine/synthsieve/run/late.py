"""Findings made after the last batch. There may be one for every record, so they are sorted on disk.

They are written in sorted runs, and the runs are merged as the records go by.
"""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl

from synthsieve.corpus.batch import places
from synthsieve.results.findings import NUMBERED, complete
from synthsieve.run.parts import Streams

HELD_ROWS = 1 << 18
_PIECES = 32  # of a run: one of each is in memory while they are merged


class _Run:
    def __init__(self, pieces: Iterator[pl.DataFrame]) -> None:
        self._pieces, self._head = pieces, next(pieces, None)

    def take(self, last: int) -> Iterator[pl.DataFrame]:
        """The findings up to that place."""
        while self._head is not None:
            count = int(np.searchsorted(places(self._head), last, "right"))
            yield self._head[:count]
            if count < len(self._head):
                self._head = self._head[count:]
                return
            self._head = next(self._pieces, None)


class LateFindings:
    """Add them all, then take them for the records in order. Those about no record come last."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._stored = folder, list[Streams]()
        self._held, self._held_rows = list[pl.DataFrame](), 0
        self._general = [NUMBERED.to_frame()]
        self._last = 0  # place, in the latest run
        self._runs: list[_Run] | None = None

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
        """The findings up to the last of these records, with the records' ids."""
        findings = self._take(int(places(records[-1:])[0]))
        if findings.is_empty():
            return findings
        ids = records.select("file", "row", "id")
        return findings.drop("id").join(ids, ["file", "row"], "left", maintain_order="left").select(NUMBERED.names())

    def take_rest(self) -> pl.DataFrame:
        return _in_order(pl.concat([self._take(np.iinfo(np.int64).max), *self._general]))

    def _sorted_held(self) -> pl.DataFrame:
        held = pl.concat([NUMBERED.to_frame(), *self._held])
        self._held, self._held_rows = [], 0
        return held.sort("file", "row")

    def _store(self, findings: pl.DataFrame) -> None:
        """Findings that arrive in order make a single run."""
        first, last = places(findings[[0, -1]]).tolist()
        if not self._stored or first < self._last:
            if self._stored:
                self._stored[-1].close()
            self._stored.append(Streams(self._folder / str(len(self._stored))))
        self._last = last
        for piece in findings.iter_slices(max(HELD_ROWS // _PIECES, 1)):
            self._stored[-1].append("findings", piece)

    def _take(self, last: int) -> pl.DataFrame:
        if self._runs is None:
            for stored in self._stored:
                stored.close()
            self._runs = [_Run(stored.read("findings")) for stored in self._stored]
            if self._held_rows:
                self._runs.append(_Run(iter([self._sorted_held()])))
        return _in_order(pl.concat(chain([NUMBERED.to_frame()], *(run.take(last) for run in self._runs))))


def _in_order(findings: pl.DataFrame) -> pl.DataFrame:
    """By all their columns, so that it does not matter how they arrived."""
    if len(findings) < 2 or (findings["row"].null_count() == 0 and (np.diff(places(findings)) > 0).all()):
        return findings
    return findings.sort("file", "row", pl.exclude("file", "row"), nulls_last=True)
