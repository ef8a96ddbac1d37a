"""The gate: for each window of a record, the few places in the reference that have many of its words.

Most hits in the table of pairs are chance, and two sieves take those out. Each key shares some votes among its
holders, and a hit needs votes from other keys of the last few windows, for places near its own. Then come signatures,
which have a bit for each stem of a window and its neighbours. A hit is a lead if its votes, and the bits that the two
signatures share, are more than chance gives.

A text's leads do not depend on other texts.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import _LONG, _call, _load, _operation, _splat, count_ones, prefetch
from synthsieve_kernels.semantic.pairs import (
    BUCKET,
    MOST_HOLDERS,
    WINDOWS_AT_ONCE,
    Hits,
    PairTable,
    Probes,
    is_same_place,
    list_hits,
    new_probes,
)
from synthsieve_kernels.semantic.pooling import Floats
from synthsieve_kernels.semantic.windows import Windows, first_word, follows
from synthsieve_kernels.texts import Ints

Signatures = NDArray[np.uint64]  # a row of SIGNATURE_WORDS for each window

SIGNATURE_WORDS = 8  # one cache line
SIGNATURE_BITS = 64 * SIGNATURE_WORDS

# These were set by trial, for recall and speed as the paraphrase benchmark measures them.
MOST_LEADS = 3  # of one window
RECENT = 3  # windows of the record for which a vote lasts
FEWEST_VOTES, MOST_VOTES = 4, 24
VOTE_WORTH = 0.1  # standard deviations
COMMON_SHARE = 0.02  # the share of a window's words that any other has too, beyond what collisions of bits explain

VOTE_BITS = 32
PLACES = 1 << 15  # windows of the reference this far apart share their votes
BEFORE, NEAR = 4, 8  # the votes for so many windows count, from so many before a hit's
_READS_AHEAD = 8
_VOTES_BY_HOLDERS = (1 << MOST_HOLDERS // np.arange(BUCKET + 1).clip(1)) - 1
_HALF = np.uint64(32)


class Gate(NamedTuple):
    """The reference's windows, their pairs, and a signature for each."""

    windows: Windows
    pairs: PairTable
    signatures: Signatures


class Leads(NamedTuple):
    """Window record[i] of the batch and window reference[i] of the reference."""

    record: Ints
    reference: Ints


class _Ballots(NamedTuple):
    """Working space. A place's ballot has the last time that a key pointed there, above its recent votes."""

    cast: Ints
    totals: Ints  # the votes near each hit


class _Best(NamedTuple):
    """For each window of the batch MOST_LEADS windows of the reference or -1, and their surprises."""

    sources: Ints
    surprises: Floats


def find_leads(windows: Windows, gate: Gate, least_surprise: float) -> Leads:
    """Return the leads, by window of the batch.

    A hit's surprise is how many standard deviations the shared bits are above chance, and more for its votes.
    """
    shape, probes = (len(windows.firsts) - 1, MOST_LEADS), new_probes(windows)
    hit_probes, sources, totals = np.empty((3, BUCKET * len(probes.keys)), np.int64)
    ballots = _Ballots(np.zeros(PLACES + NEAR, np.int64), totals)
    best = _Best(np.full(shape, -1), np.full(shape, -np.inf, np.float32))
    own = np.zeros((shape[0], SIGNATURE_WORDS), np.uint64)
    times = np.arange(shape[0]) + RECENT * (1 + windows.texts[windows.firsts[:-1]])  # no vote outlasts its text
    _find_leads(windows, gate, own, times, probes, Hits(hit_probes, sources), ballots, least_surprise, best)
    (places,) = np.nonzero(best.sources.ravel() >= 0)
    return Leads(record=places // MOST_LEADS, reference=best.sources.ravel()[places])


@step
def _sign_alone(windows: Windows, own: Signatures) -> None:
    for window in range(len(own)):
        for word in range(first_word(windows, window), first_word(windows, window + 1)):
            bit = np.uint64(windows.stems[np.uint64(word)]) * np.uint64(SIGNATURE_BITS) >> _HALF
            own[window, bit >> np.uint64(6)] |= np.uint64(1) << (bit & np.uint64(63))


@kernel
def sign(windows: Windows) -> Signatures:
    """Return the signature of each window together with its two neighbours in its text."""
    count = len(windows.firsts) - 1
    own, wide = np.zeros((count, SIGNATURE_WORDS), np.uint64), np.zeros((count, SIGNATURE_WORDS), np.uint64)
    _sign_alone(windows, own)
    for window in range(count):
        before, after = window - follows(windows, window), window + follows(windows, window + 1)
        for part in range(SIGNATURE_WORDS):
            wide[window, part] = own[before, part] | own[window, part] | own[after, part]
    return wide


@_operation(types.uint64)
def _votes_since(builder: Any, ballots: Any, place: Any, earliest: Any) -> Any:
    """_votes_since(ballots, place, earliest): the union of those of NEAR ballots from there on that are as recent."""
    near = _load(builder, ballots, place, ir.VectorType(_LONG, NEAR))
    is_recent = builder.icmp_signed(">=", near, _splat(builder, earliest, NEAR))
    recent = builder.and_(near, builder.sext(is_recent, near.type))
    return _call(builder, f"llvm.vector.reduce.or.v{NEAR}i64", _LONG, recent)


@inlined
def _votes_of(probes: Probes, probe: np.uint64) -> int:
    """Return a bit for each vote that a key gives each of its holders. The same key always has the same bits."""
    place = (probes.keys[probe] >> _HALF) * np.uint64(VOTE_BITS - MOST_HOLDERS) >> _HALF
    return _VOTES_BY_HOLDERS[np.uint64(count_ones(probes.holders[probe]))] << np.int64(place)  # type: ignore[no-any-return]


@step
def _keep_seconded(times: Ints, probes: Probes, hits: Hits, count: int, ballots: _Ballots) -> int:
    """Cast the hits' votes. Keep the hits that have enough, not all their own, and return their number."""
    all_votes = (1 << VOTE_BITS) - 1
    for hit in range(np.uint64(count)):
        probe, nearest = np.uint64(hits.probes[hit]), hits.sources[hit] & PLACES - 1
        now, own = times[np.uint64(probes.windows[probe])] << VOTE_BITS, _votes_of(probes, probe)
        earliest, place = now - (RECENT << VOTE_BITS), np.uint64(nearest + BEFORE)
        near = np.int64(_votes_since(ballots.cast, nearest, earliest)) & all_votes | own
        ballots.totals[hit], ballot = count_ones(near) * (near != own), ballots.cast[place]
        ballots.cast[place] = now | own | (ballot & all_votes) * (ballot >= earliest)
    kept = 0
    for hit in range(np.uint64(count)):
        total = ballots.totals[hit]
        hits.probes[kept], hits.sources[kept], ballots.totals[kept] = hits.probes[hit], hits.sources[hit], total
        kept += total >= FEWEST_VOTES
    return kept


@inlined
def _deviations(common: int, of_record: int, of_reference: int) -> np.float32:
    """Return by how many standard deviations two signatures with so many bits share more than by chance."""
    chance = np.float32(of_reference) * np.float32(1 / SIGNATURE_BITS) + np.float32(COMMON_SHARE)
    expected = np.float32(of_record) * chance
    return (np.float32(common) - expected) / np.sqrt(abs(expected * (np.float32(1) - chance)) + np.float32(1))  # type: ignore[no-any-return]


@inlined
def _likeness(windows: Windows, own: Signatures, window: int, signatures: Signatures, source: int) -> np.float32:
    """Return the deviations of the window's signature, alone or with its neighbours, whichever has more."""
    before, after = window - follows(windows, window), window + follows(windows, window + 1)
    of_reference = of_alone = of_wide = alone_common = wide_common = 0
    for part in range(SIGNATURE_WORDS):
        theirs, alone = signatures[np.uint64(source), part], own[np.uint64(window), part]
        wide = own[np.uint64(before), part] | alone | own[np.uint64(after), part]
        of_reference += count_ones(theirs)
        of_alone, alone_common = of_alone + count_ones(alone), alone_common + count_ones(alone & theirs)
        of_wide, wide_common = of_wide + count_ones(wide), wide_common + count_ones(wide & theirs)
    return max(_deviations(alone_common, of_alone, of_reference), _deviations(wide_common, of_wide, of_reference))


@step
def _offer(best: _Best, window: int, reference: Windows, source: int, surprise: np.float32) -> None:
    """Keep a hit in place of a weaker lead of its window: the one at the same place, or else the weakest."""
    place = 0
    for other in range(MOST_LEADS):
        if best.sources[window, other] >= 0 and is_same_place(reference, best.sources[window, other], source):
            place = other
            break
        if best.surprises[window, other] < best.surprises[window, place]:
            place = other
    if surprise > best.surprises[window, place]:
        best.sources[window, place], best.surprises[window, place] = source, surprise


@kernel
def _find_leads(
    windows: Windows,
    gate: Gate,
    own: Signatures,
    times: Ints,
    probes: Probes,
    hits: Hits,
    ballots: _Ballots,
    least_surprise: float,
    best: _Best,
) -> None:
    _sign_alone(windows, own)
    for first in range(0, len(own), WINDOWS_AT_ONCE):
        count = _keep_seconded(times, probes, hits, list_hits(windows, first, gate.pairs, probes, hits), ballots)
        for hit in range(count):
            prefetch(gate.signatures, hits.sources[min(hit + _READS_AHEAD, count - 1)] * SIGNATURE_WORDS)
            window, source = probes.windows[hits.probes[hit]], hits.sources[hit]
            surprise = _likeness(windows, own, window, gate.signatures, source)
            surprise += VOTE_WORTH * min(ballots.totals[hit], MOST_VOTES)
            if surprise > least_surprise:
                _offer(best, window, gate.windows, source, surprise)
