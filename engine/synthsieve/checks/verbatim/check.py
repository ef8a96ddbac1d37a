"""The steps of the `verbatim` check. Start reading at `VerbatimCheck.observe`.

Seeds vote for candidates, candidates grow into regions, and the judge (`judge.py`) verifies the regions with the exact
ratio. The docstring of the kernels' `copies` package walks through those stages. They are repeated on the other
readings of disguised stretches. Split copies (`splits.py`), the values of records (`values.py`) and renamed code
(`code.py`) follow, each only where the batch and the reference can have any.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from synthsieve.checks.base import Check, Conclusion, Observation, Setup, State
from synthsieve.checks.readings import in_stored_strings, joined, other_readings
from synthsieve.checks.verbatim.code import CodeFinder
from synthsieve.checks.verbatim.options import VerbatimOptions
from synthsieve.checks.verbatim.shared import copy_judge
from synthsieve.checks.verbatim.splits import find_splits
from synthsieve.checks.verbatim.templates import merge_states, tally_templates, template_findings
from synthsieve.checks.verbatim.values import ValueFinder
from synthsieve.corpus.batch import Batch
from synthsieve.index.code.store import load_code, save_code
from synthsieve.index.lexical import (
    copy_records,
    load_seeds,
    save_records,
    save_seeds,
)
from synthsieve.index.reference import Reference
from synthsieve.index.store import Index
from synthsieve.privacy.labels import SPANS
from synthsieve.support.devices import Devices
from synthsieve_kernels.copies.extend import find_regions
from synthsieve_kernels.copies.votes import find_candidates
from synthsieve_kernels.texts import Ints

# The summary's figures. `windows` is the public name of the count of regions.
_COUNTS = ("candidates", "windows", "allowed_matches", "allowed_bytes")

_NO_CANDIDATES = np.empty(0, np.int64)  # as for a table with no prose


class VerbatimCheck(Check):
    name = "verbatim"
    Options = VerbatimOptions

    @classmethod
    def build_index(cls, reference: Reference, folder: Path, options: Any, devices: Devices) -> dict[str, Any]:
        records = save_seeds(reference, folder) | save_records(reference, folder, options.min_reference)
        return records | save_code(reference, folder)

    @classmethod
    def upgrade_index(cls, old: Index, reference: Reference, folder: Path) -> dict[str, Any]:
        return copy_records(old, cls.name, folder) | save_seeds(reference, folder) | save_code(reference, folder)

    def __init__(self, options: VerbatimOptions, setup: Setup) -> None:
        assert setup.index
        self._index, self._judge, self._rule = setup.index, setup.derived(copy_judge), options.rule
        folder, part = setup.index.part(self.name)
        self._seeds, self._holders = load_seeds(folder)
        self._values = ValueFinder(folder, part, setup.terms, self._judge.public)
        self.scalars = self._values.scalars
        code = load_code(folder, part)
        self._code = code and CodeFinder(code, setup.index.reference.sources, self._judge.public)
        self.stages = {"seeds": "cpu", "verification": "cpu"}

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        candidates = find_candidates(batch.folded, self._seeds) if len(self._index.sizes) else _NO_CANDIDATES
        regions = self._regions(batch, candidates)
        copies, allowed = self._judge.judge_regions(batch, regions, self._holders)
        copies = self._with_disguised(copies, batch)

        splits = find_splits(batch, candidates, self._index.reference.normalised, copies, self._copies_in)
        values = self._values.find(batch, copies)
        structures = self._code.find(batch, copies) if self._code else None

        counts = {
            "candidates": len(candidates),
            "windows": len(regions),
            "allowed_matches": allowed.matches,
            "allowed_bytes": allowed.size,
        }
        seen = Observation(
            _together(copies, splits, values.findings, structures),
            {"counts": pl.DataFrame(counts)},
            cells=values.cells,
        )
        return tally_templates(self.name, seen, batch)

    def sensitive_spans(self, texts: pl.Series, fields: pl.Series) -> pl.DataFrame:
        batch = Batch.of_texts(texts, fields)
        return _as_spans(self._copies_in(batch), self._values.in_strings(batch))

    def known_values(self, texts: pl.Series, fields: pl.Series) -> pl.DataFrame:
        """Return the SPANS of every value of the reference's records, also those that alone would be no finding."""
        return _as_spans(self._values.in_strings(Batch.of_texts(texts, fields), however_weak=True))

    def merge(self, states: Sequence[State]) -> State:
        return merge_states(states)

    def conclude(self, state: State) -> Conclusion:
        counts = state["counts"].row(0, named=True) if state else dict.fromkeys(_COUNTS, 0)
        return Conclusion(counts, template_findings(state))

    def _regions(self, batch: Batch, candidates: Ints) -> Ints:
        reference, sizes = self._index.reference.normalised, self._index.sizes
        return find_regions(batch.folded, reference, sizes, candidates, self._rule)

    def _copies_in(self, batch: Batch) -> pl.DataFrame:
        """Return the copies in a small batch that was made on the side, such as one of joined turns."""
        return self._with_disguised(self._copies_as_stored(batch), batch)

    def _copies_as_stored(self, batch: Batch) -> pl.DataFrame:
        regions = self._regions(batch, find_candidates(batch.folded, self._seeds))
        return self._judge.judge_regions(batch, regions, self._holders).findings

    def _with_disguised(self, copies: pl.DataFrame, batch: Batch) -> pl.DataFrame:
        """Return the copies in the batch's stored strings, and those that only its other readings show."""
        if not len(self._index.sizes) or not len(batch.disguises.readings.of_text):
            return copies
        read = self._copies_as_stored(batch.derived(other_readings))
        return joined(copies, in_stored_strings(read, batch)) if len(read) else copies


def _together(copies: pl.DataFrame, *others: pl.DataFrame | None) -> pl.DataFrame:
    """Return all the findings in one frame, which has the columns of `copies` if there are none."""
    frames = [frame for frame in (copies, *others) if frame is not None and len(frame)] or [copies]
    return pl.concat(frames, how="diagonal_relaxed") if len(frames) > 1 else frames[0]


def _as_spans(*found: pl.DataFrame | None) -> pl.DataFrame:
    columns = [frame.rename({"string": "text"}) for frame in found if frame is not None and len(frame)]
    return pl.concat((SPANS.to_frame(), *columns), how="diagonal_relaxed").select(SPANS.names()).fill_null(False)
