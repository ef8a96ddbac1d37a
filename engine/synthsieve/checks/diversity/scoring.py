"""Scoring sampled rows. Those with one value of `sample` are cut into draws, in the order of their keys."""

from itertools import pairwise

import numpy as np
import polars as pl

from synthsieve.checks.diversity.about import FEWEST_TEXTS
from synthsieve.checks.diversity.options import DiversityOptions
from synthsieve.metrics.bleu import score_batches
from synthsieve.support.devices import Devices
from synthsieve_kernels.bleu.score import Scores
from synthsieve_kernels.bleu.spans import first_tokens, spans_of
from synthsieve_kernels.texts import Ints, Texts

_SCORED_AT_ONCE = 20_000  # texts; it bounds memory and changes no score


class Scorer:
    def __init__(self, options: DiversityOptions, threads: int) -> None:
        self._options, self._devices = options, Devices("cpu", threads)

    def scored(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return the rows of full draws with their `score`. A sample too small for a draw is one.

        A sample that scores too high is scored again on what varies in it. Its first scores stay as `with_frame`.
        """
        drawn = self.as_they_stand(rows).with_columns(with_frame=pl.lit(None, pl.Float64))
        options = self._options
        too_high = (pl.col("self_bleu") > options.max_self_bleu) | (pl.col("repeat_share") > options.max_repeat_share)
        doubtful = self.figures(drawn).filter(too_high, pl.col("sampled") >= FEWEST_TEXTS)["sample"]
        if doubtful.is_empty():
            return drawn
        is_doubtful = pl.col("sample").is_in(doubtful.implode())
        again = pl.concat(map(self.without_frames, drawn.filter(is_doubtful).partition_by("sample")))
        scores = self.scores(again["varies"].fill_null(again["text"]), again["draw"].to_numpy())
        had_frame = pl.col("varies").is_not_null().any().over("sample")
        again = again.with_columns(score=scores, with_frame=pl.when(had_frame).then("score")).drop("varies")
        return pl.concat((drawn.filter(~is_doubtful), again))

    def as_they_stand(self, rows: pl.DataFrame, *, most_tokens: int | None = None) -> pl.DataFrame:
        """Return the rows of full draws with their `draw` and `score`. A smaller draw would score lower."""
        size, place = pl.len().over("sample"), pl.int_range(pl.len()).over("sample")
        draw_size = self._options.draw_size
        drawn = (
            rows.sort("sample", "key")
            .filter(size > 1, (place < size - size % draw_size) | (size < draw_size))
            .with_columns(draw=(place % draw_size == 0).cast(pl.Int64).cum_sum())
        )
        return drawn.with_columns(score=self.scores(drawn["text"], drawn["draw"].to_numpy(), most_tokens))

    def figures(self, scored: pl.DataFrame) -> pl.DataFrame:
        """Return `sampled`, `draws`, `self_bleu`, `repeat_share` and `self_bleu_with_frame` of each `sample`."""
        with_frame = pl.col("with_frame") if "with_frame" in scored.columns else pl.when(False).then("score")
        return scored.group_by("sample").agg(
            sampled=pl.len().cast(pl.Int64),
            draws=pl.col("draw").n_unique().cast(pl.Int64),
            self_bleu=pl.col("score").implode().list.mean(),  # summed in order, whatever the threads
            repeat_share=(pl.col("score") > self._options.repeat_self_bleu).mean(),
            self_bleu_with_frame=with_frame.implode().list.mean(),
        )

    def without_frames(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Return the rows with `varies`: the text without the frame of its lot, or null if that has none."""
        from synthsieve.checks.diversity.frame import what_varies  # most scans need neither it nor its kernel

        large_lot = pl.when(pl.len().over("lot") >= FEWEST_TEXTS).then("lot")  # the small ones go together
        varies = pl.Series("varies", dtype=pl.String).clear(len(rows))
        for places in rows.with_row_index("place").group_by(large_lot).agg("place")["place"]:
            if (left := what_varies(rows["text"].gather(places), self._options.max_tokens)) is not None:
                varies = varies.scatter(places, left)
        return rows.with_columns(varies)

    def scores(self, texts: pl.Series, draws: Ints, most_tokens: int | None = None) -> Scores:
        """Return each text's score in its draw. The numbers of the draws must rise."""

        def cut(whole: Texts) -> Texts:
            return first_tokens(spans_of(whole), most_tokens or self._options.max_tokens)

        draws, scores = np.array(draws, np.int64), np.empty(len(draws))
        starts = np.unique(np.searchsorted(draws, draws[::_SCORED_AT_ONCE])).tolist()
        for start, end in pairwise([*starts, len(draws)]):
            scores[start:end] = score_batches(texts[start:end], draws[start:end], self._devices, cut)
        return scores
