"""Thinning records that repeat each other to a part that passes.

Records are taken some thousands at a time. Copies of a kept text go at once. The others join those kept so far, and the
texts with the highest scores are dropped, round by round, until the draws of the rest pass with a little to spare.
Once very many are kept, they stand as they are and a new set begins, so that time stays linear.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

from synthsieve.checks.diversity.lots import keys_across_files
from synthsieve.checks.diversity.options import DiversityOptions
from synthsieve.checks.diversity.scoring import Scorer
from synthsieve.support.columns import to_column, to_texts
from synthsieve_kernels.bleu.score import Scores
from synthsieve_kernels.bleu.spans import first_tokens, hash_spans, spans_of

_TAKEN_DRAWS, _SETTLED_DRAWS = 10, 50  # a draw then seldom holds two like texts of different sets
_SPARE_SCORE, _SPARE_REPEATS = 0.03, 0.06  # about three standard deviations of a draw: a new scan draws anew
_LEAST_DROPPED = 0.03  # of the texts, in one round


class Thinner:
    """`add` the rows in the corpus's order, then `finish`. Both yield `file` and `row` of the records to drop."""

    def __init__(self, options: DiversityOptions, scorer: Scorer) -> None:
        self._options, self._scorer = options, scorer
        self._waiting: pl.DataFrame | None = None
        self._kept: pl.DataFrame | None = None
        self._settled_hashes = np.empty(0, np.uint64)  # sorted

    def add(self, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
        waiting = rows if self._waiting is None else pl.concat((self._waiting, rows))
        taken = _TAKEN_DRAWS * self._options.draw_size
        while len(waiting) >= taken:
            yield self._take(waiting[:taken])
            waiting = waiting[taken:]
        self._waiting = waiting

    def finish(self) -> Iterator[pl.DataFrame]:
        if self._waiting is not None and len(self._waiting):
            yield self._take(self._waiting)

    def _take(self, rows: pl.DataFrame) -> pl.DataFrame:
        scored_part = self._scorer.without_frames(rows).select(pl.coalesce("varies", "text")).to_series()
        new = rows.select(
            "file",
            "row",
            keys_across_files(rows),
            text=to_column(first_tokens(spans_of(to_texts(scored_part)), self._options.max_tokens)),
            hash=hash_spans(spans_of(to_texts(rows["text"]))),
        )
        offered = new if self._kept is None else pl.concat((self._kept, new))
        kept = offered.filter(pl.col("hash").is_first_distinct() & ~self._were_settled(offered["hash"]))
        kept = self._passing(kept.sort("key"))
        self._kept = kept
        if len(kept) >= _SETTLED_DRAWS * self._options.draw_size:
            self._settled_hashes = np.sort(np.append(self._settled_hashes, kept["hash"]), kind="stable")
            self._kept = None
        return offered.select("file", "row").join(kept, ["file", "row"], "anti")

    def _were_settled(self, hashes: pl.Series) -> pl.Series:
        first, after = (np.searchsorted(self._settled_hashes, hashes.to_numpy(), side) for side in ("left", "right"))
        return pl.Series(first < after)

    def _passing(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return the rows that are left once enough of the highest scores are gone. Of equals, the first stays."""
        options = self._options
        while len(rows) > 1:
            scores = self._scores(rows["text"])
            over_limit = scores.mean() - (options.max_self_bleu - _SPARE_SCORE)
            repeats = (scores > options.repeat_self_bleu).mean() - max(options.max_repeat_share - _SPARE_REPEATS, 0)
            if over_limit <= 0 and repeats <= 0:
                break
            dropped = int(len(rows) * min(max(over_limit, repeats / 2, _LEAST_DROPPED), 1 / 2)) or 1
            order = np.lexsort((rows["row"], rows["file"], scores))
            rows = rows[np.sort(order[:-dropped])]
        return rows

    def _scores(self, texts: pl.Series) -> Scores:
        """Return a score for every text. The last draw is filled up with texts of the one before."""
        count, size = len(texts), min(self._options.draw_size, len(texts))
        starts = np.minimum(np.arange(0, count, size), count - size)
        members = (starts[:, None] + np.arange(size)).ravel()
        scores = np.empty(count)
        scores[members] = self._scorer.scores(texts.gather(members), np.arange(len(members)) // size)
        return scores
