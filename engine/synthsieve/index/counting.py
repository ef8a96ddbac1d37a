"""Counting equal values among millions, several times as fast as a window over a Polars column."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from synthsieve.support.columns import Flags
from synthsieve_kernels.records.book import Counts
from synthsieve_kernels.records.numbering import first_places
from synthsieve_kernels.texts import Ints

_HASH_FACTOR = np.int64(0x2545F4914F6CDD1D)


def paired(one: NDArray[Any], other: NDArray[Any]) -> Ints:
    """Return a hash of each pair of whole numbers."""
    first = one.astype(np.int64, copy=False)
    pairs: Ints = (first ^ first >> 29) * _HASH_FACTOR + other.astype(np.int64, copy=False)
    return pairs


def are_first(keys: Ints) -> Flags:
    """Return whether each key stands for the first time."""
    return np.asarray(first_places(keys) == np.arange(len(keys), dtype=np.int32))


def count_equal(keys: Ints, counted: Flags) -> Counts:
    """Return for each key how many of the counted ones are equal to it."""
    places = first_places(keys)
    return np.bincount(places[counted], minlength=len(keys)).astype(np.int32)[places]


def run_starts(numbers: NDArray[Any]) -> Ints:
    """Return where each run of equal numbers starts."""
    return np.flatnonzero(np.append(len(numbers) > 0, numbers[1:] != numbers[:-1]))
