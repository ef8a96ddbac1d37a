"""A check that needs an index, run against several: once for each, with the results joined."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import polars as pl

from synthsieve.checks.base import Check, Conclusion, Observation, State
from synthsieve.corpus.batch import Batch
from synthsieve.results.findings import IN_BATCH

_PLACE = ("kind", "action", "record", "string", "field", "start", "end")
_SOURCE = ("reference_id", "reference_field", "reference_start", "reference_end", "score")
_ITEMS_PER_INDEX = 1 << 40  # more than any index has templates


class AcrossIndexes(Check):
    """One check for each index, in the summary's order. The state holds their tables as `<number>-<name>`."""

    def __init__(self, checks: Sequence[Check]) -> None:
        self._checks = checks
        vars(self).update(name=checks[0].name, Options=checks[0].Options)
        self.columns = checks[0].columns
        self.scalars = min((check.scalars for check in checks if check.scalars), default=0)

    @property
    def stages(self) -> Mapping[str, str]:  # type: ignore[override]
        each = [check.stages for check in self._checks]
        return {stage: ", ".join(stages[stage] for stages in each) for stage in each[0]}

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        each = [check.observe(batch, earlier) for check in self._checks]
        findings, tallied = _joined([seen.findings for seen in each]), _joined([seen.tallied for seen in each])
        state, cells = _numbered([seen.state for seen in each]), max(seen.cells for seen in each)
        return replace(each[0], findings=findings, tallied=tallied, state=state, cells=cells)

    def sensitive_spans(self, texts: pl.Series, fields: pl.Series) -> pl.DataFrame:
        return pl.concat(check.sensitive_spans(texts, fields) for check in self._checks)

    def merge(self, states: Sequence[State]) -> State:
        merged = []
        for number, check in enumerate(self._checks):
            own = [tables for state in states if (tables := _own_state(state, number))]
            merged.append(check.merge(own) if own else {})
        return _numbered(merged)

    def conclude(self, state: State) -> Conclusion:
        """Return the sums of the counts, and the first index's other figures. `indexes` has each one's own."""
        each = [check.conclude(_own_state(state, number)) for number, check in enumerate(self._checks)]
        figures: dict[str, Any] = {
            name: sum(one.figures[name] for one in each) if type(value) is int else value
            for name, value in each[0].figures.items()
        }
        return Conclusion(figures | {"indexes": [one.figures for one in each]}, _joined([one.findings for one in each]))


def _numbered(states: Sequence[State]) -> dict[str, pl.DataFrame]:
    """Return one state that holds the tables of each index's."""
    return {f"{number}-{name}": table for number, state in enumerate(states) for name, table in state.items()}


def _own_state(state: State, number: int) -> State:
    """Return the state of one index's check, out of what `_numbered` gave."""
    return {name.partition("-")[2]: table for name, table in state.items() if name.startswith(f"{number}-")}


def _joined(each: Sequence[pl.DataFrame | None]) -> pl.DataFrame | None:
    """Return the findings of all indexes, each with its `reference_index`.

    What two indexes both find, in a source of the same id, stands once.
    """
    frames = [
        pl.concat((IN_BATCH.to_frame(), frame), how="diagonal_relaxed").with_columns(reference_index=number)
        for number, frame in enumerate(each)
        if frame is not None and len(frame)
    ]
    if not frames:
        return None
    index = pl.col("reference_index")
    findings = pl.concat(frames, how="diagonal_relaxed")
    findings = findings.filter(index == index.min().over("file", "row", *_PLACE, *_SOURCE))
    detail = pl.concat_str("detail", pl.format("in indexes[{}]", index), separator="; ", ignore_nulls=True)
    if "item" in findings.columns:  # each index numbers its templates from 0
        findings = findings.with_columns(pl.col("item") + index.cast(pl.Int64) * _ITEMS_PER_INDEX)
    return findings.with_columns(detail)
