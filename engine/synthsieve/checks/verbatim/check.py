"""Seeds vote for candidates, candidates grow into windows, and the exact ratio judges the windows.

Split copies, table rows and identifiers follow, each only where the batch and the reference can have any.
"""

from collections.abc import Callable, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import polars as pl

from synthsieve.checks.base import Check, Conclusion, Observation, Setup, State
from synthsieve.checks.verbatim.identifiers import IdentifierFinder, in_context
from synthsieve.checks.verbatim.options import VerbatimOptions
from synthsieve.checks.verbatim.rows import find_rows
from synthsieve.checks.verbatim.shared import copy_judge
from synthsieve.checks.verbatim.splits import find_splits
from synthsieve.checks.verbatim.templates import merge_states, tally_templates, template_findings
from synthsieve.corpus.batch import Batch
from synthsieve.index.identifiers import Identifiers, listed_terms
from synthsieve.index.lexical import load_identifiers, load_seeds, load_tables, save_records, save_seeds
from synthsieve.index.reference import Reference
from synthsieve.index.shapes import LEAST_BYTES
from synthsieve.privacy.labels import SPANS
from synthsieve.support.devices import Devices
from synthsieve_kernels.copies.extend import find_windows
from synthsieve_kernels.copies.rule import WINDOW
from synthsieve_kernels.copies.table import SeedTable
from synthsieve_kernels.copies.votes import find_candidates
from synthsieve_kernels.texts import Ints, Texts

_COUNTS = ("candidates", "windows", "allowed_matches", "allowed_bytes")

# Stored bytes per thread from which the GPU repays its start-up, and from which it does if another check starts it.
_GPU_BYTES, _GPU_BYTES_ONCE_STARTED = 128 << 20, 32 << 20


class VerbatimCheck(Check):
    name = "verbatim"
    Options = VerbatimOptions

    @classmethod
    def build_index(cls, reference: Reference, folder: Path, options: Any, devices: Devices) -> dict[str, Any]:
        return save_seeds(reference, folder) | save_records(reference, folder, options.min_reference)

    def __init__(self, options: VerbatimOptions, setup: Setup) -> None:
        assert setup.index
        self._index, self._judge, self._rule = setup.index, setup.derived(copy_judge), options.rule
        folder, part = setup.index.part(self.name)
        table, self._holders = load_seeds(folder)
        self._seeds = table
        lists = load_identifiers(folder, part)
        lists += [] if setup.terms is None else [Identifiers.build(listed_terms(setup.terms))]
        self._identifiers = IdentifierFinder(lists, self._judge) if lists else None
        self._tables = load_tables(folder, part)
        self.scalars = self._identifiers.digits if self._identifiers else LEAST_BYTES if self._tables else 0
        least = _GPU_BYTES_ONCE_STARTED if "paraphrase" in setup.checks else _GPU_BYTES
        gpus = setup.devices.gpus(worthwhile=setup.devices.input_bytes > least * setup.devices.threads)
        self._find_candidates = _on_gpus(gpus, table) if gpus else lambda texts: find_candidates(texts, table)
        self.stages = {"seeds": ", ".join(gpus) or "cpu", "verification": "cpu"}

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        candidates = self._find_candidates(batch.normalised)
        windows = self._windows(batch, candidates)
        copies, *allowed = self._judge.judge_windows(batch, windows, self._holders)
        counts = pl.DataFrame(dict(zip(_COUNTS, (len(candidates), len(windows), *allowed), strict=True)))
        found, compared = [copies], None
        splits = find_splits(batch, candidates, self._index.reference.normalised, copies, self._copies_in)
        found += [] if splits is None else [splits]
        if self._tables:
            rows, compared = find_rows(batch, self._tables)
            found += [] if rows is None else [rows]
        if self._identifiers:
            found += [in_context(frame, batch, copies, compared) for frame in self._identifiers.find(batch)]
        found = [frame for frame in found if len(frame)] or [copies]
        findings = pl.concat(found, how="diagonal_relaxed") if len(found) > 1 else found[0]
        cells = 0 if compared is None else int(compared.sum())
        seen = Observation(findings, {"counts": counts}, cells=cells)
        return tally_templates(self.name, seen, batch)

    def sensitive_spans(self, texts: pl.Series, fields: pl.Series) -> pl.DataFrame:
        batch = Batch.of_texts(texts, fields)
        found = [self._copies_in(batch), self._identifiers.in_strings(batch) if self._identifiers else None]
        columns = [frame.rename({"string": "text"}) for frame in found if frame is not None and len(frame)]
        return pl.concat((SPANS.to_frame(), *columns), how="diagonal_relaxed").select(SPANS.names()).fill_null(False)

    def merge(self, states: Sequence[State]) -> State:
        return merge_states(states)

    def conclude(self, state: State) -> Conclusion:
        counts = state["counts"].row(0, named=True) if state else dict.fromkeys(_COUNTS, 0)
        return Conclusion(counts, template_findings(state))

    def _windows(self, batch: Batch, candidates: Ints) -> Ints:
        reference, sizes = self._index.reference.normalised, self._index.sizes
        return find_windows(batch.normalised, reference, sizes, candidates, self._rule).reshape(-1, WINDOW)

    def _copies_in(self, joined: Batch) -> pl.DataFrame:
        windows = self._windows(joined, find_candidates(joined.normalised, self._seeds))
        return self._judge.judge_windows(joined, windows, self._holders).findings


def _on_gpus(gpus: list[str], table: SeedTable) -> Callable[[Texts], Ints]:
    from synthsieve_kernels.gpu.candidates import CandidateFinder
    from synthsieve_kernels.gpu.worker import worker_for

    finders = cycle([CandidateFinder(table, worker_for(gpu)) for gpu in gpus])
    return lambda texts: next(finders)(texts)
