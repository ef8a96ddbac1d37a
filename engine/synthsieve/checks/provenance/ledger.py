"""Findings for checks that a whole corpus may fail alike.

Every faulty record gets its disposition at once. The state keeps a count for each cause (`causes`) and the places of
its first records (`listed`), so the result stays small and is the same however the corpus is cut.
A cause with more records than are listed is one review item.
"""

import hashlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.base import Action, Conclusion, Observation, State
from synthsieve.corpus.batch import Batch
from synthsieve.provenance.kinds import MOST_LISTED, Kinds
from synthsieve_kernels.texts import Ints


class Cause(NamedTuple):
    """`detail` must not quote a record's values: there are few causes, and they hold no text."""

    kind: str
    action: Action
    field: str | None
    detail: str


_CAUSES = pl.Schema({**dict.fromkeys(Cause._fields, pl.String), "records": pl.Int64})


def records_by_cause(kinds: Kinds, causes: Sequence[Sequence[Cause]]) -> dict[Cause, Ints]:
    """Return the records of each cause. `causes` are those of each kind."""
    numbers: dict[Cause, list[int]] = {}
    for number, of_kind in enumerate(causes):
        for cause in of_kind:
            numbers.setdefault(cause, []).append(number)
    return {cause: np.flatnonzero(np.isin(kinds.of_record, chosen)) for cause, chosen in numbers.items()}


class Ledger(NamedTuple):
    max_listed: int

    def observe(self, batch: Batch, faulty: dict[Cause, Ints], state: State) -> Observation:
        """Return the observation of a batch.

        `faulty` gives each cause's records, in order. `state` has the check's other tables.
        """
        if not faulty:
            return Observation(state=state)
        levels = np.zeros(len(batch.records), np.uint8)
        for cause, records in faulty.items():
            levels[records] = np.maximum(levels[records], 1 + (cause.action == "reject"))
        of_cause = np.repeat(np.arange(len(faulty)), list(map(len, faulty.values())))
        items = pl.DataFrame({"action": [cause.action for cause in faulty], "item": list(map(_key, faulty))})
        tallied = items[of_cause].with_columns(record=np.concatenate(list(faulty.values())))
        causes = pl.DataFrame([(*cause, len(records)) for cause, records in faulty.items()], _CAUSES, orient="row")
        firsts = [records[: self.max_listed] for records in faulty.values()]
        keys = np.repeat([_key(cause) for cause in faulty], list(map(len, firsts)))
        listed = batch.records[np.concatenate(firsts)].with_columns(cause=pl.Series(keys))
        counts = pl.DataFrame({"review": [int((levels == 1).sum())], "rejected": [int((levels == 2).sum())]})
        return Observation(state={**state, "causes": causes, "listed": listed, "failed": counts}, tallied=tallied)

    def merge(self, states: Sequence[State]) -> State:
        if not (states := [state for state in states if "causes" in state]):
            return {}
        causes, listed, failed = (pl.concat(state[name] for state in states) for name in ("causes", "listed", "failed"))
        listed = pl.concat(rows.bottom_k(self.max_listed, by=["file", "row"]) for rows in listed.partition_by("cause"))
        return {"causes": causes.group_by(Cause._fields).sum(), "listed": listed, "failed": failed.sum()}

    def conclude(self, state: State, figures: dict[str, Any]) -> Conclusion:
        if "causes" not in state:
            return Conclusion({"records": {"review": 0, "rejected": 0}, "causes": [], **figures})
        causes = state["causes"].sort(
            "action", "records", *Cause._fields[::2], "detail", descending=[False, True, *[False] * 3]
        )
        keys = pl.Series("cause", [_key(Cause(*row[:-1])) for row in causes.iter_rows()], pl.Int64)
        in_part = causes["records"] > self.max_listed
        keyed = causes.with_columns(keys, item=pl.when(in_part).then(keys))
        listed = state["listed"].join(keyed, "cause").drop("cause", "records")
        more = pl.format(
            "{} more records, which dispositions.parquet has: {}", pl.col("records") - self.max_listed, "detail"
        )
        unlisted = keyed.filter(in_part).with_columns(detail=more).drop("cause", "records")
        most = causes.row(0, named=True)
        figures = {
            "note": f"{most['records']:,} records: {most['detail']}",
            "records": state["failed"].row(0, named=True),
            "causes": causes.head(MOST_LISTED).to_dicts(),
            **figures,
        }
        listed_whole = dict.fromkeys(keys.filter(~in_part), ())
        return Conclusion(figures, pl.concat((listed, unlisted), how="diagonal"), items=listed_whole)


def _key(cause: Cause) -> int:
    return int.from_bytes(hashlib.sha256(repr(cause).encode()).digest()[:7])
