"""Numbering the distinct keys of a long column, from which counts and first places are one NumPy call each."""

import numpy as np

from synthsieve_kernels.jit import kernel
from synthsieve_kernels.machine import as_int, leading_zeros, prefetch
from synthsieve_kernels.records.atoms import mixed
from synthsieve_kernels.records.book import Counts
from synthsieve_kernels.texts import Ints

_AHEAD = 16  # keys whose slots are being fetched


@kernel
def first_places(keys: Ints) -> Counts:
    """Return for each key the first place at which it stands."""
    shift = np.uint64(leading_zeros(2 * len(keys) + 1))
    slots = np.zeros(1 << 64 - as_int(shift), np.int32)  # a place plus one; under half are ever filled
    places = np.empty(len(keys), np.int32)
    for place in range(len(keys)):
        prefetch(slots, mixed(keys[min(place + _AHEAD, len(keys) - 1)]) >> shift)
        slot = as_int(mixed(keys[place]) >> shift)
        while slots[slot] and keys[slots[slot] - 1] != keys[place]:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot] = slots[slot] or place + 1
        places[place] = slots[slot] - 1
    return places
