"""The check itself. Its state has three tables, each keyed by `group`, the records that are judged together:

totals: its name and counts.
sample: `key`, `text` and `input` of its sampled records.
sketch: its HyperLogLog.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl

from synthsieve.checks.base import Check, Conclusion, Observation, Setup, State
from synthsieve.checks.diversity import distinct, sample
from synthsieve.checks.diversity.grouping import name_groups, naming_columns, refuse_unmet
from synthsieve.checks.diversity.options import DiversityOptions
from synthsieve.checks.diversity.verdict import judge
from synthsieve.checks.sampling import draw_keys, lowest, lowest_rows
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.content.roles import BLANK_OUTPUT
from synthsieve.corpus.generated import failed_outputs, generated_parts, outputs_are_labels, wrapped_records
from synthsieve_kernels.bleu.spans import hash_spans

_COUNTS = ("records", "texts", "labels", "table_rows", "failed", "wrapped")
_FINDINGS = pl.Schema(
    {"kind": pl.String, "action": pl.String, "score": pl.Float64, "detail": pl.String, "item": pl.UInt64}
)


class DiversityCheck(Check):
    name = "diversity"
    Options = DiversityOptions

    def __init__(self, options: DiversityOptions, setup: Setup) -> None:
        self.options, self.threads = options, setup.devices.threads
        self._names = naming_columns(options.batch_field)
        self.columns = (*self._names, BLANK_OUTPUT)
        self.stages = {"self_bleu": "cpu"}  # a sample is too small to repay a GPU

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        if batch.records.is_empty():
            return Observation(groups=pl.Series(dtype=pl.UInt64))
        names = name_groups(batch.columns[self._names], len(batch.records), self.options.batch_field)
        texts, inputs, tabular = batch.derived(generated_parts)
        has_text, is_label = texts.ends > texts.starts, inputs.ends > inputs.starts
        failed, wrapped = failed_outputs(batch, texts), wrapped_records(batch)
        counts = (np.ones(len(names), bool), has_text, is_label, tabular, failed, wrapped)
        totals = _sum_counts(names.with_columns(map(pl.Series, _COUNTS, counts)))

        groups, scored, labels = names["group"].to_numpy(), np.flatnonzero(has_text), np.flatnonzero(is_label)
        hashes = hash_spans(texts)
        # Every text is counted, and so is the input of each record whose text is only a label.
        text_kinds = np.where(is_label[scored], distinct.LABEL, distinct.TEXT)
        sketch = distinct.sketch(
            groups=np.concatenate((groups[scored], groups[labels])),
            hashes=np.concatenate((hashes[scored], hash_spans(inputs.take(labels)))),
            kinds=np.append(text_kinds, np.full(len(labels), distinct.INPUT)),
        )
        keys = draw_keys(batch.records, hashes)
        kept = scored[lowest(keys[scored], sample.quota(totals, self.options), groups[scored])]
        text, instead = (sample.heads(spans.take(kept), self.options) for spans in (texts, inputs))
        rows = pl.DataFrame({"group": groups[kept], "key": keys[kept], "text": text, "input": instead})
        return Observation(state={"totals": totals, "sample": rows, "sketch": sketch}, groups=names["group"])

    def merge(self, states: Sequence[State]) -> State:
        """Join the states. A table is thinned only at twice its due size, so that it is not reworked every time."""
        totals, rows, sketch = (pl.concat(state[name] for state in states) for name in ("totals", "sample", "sketch"))
        totals = _sum_counts(totals)
        most, texts = sample.quota(totals, self.options), totals["texts"].to_numpy()
        if len(rows) > 2 * texts.clip(max=most).sum():
            rows = sample.thin(rows, most, self.options)
        if len(sketch) > 2 * (2 * texts).clip(max=distinct.MOST_ROWS).sum():
            sketch = distinct.thin(sketch)
        return {"totals": totals, "sample": rows, "sketch": sketch}

    def conclude(self, state: State) -> Conclusion:
        if not state:
            return Conclusion({"max_self_bleu": self.options.max_self_bleu, "batches": []})
        refuse_unmet(self.options.batch_field, state["totals"])
        groups, findings, actions = self._figures(state).to_dicts(), [], {}
        for group in groups:
            key = group.pop("group")
            reason, action, kind = judge(group, self.options)
            group.update(verdict=action or "pass", reason=reason)
            if action:
                actions[key] = action
                findings.append((kind, action, group["self_bleu"], f"batch {group['batch']!r}: {reason}", key))
        figures = {"max_self_bleu": self.options.max_self_bleu, "batches": groups}
        return Conclusion(figures, pl.DataFrame(findings, _FINDINGS, orient="row"), actions)

    def _figures(self, state: State) -> pl.DataFrame:
        """Return a row for each group: its key, and the figures of its entry in `batches`."""
        totals = state["totals"].with_columns(use_inputs=outputs_are_labels(pl.col("labels"), pl.col("texts")))
        of_labels = totals.filter("use_inputs")["group"]
        rows = lowest_rows(state["sample"], sample.quota(totals, self.options))
        return (
            totals.join(sample.score_samples(rows, of_labels, self.options, self.threads), "group", "left")
            .join(distinct.count_distinct(state["sketch"], of_labels), "group", "left")
            .sort("by", "batch")
            .select(
                *("group", "batch", "by", "records", "texts", "failed", "self_bleu", "repeat_share"),
                pl.col("sampled", "draws").fill_null(0),
                distinct=pl.min_horizontal("distinct", "texts"),
                scored=pl.when("use_inputs").then(pl.lit("input")).otherwise(pl.lit("output")),
                table=pl.col("table_rows") > pl.col("texts") / 2,
                wrapped=pl.col("wrapped") == pl.col("records"),
            )
        )


def _sum_counts(totals: pl.DataFrame) -> pl.DataFrame:
    return totals.group_by("group").agg(pl.col("batch", "by").first(), pl.col(_COUNTS).cast(pl.Int64).sum())
