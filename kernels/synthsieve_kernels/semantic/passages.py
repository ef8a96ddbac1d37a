"""From a lead to the pair of passages around it, and the evidence that one was made from the other.

Texts on one subject share words, rare ones too, but in no particular order. A rewrite keeps much of the order. So a
word of the record and a like word of the reference make an anchor, and the evidence is that of the best chain of
anchors, taken in the record's order:

    evidence = what its anchors are worth - what its steps cost - what its sentences have left over at both ends

A step costs more the further it is from going the same distance on both sides. So a chain follows merged, split,
shortened and reordered sentences, and pays for each. Equal stems are chained first. Only where that comes near the bar
are synonyms looked for, along that chain, which takes far longer.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import dot256, prefetch
from synthsieve_kernels.semantic.gate import Leads
from synthsieve_kernels.semantic.lexicon import SPARE_ROWS
from synthsieve_kernels.semantic.pooling import UNIT, Floats
from synthsieve_kernels.semantic.windows import Windows
from synthsieve_kernels.texts import Ints

Flags = NDArray[np.bool_]

# These were fitted to model-written rewrites and to model output, by a random search, and rounded.
WORTH, WORTH_PER_BIT, MOST_BITS = 2.7, 0.08, 15.0  # of an anchor: rarity adds little, as a subject explains it too
REPEATED = 0.25  # the share of its worth that a word of the reference keeps once it has had an equal one
AMBIGUITY_COST = 0.22  # for each doubling of the places where the reference has the word
UNRELATED, LEAST_COSINE, SYNONYMOUS = 0.14, 0.2, 0.39  # cosines of two words: worth nothing, an anchor, worth all
SYNONYM_SHARE = 0.8
SYNONYM_REACH = 20  # words on each side of where the chain of equal stems would put one
SYNONYM_SENTENCES = 1  # on each side of that chain
SKIP_COST = 0.12  # for each word of the record that a step passes over
DRIFT_COST, DISTANCE_COST = 0.75, 0.12  # for each doubling of the two steps' difference, and of the reference's step
BACKWARD_COST = 0.9
PHRASE_COST = 1.8  # words that are side by side in both texts are often a set phrase, and count as little more than one
RECORD_EDGE_COST, REFERENCE_EDGE_COST = 0.35, 0.15  # for each word left over
LONGEST_STEP = 20  # words of the record
MOST_PARTNERS, MOST_REPEATED_PARTNERS = 5, 2  # of one word of the record; a repeated one with more is left out
RECORD_REACH, REFERENCE_REACH = 28, 48  # words on each side of a lead
LEAST_SUPPORT = 1.05  # the anchors that a sentence needs to begin or end a passage
FULL_SUPPORT = 1.8  # an anchor that is worth less counts only in part
SUPPORT_PER_WORD = 0.1  # and more, if it is the record's: a summary takes little from each of its source's
PARTICULAR_BITS, MOST_PARTICULAR = 11.5, 4.0  # a word is particular by what it has over the first, up to the second

LOOK_BACK = 12  # leads; one that lies in the passage of so recent a one is not followed again
MOST_SENTENCES = 32  # on each side of a lead
MOST_WORDS = 1 << 10  # around a lead: a window, a reach on each side, and a sentence beyond each
_STEM_SLOTS = 1 << 12
_FARTHEST = 64  # words of the reference; a longer step costs no more
_AMBIGUITY_COSTS = AMBIGUITY_COST * np.log2(np.arange(MOST_PARTNERS + 1).clip(1))


def _step_costs() -> Floats:
    """Return the cost of each step: by row in the record, and by column in the reference, from _FARTHEST back."""
    forward, step = np.ogrid[: LONGEST_STEP + 1, -_FARTHEST : _FARTHEST + 1]
    costs = SKIP_COST * (forward - 1) + DRIFT_COST * np.log2(abs(step - forward) + 1)
    costs += DISTANCE_COST * np.log2(abs(step).clip(1)) + BACKWARD_COST * (step < 0)
    costs += PHRASE_COST * ((forward == 1) & (step == 1))
    return np.where(step == 0, np.inf, costs).astype(np.float32)


_STEP_COSTS = _step_costs()


class WordMeanings(NamedTuple):
    """For each row of the lexicon a vector of length UNIT, and the word's rarity in bits."""

    vectors: NDArray[np.int8]
    bits: Floats


class Passages(NamedTuple):
    """Sentences first:after of the batch go with reference_first:reference_after; all are 0 if no chain counts.

    `particular` sums the rare words of the chain, and `anchored` has a bit for each of its words of the record.
    """

    first: Ints
    after: Ints
    reference_first: Ints
    reference_after: Ints
    anchored: Ints
    evidence: Floats
    particular: Floats


class Bars(NamedTuple):
    """The evidence over which a chain counts, and that which equal stems must exceed for synonyms to be tried."""

    least: float
    for_synonyms: float


class _Range(NamedTuple):
    """Sentences first:after."""

    first: int
    after: int


class _Anchors(NamedTuple):
    """Working space. `places` counts words of the record, and leaps at a closed sentence so that no step crosses it."""

    places: Ints
    words: Ints
    sentences: Ints
    reference_words: Ints
    reference_sentences: Ints
    previous: Ints  # in the best chain that ends here, or -1
    worths: Floats
    totals: Floats  # of that chain


class _Source(NamedTuple):
    """Working space for the reference's words around a lead, numbered from 1. Those of a stem's slot form a list."""

    heads: NDArray[np.int16]
    following: NDArray[np.int16]
    sentences: Ints
    taken: Flags
    expected: Ints  # for each word of the record, one of the reference


def find_passages(
    record: Windows, closed: Flags, reference: Windows, leads: Leads, meanings: WordMeanings, bars: Bars
) -> Passages:
    """Return the best chain around each lead. The leads must be in the order of the record's windows.

    No passage holds a sentence of a record that is `closed`.
    """
    assert meanings.vectors.shape[1] == 256, "dot256 reads that many"
    count, room = len(leads.record), MOST_WORDS * MOST_PARTNERS
    out = Passages(*np.zeros((5, count), np.int64), *np.zeros((2, count), np.float32))
    anchors = _Anchors(*np.empty((6, room), np.int64), *np.empty((2, room), np.float32))
    source = _Source(
        heads=np.zeros(_STEM_SLOTS, np.int16),
        following=np.empty(MOST_WORDS + 1, np.int16),
        sentences=np.empty(MOST_WORDS + 1, np.int64),
        taken=np.empty(MOST_WORDS + 1, np.bool_),
        expected=np.empty(MOST_WORDS, np.int64),
    )
    _find_passages(record, closed, reference, leads, meanings, bars, anchors, source, out)
    return out


@step
def _around(windows: Windows, window: int, reach: int) -> _Range:
    """Return the window's sentences, and those of its text that begin or end within `reach` words of it."""
    own = _Range(windows.firsts[window], windows.firsts[window + 1])
    first, after, text, offsets = own.first, own.after, windows.texts[own.first], windows.offsets
    lowest, highest = max(first - MOST_SENTENCES, 0), min(after + MOST_SENTENCES, len(windows.texts))
    while first > lowest and windows.texts[first - 1] == text and offsets[own.first] - offsets[first] < reach:
        first -= 1
    while after < highest and windows.texts[after] == text and offsets[after] - offsets[own.after] < reach:
        after += 1
    return _Range(first, after)


@inlined
def _widened(first: int, after: int, within: _Range) -> _Range:
    return _Range(max(first - SYNONYM_SENTENCES, within.first), min(after + SYNONYM_SENTENCES, within.after))


@inlined
def _slot(stem: np.uint32) -> np.uint64:
    return np.uint64(stem) * np.uint64(_STEM_SLOTS) >> np.uint64(32)


@inlined
def _worth(bits: Floats, row: np.uint64, other_row: np.uint64) -> float:
    return WORTH + WORTH_PER_BIT * min(bits[row], bits[other_row], MOST_BITS)


@step
def _list_anchors(
    record: Windows,
    closed: Flags,
    within: _Range,
    reference: Windows,
    source_range: _Range,
    meanings: WordMeanings,
    with_synonyms: bool,
    source: _Source,
    anchors: _Anchors,
) -> int:
    """List the anchors between two ranges in the record's order, and return their number.

    A word is tried for synonyms only if the other side lacks its stem. Unknown words have none.
    """
    first_word, after_word = reference.offsets[source_range.first], reference.offsets[source_range.after]
    before = first_word - 1  # word w of the reference has the number w - before
    for sentence in range(source_range.first, source_range.after):
        for word in range(reference.offsets[sentence], reference.offsets[sentence + 1]):
            number, slot = np.uint64(word - before), _slot(reference.stems[np.uint64(word)])
            source.following[number], source.heads[slot] = source.heads[slot], number
            source.sentences[number], source.taken[number] = sentence, False

    count, leaps, vectors = 0, 0, meanings.vectors
    for sentence in range(within.first, within.after):
        if closed[sentence]:
            leaps += LONGEST_STEP
            continue
        for word in range(record.offsets[sentence], record.offsets[sentence + 1]):
            stem, row, start = record.stems[np.uint64(word)], np.uint64(record.rows[np.uint64(word)]), count
            partner = np.int64(source.heads[_slot(stem)])
            if not partner and not with_synonyms:
                continue
            while partner and count < start + MOST_PARTNERS:
                if reference.stems[np.uint64(before + partner)] == stem:
                    anchors.reference_words[np.uint64(count)], anchors.worths[np.uint64(count)] = before + partner, 1
                    count += 1
                partner = np.int64(source.following[np.uint64(partner)])
            equals = count - start
            if equals > MOST_REPEATED_PARTNERS and source.taken[anchors.reference_words[start] - before]:
                count = start
            if with_synonyms and not equals and row >= SPARE_ROWS:
                expected = source.expected[word - record.offsets[within.first]]
                for other in range(
                    max(expected - SYNONYM_REACH, first_word), min(expected + SYNONYM_REACH + 1, after_word)
                ):
                    other_row = reference.rows[np.uint64(other)]
                    cosine = dot256(vectors, row * 256, vectors, other_row * 256) * (1 / UNIT**2)
                    if cosine >= LEAST_COSINE and other_row >= SPARE_ROWS and count < start + MOST_PARTNERS:
                        anchors.reference_words[count] = other
                        anchors.worths[count] = SYNONYM_SHARE * min((cosine - UNRELATED) / (SYNONYMOUS - UNRELATED), 1)
                        count += 1
            for anchor in range(np.uint64(start), np.uint64(count)):
                other = anchors.reference_words[anchor]
                number = np.uint64(other - before)
                worth = anchors.worths[anchor] * _worth(meanings.bits, row, np.uint64(reference.rows[np.uint64(other)]))
                worth *= REPEATED if source.taken[number] else 1
                anchors.worths[anchor] = worth - _AMBIGUITY_COSTS[np.uint64(equals)]
                anchors.places[anchor], anchors.words[anchor], anchors.sentences[anchor] = word + leaps, word, sentence
                anchors.reference_sentences[anchor] = source.sentences[number]
                source.taken[number] |= equals > 0

    for word in range(first_word, after_word):
        source.heads[_slot(reference.stems[np.uint64(word)])] = 0
    return count


@step
def _expect(anchors: _Anchors, last: int, first_word: int, after_word: int, expected: Ints) -> None:
    """Write where in the reference each of these words of the record belongs, by the chain's nearest anchor."""
    anchor = last
    for word in range(after_word - 1, first_word - 1, -1):
        while (
            anchors.previous[anchor] >= 0 and 2 * word < anchors.words[anchor] + anchors.words[anchors.previous[anchor]]
        ):
            anchor = anchors.previous[anchor]
        expected[word - first_word] = anchors.reference_words[anchor] + word - anchors.words[anchor]


@inlined
def _step_cost(forward: int, reference_step: int) -> np.float32:
    """Return what it costs to go so many words on in the record, and so many on or back in the reference."""
    near = min(max(reference_step, -_FARTHEST), _FARTHEST)
    return _STEP_COSTS[np.uint64(forward), np.uint64(near + _FARTHEST)]  # type: ignore[no-any-return]


@step
def _chain(record: Windows, reference: Windows, anchors: _Anchors, count: int) -> tuple[float, int]:
    """Return the evidence of the best chain and its last anchor, or 0 and -1 if none has any."""
    evidence, last = 0.0, -1
    earliest, same = 0, 0  # the first anchor within a step, and the first of the same word
    for anchor in range(count):
        word, other, place = anchors.words[anchor], anchors.reference_words[anchor], anchors.places[anchor]
        sentence, other_sentence = anchors.sentences[anchor], anchors.reference_sentences[anchor]
        opening = RECORD_EDGE_COST * (word - record.offsets[sentence])
        opening += REFERENCE_EDGE_COST * (other - reference.offsets[other_sentence])
        best, previous = np.float32(-opening), -1
        while place - anchors.places[earliest] > LONGEST_STEP:
            earliest += 1
        while anchors.places[same] < place:
            same += 1
        for earlier in range(earliest, same):
            at = np.uint64(earlier)
            forward, reference_step = place - anchors.places[at], other - anchors.reference_words[at]
            total = anchors.totals[at] - _step_cost(forward, reference_step)
            previous, best = earlier if total > best else previous, max(best, total)
        anchors.totals[anchor], anchors.previous[anchor] = best + anchors.worths[anchor], previous
        closing = RECORD_EDGE_COST * (record.offsets[sentence + 1] - 1 - word)
        closing += REFERENCE_EDGE_COST * (reference.offsets[other_sentence + 1] - 1 - other)
        if anchors.totals[anchor] - closing > evidence:
            evidence, last = anchors.totals[anchor] - closing, anchor
    return evidence, last


@step
def _supported(windows: Windows, sentences: Ints, anchors: _Anchors, last: int, per_word: float) -> _Range:
    """Return a chain's sentences on one side, less those at its ends that a few anchors may have brought in by chance.

    The model makes much of a passage's first words. If no sentence has enough anchors, all are returned.
    """
    first, after = len(windows.texts), 0
    lowest, highest, anchor = first, after, last
    while anchor >= 0:
        sentence, support, other = sentences[anchor], 0.0, last
        while other >= 0:
            support += (sentences[other] == sentence) * min(anchors.worths[other] / FULL_SUPPORT, 1)
            other = anchors.previous[other]
        if support >= LEAST_SUPPORT + per_word * (windows.offsets[sentence + 1] - windows.offsets[sentence]):
            first, after = min(first, sentence), max(after, sentence + 1)
        lowest, highest, anchor = min(lowest, sentence), max(highest, sentence + 1), anchors.previous[anchor]
    return _Range(first, after) if after else _Range(lowest, highest)


@step
def _describe(
    record: Windows, reference: Windows, bits: Floats, anchors: _Anchors, last: int, out: Passages, lead: int
) -> None:
    """Write the sentences and the words of the chain that ends in `last`."""
    out.first[lead], out.after[lead] = _supported(record, anchors.sentences, anchors, last, SUPPORT_PER_WORD)
    in_reference = _supported(reference, anchors.reference_sentences, anchors, last, 0.0)
    out.reference_first[lead], out.reference_after[lead] = in_reference
    anchor, anchored, particular = last, 0, 0.0
    while anchor >= 0:
        rarity = bits[reference.rows[anchors.reference_words[anchor]]]
        particular += min(max(rarity - PARTICULAR_BITS, 0), MOST_PARTICULAR) * min(anchors.worths[anchor] / WORTH, 1)
        anchored |= 1 << (anchors.words[anchor] & 63)
        anchor = anchors.previous[anchor]
    out.anchored[lead], out.particular[lead] = anchored, particular


@step
def _is_followed(record: Windows, reference: Windows, leads: Leads, out: Passages, lead: int) -> bool:
    """Return whether both windows of the lead lie in the passage of an earlier one."""
    window, source = leads.record[lead], leads.reference[lead]
    for earlier in range(max(lead - LOOK_BACK, 0), lead):
        if (
            out.first[earlier] <= record.firsts[window]
            and record.firsts[window + 1] <= out.after[earlier]
            and out.reference_first[earlier] <= reference.firsts[source]
            and reference.firsts[source + 1] <= out.reference_after[earlier]
        ):
            return True
    return False


@step
def _prefetch_ahead(windows: Windows, chosen: Ints, turn: int) -> None:
    """A window's words are three dependent reads away: its sentences, their offsets, and the words."""
    last = len(chosen) - 1
    prefetch(windows.firsts, chosen[min(turn + 3, last)])
    sentence = windows.firsts[chosen[min(turn + 2, last)]]
    for near in range(sentence - 8, sentence + 16, 8):
        prefetch(windows.offsets, near)
        prefetch(windows.texts, near)
    word = windows.offsets[windows.firsts[chosen[min(turn + 1, last)]]]
    for near in range(word - REFERENCE_REACH, word + 2 * REFERENCE_REACH, 16):
        prefetch(windows.stems, near)
        prefetch(windows.rows, near)


@kernel
def _find_passages(
    record: Windows,
    closed: Flags,
    reference: Windows,
    leads: Leads,
    meanings: WordMeanings,
    bars: Bars,
    anchors: _Anchors,
    source: _Source,
    out: Passages,
) -> None:
    for lead in range(len(leads.record)):
        _prefetch_ahead(reference, leads.reference, lead)
        if _is_followed(record, reference, leads, out, lead):
            continue
        ours = _around(record, leads.record[lead], RECORD_REACH)
        theirs = _around(reference, leads.reference[lead], REFERENCE_REACH)
        for turn in range(2):
            count = _list_anchors(record, closed, ours, reference, theirs, meanings, turn > 0, source, anchors)
            evidence, last = _chain(record, reference, anchors, count)
            if evidence > max(out.evidence[lead], min(bars.least, bars.for_synonyms)):
                out.evidence[lead] = evidence
                _describe(record, reference, meanings.bits, anchors, last, out, lead)
            if turn or evidence <= bars.for_synonyms:
                break
            ours = _widened(out.first[lead], out.after[lead], ours)
            theirs = _widened(out.reference_first[lead], out.reference_after[lead], theirs)
            _expect(anchors, last, record.offsets[ours.first], record.offsets[ours.after], source.expected)
