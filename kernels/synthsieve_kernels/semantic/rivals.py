"""How well other parts of the reference explain a passage, and which of overlapping passages goes first.

A passage's rival is another source of the same sentences. Where two sources explain one stretch of a record, the
reference is like itself there, and so is any text of its kind. That level then counts as a rival of all that is near.
"""

from typing import NamedTuple

import numpy as np

from synthsieve_kernels.jit import kernel, step
from synthsieve_kernels.machine import count_ones
from synthsieve_kernels.semantic.passages import MOST_SENTENCES, Flags, Passages
from synthsieve_kernels.semantic.pooling import Floats
from synthsieve_kernels.texts import Ints

OWN_SHARE = 0.25  # a rival has this share of anchors of its own, or it is another version of the same source
NEAR = 40  # sentences of the record: about one document of a form
HIGHEST_LEVEL = 24.0  # evidence: above it, what is particular would hide among stock passages
FAR = 100  # sentences of the reference: another place in the same text is a rival only this far away

_LONGEST_PASSAGE = 4 * MOST_SENTENCES  # a window has fewer sentences than a reach


class Places(NamedTuple):
    """For each passage its string of the batch, its text of the reference, and a number for that text's record."""

    strings: Ints
    sources: Ints
    owners: Ints


@step
def _rivalry(passages: Passages, places: Places, passage: int, other: int) -> float:
    """Return the other passage's evidence by how far the two overlap, or 0 if it is no rival.

    A question's own answer is none. Nor is a passage that anchors hardly any other words: if it were, a source that the
    reference holds in many versions would hide itself.
    """
    if places.sources[other] == places.sources[passage]:
        is_elsewhere = abs(passages.reference_first[other] - passages.reference_first[passage]) > FAR
    else:
        is_elsewhere = places.owners[other] != places.owners[passage]
    own_words = count_ones(passages.anchored[other] & ~passages.anchored[passage])
    if not is_elsewhere or own_words < OWN_SHARE * count_ones(passages.anchored[other]):
        return 0.0
    first, after = passages.first, passages.after
    common = min(after[other], after[passage]) - max(first[other], first[passage])
    shorter = min(after[other] - first[other], after[passage] - first[passage])
    return max(common, 0) / shorter * passages.evidence[other]  # type: ignore[no-any-return]


@kernel
def strongest_rivals(passages: Passages, places: Places) -> Floats:
    """Return the evidence of each passage's strongest rival, or 0. The passages are in the order of `first`."""
    first, count = passages.first, len(passages.first)
    direct, earliest = np.zeros(count, np.float32), 0
    for passage in range(count):
        while first[earliest] <= first[passage] - _LONGEST_PASSAGE:
            earliest += 1
        for other in range(earliest, count):
            if first[other] >= passages.after[passage]:
                break
            if passages.after[other] > first[passage]:
                direct[passage] = max(direct[passage], _rivalry(passages, places, passage, other))

    rivals, earliest = direct.copy(), 0
    for passage in range(count):
        while first[earliest] < first[passage] - NEAR:
            earliest += 1
        for other in range(earliest, count):
            if first[other] > first[passage] + NEAR:
                break
            if places.strings[other] == places.strings[passage]:
                rivals[passage] = max(rivals[passage], min(direct[other], passages.evidence[other], HIGHEST_LEVEL))
    return rivals


@kernel
def choose_disjoint(first: Ints, after: Ints, sentences: int) -> Flags:
    """Return which ranges of sentences are taken, if in the order given each is that overlaps none already taken."""
    chosen, taken = np.ones(len(first), np.bool_), np.zeros(sentences, np.bool_)
    for number in range(len(first)):
        for sentence in range(first[number], after[number]):
            chosen[number] &= not taken[sentence]
        for sentence in range(first[number], after[number]):
            taken[sentence] |= chosen[number]
    return chosen
