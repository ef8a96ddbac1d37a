"""How much of a span is the public text that `--allow` names. The rule is in the kernels' `copies/allowed.py`."""

import numpy as np
import polars as pl

from synthsieve.checks.verbatim.positions import normalised_spans, side_of
from synthsieve.corpus.batch import Batch
from synthsieve.support.columns import Flags, ints, to_column
from synthsieve_kernels.copies.allowed import RUN, Allowed, allow, allowed_shares, wholly_allowed
from synthsieve_kernels.texts import Bytes, Ints, Texts, pack, slices

_WIDEST_CHARACTER = 4  # bytes of UTF-8
_CONTEXT = _WIDEST_CHARACTER * RUN  # bytes beside a span that an allowed run through it can reach


class PublicText:
    def __init__(self, normalised: Texts | None) -> None:
        runs = allow(normalised or pack([]))
        self.runs: Allowed | None = runs if len(runs.lengths) else None

    def shares(self, batch: Batch, spans: pl.DataFrame) -> pl.Series:
        """Return the share of each span (`string`, `start`, `end`, in code points) that is allowed text."""
        if spans.is_empty() or self.runs is None:
            return pl.zeros(len(spans), eager=True)
        strings = ints(spans["string"])
        starts, ends = normalised_spans(side_of(batch, strings), strings, ints(spans["start"]), ints(spans["end"]))
        return pl.Series(allowed_shares(slices(batch.folded.data, starts, ends), self.runs))

    def covers(self, records: Texts, strings: Ints, starts: Ints, ends: Ints) -> Flags:
        """Return whether each span of the normalised data is allowed text throughout, where it stands."""
        if self.runs is None:
            return np.zeros(len(strings), np.bool_)
        data, offsets = records
        low = np.maximum(starts - _CONTEXT, offsets[strings])
        high = np.minimum(ends + _CONTEXT, offsets[strings + 1])
        for _ in range(_WIDEST_CHARACTER - 1):
            low, high = low - _is_within_character(data, low), high + _is_within_character(data, high)
        first, after = _characters_between(data, low, starts), _characters_between(data, low, ends)
        return wholly_allowed(slices(data, low, high), first, after, self.runs)


def _is_within_character(data: Bytes, positions: Ints) -> Flags:
    return np.asarray(data[positions] & 0xC0 == 0x80)


def _characters_between(data: Bytes, starts: Ints, ends: Ints) -> Ints:
    return ints(to_column(slices(data, starts, ends)).str.len_chars())
