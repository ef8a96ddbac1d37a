"""Whether a copy seems to go on across the seam between two pieces of one text.

A candidate near the edge of a piece says where in the reference the next piece would have to go on.
"""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.jit import inlined, kernel
from synthsieve_kernels.machine import agreement_mask, count_ones
from synthsieve_kernels.texts import Bytes, Ints, Texts

_NEAR = 72  # bytes from a seam, within which a copy that crosses it has a candidate on one side or the other
_TINY = 16  # bytes of a piece that is too short to tell by
_DRIFT = 14
_PROBE = 40
_LEAST_ECHOES = 5


class Seams(NamedTuple):
    """For each text, the piece that comes before it and the one that comes after it; -1 for none."""

    before: Ints
    after: Ints


@inlined
def _echoes(data: Bytes, at: int, reference: Bytes, source_at: int) -> bool:
    """Whether several of the _PROBE places from `at` have four bytes that the reference has about there."""
    source_at = min(max(source_at, _DRIFT), len(reference) - 64 - _DRIFT)
    echoes = np.uint64(0)
    for shift in range(-_DRIFT, _DRIFT + 1):
        same = agreement_mask(data, at, reference, source_at + shift)
        same &= same >> np.uint64(1)
        echoes |= same & same >> np.uint64(2)
    return bool(count_ones(echoes << np.uint64(64 - _PROBE + 3)) >= _LEAST_ECHOES)


@kernel
def crossed_seams(texts: Texts, seams: Seams, reference: Bytes, candidates: Ints) -> Bytes:
    """1 for each piece from which a copy may go on in a neighbour. `candidates` are in order of text."""
    offsets, crossed, text = texts.offsets, np.zeros(len(seams.before), np.uint8), 0
    for candidate in candidates:
        at, source_at = candidate >> 32, candidate & 0xFFFFFFFF
        while offsets[text + 1] <= at:
            text += 1
        back, on, before, after = at - offsets[text], offsets[text + 1] - at, seams.before[text], seams.after[text]
        if before >= 0 and back <= _NEAR:
            tiny = offsets[before + 1] - offsets[before] < _TINY
            crossed[text] |= tiny or _echoes(
                texts.data, offsets[before + 1] - _PROBE, reference, source_at - back - _PROBE
            )
        if after >= 0 and on <= _NEAR:
            tiny = offsets[after + 1] - offsets[after] < _TINY
            crossed[text] |= tiny or _echoes(texts.data, offsets[after], reference, source_at + on)
    return crossed
