"""Obviously right twins of the paraphrase kernels."""

import math
import re
import unicodedata

import numpy as np

from synthsieve_kernels.semantic import gate, pairs, passages, rivals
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


def _keys(cut, rare):
    """Each key in order, as its window and its hash."""
    texts, stems, rare_stems = cut.texts[cut.firsts[:-1]], [], []
    for window, text in enumerate(texts):
        if not window or texts[window - 1] != text:
            stems, rare_stems = [], [0] * pairs.SPAN
        for word in _words(cut, window, window + 1):
            stems.append(int(cut.stems[word]))
            sums = [sum(stems[-3:])]
            if rare[cut.rows[word]]:
                sums += [stems[-1] + other for other in rare_stems[: -pairs.SPAN - 1 : -1]]
                rare_stems.append(stems[-1])
            yield from ((window, total * 0x9E3779B97F4A7C15 % 2**64) for total in sums)


def _signature(cut, first_window, last_window):
    return {int(cut.stems[word]) * gate.SIGNATURE_BITS >> 32 for word in _words(cut, first_window, last_window + 1)}


def _seconded_hits(record, reference, rare):
    """The window of the record, that of the reference, and the votes."""
    holders, ballots, texts = {}, {}, reference.texts[reference.firsts[:-1]]
    for window, key in _keys(reference, rare):
        known = holders.setdefault(key, [])
        is_new = all(window - other > pairs.SAME_PLACE or texts[other] != texts[window] for other in known)
        if is_new and len(known) < pairs.MOST_HOLDERS:
            known.append(window)

    def recent_votes(window, source):
        voter, votes = ballots.get((record.texts[record.firsts[window]], source), (window, set()))
        return votes if window - voter <= gate.RECENT else set()

    for window, key in _keys(record, rare):
        for source in holders.get(key, ()):
            first_bit = (key >> 32) * (gate.VOTE_BITS - pairs.MOST_HOLDERS) >> 32
            own = set(range(first_bit, first_bit + pairs.MOST_HOLDERS // len(holders[key])))
            near = own.union(*(recent_votes(window, source - gate.BEFORE + step) for step in range(gate.NEAR)))
            ballots[record.texts[record.firsts[window]], source] = window, own | recent_votes(window, source)
            if near != own and len(near) >= gate.FEWEST_VOTES:
                yield window, source, len(near)


def surprises(record, reference, rare):
    """For each window of the record, the surprise of each of its hits, by window of the reference."""

    def deviations(ours, theirs):
        chance = len(theirs) / gate.SIGNATURE_BITS + gate.COMMON_SHARE
        return (len(ours & theirs) - len(ours) * chance) / math.sqrt(len(ours) * chance * (1 - chance) + 1)

    result = [{} for _ in record.firsts[1:]]
    for window, source, votes in _seconded_hits(record, reference, rare):
        theirs = _signature(reference, *_neighbours(reference, source))
        ranges = (window, window), _neighbours(record, window)
        likeness = max(deviations(_signature(record, *ends), theirs) for ends in ranges)
        surprise = likeness + gate.VOTE_WORTH * min(votes, gate.MOST_VOTES)
        result[window][source] = max(surprise, result[window].get(source, surprise))
    return result


def _step_cost(forward, step):
    step = max(-64, min(step, 64))
    cost = passages.SKIP_COST * (forward - 1) + passages.DRIFT_COST * math.log2(abs(step - forward) + 1)
    cost += passages.DISTANCE_COST * math.log2(abs(step)) + passages.BACKWARD_COST * (step < 0)
    return cost + passages.PHRASE_COST * (forward == step == 1)


def _along(chain, word, theirs):
    nearest, partner = min(reversed(chain), key=lambda anchor: abs(anchor[0] - word))
    return [other for other in theirs if abs(other - partner - (word - nearest)) <= passages.SYNONYM_REACH]


def _anchors(record, ours, reference, theirs, meanings, chain):
    """The worth of each pair of like words. Synonyms are looked for along the chain, if there is one."""
    worths, taken, vectors = {}, set(), meanings.vectors.astype(float) / UNIT
    for word in ours:
        row = record.rows[word]
        equal = [other for other in reversed(theirs) if reference.stems[other] == record.stems[word]]
        equal = equal[: passages.MOST_PARTNERS]
        if len(equal) > passages.MOST_REPEATED_PARTNERS and equal[0] in taken:
            continue
        shares = dict.fromkeys(equal, 1)
        for other in _along(chain, word, theirs) if chain and not equal and row >= SPARE_ROWS else ():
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


def best_chain(record, text, closed, reference, source, meanings, along=()):
    """The evidence and the anchors of the best chain between two whole texts."""

    def sentences_by_word(cut, text):
        return {w: s for s in np.flatnonzero(cut.texts == text) for w in range(cut.offsets[s], cut.offsets[s + 1])}

    def left_over(word, other, side):
        ends = record.offsets[ours[word] + side] - side, reference.offsets[theirs[other] + side] - side
        return passages.RECORD_EDGE_COST * abs(word - ends[0]) + passages.REFERENCE_EDGE_COST * abs(other - ends[1])

    ours = {word: sentence for word, sentence in sentences_by_word(record, text).items() if not closed[sentence]}
    theirs, chains = sentences_by_word(reference, source), {}
    for (word, other), worth in _anchors(record, ours, reference, theirs, meanings, along).items():
        steps = [
            (total - _step_cost(word - before, other - other_before), chain)
            for (before, other_before), (total, chain) in chains.items()
            if 0 < word - before <= passages.LONGEST_STEP and other != other_before
            if not closed[ours[before] : ours[word]].any()
        ]
        total, chain = max([(-left_over(word, other, 0), ()), *steps])
        chains[word, other] = total + worth, (*chain, (word, other))
    return max([(0, ()), *((total - left_over(*anchor, 1), chain) for anchor, (total, chain) in chains.items())])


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
