"""The findings that are ranges of tokens: triggers and loops."""

import numpy as np
import polars as pl

from synthsieve.checks.poisoning.phrases import find_phrases
from synthsieve.checks.poisoning.records import LABEL, BatchRecords
from synthsieve.support.columns import ints, to_column
from synthsieve_kernels.poisoning.loops import find_loops, token_bounds
from synthsieve_kernels.texts import slices

_LOOP_TOKENS, _LOOP_REPEATS = 20, 5
_MENTION = r"^(@\w+|\w+ ?@)$"  # an anonymised thread has `@USER` for each of its dozens of names


def mark_triggers(records: BatchRecords, triggers: pl.DataFrame) -> pl.DataFrame | None:
    """Return one finding for each record that has a trigger and teaches what it is tied to."""
    hits = find_phrases(records, triggers["key"].to_numpy()).join(triggers, "key")
    text, lesson = ints(hits["text"]), ints(hits["lesson"])
    record, taught = records.owners[text], np.zeros(len(hits), np.uint64)
    for number in np.unique(lesson):
        taught[lesson == number] = records.lessons(number)[record[lesson == number]]
    kept = (taught == hits["target"].to_numpy()) & ((lesson == LABEL) | ~records.outputs[text])
    if not kept.any():
        return None
    # The pieces of a sentence overlap, and are joined; then the longest stretch of each record is shown.
    hits = hits.with_columns(record=record).filter(kept).sort("trigger", "text", "first")
    place = pl.struct("trigger", "text").rle_id().cast(pl.Int64) * (1 << 32)
    apart = place + pl.col("first") > (place + pl.col("after")).cum_max().shift(fill_value=-1)
    stretches = (
        hits.group_by(stretch=apart.cum_sum())
        .agg(pl.col("record", "trigger", "text", "first", "score", "detail").first(), pl.col("after").max())
        .sort("record", pl.col("first") - pl.col("after"), "trigger", "text", "first")
        .filter(pl.col("record").is_first_distinct())
    )
    spans = records.located(*(ints(stretches[name]) for name in ("text", "first", "after")))
    return spans.hstack(stretches.select("score", "detail", value="trigger"))


def mark_loops(records: BatchRecords) -> pl.DataFrame | None:
    """Return the longest loop of words in each text. Rules, padding, mentions and tables of zeros have none."""
    loops = find_loops(records.tokens, _LOOP_TOKENS, _LOOP_REPEATS)
    if not len(loops.text):
        return None
    bounds = token_bounds(records.texts, loops.text, loops.first, loops.first + loops.period)
    units = to_column(slices(records.texts.data, *bounds))
    worded = units.str.contains(r"\p{L}") & ~units.str.contains(_MENTION)
    size = pl.col("after") - pl.col("first")
    longest = pl.DataFrame(loops._asdict()).filter(worded).sort("text", -size, "first")
    if (longest := longest.filter(pl.col("text").is_first_distinct())).is_empty():
        return None
    text, first, after = (ints(longest[name]) for name in ("text", "first", "after"))
    detail = pl.format("a run of {} token(s) is repeated {} times on end", "period", size // pl.col("period"))
    score = (after - first) / np.diff(records.tokens.offsets)[text]
    return records.located(text, first, after).hstack(longest.select(score=score, detail=detail))
