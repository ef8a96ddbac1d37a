"""Which matches of one passage are worth a finding, and how many reference texts hold that passage.

Two matches are about the same passage if one covers half of the other's span in the record, or more.
"""

import numpy as np

from synthsieve_kernels.copies.columns import Match, match_at
from synthsieve_kernels.copies.seeds import Numbers
from synthsieve_kernels.copies.table import CONTEXT, HOLDERS_BLOCK
from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.texts import Bytes, Ints

REDUNDANT = -1  # the rank of a match for which another of the same source stands

_DROP, _MARK_COVERED, _RESTORE = range(3)


@inlined
def _covers(matches: Ints, one: int, other: int) -> bool:
    """Return whether a match covers half of another or more."""
    first, second = match_at(matches, one), match_at(matches, other)
    overlap = min(first.end, second.end) - max(first.start, second.start)
    return 2 * overlap >= second.end - second.start


@inlined
def _merit(match: Match[int], number: int) -> tuple[int, int, int, int]:
    """Return a key that is greater for the better match: more matched, then shorter, then earlier."""
    return match.matched, -match.length, -match.source, -number


@step
def _outranks(matches: Ints, one: int, other: int) -> bool:
    """Return whether a match is the better one, and covers the other."""
    better = _merit(match_at(matches, one), one) > _merit(match_at(matches, other), other)
    return better and _covers(matches, one, other)


@inlined
def _same_source(matches: Ints, one: int, other: int) -> bool:
    return match_at(matches, one).source == match_at(matches, other).source


@step
def _past_overlapping(matches: Ints, one: int) -> int:
    """Return the number of the first later match that does not overlap this one."""
    match = match_at(matches, one)
    for other in range(one + 1, len(matches)):
        later = match_at(matches, other)
        if later.string != match.string or later.start >= match.end:
            return other
    return len(matches)


@step
def _mark_redundant(matches: Ints, ranks: Ints, covered: Bytes) -> None:
    """Mark each match that a better one of its source covers, provided that one which stays covers it.

    The first pass drops all that are outranked. The second sees what those that stay cover. The third brings back the
    rest, each of which may cover later ones.
    """
    for stage in range(_RESTORE + 1):
        for one in range(len(matches)):
            if stage == _RESTORE and not covered[one]:
                ranks[one] = 0
            for other in range(one + 1, _past_overlapping(matches, one)):
                if not _same_source(matches, one, other):
                    continue
                for winner, loser in ((one, other), (other, one)):
                    if stage == _DROP and _outranks(matches, winner, loser):
                        ranks[loser] = REDUNDANT
                    covered[loser] |= stage >= _MARK_COVERED and ranks[winner] == 0 and _covers(matches, winner, loser)


@kernel
def rank_matches(matches: Ints) -> tuple[Ints, Ints]:
    """Return for each match its rank, and how many sources matched its passage in all.

    The rank is the number of better sources of the passage, or REDUNDANT. `matches` is sorted by string and start.
    """
    ranks, sources = np.zeros(len(matches), np.int64), np.ones(len(matches), np.int64)
    _mark_redundant(matches, ranks, np.zeros(len(matches), np.uint8))
    for one in range(len(matches)):
        if ranks[one] == REDUNDANT:
            continue
        for other in range(one + 1, _past_overlapping(matches, one)):
            if ranks[other] == REDUNDANT or _same_source(matches, one, other):
                continue
            for winner, loser in ((one, other), (other, one)):
                if _outranks(matches, winner, loser):
                    ranks[loser] += 1
                    sources[loser] += 1
                    sources[winner] += 2 * match_at(matches, loser).matched >= match_at(matches, winner).matched
    return ranks, sources


@step
def _upper_median(counts: Numbers) -> int:
    """Return the greatest number that half of the counts reach, or 1. Bisection needs no sorted copy."""
    low, high = 1, 1
    for count in counts:
        high = max(high, count)
    while low < high:
        middle, enough = (low + high + 1) // 2, 0
        for count in counts:
            enough += count >= middle
        low, high = (middle, high) if 2 * enough >= len(counts) else (low, middle - 1)
    return low


@kernel
def count_holders(matches: Ints, holders: Numbers) -> Ints:
    """Return for each match how many reference texts hold half of its passage or more, word for word."""
    counts = np.ones(len(matches), np.int64)
    for number in range(len(matches)):
        match = match_at(matches, number)
        first = match.reference_from // HOLDERS_BLOCK
        last = max((match.reference_to - CONTEXT) // HOLDERS_BLOCK, first)
        counts[number] = _upper_median(holders[first : last + 1])
    return counts
