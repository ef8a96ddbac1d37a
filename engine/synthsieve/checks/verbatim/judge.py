"""The rule for a copy, applied to the places that any check finds suspect."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.checks.overlap import overlap
from synthsieve.checks.verbatim.crowds import closest_first
from synthsieve.checks.verbatim.options import VerbatimOptions
from synthsieve.corpus.batch import Batch
from synthsieve.index.store import Index
from synthsieve.support.columns import ints, to_column
from synthsieve_kernels.copies.allowed import RUN, allow, allowed_shares, wholly_allowed
from synthsieve_kernels.copies.landmarks import Side, find_landmarks, normalised_positions
from synthsieve_kernels.copies.seeds import Numbers
from synthsieve_kernels.copies.sharing import BLOCK, HOLDERS
from synthsieve_kernels.copies.spans import UNVERIFIED
from synthsieve_kernels.copies.templates import COPY, copy_particulars, shared_sources
from synthsieve_kernels.copies.verify import MATCH, count_holders, rank_matches, verify
from synthsieve_kernels.normalise import folding
from synthsieve_kernels.records.values import text_keys
from synthsieve_kernels.texts import Bytes, Ints, Texts, pack, slices

_NO_FINDINGS = pl.DataFrame(
    schema={
        **dict.fromkeys(
            ("string", "start", "end", "reference_start", "reference_end", "template", "holders"), pl.Int64
        ),
        **dict.fromkeys(("reference_id", "reference_field", "kind", "action", "detail"), pl.String),
        "score": pl.Float64,
    }
)
_CLOSEST = 5
_FEWEST_RIVALS = 3
_LENGTHS = 1 << 16
_OVER_LIMIT = "too costly to verify; read it, or raise work_limit in the policy's [verbatim] section"
_DETAILS = {0: _OVER_LIMIT, 1: None}
_KINDS, _ACTIONS = pl.Series(["unverified", "template", "copy"]), pl.Series(["review", "review", "reject"])


class Judgement(NamedTuple):
    findings: pl.DataFrame
    allowed_matches: int = 0
    allowed_bytes: int = 0


class CopyJudge:
    def __init__(self, index: Index, options: VerbatimOptions, public: Texts | None = None) -> None:
        """`public` is the allowed text, normalised."""
        self._options = options
        self._sources = index.reference.sources
        self._reference = Side(index.reference.raw, index.reference.normalised, index.landmarks)
        self._sizes, self._sharing = index.sizes, index.sharing
        self._allowed = allow(public or pack([]))

    def judge_windows(self, batch: Batch, windows: Ints, holders: Numbers | None = None) -> Judgement:
        """`windows` has the rows of `find_windows`; `holders` comes with the seed table."""
        if not len(windows):
            return Judgement(_NO_FINDINGS)
        return self._judge(side_of(batch, windows[:, 0]), self._with_twins(batch.normalised, windows), holders)

    def judge_spans(self, batch: Batch, pairs: pl.DataFrame) -> pl.DataFrame:
        """The copies at or around pairs of spans, in code points of the originals.

        `pairs` has `string`, `start`, `end`, `reference_text`, `reference_start` and `reference_end`.
        """
        if pairs.is_empty():
            return _NO_FINDINGS
        names = ("string", "start", "end", "reference_text", "reference_start", "reference_end")
        text, start, end, source, source_start, source_end = (ints(pairs[name]) for name in names)
        records = side_of(batch, text)
        margin = self._options.min_match // 2
        bounds = (
            *_widened(records, text, start, end, margin),
            *_widened(self._reference, source, source_start, source_end, margin),
        )
        windows = np.column_stack((*bounds, np.zeros_like(text), bounds[2] - bounds[1]))
        windows = windows[(windows[:, 1] < windows[:, 2]) & (windows[:, 4] < windows[:, 5])]
        return self._judge(records, windows, None).findings

    def allowed_share(self, batch: Batch, spans: pl.DataFrame) -> pl.Series:
        """The share of each span (`string`, `start`, `end`) that is allowed text."""
        if spans.is_empty() or not len(self._allowed.lengths):
            return pl.zeros(len(spans), eager=True)
        text = ints(spans["string"])
        _, starts, ends = _widened(side_of(batch, text), text, ints(spans["start"]), ints(spans["end"]), 0)
        return pl.Series(allowed_shares(slices(batch.normalised.data, starts, ends), self._allowed))

    def is_allowed(self, batch: Batch, texts: Ints, starts: Ints, ends: Ints) -> NDArray[np.bool_]:
        """Whether allowed text covers each span of the normalised data."""
        if not len(self._allowed.lengths):
            return np.zeros(len(texts), np.bool_)
        data, offsets = batch.normalised
        low, high = np.maximum(starts - 4 * RUN, offsets[texts]), np.minimum(ends + 4 * RUN, offsets[texts + 1])
        for _ in range(3):  # to whole characters
            low, high = low - (data[low] & 0xC0 == 0x80), high + (data[high] & 0xC0 == 0x80)
        first, after = (ints(to_column(slices(data, low, at)).str.len_chars()) for at in (starts, ends))
        return wholly_allowed(slices(data, low, high), first, after, self._allowed)

    def are_forms(self, texts: Ints) -> NDArray[np.bool_]:
        """Whether each of these reference texts is mostly text that many share."""
        if not len(texts) or not len(self._sharing.blocks):
            return np.zeros(len(texts), np.bool_)
        offsets = self._reference.normalised.offsets
        first, after = offsets[texts] // BLOCK, offsets[texts + 1] // BLOCK + 1
        return np.asarray(2 * (self._shared_before[after] - self._shared_before[first]) >= after - first)

    @cached_property
    def _shared_before(self) -> Ints:
        return np.append(0, np.cumsum(self._sharing.blocks[:, HOLDERS] > 0))

    @cached_property
    def _is_length(self) -> NDArray[np.bool_]:
        """Whether some reference text has a length, taken modulo _LENGTHS."""
        return np.bincount(np.diff(self._reference.normalised.offsets) % _LENGTHS, minlength=_LENGTHS) > 0

    def _with_twins(self, records: Texts, windows: Ints) -> Ints:
        """Add a window where a string equals a filled-in form. If each of its values is common, no seed leads to it."""
        if not len(self._sharing.blocks) or not len(keys := self._sharing.keys):
            return windows
        text, offsets = _distinct(windows[:, 0]), self._reference.normalised.offsets
        text = text[self._is_length[(records.offsets[text + 1] - records.offsets[text]) % _LENGTHS]]
        ours = text_keys(slices(records.data, records.offsets[text], records.offsets[text + 1]))
        place = np.searchsorted(keys, ours).clip(max=len(keys) - 1)
        text, source = text[keys[place] == ours], self._sharing.texts[place[keys[place] == ours]]
        theirs = windows[np.isin(windows[:, 0], text, kind="table")]
        new = ~np.isin(text << 32 | source, theirs[:, 0] << 32 | theirs[:, 3])
        new[new] = self.are_forms(source[new])
        if not new.any():
            return windows
        text, source = text[new], source[new]
        starts, ends = records.offsets[text], records.offsets[text + 1]
        sources = source, offsets[source], offsets[source + 1]
        return np.vstack((windows, np.column_stack((text, starts, ends, *sources, np.zeros_like(text), ends - starts))))

    def _templates(self, records: Side, matches: Ints) -> tuple[Ints, Ints]:
        """For each match COPY, or the first text that holds its template; and how many texts do."""
        blocks, reference = self._sharing.blocks, self._reference.normalised
        if not len(blocks):
            return np.full(len(matches), COPY), np.zeros(len(matches), np.int64)
        text, start, end, source, _, _, matched, _, source_from, source_to = np.ascontiguousarray(matches.T)
        template, holders = shared_sources(blocks, source_from, np.where(matched == UNVERIFIED, source_from, source_to))
        unsure = np.flatnonzero((template != COPY) & (self._sharing.whole[source] == 0))
        # A form resembles all its other fillings. The one that was copied, if any, is among the closest.
        rivals = matches[unsure]
        rivals[:, 0] = text[unsure] << 32 | template[unsure]
        order = np.argsort(rivals[:, 0], kind="stable")
        if len(close := unsure[order][rank_matches(rivals[order])[0] < _CLOSEST]):
            ours = _widened(records, text[close], start[close], end[close], 0)
            spans = np.stack((*ours, source[close], source_from[close], source_to[close]))
            copies = copy_particulars(records.normalised, reference, blocks, spans, self._options.work_limit)
            template[close[copies == 1]] = COPY
        return template, holders

    def _judge(self, records: Side, windows: Ints, holders: Numbers | None) -> Judgement:
        public, allowed = self._allowed if len(self._allowed.lengths) else None, [0, 0]

        def matches_in(chosen: Ints) -> tuple[Ints, Bytes]:
            flat, fruitful, copies, size = verify(
                records, self._reference, self._sizes, chosen.ravel(), public, self._options.rule, folding()
            )
            allowed[:] = allowed[0] + copies, allowed[1] + size
            return flat.reshape(-1, len(MATCH)), fruitful

        few = max(self._options.max_sources, _FEWEST_RIVALS)
        matches = closest_first(windows, records.normalised, self._sizes, self._sharing.blocks, few, matches_in)
        if not len(matches):
            return Judgement(_NO_FINDINGS, *allowed)
        matches = matches[np.lexsort(matches.T[::-1])]
        template, sharers = self._templates(records, matches)
        ranks, sources = np.empty((2, len(matches)), np.int64)
        for alike in (template == COPY, template != COPY):  # a longer template must not crowd a copy out
            ranks[alike], sources[alike] = rank_matches(matches[alike])
        if holders is not None:
            sources = np.maximum(sources, count_holders(matches, holders))
        kept = (ranks >= 0) & (ranks < np.where(template == COPY, self._options.max_sources, 1))
        return Judgement(self._findings(matches[kept], sources[kept], template[kept], sharers[kept]), *allowed)

    def _findings(self, matches: Ints, sources: Ints, template: Ints, sharers: Ints) -> pl.DataFrame:
        """Without Polars expressions, each of which would cost a single text more than finding its copy does."""
        of = dict(zip(MATCH, np.ascontiguousarray(matches.T), strict=True))
        verified = of["matched"] != UNVERIFIED
        kind = np.where(verified, 1 + (template == COPY), 0)
        counts, detail = np.unique(np.where(verified, np.maximum(sources, 1), 0), return_inverse=True)
        details = [_DETAILS.get(count, f"the passage stands in {count} reference texts") for count in counts.tolist()]
        score = np.divide(2 * of["matched"], of["length"], out=np.full(len(kind), np.nan), where=verified)
        columns = (
            *(of[name] for name in ("text", "start", "end", "source_start", "source_end")),
            template,
            sharers,
            *(self._sources[name][of["source"]] for name in ("reference_id", "reference_field")),
            _KINDS[kind],
            _ACTIONS[kind],
            pl.Series(details, dtype=pl.String)[detail],
            pl.Series(score, nan_to_null=True),
        )
        return pl.DataFrame(dict(zip(_NO_FINDINGS.columns, columns, strict=True)))


def overlaps_copy(spans: pl.DataFrame, findings: pl.DataFrame) -> NDArray[np.bool_]:
    """Whether each span (`string`, `start`, `end`) has a code point in one of the findings of kind `copy`."""
    return np.asarray(overlap(spans, findings.filter(kind="copy")) > 0)


def side_of(batch: Batch, texts: Ints) -> Side:
    return Side(batch.raw, batch.normalised, find_landmarks(batch.raw, batch.normalised, _distinct(texts), folding()))


def _distinct(texts: Ints) -> Ints:
    return np.flatnonzero(np.bincount(texts))


def _widened(side: Side, texts: Ints, starts: Ints, ends: Ints, margin: int) -> tuple[Ints, Ints, Ints]:
    """Spans of code points as spans of the normalised data, with a margin."""
    offsets = side.normalised.offsets
    starts, ends = (normalised_positions(side, folding(), texts, points) for points in (starts, ends))
    return texts, np.maximum(starts - margin, offsets[texts]), np.minimum(ends + margin, offsets[texts + 1])
