"""Findings of kind `structure`: code of the reference under other names, comments or layout.

The kernels' `code` package gives the stages. Two programmers can arrive at one structure, so these go to review.
"""

import numpy as np
import polars as pl

from synthsieve.checks.overlap import overlap, places
from synthsieve.checks.verbatim.public import PublicText
from synthsieve.corpus.batch import Batch
from synthsieve.index.code.store import ReferenceCode
from synthsieve.support.columns import Flags, ints
from synthsieve_kernels.code.lexicon import lexicon
from synthsieve_kernels.code.likeness import PER_BIT, Likeness, weigh_regions
from synthsieve_kernels.code.tokens import in_code_points, may_hold_code, tokens_of
from synthsieve_kernels.copies.columns import FIRST_TRY, Region
from synthsieve_kernels.copies.extend import find_regions
from synthsieve_kernels.copies.rule import Rule
from synthsieve_kernels.copies.votes import find_candidates
from synthsieve_kernels.texts import Ints

# What makes a region, counted in tokens. It only filters, and the bits decide.
_RULE = Rule(threshold=0.7, min_match=30.0, min_cover=0.6, min_reference=8, work_limit=0)

# Fitted to renamed solutions of programming tasks, against library code and models' answers.
_SHARES = (0.2, 0.5, 0.9)  # of the tokens of the listing, and of the record's span, that agree,
_BARS = (50.0, 32.0, 13.0)  # and the bits that a finding needs at each
_FEW_LISTINGS = 512  # beyond these, each doubling doubles the chance matches, and so adds a bit to the bars

_DETAIL = "has the structure of its source's code, whatever the names, comments and layout"


class CodeFinder:
    def __init__(self, code: ReferenceCode, sources: pl.DataFrame, public: PublicText) -> None:
        """`sources` names every reference text."""
        self._code, self._sources, self._public = code, sources, public
        self._sizes = np.diff(code.tokens.symbols.offsets)
        self._text_ends = np.append(code.text_starts[1:], len(code.weights))

    def find(self, batch: Batch, copies: pl.DataFrame) -> pl.DataFrame | None:
        """Return the findings in a batch, but for spans that are mostly allowed text or within the `copies`."""
        strings = np.flatnonzero(may_hold_code(batch.raw))
        if not len(strings):
            return None
        code, tokens = self._code, tokens_of(batch.raw, strings, lexicon())
        candidates = find_candidates(tokens.symbols, code.seeds)
        regions = find_regions(tokens.symbols, code.tokens.symbols, self._sizes, candidates, _RULE)
        regions = regions[Region(*regions.T).attempt == FIRST_TRY]
        table = weigh_regions(tokens, code.tokens, code.weights, regions)
        is_enough = self._are_enough(Likeness(*table.T), Region(*regions.T).source)
        if not is_enough.any():
            return None

        likeness = Likeness(*table[is_enough].T)
        strings = strings[Region(*regions[is_enough].T).string]
        findings = pl.DataFrame(
            {
                "string": strings,
                "start": in_code_points(batch.raw, strings, tokens.starts[likeness.start]),
                "end": in_code_points(batch.raw, strings, tokens.ends[likeness.end - 1]),
                "score": 2 * likeness.matched / (_length(likeness) + _reference_length(likeness)),
                "bits": (likeness.weight / PER_BIT).round(1),
            }
        )
        findings = _best_of_overlapping(findings.hstack(self._in_reference(likeness)))
        lengths = (findings["end"] - findings["start"]).to_numpy()
        is_new = (2 * overlap(findings, copies) < lengths) & (self._public.shares(batch, findings).to_numpy() < 0.5)
        return findings.filter(is_new).with_columns(
            kind=pl.lit("structure"), action=pl.lit("review"), detail=pl.lit(_DETAIL)
        )

    def _are_enough(self, likeness: Likeness[Ints], listings: Ints) -> Flags:
        """Return whether each likeness has the bits for a finding."""
        share = likeness.matched / np.maximum(self._sizes[listings], _length(likeness))
        for_chance = np.log2(max(len(self._sizes) / _FEW_LISTINGS, 1))
        return np.asarray(likeness.weight >= PER_BIT * (np.interp(share, _SHARES, _BARS) + for_chance))

    def _in_reference(self, likeness: Likeness[Ints]) -> pl.DataFrame:
        """Return each one's source and span there. Of a listing in several texts, that is the one with its middle."""
        code = self._code
        middle = (likeness.reference_start + likeness.reference_end) // 2
        text = code.text_starts.searchsorted(middle, "right") - 1
        first = np.maximum(likeness.reference_start, code.text_starts[text])
        last = np.minimum(likeness.reference_end, self._text_ends[text]) - 1
        return self._sources[code.texts[text]].with_columns(
            reference_start=code.tokens.starts[first].astype(np.int64),
            reference_end=code.tokens.ends[last].astype(np.int64),
        )


def _length(likeness: Likeness[Ints]) -> Ints:
    return likeness.end - likeness.start


def _reference_length(likeness: Likeness[Ints]) -> Ints:
    return likeness.reference_end - likeness.reference_start


def _best_of_overlapping(findings: pl.DataFrame) -> pl.DataFrame:
    """Return the finding with the most bits from each chain of overlapping ones."""
    starts, ends = (places(ints(findings["string"]), ints(findings[bound])) for bound in ("start", "end"))
    order = np.argsort(starts, kind="stable")
    reached = np.maximum.accumulate(np.append(0, ends[order][:-1]))
    chained = findings[order].with_columns(chain=np.cumsum(starts[order] >= reached))
    best_first = chained.sort("chain", -pl.col("bits"), maintain_order=True)
    return best_first.filter(pl.col("chain").is_first_distinct()).drop("chain")
