"""From code points of the original texts, which findings count, to bytes of normalised data, which kernels count."""

import numpy as np

from synthsieve.corpus.batch import Batch
from synthsieve.reading.folding import folding
from synthsieve_kernels.copies.columns import FIRST_TRY, Region
from synthsieve_kernels.copies.landmarks import Side, find_landmarks, normalised_positions
from synthsieve_kernels.normalise import basic_folding
from synthsieve_kernels.texts import Ints


def distinct(strings: Ints) -> Ints:
    """Return the distinct numbers in rising order. Counting them is quicker than the sort of `np.unique`."""
    return np.flatnonzero(np.bincount(strings))


def side_of(batch: Batch, strings: Ints) -> Side:
    """Return the batch in both its forms, with the landmarks that translate positions within these strings."""
    landmarks = find_landmarks(batch.raw, batch.folded, distinct(strings), folding())
    return Side(batch.raw, batch.folded, landmarks)


def basic_side_of(batch: Batch, strings: Ints) -> Side:
    """Return the same as `side_of`, but of `batch.normalised`."""
    landmarks = find_landmarks(batch.raw, batch.normalised, distinct(strings), basic_folding())
    return Side(batch.raw, batch.normalised, landmarks)


def normalised_spans(side: Side, texts: Ints, starts: Ints, ends: Ints, margin: int = 0) -> tuple[Ints, Ints]:
    """Return where spans of code points start and end in the normalised data, with a margin of bytes in their text."""
    offsets = side.normalised.offsets
    starts = normalised_positions(side, folding(), texts, starts)
    ends = normalised_positions(side, folding(), texts, ends)
    return np.maximum(starts - margin, offsets[texts]), np.minimum(ends + margin, offsets[texts + 1])


def region_table(*, strings: Ints, spans: tuple[Ints, Ints], sources: Ints, reference_spans: tuple[Ints, Ints]) -> Ints:
    """Return a table of regions that no trace led to. Each pair of spans holds starts and ends in normalised data."""
    (starts, ends), (reference_starts, reference_ends) = spans, reference_spans
    columns = Region(
        string=strings,
        start=starts,
        end=ends,
        source=sources,
        reference_start=reference_starts,
        reference_end=reference_ends,
        attempt=np.full_like(strings, FIRST_TRY),
        estimate=ends - starts,
    )
    return np.column_stack(columns)
