"""The matching blocks of `difflib.SequenceMatcher(None, a, b, autojunk=False)`.

difflib takes the longest match (ties: earliest in a, then in b) and repeats on each side of it. So its blocks of
some length or more depend only on the matches of that length or more. Each gap between known blocks is split at
all its long blocks at once, and the gaps that remain are searched for shorter ones.
"""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.ratio.choose import choose
from synthsieve_kernels.ratio.gap import EXTRA, ROW, Gap, get, put
from synthsieve_kernels.ratio.lanes import WORD, Symbols
from synthsieve_kernels.ratio.repeats import split_repeats
from synthsieve_kernels.ratio.seeded import TABLE_SPARE, long_matches, next_length
from synthsieve_kernels.ratio.small import SMALL_SCRATCH, split_small
from synthsieve_kernels.texts import Bytes, Ints

NO_LIMIT = 1 << 62

# Work per symbol of a gap after which listing its matches is given up: about what `split_repeats` would take.
_LISTING_WORK = 40
_BLOCK_WORK = 10


class Block(NamedTuple):
    """A row of what `matching_blocks` returns: a[i:i + length] equals b[j:j + length]."""

    i: int
    j: int
    length: int


BLOCK_COLUMNS = len(Block._fields)


@inlined
def block_at(blocks: Ints, number: int) -> Block:
    return Block(blocks[number, 0], blocks[number, 1], blocks[number, 2])


@step
def total_length(blocks: Ints) -> int:
    """Return the number of symbols that the blocks match."""
    total = 0
    for number in range(len(blocks)):
        total += block_at(blocks, number).length
    return total


@step
def _load(symbols: Symbols, text: Symbols, digest: Bytes) -> None:
    for at in range(len(symbols)):
        symbol = text[at] = symbols[at]
        digest[at] = symbol ^ symbol >> 8 ^ symbol >> 16


@inlined
def _split(
    text: Symbols, digest: Bytes, gap: Gap, shortest: int, table: Symbols, scratch: Ints, found: Ints, budget: int
) -> tuple[int, int, int]:
    """Write a gap's longest blocks to `found`. Return their number, the longest match left, and the work done."""
    height, width = gap.i_end - gap.i, gap.j_end - gap.j
    if max(height, width) <= WORD:
        return split_small(text, gap, shortest, scratch, found), 0, 10 + 2 * (height + width)
    least = next_length(gap)
    room = ROW * ((height + width) // 4)
    size, work = long_matches(
        text, digest, gap, least, table, scratch[:room], min(budget, _LISTING_WORK * (height + width))
    )
    if size == 0:
        return 0, least - 1, work
    if size > 0:
        count, more_work = choose(gap, least, scratch, size, scratch[room:], found, budget - work)
        return count, least - 1, work + more_work
    count, length, more_work = split_repeats(text, gap, scratch, table, found, budget - work)
    return count, length - 1, work + more_work


@kernel
def matching_blocks(a: Symbols, b: Symbols, work_limit: int, shortest: int) -> tuple[Ints, bool]:
    """Return the blocks in order, and whether the work limit let it find all. Those under `shortest` may be left out.

    Symbols are not negative. A unit of work is roughly a nanosecond, and the count depends on the input alone.
    """
    # Positions count in `text`, which holds a, then b, between margins. `digest` has a byte for each symbol.
    a_start, b_start, b_end = WORD, WORD + len(a), WORD + len(a) + len(b)
    last = top = min(len(a), len(b))

    # The sizes are for the worst case, and most pages stay untouched. It is one allocation because glibc would
    # hand several back to the system after each call, and the page faults cost more than the matching.
    # `table` holds up to 9 symbols for each of b, and TABLE_SPARE. `scratch` holds a number for each symbol of a and b,
    # and then 5 for each of a, for `choose`. There are no more blocks than the shorter side has symbols.
    digest_at = (b_end + WORD) // 2 + 1
    table_at = digest_at + (b_end + WORD) // 8 + 1
    scratch_at = table_at + 5 * len(b) + TABLE_SPARE // 2
    blocks_at = scratch_at + SMALL_SCRATCH + 6 * len(a) + len(b)
    memory = np.empty(blocks_at + ROW * (last + 1), np.int64)
    text, digest = memory[:digest_at].view(np.int32), memory[digest_at:table_at].view(np.uint8)
    table, scratch, blocks = (
        memory[table_at:scratch_at].view(np.int32),
        memory[scratch_at:blocks_at],
        memory[blocks_at:],
    )
    _load(a, text[a_start:], digest[a_start:])
    _load(b, text[b_start:], digest[b_start:])

    # Finished blocks grow from the front of `blocks`. A stack of later ones grows from the back, each with the
    # longest match that the gap before it can hold. The gap in hand lies between the two.
    put(blocks, top, b_start, b_end, last)
    blocks[ROW * top + EXTRA] = last
    done, i, j, work = 0, a_start, b_start, b_end // 4
    while work <= work_limit:
        i_end, j_end, length = get(blocks, top)
        longest = min(blocks[ROW * top + EXTRA], min(i_end - i, j_end - j))
        substitution = (i_end - i == 1) & (j_end - j == 1) & (text[i] != text[j])
        if longest >= shortest and not substitution:
            found = blocks[ROW * done :]
            count, longest, spent = _split(
                text, digest, Gap(i, i_end, j, j_end, longest), shortest, table, scratch, found, work_limit - work
            )
            work += spent
            blocks[ROW * top + EXTRA] = longest
            while count:
                count, top = count - 1, top - 1
                i_end, j_end, length = get(found, count)
                put(blocks, top, i_end, j_end, length)
                blocks[ROW * top + EXTRA] = longest
        elif top < last:
            put(blocks, done, i_end, j_end, length)
            done, top, i, j = done + 1, top + 1, i_end + length, j_end + length
            work += _BLOCK_WORK
        else:
            break

    result = np.empty((done, BLOCK_COLUMNS), np.int64)
    for row in range(done):
        i, j, length = get(blocks, row)
        result[row, 0], result[row, 1], result[row, 2] = i - a_start, j - b_start, length
    return result, work <= work_limit
