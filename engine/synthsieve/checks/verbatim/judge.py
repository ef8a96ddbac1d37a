"""From regions to findings: the rule for a copy, applied to the places that any check finds suspect.

`CopyJudge._judge` has the steps. The regions are verified, the closest first where they come in crowds (`crowds.py`).
Each match is weighed in bits, which choose its kind (`disclosure.py`). The best few sources of each passage are kept,
and become findings (`findings.py`). Whatever led to a region, a finding has met the exact rule or says `unverified`.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.overlap import overlap
from synthsieve.checks.verbatim.crowds import closest_first
from synthsieve.checks.verbatim.disclosure import Reason, Scales
from synthsieve.checks.verbatim.findings import NO_FINDINGS, as_findings
from synthsieve.checks.verbatim.options import VerbatimOptions
from synthsieve.checks.verbatim.positions import normalised_spans, region_table, side_of
from synthsieve.checks.verbatim.public import PublicText
from synthsieve.checks.verbatim.twins import Twins
from synthsieve.corpus.batch import Batch
from synthsieve.index.store import Index
from synthsieve.reading.folding import folding
from synthsieve.support.columns import Flags, ints
from synthsieve_kernels.copies.columns import Match, Region
from synthsieve_kernels.copies.landmarks import Side
from synthsieve_kernels.copies.ranks import REDUNDANT, count_holders, rank_matches
from synthsieve_kernels.copies.seeds import Numbers
from synthsieve_kernels.copies.verify import verify
from synthsieve_kernels.texts import Bytes, Ints, Texts

_FORM_SHARE = 0.4  # of a reference text that many others must share for it to count as a filled-in form
_FEWEST_RIVALS = 3  # of a crowd that are verified first: the default `max_sources`, even if the policy asks for fewer


@dataclass
class AllowedCounts:
    """How many matches held allowed text, and how many bytes of it were taken out of them."""

    matches: int = 0
    size: int = 0


class Judgement(NamedTuple):
    findings: pl.DataFrame
    allowed: AllowedCounts


class CopyJudge:
    def __init__(self, index: Index, options: VerbatimOptions, public: Texts | None = None) -> None:
        """`public` is the allowed text, normalised."""
        self.public = PublicText(public)
        self._options = options
        self._sources, self._sizes = index.reference.sources, index.sizes
        self._owners, self._read_from = index.reference.owners, index.reference.read_from
        self._is_stored = index.reference.is_stored
        self._reference = Side(index.reference.raw, index.reference.normalised, index.landmarks)
        self._is_form = index.sharing.formulaic >= _FORM_SHARE
        self._twins = Twins(index.reference.normalised, index.sharing, self._is_form)
        self._scales = Scales(self._reference, index.sizes, index.sharing, options)

    def judge_regions(self, batch: Batch, regions: Ints, block_holders: Numbers | None = None) -> Judgement:
        """Return the findings in the regions that `find_regions` gave. `block_holders` come with the seeds."""
        if not len(regions):
            return Judgement(NO_FINDINGS, AllowedCounts())
        records = side_of(batch, Region(*regions.T).string)
        return self._judge(records, self._twins.added_to(batch.folded, regions), block_holders)

    def judge_spans(self, batch: Batch, pairs: pl.DataFrame) -> pl.DataFrame:
        """Return the findings at or around pairs of spans that another check suspects.

        `pairs` has `string`, `start`, `end`, `reference_text`, `reference_start` and `reference_end`. The offsets count
        code points of the originals.
        """
        if pairs.is_empty():
            return NO_FINDINGS
        strings, sources = ints(pairs["string"]), ints(pairs["reference_text"])
        records, margin = side_of(batch, strings), self._options.min_match // 2
        regions = region_table(
            strings=strings,
            spans=normalised_spans(records, strings, ints(pairs["start"]), ints(pairs["end"]), margin),
            sources=sources,
            reference_spans=normalised_spans(
                self._reference, sources, ints(pairs["reference_start"]), ints(pairs["reference_end"]), margin
            ),
        )
        region = Region(*regions.T)
        has_text = (region.start < region.end) & (region.reference_start < region.reference_end)
        return self._judge(records, regions[has_text], block_holders=None).findings

    def allowed_share(self, batch: Batch, spans: pl.DataFrame) -> pl.Series:
        """Return the share of each span (`string`, `start`, `end`) that is allowed text."""
        return self.public.shares(batch, spans)

    def are_forms(self, sources: Ints) -> Flags:
        """Return whether each of these reference texts is largely text that many share."""
        return np.asarray(self._is_form[sources])

    def _judge(self, records: Side, regions: Ints, block_holders: Numbers | None) -> Judgement:
        allowed = AllowedCounts()
        matches = closest_first(
            regions,
            records.normalised,
            self._sizes,
            self._is_stored,
            self._is_form,
            few=max(self._options.max_sources, _FEWEST_RIVALS),
            verify=partial(self._verify, records, allowed),
        )
        if not len(matches):
            return Judgement(NO_FINDINGS, allowed)
        matches = _sorted_rows(matches)
        weighed = self._scales.weigh(records, matches)
        matches = self._of_stored_texts(matches)
        kept, source_counts = _best_sources(matches, weighed.reasons, self._options.max_sources)
        if block_holders is not None:  # the table keeps only a few of a passage's holders, so not all of them matched
            source_counts = np.maximum(source_counts, count_holders(matches, block_holders))
        return Judgement(as_findings(matches[kept], weighed.of(kept), source_counts[kept], self._sources), allowed)

    def _of_stored_texts(self, matches: Ints) -> Ints:
        """Return the matches with each source that is a reading replaced by its stored text."""
        match = Match(*matches.T)
        shift = self._read_from[match.source]
        in_stored = match._replace(
            source=self._owners[match.source],
            reference_start=match.reference_start + shift,
            reference_end=match.reference_end + shift,
        )
        return np.column_stack(in_stored)

    def _verify(self, records: Side, allowed: AllowedCounts, regions: Ints) -> tuple[Ints, Bytes]:
        """Return the matches in the regions, and a 1 for each region that gave any. Add to the `allowed` counts."""
        matches, fruitful, allowed_matches, allowed_size = verify(
            records, self._reference, self._sizes, regions, self.public.runs, self._options.rule, folding()
        )
        allowed.matches += allowed_matches
        allowed.size += allowed_size
        return matches, fruitful


def _sorted_rows(table: Ints) -> Ints:
    """Return the rows sorted by the first column, then by the second, and so on."""
    return table[np.lexsort(table.T[::-1])]


def _best_sources(matches: Ints, reasons: Ints, max_sources: int) -> tuple[Flags, Ints]:
    """Return which matches are to be reported, and how many sources matched the passage of each.

    A passage keeps its `max_sources` best copies or, if it is no copy, its best match. The two are ranked apart, so
    that a longer template cannot crowd a copy out.
    """
    is_copy = reasons <= Reason.UNVERIFIED
    is_other = ~is_copy & (reasons != Reason.NOTHING)
    ranks, source_counts = np.full(len(matches), REDUNDANT), np.ones(len(matches), np.int64)
    for alike in (is_copy, is_other):
        ranks[alike], source_counts[alike] = rank_matches(matches[alike])
    kept = (ranks != REDUNDANT) & (ranks < np.where(is_copy, max_sources, 1))
    if (others := kept & is_other).any() and (rejected := reasons < Reason.UNVERIFIED).any():
        kept[others] = overlap(_spans(matches[others]), _spans(matches[kept & rejected])) == 0
    return kept, source_counts


def _spans(matches: Ints) -> pl.DataFrame:
    match = Match(*matches.T)
    return pl.DataFrame({"string": match.string, "start": match.start, "end": match.end})
