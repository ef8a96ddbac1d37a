"""Other readings of the stretches of some texts that have escapes, markup or odd spacing.

A reading has as many code points as the stretch that it stands for: what is dropped becomes a filler, which
normalisation removes. So a span of a reading is a span of the stored text, once the stretch's start is added.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.reading.lexicon import lexicon
from synthsieve.support.columns import Flags, ints, to_column
from synthsieve_kernels.disguises.draft import ESCAPE_FILLER, MARKUP_FILLER
from synthsieve_kernels.disguises.overlay import overlay
from synthsieve_kernels.disguises.readings import Readings, read_stretches
from synthsieve_kernels.disguises.suspects import find_suspects
from synthsieve_kernels.texts import Ints, Texts, pack, unpack

FILLERS = f"[{chr(ESCAPE_FILLER)}{chr(MARKUP_FILLER)}]"  # as a pattern

_NO_READINGS = Readings(pack([]), np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0, np.uint8))


class StoredSpans(NamedTuple):
    """Spans of readings, in code points of the stored texts. `disguised` tells whether the two differ there."""

    text: Ints
    start: Ints
    end: Ints
    disguised: Flags


class Disguises:
    """The disguised stretches of some texts. Making it is the cheap test; nothing is decoded until it is asked for."""

    def __init__(self, stored: Texts) -> None:
        self.stored, self._suspects = stored, find_suspects(stored)

    @cached_property
    def readings(self) -> Readings:
        """Return the readings to search beside the stored texts. They have neither escapes nor markup."""
        return self._read(keep_markup=False)

    def undone(self) -> Texts:
        """Return the texts with their disguises undone in place, for a search that takes only one form of each.

        Markup is kept, as what stands inside a tag would otherwise be lost.
        """
        readings = self._read(keep_markup=True)
        return overlay(self.stored, readings) if len(readings.of_text) else self.stored

    def stored_spans(self, reading: Ints, start: Ints, end: Ints) -> StoredSpans:
        """Return where spans of the readings lie in the stored texts. Each takes in all of its first escape.

        A span is disguised if the reading differs from the stored text within it, or just before or after it.
        """
        text, first = self.readings.of_text[reading], self.readings.firsts[reading]
        read, read_from, length = _code_points(self.readings.texts, reading)
        stored, stored_from, _ = _code_points(self.stored, text)

        after_last_kept = np.maximum.accumulate(np.where(read == ESCAPE_FILLER, 0, np.arange(1, len(read) + 1)))
        start = np.maximum(np.append(0, after_last_kept)[read_from + start] - read_from, 0)

        low = np.maximum(start - 1, 0)
        sizes = np.minimum(end + 1, length) - low
        span = np.repeat(np.arange(len(sizes)), sizes)
        at = np.arange(len(span)) + (low - np.cumsum(sizes) + sizes)[span]
        differs = read[read_from[span] + at] != stored[(stored_from + first)[span] + at]
        return StoredSpans(text, first + start, first + end, np.bincount(span[differs], minlength=len(sizes)) > 0)

    def _read(self, *, keep_markup: bool) -> Readings:
        if not len(self._suspects):
            return _NO_READINGS
        return read_stretches(self.stored, self._suspects, lexicon(), keep_markup=keep_markup)


def undisguised(value: str) -> str:
    """Return the reading of one short value, with its fillers, or the value itself if it has none."""
    readings = Disguises(pack([value])).readings
    return unpack(readings.texts)[0] if len(readings.whole) and readings.whole[0] else value


def _code_points(texts: Texts, numbers: Ints) -> tuple[NDArray[np.uint32], Ints, Ints]:
    """Return the code points of these texts, each text once, and for each number its text's start and length there."""
    distinct, which = np.unique(numbers, return_inverse=True)
    chosen: pl.Series = to_column(texts).gather(distinct)
    lengths = ints(chosen.str.len_chars())
    points = np.frombuffer("".join(chosen).encode("utf-32-le"), np.uint32)
    return points, (np.cumsum(lengths) - lengths)[which], lengths[which]
