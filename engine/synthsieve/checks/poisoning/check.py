"""The check itself. Repetition and hidden Unicode show in a record alone. Triggers, outliers and clusters are learnt
from a sample; if it has any, the corpus is read again to find every such record.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import polars as pl

from synthsieve.checks.base import EVERY_RECORD, Check, Conclusion, Observation, Setup, Spill, State, counts_state
from synthsieve.checks.poisoning import strays
from synthsieve.checks.poisoning.hidden import find_hidden
from synthsieve.checks.poisoning.marking import mark_loops, mark_triggers
from synthsieve.checks.poisoning.options import KINDS, USUAL_LABELS, PoisoningOptions
from synthsieve.checks.poisoning.records import BatchRecords, label_names, records_of
from synthsieve.checks.poisoning.sample import sample_rows, sampled_records, thin
from synthsieve.corpus.batch import Batch
from synthsieve.errors import SieveError
from synthsieve.support.columns import ints

_COUNTS = ("records", "labelled", "answered", *KINDS)
_counted = partial(counts_state, _COUNTS)
_LEARNT = {"trigger": "triggers", "outlier": "outliers", "cluster": "clusters"}
_FEWEST_CARRIERS, _FEWEST_CLUSTERED = 5, 10


class PoisoningCheck(Check):
    name = "poisoning"
    Options = PoisoningOptions

    def __init__(self, options: PoisoningOptions, setup: Setup) -> None:
        self._options, self.columns = options, (options.label,) if options.label else USUAL_LABELS

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        labels = label_names(batch, self.columns)
        kinds, records = self._options.kinds, records_of(batch, labels)
        found = {"hidden_unicode": find_hidden(batch) if "hidden_unicode" in kinds else None}
        found["repetition"] = mark_loops(records) if "repetition" in kinds else None
        answered = int(np.count_nonzero(np.bincount(records.owners[records.outputs])))
        seen = _observed(found, records=len(records), labelled=int((records.labels > 0).sum()), answered=answered)
        state = {**seen.state, "labels": labels.count().cast(pl.Int64)}
        if len(records) and _LEARNT.keys() & kinds:
            state["sample"] = thin(sample_rows(records), self._options.sample)
        return Observation(seen.findings, state)

    def merge(self, states: Sequence[State]) -> State:
        """What is learnt from the sample is in one state only."""
        merged = {name: table for state in states for name, table in state.items()}
        for name in merged.keys() & {"counts", "labels"}:
            merged[name] = pl.concat(state[name] for state in states if name in state).sum()
        if len(samples := [state["sample"] for state in states if "sample" in state]) > 1:
            merged["sample"] = thin(pl.concat(samples), self._options.sample)
        return merged

    def settle(self, state: State, spill: Spill) -> Iterator[Observation]:
        counts = state["counts"].row(0, named=True) if state else dict.fromkeys(_COUNTS, 0)
        if self._options.label and counts["records"] and not counts["labelled"]:
            raise SieveError(f"no record has the label field {self._options.label!r}; check `label` under [poisoning]")
        if "sample" not in state:
            return
        kinds, records, learnt = self._options.kinds, sampled_records(state["sample"]), _counted()
        least = int(self._options.min_share * len(records))
        if "trigger" in kinds and counts["labelled"] + counts["answered"]:
            from synthsieve.checks.poisoning.triggers import find_triggers

            if len(triggers := find_triggers(records, max(least, _FEWEST_CARRIERS))):
                learnt["triggers"] = triggers
        if "outlier" in kinds:
            learnt |= strays.learn_outliers(records)
        if "cluster" in kinds:
            copies = ints(state["sample"]["copies"])[records.firsts[:-1]]
            learnt |= strays.learn_clusters(records, copies, max(3 * least, _FEWEST_CLUSTERED))
        yield Observation(state=learnt)

    def rows_to_revisit(self, state: State) -> pl.DataFrame | None:
        return EVERY_RECORD if state.keys() & _LEARNT.values() else None

    def revisit(self, batch: Batch, state: State) -> Observation:
        records, found = records_of(batch, label_names(batch, self.columns)), dict[str, pl.DataFrame | None]()
        if "triggers" in state:
            found["trigger"] = mark_triggers(records, state["triggers"])
        for kind, find in (("outlier", strays.find_outliers), ("cluster", strays.find_clustered)):
            if _LEARNT[kind] in state:
                found[kind] = _of_records(find(records, state), records)
        return _observed(found)

    def conclude(self, state: State) -> Conclusion:
        counts = (state or _counted())["counts"].row(0, named=True)
        sampled = int(state["sample"]["opens"].sum()) if "sample" in state else 0
        note = f"triggers, outliers and clusters were learnt from a sample of {sampled:,} distinct records"
        if not counts["labelled"] + counts["answered"]:
            note += "; no record has a label or a response, so no triggers were looked for"
        return Conclusion(
            {
                "note": note if sampled else "nothing was sampled",
                **{name: counts[name] for name in _COUNTS[:3]},
                "sampled": sampled,
                "label": self.columns[np.argmax(state["labels"].row(0))] if counts["labelled"] else None,
                "kinds": {kind: counts[kind] for kind in self._options.kinds},
            }
        )


def _of_records(found: pl.DataFrame, records: BatchRecords) -> pl.DataFrame:
    strings = records.strings[records.firsts[ints(found["member"])]]
    return found.drop("member").with_columns(records.batch.strings["record"].gather(strings))


def _observed(found: Mapping[str, pl.DataFrame | None], **counts: int) -> Observation:
    frames = {kind: frame for kind, frame in found.items() if frame is not None and len(frame)}
    state = _counted(**counts, **{kind: len(frame) for kind, frame in frames.items()})
    if not frames:
        return Observation(state=state)
    kinds = (frame.with_columns(kind=pl.lit(kind), action=pl.lit("review")) for kind, frame in frames.items())
    return Observation(pl.concat(kinds, how="diagonal_relaxed"), state)
