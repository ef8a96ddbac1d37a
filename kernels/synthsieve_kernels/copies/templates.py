"""Whether a match is made of a template alone, or also copies what is particular to its source.

Only a match whose source is mostly shared text can be a template. That source is aligned with a few siblings:
what they have too is *fixed*, and the rest are its *slots*. The match is a copy if it agrees in more of the slots'
bits than it takes to pick one text of all that hold the template, or in nearly all that the source has.
"""

import math

import numpy as np

from synthsieve_kernels.copies.landmarks import longest_span
from synthsieve_kernels.copies.rule import Symbols, symbol_size
from synthsieve_kernels.copies.seeds import Numbers
from synthsieve_kernels.copies.sharing import BLOCK, FIRST, HOLDERS, MASK, SIBLING, is_shared
from synthsieve_kernels.copies.table import find_sources
from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import as_int, count_ones, leading_zeros, prefetch
from synthsieve_kernels.ratio.blocks import matching_blocks
from synthsieve_kernels.texts import Bytes, Ints, Texts, decode

COPY = -1

_MARGIN = 64  # slots this near a match count against it: its spans stop where the texts first differ
_SIBLINGS = 3
_AHEAD = 8
_MOST_VOTERS = 32
_LEAST_BLOCK = 4  # bytes; a shorter agreement is chance
_SCRAP_BITS = 4.0  # of each stretch of agreement, that are to be had by chance
_BEYOND_CHANCE = 14.0  # bits
_NEARLY_ALL = 0.85
_STOCK_BITS = 8.0  # the most that one stretch of shared text in a slot is worth: it is one of a few choices


@step
def _read(texts: Texts, text: int, start: int, end: int, symbols: Symbols, places: Ints) -> int:
    """Write the characters of a text that start in data[start:end], and where they do. Gives their number."""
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
        first, length = blocks[block, 1], blocks[block, 2]
        if length * symbol_size(source[first]) >= _LEAST_BLOCK:
            voted = votes[first : first + length]
            for at in range(len(voted)):
                voted[at] += 1


@inlined
def _bits(symbol: int, digits: int) -> float:
    """About what a character tells that ends a run of so many digits. Names, words and dates come from short lists."""
    if digits:
        return 3.3 if digits > 4 else 2.0
    return 4.0 if symbol >= 0x3400 else 1.0 if symbol >= 97 else 0.25


@step
def _weigh(source: Symbols, places: Ints, fixed: Ints, agreed: Ints, sharing: Numbers) -> tuple[float, float, float]:
    """The bits of the slots; of those in which the record agrees; and of those again, less the scraps."""
    total = copied = telling = stretch = stock = 0.0
    digits = run = 0
    for at in range(len(source)):
        # A number goes on over the hyphens of `078-05-1120`, but not over those of a date.
        goes_on = source[at] == 45 and (digits == 3 or digits > 4)
        digits = run + 1 if 48 <= source[at] <= 57 else 0
        run = run if goes_on else digits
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
    """Write the blocks of a mostly shared span that have the commonest first holder, and give their number."""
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
        prefetch(sharing, 4 * block)


@inlined
def _fetch_text(texts: Texts, text: int, start: int) -> None:
    prefetch(texts.offsets, text)
    for line in range(-64, 192, 64):
        prefetch(texts.data, start + line)


@kernel
def shared_sources(sharing: Numbers, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """For each span of the reference, the first text that holds its template, or COPY; and how many texts do."""
    firsts, holders = np.empty(len(starts), np.int64), np.empty(len(starts), np.int64)
    blocks = np.empty(longest_span(starts, ends) // BLOCK + 2, np.int64)
    for span in range(len(starts)):
        _fetch_blocks(sharing, starts[min(span + _AHEAD, len(starts) - 1)])
        count = _shared_blocks(sharing, starts[span], ends[span], blocks)
        firsts[span] = as_int(sharing[blocks[0], FIRST]) if count else COPY
        holders[span] = sharing[blocks[count // 2], HOLDERS] if count else 0
    return firsts, holders


@step
def _choose_siblings(sharing: Numbers, spans: Ints, blocks: Ints, holders: Ints, places: Ints, shifts: Ints) -> None:
    """For each match, its template's holders; and for each of its siblings a place, and how far that is from ours."""
    for match in range(len(holders)):
        _fetch_blocks(sharing, spans[4, min(match + _AHEAD, len(holders) - 1)])
        count = _shared_blocks(sharing, spans[4, match], spans[5, match], blocks)
        holders[match] = sharing[blocks[count // 2], HOLDERS]
        for turn in range(_SIBLINGS):
            block, row = blocks[count * (2 * turn + 1) // (2 * _SIBLINGS)], _SIBLINGS * match + turn
            places[row], shifts[row] = sharing[block, SIBLING], as_int(sharing[block, SIBLING]) - block * BLOCK


@kernel
def copy_particulars(records: Texts, reference: Texts, sharing: Numbers, spans: Ints, work_limit: int) -> Bytes:
    """1 for each match that is a copy though its source is mostly shared, or is too costly to tell.

    `spans` has a column for each: text, start, end, source, start, end, counting in the two `data` arrays.
    """
    # A sibling is read with two margins at each end, and the source and the record with one.
    matches, room = (
        spans.shape[1],
        max(longest_span(spans[1], spans[2]), longest_span(spans[4], spans[5])) + 4 * _MARGIN,
    )
    copies, holders, rows = np.empty(matches, np.uint8), np.empty(matches, np.int64), _SIBLINGS * matches
    chosen, columns = np.zeros(3 * rows, np.int64), np.empty(4 * room, np.int64)
    sibling_places, shifts, siblings = chosen[:rows], chosen[rows:], chosen[2 * rows :]
    places, spare, fixed, agreed = columns, columns[room:], columns[2 * room :], columns[3 * room :]
    theirs, other = np.empty(room, np.int32), np.empty(room, np.int32)
    _choose_siblings(sharing, spans, spare, holders, sibling_places, shifts)
    find_sources(reference.offsets, sibling_places, siblings)
    for match in range(matches):
        soon = min(match + 1, matches - 1)
        _fetch_blocks(sharing, spans[4, soon])
        _fetch_text(reference, spans[3, soon], spans[4, soon])
        source, low, high = spans[3, match], spans[4, match] - _MARGIN, spans[5, match] + _MARGIN
        source_symbols = theirs[: _read(reference, source, low, high, theirs, places)]
        size, widest, finished = len(source_symbols), 0, True
        for at in range(size):
            fixed[at], agreed[at], widest = 0, 0, max(widest, theirs[at])
        for turn in range(_SIBLINGS + 1):  # the last is the record's
            if turn < _SIBLINGS:
                row, ahead = _SIBLINGS * match + turn, _SIBLINGS * soon + turn
                _fetch_text(reference, siblings[ahead], spans[4, soon] + shifts[ahead])
                start, end = low + shifts[row] - _MARGIN, high + shifts[row] + _MARGIN
                length = _read(reference, siblings[row], start, end, other, spare)
            else:
                length = _read(
                    records, spans[0, match], spans[1, match] - _MARGIN, spans[2, match] + _MARGIN, other, spare
                )
            limit, shortest = work_limit * max(size + length, 1000), _LEAST_BLOCK if widest < 0x80 else 1
            blocks, complete = matching_blocks(other[:length], source_symbols, limit, as_int(shortest))
            _vote(theirs, blocks, fixed if turn < _SIBLINGS else agreed)
            finished &= complete
        total, copied, telling = _weigh(source_symbols, places, fixed, agreed, sharing)
        entire = low <= reference.offsets[source] and reference.offsets[source + 1] <= high
        beyond = _BEYOND_CHANCE if copied <= _NEARLY_ALL * total else -math.inf if entire else _BEYOND_CHANCE / 2
        copies[match] = not finished or telling >= math.log2(holders[match]) + beyond
    return copies
