"""`--thorough`: the real model reads every window, and its nearest neighbours join the shortlist."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from synthsieve.checks.paraphrase.shortlist import all_closed
from synthsieve.index.semantic.encoder import Encoder
from synthsieve.index.semantic.thorough import WINDOWS_AT_ONCE, Halves, nearest_windows
from synthsieve.index.semantic.windows import window_strings
from synthsieve.support.columns import Flags
from synthsieve_kernels.semantic.gate import Leads
from synthsieve_kernels.semantic.windows import Windows
from synthsieve_kernels.texts import Ints, Texts

_NEARLY = 0.15  # windows this far under the threshold may still grow into passages over it
_FEWEST_STEMS = 3  # a window with fewer is filler


@dataclass(frozen=True)
class ThoroughSearch:
    """`vectors` has a row for each of the `reference_windows`."""

    encoders: Iterator[Encoder]
    vectors: Halves
    reference_windows: Windows
    threshold: float

    def find_leads(self, raw: Texts, windows: Windows, closed: Flags) -> Leads:
        """Return the windows whose nearest neighbour is nearly at the threshold, with that neighbour."""
        first, after = windows.firsts[:-1], windows.firsts[1:]
        varied = _count_stems(windows) >= _FEWEST_STEMS
        chosen = np.flatnonzero(varied & ~all_closed(closed, first, after))
        nearest, cosines = np.zeros(len(chosen), np.int64), np.zeros(len(chosen), np.float32)
        for start in range(0, len(chosen), WINDOWS_AT_ONCE):
            some, encoder = slice(start, start + WINDOWS_AT_ONCE), next(self.encoders)
            vectors = encoder.encode(window_strings(raw, windows, chosen[some]))
            nearest[some], cosines[some] = nearest_windows(vectors, self.vectors, encoder.device)
        is_near = cosines >= max(self.threshold - _NEARLY, 0)
        return Leads(record=chosen[is_near], reference=nearest[is_near])

    def as_passages(self, leads: Leads, windows: Windows) -> pl.DataFrame:
        """Return the leads' own windows, as `Shortlister.passages` gives passages. They are tried after those."""
        return pl.DataFrame(
            {
                "first": windows.firsts[leads.record],
                "after": windows.firsts[leads.record + 1],
                "reference_first": self.reference_windows.firsts[leads.reference],
                "reference_after": self.reference_windows.firsts[leads.reference + 1],
                "margin": np.zeros(len(leads.record)),
                "allowance": np.zeros(len(leads.record)),
                "stands_out": np.ones(len(leads.record), np.bool_),
            }
        )


def _count_stems(windows: Windows) -> Ints:
    """Return how many distinct stems each window has."""
    sizes = np.diff(windows.offsets[windows.firsts])
    words = pl.DataFrame({"window": np.repeat(np.arange(len(sizes)), sizes), "stem": windows.stems})
    return np.bincount(words.unique()["window"], minlength=len(sizes))
