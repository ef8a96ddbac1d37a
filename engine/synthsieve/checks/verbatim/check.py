"""Seeds vote for candidates, candidates grow into windows, and the exact ratio judges the windows."""

from collections.abc import Callable
from itertools import cycle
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
from synthsieve_kernels.copies.table import SeedTable
from synthsieve_kernels.copies.votes import find_candidates
from synthsieve_kernels.texts import Ints, Texts

_COUNTS = ("candidates", "windows", "allowed_matches", "allowed_bytes")

# Stored bytes per thread from which the GPU repays its start-up, and from which it does if another check starts it.
_GPU_BYTES, _GPU_BYTES_ONCE_STARTED = 128 << 20, 32 << 20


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
        table, self._holders = load_seeds(setup.index.part(self.name)[0])
        least = _GPU_BYTES_ONCE_STARTED if "paraphrase" in setup.checks else _GPU_BYTES
        gpus = setup.devices.gpus(worthwhile=setup.devices.input_bytes > least * setup.devices.threads)
        self._find_candidates = _on_gpus(gpus, table) if gpus else lambda texts: find_candidates(texts, table)
        self.stages = {"seeds": ", ".join(gpus) or "cpu", "verification": "cpu"}

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        candidates = self._find_candidates(batch.normalised)
        windows = find_windows(
            batch.normalised, self._index.reference.normalised, self._index.sizes, candidates, self._rule
        ).reshape(-1, WINDOW)
        findings, *allowed = self._judge.judge_windows(batch, windows, self._holders)
        counts = pl.DataFrame(dict(zip(_COUNTS, (len(candidates), len(windows), *allowed), strict=True)))
        return Observation(findings, {"counts": counts})

    def conclude(self, state: State) -> Conclusion:
        return Conclusion(state["counts"].row(0, named=True) if state else dict.fromkeys(_COUNTS, 0))


def _on_gpus(gpus: list[str], table: SeedTable) -> Callable[[Texts], Ints]:
    from synthsieve_kernels.gpu.candidates import CandidateFinder
    from synthsieve_kernels.gpu.worker import worker_for

    finders = cycle([CandidateFinder(table, worker_for(gpu)) for gpu in gpus])
    return lambda texts: next(finders)(texts)
