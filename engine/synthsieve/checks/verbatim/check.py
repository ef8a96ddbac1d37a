"""Seeds vote for candidates, candidates grow into windows, and the exact ratio judges the windows."""

from pathlib import Path
from typing import Any

import polars as pl

from synthsieve.checks.base import Check, Conclusion, Observation, Setup, State
from synthsieve.checks.verbatim.options import VerbatimOptions
from synthsieve.corpus.batch import Batch
from synthsieve.devices import Devices
from synthsieve.index.lexical import load_seeds, save_seeds
from synthsieve.index.reference import Reference
from synthsieve_kernels.copies.extend import WINDOW, find_windows
from synthsieve_kernels.copies.votes import find_candidates

_COUNTS = ("candidates", "windows", "allowed_matches", "allowed_bytes")


class VerbatimCheck(Check):
    name = "verbatim"
    Options = VerbatimOptions
    needs_index = True

    @classmethod
    def build_index(cls, reference: Reference, folder: Path, options: Any, devices: Devices) -> dict[str, Any]:
        return save_seeds(reference, folder)

    def __init__(self, options: VerbatimOptions, setup: Setup) -> None:
        assert setup.index and setup.copies
        self._index, self._judge, self._rule = setup.index, setup.copies, options.rule
        self._table, self._holders = load_seeds(setup.index.part(self.name)[0])
        self.stages = {"seeds": "cpu", "verification": "cpu"}

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        candidates = find_candidates(batch.normalised, self._table)
        windows = find_windows(
            batch.normalised, self._index.reference.normalised, self._index.sizes, candidates, self._rule
        ).reshape(-1, WINDOW)
        findings, *allowed = self._judge.judge_windows(batch, windows, self._holders)
        counts = pl.DataFrame(dict(zip(_COUNTS, (len(candidates), len(windows), *allowed), strict=True)))
        return Observation(findings, {"counts": counts})

    def conclude(self, state: State) -> Conclusion:
        return Conclusion(state["counts"].row(0, named=True) if state else dict.fromkeys(_COUNTS, 0))
