"""Obviously right twins of the paraphrase kernels."""

import itertools
import re
import unicodedata

import numpy as np

from synthsieve_kernels.semantic import passages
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


def _side(cut, window, reach, closed, table):
    """The runs of sentences that may be chosen, and the sentence that each word counts in."""
    own = range(cut.firsts[window], cut.firsts[window + 1])
    outward = [s for step in range(reach) for s in (own[-1] + 1 + step, own[0] - 1 - step)]
    near = [s for s in (*own, *outward) if 0 <= s < len(cut.texts) and cut.texts[s] == cut.texts[own[0]]]
    homes = {}
    for s in near:
        for row in cut.rows[cut.offsets[s] : cut.offsets[s + 1]]:
            if table.weights[row] >= passages.LIGHTEST_WORD:
                homes.setdefault(row, s)
    runs = [
        range(first, last + 1)
        for first, last in itertools.combinations_with_replacement(sorted(near), 2)
        if first <= own[-1] and last >= own[0] and not closed[first : last + 1].any()
        if first == last or cut.ends[last] - cut.starts[first] <= passages.LONGEST_PASSAGE
    ]
    return runs, homes


def gains(ours, closed, theirs, a, b, table, reach):
    """(gain, earned, weight) of every pair of runs around windows a and b."""
    (a_runs, a_homes), (b_runs, b_homes) = (
        _side(ours, a, reach, closed, table),
        _side(theirs, b, reach, closed[:0], table),
    )
    a_rows, b_rows, pairs = list(a_homes), list(b_homes), []
    cosines = table.vectors[a_rows].astype(float) @ table.vectors[b_rows].T / UNIT**2
    for i, j in np.ndindex(cosines.shape):
        if cosines[i].argmax() == j and cosines[:, j].argmax() == i:
            share = np.interp(cosines[i, j], (passages.UNRELATED, passages.SYNONYMOUS), (0, 1))
            pairs.append((a_homes[a_rows[i]], b_homes[b_rows[j]], share * table.weights[[a_rows[i], b_rows[j]]].mean()))
    result = {}
    for x, y in itertools.product(a_runs, b_runs):
        earned = sum(worth for s, t, worth in pairs if s in x and t in y)
        sides = ((a_homes, x), (b_homes, y))
        weight = sum(table.weights[row] for homes, run in sides for row, s in homes.items() if s in run) / 2
        gain = earned - passages.BREAK_EVEN * weight - passages.SENTENCE_COST * (len(x) + len(y))
        result[x.start, x.stop, y.start, y.stop] = gain, earned, weight
    return result
