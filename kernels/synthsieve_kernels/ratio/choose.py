"""Choose difflib's blocks among a gap's long matches.

Matches leave a heap in difflib's order: longest first, then earliest in a, then in b. Each is clipped to the room
between the chosen blocks around it. It is chosen if it stays whole, and else goes back. No match in the heap is
longer than a chosen block, so none can reach across one.
"""

from typing import Any

import numpy as np

from synthsieve_kernels.jit import inlined, step
from synthsieve_kernels.machine import leading_zeros
from synthsieve_kernels.ratio.gap import EXTRA, ROW, Gap, get, put
from synthsieve_kernels.texts import Ints

_LOW = (1 << 32) - 1


@inlined
def _rank(i: int, length: int) -> int:
    return length << 32 | _LOW - i


@step
def _sink(heap: Ints, size: int, at: int, rank: int, j: int) -> None:
    """Put a match at or below `at`. The heap holds pairs (rank, j)."""
    while 2 * at + 1 < size:
        child = 2 * at + 1
        other = min(child + 1, size - 1)
        first, second = heap[2 * child], heap[2 * other]
        child += (second > first) | (second == first) & (heap[2 * other + 1] < heap[2 * child + 1])
        if heap[2 * child] < rank or (heap[2 * child] == rank and heap[2 * child + 1] > j):
            break
        heap[2 * at], heap[2 * at + 1] = heap[2 * child], heap[2 * child + 1]
        at = child
    heap[2 * at], heap[2 * at + 1] = rank, j


@step
def choose(gap: Gap, least: int, matches: Ints, size: int, latest: Ints, found: Ints, budget: int) -> tuple[int, int]:
    """Write the blocks of `least` symbols or more to `found`, in order. Return their number and the work done."""
    heap = matches
    for row in range(size):
        i, j, length = get(matches, row)
        heap[2 * row], heap[2 * row + 1] = _rank(i, length), j
    for row in range(size // 2):
        at = size // 2 - 1 - row
        _sink(heap, size, at, heap[2 * at], heap[2 * at + 1])

    # Slots are so narrow that no two blocks start in one. A chosen block is kept at its slot, with the slot of the
    # next one; `latest` is a Fenwick tree that gives the last filled slot up to a given one.
    shift = 63 - leading_zeros(least)
    end = (gap.i_end - gap.i >> shift) + 2
    chosen = latest[end:]
    for slot in range(end):
        latest[slot] = 0
    zero: Any = np.int64(0)  # a literal would compile the callees again
    put(chosen, zero, gap.i, gap.j, zero)
    put(chosen, end, gap.i_end, gap.j_end, zero)
    chosen[EXTRA] = end

    work, turn_work = end, 4 * (66 - leading_zeros(size))
    while size and work <= budget:
        work += turn_work
        i, j, length = _LOW - (heap[0] & _LOW), heap[1], heap[0] >> 32
        slot = node = (i - gap.i >> shift) + 1
        left = 0
        while node:
            left = max(left, latest[node])
            node &= node - 1
        right = chosen[ROW * left + EXTRA]
        left_i, left_j, left_length = get(chosen, left)
        right_i, right_j, _ = get(chosen, right)
        skip = max(0, max(left_i - i, left_j - j) + left_length)
        clipped = min(length, min(right_i - i, right_j - j)) - skip
        if clipped == length:
            put(chosen, slot, i, j, length)
            chosen[ROW * left + EXTRA], chosen[ROW * slot + EXTRA] = slot, right
            node = slot
            while node < end:
                latest[node] = max(latest[node], slot)
                node += node & -node
        if least <= clipped < length:
            rank, j = _rank(i + skip, clipped), j + skip
        else:
            size -= 1
            rank, j = heap[2 * size], heap[2 * size + 1]
        _sink(heap, size, zero, rank, j)

    count, slot = 0, chosen[EXTRA]
    while slot != end:
        i, j, length = get(chosen, slot)
        put(found, count, i, j, length)
        count, slot = count + 1, chosen[ROW * slot + EXTRA]
    return count, work
