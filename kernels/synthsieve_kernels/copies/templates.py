"""Whether a match is made of a template alone, or also copies what is particular to its source.

Only a match whose source is mostly shared text can be a template. That source is aligned with a few siblings:
what they have too is *fixed*, and the rest are its *slots*. The match is a copy if it agrees in more of the slots'
bits than it takes to pick one text of all that hold the template, or in nearly all that the source has.
"""

import math
from typing import NamedTuple

import numpy as np

from synthsieve_kernels.copies.columns import Region, longest_range, region_at
from synthsieve_kernels.copies.landmarks import longest_span
from synthsieve_kernels.copies.rule import LEAST_WORK, Symbols, symbol_size
from synthsieve_kernels.copies.seeds import Numbers
from synthsieve_kernels.copies.sharing import BLOCK, FIRST, HOLDERS, MASK, SHARING_COLUMNS, SIBLING, is_shared
from synthsieve_kernels.copies.table import find_sources
from synthsieve_kernels.jit import helper, inlined, kernel, step
from synthsieve_kernels.machine import as_int, count_ones, leading_zeros, prefetch
from synthsieve_kernels.ratio.blocks import block_at, matching_blocks
from synthsieve_kernels.texts import Bytes, Ints, Texts, decode

COPY = -1  # stands in place of a template's number for a match that is more than a template

# Tuning values, with no derivation. They decide between `copy` and `template`, and so between reject and review.
_MARGIN = 64  # slots this near a match count against it: its spans stop where the texts first differ
_SIBLINGS = 3  # the fewest that can outvote one of themselves
_MOST_VOTERS = 32  # blocks of a span that vote on its template
_LEAST_BLOCK = 4  # bytes; a shorter agreement is chance
_SCRAP_BITS = 4.0  # of each stretch of agreement, that are to be had by chance
_BEYOND_CHANCE = 14.0  # bits that a copy needs beyond those that pick one holder
_NEARLY_ALL = 0.85  # the share of the slots' bits from which fewer are needed
_STOCK_BITS = 8.0  # the most that one stretch of shared text in a slot is worth: it is one of a few choices

# Rough guesses at what one character tells. Names, words and dates come from short lists.
_YEAR_DIGITS = 4
_LATE_DIGIT_BITS = 3.3  # log2(10), for a digit beyond those of a year
_EARLY_DIGIT_BITS, _HAN_BITS, _LETTER_BITS, _MARK_BITS = 2.0, 4.0, 1.0, 0.25

_HYPHEN, _ZERO, _NINE, _FIRST_LETTER = b"-09a"
_FIRST_HAN = 0x3400
_AHEAD = 8  # spans between a prefetch and its use


class _Siblings(NamedTuple):
    """_SIBLINGS entries for each match: a reference text, and how far its template lies from the source's."""

    texts: Ints
    shifts: Ints


@step
def _read(texts: Texts, text: int, start: int, end: int, symbols: Symbols, places: Ints) -> int:
    """Write the characters of a text that start in data[start:end], and where they do. Return their number."""
    start = max(start, texts.offsets[text])
    data, every = texts.data[start : min(end, texts.offsets[text + 1])], 0
    for at in range(len(data)):
        symbols[at], places[at], every = data[at], start + at, every | data[at]
    if every < 0x80:
        return len(data)
    count = 0
    for at in range(start, start + len(data)):
        if texts.data[at] & 0xC0 != 0x80:
            symbols[count], places[count], count = decode(texts.data, at)[0], at, count + 1
    return count


@step
def _vote(source: Symbols, blocks: Ints, votes: Ints) -> None:
    """Add one for each symbol of the source that another text has too."""
    for block in range(len(blocks)):
        _, first, length = block_at(blocks, block)
        if length * symbol_size(source[first]) >= _LEAST_BLOCK:
            voted = votes[first : first + length]
            for at in range(len(voted)):
                voted[at] += 1


@inlined
def _bits(symbol: int, digits: int) -> float:
    """Return about how many bits a character tells. `digits` counts the digits in a row that end with it."""
    if digits:
        return _LATE_DIGIT_BITS if digits > _YEAR_DIGITS else _EARLY_DIGIT_BITS
    return _HAN_BITS if symbol >= _FIRST_HAN else _LETTER_BITS if symbol >= _FIRST_LETTER else _MARK_BITS


@step
def _weigh(source: Symbols, places: Ints, fixed: Ints, agreed: Ints, sharing: Numbers) -> tuple[float, float, float]:
    """Return the bits of all the slots, the bits in which the record agrees, and those again less the scraps."""
    total = copied = telling = stretch = stock = 0.0
    digits = number_digits = 0
    for at in range(len(source)):
        # A number goes on over the hyphens of `078-05-1120`, but not over those of a date.
        goes_on = source[at] == _HYPHEN and (digits == 3 or digits > _YEAR_DIGITS)
        digits = number_digits + 1 if _ZERO <= source[at] <= _NINE else 0
        number_digits = number_digits if goes_on else digits
        if 2 * fixed[at] > _SIBLINGS or not agreed[at]:
            telling, stretch = telling + max(stretch - _SCRAP_BITS, 0.0), 0.0
        if 2 * fixed[at] > _SIBLINGS:
            stock = 0.0
            continue
        bits = _bits(source[at], digits)
        if is_shared(sharing, places[at]):
            bits = min(bits, _STOCK_BITS - stock)
            stock += bits
        else:
            stock = 0.0
        total, copied, stretch = total + bits, copied + bits * agreed[at], stretch + bits * agreed[at]
    return total, copied, telling + max(stretch - _SCRAP_BITS, 0.0)


@step
def _shared_blocks(sharing: Numbers, start: int, end: int, blocks: Ints) -> int:
    """Write the blocks of a mostly shared span that have the commonest first holder, and return their number."""
    shared = first = count = 0
    low, high = start // BLOCK, (end - 1) // BLOCK + 1
    for block in range(low, high):
        inside = (1 << min(end - block * BLOCK, BLOCK)) - (1 << max(start - block * BLOCK, 0))
        shared += count_ones(sharing[block, MASK] & inside)
    if end <= start or 2 * shared < end - start:
        return 0
    stride, best = (high - low) // _MOST_VOTERS + 1, 0
    for block in range(low, high, stride):
        standing = 0
        for other in range(low, high, stride):
            if sharing[other, HOLDERS] and sharing[other, FIRST] == sharing[block, FIRST]:
                standing += 64 - leading_zeros(sharing[other, HOLDERS])
        if standing > best:
            first, best = sharing[block, FIRST], standing
    for block in range(low, high):
        if sharing[block, HOLDERS] and sharing[block, FIRST] == first:
            blocks[count], count = block, count + 1
    return count


@inlined
def _fetch_blocks(sharing: Numbers, start: int) -> None:
    for block in range(start // BLOCK, start // BLOCK + 12, 4):
        prefetch(sharing, SHARING_COLUMNS * block)


@inlined
def _fetch_text(texts: Texts, text: int, start: int) -> None:
    prefetch(texts.offsets, text)
    for line in range(-64, 192, 64):
        prefetch(texts.data, start + line)


@kernel
def shared_sources(sharing: Numbers, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Return for each span of the reference the first text that holds its template, or COPY, and how many do."""
    firsts, holders = np.empty(len(starts), np.int64), np.empty(len(starts), np.int64)
    blocks = np.empty(longest_span(starts, ends) // BLOCK + 2, np.int64)
    for span in range(len(starts)):
        _fetch_blocks(sharing, starts[min(span + _AHEAD, len(starts) - 1)])
        count = _shared_blocks(sharing, starts[span], ends[span], blocks)
        firsts[span] = as_int(sharing[blocks[0], FIRST]) if count else COPY
        holders[span] = sharing[blocks[count // 2], HOLDERS] if count else 0
    return firsts, holders


@helper
def _choose_siblings(reference: Texts, sharing: Numbers, regions: Ints, blocks: Ints) -> tuple[_Siblings, Ints]:
    """Return each match's siblings, taken evenly along its shared blocks, and how many texts hold its template."""
    rows, holders = _SIBLINGS * len(regions), np.empty(len(regions), np.int64)
    places, siblings = np.empty(rows, np.int64), _Siblings(np.zeros(rows, np.int64), np.empty(rows, np.int64))
    for match in range(len(regions)):
        _fetch_blocks(sharing, region_at(regions, min(match + _AHEAD, len(regions) - 1)).reference_start)
        region = region_at(regions, match)
        count = _shared_blocks(sharing, region.reference_start, region.reference_end, blocks)
        holders[match] = sharing[blocks[count // 2], HOLDERS]
        for turn in range(_SIBLINGS):
            block, row = blocks[count * (2 * turn + 1) // (2 * _SIBLINGS)], _SIBLINGS * match + turn
            places[row] = sharing[block, SIBLING]
            siblings.shifts[row] = places[row] - block * BLOCK
    find_sources(reference.offsets, places, siblings.texts)
    return siblings, holders


@inlined
def _bits_beyond_chance(reference: Texts, region: Region[int], total: float, copied: float) -> float:
    """Return the bits that a copy needs beyond those that pick one holder: fewer if nearly all the slots agree."""
    if copied <= _NEARLY_ALL * total:
        return _BEYOND_CHANCE
    from_start = region.reference_start - _MARGIN <= reference.offsets[region.source]
    to_end = reference.offsets[region.source + 1] <= region.reference_end + _MARGIN
    return -math.inf if from_start and to_end else _BEYOND_CHANCE / 2


@kernel
def copy_particulars(records: Texts, reference: Texts, sharing: Numbers, regions: Ints, work_limit: int) -> Bytes:
    """Return a 1 for each match that is a copy though its source is mostly shared, or is too costly to tell.

    `regions` has a row for each match, with its spans in the normalised data.
    """
    # A sibling is read with two margins at each end, and the source and the record with one.
    room = longest_range(regions) + 4 * _MARGIN
    source_room, other = np.empty(room, np.int32), np.empty(room, np.int32)
    places, spare = np.empty(room, np.int64), np.empty(room, np.int64)
    fixed, agreed = np.empty(room, np.int64), np.empty(room, np.int64)
    siblings, holders = _choose_siblings(reference, sharing, regions, spare)
    copies = np.empty(len(regions), np.uint8)
    for match in range(len(regions)):
        soon = min(match + 1, len(regions) - 1)
        region, following = region_at(regions, match), region_at(regions, soon)
        _fetch_blocks(sharing, following.reference_start)
        _fetch_text(reference, following.source, following.reference_start)

        low, high = region.reference_start - _MARGIN, region.reference_end + _MARGIN
        size = _read(reference, region.source, low, high, source_room, places)
        source, widest, finished = source_room[:size], 0, True
        for at in range(size):
            fixed[at], agreed[at], widest = 0, 0, max(widest, source[at])
        shortest = as_int(_LEAST_BLOCK if widest < 0x80 else 1)

        # Align the source with each sibling, which votes on what is fixed, and last with the record.
        for turn in range(_SIBLINGS + 1):
            if turn < _SIBLINGS:
                row, ahead = _SIBLINGS * match + turn, _SIBLINGS * soon + turn
                _fetch_text(reference, siblings.texts[ahead], following.reference_start + siblings.shifts[ahead])
                start, end = low + siblings.shifts[row] - _MARGIN, high + siblings.shifts[row] + _MARGIN
                length = _read(reference, siblings.texts[row], start, end, other, spare)
            else:
                length = _read(records, region.string, region.start - _MARGIN, region.end + _MARGIN, other, spare)
            limit = work_limit * max(size + length, LEAST_WORK)
            blocks, complete = matching_blocks(other[:length], source, limit, shortest)
            _vote(source, blocks, fixed if turn < _SIBLINGS else agreed)
            finished &= complete

        total, copied, telling = _weigh(source, places, fixed, agreed, sharing)
        needed_bits = math.log2(holders[match]) + _bits_beyond_chance(reference, region, total, copied)
        copies[match] = not finished or telling >= needed_bits
    return copies
