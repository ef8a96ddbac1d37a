"""List the maximal matches of `least` symbols or more, from a sample of each side.

Grams are hashed at every s-th position of one side and every (s + 1)-th of the other. The strides are coprime, so
on any diagonal the samples meet once in s * (s + 1) steps, and every long enough match holds a sampled pair.
"""

import numpy as np

from synthsieve_kernels.jit import inlined, step
from synthsieve_kernels.machine import leading_zeros, load8
from synthsieve_kernels.ratio.gap import ROW, Gap, put
from synthsieve_kernels.ratio.lanes import LANES, Symbols, equal_after, equal_before
from synthsieve_kernels.texts import Bytes, Ints

_HIT_WORK = 4

# A table has up to 8 buckets for each sample. One that fits the cache even so gets 4 times more, for fewer false hits.
_FEW_SAMPLES = 2048
TABLE_SPARE = 16 * _FEW_SAMPLES


@inlined
def _rare_length(gap: Gap) -> int:
    """Return about the length at which chance matches in prose stop outnumbering the gap's symbols."""
    bits: int = 64 - leading_zeros(min(gap.i_end - gap.i, gap.j_end - gap.j))
    return bits - 3


@inlined
def next_length(gap: Gap) -> int:
    """Return the least length to list next. It falls fast at first, and gently where chance matches multiply."""
    return max(gap.longest // 4, min(_rare_length(gap) + 1, gap.longest * 3 // 4)) + 1


@inlined
def _hash(digest: Bytes, at: int, gram: int) -> np.uint64:
    """Return a hash of the first and last eight symbols of a gram."""
    spare = np.uint64(8 * max(8 - gram, 0))
    head, tail = load8(digest, at) << spare, load8(digest, at + max(gram - 8, 0)) << spare
    return head * np.uint64(0x9E3779B97F4A7C15) + tail * np.uint64(0xC2B2AE3D27D4EB4E)  # type: ignore[no-any-return]


@step
def long_matches(
    text: Symbols, digest: Bytes, gap: Gap, least: int, table: Symbols, matches: Ints, budget: int
) -> tuple[int, int]:
    """Write the matches, and return their number and the work done. The number is -1 if room or budget ran out."""
    stride, shortest_gram = 1, max(least // 3, max(_rare_length(gap), 2))
    while (stride + 1) * (stride + 2) <= least - shortest_gram + 1:
        stride += 1
    j_stride = stride + (least > shortest_gram)
    period = stride * j_stride
    gram = least - period + 1

    samples = (gap.j_end - gap.j - gram) // j_stride + 1
    bits = 64 - leading_zeros(samples) + (4 if samples < _FEW_SAMPLES else 2)
    shift = np.uint64(64 - bits)
    heads, earlier = table[samples:], table
    for slot in range(1 << bits):
        heads[slot] = -1
    for sample in range(samples):
        bucket = _hash(digest, gap.j + sample * j_stride, gram) >> shift
        earlier[sample] = heads[bucket]
        heads[bucket] = sample

    count = known_diagonal = known_end = 0
    work = 50 + 2 * samples + 2 * (gap.i_end - gap.i) // stride
    i = gap.i
    while i <= gap.i_end - gram:
        sample = heads[_hash(digest, i, gram) >> shift]
        while sample >= 0:
            j = gap.j + sample * j_stride
            sample = earlier[sample]
            work += _HIT_WORK
            if work > budget:
                return -1, work
            if text[i] != text[j] or (j - i == known_diagonal and i < known_end):
                continue
            before = equal_before(text, i, j, min(period, min(i - gap.i, j - gap.j)))
            work += _HIT_WORK + before // LANES
            if before == period:  # an earlier pair of samples lies in the same match
                continue
            after = equal_after(text, i, j, min(gap.i_end - i, gap.j_end - j))
            work += after // LANES
            if before + after >= least:
                if ROW * count == len(matches):
                    return -1, work
                put(matches, count, i - before, j - before, before + after)
                count += 1
                known_diagonal, known_end = j - i, i + after
        i += stride
    return count, work
