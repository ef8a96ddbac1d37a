"""Clusters of records whose shingle sets are alike, by union-find. A cluster's root is its first record.

Candidates come as sorted entries, `key << 32 | record`: a run of one key is a bucket, in the corpus's order. Each
record is compared with those before it in its bucket, except the ones already in its cluster, which are leapt over.
It gives up after MOST_TRIES failures in a row, so that a bucket costs time in proportion to its size. In so large a
bucket it is also compared with the hubs, the few records that have matched most: the source of many variants is one.

Two records are alike if their sets are. Where a frame is a good part of either, what is their own must be alike too.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.bleu.tokens import Hashes
from synthsieve_kernels.duplicates.shingles import Numbers, Sets, slot_of, table_mask
from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import as_int
from synthsieve_kernels.texts import Ints

MOST_TRIES = 24
HUBS = 4
FRAMED_SHARE = 0.25  # of the shingles; a smaller frame makes no two records alike
APART, JOINED, TOGETHER = range(3)

_HALF, _RECORD = np.uint64(32), np.uint64(0xFFFFFFFF)


class Forest(NamedTuple):
    """parents: an earlier record of the same cluster. partners: the first record that it was verified against.

    Both start as the record itself.
    """

    parents: Numbers
    partners: Numbers


class Compared(NamedTuple):
    """table: from `new_table`, with one more entry, which tells its stamp and whose set it holds."""

    sets: Sets
    table: Hashes


class Judge(NamedTuple):
    """`own` has the records' sets without their frames."""

    threshold: float
    whole: Compared
    own: Compared


class Buckets(NamedTuple):
    """The entries from leaps[i] to i are of one cluster. hubs: HUBS rows of record and number of matches."""

    entries: Hashes
    leaps: Numbers
    hubs: Ints


@inlined
def _root(parents: Numbers, record: int) -> int:
    while parents[record] != record:
        parents[record] = parents[parents[record]]
        record = as_int(parents[record])
    return record


@step
def _jaccard(compared: Compared, ours: int, theirs: int, threshold: float) -> float:
    """Exact if it reaches the threshold, else 0."""
    sets, table = compared
    start, end = sets.offsets[theirs], sets.offsets[theirs + 1]
    size = sets.offsets[ours + 1] - sets.offsets[ours]
    needed = threshold * (size + end - start) / (1 + threshold) - 1e-9
    if min(size, end - start) < needed:
        return 0.0
    mask = table_mask(table[:-1], size)
    if table[-1] & _RECORD != np.uint64(ours + 1):
        table[-1] = (table[-1] >> _HALF) + np.uint64(1) << _HALF | np.uint64(ours + 1)
        if table[-1] >> _HALF == _RECORD:  # the stamps have run out
            for slot in range(len(table)):
                table[slot] = 0
            table[-1] = np.uint64(1) << _HALF | np.uint64(ours + 1)
        for at in range(sets.offsets[ours], sets.offsets[ours + 1]):
            entry = table[-1] & ~_RECORD | sets.members[at]
            table[slot_of(table, mask, entry)] = entry
    shared, stamp = end - start, table[-1] & ~_RECORD
    for at in range(start, end):
        entry = stamp | sets.members[np.uint64(at)]
        shared -= table[slot_of(table, mask, entry)] != entry
        if shared < needed:
            return 0.0
    return float(shared / (size + end - start - shared))


@inlined
def _size(compared: Compared, record: int) -> int:
    return as_int(compared.sets.offsets[record + 1] - compared.sets.offsets[record])


@step
def _likeness(ours: int, theirs: int, judge: Judge) -> float:
    """Return the Jaccard similarity of the whole sets if the records are alike, else 0."""
    threshold, whole, own = judge
    ours_framed = _size(own, ours) < (1 - FRAMED_SHARE) * _size(whole, ours)
    theirs_framed = _size(own, theirs) < (1 - FRAMED_SHARE) * _size(whole, theirs)
    either_has_own = _size(own, ours) + _size(own, theirs) > 0
    if (ours_framed or theirs_framed) and either_has_own and _jaccard(own, ours, theirs, threshold) == 0:
        return 0.0
    return _jaccard(whole, ours, theirs, threshold)


@kernel
def link_equal(entries: Hashes, digests: Hashes, forest: Forest) -> None:
    """Join each record to the first with the same digest. To be done before `link_alike`."""
    first = 0
    for at in range(len(entries)):
        if entries[at] >> _HALF != entries[first] >> _HALF:
            first = at
        record = entries[at] & _RECORD
        for other in range(first, at):
            if digests[entries[other] & _RECORD] == digests[record]:
                forest.parents[record] = forest.partners[record] = entries[other] & _RECORD
                break


@step
def _link(record: int, other: int, judge: Judge, forest: Forest) -> int:
    """Join the two records' clusters if they are alike. Gives APART, JOINED or, with no comparison, TOGETHER."""
    ours, theirs = _root(forest.parents, record), _root(forest.parents, other)
    if ours == theirs:
        return TOGETHER
    if _likeness(record, other, judge) == 0:
        return APART
    forest.parents[max(ours, theirs)] = min(ours, theirs)
    if forest.partners[record] == record:
        forest.partners[record] = other
    if forest.partners[other] == other:
        forest.partners[other] = record
    return JOINED


@step
def _credit(hubs: Ints, record: int) -> None:
    """Count a match for the record. If it is no hub yet, it replaces the one with the fewest."""
    weakest = 0
    for hub in range(HUBS):
        if hubs[hub, 1] and hubs[hub, 0] == record:
            hubs[hub, 1] += 1
            return
        if hubs[hub, 1] < hubs[weakest, 1]:
            weakest = hub
    hubs[weakest, 0], hubs[weakest, 1] = record, 1


@kernel
def link_alike(buckets: Buckets, first: int, after: int, judge: Judge, forest: Forest) -> int:
    """Link entries[first:after], those before being done; gives the number of comparisons."""
    entries, leaps, hubs = buckets
    compared = 0
    for at in range(first, after):
        record, key = as_int(entries[at] & _RECORD), entries[at] >> _HALF
        if at == 0 or entries[at - 1] >> _HALF != key:
            for hub in range(HUBS):
                hubs[hub, 0], hubs[hub, 1] = record, hub == 0
        for hub in range(HUBS if at > MOST_TRIES and entries[at - MOST_TRIES - 1] >> _HALF == key else 0):
            if hubs[hub, 1]:
                outcome = _link(record, hubs[hub, 0], judge, forest)
                hubs[hub, 1] += outcome == JOINED
                compared += outcome != TOGETHER
        leaps[at], other, failures = at, at - 1, 0
        while other >= 0 and entries[other] >> _HALF == key and failures < MOST_TRIES:
            candidate = as_int(entries[other] & _RECORD)
            outcome = _link(record, candidate, judge, forest)
            compared += outcome != TOGETHER
            if outcome == APART:
                other, failures = other - 1, failures + 1
                continue
            if outcome == JOINED:
                _credit(hubs, candidate)
                _credit(hubs, record)
                failures = 0
            if leaps[at] == other + 1:
                leaps[at] = leaps[other]
            other = as_int(leaps[other]) - 1
    return compared


@kernel
def explain(records: Ints, digests: Hashes, judge: Judge, forest: Forest, out: NDArray[np.float64]) -> None:
    """For records that are no roots, fill the rows of `out`: the root, the record to show beside it, their Jaccard.

    That record is the first copy if there is one, else the root if it is alike, else the partner.
    """
    for turn in range(len(records)):
        record = records[turn]
        root, shown, score = _root(forest.parents, record), as_int(forest.partners[record]), 1.0
        if digests[shown] != digests[record]:
            score = _likeness(record, root, judge)
            if score > 0:
                shown = root
            else:
                score = _likeness(record, shown, judge)
        out[0, turn], out[1, turn], out[2, turn] = root, shown, score
