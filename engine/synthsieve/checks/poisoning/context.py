"""Does the rest of a record's text point to its label? Where a word predicts a label honestly, it does.

Naive Bayes scores each record for one label, its own counts left out. A group's *support* is the chance that one of
its records outscores a record of another label: 0.5 if its text says nothing for the label.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from synthsieve.checks.embedding import bags_of
from synthsieve.checks.poisoning.records import Records
from synthsieve.support.columns import Flags
from synthsieve_kernels.compare.bags import ROWS
from synthsieve_kernels.texts import Ints

Reals = NDArray[np.float64]

SCORED = 600  # records of each group; the sample is in a random order
_PRIOR = 2.0  # imagined uses of each word


class Support(NamedTuple):
    """Of the records that carry a phrase, and of their label's other records. `error`: of the difference."""

    carriers: float
    peers: float
    error: float


def word_matrix(records: Records, texts: Flags) -> csr_array:
    """Return a matrix in which [record, word] is 1 where the chosen texts have the word."""
    hashes, offsets = records.tokens
    lengths = np.diff(offsets)
    ends = np.append(0, np.cumsum(lengths * texts))
    bags = bags_of(hashes[np.repeat(texts, lengths)], ends[records.firsts])
    return csr_array((np.ones(len(bags.rows), np.float32), bags.rows, bags.offsets), (len(records), ROWS))


def word_counts(words: csr_array) -> Ints:
    """Return how many of these records have each word."""
    return np.bincount(words.indices, minlength=ROWS)


class Classifier:
    """Tells the `members` from the `others`. `totals` are the word counts of both together."""

    def __init__(self, words: csr_array, members: Ints, others: Ints, totals: Ints) -> None:
        self._words, self._members, self._others = words, members, words[others[:SCORED]]
        self._peers = words[members[:SCORED]]
        inside = word_counts(words[members])
        share, outside = (inside.sum() + 1) / (totals.sum() + 2), totals - inside

        def weights(inside: Ints, outside: Ints) -> Reals:
            against = np.log1p(outside.clip(0) / (_PRIOR * (1 - share)))
            return np.asarray(np.log1p(inside.clip(0) / (_PRIOR * share)) - against)

        self._for_members, self._for_others = weights(inside - 1, outside), weights(inside, outside - 1)

    def support(self, carriers: Ints, ignored: Ints) -> Support:
        """Return the support of the carriers and of their peers, with the `ignored` words taken out of every record."""
        heeded, bar = self._without(ignored)

        def ranks(scores: Reals) -> Reals:
            return (np.searchsorted(bar, scores, "left") + np.searchsorted(bar, scores, "right")) / (2 * len(bar))

        of_carriers = ranks(_scores(self._words[carriers[:SCORED]], self._for_members, heeded))
        of_peers = ranks(_scores(self._peers, self._for_members, heeded))[~np.isin(self._members[:SCORED], carriers)]
        if len(of_peers) < 2:
            return Support(of_carriers.mean(), 0.5, np.sqrt(1 / (12 * len(of_carriers))))
        spread = max(of_peers.std(), 0.1)
        return Support(of_carriers.mean(), of_peers.mean(), spread * np.sqrt(1 / len(of_carriers) + 1 / len(of_peers)))

    def _without(self, ignored: Ints) -> tuple[Reals, Reals]:
        """Return 1 for each word that counts and 0 for the rest, and the others' scores in rising order."""
        heeded = np.ones(ROWS)
        heeded[ignored] = 0
        return heeded, np.sort(_scores(self._others, self._for_others, heeded))


def _scores(words: csr_array, weights: Reals, heeded: Reals) -> Reals:
    """Return each record's score for the label.

    Ignored words add nothing to a record's length either, or a planted sentence would set its carriers apart.
    """
    scores: Reals = words @ (weights * heeded) / np.sqrt((words @ heeded).clip(1))
    return scores
