"""What a match discloses of its source, and so whether it is a copy, a template, stock wording or nothing.

The index has weighed each word of the reference in bits. A match is a copy if the bits that it reproduces clear a bar.
The reference sets that bar: where its texts share little, likeness has no innocent cause and the bar is low. Where they
are *formulaic*, a new text resembles them too, and the bar rises with each particular that the record contradicts.

Bits release only a count, and a near-match of a short text that lacks its rare words. For any other match they choose
between reject and review.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.checks.verbatim.options import VerbatimOptions
from synthsieve.checks.verbatim.positions import normalised_spans, region_table
from synthsieve.support.columns import Flags, ints
from synthsieve_kernels.copies.agreement import MARGIN, NO_TEMPLATE, Agreement, name_templates, weigh_matches
from synthsieve_kernels.copies.columns import UNVERIFIED, Match, Region
from synthsieve_kernels.copies.landmarks import Side
from synthsieve_kernels.copies.sharing import FILLED_IN, Sharing
from synthsieve_kernels.copies.weights import WITHIN
from synthsieve_kernels.texts import Ints

Bits = NDArray[np.float64]

# The bar. Its numbers were fitted to clinical notes, filled-in forms, benchmarks and planted leaks.
_LEAST_BITS = 8.0  # about one rare word
_BEYOND_COMMONPLACE = 32.0  # the least for a passage of common code or well-known text,
_COMMONPLACE_SHARES = (0.2, 0.45)  # reached as the share of such words goes from that of prose to that of code
_FORMULAIC_SHARES = (0.07, 0.13)  # of shared wording: prose and code have less, and clinical notes more
_OWN_PART = 0.3  # how much the source counts in that share. One text is a small sample, so the reference counts more
_PER_CONTRADICTED = 6.0  # bits that the bar rises by for each contradicted one, in the span
_PER_CONTRADICTED_AROUND = 1.75  # and in its margins
_ENOUGH_OF_SOURCE = 0.6  # the bar is no higher than this share of all the source's bits, within these bounds:
_BEYOND_A_NAME = 40.0  # more than a stranger of the same name has of a form that few texts share,
_A_FULL_NAME = 20.0  # or of a filled-in template
_MOST_BITS = 180.0  # more than a new clinical note shares with an old one; it takes a formulaic reference

# The bar for a short text, which chance matches more easily.
_SHORT = 100  # bytes
_WHOLE_SHORT_BITS = 28.0  # if all its words stand in the record; a common question has fewer
_NEAR_SHORT_BITS = 40.0  # otherwise,
_PER_LACKING = 8.0  # and so many more for each bit that the record lacks,
_MOST_SHORT_BITS = 80.0  # up to this
_RARE_WORD_BITS = 4.0  # a word of this weight must not be lacking; "capital" has 6
_MOST_LACKING = 0.25  # nor may common words that add up to this share of the bits that agree
_MOST_OF_SHORT = 0.9  # less of it than this, in common words, is a phrase that any text may have

_BESIDE_A_COUNT = 32  # bytes of other words, under which a count is only a count


class Reason(IntEnum):
    """Why a match gets its kind. The reasons for a copy come first."""

    PARTICULAR = 0
    WHOLE = 1
    UNVERIFIED = 2
    TEMPLATE = 3
    COMMONPLACE = 4
    DIFFERS = 5
    COMMON_WORDS = 6
    NOTHING = 7


class Weighed(NamedTuple):
    """For each match its `Reason` and its bits; for a template also its first holder, and how many texts hold it."""

    reasons: Ints
    bits: Bits
    templates: Ints
    holders: Ints

    def of(self, chosen: Flags) -> "Weighed":
        """Return the rows of the chosen matches."""
        return Weighed(self.reasons[chosen], self.bits[chosen], self.templates[chosen], self.holders[chosen])


class Scales:
    def __init__(self, reference: Side, sizes: Ints, sharing: Sharing, options: VerbatimOptions) -> None:
        self._reference, self._sizes, self._sharing, self._options = reference, sizes, sharing, options
        word_bytes = sharing.word_bytes.astype(np.float64)
        self._shared_overall = float((sharing.formulaic * word_bytes).sum() / max(word_bytes.sum(), 1))
        self._most_bits = float(np.interp(self._shared_overall, _FORMULAIC_SHARES, (_BEYOND_A_NAME, _MOST_BITS)))

    def weigh(self, records: Side, matches: Ints) -> Weighed:
        """Return what each match discloses."""
        match = Match(*np.ascontiguousarray(matches.T))
        verified = match.matched != UNVERIFIED
        spans = self._spans(records, match, verified)
        reference, weights = self._reference.normalised, self._sharing.weights
        table = weigh_matches(records.normalised, reference, weights, spans, self._options.work_limit)
        agreement = Agreement(*table.T)
        reasons = np.where(verified, self._reasons(agreement, Region(*spans.T)), Reason.UNVERIFIED)
        is_light_copy = (reasons < Reason.UNVERIFIED) & (agreement.agreed < _A_FULL_NAME)
        if (is_doubtful := is_light_copy & (2 * agreement.template_bytes >= agreement.word_bytes)).any():
            reasons[_explained(match, is_doubtful, by=reasons == Reason.TEMPLATE)] = Reason.TEMPLATE

        templates, holders = np.full(len(matches), NO_TEMPLATE), np.zeros(len(matches), np.int64)
        if (is_template := reasons == Reason.TEMPLATE).any():
            templates[is_template], holders[is_template] = name_templates(reference, self._sharing, spans[is_template])
            reasons[is_template & (templates == NO_TEMPLATE)] = Reason.COMMON_WORDS
        return Weighed(reasons, agreement.agreed, templates, holders)

    def _spans(self, records: Side, match: Match[Ints], verified: Flags) -> Ints:
        """Return the matches as regions. An unverified one, which would be too costly to align, gets empty spans."""
        end = np.where(verified, match.end, match.start)
        reference_end = np.where(verified, match.reference_end, match.reference_start)
        return region_table(
            strings=match.string,
            spans=normalised_spans(records, match.string, match.start, end),
            sources=match.source,
            reference_spans=normalised_spans(self._reference, match.source, match.reference_start, reference_end),
        )

    def _reasons(self, agreement: Agreement[Bits], span: Region[Ints]) -> Ints:
        """Return the first reason that applies to each match."""
        sources, agreed, half = span.source, agreement.agreed, agreement.word_bytes / 2
        is_short = self._sizes[sources] < min(self._options.min_match, _SHORT)
        differs = agreement.lacking + agreement.contradicted + agreement.contradicted_around > 0
        is_whole = self._is_all_weighed(span) & np.where(is_short, agreement.altered == 0, ~differs)
        formulaic = self._formulaic(sources)
        bar = np.where(is_short, _short_bar(agreement, is_whole, formulaic), self._bar(agreement, sources, formulaic))
        is_commonplace = agreement.commonplace_bytes > half
        # Each value of a filled-in form may be common, and all together still belong to one person.
        is_held_by_few = self._sharing.whole[sources] == 0
        is_one_persons = is_whole & ~is_short & is_held_by_few & (~is_commonplace | (2 * agreed >= _BEYOND_COMMONPLACE))
        beside_count = agreement.word_bytes - agreement.counting_bytes
        is_count = (agreement.counting_bytes > half) & (beside_count < _BESIDE_A_COUNT)
        lacks_much = agreement.lacking >= _MOST_LACKING * agreed
        lacks_rare_words = lacks_much | (agreement.rarest_lacking >= _RARE_WORD_BITS)
        is_chance = is_short & ~is_whole & (lacks_rare_words | self._cuts_word(span)) & (agreed < _NEAR_SHORT_BITS)
        is_part = span.reference_end - span.reference_start < _MOST_OF_SHORT * self._sizes[sources]
        is_chance |= is_short & ~is_whole & is_part & (agreed < _A_FULL_NAME)
        choices = {
            Reason.PARTICULAR: agreed >= bar,
            Reason.NOTHING: is_count | is_chance,
            Reason.WHOLE: is_one_persons,
            Reason.TEMPLATE: agreement.template_bytes >= half,
            Reason.COMMONPLACE: is_commonplace,
            Reason.DIFFERS: (agreed >= _LEAST_BITS) & ~is_whole,
        }
        return np.select(list(choices.values()), list(choices), Reason.COMMON_WORDS)

    def _is_all_weighed(self, span: Region[Ints]) -> Flags:
        """Return whether each span with its margins takes in the whole of its source."""
        offsets = self._reference.normalised.offsets
        start, end = offsets[span.source], offsets[span.source + 1]
        reaches_ends = (span.reference_start - start <= MARGIN) & (end - span.reference_end <= MARGIN)
        is_no_part = end - start >= self._sizes[span.source]  # as the reading of one stretch of a text is
        return np.asarray(reaches_ends & is_no_part)

    def _cuts_word(self, span: Region[Ints]) -> Flags:
        """Return whether each span ends within a word of its source, as it does only if whole words make no match."""
        weights = self._sharing.weights
        return np.asarray((weights[span.reference_start] == WITHIN) | (weights[span.reference_end] == WITHIN))

    def _formulaic(self, sources: Ints) -> Bits:
        """Return from 0 to 1 how formulaic each source is."""
        shared = _OWN_PART * self._sharing.formulaic[sources] + (1 - _OWN_PART) * self._shared_overall
        return np.interp(shared, _FORMULAIC_SHARES, (0, 1))

    def _bar(self, agreement: Agreement[Bits], sources: Ints, formulaic: Bits) -> Bits:
        """Return the bits from which a match with a long text is a copy."""
        # A stock sentence stands in many surroundings. A secret, in words of its own, is no less one for being moved.
        in_common_words = 1 - agreement.own / np.maximum(agreement.agreed, _BEYOND_A_NAME)
        against = _PER_CONTRADICTED * agreement.contradicted
        against += _PER_CONTRADICTED_AROUND * agreement.contradicted_around * in_common_words
        # A template's wording has no bits, so that all of those of a filled-in one are its person's.
        by_chance = np.where(self._sharing.templated[sources] >= FILLED_IN, _A_FULL_NAME, _BEYOND_A_NAME)
        highest = np.clip(_ENOUGH_OF_SOURCE * self._sharing.bits[sources], by_chance, self._most_bits)
        commonplace = agreement.commonplace_bytes / np.maximum(agreement.word_bytes, 1)
        lowest = np.interp(commonplace, _COMMONPLACE_SHARES, (_LEAST_BITS, _BEYOND_COMMONPLACE))
        return np.asarray(np.minimum(lowest + formulaic * against, highest))


def _explained(match: Match[Ints], chosen: Flags, by: Flags) -> Ints:
    """Return the rows of the chosen matches that lie within one of the others, which scores as high.

    Every record that has a template also seems to copy a text that is only that template, or a misspelling of it.
    """
    score = match.matched / match.length
    spans = pl.DataFrame({"string": match.string, "start": match.start, "end": match.end, "score": score})
    pairs = spans.with_row_index().filter(chosen).join(spans.filter(by), on="string", suffix="_other")
    is_within = (pl.col("start_other") <= pl.col("start")) & (pl.col("end") <= pl.col("end_other"))
    return ints(pairs.filter(is_within, pl.col("score_other") >= pl.col("score"))["index"])


def _short_bar(agreement: Agreement[Bits], is_whole: Flags, formulaic: Bits) -> Bits:
    """Return the bits from which a match with a short text is a copy. A whole filled-in form needs few."""
    if_whole = _WHOLE_SHORT_BITS + formulaic * (_LEAST_BITS - _WHOLE_SHORT_BITS)
    if_near = np.minimum(_NEAR_SHORT_BITS + _PER_LACKING * agreement.lacking, _MOST_SHORT_BITS)
    return np.where(is_whole, if_whole, if_near)
