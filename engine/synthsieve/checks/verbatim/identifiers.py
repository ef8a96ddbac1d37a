"""Findings of kind `identifier`: listed values in a batch's strings, numbers and object keys.

Values are found exactly, in normalised text and at word boundaries. Why a value was listed decides the action.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.readings import other_readings
from synthsieve.checks.verbatim.positions import basic_side_of, normalised_spans, side_of
from synthsieve.checks.verbatim.public import PublicText
from synthsieve.corpus.batch import Batch
from synthsieve.index.cells import spelt_scalars
from synthsieve.index.identifiers import (
    FIELD,
    HOLDER,
    INSIDE,
    NO_NUMBER,
    REASONS,
    SHORT_TEXT,
    TERM,
    Identifiers,
    find_hits,
)
from synthsieve.index.table import column_name
from synthsieve.privacy.labels import HIDDEN_KEY
from synthsieve.reading.folding import folding
from synthsieve.reading.rarity import ordinary_bits
from synthsieve.support.columns import Flags, ints, spans_as_column
from synthsieve_kernels.copies.landmarks import original_spans
from synthsieve_kernels.normalise import basic_folding
from synthsieve_kernels.records.values import Hit
from synthsieve_kernels.texts import Ints

_DETAILS = {
    TERM: "a listed term",
    FIELD: "an identifier of the reference",
    HOLDER: "a whole short reference that holds an identifier",
    INSIDE: "an identifier from inside a reference text",
    SHORT_TEXT: "the field equals a short reference, or asks its question",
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
_LAST_ASCII = 0x7F
_SUBJECT_BITS = 12.5  # in ordinary text: "help" and "name" have fewer, and "vote" has more
LEAST_ROW_CELLS = 3  # compared cells from which a record counts as judged as a row: the value, and two more


class _Spans(NamedTuple):
    """Where values stand, in code points of the original strings, and the number of the reason for listing each."""

    string: Ints
    start: Ints
    end: Ints
    reason: Ints


def by_chance_softened(found: pl.DataFrame, batch: Batch, compared: Ints | None) -> pl.DataFrame:
    """Return the findings of exact values, without rejections for what unrelated rows share by chance.

    `compared` tells how many cells of each record were compared with the reference's table, if it has one.
    """
    if compared is None or not found["crowded"].any():
        return found
    by_chance = _shared_by_chance(found, batch, compared)
    softened = found.with_columns(
        action=pl.when(by_chance).then(pl.lit("review")).otherwise("action"),
        detail=pl.when(by_chance).then(pl.col("detail") + ", which repeats there too").otherwise("detail"),
    )
    return softened.filter(~by_chance | pl.col("coded"))  # a code goes to review, and a name passes


def _shared_by_chance(found: pl.DataFrame, batch: Batch, compared: Ints) -> pl.Series:
    """Return whether each value stands in its own column, where unrelated rows collide, of a record judged as a row."""
    cells = batch.strings[found["string"]] if "string" in found.columns else found
    same_column = _column_names(cells["field"]) == _column_names(found["reference_field"])
    judged_as_row = pl.Series(compared[cells["record"]] >= LEAST_ROW_CELLS)
    return (found["crowded"] & same_column).fill_null(False) & judged_as_row


def _column_names(fields: pl.Series) -> pl.Series:
    return fields.replace({field: column_name(field) for field in fields.drop_nulls().unique()})


class IdentifierFinder:
    def __init__(self, lists: Sequence[Identifiers], public: PublicText, keeps_variants: bool) -> None:
        """`keeps_variants` says that some lists hold their values with accents and other variants not folded."""
        self._lists, self._public, self._keeps_variants = lists, public, keeps_variants
        self.digits = min(listed.digits for listed in lists)

    def in_strings(self, batch: Batch) -> pl.DataFrame | None:
        """Return the findings in the batch's strings, or None if there are none.

        The work is done in NumPy, as a Polars expression would cost a single text more than all else.
        """
        each = self._in_lists(batch)
        if len(batch.disguises.readings.of_text):
            each += [_disguised(batch, *found) for found in self._in_lists(batch.derived(other_readings))]
        if not any(len(sources) for sources, _ in each):
            return None
        sources: pl.DataFrame = pl.concat([sources for sources, _ in each])
        string, start, end, reason = np.hstack([spans for _, spans in each])
        offsets = [pl.Series("string", string), pl.Series("start", start), pl.Series("end", end)]
        return sources.hstack([*offsets, *_BY_REASON[reason]])

    def _in_lists(self, batch: Batch) -> list[tuple[pl.DataFrame, _Spans]]:
        return [found for listed in self._lists if (found := self._listed_in(batch, listed)) is not None]

    def _listed_in(self, batch: Batch, listed: Identifiers) -> tuple[pl.DataFrame, _Spans] | None:
        """Return the source and the span of each of one list's values that counts in the strings, or None for none."""
        hits = find_hits(batch.folded, listed.values)
        if self._keeps_variants and batch.raw.data.max() > _LAST_ASCII:
            hits = np.vstack((hits, _hits_with_variants(batch, listed)))
        if not len(hits):
            return None
        hit = Hit(*hits.T)
        sources = pl.DataFrame(listed.sources.take(hit.value))
        reason = ints(sources["reason"].to_physical())
        kept = self._counts(batch, hit, reason)
        if not kept.any():
            return None
        start, end = original_spans(side_of(batch, hit.text[kept]), folding(), hit.start[kept], hit.end[kept])
        sources = sources if kept.all() else sources[np.flatnonzero(kept)]
        return sources, _Spans(hit.text[kept], start, end, reason[kept])

    def _counts(self, batch: Batch, hit: Hit[Ints], reason: Ints) -> Flags:
        """Return whether each hit counts. Allowed text does not. A short reference must be the string or a question."""
        offsets = batch.folded.offsets
        is_whole = (hit.start == offsets[hit.text]) & (hit.end == offsets[hit.text + 1])
        is_allowed = self._public.covers(batch.folded, hit.text, hit.start, hit.end)
        counts = is_whole | (reason != REASONS.index(SHORT_TEXT))
        if (is_question := ~counts & (batch.folded.data[hit.end - 1] == ord("?"))).any():
            questions = spans_as_column(batch.folded.data, hit.start[is_question], hit.end[is_question])
            counts[is_question] = _have_a_subject(questions)
        return np.asarray(counts & ~is_allowed)

    def in_numbers(self, batch: Batch) -> pl.DataFrame | None:
        """Return the findings in whole numbers, which have a record and a field but no span."""
        if batch.scalars.is_empty() or self.digits == NO_NUMBER:
            return None
        numbers = spelt_scalars(batch).filter(~pl.col("text").str.contains(".", literal=True))
        if (hits := self.in_strings(Batch(batch.records, numbers))) is None:
            return None
        return hits.drop("string").hstack(numbers[hits["string"]].select("record", "field"))


def _have_a_subject(questions: pl.Series) -> Flags:
    """Return whether each folded question has a word that small talk lacks, as "can pigs fly?" does."""
    words = questions.str.extract_all(r"\p{Han}|[\p{L}\p{N}&&\P{Han}]+").to_frame("word").with_row_index()
    words = words.explode("word").drop_nulls()
    flags = np.zeros(len(questions), np.bool_)
    flags[ints(words["index"])[ordinary_bits(words["word"]) >= _SUBJECT_BITS]] = True
    return flags


def in_keys(batch: Batch, hits: pl.DataFrame) -> pl.DataFrame:
    """Return the findings in object keys, given those in the batch's `all_paths`.

    A key is reported once for each record, by the path that leads to it.
    """
    paths = pl.Series(batch.all_paths, dtype=pl.String)
    # The field is cut before its first listed value, so that the finding does not give that away.
    before_first_hit = pl.col("path").str.head(pl.col("start").min().over("path"))
    hits = hits.with_columns(path=paths.gather(hits["string"])).with_columns(field=before_first_hit + HIDDEN_KEY)
    holders = pl.concat((batch.strings, batch.scalars)).select("record", path="field")
    keys = hits.drop("record", strict=False).join(holders, on="path").drop("string", "start", "end", "path").unique()
    return keys.sort(pl.all()).with_columns(pl.col("detail") + ", in an object key")


def _disguised(batch: Batch, sources: pl.DataFrame, spans: _Spans) -> tuple[pl.DataFrame, _Spans]:
    """Return those values in the batch's other readings that are disguised, with their spans in the stored strings."""
    string, start, end, disguised = batch.disguises.stored_spans(spans.string, spans.start, spans.end)
    is_whole_string = batch.disguises.readings.whole[spans.string] > 0
    counts = disguised & (is_whole_string | (spans.reason != REASONS.index(SHORT_TEXT)))
    return sources.filter(counts), _Spans(string[counts], start[counts], end[counts], spans.reason[counts])


def _hits_with_variants(batch: Batch, listed: Identifiers) -> Ints:
    """Return the values that stand in `batch.normalised`, as hits in `batch.folded`."""
    basic = batch.with_strings(batch.strings, batch.raw)  # a batch holds only one normalised form at a time
    hit = Hit(*np.ascontiguousarray(find_hits(basic.normalised, listed.values).T))
    start, end = original_spans(basic_side_of(basic, hit.text), basic_folding(), hit.start, hit.end)
    start, end = normalised_spans(side_of(batch, hit.text), hit.text, start, end)
    return np.column_stack(hit._replace(start=start, end=end))[start < end]
