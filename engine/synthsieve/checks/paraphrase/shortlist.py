"""Which passages are worth the real model's time.

The gate gives leads, and each lead a pair of passages with the evidence of their words' order. A pair is shortlisted if
that is more than chance gives in a reference of this size, and if no other source explains the same sentences nearly
as well. No passage holds a sentence that is `closed`, as those are that have been reported.
"""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from synthsieve.checks.paraphrase.options import USUAL_EVIDENCE
from synthsieve.index.semantic.store import SemanticIndex
from synthsieve.support.columns import Flags
from synthsieve_kernels.semantic.gate import Gate, Leads, find_leads
from synthsieve_kernels.semantic.passages import Bars, Passages, find_passages
from synthsieve_kernels.semantic.pooling import Floats, pool
from synthsieve_kernels.semantic.rivals import Places, strongest_rivals
from synthsieve_kernels.semantic.windows import Bags, Windows
from synthsieve_kernels.texts import Ints

# The columns of a pair of passages: sentences first:after of the batch, and those of the reference.
SENTENCE_RANGES = ("first", "after", "reference_first", "reference_after")

# These were set by trial, for recall, false flags and speed as the paraphrase benchmark measures them.
_LEAST_BAR, _FEW_WINDOWS = 5.3, 50  # the bar for a reference of up to so many windows
_BAR_PER_DOUBLING = 0.88
_BARS, _SURPRISES = (10, 16), (3.1, 4.5)  # what the gate asks of a hit rises between these bars
_WEAKEST = 0.4  # the share of the bar under which a passage is dropped at once, and is no rival
_MOST_FROM_SYNONYMS = 7  # evidence; they are not looked for where equal stems lack more
_WORD_COST = 0.025  # a long pair of passages has more chances to agree
_WHOLE_SHARE = 0.55  # so much of a text is seldom retold by chance, and may lack a share of the bar
# That share is large if the two passages' words are much alike, and too few to give the evidence.
_ALLOWANCE_BY_COSINE, _ALLOWANCE_BY_WORDS = ((0.4, 0.85), (0.15, 0.7)), ((20, 36), (0.7, 0.25))
_OWN_SHARE, _OWN_SHARE_IF_WHOLE = 0.25, 1.3  # of its evidence, that a passage sets against its rival
_RIVAL_WEIGHT = 1.3
_STRONG = 8  # evidence over the bar


@dataclass(frozen=True)
class Shortlister:
    """`bar` is the evidence that a pair of passages needs. `record_ids` has one for each text of the reference."""

    index: SemanticIndex
    record_ids: pl.Series
    bar: float

    @classmethod
    def of(cls, index: SemanticIndex, record_ids: pl.Series, min_evidence: float) -> "Shortlister":
        """Return the one for a reference of this size: the more places it has, the more will agree by chance."""
        doublings = math.log2(max(len(index.signatures) / _FEW_WINDOWS, 1))
        usual = _LEAST_BAR + _BAR_PER_DOUBLING * doublings
        return cls(index, record_ids, bar=usual * max(min_evidence, 0) / USUAL_EVIDENCE)

    def leads(self, windows: Windows, closed: Flags) -> Leads:
        """Return the leads that pass the gate, for windows that have an open sentence."""
        least_surprise = float(np.interp(self.bar, _BARS, _SURPRISES))
        leads = find_leads(windows, Gate(self.index.windows, self.index.pairs, self.index.signatures), least_surprise)
        is_open = ~all_closed(closed, windows.firsts[leads.record], windows.firsts[leads.record + 1])
        return Leads(leads.record[is_open], leads.reference[is_open])

    def passages(self, leads: Leads, windows: Windows, closed: Flags) -> pl.DataFrame:
        """Return the distinct pairs of passages that reach the bar.

        The columns are SENTENCE_RANGES, `margin` (the evidence over the bar), `allowance` (how far under the bar it may
        be, as it retells most of a text) and `stands_out`. In a reference that has much of a kind, such as the notes of
        one clinic, any text of that kind is like several passages. One stands out by words that are rare there, or by
        far more evidence than its rival has.
        """
        found, reference = self._distinct_passages(leads, windows, closed), self.index.windows
        sources = reference.texts[found.reference_first]
        owners = self.record_ids.gather(sources).hash().to_numpy(writable=True).view(np.int64)
        places = Places(strings=windows.texts[found.first], sources=sources, owners=owners)
        rivals = strongest_rivals(found, places)

        retold = reference.ends[found.reference_after - 1] - reference.starts[found.reference_first]
        is_whole = retold >= _WHOLE_SHARE * (self.index.texts.offsets[sources + 1] - self.index.texts.offsets[sources])
        words = windows.offsets[found.after] - windows.offsets[found.first]
        words += reference.offsets[found.reference_after] - reference.offsets[found.reference_first]
        margin = found.evidence - _WORD_COST * words - self.bar
        allowance = np.zeros(len(margin))
        allowance[is_whole] = self.bar * np.minimum(
            np.interp(self._word_cosines(found, windows, is_whole), *_ALLOWANCE_BY_COSINE),
            np.interp(words[is_whole], *_ALLOWANCE_BY_WORDS),
        )
        own = found.particular + np.where(is_whole, _OWN_SHARE_IF_WHOLE, _OWN_SHARE) * found.evidence

        columns = {name: getattr(found, name) for name in SENTENCE_RANGES}
        columns |= {"margin": margin, "allowance": allowance, "stands_out": own >= _RIVAL_WEIGHT * rivals}
        return pl.DataFrame(columns).filter(margin + allowance >= 0)

    def _word_cosines(self, found: Passages, windows: Windows, chosen: Flags) -> Floats:
        """Return for each chosen pair the cosine of the sums of its words' vectors, in which order plays no part."""

        def summed(side: Windows, first: Ints, after: Ints) -> Floats:
            bounds = side.offsets[np.column_stack((first[chosen], after[chosen])).ravel()]
            return pool(Bags(bounds, side.rows), np.arange(0, len(bounds), 2), self.index.word_table)

        ours = summed(windows, found.first, found.after)
        cosines: Floats = (ours * summed(self.index.windows, found.reference_first, found.reference_after)).sum(axis=1)
        return cosines

    def _distinct_passages(self, leads: Leads, windows: Windows, closed: Flags) -> Passages:
        """Return the passages that have some evidence, in order. Of those with the same ranges, the best stays."""
        least = _WEAKEST * self.bar
        for_synonyms = max(least / 2, self.bar - _MOST_FROM_SYNONYMS)
        found = find_passages(
            windows, closed, self.index.windows, leads, self.index.meanings, Bars(least, for_synonyms)
        )
        distinct = (
            pl.DataFrame(found._asdict())
            .filter(pl.col("evidence") > least)
            .sort(*SENTENCE_RANGES, -pl.col("evidence"), maintain_order=True)
            .unique(SENTENCE_RANGES, keep="first", maintain_order=True)
        )
        return Passages(*(column.to_numpy(writable=True) for column in distinct))


def with_later_starts(passages: pl.DataFrame) -> pl.DataFrame:
    """Return the passages, and those far over the bar once more without their first sentences, with a lower margin.

    The model makes much of a passage's first words, so one stray sentence there can hide all that follows.
    """
    first, after, reference_first, reference_after = map(pl.col, SENTENCE_RANGES)
    strong = passages.filter(pl.col("margin") >= _STRONG, after - first > 1, reference_after - reference_first > 1)
    return passages.vstack(strong.with_columns(first + 1, reference_first + 1, pl.col("margin") - _STRONG))


def count_closed(closed: Flags, first: Ints, after: Ints) -> Ints:
    """Return how many sentences of each range are closed."""
    before = np.concatenate(([0], np.cumsum(closed)))
    counts: Ints = before[after] - before[first]
    return counts


def all_closed(closed: Flags, first: Ints, after: Ints) -> Flags:
    """Return whether every sentence of each range is closed."""
    flags: Flags = count_closed(closed, first, after) == after - first
    return flags
