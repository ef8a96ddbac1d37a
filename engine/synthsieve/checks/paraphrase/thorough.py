"""`--thorough`: the real model reads every window, and its nearest neighbours join the shortlist."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from synthsieve.checks.paraphrase.shortlist import all_closed
from synthsieve.index.semantic.encoder import Encoder
from synthsieve.index.semantic.thorough import WINDOWS_AT_ONCE, Halves, nearest_windows
from synthsieve.index.semantic.windows import window_strings
from synthsieve.support.columns import Flags, ints
from synthsieve_kernels.semantic.windows import FEWEST_WORDS, Windows
from synthsieve_kernels.texts import Texts

_NEARLY = 0.15  # windows this far under the threshold may still grow into passages over it
_CERTAIN = 100  # added to a cosine, it is evidence that any shortlist takes


@dataclass(frozen=True)
class ThoroughSearch:
    """`vectors` has a row for each of the `reference_windows`."""

    encoders: Iterator[Encoder]
    vectors: Halves
    reference_windows: Windows
    threshold: float

    def find_leads(self, raw: Texts, windows: Windows, closed: Flags) -> pl.DataFrame:
        """Return the windows whose nearest neighbour is nearly at the threshold, as `shortlist.find_leads` does."""
        first, after = windows.firsts[:-1], windows.firsts[1:]
        distinct_words = windows.offsets[after] - windows.offsets[first]
        varied = distinct_words >= FEWEST_WORDS - 1  # filler is no evidence
        chosen = np.flatnonzero(varied & ~all_closed(closed, first, after))
        nearest, cosines = np.zeros(len(chosen), np.int64), np.zeros(len(chosen), np.float32)
        for start in range(0, len(chosen), WINDOWS_AT_ONCE):
            some, encoder = slice(start, start + WINDOWS_AT_ONCE), next(self.encoders)
            vectors = encoder.encode(window_strings(raw, windows, chosen[some]))
            nearest[some], cosines[some] = nearest_windows(vectors, self.vectors, encoder.device)
        leads = {
            "window": chosen,
            "reference_window": nearest,
            "standing": cosines + _CERTAIN,
            "agreement": np.zeros_like(cosines),
        }
        return pl.DataFrame(leads).filter(cosines >= max(self.threshold - _NEARLY, 0))

    def as_passages(self, leads: pl.DataFrame, windows: Windows) -> pl.DataFrame:
        """Return the leads' own windows, as `shortlist.grow_leads` gives passages."""
        window, reference_window = ints(leads["window"]), ints(leads["reference_window"])
        return pl.DataFrame(
            {
                "first": windows.firsts[window],
                "after": windows.firsts[window + 1],
                "reference_first": self.reference_windows.firsts[reference_window],
                "reference_after": self.reference_windows.firsts[reference_window + 1],
                "evidence": leads["standing"] - _CERTAIN / 2,  # so that they are tried after the grown ones
                "earned": np.zeros(len(leads), np.float32),
            }
        )
