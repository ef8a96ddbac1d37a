"""From counts to NLTK's `sentence_bleu`: equal weights, smoothing `method1`, `auto_reweigh=True`."""

import math

import numpy as np
from numpy.typing import NDArray

from synthsieve_kernels.bleu.ngrams import ORDERS, Counts
from synthsieve_kernels.jit import kernel, step
from synthsieve_kernels.texts import Ints

Scores = NDArray[np.float64]

_EPSILON = 0.1  # what `method1` puts in place of no match


def bleu_scores(counts: Counts, batches: Ints) -> Scores:
    """Each text's score; NaN if it is alone in its batch. The texts of a batch must stand together."""
    bounds = np.concatenate(([0], np.flatnonzero(batches[1:] != batches[:-1]) + 1, [len(batches)]))
    scores = np.full(len(batches), np.nan)
    _score_batches(counts, bounds, np.empty(counts.lengths.max() + 1, np.int64), scores)
    return scores


@step
def _closest_lengths(lengths: Ints, closest: Ints) -> None:
    """Set closest[n], for each n in `lengths`, to the nearest length of another text; the shorter on a tie."""
    longest = 0
    for length in lengths:
        longest = max(longest, length)
    for length in range(longest + 1):
        closest[length] = 0
    for length in lengths:
        closest[length] += 1
    below = -1
    for length in range(longest + 1):
        if closest[length] == 0:
            continue
        above = length + (closest[length] == 1)
        while above <= longest and closest[above] == 0:
            above += 1
        closest[length] = below if above > longest or (below >= 0 and length - below <= above - length) else above
        below = length


@kernel
def _score_batches(counts: Counts, bounds: Ints, closest: Ints, scores: Scores) -> None:
    for batch in range(len(bounds) - 1):
        first, end = bounds[batch], bounds[batch + 1]
        if end - first < 2:
            continue
        _closest_lengths(counts.lengths[first:end], closest)
        for text in range(first, end):
            length = counts.lengths[text]
            if counts.losses[0, text] == length:
                scores[text] = 0.0
                continue
            orders, precision = min(length, ORDERS), 1.0
            for n in range(orders):
                precision *= max(length - n - counts.losses[n, text], _EPSILON) / (length - n)
            brevity = min(0.0, 1 - closest[length] / length)
            scores[text] = math.exp(brevity + math.log(precision) / orders)
