"""Obviously right twins of the paraphrase kernels."""

import math
import re
import unicodedata

import numpy as np

from synthsieve_kernels.semantic import gate, passages, rivals
from synthsieve_kernels.semantic.lexicon import SPARE_ROWS
from synthsieve_kernels.semantic.pooling import UNIT
from synthsieve_kernels.semantic.windows import FEWEST_WORDS, LONGEST_SENTENCE, PIECE_WORDS, WINDOW_WORDS


def fold(word):
    return "".join(unicodedata.normalize("NFKD", c).casefold() for c in word if unicodedata.category(c) != "Cf")


def windows(text):
    """Each window as its sentences, and each sentence as its chunks. For words of three letters or more with at
    most one mark after them, and spaces or blank lines between."""
    chunks = list(re.finditer(r"\S+", text))
    ends_paragraph = [text[chunk.end() :].startswith("\n\n") for chunk in chunks]
    ends_sentence = [chunk[0][-1] in ".?!" or ends_paragraph[i] for i, chunk in enumerate(chunks)]
    result, window, first = [], [], 0
    while first < len(chunks) and len(chunks) >= FEWEST_WORDS:
        after = next((i + 1 for i in range(first, len(chunks)) if ends_sentence[i]), len(chunks))
        if after - first > LONGEST_SENTENCE:
            cuts = range(first + PIECE_WORDS, first + LONGEST_SENTENCE)
            after = next((cut for cut in cuts if chunks[cut - 1][0][-1] == ","), cuts[0])
        window.append(chunks[first:after])
        enough = FEWEST_WORDS if ends_paragraph[after - 1] else WINDOW_WORDS
        if after == len(chunks) or (sum(map(len, window)) >= enough and len(chunks) - after >= FEWEST_WORDS):
            result.append(window)
            window = []
        first = after
    return result


def pool(rows, table):
    vector = table.weights[rows].astype(float) @ table.vectors[rows]
    return vector / (np.linalg.norm(vector) or 1)


def _words(cut, first_window, after_window):
    return range(cut.offsets[cut.firsts[first_window]], cut.offsets[cut.firsts[after_window]])


def _neighbours(cut, window):
    """The first and the last of the window and its two neighbours in its text."""
    texts = cut.texts[cut.firsts[:-1]]
    near = [other for other in range(max(window - 1, 0), min(window + 2, len(texts))) if texts[other] == texts[window]]
    return near[0], near[-1]


def _pairs(cut, window, bits, least_bits):
    earliest = _words(cut, _neighbours(cut, window)[0], window).start
    pairs = []
    for word in _words(cut, window, window + 1):
        for back, third in enumerate(gate.THIRD_WORDS, start=1):
            words = [word, word - back]
            if word - back >= earliest and bits[cut.rows[words]].sum() < least_bits:
                words.append(word - third)
            if min(words) >= earliest and cut.stems[word] != cut.stems[word - back]:
                pairs.append(tuple(sorted(cut.stems[words])))
    return pairs


def _signature(cut, bits, first_window, last_window):
    words = [word for word in _words(cut, first_window, last_window + 1) if bits[cut.rows[word]] >= gate.SIGNED_BITS]
    return {int(cut.stems[word]) * gate.SIGNATURE_BITS >> 32 for word in words}


def surprises(record, reference, bits, least_bits):
    """For each window of the record, the surprise of each of its hits, by window of the reference."""
    holders, result = {}, []
    for window in range(len(reference.firsts) - 1):
        for pair in _pairs(reference, window, bits, least_bits):
            known = holders.setdefault(pair, [])
            if len(known) < gate.MOST_HOLDERS and all(window - other > gate.SAME_PLACE for other in known):
                known.append(window)

    def surprise(ours, theirs):
        chance = len(theirs) / gate.SIGNATURE_BITS + gate.COMMON_SHARE
        return (len(ours & theirs) - len(ours) * chance) / math.sqrt(len(ours) * chance * (1 - chance) + 1)

    for window in range(len(record.firsts) - 1):
        own = [_signature(record, bits, window, window), _signature(record, bits, *_neighbours(record, window))]
        hits = {hit for pair in _pairs(record, window, bits, least_bits) for hit in holders.get(pair, ())}
        theirs = {hit: _signature(reference, bits, *_neighbours(reference, hit)) for hit in hits}
        result.append({hit: max(surprise(ours, theirs[hit]) for ours in own) for hit in hits})
    return result


def _step_cost(forward, step):
    step = max(-64, min(step, 64))
    cost = passages.SKIP_COST * (forward - 1) + passages.DRIFT_COST * math.log2(abs(step - forward) + 1)
    cost += passages.DISTANCE_COST * math.log2(abs(step)) + passages.BACKWARD_COST * (step < 0)
    return cost + passages.PHRASE_COST * (forward == step == 1)


def _anchors(record, ours, reference, theirs, meanings, with_synonyms):
    """The worth of each pair of like words."""
    worths, taken, vectors = {}, set(), meanings.vectors.astype(float) / UNIT
    for word in ours:
        row = record.rows[word]
        equal = [other for other in reversed(theirs) if reference.stems[other] == record.stems[word]]
        equal = equal[: passages.MOST_PARTNERS]
        if len(equal) > passages.MOST_REPEATED_PARTNERS and equal[0] in taken:
            continue
        shares = dict.fromkeys(equal, 1)
        for other in theirs if with_synonyms and not equal and row >= SPARE_ROWS else ():
            cosine = vectors[row] @ vectors[reference.rows[other]]
            if cosine >= passages.LEAST_COSINE and len(shares) < passages.MOST_PARTNERS:
                shares[other] = np.interp(
                    cosine, (passages.UNRELATED, passages.SYNONYMOUS), (0, passages.SYNONYM_SHARE)
                )
        for other, share in shares.items():
            bits = min(meanings.bits[row], meanings.bits[reference.rows[other]], passages.MOST_BITS)
            worth = (
                share * (passages.WORTH + passages.WORTH_PER_BIT * bits) * (passages.REPEATED if other in taken else 1)
            )
            worths[word, other] = worth - passages.AMBIGUITY_COST * math.log2(max(len(equal), 1))
        taken.update(equal)
    return worths


def evidence(record, text, closed, reference, source, meanings, with_synonyms):
    """That of the best chain between two whole texts."""

    def sentences_by_word(cut, text):
        return {w: s for s in np.flatnonzero(cut.texts == text) for w in range(cut.offsets[s], cut.offsets[s + 1])}

    def left_over(word, other, side):
        ends = record.offsets[ours[word] + side] - side, reference.offsets[theirs[other] + side] - side
        return passages.RECORD_EDGE_COST * abs(word - ends[0]) + passages.REFERENCE_EDGE_COST * abs(other - ends[1])

    ours = {word: sentence for word, sentence in sentences_by_word(record, text).items() if not closed[sentence]}
    theirs, totals = sentences_by_word(reference, source), {}
    for (word, other), worth in _anchors(record, ours, reference, theirs, meanings, with_synonyms).items():
        steps = [
            total - _step_cost(word - before, other - other_before)
            for (before, other_before), total in totals.items()
            if 0 < word - before <= passages.LONGEST_STEP and other != other_before
            if not closed[ours[before] : ours[word]].any()
        ]
        totals[word, other] = worth + max([-left_over(word, other, 0), *steps])
    return max([0, *(total - left_over(*anchor, 1) for anchor, total in totals.items())])


def strongest_rivals(found, places):
    def rivalry(a, b):
        same_text = places.sources[a] == places.sources[b]
        is_far = abs(found.reference_first[a] - found.reference_first[b]) > rivals.FAR
        own, all_words = (
            int(words).bit_count() for words in (found.anchored[b] & ~found.anchored[a], found.anchored[b])
        )
        if not (is_far if same_text else places.owners[a] != places.owners[b]) or own < rivals.OWN_SHARE * all_words:
            return 0
        ours, theirs = (set(range(found.first[x], found.after[x])) for x in (a, b))
        return len(ours & theirs) / min(len(ours), len(theirs)) * found.evidence[b]

    every = range(len(found.first))
    direct = [max(rivalry(a, b) for b in every) for a in every]

    def ties_near(a):
        near = (b for b in every if abs(found.first[a] - found.first[b]) <= rivals.NEAR)
        return [
            min(direct[b], found.evidence[b], rivals.HIGHEST_LEVEL)
            for b in near
            if places.strings[a] == places.strings[b]
        ]

    return [max(direct[a], *ties_near(a)) for a in every]
