"""`--thorough`: the real model reads every window, and its nearest neighbours join the shortlist."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from synthsieve.checks.paraphrase.shortlist import RUNS, all_closed
from synthsieve.index.semantic.encoder import Encoder
from synthsieve.index.semantic.thorough import PIECE, Halves, nearest_windows
from synthsieve.index.semantic.windows import window_strings
from synthsieve.support.columns import Flags, ints
from synthsieve_kernels.semantic.windows import FEWEST_WORDS, Windows
from synthsieve_kernels.texts import Texts

_NEARLY = 0.15  # windows this far under the threshold may still grow into passages over it
_CERTAIN = 100  # added to a cosine, it is evidence that any shortlist takes


@dataclass(frozen=True)
class ThoroughSearch:
    """`vectors` has a row for each of the reference's `windows`."""

    encoders: Iterator[Encoder]
    vectors: Halves
    windows: Windows
    threshold: float

    def find_seeds(self, raw: Texts, ours: Windows, closed: Flags) -> pl.DataFrame:
        """As `shortlist.find_seeds`."""
        first, after = ours.firsts[:-1], ours.firsts[1:]
        varied = ours.offsets[after] - ours.offsets[first] >= FEWEST_WORDS - 1  # filler is no evidence
        chosen = np.flatnonzero(varied & ~all_closed(closed, first, after))
        theirs, cosines = np.zeros(len(chosen), np.int64), np.zeros(len(chosen), np.float32)
        for start in range(0, len(chosen), PIECE):
            piece, encoder = slice(start, start + PIECE), next(self.encoders)
            vectors = encoder.encode(window_strings(raw, ours, chosen[piece]))
            theirs[piece], cosines[piece] = nearest_windows(vectors, self.vectors, encoder.device)
        seeds = {"ours": chosen, "theirs": theirs, "standing": cosines + _CERTAIN, "agreement": np.zeros_like(cosines)}
        return pl.DataFrame(seeds).filter(cosines >= max(self.threshold - _NEARLY, 0))

    def as_passages(self, seeds: pl.DataFrame, ours: Windows) -> pl.DataFrame:
        """The seeds' own windows, as `shortlist.grow_seeds` gives passages. They are tried after the grown ones."""
        a, b, theirs = ints(seeds["ours"]), ints(seeds["theirs"]), self.windows
        runs = (ours.firsts[a], ours.firsts[a + 1], theirs.firsts[b], theirs.firsts[b + 1])
        scores = {"evidence": seeds["standing"] - _CERTAIN / 2, "earned": np.zeros(len(seeds), np.float32)}
        return pl.DataFrame({**dict(zip(RUNS, runs, strict=True)), **scores})
