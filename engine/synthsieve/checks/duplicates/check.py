"""The check itself. Each record is spilled once, and clusters are made when all have been seen."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.checks.base import Check, Conclusion, Observation, Setup, Spill, State, counts_state
from synthsieve.checks.duplicates.clustering import Clustering
from synthsieve.checks.duplicates.content import content_of
from synthsieve.checks.duplicates.options import DuplicatesOptions, bands_for
from synthsieve.checks.duplicates.store import Store, spilled
from synthsieve.corpus.batch import Batch
from synthsieve.support.columns import ints
from synthsieve_kernels.duplicates.minhash import band_keys
from synthsieve_kernels.texts import Ints

_COUNTS = ("records", "exact", "near", "clusters", "pairs_compared")
_counted = partial(counts_state, _COUNTS)
_LITTLE = 0.3  # Jaccard similarity
_NO_LISTED_NUMBERS = 19  # digits: hardly any number in a list has so many


class DuplicatesCheck(Check):
    name = "duplicates"
    Options = DuplicatesOptions
    scalars = _NO_LISTED_NUMBERS

    def __init__(self, options: DuplicatesOptions, setup: Setup) -> None:
        self._options, self._bands, self._threads = options, bands_for(options.threshold), setup.devices.threads
        self._id_fields, self.stages = setup.reading.id_fields, {"minhash": "cpu"}

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        content = content_of(batch, self._options.ngram, self._id_fields)
        if not len(content.records):
            return Observation()
        rows = spilled(batch.records, content, band_keys(content.sets, *self._bands))
        return Observation(spill=rows, cells=content.cells)

    def settle(self, state: State, spill: Spill) -> Iterator[Observation]:
        store = Store(spill.read(), self._bands.bands, spill.scratch)
        if not store.count:
            return
        clustering = Clustering(store, self._options.threshold, self._threads)
        yield Observation(state=_counted(records=store.count, pairs_compared=clustering.compared))
        for duplicates in clustering.duplicates():
            findings = self._findings(store, duplicates)
            exact, clusters = int((findings["kind"] == "exact").sum()), int(duplicates["opens"].sum())
            yield Observation(findings, _counted(exact=exact, near=len(findings) - exact, clusters=clusters))

    def conclude(self, state: State) -> Conclusion:
        counts = (state or _counted())["counts"].row(0, named=True)
        dropped = counts["exact"] + counts["near"]
        return Conclusion(
            {
                "note": f"{dropped:,} of {counts['records']:,} records repeat another; the first of each cluster stays",
                **counts,
                "duplicate_share": dropped / max(counts["records"], 1),
                "threshold": self._options.threshold,
                **self._bands._asdict(),
                "recall_at_threshold": round(self._bands.recall(self._options.threshold), 4),
            }
        )

    def _findings(self, store: Store, duplicates: pl.DataFrame) -> pl.DataFrame:
        record, first, other = (ints(duplicates[name]) for name in ("record", "first", "other"))
        columns = {"score": duplicates["score"], "exact": store.digests[record] == store.digests[other]}
        columns |= {"reference_id": store.ids(other), "direct": first == other}
        columns["prompt"] = _share_only_a_prompt(store, record, other, duplicates["score"].to_numpy())
        for prefix, records in (("", record), ("first_", first), ("other_", other)):
            columns |= {f"{prefix}file": store.files[records], f"{prefix}row": store.rows[records]}
        exact = pl.when("exact").then(pl.lit("the same as "))
        relation = (
            exact.when("prompt")
            .then(pl.lit("one long input, and little else, in common with "))
            .otherwise(pl.lit("nearly the same as "))
        )
        rest = pl.when("direct").then(pl.lit(", which stays")).otherwise("; " + _place("first_") + " stays")
        return pl.DataFrame(columns).select(
            *("file", "row", "score", "reference_id"),
            kind=pl.when("exact").then(pl.lit("exact")).otherwise(pl.lit("near")),
            action=pl.when("prompt").then(pl.lit("review")).otherwise(pl.lit(self._options.action)),
            detail=pl.concat_str(relation, _place("other_"), rest),
        )


def _share_only_a_prompt(store: Store, record: Ints, other: Ints, scores: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Return whether each pair shares one long input and little else, as two questions on one passage do."""
    offsets, prompts = store.sets.offsets, store.prompts[record]
    sizes = offsets[record + 1] - offsets[record] + offsets[other + 1] - offsets[other]
    union = sizes / (1 + scores)
    prompt_size = prompts.astype(np.uint32)  # the lower half of a prompt's key
    same_prompt = (prompts == store.prompts[other]) & (prompt_size > 0)
    shared_besides, all_besides = scores * union - prompt_size, union - prompt_size
    return np.asarray(same_prompt & (shared_besides < _LITTLE * all_besides - 1e-6))


def _place(prefix: str) -> pl.Expr:
    """Return a record's place in words. A check knows a file only by its number among the summary's `inputs`."""
    row, file = (pl.col(prefix + name) for name in ("row", "file"))
    return (
        pl.when(file == pl.col("file"))
        .then(pl.format("row {}", row))
        .otherwise(pl.format("row {} of input {}", row, file))
    )
