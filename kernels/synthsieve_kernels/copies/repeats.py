"""Which anchors of the reference say nothing new: those whose context stands earlier too, and filler.

`marks` has two bits for each position in the reference.
"""

import numpy as np

from synthsieve_kernels.copies.anchors import Anchors, Pages, pages_of, skeleton_anchors, spill_grams, text_of
from synthsieve_kernels.copies.rule import LONGEST_PERIOD, draws_lines
from synthsieve_kernels.copies.seeds import GRAM, LADDER, Numbers, Words
from synthsieve_kernels.copies.spill import Partitions
from synthsieve_kernels.copies.table import HOLDERS_BLOCK, POSITION
from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import as_int, equal_mask, load8
from synthsieve_kernels.texts import Bytes, Ints, Texts

REPEAT, SURPLUS = 1, 2  # the first is left out of the count of common grams, and the second out of the table

_COPIES = 4  # anchors kept of those that share a context, each in another text
_COVERED = 143  # 100 / 0.7: under this size the default `min_cover` of a text is less than the default `min_match`
_OTHER_SHIFTS = np.uint64((2 << 2 * LONGEST_PERIOD) - 1 - (1 << LONGEST_PERIOD))
_LINE_BYTES = np.array([draws_lines.py_func(byte) for byte in range(256)])  # type: ignore[attr-defined]


def find_repeats(whole: Texts, sizes: Ints, owners: Ints, partitions: Partitions) -> tuple[Bytes, Numbers]:
    """Return the marks, and for each HOLDERS_BLOCK bytes how many texts hold the CONTEXT bytes that start there.

    Neighbouring texts with the same number in `owners` are one holder.
    """
    marks, pages = np.zeros(len(whole.data) // 4 + 1, np.uint8), pages_of(whole)
    holders = np.ones(len(whole.data) // HOLDERS_BLOCK + 1, np.uint32)
    spill_grams(skeleton_anchors(whole), LADDER[-1], partitions)
    for contexts in partitions.drain(least=2):
        _mark_repeats(pages, sizes, owners, contexts, marks, holders)
    _mark_readings(whole.offsets, owners, marks)
    return marks, holders


@inlined
def mark_at(marks: Bytes, place: int) -> int:
    return as_int(marks[np.uint64(place >> 2)]) >> 2 * (place & 3) & 3


@kernel
def _mark_repeats(pages: Pages, sizes: Ints, owners: Ints, contexts: Words, marks: Bytes, holders: Numbers) -> None:
    """Mark the repeats, and count the holders. `contexts` is sorted, and each holds a hash above a position."""
    first = 0
    for end in range(1, len(contexts) + 1):
        if end < len(contexts) and as_int(contexts[end] ^ contexts[first]) >> 31 == 0:
            continue
        if end - first > 1:
            holding, owner, text_end, shortest, shortest_at = 0, -1, 0, _COVERED, 0
            text = stored = 0  # `stored` counts the anchors so far that are in no reading
            for i in range(first, end):
                at = as_int(contexts[i]) & POSITION
                new_text = at >= text_end
                if new_text:
                    text = text_of(pages, at)
                    holding, owner, text_end = holding + (owners[text] != owner), owners[text], pages.offsets[text + 1]
                    if sizes[text] < shortest:
                        shortest, shortest_at = sizes[text], at
                stored += owner == text
                mark = REPEAT * (stored > 1) | SURPLUS * (holding > _COPIES or not new_text)
                marks[at >> 2] |= mark << 2 * (at & 3)
            marks[shortest_at >> 2] &= ~(3 << 2 * (shortest_at & 3))  # less of it makes a copy than of any other
            for i in range(first, end):
                block = (as_int(contexts[i]) & POSITION) // HOLDERS_BLOCK
                holders[block] = max(holders[block], holding)
        first = end


@kernel
def _mark_readings(offsets: Ints, owners: Ints, marks: Bytes) -> None:
    """Mark each text that another owns as a repeat. It has much the same grams, which are no commoner for that."""
    for text in range(len(owners)):
        if owners[text] != text:
            for at in range(offsets[text], offsets[text + 1]):
                marks[at >> 2] |= REPEAT << 2 * (at & 3)


@step
def _is_filler(data: Bytes, at: int) -> bool:
    repeats = drawn = 0
    for shift in range(-LONGEST_PERIOD, LONGEST_PERIOD + 1):
        repeats += load8(data, at + shift) == load8(data, at)
    while drawn < GRAM and draws_lines(as_int(data[at + drawn])):
        drawn += 1
    return repeats > 1 or drawn == GRAM


@kernel
def mark_filler(strip: Anchors, marks: Bytes) -> tuple[int, int]:
    """Mark filler as surplus. It is no evidence, and its seeds would only make candidates by the million.

    Move the anchors that are no repeats to the front. Return their number, and that of the seeds.
    """
    data, fresh, seeds = strip.data, 0, 0
    for i in range(len(strip.at)):
        at, place, gram = as_int(strip.at[i]), as_int(strip.places[i]), load8(data, strip.at[i])
        echoes = _OTHER_SHIFTS
        for byte in (0, 2, 5, 7):
            echoes &= equal_mask(data, at + byte - LONGEST_PERIOD, gram >> np.uint64(8 * byte))
        if (echoes or _LINE_BYTES[gram & np.uint64(255)]) and _is_filler(data, at):
            marks[place >> 2] |= SURPLUS << 2 * (place & 3)
        mark = mark_at(marks, place)
        strip.at[np.uint64(fresh)], strip.room[np.uint64(fresh)] = at, strip.room[i]
        fresh, seeds = fresh + (mark & REPEAT == 0), seeds + (mark & SURPLUS == 0)
    return fresh, seeds
