"""From the lots to the entries of `batches[]`, in three steps.

1. Each lot is judged alone, and one that fails takes no further part.
2. A group's lots that were too small for a full draw are scored together, as more texts can show more repetition.
3. The lots of a group that failed in the same way become one entry. So do those that passed, whose texts are then
   counted together, since one file may repeat another.
"""

from typing import Any, NamedTuple

import polars as pl

from synthsieve.checks.base import State
from synthsieve.checks.diversity import distinct, lots, sample
from synthsieve.checks.diversity.options import DiversityOptions
from synthsieve.checks.diversity.scoring import Scorer
from synthsieve.checks.diversity.verdict import REPETITION, Judgement, judge
from synthsieve.corpus.generated import outputs_are_labels
from synthsieve.support.columns import ints

_KINDS = ("one_record", "failed_outputs", *REPETITION)
_MEANS = ("self_bleu", "repeat_share", "self_bleu_with_frame")

# Among many files, only those that look doubtful at a glance are scored in full. That costs a hundredth of a draw.
_GLANCE_TEXTS, _GLANCE_TOKENS = 32, 64
_DOUBTFUL = 0.4  # of the limit; real sets right at the limit get about twice as much at a glance


class Entry(NamedTuple):
    """Lots with one verdict. `key` names them as a review item."""

    key: int
    lots: list[int]
    figures: dict[str, Any]
    judgement: Judgement


class Lots(NamedTuple):
    """The state once all is seen: a row of `totals` for each lot, its sampled `rows`, and its `sketch`."""

    totals: pl.DataFrame
    rows: pl.DataFrame
    sketch: pl.DataFrame
    of_labels: pl.Series  # the lots in which inputs are scored
    tiny: pl.DataFrame  # from `lots.tiny_lots`


def lots_of(state: State, options: DiversityOptions) -> Lots:
    """Return the state in the one form that it has however the corpus was cut into batches."""
    tiny = lots.tiny_lots(state["totals"])
    totals, rows, sketch = (lots.with_tiny_joined(state[name], tiny) for name in ("totals", "sample", "sketch"))
    totals = lots.summed(totals)
    rows = sample.within_quota(rows, sample.quotas(totals, options))
    if "long" in state:
        read_again = rows.drop("text", "labelled", "cut").join(state["long"], ["file", "row"]).select(rows.columns)
        rows = pl.concat((rows.join(read_again, "lot", "anti"), read_again)).sort("lot", "key")
    of_labels = totals.filter(outputs_are_labels(pl.col("labels"), pl.col("texts")))["lot"]
    rows = sample.with_scored_text(rows, of_labels).with_columns(sample="lot")
    return Lots(totals, rows, distinct.of_scored_texts(sketch, of_labels), of_labels, tiny)


class Judging:
    """`entries` are in the order of the groups' names. `scored` has the sampled rows that decided them."""

    def __init__(self, seen: Lots, options: DiversityOptions, scorer: Scorer) -> None:
        self._seen, self._options, self._scorer = seen, options, scorer
        self._registers = distinct.registers_for(seen.totals)
        self.scored = self._scored_alone()
        alone = self._judged(seen.totals, scorer.figures(self.scored), pl.col("lot"))
        if alone["group"].is_unique().all():
            self.entries = self._entries(alone.with_columns(entry="group"), alone.with_columns(sample="group"))
            return
        members = seen.totals.join(alone.select("kind", "table", "sampled", lot="sample"), "lot")
        members, figures = self._with_pools(members, alone)
        members = members.with_columns(entry=_keys(members, _way_of_failing()))
        of_entries = _averaged(members.select("entry", "sample").unique().join(figures, "sample"))
        self.entries = self._entries(members, self._judged(members, of_entries, pl.col("entry")))

    def _scored_alone(self) -> pl.DataFrame:
        """Return the scored rows of each lot. Those of a lot that got only a glance have that score."""
        rows, totals, options = self._seen.rows, self._seen.totals, self._options
        crowded = totals.filter(pl.len().over("group") > sample.FEW_LOTS)["lot"]
        if crowded.is_empty():
            return self._scorer.scored(rows)
        first = rows.filter(pl.col("lot").is_in(crowded.implode()), pl.int_range(pl.len()).over("lot") < _GLANCE_TEXTS)
        glance = self._scorer.as_they_stand(first, most_tokens=min(_GLANCE_TOKENS, options.max_tokens))
        is_low = pl.col("score").implode().list.mean() < _DOUBTFUL * options.max_self_bleu
        has_no_repeats = pl.col("score").max() <= options.repeat_self_bleu
        varied = glance.group_by("lot").agg(varied=is_low & has_no_repeats).filter("varied")
        closer = self._scorer.scored(rows.join(varied, "lot", "anti"))
        return pl.concat((closer, glance.join(varied, "lot", "semi", maintain_order="left")), how="diagonal")

    def _with_pools(self, members: pl.DataFrame, alone: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Return the lots with the `sample` that decides each and its `kind` of failure, and the samples' figures."""
        options = self._options
        is_large = pl.col("texts") >= options.draw_size  # these are kept apart, or they would water the small ones down
        waiting = members.filter(pl.col("kind").is_null(), ~pl.col("table"), pl.col("sampled") < options.draw_size)
        waiting = waiting.with_columns(sample=_keys(waiting, -1 - is_large.cast(pl.Int64)))
        pooled = waiting.filter(pl.len().over("sample") > 1)
        others = members.join(pooled, "lot", "anti").with_columns(sample="lot")
        if pooled.is_empty():
            return others, alone

        rows = self._seen.rows.drop("sample").join(pooled.select("lot", "sample"), "lot")
        rows = rows.with_columns(lots.keys_across_files(rows)).sort("sample", "key")
        scored = self._scorer.scored(rows.filter(pl.int_range(pl.len()).over("sample") < options.most_sampled))
        self.scored = pl.concat((self.scored.join(pooled, "lot", "anti", maintain_order="left"), scored))
        pools = self._judged(pooled, self._scorer.figures(scored), pl.col("sample"))
        pooled = pooled.drop("kind").join(pools.select("sample", "kind"), "sample")
        return pl.concat((others, pooled), how="diagonal"), pl.concat((alone, pools))

    def _judged(self, members: pl.DataFrame, scores: pl.DataFrame, key: pl.Expr) -> pl.DataFrame:
        """Return the figures and the judgement of the lots with each value of `key`, which is given as `sample`."""
        keyed = members.with_columns(sample=key)
        sketch = self._seen.sketch.join(keyed.select("lot", "sample"), "lot").with_columns(lot="sample")
        figures = (
            keyed.group_by("sample")
            .agg(pl.col("lot", "group", "batch", "by", "input").first(), pl.sum(*lots.COUNTS))
            .join(scores, "sample", "left")
            .join(distinct.count_distinct(sketch, self._registers).rename({"lot": "sample"}), "sample", "left")
            .with_columns(
                pl.col("sampled", "draws").fill_null(0),
                distinct=pl.min_horizontal("distinct", "texts"),
                table=pl.col("table_rows") > pl.col("texts") / 2,
                wrapped=pl.col("wrapped") == pl.col("records"),
            )
        )
        error = distinct.error_with(self._registers)
        judgements = [judge(row, self._options, error) for row in figures.iter_rows(named=True)]
        return figures.hstack(pl.DataFrame(judgements, dict.fromkeys(Judgement._fields, pl.String), orient="row"))

    def _entries(self, members: pl.DataFrame, judged: pl.DataFrame) -> list[Entry]:
        """Return an entry for each `sample` of `judged`. Its lots are the members with that `entry`."""
        of_entry = members.group_by(sample="entry").agg(
            lots="lot", inputs=pl.col("input").drop_nulls().sort(), passed=pl.col("kind").is_null().all()
        )
        is_part = pl.len().over("group") > 1
        use_inputs = outputs_are_labels(pl.col("labels"), pl.col("texts"))
        rows = judged.join(of_entry, "sample").with_columns(
            inputs=pl.when(is_part).then("inputs"),
            scored=pl.when(use_inputs).then(pl.lit("input")).otherwise(pl.lit("output")),
        )
        entries = []
        for row in rows.sort("by", "batch", "kind", "table").iter_rows(named=True):
            judgement = Judgement(*(row[name] for name in Judgement._fields))
            if row["passed"] and judgement.kind not in (None, "few_distinct"):
                judgement = Judgement()  # the average is raised by lots that are too small to judge
            names = ("batch", "by", "inputs", "records", "texts", "failed", *_MEANS, "sampled", "draws", "distinct")
            figures = {name: row[name] for name in (*names, "scored", "table", "wrapped")}
            figures |= {"verdict": judgement.action or "pass", "reason": judgement.reason}
            entries.append(Entry(row["sample"], row["lots"], figures, judgement))
        return entries


def _way_of_failing() -> pl.Expr:
    """Return a number that lots share if they belong in one entry. Tables, which pass unjudged, are kept apart."""
    passing = pl.col("table").cast(pl.Int64) + len(_KINDS)
    return pl.col("kind").replace_strict(_KINDS, range(len(_KINDS)), default=passing, return_dtype=pl.Int64)


def _keys(members: pl.DataFrame, number: pl.Expr) -> pl.Series:
    """Return for each lot a key of its group and this small number. No lot has the same, as no file has its number."""
    numbers = ints(members.select(number).to_series()) + (1 << 40)
    return pl.Series(lots.mixed_with(members["group"].to_numpy(), numbers))


def _averaged(samples: pl.DataFrame) -> pl.DataFrame:
    """Return the figures of each `entry`, as `sample`, from those of its samples."""

    def mean(values: pl.Expr) -> pl.Expr:
        weighted = (values * pl.col("sampled")).implode().list.sum()  # summed in order, whatever the threads
        return pl.when(values.is_not_null().any()).then(weighted / pl.sum("sampled"))

    with_frame = mean(pl.coalesce("self_bleu_with_frame", "self_bleu"))
    averaged = (
        samples.sort("sample")
        .group_by("entry")
        .agg(
            pl.sum("sampled", "draws"),
            self_bleu=mean(pl.col("self_bleu")),
            repeat_share=mean(pl.col("repeat_share")),
            self_bleu_with_frame=pl.when(pl.col("self_bleu_with_frame").is_not_null().any()).then(with_frame),
        )
    )
    return averaged.rename({"entry": "sample"})
