"""From regions to matches: the exact rule, less allowed text, with offsets in the originals.

Both ranges of a region are read as passages, and `find_copies` picks the spans that meet the rule. As in difflib, `a`
is the record's passage and `b` the reference's.

A region is skipped only if an earlier one has answered for it. Either it is a further try that an earlier try of the
same candidate has made *needless*, or it repeats the bytes of a *fruitless* region, one that held no copy.
"""

import numpy as np

from synthsieve_kernels.copies.allowed import Allowed, without_allowed
from synthsieve_kernels.copies.columns import (
    FIRST_TRY,
    MATCH_COLUMNS,
    TIGHT_TRY,
    UNVERIFIED,
    Match,
    Region,
    longest_range,
    put_row,
    region_at,
)
from synthsieve_kernels.copies.landmarks import Passage, Side, fetch_passages, new_passage, read_passage
from synthsieve_kernels.copies.rule import Rule, needed_size
from synthsieve_kernels.copies.spans import SPAN_COLUMNS, Span, find_copies, span_at, span_length
from synthsieve_kernels.copies.table import find_sources
from synthsieve_kernels.jit import helper, inlined, kernel, step
from synthsieve_kernels.machine import as_int
from synthsieve_kernels.normalise import Folding
from synthsieve_kernels.ratio.blocks import block_at, matching_blocks, total_length
from synthsieve_kernels.texts import Bytes, Ints, text_at, with_room

_REMEMBERED = 251  # slots for regions that held no copy; a prime, so that evenly spaced places spread over them


@helper
def _rest_of(a: Passage, b: Passage, row: Ints, allowed: Allowed, source_size: int, rule: Rule) -> tuple[Ints, int]:
    """Return the copies that remain of the one in `row` when allowed text is taken out, and the bytes taken."""
    copy = span_at(row, as_int(0))
    rest_a, places_a = without_allowed(a, copy.i, copy.i_end, allowed)
    rest_b, places_b = without_allowed(b, copy.j, copy.j_end, allowed)
    taken_a = a.sizes[copy.i_end] - a.sizes[copy.i] - rest_a.sizes[-1]
    taken_b = b.sizes[copy.j_end] - b.sizes[copy.j] - rest_b.sizes[-1]
    taken = max(taken_a, taken_b)
    if taken == 0:
        return row, taken
    needed = min(needed_size(rule, source_size), needed_size(rule, source_size - taken_b))
    rest, _ = find_copies(rest_a, rest_b, needed, rule)
    for number in range(len(rest) // SPAN_COLUMNS):
        found = span_at(rest, number)
        i, i_end = places_a[found.i], places_a[found.i_end - 1] + 1
        j, j_end = places_b[found.j], places_b[found.j_end - 1] + 1
        matched, length = found.matched, i_end - i + j_end - j
        if length > span_length(found):  # allowed text lies inside, and the score is that of the spans as reported
            work_limit = rule.work_limit * length
            blocks, finished = matching_blocks(a.symbols[i:i_end], b.symbols[j:j_end], work_limit, as_int(1))
            matched = total_length(blocks) if finished else UNVERIFIED
        put_row(rest, number, Span(i, i_end, j, j_end, matched))
    return rest, taken


@step
def _is_repeat(data: Bytes, earlier: Region[int], region: Region[int]) -> bool:
    """Return whether two regions of one string set equal bytes against the same place in the reference."""
    length = region.end - region.start
    if earlier.string != region.string or earlier.end - earlier.start != length:
        return False
    if earlier.reference_start != region.reference_start or earlier.reference_end != region.reference_end:
        return False
    same = 0
    while same < length and data[earlier.start + same] == data[region.start + same]:
        same += 1
    return same == length


@step
def _flag_needless(
    a: Passage, b: Passage, copies: Ints, blocks: Ints, regions: Ints, turn: int, needless: Bytes
) -> None:
    """Flag the further tries that the region just verified has made needless.

    They are the rows up to the next FIRST_TRY. One is needless if it runs from the start of one of the region's blocks
    to the end of one, so that difflib would give it the same, or if the region's copies cover it: any of a tight try,
    or over half of a dense one.

    In the example of `extend.py`, a copy from 200 to 340 in the first try makes both others needless. One from 400 to
    440, were that enough, would leave the dense try to be verified.
    """
    verified = region_at(regions, turn)
    for later in range(turn + 1, len(regions)):
        region = region_at(regions, later)
        if region.attempt == FIRST_TRY:
            break
        start_a, end_a = region.start - verified.start, region.end - verified.start
        start_b = region.reference_start - verified.reference_start
        end_b = region.reference_end - verified.reference_start
        corners = covered = 0
        for number in range(len(blocks)):
            i, j, length = block_at(blocks, number)
            corners += (a.sizes[i] == start_a) & (b.sizes[j] == start_b)
            corners += (a.sizes[i + length] == end_a) & (b.sizes[j + length] == end_b)
        for number in range(len(copies) // SPAN_COLUMNS):
            copy = span_at(copies, number)
            covered += max(min(a.sizes[copy.i_end], end_a) - max(a.sizes[copy.i], start_a), 0)
        is_covered = covered > 0 if region.attempt == TIGHT_TRY else 2 * covered > end_a - start_a
        needless[later] |= corners == 2 or is_covered


@helper
def _reference_landmarks(reference: Side, regions: Ints) -> Ints:
    """Return the landmark from which each region's range of the reference is read."""
    starts, marks = np.empty(len(regions), np.int64), np.zeros(len(regions), np.int64)
    for turn in range(len(regions)):
        starts[turn] = region_at(regions, turn).reference_start
    find_sources(reference.landmarks.normalised, starts, marks)
    return marks


@inlined
def _as_match(region: Region[int], a: Passage, b: Passage, span: Span) -> Match[int]:
    return Match(
        string=region.string,
        start=a.origins[span.i],
        end=a.origins[span.i_end - 1] + 1,
        source=region.source,
        reference_start=b.origins[span.j],
        reference_end=b.origins[span.j_end - 1] + 1,
        matched=span.matched,
        length=span_length(span),
        reference_from=region.reference_start + b.sizes[span.j],
        reference_to=region.reference_end - b.sizes[-1] + b.sizes[span.j_end],
    )


@kernel
def verify(
    records: Side, reference: Side, sizes: Ints, regions: Ints, allowed: Allowed | None, rule: Rule, table: Folding
) -> tuple[Ints, Bytes, int, int]:
    """Return the matches, a 1 for each region that gave any, how many copies held allowed text, and its bytes."""
    matches, count = np.empty(0, np.int64), as_int(0)
    allowed_copies = allowed_bytes = 0
    fruitful, needless = np.zeros(len(regions), np.uint8), np.zeros(len(regions), np.uint8)
    fruitless = np.zeros(_REMEMBERED, np.int64)  # a region's number plus one, or 0 for an empty slot
    marks, longest = _reference_landmarks(reference, regions), longest_range(regions)
    room_a, room_b = new_passage(longest), new_passage(longest)
    for turn in range(len(regions)):
        fetch_passages(reference, marks, turn)
        region = region_at(regions, turn)
        slot = region.reference_start % _REMEMBERED
        if needless[turn]:
            continue
        if fruitless[slot] and _is_repeat(records.normalised.data, region_at(regions, fruitless[slot] - 1), region):
            continue

        mark = text_at(records.landmarks.normalised, region.start)
        count_a = read_passage(records, table, mark, region.start, region.end, room_a)
        count_b = read_passage(reference, table, marks[turn], region.reference_start, region.reference_end, room_b)
        a = Passage(room_a.symbols[:count_a], room_a.origins[:count_a], room_a.sizes[: count_a + 1])
        b = Passage(room_b.symbols[:count_b], room_b.origins[:count_b], room_b.sizes[: count_b + 1])
        copies, blocks = find_copies(a, b, needed_size(rule, sizes[region.source]), rule)
        _flag_needless(a, b, copies, blocks, regions, turn, needless)
        if not len(copies):
            fruitless[slot] = turn + 1

        for row in range(0, len(copies), SPAN_COLUMNS):
            spans = copies[row : row + SPAN_COLUMNS]
            if allowed is not None:  # with None, Numba does not compile this branch
                spans, taken = _rest_of(a, b, spans, allowed, sizes[region.source], rule)
                allowed_copies += taken > 0
                allowed_bytes += taken
            for number in range(len(spans) // SPAN_COLUMNS):
                matches = with_room(matches, (count + 1) * MATCH_COLUMNS)
                count = put_row(matches, count, _as_match(region, a, b, span_at(spans, number)))
                fruitful[turn] = 1
    return matches[: count * MATCH_COLUMNS].reshape(count, MATCH_COLUMNS), fruitful, allowed_copies, allowed_bytes
