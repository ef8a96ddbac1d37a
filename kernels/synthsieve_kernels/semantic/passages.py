"""From a pair of neighbouring windows to the pair of passages around them, by pairing off their words.

Two words pair off if each is the other's nearest. The pair earns their mean weight: all of it if they are the same
word or close synonyms, less the further apart they are. A paraphrase merges, splits and reorders sentences, so of
all ranges of sentences that touch the two windows, the two with the highest gain are chosen:

    gain = what their pairs earn - BREAK_EVEN * the mean weight of their words - SENTENCE_COST * their sentences

A word counts once on each side, in the sentence nearest to the window.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.jit import inlined, kernel, step
from synthsieve_kernels.machine import dot256, prefetch
from synthsieve_kernels.semantic.pooling import UNIT, Floats, WordTable
from synthsieve_kernels.semantic.windows import LONGEST_SENTENCE, WINDOW_WORDS, Windows
from synthsieve_kernels.texts import Ints

# These were set by trial, for recall and false flags as the paraphrase benchmark measures them.
BREAK_EVEN = 0.35
SENTENCE_COST = 0.2  # or a chance pair would bring in a short, unrelated sentence
UNRELATED, SYNONYMOUS = 0.17, 0.42  # the cosines at which a pair of words earns nothing, and all
LIGHTEST_WORD = 0.3  # words of less weight, the commonest, are not paired
LONGEST_PASSAGE = 640  # bytes, unless it is one sentence: about what the default models read at once

_MOST_SENTENCES = 4 * WINDOW_WORDS  # on one side; a window of one-character sentences still fits
_MOST_WORDS = 8 * LONGEST_SENTENCE  # likewise
_WORD_BITS = 16
_LAST_WORD = (1 << _WORD_BITS) - 1


class Pairs(NamedTuple):
    """Window record[i] of the batch and window reference[i] of the reference."""

    record: Ints
    reference: Ints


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
    range_firsts: Ints  # range r is sentences range_firsts[r]:range_afters[r]
    range_afters: Ints
    seen_in: NDArray[np.int32]  # for each row of the word table, the last pair that used it


def grow(
    record: Windows, closed: NDArray[np.bool_], reference: Windows, pairs: Pairs, table: WordTable, reach: int
) -> Passages:
    """Return the best pair of passages for each pair of windows, up to `reach` sentences beyond each.

    No passage holds a sentence of a record that is `closed`.
    """
    assert table.vectors.shape[1] == 256, "dot256 reads that many"
    count = len(pairs.record)
    out = Passages(*np.zeros((4, count), np.int64), *np.zeros((2, count), np.float32))
    earnings = np.zeros((_MOST_SENTENCES + 1, _MOST_SENTENCES + 1), np.float32)
    _grow(record, closed, reference, pairs, table, reach, _new_side(table), _new_side(table), earnings, out)
    return out


def _new_side(table: WordTable) -> _Side:
    return _Side(
        rows=np.zeros(_MOST_WORDS, np.int32),
        sentences=np.zeros(_MOST_WORDS, np.int32),
        nearest=np.zeros(_MOST_WORDS, np.int64),
        weights=np.zeros(_MOST_SENTENCES + 1, np.float32),
        range_firsts=np.zeros(_MOST_SENTENCES**2, np.int64),
        range_afters=np.zeros(_MOST_SENTENCES**2, np.int64),
        seen_in=np.full(len(table.weights), -1, np.int32),
    )


@step
def _list_ranges(
    windows: Windows, window: int, reach: int, closed: NDArray[np.bool_], side: _Side
) -> tuple[int, int, int]:
    """List the ranges that touch the window, are not too long and hold nothing closed.

    Return the first sentence in reach, the number of sentences, and the number of ranges.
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
            side.range_firsts[count], side.range_afters[count] = first - low, last + 1 - low
            count += last >= own
    return low, high - low, count


@step
def _list_words(
    windows: Windows, window: int, low: int, sentences: int, weights: Floats, side: _Side, pair: int
) -> int:
    """List the window's words, then those of the sentences after and before it by turns. Return their number."""
    own, after, count = windows.firsts[window] - low, windows.firsts[window + 1] - low, 0
    for turn in range(own - after, 2 * sentences):
        if turn < 0:  # within the window
            sentence = after + turn
        elif turn % 2 == 0:
            sentence = after + turn // 2
        else:
            sentence = own - 1 - turn // 2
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


@inlined
def _word_of(nearest: int) -> int:
    """Return the number of the word that an entry of `_Side.nearest` names."""
    return ~nearest & _LAST_WORD


@step
def _pair_off(a: _Side, a_words: int, b: _Side, b_words: int, table: WordTable, earnings: Floats) -> None:
    """Add to earnings[s + 1, t + 1] what the pairs between sentences s and t earn."""
    vectors, width = table.vectors, table.vectors.shape[1]
    for i in range(a_words):
        start, best = a.rows[i] * width, 0
        for j in range(b_words):
            product = dot256(vectors, start, vectors, b.rows[j] * width) << _WORD_BITS
            best = max(best, product | (_LAST_WORD - j))  # of equal products the earliest word wins
            b.nearest[j] = max(b.nearest[j], product | (_LAST_WORD - i))
        a.nearest[i] = best
    for i in range(a_words):
        cosine, j = (a.nearest[i] >> _WORD_BITS) / UNIT**2, _word_of(a.nearest[i])
        share = min((cosine - UNRELATED) / (SYNONYMOUS - UNRELATED), 1.0)
        if share > 0 and _word_of(b.nearest[j]) == i:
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
    record: Windows,
    closed: NDArray[np.bool_],
    reference: Windows,
    pairs: Pairs,
    table: WordTable,
    reach: int,
    a: _Side,
    b: _Side,
    earnings: Floats,
    out: Passages,
) -> None:
    """Fill `out`. `a` is the working space of the record's side, and `b` that of the reference's."""
    for pair in range(len(pairs.record)):
        _prefetch_ahead(reference, pairs.reference, pair, table)
        a_low, a_sentences, a_ranges = _list_ranges(record, pairs.record[pair], reach, closed, a)
        b_low, b_sentences, b_ranges = _list_ranges(reference, pairs.reference[pair], reach, closed[:0], b)
        a_words = _list_words(record, pairs.record[pair], a_low, a_sentences, table.weights, a, pair)
        b_words = _list_words(reference, pairs.reference[pair], b_low, b_sentences, table.weights, b, pair)
        for s in range(a_sentences + 1):
            for t in range(b_sentences + 1):
                earnings[s, t] = 0
        _pair_off(a, a_words, b, b_words, table, earnings)
        for s in range(a_sentences):  # running sums, both ways
            for t in range(b_sentences):
                earnings[s + 1, t + 1] += earnings[s, t + 1] + earnings[s + 1, t] - earnings[s, t]
        best = -np.inf
        for i in range(a_ranges):
            first, after = a.range_firsts[i], a.range_afters[i]
            for j in range(b_ranges):
                low, high = b.range_firsts[j], b.range_afters[j]
                earned = earnings[after, high] - earnings[first, high] - earnings[after, low] + earnings[first, low]
                weight = (a.weights[after] - a.weights[first] + b.weights[high] - b.weights[low]) / 2
                gain = earned - BREAK_EVEN * weight - SENTENCE_COST * (after - first + high - low)
                if gain > best:
                    best, out.earned[pair], out.weight[pair] = gain, earned, weight
                    out.first[pair], out.after[pair] = a_low + first, a_low + after
                    out.reference_first[pair], out.reference_after[pair] = b_low + low, b_low + high


@kernel
def choose_disjoint(first: Ints, after: Ints, sentences: int) -> NDArray[np.bool_]:
    """Return which ranges of sentences are taken, if in the order given each is that overlaps none already taken."""
    chosen, taken = np.ones(len(first), np.bool_), np.zeros(sentences, np.bool_)
    for number in range(len(first)):
        for sentence in range(first[number], after[number]):
            chosen[number] &= not taken[sentence]
        for sentence in range(first[number], after[number]):
            taken[sentence] |= chosen[number]
    return chosen
