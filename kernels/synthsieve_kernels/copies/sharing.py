"""Which of the reference's bytes are common to many of its texts, and where else they stand.

A byte is *shared* if it lies in a gram of GRAM bytes, from an anchor, that LEAST_HOLDERS distinct texts hold.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from synthsieve_kernels.copies.anchors import Pages, pages_of, plain_anchors, spill_grams, text_of
from synthsieve_kernels.copies.seeds import Numbers, Words
from synthsieve_kernels.copies.spill import Partitions
from synthsieve_kernels.copies.table import POSITION
from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import agreement_mask, as_int, prefetch, trailing_zeros
from synthsieve_kernels.texts import Bytes, Ints, Texts

GRAM = 16  # a rung of the seeds' ladder
LEAST_HOLDERS = 20  # the definition of a template in docs/leaks.md
BLOCK = 32  # bytes of the reference to a row, so that its mask is one number

# Each block of the reference has a row: a bit for each shared byte; then, for its most telling gram, the number of
# holders, the first of them, and its place in a *sibling*, which is some other holder.
MASK, HOLDERS, FIRST, SIBLING, SHARING_COLUMNS = range(5)

_UNCOUNTED = -1
_TELLING = 40  # a gram whose sibling goes on alike for this long is part of a template, not a stock phrase


class Sharing(NamedTuple):
    """What an index stores about the text that its reference texts share."""

    blocks: Numbers  # a row for each BLOCK bytes, or no rows if nothing is shared
    whole: Bytes  # 1 for each text that LEAST_HOLDERS distinct records hold
    keys: Ints  # the sorted hashes of the other texts
    texts: Ints  # the number of the text with each of those keys


def find_sharing(texts: Texts, counted: Bytes, owners: Ints, scratch: Path | None = None) -> Numbers:
    """Return the rows of the blocks. `counted` is 0 for a text that only repeats an earlier one.

    `owners` has the number of each text, but for a reading that of the text before it, with which it counts as one.
    """
    # A gram may reach into the next block. It has one holder in each text at most.
    sharing = np.zeros((len(texts.data) // BLOCK + 2, SHARING_COLUMNS), np.uint32)
    if np.count_nonzero(counted) >= LEAST_HOLDERS:
        pages, places, telling = pages_of(texts), np.empty(len(counted), np.int64), np.zeros(len(sharing), np.uint8)
        counted_as = np.where(counted[owners], owners, _UNCOUNTED)
        with Partitions(len(texts.data) // 2, scratch) as partitions:
            spill_grams(plain_anchors(texts), GRAM, partitions)
            for grams in partitions.drain(LEAST_HOLDERS):
                _mark_shared(texts.data, counted_as, pages, grams, places, telling, sharing)
    return sharing if sharing[:, MASK].any() else sharing[:0]


@inlined
def is_shared(sharing: Numbers, at: int) -> bool:
    return bool(sharing[at // BLOCK, MASK] >> at % BLOCK & 1)


@step
def _list_holders(counted_as: Ints, pages: Pages, grams: Words, places: Ints) -> int:
    """Write one place of a gram in each distinct text, and return their number."""
    holders, text_end, last = 0, 0, _UNCOUNTED
    for gram in grams:
        at = as_int(gram) & POSITION
        if at >= text_end:
            text = text_of(pages, at)
            text_end = pages.offsets[text + 1]
            if counted_as[text] > last and at + GRAM <= text_end:
                places[holders], holders, last = at, holders + 1, counted_as[text]
    return holders


@kernel
def _mark_shared(
    data: Bytes, counted_as: Ints, pages: Pages, grams: Words, places: Ints, telling: Bytes, sharing: Numbers
) -> None:
    """Fill the rows of `sharing` for each gram that enough texts hold.

    `grams` is sorted, and each holds a gram's hash above a position. `places` is room for a gram's holders.
    """
    first = 0
    while first + LEAST_HOLDERS <= len(grams):
        end = first + LEAST_HOLDERS - 1
        if as_int(grams[end] ^ grams[first]) >> 31:
            first += 1
            continue
        while end < len(grams) and as_int(grams[end] ^ grams[first]) >> 31 == 0:
            end += 1
        group, first = grams[first:end], end
        holders = _list_holders(counted_as, pages, group, places)
        for gram in group:
            prefetch(data, as_int(gram) & POSITION)
            prefetch(sharing, (as_int(gram) & POSITION) // BLOCK * SHARING_COLUMNS)
        for gram in group[: len(group) * (holders >= LEAST_HOLDERS)]:
            at = as_int(gram) & POSITION
            turn = (at * 0x9E3779B1 >> 16) % holders
            sibling = places[turn] if places[turn] != at else places[turn - 1 if turn else 1]
            alike = trailing_zeros(~agreement_mask(data, at, data, sibling))
            if alike < GRAM:  # only the hashes were equal
                continue
            block, bits = at // BLOCK, (1 << GRAM) - 1 << at % BLOCK
            sharing[block, MASK] |= bits & 0xFFFFFFFF
            sharing[block + 1, MASK] |= bits >> BLOCK
            tells = alike >= _TELLING
            if tells > telling[block] or (tells == telling[block] and holders > sharing[block, HOLDERS]):
                telling[block], sharing[block, HOLDERS] = tells, holders
                sharing[block, FIRST] = text_of(pages, places[0])
                sharing[block, SIBLING] = sibling
