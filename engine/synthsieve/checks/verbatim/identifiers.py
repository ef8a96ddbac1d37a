"""Findings of kind `identifier`: listed values in a batch's strings, numbers and object keys."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from synthsieve.checks.verbatim.judge import CopyJudge, overlaps_copy, side_of
from synthsieve.corpus.batch import Batch
from synthsieve.index.cells import spelt_scalars
from synthsieve.index.identifiers import FIELD, HOLDER, INSIDE, REASONS, SHORT_TEXT, TERM, Identifiers, find_hits
from synthsieve.index.table import column_name
from synthsieve.privacy.labels import HIDDEN_KEY
from synthsieve.support.columns import ints
from synthsieve_kernels.copies.landmarks import original_spans
from synthsieve_kernels.normalise import folding, normalise
from synthsieve_kernels.texts import Ints, pack

_DETAILS = {
    TERM: "a listed term",
    FIELD: "a value of an identifier field",
    HOLDER: "a whole short reference that holds an identifier",
    INSIDE: "an identifier from inside a reference text",
    SHORT_TEXT: "the field equals a short reference",
}
_REJECTED = (TERM, FIELD, HOLDER)
_BY_REASON = pl.DataFrame(
    [
        ("identifier", "reject" if reason in _REJECTED else "review", _DETAILS[reason], reason == SHORT_TEXT)
        for reason in REASONS
    ],
    ["kind", "action", "detail", "ordinary"],
    orient="row",
)
_ROW = 3  # cells, from which a record has been judged as a row


def in_context(found: pl.DataFrame, batch: Batch, copies: pl.DataFrame, compared: Ints | None) -> pl.DataFrame:
    """Leave out what a copy around it already says, and what unrelated rows of a table share by chance.

    `compared` tells how many cells of each record were compared with the reference's table.
    """
    if "string" in found.columns and len(copies):
        found = found.filter((pl.col("action") == "reject") | pl.Series(~overlaps_copy(found, copies)))
    if compared is None or not found["crowded"].any():
        return found
    places = batch.strings[found["string"]] if "string" in found.columns else found
    ours, theirs = (
        paths.replace({path: column_name(path) for path in paths.drop_nulls().unique()})
        for paths in (places["field"], found["reference_field"])
    )
    by_chance = (found["crowded"] & (ours == theirs)).fill_null(False) & pl.Series(compared[places["record"]] >= _ROW)
    return found.with_columns(
        action=pl.when(by_chance).then(pl.lit("review")).otherwise("action"),
        detail=pl.when(by_chance).then(pl.col("detail") + ", which repeats there too").otherwise("detail"),
    ).filter(~by_chance | pl.col("coded"))


class IdentifierFinder:
    def __init__(self, lists: Sequence[Identifiers], judge: CopyJudge) -> None:
        self._lists, self._judge = lists, judge
        self.digits = min(listed.digits for listed in lists)

    def find(self, batch: Batch) -> list[pl.DataFrame]:
        """Give the findings in strings, object keys and whole numbers. They also have the columns of SOURCES."""
        found = [self.in_strings(batch), self._in_keys(batch), self._in_numbers(batch)]
        return [frame for frame in found if frame is not None]

    def in_strings(self, batch: Batch) -> pl.DataFrame | None:
        """In NumPy, as a Polars expression would cost a single text more than all else."""
        frames, places = [], []
        for listed in self._lists:
            if not len(hits := find_hits(batch.normalised, listed.values)):
                continue
            text, start, end, value = hits.T
            sources, offsets = pl.DataFrame(listed.sources.take(value)), batch.normalised.offsets
            reason = ints(sources["reason"].to_physical())
            whole = (start == offsets[text]) & (end == offsets[text + 1])
            kept = (whole | (reason != REASONS.index(SHORT_TEXT))) & ~self._judge.is_allowed(batch, text, start, end)
            if kept.any():
                start, end = original_spans(side_of(batch, text[kept]), folding(), start[kept], end[kept])
                frames.append(sources if kept.all() else sources[np.flatnonzero(kept)])
                places.append(np.stack((text[kept], start, end, reason[kept])))
        if not frames:
            return None
        text, start, end, reason = np.hstack(places)
        order = np.lexsort((-end, reason, start, text))
        # A value within a longer one that is at least as grave, such as the number in `SSN 078-05-1120`, is no news.
        place, rejects = (text << 32 | end)[order], reason[order] <= REASONS.index(HOLDER)
        covered = (np.maximum.accumulate(np.append(-1, before[:-1])) for before in (place * rejects, place))
        news = order[place > np.where(rejects, *covered)]
        spans = map(pl.Series, ("string", "start", "end"), (text[news], start[news], end[news]))
        found: pl.DataFrame = pl.concat(frames)[news]
        return found.hstack([*spans, *_BY_REASON[reason[news]]])

    def _in_numbers(self, batch: Batch) -> pl.DataFrame | None:
        if batch.scalars.is_empty():
            return None
        numbers = spelt_scalars(batch).filter(~pl.col("text").str.contains(".", literal=True))
        if (hits := self.in_strings(Batch(batch.records, numbers))) is None:
            return None
        return hits.drop("string").hstack(numbers[hits["string"]].select("record", "field"))

    def _in_keys(self, batch: Batch) -> pl.DataFrame | None:
        """A key is reported once for each record, by the path that leads to it."""
        plain = normalise(pack(batch.all_paths))
        if not any(len(find_hits(plain, listed.values)) for listed in self._lists):
            return None
        paths = pl.Series(batch.all_paths)
        hits = self.in_strings(Batch(batch.records, pl.DataFrame({"text": paths})))
        if hits is None or (hits := hits.filter(~pl.col("ordinary"))).is_empty():
            return None
        hits = hits.with_columns(path=paths.gather(hits["string"]))
        hits = hits.with_columns(field=pl.col("path").str.head(pl.col("start").min().over("path")) + HIDDEN_KEY)
        holders = pl.concat((batch.strings, batch.scalars)).select("record", path="field")
        keys = hits.join(holders, on="path").drop("string", "start", "end", "path").unique()
        return keys.sort(pl.all()).with_columns(pl.col("detail") + ", in an object key")
