"""The check itself. Each record is spilled once, and clusters are made when all have been seen."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.checks.base import Check, Conclusion, Observation, Setup, Spill, State, counts_state
from synthsieve.checks.duplicates.clustering import Clustering
from synthsieve.checks.duplicates.content import content_of
from synthsieve.checks.duplicates.linking import Linker
from synthsieve.checks.duplicates.options import DuplicatesOptions, bands_for
from synthsieve.checks.duplicates.store import Store, spilled
from synthsieve.corpus.batch import Batch
from synthsieve.support.columns import ints
from synthsieve_kernels.duplicates.minhash import band_keys
from synthsieve_kernels.texts import Ints

_COUNTS = ("records", "exact", "near", "semantic", "clusters", "pairs_compared", "framed", "embedded")
_counted = partial(counts_state, _COUNTS)
_WRITTEN = ("file", "row", "score", "reference_id", "twin_input", "twin_row")
_LITTLE = 0.3  # Jaccard similarity
_NO_LISTED_NUMBERS = 19  # digits: hardly any number in a list has so many


class DuplicatesCheck(Check):
    name = "duplicates"
    Options = DuplicatesOptions
    scalars = _NO_LISTED_NUMBERS
    opaque = True

    def __init__(self, options: DuplicatesOptions, setup: Setup) -> None:
        self._options, self._bands, self._devices = options, bands_for(options.threshold), setup.devices
        self._id_fields, self.stages = setup.reading.id_fields, {"minhash": "cpu"}

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        content = content_of(batch, self._options.ngram, self._id_fields)
        if not len(content.records):
            return Observation()
        keys = band_keys(content.sets, *self._bands)
        rows = spilled(batch.records, content, keys, with_text=self._options.semantic != "off")
        return Observation(spill=rows, cells=content.cells)

    def settle(self, state: State, spill: Spill) -> Iterator[Observation]:
        store = Store(spill.read(), self._bands.bands, spill.scratch)
        if not store.count:
            return
        linker = Linker(store, self._devices.threads)
        clustering = Clustering(store, linker, self._options, self._bands)
        counts = _counted(records=store.count, pairs_compared=clustering.compared, framed=clustering.framed)
        yield Observation(state=counts)
        for duplicates in clustering.duplicates():
            findings = self._findings(store, duplicates)
            exact, clusters = int((findings["kind"] == "exact").sum()), int(duplicates["opens"].sum())
            yield Observation(findings, _counted(exact=exact, near=len(findings) - exact, clusters=clusters))
        if self._options.semantic != "off" and len(store.sets.members):
            yield from self._reworded(store, linker, clustering)

    def merge(self, states: Sequence[State]) -> State:
        """Sum the counts. The table `model` comes once at most."""
        tables = {name: table for state in states for name, table in state.items()}
        return tables | {"counts": pl.concat(state["counts"] for state in states).sum()}

    def _reworded(self, store: Store, linker: Linker, clustering: Clustering) -> Iterator[Observation]:
        from synthsieve.checks.duplicates.semantic import Rewordings  # and with it the model's libraries

        rewordings = Rewordings(store, linker, clustering, self._options, self._devices)
        for found in rewordings.duplicates():
            findings = _places(store, found).select(
                *_WRITTEN,
                kind=pl.lit("semantic"),
                action=pl.lit(self._options.semantic),
                detail=_detail(pl.lit("much the same in meaning as ")),
            )
            yield Observation(findings, _counted(semantic=len(findings)))
        model = {"model": [rewordings.model], "model_device": [rewordings.device]}
        yield Observation(state=_counted(embedded=rewordings.embedded) | {"model": pl.DataFrame(model)})

    def conclude(self, state: State) -> Conclusion:
        counts = (state or _counted())["counts"].row(0, named=True)
        dropped = counts["exact"] + counts["near"]
        reworded = f" and {counts['semantic']:,} more reword one" if counts["semantic"] else ""
        repeats = f"{dropped:,} of {counts['records']:,} records repeat another{reworded}"
        model = state["model"].row(0, named=True) if "model" in state else dict.fromkeys(("model", "model_device"))
        return Conclusion(
            {
                "note": f"{repeats}; the first of each cluster stays",
                **counts,
                **model,
                "duplicate_share": dropped / max(counts["records"], 1),
                "threshold": self._options.threshold,
                **self._bands._asdict(),
                "recall_at_threshold": round(self._bands.recall(self._options.threshold), 4),
            }
        )

    def _findings(self, store: Store, duplicates: pl.DataFrame) -> pl.DataFrame:
        record, other = ints(duplicates["record"]), ints(duplicates["other"])
        columns = _places(store, duplicates).with_columns(
            exact=store.digests[record] == store.digests[other],
            prompt=_share_only_a_prompt(store, record, other, duplicates["score"].to_numpy()),
        )
        relation = (
            pl.when("exact")
            .then(pl.lit("the same as "))
            .when("prompt")
            .then(pl.lit("one long input, and little else, in common with "))
            .otherwise(pl.lit("nearly the same as "))
        )
        return columns.select(
            *_WRITTEN,
            kind=pl.when("exact").then(pl.lit("exact")).otherwise(pl.lit("near")),
            action=pl.when("prompt").then(pl.lit("review")).otherwise(pl.lit(self._options.action)),
            detail=_detail(relation),
        )


def _places(store: Store, duplicates: pl.DataFrame) -> pl.DataFrame:
    """Return where each `record` stands, its twin the `other`, and the `first` of its cluster."""
    record, first, other = (ints(duplicates[name]) for name in ("record", "first", "other"))
    return duplicates.select(
        "score",
        file=store.files[record],
        row=store.rows[record],
        reference_id=store.ids(other),
        twin_input=store.files[other],
        twin_row=store.rows[other],
        twin_is_first=first == other,
        first_input=store.files[first],
        first_row=store.rows[first],
    )


def _detail(relation: pl.Expr) -> pl.Expr:
    """Return the sentence that names the twin, and the record that stays."""
    stays = "; " + _place("first_input", "first_row") + " stays"
    rest = pl.when("twin_is_first").then(pl.lit(", which stays")).otherwise(stays)
    return pl.concat_str(relation, _place("twin_input", "twin_row"), rest)


def _share_only_a_prompt(store: Store, record: Ints, other: Ints, scores: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Return whether each pair shares one long input and little else, as two questions on one passage do."""
    offsets, prompts = store.sets.offsets, store.prompts[record]
    sizes = offsets[record + 1] - offsets[record] + offsets[other + 1] - offsets[other]
    union = sizes / (1 + scores)
    prompt_size = prompts.astype(np.uint32)  # the lower half of a prompt's key
    same_prompt = (prompts == store.prompts[other]) & (prompt_size > 0)
    shared_besides, all_besides = scores * union - prompt_size, union - prompt_size
    return np.asarray(same_prompt & (shared_besides < _LITTLE * all_besides - 1e-6))


def _place(file_column: str, row_column: str) -> pl.Expr:
    """Return a record's place in words. A check knows a file only by its number among the summary's `inputs`."""
    file, row = pl.col(file_column), pl.col(row_column)
    return (
        pl.when(file == pl.col("file"))
        .then(pl.format("row {}", row))
        .otherwise(pl.format("row {} of input {}", row, file))
    )
