"""From a pair of neighbouring windows to the pair of passages around them, by pairing off their words.

Two words pair off if each is the other's nearest. The pair earns their mean weight: all of it if they are the same
word or close synonyms, less the further apart they are. A paraphrase merges, splits and reorders sentences, so of
all runs of sentences that touch the two windows, the two with the highest gain are chosen:

    gain = what their pairs earn - BREAK_EVEN * the mean weight of their words - SENTENCE_COST * their sentences

A word counts once on each side, in the sentence nearest to the window.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.jit import kernel, step
from synthsieve_kernels.machine import dot256, prefetch
from synthsieve_kernels.semantic.pooling import UNIT, Floats, WordTable
from synthsieve_kernels.semantic.windows import LONGEST_SENTENCE, WINDOW_WORDS, Windows
from synthsieve_kernels.texts import Ints

BREAK_EVEN = 0.35
SENTENCE_COST = 0.2  # or a chance pair would bring in a short, unrelated sentence
UNRELATED, SYNONYMOUS = 0.17, 0.42  # the cosines at which a pair of words earns nothing, and all
LIGHTEST_WORD = 0.3
LONGEST_PASSAGE = 640  # bytes, unless it is one sentence: about what the default models read at once

_MOST_SENTENCES = 4 * WINDOW_WORDS  # on one side; a window of one-character sentences still fits
_MOST_WORDS = 8 * LONGEST_SENTENCE  # likewise
_WORD_BITS = 16
_LAST_WORD = (1 << _WORD_BITS) - 1


class Pairs(NamedTuple):
    """Window ours[i] of the corpus and window theirs[i] of the reference."""

    ours: Ints
    theirs: Ints


class Passages(NamedTuple):
    """Sentences first:after of the corpus go with reference_first:reference_after; all 0 if none may.

    `earned` is what their pairs of words earn, and `weight` the mean weight of the two.
    """

    first: Ints
    after: Ints
    reference_first: Ints
    reference_after: Ints
    earned: Floats
    weight: Floats


class _Side(NamedTuple):
    """Working space for the words around one window. Sentences count from the first in reach."""

    rows: NDArray[np.int32]
    sentences: NDArray[np.int32]
    nearest: Ints  # the highest product with a word of the other side, above that word's number counted down
    weights: Floats  # weights[s]: of the words before sentence s
    runs: Ints  # first and after, by turns
    seen_in: NDArray[np.int32]  # for each row of the word table, the last pair that used it


def grow(
    ours: Windows, closed: NDArray[np.bool_], theirs: Windows, pairs: Pairs, table: WordTable, reach: int
) -> Passages:
    """Look up to `reach` sentences beyond each window. No passage holds a sentence of ours that is `closed`."""
    assert table.vectors.shape[1] == 256, "dot256 reads that many"
    count = len(pairs.ours)
    out = Passages(*np.zeros((4, count), np.int64), *np.zeros((2, count), np.float32))
    earnings = np.zeros((_MOST_SENTENCES + 1, _MOST_SENTENCES + 1), np.float32)
    _grow(ours, closed, theirs, pairs, table, reach, _new_side(table), _new_side(table), earnings, out)
    return out


def _new_side(table: WordTable) -> _Side:
    (rows, sentences), nearest = np.zeros((2, _MOST_WORDS), np.int32), np.zeros(_MOST_WORDS, np.int64)
    weights, runs = np.zeros(_MOST_SENTENCES + 1, np.float32), np.zeros(2 * _MOST_SENTENCES**2, np.int64)
    return _Side(rows, sentences, nearest, weights, runs, np.full(len(table.weights), -1, np.int32))


@step
def _list_runs(
    windows: Windows, window: int, reach: int, closed: NDArray[np.bool_], side: _Side
) -> tuple[int, int, int]:
    """List the runs that touch the window, are not too long and hold nothing closed.

    Give the first sentence in reach, the number of sentences, and the number of runs.
    """
    own, after = windows.firsts[window], windows.firsts[window + 1]
    low, high, count = own, after, 0
    while low > max(own - reach, 0) and windows.texts[low - 1] == windows.texts[own]:
        low -= 1
    while high < min(after + reach, len(windows.texts)) and windows.texts[high] == windows.texts[own]:
        high += 1
    high = min(high, low + _MOST_SENTENCES)
    for first in range(low, after):
        for last in range(first, high):
            too_long = windows.ends[last] - windows.starts[first] > LONGEST_PASSAGE
            if (too_long and last > first) or (len(closed) > 0 and closed[last]):
                break
            side.runs[2 * count], side.runs[2 * count + 1] = first - low, last + 1 - low
            count += last >= own
    return low, high - low, count


@step
def _list_words(
    windows: Windows, window: int, low: int, sentences: int, weights: Floats, side: _Side, pair: int
) -> int:
    """List the window's words, then those of the sentences after and before it by turns."""
    own, after, count = windows.firsts[window] - low, windows.firsts[window + 1] - low, 0
    for turn in range(own - after, 2 * sentences):
        sentence = after + turn if turn < 0 else own - 1 - turn // 2 if turn & 1 else after + turn // 2
        if sentence < 0 or sentence >= sentences:
            continue
        side.weights[sentence + 1] = 0
        for at in range(windows.offsets[low + sentence], windows.offsets[low + sentence + 1]):
            row = windows.rows[at]
            if weights[row] >= LIGHTEST_WORD and side.seen_in[row] != pair:
                side.weights[sentence + 1] += weights[row]
                side.seen_in[row] = pair
                if count < _MOST_WORDS:
                    side.rows[count], side.sentences[count], side.nearest[count] = row, sentence, 0
                    count += 1
    for sentence in range(sentences):
        side.weights[sentence + 1] += side.weights[sentence]
    return count


@step
def _pair_off(a: _Side, a_words: int, b: _Side, b_words: int, table: WordTable, earnings: Floats) -> None:
    """Add to earnings[s + 1, t + 1] what the pairs between sentences s and t earn."""
    vectors, width = table.vectors, table.vectors.shape[1]
    for i in range(a_words):
        ours, best = a.rows[i] * width, 0
        for j in range(b_words):
            product = dot256(vectors, ours, vectors, b.rows[j] * width) << _WORD_BITS
            best, b.nearest[j] = max(best, product | _LAST_WORD - j), max(b.nearest[j], product | _LAST_WORD - i)
        a.nearest[i] = best
    for i in range(a_words):
        cosine, j = (a.nearest[i] >> _WORD_BITS) / UNIT**2, ~a.nearest[i] & _LAST_WORD
        share = min((cosine - UNRELATED) / (SYNONYMOUS - UNRELATED), 1.0)
        if share > 0 and ~b.nearest[j] & _LAST_WORD == i:
            weight = (table.weights[a.rows[i]] + table.weights[b.rows[j]]) / 2
            earnings[a.sentences[i] + 1, b.sentences[j] + 1] += share * weight


@step
def _prefetch_ahead(windows: Windows, chosen: Ints, turn: int, table: WordTable) -> None:
    """A window is four dependent reads away: its sentences, their offsets, their words, and the words' vectors."""
    last = len(chosen) - 1
    prefetch(windows.firsts, chosen[min(turn + 4, last)])
    sentence = windows.firsts[chosen[min(turn + 3, last)]]
    for column in (windows.offsets, windows.starts, windows.ends):
        prefetch(column, sentence)
    prefetch(windows.rows, windows.offsets[windows.firsts[chosen[min(turn + 2, last)]]])
    window = chosen[min(turn + 1, last)]
    for at in range(windows.offsets[windows.firsts[window]], windows.offsets[windows.firsts[window + 1]]):
        if table.weights[windows.rows[at]] >= LIGHTEST_WORD:
            for byte in range(0, table.vectors.shape[1], 64):
                prefetch(table.vectors, windows.rows[at] * table.vectors.shape[1] + byte)


@kernel
def _grow(
    ours: Windows,
    closed: NDArray[np.bool_],
    theirs: Windows,
    pairs: Pairs,
    table: WordTable,
    reach: int,
    a: _Side,
    b: _Side,
    earnings: Floats,
    out: Passages,
) -> None:
    for pair in range(len(pairs.ours)):
        _prefetch_ahead(theirs, pairs.theirs, pair, table)
        a_low, a_sentences, a_runs = _list_runs(ours, pairs.ours[pair], reach, closed, a)
        b_low, b_sentences, b_runs = _list_runs(theirs, pairs.theirs[pair], reach, closed[:0], b)
        a_words = _list_words(ours, pairs.ours[pair], a_low, a_sentences, table.weights, a, pair)
        b_words = _list_words(theirs, pairs.theirs[pair], b_low, b_sentences, table.weights, b, pair)
        for s in range(a_sentences + 1):
            for t in range(b_sentences + 1):
                earnings[s, t] = 0
        _pair_off(a, a_words, b, b_words, table, earnings)
        for s in range(a_sentences):  # running sums, both ways
            for t in range(b_sentences):
                earnings[s + 1, t + 1] += earnings[s, t + 1] + earnings[s + 1, t] - earnings[s, t]
        best = -np.inf
        for i in range(a_runs):
            first, after = a.runs[2 * i], a.runs[2 * i + 1]
            for j in range(b_runs):
                low, high = b.runs[2 * j], b.runs[2 * j + 1]
                earned = earnings[after, high] - earnings[first, high] - earnings[after, low] + earnings[first, low]
                weight = (a.weights[after] - a.weights[first] + b.weights[high] - b.weights[low]) / 2
                gain = earned - BREAK_EVEN * weight - SENTENCE_COST * (after - first + high - low)
                if gain > best:
                    best, out.earned[pair], out.weight[pair] = gain, earned, weight
                    out.first[pair], out.after[pair] = a_low + first, a_low + after
                    out.reference_first[pair], out.reference_after[pair] = b_low + low, b_low + high


@kernel
def choose_disjoint(first: Ints, after: Ints, sentences: int) -> NDArray[np.bool_]:
    """Take runs of sentences in the order given, skipping those that overlap one already taken."""
    chosen, taken = np.ones(len(first), np.bool_), np.zeros(sentences, np.bool_)
    for run in range(len(first)):
        for sentence in range(first[run], after[run]):
            chosen[run] &= not taken[sentence]
        for sentence in range(first[run], after[run]):
            taken[sentence] |= chosen[run]
    return chosen
