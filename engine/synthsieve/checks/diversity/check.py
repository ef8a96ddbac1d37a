"""The check itself. Its state has these tables, of which the first three are keyed by `lot`:

totals: the name of the lot's group, the number of its file, and its counts.
sample: its sampled rows.
sketch: its HyperLogLog.
long: more of the text of some sampled records, which were read again.
thinned: how many records of each `entry` were dropped.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from synthsieve.checks.base import Action, Check, Conclusion, Observation, Setup, Spill, State
from synthsieve.checks.diversity import distinct, lots, sample
from synthsieve.checks.diversity.about import FEWEST_TEXTS, describe
from synthsieve.checks.diversity.entries import Entry, Judging, lots_of
from synthsieve.checks.diversity.grouping import name_groups, naming_columns, refuse_unmet
from synthsieve.checks.diversity.options import DiversityOptions
from synthsieve.checks.diversity.scoring import Scorer
from synthsieve.checks.diversity.thinning import Thinner
from synthsieve.checks.diversity.verdict import REPETITION
from synthsieve.checks.sampling import lowest
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.content.roles import BLANK_OUTPUT
from synthsieve.corpus.generated import Generated, failed_outputs, generated_parts, wrapped_records
from synthsieve.support.columns import ints
from synthsieve_kernels.bleu.spans import hash_spans
from synthsieve_kernels.bleu.tokens import Hashes

_FINDINGS = pl.Schema(
    {"kind": pl.String, "action": pl.String, "score": pl.Float64, "detail": pl.String, "item": pl.UInt64}
)
_MOST_ILLUSTRATED = 100  # entries that get phrases and examples
_STARTS_COMPARED, _MOSTLY_FRAME = 8, 0.5  # so few texts score so high only if they share half their wording


class DiversityCheck(Check):
    name = "diversity"
    Options = DiversityOptions

    def __init__(self, options: DiversityOptions, setup: Setup) -> None:
        self.options, self._scorer = options, Scorer(options, setup.devices.threads)
        self._names = naming_columns(options.batch_field)
        self._long_tokens = max(sample.LONG_TOKENS, options.max_tokens)
        self.columns = (*self._names, BLANK_OUTPUT)
        self.stages = {"self_bleu": "cpu"}  # a sample is too small to repay a GPU

    def observe(self, batch: Batch, earlier: pl.DataFrame) -> Observation:
        if batch.records.is_empty():
            return Observation(groups=pl.Series(dtype=pl.UInt64))
        options, records, tiny = self.options, batch.records, lots.in_tiny_files(batch.records)
        names = name_groups(batch.columns[self._names], len(records), options.batch_field)
        names = lots.with_lots(names, records["file"], tiny)
        generated = batch.derived(generated_parts)
        texts, inputs, tabular = generated
        has_text, is_label = texts.ends > texts.starts, inputs.ends > inputs.starts
        failed, wrapped = failed_outputs(batch, texts), wrapped_records(batch)
        counts = (np.ones(len(names), bool), has_text, is_label, tabular, failed, wrapped)
        totals = lots.summed(names.with_columns(map(pl.Series, lots.COUNTS, counts)))

        lot, hashes = names["lot"].to_numpy(), hash_spans(texts)
        keys = lots.mixed_with(hashes, ints(records["row"]))
        keys[tiny] = lots.mixed_with(keys[tiny], ints(records["file"])[tiny])

        def rows_of(chosen: np.ndarray) -> pl.DataFrame:
            places = {"lot": lot[chosen], "key": keys[chosen], **records.select("file", "row")[chosen].to_dict()}
            tokens = self._long_tokens if options.thin else options.max_tokens  # thinning comes before any revisit
            return pl.DataFrame(places).hstack(sample.starts_of(generated, chosen, tokens))

        scored = np.flatnonzero(has_text)
        sampled = rows_of(scored[lowest(keys[scored], sample.highest_quota(totals, options), lot[scored])])
        state = {"totals": totals, "sample": sampled, "sketch": _sketch(generated, lot, hashes)}
        return Observation(state=state, groups=names["lot"], spill=rows_of(scored) if options.thin else None)

    def merge(self, states: Sequence[State]) -> State:
        """Join the states. A table is cut down only at twice its due size, so that it is not reworked every time."""
        names = dict.fromkeys(name for state in states for name in state)
        merged = {name: pl.concat(state[name] for state in states if name in state) for name in names}
        if "totals" not in merged:
            return merged
        totals = merged["totals"] = lots.summed(merged["totals"])
        quotas, registers = sample.quotas(totals, self.options), distinct.registers_for(totals)
        if len(merged["sample"]) > 2 * quotas.select(pl.min_horizontal("texts", "quota").sum()).item():
            merged["sample"] = sample.compacted(sample.within_quota(merged["sample"], quotas))
        if len(merged["sketch"]) > 2 * (2 * totals["texts"]).clip(upper_bound=len(distinct.KINDS) * registers).sum():
            merged["sketch"] = distinct.compacted(merged["sketch"], registers)
        return merged

    def settle(self, state: State, spill: Spill) -> Iterator[Observation]:
        """Thin the entries that repeat themselves, if the policy asks for it."""
        if not (state and self.options.thin):
            return
        seen = lots_of(state, self.options)
        entries = [one for one in Judging(seen, self.options, self._scorer).entries if self._is_thinned(one)]
        entry_of = {lot: entry.key for entry in entries for lot in entry.lots}
        thinners = {entry.key: Thinner(self.options, self._scorer) for entry in entries}
        for spilled in spill.read() if entries else ():
            rows = sample.with_scored_text(lots.with_tiny_joined(spilled, seen.tiny), seen.of_labels)
            rows = rows.with_columns(entry=pl.col("lot").replace_strict(entry_of, default=None, return_dtype=pl.UInt64))
            for (key,), of_entry in rows.drop_nulls("entry").partition_by("entry", as_dict=True).items():
                yield from (_dropping(key, dropped) for dropped in thinners[key].add(of_entry))
        for key, thinner in thinners.items():
            yield from (_dropping(key, dropped) for dropped in thinner.finish())

    def rows_to_revisit(self, state: State) -> pl.DataFrame | None:
        """Return a draw of each lot whose texts are long and begin alike, as what varies may lie further on."""
        if not state or self.options.thin or not state["sample"]["cut"].any():
            return None
        rows, place = lots_of({**state, "sketch": state["sketch"].clear()}, self.options).rows, pl.int_range(pl.len())
        long = rows.filter(pl.col("cut").mean().over("lot") > 1 / 4, pl.len().over("lot") >= FEWEST_TEXTS)
        starts = self._scorer.as_they_stand(long.filter(place.over("lot") < _STARTS_COMPARED))
        alike = self._scorer.figures(starts).filter(pl.col("self_bleu") > _MOSTLY_FRAME)
        draws = long.filter(place.over("lot") < self.options.draw_size)
        return draws.join(alike, "sample", "semi").select("file", "row")

    def revisit(self, batch: Batch, state: State) -> Observation:
        everyone = np.arange(len(batch.records))
        texts = sample.starts_of(generated_parts(batch), everyone, self._long_tokens)
        return Observation(state={"long": batch.records.select("file", "row").hstack(texts)})

    def conclude(self, state: State) -> Conclusion:
        if not state:
            return Conclusion({"max_self_bleu": self.options.max_self_bleu, "batches": []})
        refuse_unmet(self.options.batch_field, state["totals"])
        seen = lots_of(state, self.options)
        judging = Judging(seen, self.options, self._scorer)
        failing = [entry for entry in judging.entries if entry.judgement.action]
        _illustrate([entry for entry in failing if entry.judgement.kind in REPETITION], judging.scored)

        findings, actions, items = [], dict[int, Action](), dict[int, list[int]]()
        for entry in failing:
            figures = entry.figures
            if self._is_thinned(entry):
                dropped = state["thinned"].filter(entry=entry.key)["dropped"].sum()
                kept = figures["kept"] = figures["records"] - dropped
                figures.update(verdict="reject", reason=f"{figures['reason']}; thinned to {kept:,} records")
            else:
                actions |= dict.fromkeys(entry.lots, figures["verdict"])
                items |= {lot: [entry.key] for lot in entry.lots}
            kind, action = entry.judgement.kind, figures["verdict"]
            findings.append((kind, action, figures["self_bleu"], describe(figures), entry.key))
        for lot, group in seen.tiny.iter_rows():  # the records of tiny files still go by these keys
            if group in actions:
                actions[lot], items[lot] = actions[group], items[group]
        summary = {"max_self_bleu": self.options.max_self_bleu, "batches": [entry.figures for entry in judging.entries]}
        return Conclusion(summary, pl.DataFrame(findings, _FINDINGS, orient="row"), actions, items)

    def _is_thinned(self, entry: Entry) -> bool:
        return self.options.thin and entry.judgement.kind in REPETITION


def _sketch(generated: Generated, lot: Hashes, hashes: Hashes) -> pl.DataFrame:
    """Return the sketch of every text, and of the input of each record whose text is only a label."""
    texts, inputs, _ = generated
    is_label = inputs.ends > inputs.starts
    scored, labels = np.flatnonzero(texts.ends > texts.starts), np.flatnonzero(is_label)
    text_kinds = np.where(is_label[scored], distinct.LABEL, distinct.TEXT)
    return distinct.sketch(
        lots=np.concatenate((lot[scored], lot[labels])),
        hashes=np.concatenate((hashes[scored], hash_spans(inputs.take(labels)))),
        kinds=np.append(text_kinds, np.full(len(labels), distinct.INPUT)),
    )


def _dropping(entry: int, records: pl.DataFrame) -> Observation:
    """Return the findings for records that thinning drops, with their count."""
    detail = "dropped to thin its batch, since other records say much the same"
    findings = records.with_columns(kind=pl.lit("thinned"), action=pl.lit("reject"), detail=pl.lit(detail))
    count = pl.DataFrame({"entry": [entry], "dropped": [len(records)]}, {"entry": pl.UInt64, "dropped": pl.Int64})
    return Observation(findings, {"thinned": count})


def _illustrate(entries: list[Entry], scored: pl.DataFrame) -> None:
    """Add `phrases` and `examples` to the figures of the largest of these entries."""
    if not entries:
        return
    from synthsieve.checks.diversity.examples import repeated_phrases, typical_records  # and with them a kernel

    for entry in sorted(entries, key=lambda entry: -entry.figures["records"])[:_MOST_ILLUSTRATED]:
        rows = scored.filter(pl.col("lot").is_in(pl.Series(entry.lots, dtype=pl.UInt64).implode()))
        entry.figures.update(phrases=repeated_phrases(rows), examples=typical_records(rows))
