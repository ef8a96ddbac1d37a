from dataclasses import dataclass

import polars as pl

from synthsieve.checks.base import Check, Conclusion, Observation


class Repeats(Check):
    """Rejects exact repeats (spill), sends the longest text to review (revisit), and counts (state)."""

    name = "repeats"

    @dataclass(frozen=True)
    class Options:
        fail: bool = False

    def __init__(self, options, setup):
        self.fail = options.fail

    def observe(self, batch, earlier):
        if self.fail:
            raise RuntimeError("broken check")
        texts = batch.strings.filter(field="text")
        rows = batch.records[texts["record"]].with_columns(key=texts["text"].hash(), size=texts["text"].str.len_bytes())
        return Observation(state=self.merge([{"longest": rows}]), spill=rows.select("key", "file", "row"))

    def merge(self, states):
        rows = pl.concat(state["longest"] for state in states)
        return {"longest": rows.sort(-pl.col("size").cast(pl.Int64), "file", "row").head(1)}

    def reduce(self, rows):
        repeats = rows.sort("file", "row").filter(~pl.col("key").is_first_distinct())
        return Observation(repeats.with_columns(kind=pl.lit("repeat"), action=pl.lit("reject")))

    def rows_to_revisit(self, state):
        return state["longest"].select("file", "row")

    def revisit(self, batch, state):
        assert len(batch.records) == 1
        return Observation(pl.DataFrame({"record": [0], "kind": "longest", "action": "review"}))

    def conclude(self, state):
        return Conclusion({"longest": state["longest"]["size"][0]})
