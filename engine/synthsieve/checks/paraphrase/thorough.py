"""`--thorough`: the real model reads every window, and its nearest neighbours join the shortlist."""

import threading
from contextlib import nullcontext

import numpy as np
import polars as pl

from synthsieve.checks.paraphrase.shortlist import all_closed
from synthsieve.index.semantic.placement import PlacedEncoder
from synthsieve.index.semantic.thorough import WINDOWS_AT_ONCE, Halves, WindowSearch
from synthsieve.index.semantic.windows import window_strings
from synthsieve.support.columns import Flags
from synthsieve.support.threads import map_all
from synthsieve_kernels.semantic.gate import Leads
from synthsieve_kernels.semantic.pooling import Floats
from synthsieve_kernels.semantic.windows import Windows
from synthsieve_kernels.texts import Ints, Texts

_NEARLY = 0.15  # windows this far under the threshold may still grow into passages over it
_FEWEST_STEMS = 3  # a window with fewer is filler
_PIECES_UNDER_WAY = 2  # of a batch: one is tokenised while the other is on the GPU


class ThoroughSearch:
    """`vectors` has a row for each of the `reference_windows`."""

    def __init__(
        self, encoder: PlacedEncoder, vectors: Halves, reference_windows: Windows, threshold: float, threads: int
    ) -> None:
        self._encoder, self._search = encoder, WindowSearch(vectors)
        self._reference_windows, self._threshold = reference_windows, threshold
        self._threads, self._cores = threads, threading.Semaphore(threads)
        encoder.when_on_gpu(self._search.upload)

    def find_leads(self, raw: Texts, windows: Windows, closed: Flags) -> Leads:
        """Return the windows whose nearest neighbour is nearly at the threshold, with that neighbour."""
        first, after = windows.firsts[:-1], windows.firsts[1:]
        varied = _count_stems(windows) >= _FEWEST_STEMS
        chosen = np.flatnonzero(varied & ~all_closed(closed, first, after))
        if not len(chosen):
            return Leads(record=chosen, reference=chosen)

        on_gpu = bool(self._encoder.gpus())

        def search(some: Ints) -> tuple[Ints, Floats]:
            with nullcontext() if on_gpu else self._cores:
                vectors = self._encoder.encode(window_strings(raw, windows, some))
                return self._search.nearest(vectors, self._encoder.gpus())

        # One batch is minutes of the model's work on a core, so it may use all that the other batches leave free.
        pieces = np.array_split(chosen, -(-len(chosen) // WINDOWS_AT_ONCE))
        found = map_all(search, pieces, min(len(pieces), _PIECES_UNDER_WAY if on_gpu else self._threads))
        nearest, cosines = map(np.concatenate, zip(*found, strict=True))
        is_near = cosines >= max(self._threshold - _NEARLY, 0)
        return Leads(record=chosen[is_near], reference=nearest[is_near])

    def as_passages(self, leads: Leads, windows: Windows) -> pl.DataFrame:
        """Return the leads' own windows, as `Shortlister.passages` gives passages. They are tried after those."""
        return pl.DataFrame(
            {
                "first": windows.firsts[leads.record],
                "after": windows.firsts[leads.record + 1],
                "reference_first": self._reference_windows.firsts[leads.reference],
                "reference_after": self._reference_windows.firsts[leads.reference + 1],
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
