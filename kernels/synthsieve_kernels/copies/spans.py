"""The copies within two passages: the record's, `a`, and the reference's, `b`.

difflib gives the same blocks for the spans from one of its blocks to another as it gave for the whole, so one
exact alignment scores every such pair of spans. The best pair is narrowed or else widened to whole words, and if
that cuts a block, scored once more as it will be reported. What lies to each side of it is searched in turn.
"""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.copies.columns import UNVERIFIED, put_row
from synthsieve_kernels.copies.landmarks import Passage
from synthsieve_kernels.copies.rule import LEAST_WORK, Rule, has_variety
from synthsieve_kernels.jit import helper, inlined, step
from synthsieve_kernels.machine import as_int
from synthsieve_kernels.normalise import SPACE
from synthsieve_kernels.ratio.blocks import BLOCK_COLUMNS, block_at, matching_blocks
from synthsieve_kernels.texts import Ints, with_room

# Tuning values, with no derivation. They decide where a reported span ends, among spans that all meet the rule.
_CHANCE = 3  # bytes of a block that are no sign of copying
_SKIP_COST = 0.12  # the evidence lost for each unmatched symbol
_LONGEST_WORD = 24  # symbols that an end is moved by at most, to cut no word

_MOST_PASSES = 64  # times that the exact ratio may go over a passage, which keeps the time linear
_ROUNDING = 1e-7  # keeps a span that scores exactly the threshold from counting as above it
_LOWER_A, _LOWER_Z, _ZERO, _NINE = b"az09"
_FIRST_ACCENTED, _FIRST_UNSPACED, _FIRST_GEORGIAN, _FIRST_KHMER = 0xC0, 0x0E00, 0x10A0, 0x1780


class Span(NamedTuple):
    """The symbols a[i:i_end] and b[j:j_end], and how many of them match, or UNVERIFIED."""

    i: int
    i_end: int
    j: int
    j_end: int
    matched: int


class _Corner(NamedTuple):
    """A place in a block at which a span may start or end, with the symbols matched and the evidence before it."""

    i: int
    j: int
    matched: int
    evidence: int


SPAN_COLUMNS = len(Span._fields)
_CORNER_COLUMNS = len(_Corner._fields)
# A table of corners is flat, and has these two rows for each block. Plain literals would each compile a callee anew.
_START, _END = (np.int64(side) for side in range(2))


@inlined
def span_at(spans: Ints, number: int) -> Span:
    """Return a row of a flat table of spans."""
    at = SPAN_COLUMNS * number
    return Span(spans[at], spans[at + 1], spans[at + 2], spans[at + 3], spans[at + 4])


@inlined
def span_length(span: Span) -> int:
    return span.i_end - span.i + span.j_end - span.j


@inlined
def _corner(corners: Ints, block: int, side: np.int64) -> _Corner:
    at = _CORNER_COLUMNS * (2 * block + side)
    return _Corner(corners[at], corners[at + 1], corners[at + 2], corners[at + 3])


@inlined
def _between(corners: Ints, first: int, last: int) -> Span:
    """Return the span from the start of one block to the end of another."""
    start, end = _corner(corners, first, _START), _corner(corners, last, _END)
    return Span(start.i, end.i, start.j, end.j, end.matched - start.matched)


@inlined
def _can_cut(passage: Passage, at: int) -> bool:
    """Return whether a place lies between two code points of the original, and not within what one folds to."""
    return bool(at == 0 or at == len(passage.origins) or passage.origins[at] != passage.origins[at - 1])


@inlined
def _can_cut_both(a: Passage, b: Passage, i: int, j: int) -> bool:
    return _can_cut(a, i) and _can_cut(b, j)


@step
def _find_corners(a: Passage, b: Passage, aligned: Span, blocks: Ints, corners: Ints) -> tuple[int, int]:
    """Write the corners of each block in which a span can start and end, on no space.

    Return the number of such blocks, and the symbols that all the blocks match.
    """
    count = matched = evidence = as_int(0)
    for number in range(len(blocks)):
        block = block_at(blocks, number)
        i, j = aligned.i + block.i, aligned.j + block.j
        head, tail = 0, block.length
        while head < tail and not (a.symbols[i + head] != SPACE and _can_cut_both(a, b, i + head, j + head)):
            head += 1
        while head < tail and not (a.symbols[i + tail - 1] != SPACE and _can_cut_both(a, b, i + tail, j + tail)):
            tail -= 1
        gain = a.sizes[i + block.length] - a.sizes[i] - _CHANCE
        if head < tail:
            put_row(corners, as_int(2 * count + _START), _Corner(i + head, j + head, matched + head, evidence))
            put_row(corners, as_int(2 * count + _END), _Corner(i + tail, j + tail, matched + tail, evidence + gain))
            count += 1
        matched += block.length
        evidence += gain
    return count, matched


@step
def _copy_size(a: Passage, b: Passage, span: Span, rule: Rule) -> float:
    """Return the matched size of a span, or 0 if its score is too low."""
    score = 2.0 * span.matched / span_length(span)
    sizes = a.sizes[span.i_end] - a.sizes[span.i] + b.sizes[span.j_end] - b.sizes[span.j]
    return score * sizes / 2 if score > rule.threshold else 0.0


@inlined
def _standing(corners: Ints, block: int, side: np.int64) -> float:
    """Return the evidence up to a corner, less the cost of what is unmatched before it."""
    corner = _corner(corners, block, side)
    return corner.evidence - _SKIP_COST * (corner.i + corner.j - 2 * corner.matched)


@step
def _likeliest(corners: Ints, first: int, last: int) -> tuple[int, int]:
    """Return the blocks between which there is most sign of copying. Chance matches at the ends fall away."""
    best, chosen, lowest = -np.inf, (first, last), first
    for block in range(first, last + 1):
        if _standing(corners, block, _START) < _standing(corners, lowest, _START):
            lowest = block
        gain = _standing(corners, block, _END) - _standing(corners, lowest, _START)
        if gain > best:
            best, chosen = gain, (lowest, block)
    return chosen


@inlined
def _surplus(corners: Ints, block: int, side: np.int64, rule: Rule) -> float:
    """Return a number that is greater at a span's end than at its start exactly if it scores above the threshold."""
    corner = _corner(corners, block, side)
    return 2 * corner.matched - rule.threshold * (corner.i + corner.j)


@step
def _largest(a: Passage, b: Passage, corners: Ints, rule: Rule, lows: Ints) -> tuple[int, int]:
    """Return the first and last block of the largest span that scores above the threshold.

    It starts where the surplus is lower than ever before. `lows` is room to list those blocks, one place for each.
    """
    best, chosen, count = 0.0, (0, 0), 0
    for block in range(len(lows)):
        if count == 0 or _surplus(corners, block, _START, rule) < _surplus(corners, lows[count - 1], _START, rule):
            lows[count] = block
            count += 1
        low, high, level = 0, count - 1, _surplus(corners, block, _END, rule) - _ROUNDING
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if _surplus(corners, lows[middle], _START, rule) < level else (middle + 1, high)
        size = _copy_size(a, b, _between(corners, lows[low], block), rule)
        if size > best:
            best, chosen = size, (lows[low], block)
    return chosen


@step
def _choose(a: Passage, b: Passage, corners: Ints, needed: float, rule: Rule, lows: Ints) -> Span:
    """Return the span to report, if any is a copy: the likeliest, or the likeliest within the largest, or that."""
    first, last = _likeliest(corners, as_int(0), len(lows) - 1)
    span = _between(corners, first, last)
    if _copy_size(a, b, span, rule) >= needed:
        return span
    widest_first, widest_last = _largest(a, b, corners, rule, lows)
    first, last = _likeliest(corners, widest_first, widest_last)
    span = _between(corners, first, last)
    return span if _copy_size(a, b, span, rule) >= needed else _between(corners, widest_first, widest_last)


@inlined
def _is_letter(symbol: int) -> bool:
    """Return whether a symbol is a digit, or a letter of an alphabet that is written with spaces."""
    if symbol < _FIRST_ACCENTED:
        return _LOWER_A <= symbol <= _LOWER_Z or _ZERO <= symbol <= _NINE
    return symbol < _FIRST_UNSPACED or _FIRST_GEORGIAN <= symbol < _FIRST_KHMER


@inlined
def _cuts_word(passage: Passage, at: int) -> bool:
    if not 0 < at < len(passage.symbols):
        return False
    return (_is_letter(passage.symbols[at - 1]) and _is_letter(passage.symbols[at])) or not _can_cut(passage, at)


@step
def _word_edge(a: Passage, b: Passage, aligned: Span, blocks: Ints, span: Span, sign: int) -> tuple[int, int, int]:
    """Return the outermost matched place of a span that cuts no word, and how many matched symbols lie outside it.

    `sign` is 1 for the span's start and -1 for its end. If there is no such place nearby, return the span's own.
    """
    edge_i, edge_j, passed = (span.i, span.j, 0) if sign > 0 else (span.i_end, span.j_end, 0)
    for turn in range(len(blocks)):
        block = block_at(blocks, turn if sign > 0 else len(blocks) - 1 - turn)
        outer, shift = aligned.i + block.i + block.length * (sign < 0), aligned.j + block.j - aligned.i - block.i
        for inward in range(max(sign * (edge_i - outer), 0), block.length):
            i = outer + sign * inward
            if sign * (i - edge_i) > _LONGEST_WORD:
                return edge_i, edge_j, 0
            if a.symbols[i - (sign < 0)] != SPACE and not _cuts_word(a, i) and not _cuts_word(b, i + shift):
                return i, i + shift, passed
            passed += 1
    return edge_i, edge_j, 0


@step
def _narrowed(a: Passage, b: Passage, aligned: Span, blocks: Ints, span: Span) -> Span:
    """Return a span without the parts of words at its ends."""
    i, j, before = _word_edge(a, b, aligned, blocks, span, as_int(1))
    i_end, j_end, after = _word_edge(a, b, aligned, blocks, span, as_int(-1))
    return Span(i, i_end, j, j_end, span.matched - before - after) if i < i_end and j < j_end else span


@step
def _past_word(passage: Passage, at: int, bound: int, sign: int) -> int:
    """Return the nearest place outwards that cuts no word, or `at` if there is none nearby and within the bound."""
    for outward in range(min(sign * (bound - at), _LONGEST_WORD) + 1):
        if not _cuts_word(passage, at + sign * outward):
            return at + sign * outward
    return at


@step
def _widened(a: Passage, b: Passage, aligned: Span, span: Span) -> Span:
    """Return a span with the whole words at its ends. What it matches is not counted anew."""
    left, right = as_int(-1), as_int(1)
    i, i_end = _past_word(a, span.i, aligned.i, left), _past_word(a, span.i_end, aligned.i_end, right)
    j, j_end = _past_word(b, span.j, aligned.j, left), _past_word(b, span.j_end, aligned.j_end, right)
    return Span(i, i_end, j, j_end, span.matched)


@step
def _has_room(a: Passage, b: Passage, span: Span, needed: float) -> bool:
    """Return whether a span is large and varied enough to hold a copy."""
    shorter = min(a.sizes[span.i_end] - a.sizes[span.i], b.sizes[span.j_end] - b.sizes[span.j])
    return bool(2 * shorter >= needed and has_variety(a.symbols[span.i : span.i_end], needed))


@step
def _cuts_no_block(span: Span, aligned: Span, blocks: Ints) -> bool:
    """Return whether a span starts where one of the blocks starts, and ends where one ends."""
    corners = 0
    for number in range(len(blocks)):
        block = block_at(blocks, number)
        i, j = aligned.i + block.i, aligned.j + block.j
        corners += (i == span.i) & (j == span.j)
        corners += (i + block.length == span.i_end) & (j + block.length == span.j_end)
    return corners == 2


@inlined
def _with_matched(span: Span, matched: int) -> Span:
    return Span(span.i, span.i_end, span.j, span.j_end, matched)


@helper
def _push(spans: Ints, count: int, span: Span) -> tuple[Ints, int]:
    """Append a span to a flat table. Return the table, which may be a larger one, and its new count."""
    spans = with_room(spans, SPAN_COLUMNS * (count + 1))
    return spans, put_row(spans, count, span)


@helper
def find_copies(a: Passage, b: Passage, needed: float, rule: Rule) -> tuple[Ints, Ints]:
    """Return the copies as a flat table of spans, and the blocks of the whole passages if they were aligned."""
    zero = as_int(0)
    copies, count = np.empty(SPAN_COLUMNS, np.int64), zero
    whole, whole_blocks = Span(zero, len(a.symbols), zero, len(b.symbols), zero), np.empty((0, BLOCK_COLUMNS), np.int64)
    # A stack of spans to align. One with `matched` was chosen as a copy, and awaits its exact score.
    pending, _ = _push(np.empty(4 * SPAN_COLUMNS, np.int64), zero, whole)
    depth = as_int(_has_room(a, b, whole, needed))
    allowance = _MOST_PASSES * span_length(whole)
    while depth:
        depth -= 1
        aligned = span_at(pending, depth)
        i, i_end, j, j_end = aligned.i, aligned.i_end, aligned.j, aligned.j_end
        was_chosen, length = aligned.matched != 0, span_length(aligned)
        allowance -= length
        work_limit = rule.work_limit * max(length, LEAST_WORK) if allowance >= 0 else 0
        blocks, finished = matching_blocks(a.symbols[i:i_end], b.symbols[j:j_end], work_limit, as_int(1))
        if not finished:
            copies, count = _push(copies, count, _with_matched(aligned, as_int(UNVERIFIED)))
            continue
        if length == span_length(whole):
            whole_blocks = blocks

        corners = np.empty(2 * _CORNER_COLUMNS * len(blocks), np.int64)
        usable, matched = _find_corners(a, b, aligned, blocks, corners)
        if was_chosen and _copy_size(a, b, _with_matched(aligned, matched), rule) >= needed:
            copies, count = _push(copies, count, _with_matched(aligned, matched))
            continue
        if not usable:
            continue
        span = _choose(a, b, corners, needed, rule, np.empty(usable, np.int64))
        chosen_again = was_chosen and (span.i, span.i_end, span.j, span.j_end) == (i, i_end, j, j_end)
        if chosen_again or _copy_size(a, b, span, rule) < needed:
            continue

        narrowed, chosen_length = _narrowed(a, b, aligned, blocks, span), span_length(span)
        if _copy_size(a, b, narrowed, rule) >= needed:
            span = narrowed
        elif not was_chosen:  # if the wider span proves to be no copy, this one is chosen again and stays
            span = _widened(a, b, aligned, span)
        for beside in (Span(i, span.i, j, span.j, zero), Span(span.i_end, i_end, span.j_end, j_end, zero)):
            if _has_room(a, b, beside, needed):
                pending, depth = _push(pending, depth, beside)
        if not _has_room(a, b, span, needed):
            continue
        if span_length(span) <= chosen_length and _cuts_no_block(span, aligned, blocks):
            copies, count = _push(copies, count, span)
        else:
            pending, depth = _push(pending, depth, span)
    return copies[: SPAN_COLUMNS * count], whole_blocks
