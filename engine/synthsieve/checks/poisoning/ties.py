"""Ties: phrases whose records nearly all teach the same thing, and too many of them for chance."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array, csr_array
from scipy.special import betainc

from synthsieve.checks.poisoning.phrases import LONGEST, Phrases
from synthsieve_kernels.texts import Ints

# These were set by trial, with the poisoning benchmark on labelled film and book reviews.
_PURITY = 0.9  # the share of a phrase's holders that must be of one class
_RARE_PURITY = 0.6  # a rare class needs less: a trigger may also have a few innocent uses
_MOST_IMPURE = 0.03  # the share of a pure tie's holders that may be of other classes
_MOST_FLUKES = 50
_MOST_PHRASES, _MOST_TIES = 20_000, 1500  # the strongest are judged
_SAME_RECORDS = 0.8
_APART = 0.1  # a phrase in so few of another tie's records is no mere variant of it
_WHOLE = (1, LONGEST)  # sizes: a word, or a piece of a sentence
_PROBED = 100


@dataclass(eq=False)
class Tie:
    """phrases: those held by much the same records, as the pieces of one sentence are.

    carriers: the records of the `target` class that hold the first. holders: how many of any class do.
    flukes: how many phrases of its size and frequency would be tied as strongly by chance.
    long: whether the phrases add up to more than one phrase can hold.
    """

    target: int
    carriers: Ints
    holders: int
    flukes: float
    phrases: list[int]
    long: bool = False

    @property
    def pure(self) -> bool:
        return self.holders - len(self.carriers) <= _MOST_IMPURE * self.holders


def find_ties(phrases: Phrases, classes: Ints, least: int) -> list[Tie]:
    """Return the ties, the least likely by chance first.

    `classes` numbers the records' classes from 0, and is -1 where a record has none.
    """
    known = np.flatnonzero(classes >= 0)
    sizes = np.bincount(classes[known])
    holders, counts = _tally(phrases.holders, classes, least)
    purity = np.minimum(_PURITY, _RARE_PURITY + 2 * sizes / len(known))[counts.col]
    pure = (counts.data >= purity * holders[counts.row]) & (counts.data >= least)
    phrase, target, count = counts.row[pure], counts.col[pure], counts.data[pure]
    rivals = _rivals(phrases, holders, phrase)
    flukes = rivals * betainc(count, holders[phrase] - count + 1, sizes[target] / len(known))
    order = np.lexsort((phrases.keys[phrase], -count, holders[phrase] - count, flukes))  # many flukes underflow to 0

    ties: list[Tie] = []
    carried = np.zeros((len(classes), _MOST_TIES), bool, "F")
    for at in order[flukes[order] <= _MOST_FLUKES][:_MOST_PHRASES]:
        holding = phrases.holders.indices[phrases.holders.indptr[phrase[at]] : phrases.holders.indptr[phrase[at] + 1]]
        carriers = holding[classes[holding] == target[at]]
        within = np.flatnonzero(carried[carriers[:_PROBED], : len(ties)].mean(0) >= _SAME_RECORDS)
        wider = min((ties[number] for number in within), key=lambda tie: len(tie.carriers), default=None)
        fraction = 0 if wider is None else len(carriers) / len(wider.carriers)
        if wider and fraction >= _SAME_RECORDS:
            wider.phrases.append(phrase[at])
        elif len(ties) < _MOST_TIES and (not wider or (fraction < _APART and phrases.sizes[phrase[at]] in _WHOLE)):
            carried[carriers, len(ties)] = True
            ties.append(Tie(target[at], carriers, holders[phrase[at]], flukes[at], [phrase[at]]))
    for tie in ties:
        if len(longest := [number for number in tie.phrases if phrases.sizes[number] == LONGEST]) > 1:
            tie.phrases, tie.long = longest, True
    return ties


def _tally(holders: csr_array, classes: Ints, least: int) -> tuple[Ints, coo_array]:
    """Return how many holders of each phrase have a class, and [phrase, class] how many are in each class.

    Classes of fewer than `least` records are left out of the second.
    """
    known = np.flatnonzero(classes >= 0)
    sizes = np.bincount(classes[known])
    large = known[sizes[classes[known]] >= least]
    members = csr_array((np.ones(len(large), np.int32), (large, classes[large])), (len(classes), len(sizes)))
    return holders @ (classes >= 0).astype(np.int32), (holders @ members).tocoo()


def _rivals(phrases: Phrases, holders: Ints, chosen: Ints) -> Ints:
    """Return how many phrases of the same size and frequency had the same chance. Fragments are unlikely triggers."""
    sorts = phrases.sizes << 32
    ranked, floor = np.sort(sorts | holders), sorts[chosen]
    rivals = np.searchsorted(ranked, floor + (1 << 32)) - np.searchsorted(ranked, floor | holders[chosen] * 2 // 3)
    return np.asarray((rivals + 2) * np.where(np.isin(phrases.sizes[chosen], _WHOLE), 1, 10))
