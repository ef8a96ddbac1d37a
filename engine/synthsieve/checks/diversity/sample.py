"""Each group's sample, drawn by hash, and its score."""

from itertools import pairwise

import numpy as np
import polars as pl

from synthsieve.checks.diversity.options import DiversityOptions
from synthsieve.checks.sampling import lowest_rows, shared_quota
from synthsieve.corpus.generated import scored_text
from synthsieve.metrics.bleu import score_batches
from synthsieve.support.columns import to_column, to_texts
from synthsieve.support.devices import Devices
from synthsieve_kernels.bleu.score import Scores
from synthsieve_kernels.bleu.spans import Spans, first_tokens, spans_of
from synthsieve_kernels.texts import Ints, Texts

_GROUPS_WITH_ALL_DRAWS = 16  # more large groups share the draws of so many, which bounds the state
_SCORED_AT_ONCE = 20_000  # texts; it bounds memory and changes no score
_SPARE_BYTES_PER_TOKEN = 8  # a text this short is kept whole: finding its last token would cost more than it saves


def quota(totals: pl.DataFrame, options: DiversityOptions) -> int:
    """Return how many records to keep of each group. With many large groups, each gets fewer draws."""
    large = int((totals["texts"] > options.draw_size).sum())
    return options.draw_size * shared_quota(options.draws, large, _GROUPS_WITH_ALL_DRAWS)


def thin(rows: pl.DataFrame, most: int, options: DiversityOptions) -> pl.DataFrame:
    """Keep `most` rows of each group. Texts are copied, or each would keep alive the whole buffer that it came in."""
    kept = lowest_rows(rows, most)
    return kept.with_columns(heads(spans_of(to_texts(kept[name])), options).alias(name) for name in ("text", "input"))


def heads(texts: Spans, options: DiversityOptions) -> pl.Series:
    """Return as much of each text as is scored, or a little more."""
    return to_column(first_tokens(texts, options.max_tokens, _SPARE_BYTES_PER_TOKEN * options.max_tokens))


def score_samples(
    rows: pl.DataFrame, groups_of_labels: pl.Series, options: DiversityOptions, threads: int
) -> pl.DataFrame:
    """Return `group`, `sampled`, `draws`, `self_bleu` and `repeat_share` of each group that has two texts or more.

    Only full draws are scored, unless the group is too small for one: a smaller draw would score lower.
    """
    size, place = pl.len().over("group"), pl.int_range(pl.len()).over("group")
    drawn = (
        rows.sort("group", "key")
        .filter(size > 1, (place < size - size % options.draw_size) | (size < options.draw_size))
        .select(
            "group",
            opens_draw=place % options.draw_size == 0,
            text=scored_text(pl.col("group").is_in(groups_of_labels.implode())),
        )
    )
    scores = _score_draws(drawn["text"], drawn["opens_draw"].to_numpy().cumsum(dtype=np.int64), options, threads)
    score = pl.col("score")
    return (
        drawn.with_columns(score=scores)
        .group_by("group")
        .agg(
            sampled=pl.len(),
            draws=pl.col("opens_draw").sum(),
            self_bleu=score.implode().list.mean(),  # summed in order, whatever the threads
            repeat_share=(score > options.repeat_self_bleu).mean(),
        )
    )


def _score_draws(texts: pl.Series, draws: Ints, options: DiversityOptions, threads: int) -> Scores:
    """Return each text's score. Some whole draws are scored at a time, so that many groups need little memory."""

    def cut(whole: Texts) -> Texts:
        return first_tokens(spans_of(whole), options.max_tokens)

    scores = np.empty(len(draws))
    starts = np.unique(np.searchsorted(draws, draws[::_SCORED_AT_ONCE])).tolist()
    for start, end in pairwise([*starts, len(draws)]):
        scores[start:end] = score_batches(texts[start:end], draws[start:end], Devices("cpu", threads), cut)
    return scores
