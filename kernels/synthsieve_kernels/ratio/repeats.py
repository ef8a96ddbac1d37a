"""Split a gap that has too many long matches to list, in linear memory.

Bisection over rolling hashes finds the length of the longest match. All the blocks of that length are then taken
in one sweep, so what remains has shorter ones: the depth is at most the square root of twice the text's length.
Hashes only propose; every block is compared symbol by symbol.
"""

from synthsieve_kernels.jit import inlined, step
from synthsieve_kernels.machine import leading_zeros
from synthsieve_kernels.ratio.gap import Gap, put
from synthsieve_kernels.ratio.lanes import Symbols, equal_after
from synthsieve_kernels.texts import Ints

# A prime, since modulo a power of two whole families of repetitive texts collide.
_PRIME = (1 << 31) - 1
_BASE = 950_706_376
_SYMBOL_WORK = 6


@inlined
def _reduce(value: int) -> int:
    value = (value & _PRIME) + (value >> 31)
    value = (value & _PRIME) + (value >> 31)
    return value - _PRIME if value >= _PRIME else value


@inlined
def _bucket(table: Symbols, mask: int, key: int) -> int:
    """Return where the pair (hash, first position) is or would be."""
    at = (key * 0x9E3779B1 >> 24) & mask
    while table[2 * at] != key and table[2 * at] >= 0:
        at = at + 1 & mask
    return 2 * at


@step
def _sweep(text: Symbols, gap: Gap, length: int, hashes: Ints, table: Symbols, found: Ints) -> tuple[int, int]:
    """Take matches of `length` symbols from left to right, until one turns out longer.

    Return their number, and the length of the last: 0 if there is none.
    """
    height, starts = gap.i_end - gap.i, gap.j_end - gap.j - length + 1
    power, square, exponent = 1, _BASE, length
    while exponent:
        power = _reduce(power * square) if exponent & 1 else power
        square, exponent = _reduce(square * square), exponent >> 1
    drop = _PRIME - power

    mask = (2 << 64 - leading_zeros(starts)) - 1
    later, heads = table, table[starts:]
    for at in range(2 * mask + 2):
        heads[at] = -1
    for back in range(starts):
        j = starts - 1 - back
        key = _reduce(hashes[height + j + length] + hashes[height + j] * drop)
        at = _bucket(heads, mask, key)
        later[j] = heads[at + 1]
        heads[at], heads[at + 1] = key, j

    count = i = first_free = 0
    while i + length <= height:
        at = _bucket(heads, mask, _reduce(hashes[i + length] + hashes[i] * drop))
        j = heads[at + 1]
        while 0 <= j < first_free:
            j = heads[at + 1] = later[j]
        while j >= 0:
            equal = equal_after(text, gap.i + i, gap.j + j, min(height - i, gap.j_end - gap.j - j))
            if equal > length:
                return count, equal
            if equal == length:
                put(found, count, gap.i + i, gap.j + j, length)
                count, first_free = count + 1, j + length
                i += length - 1
                break
            j = later[j]
        i += 1
    return count, length if count else 0


@step
def split_repeats(
    text: Symbols, gap: Gap, hashes: Ints, table: Symbols, found: Ints, budget: int
) -> tuple[int, int, int]:
    """Write the longest blocks to `found`, in order. Return their number, their length and the work done."""
    height, size = gap.i_end - gap.i, gap.i_end - gap.i + gap.j_end - gap.j
    work = _SYMBOL_WORK * size
    if work > budget:
        return 0, 0, work
    hashes[0] = 0
    for at in range(size):
        hashes[at + 1] = _reduce(hashes[at] * _BASE + text[gap.i + at if at < height else gap.j + at - height])

    # A sweep that fails writes nothing, so `found` keeps the blocks of the last one that succeeded.
    count = swept = low = 0
    high = gap.longest
    while swept < high and work <= budget:
        # The bound comes first, since in a repetitive gap it is often reached.
        length = high if high == gap.longest and not low else (low + high + 1) // 2
        taken, reached = _sweep(text, gap, length, hashes, table, found)
        work += _SYMBOL_WORK * (size - length)
        if reached == length:
            count, swept = taken, length
        if reached:
            low = reached
        else:
            high = length - 1
    return count, swept, work
