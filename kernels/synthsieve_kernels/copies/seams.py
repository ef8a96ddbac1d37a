"""Whether a copy seems to go on across the seam between two strings that are read on from one another.

A candidate near the edge of a string says where in the reference its neighbour would have to go on.
"""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.copies.columns import unpack_candidate
from synthsieve_kernels.jit import inlined, kernel
from synthsieve_kernels.machine import agreement_mask, count_ones
from synthsieve_kernels.texts import Bytes, Ints, Texts

NO_NEIGHBOUR = -1

# Tuning values, with no derivation. They trade the cost of joining against the split copies that are found.
_NEAR = 72  # bytes from a seam, within which a copy that crosses it has a candidate on one side or the other
_TINY = 16  # bytes of a string that is too short to tell by
_DRIFT = 14  # bytes by which edits may move the copy off its diagonal
_PROBE = 40  # bytes of the neighbour that are compared
_LEAST_ECHOES = 5  # places among them that must agree


class Seams(NamedTuple):
    """For each string, the one that comes before it and the one that comes after it, or NO_NEIGHBOUR."""

    before: Ints
    after: Ints


@inlined
def _echoes(data: Bytes, at: int, reference: Bytes, reference_at: int) -> bool:
    """Return whether several of the _PROBE places from `at` have four bytes that the reference has about there."""
    reference_at = min(max(reference_at, _DRIFT), len(reference) - 64 - _DRIFT)
    echoes = np.uint64(0)
    for shift in range(-_DRIFT, _DRIFT + 1):
        same = agreement_mask(data, at, reference, reference_at + shift)
        same &= same >> np.uint64(1)
        echoes |= same & same >> np.uint64(2)
    return bool(count_ones(echoes << np.uint64(64 - _PROBE + 3)) >= _LEAST_ECHOES)


@kernel
def crossed_seams(records: Texts, seams: Seams, reference: Bytes, candidates: Ints) -> Bytes:
    """Return a 1 for each string from which a copy may go on in a neighbour. `candidates` are in order of string."""
    data, offsets = records
    crossed, string = np.zeros(len(seams.before), np.uint8), 0
    for candidate in candidates:
        at, reference_at = unpack_candidate(candidate)
        while offsets[string + 1] <= at:
            string += 1
        back, on = at - offsets[string], offsets[string + 1] - at
        before, after = seams.before[string], seams.after[string]
        if before != NO_NEIGHBOUR and back <= _NEAR:
            tiny, probe = offsets[before + 1] - offsets[before] < _TINY, offsets[before + 1] - _PROBE
            crossed[string] |= tiny or _echoes(data, probe, reference, reference_at - back - _PROBE)
        if after != NO_NEIGHBOUR and on <= _NEAR:
            tiny = offsets[after + 1] - offsets[after] < _TINY
            crossed[string] |= tiny or _echoes(data, offsets[after], reference, reference_at + on)
    return crossed
