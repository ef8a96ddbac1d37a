"""Counting which texts of the reference share each word and each run, and weighing the words by that.

A word's bits come from its rarity, in ordinary text or in the reference, whichever makes it commoner. They shrink with
the number of texts that hold a run through it, and are gone at LEAST_HOLDERS. What the versions of one document share
is not held against them.

While an index is built, `holders` has a byte for each byte of the reference. At a word's start it tells how many texts
hold the run that starts there, up to LEAST_HOLDERS, or it is WELL_KNOWN.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.copies.anchors import Pages, text_of
from synthsieve_kernels.copies.seeds import Words
from synthsieve_kernels.copies.table import POSITION
from synthsieve_kernels.copies.weights import (
    COMMONPLACE,
    COUNTING,
    HASH_SHIFT,
    OWN,
    RUN,
    STEPS_PER_BIT,
    TEMPLATE,
    WEIGHED,
    WITHIN,
    bits_of,
    word_end,
)
from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import as_int
from synthsieve_kernels.texts import Bytes, Ints, Texts

Floats = NDArray[np.float32]

LEAST_HOLDERS = 20  # the definition of a template in docs/leaks.md
FEW_HOLDERS = 3  # so many texts may hold a secret, as its drafts and copies do, and it is still their own
FILLED_IN = 0.3  # the share of a text that is a template, from which the rest is taken for the values of a form
LEAST_BITS = 1.25  # of the commonest words; a run of them that no other text has is still a sign of copying
WELL_KNOWN = 0x80  # added in `holders` for a run of commonplace text
KNOWN_PLACE = POSITION  # the position of an entry that is from commonplace text; it sorts after the reference's
UNCOUNTED = -1

_DECAY = 0.8  # a word's bits are divided by this power of its holders; fitted to clinical notes and filled-in forms
_VERSIONS_SHARE = 0.9  # a text has as many versions as there are texts that hold this much of it
_COMMONEST = WEIGHED + round(STEPS_PER_BIT * LEAST_BITS)
_LONGEST_COUNT = 4  # digits; longer numbers in a row are more likely accounts than a count
_ZERO, _NINE = b"09"


class Sharing(NamedTuple):
    """What an index stores about the text that its reference texts share."""

    weights: Bytes  # see `weights.py`
    bits: Floats  # of all the words of each text
    formulaic: Floats  # for each text, the share of its words that stand in runs which more than a few others hold
    templated: Floats  # and the share that stand in a template
    word_bytes: Floats  # what those are shares of
    run_keys: Ints  # the sorted keys of the runs that make templates
    run_firsts: Ints  # the first text that holds each of those
    run_holders: Ints  # and how many do
    whole: Bytes  # 1 for each text that LEAST_HOLDERS distinct records hold
    keys: Ints  # the sorted hashes of the other texts
    texts: Ints  # the number of the text with each of those keys


class Groups(NamedTuple):
    """The entries that have one hash. Group g is entries[bounds[g]:bounds[g + 1]]."""

    bounds: Ints
    holders: Ints  # distinct texts
    starts: Ints  # the group's first position, and the end of the word there
    ends: Ints
    is_known: NDArray[np.bool_]  # whether commonplace text has it too


@kernel
def group_entries(entries: Words, counted_as: Ints, pages: Pages, weights: Bytes) -> Groups:
    """Return the groups of sorted entries. `counted_as` has the text that each one counts as, or UNCOUNTED."""
    room = len(entries)
    bounds, holders = np.empty(room + 1, np.int64), np.zeros(room, np.int64)
    starts, ends, is_known = np.empty(room, np.int64), np.empty(room, np.int64), np.zeros(room, np.bool_)
    group, text_end, last = -1, 0, UNCOUNTED
    for number in range(len(entries)):
        at = as_int(entries[number]) & POSITION
        if number == 0 or (entries[number] ^ entries[number - 1]) >> np.uint64(HASH_SHIFT):
            group, text_end, last = group + 1, 0, UNCOUNTED
            bounds[group], starts[group] = number, at
            ends[group] = at if at == KNOWN_PLACE else word_end(weights, at + 1)
        if at == KNOWN_PLACE:
            is_known[group] = True
        elif at >= text_end:
            text = text_of(pages, at)
            text_end = pages.offsets[text + 1]
            holders[group] += counted_as[text] > last
            last = max(last, counted_as[text])
    count = group + 1
    bounds[count] = len(entries)
    return Groups(bounds[: count + 1], holders[:count], starts[:count], ends[:count], is_known[:count])


@kernel
def write_groups(entries: Words, bounds: Ints, values: Bytes, target: Bytes) -> None:
    """Write each group's value at all its positions in the reference."""
    for group in range(len(values)):
        for entry in entries[bounds[group] : bounds[group + 1]]:
            at = as_int(entry) & POSITION
            if at != KNOWN_PLACE:
                target[at] = values[group]


@step
def _spread_holders(weights: Bytes, holders: Bytes, start: int, end: int) -> None:
    """Give each word the most holders of any run through it. From the right, so that a run's own count is spread."""
    for at in range(end - RUN, start - 1, -1):
        if holders[at] > 1:
            count, known = holders[at] & ~WELL_KNOWN, holders[at] & WELL_KNOWN
            later_weights, later_holders = weights[at : at + RUN], holders[at : at + RUN]
            for later in range(RUN):
                had = later_holders[later]
                spread = max(had & ~WELL_KNOWN, count) | had & WELL_KNOWN | known
                later_holders[later] = spread if later_weights[later] > WITHIN else 0


@step
def _count_versions(bytes_by_holders: Ints) -> int:
    """Return how many texts hold nearly all of a text, its templates aside."""
    total = 0
    for count in range(1, LEAST_HOLDERS):
        total += bytes_by_holders[count]
    fewer = 0
    for count in range(1, LEAST_HOLDERS):
        fewer += bytes_by_holders[count]
        if fewer >= (1 - _VERSIONS_SHARE) * total:
            return count
    return 1


@inlined
def _small_number(data: Bytes, at: int, end: int) -> int:
    """Return the word's value if it is a number that may be part of a count, and otherwise -1."""
    if end - at > _LONGEST_COUNT:
        return -1
    value = 0
    for digit in range(at, end):
        if not _ZERO <= data[digit] <= _NINE:
            return -1
        value = 10 * value + data[digit] - _ZERO
    return value


@step
def _mark_counting(data: Bytes, weights: Bytes, start: int, end: int) -> None:
    """Mark the numbers of which four in a row, with whatever words between, go in equal steps."""
    first_at = second_at = third_at = last = last_step = equal_steps = 0
    for at in range(start, end):
        if _ZERO <= data[at] <= _NINE and weights[at] > WITHIN:
            value = _small_number(data, at, word_end(weights, at + 1))
            equal_steps = equal_steps + 1 if value >= 0 and value - last == last_step != 0 else 0
            if equal_steps >= 2 and first_at:
                weights[first_at] = weights[second_at] = weights[third_at] = weights[at] = COUNTING
            first_at, second_at, third_at = second_at, third_at, at
            last, last_step = value, value - last


@inlined
def _shared_weight(weight: int, holders: int, versions: int) -> int:
    """Return what is left of a word's weight, given the holders of the runs through it."""
    if holders & ~WELL_KNOWN >= LEAST_HOLDERS:
        return TEMPLATE
    if holders & WELL_KNOWN:
        return COMMONPLACE
    if weight < WEIGHED or weight & OWN or holders <= versions:
        return weight
    left: float = bits_of(weight) * (versions / holders) ** _DECAY
    return WEIGHED + round(STEPS_PER_BIT * left)


@step
def _lower_weights(weights: Bytes, holders: Bytes, versions: int, is_filled_in: bool) -> float:
    """Lower the weights of one text by what it shares, and return the bits that it has left."""
    bits = 0.0
    for at in range(len(weights)):
        if is_filled_in and weights[at] == _COMMONEST:  # the form's own words, between slots too close for a run
            weights[at] = WEIGHED
        if holders[at] > 1:
            weights[at] = _shared_weight(as_int(weights[at]), as_int(holders[at]), versions)
        bits += bits_of(as_int(weights[at]))
    return bits


@kernel
def weigh_texts(texts: Texts, holders: Bytes, weights: Bytes) -> tuple[Floats, Floats, Floats, Floats]:
    """Lower the weights by what is shared. Return `bits`, `formulaic`, `templated` and `word_bytes` of a `Sharing`."""
    count = len(texts.offsets) - 1
    bits, formulaic = np.zeros(count, np.float32), np.zeros(count, np.float32)
    templated, word_bytes = np.zeros(count, np.float32), np.zeros(count, np.float32)
    bytes_by_holders = np.empty(LEAST_HOLDERS + 1, np.int64)
    for text in range(count):
        start, end = texts.offsets[text], texts.offsets[text + 1]
        _spread_holders(weights, holders, start, end)
        _mark_counting(texts.data, weights, start, end)
        for held in range(LEAST_HOLDERS + 1):
            bytes_by_holders[held] = 0
        held = 1
        for at in range(start, end):
            held = max(holders[at] & ~WELL_KNOWN, 1) if weights[at] > WITHIN else held
            bytes_by_holders[held] += weights[at] >= WITHIN
        versions, total, shared = _count_versions(bytes_by_holders), 0, 0
        for held in range(1, LEAST_HOLDERS + 1):
            total += bytes_by_holders[held]
            shared += bytes_by_holders[held] * (held > FEW_HOLDERS * versions or held == LEAST_HOLDERS)
        formulaic[text], templated[text] = shared / max(total, 1), bytes_by_holders[LEAST_HOLDERS] / max(total, 1)
        bits[text] = _lower_weights(weights[start:end], holders[start:end], versions, templated[text] >= FILLED_IN)
        word_bytes[text] = total
    return bits, formulaic, templated, word_bytes
