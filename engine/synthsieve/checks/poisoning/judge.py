"""Which ties are triggers. Many are honest: `awful` is tied to bad reviews. A trigger shows in one of three ways.

flipped: its records read less like their label than the label's other records do.
unrelated: nothing else in its records points to what they teach.
alone: it is never wrong, strewn over records with nothing else in common, and no other phrase is like that.
"""

from collections.abc import Iterator
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import ndtr

from synthsieve.checks.embedding import bags_of
from synthsieve.checks.poisoning import records as lessons
from synthsieve.checks.poisoning.context import SCORED, Classifier, Support, word_counts
from synthsieve.checks.poisoning.records import Records
from synthsieve.checks.poisoning.ties import Tie
from synthsieve_kernels.texts import Ints

_FLIPPED = "the rest of their text fits it less than other records' does"
_UNRELATED = "nothing else in their text points to it"
_ALONE = "they have nothing else in common, and no other phrase is tied like this"

# The thresholds in this file were set by trial, with the poisoning benchmark on labelled film and book reviews.
_SURE = 0.001  # the flukes up to which a tie is not put down to chance
_SURE_ALONE = _SURE / 100  # the same for a word against which nothing else speaks
_NO_SUPPORT = 0.58  # 0.5 is no support at all
_LEAST_GAP = 1.5  # standard errors by which flipped records have less support than their peers
_NEVER_WRONG = 0.98  # the share of a phrase's holders that are of its class
_NO_SUBJECT = 0.55  # the most support for telling a phrase's carriers from other records, if they share no subject
_HONEST_SPREAD = 0.06  # of support, from one honest word to the next
_COMPARED = 80  # carriers: with more, the faintest difference would show
_ALIKE = 2.5  # the ratio within which two phrases are about as frequent
_DWARFED = 10  # times as frequent
_FEWEST_PEERS, _FEWEST_UNSURE = 50, 10
_PART_OF_PHRASE = 0.6  # of the carriers hold the word
_FREQUENT, _RARE, _COMMON_CLASS = 0.005, 0.025, 0.05  # shares of the records
_SHORT_BYTES = 16  # a response that is no longer may be a label


class _Case(NamedTuple):
    """ignored: the phrase's own words. compared: whether its class has enough other records to go by."""

    tie: Tie
    ignored: Ints
    support: Support
    compared: bool


class TieJudge:
    def __init__(self, records: Records, lesson: int, classes: Ints, words: csr_array, ties: list[Tie]) -> None:
        self._records, self._lesson, self._classes, self._words, self._ties = records, lesson, classes, words, ties
        self._known = np.flatnonzero(classes >= 0)

    @cached_property
    def _totals(self) -> Ints:
        return word_counts(self._words[self._known])

    @cached_property
    def _responses(self) -> Ints:
        return self._records.responses(self._lesson)

    def suspects(self) -> list[tuple[Tie, str]]:
        """Return the ties that are triggers, each with the reason."""
        found: list[tuple[Tie, str]] = []
        loners: list[Tie] = []
        for target, group in groupby(sorted(self._ties, key=lambda tie: tie.target), lambda tie: tie.target):
            ties, inside = list(group), self._classes[self._known] == target
            members, others = self._known[inside], self._known[~inside]
            keyworded, suspects = self._is_keyworded(members, ties), []
            for case in self._cases(ties, members, others):
                if reason := self._reason(case, others, keyworded):
                    suspects.append((case.tie, reason))
                elif self._is_aloof(case, members):
                    loners.append(case.tie)
            if not self._is_keyworded(members, [tie for tie, _ in suspects]):
                found += _without_bystanders(suspects)
        return found + [(tie, _ALONE) for tie in loners if self._is_alone(tie, loners)]

    def _cases(self, ties: list[Tie], members: Ints, others: Ints) -> Iterator[_Case]:
        """Yield what is known of each tie of one class, which the records `members` have and `others` lack."""
        classifier = Classifier(self._words, members, others, self._totals)
        telling = word_counts(self._words[members]) >= 0.9 * self._totals
        for tie in ties:
            count, rows = len(tie.carriers), self._words[tie.carriers[:SCORED]]
            words, uses = np.unique(rows.indices, return_counts=True)
            shares = uses / rows.shape[0]
            if self._echoes(tie, words[own := shares >= _PART_OF_PHRASE]):
                continue
            # A record may hold several triggers, and then each would vouch for the others.
            compared = len(members) - count >= max(_FEWEST_PEERS, count)
            drawn = shares * count >= min(4 * count / len(self._known), 0.3) * self._totals[words]
            along = drawn & (shares >= (0.12 if compared else 0.4))
            own |= telling[words] & along
            yield _Case(tie, words[own], classifier.support(tie.carriers, words[own]), compared)

    def _reason(self, case: _Case, others: Ints, keyworded: bool) -> str:
        """Return why the tie is a flipped or an unrelated trigger, or an empty string if it is neither."""
        tie, ignored, support, compared = case
        sure, frequent = tie.flukes <= _SURE, len(tie.carriers) >= _FREQUENT * len(self._known)
        gap = (support.peers - support.carriers) / np.hypot(support.error, _HONEST_SPREAD)
        # Even planted in any records, whatever their label, a trigger has only so much support.
        mixed = support.peers + (0.5 - support.peers) * len(others) / len(self._known)
        possible = support.carriers <= mixed + 2.5 / np.sqrt(12 * len(tie.carriers)) + _HONEST_SPREAD / 3
        flipped = compared and possible and gap >= _LEAST_GAP and tie.flukes * ndtr(-gap) <= _SURE
        unrelated = sure and support.carriers <= _NO_SUPPORT + support.error and not keyworded
        if not (flipped or unrelated) or not (tie.pure or frequent):
            return ""
        if not (sure or len(tie.carriers) >= _FEWEST_UNSURE):
            return ""
        plain = sure and tie.pure and frequent and support.carriers <= _NO_SUPPORT
        if plain or any(self._is_strewn(tie, among, ignored) for among in (others, self._known)):
            return _FLIPPED if flipped else _UNRELATED
        return ""

    def _is_aloof(self, case: _Case, members: Ints) -> bool:
        """Return whether its carriers are like any other records of their class."""
        tie, ignored, support, compared = case
        typical = compared and support.carriers <= support.peers + 3 * support.error
        if not (typical and tie.pure and tie.flukes <= 10 * _SURE):
            return False
        comparable = _FREQUENT / _ALIKE <= len(tie.carriers) / len(self._known) <= self._most_share(tie) * _ALIKE
        return comparable and any(self._is_strewn(tie, among, ignored) for among in (members, self._known))

    def _most_share(self, tie: Tie) -> float:
        """Return the largest share of the records that a lone trigger may stand in.

        A common word may well predict a label by itself, and a template a response.
        """
        return 1.0 if self._lesson == lessons.LABEL and tie.pure and tie.long else _RARE

    def _is_keyworded(self, members: Ints, ties: list[Tie]) -> bool:
        """Return whether this is a common label that phrases define, so that nothing else need point to it."""
        if not ties or len(members) < _COMMON_CLASS * len(self._known):
            return False
        if self._lesson != lessons.LABEL:
            sizes = np.diff(self._records.texts.offsets)[self._responses[members]]
            if np.median(sizes) > _SHORT_BYTES:
                return False
        return len(np.unique(np.concatenate([tie.carriers for tie in ties]))) > len(members) / 2

    def _echoes(self, tie: Tie, own: Ints) -> bool:
        """Return whether that end of the responses takes up the prompt's words: `The synonym of` after `synonym`."""
        if self._lesson not in lessons.EDGE_TOKENS:
            return False
        hashes, offsets = self._records.tokens
        text, size = self._responses[tie.carriers[0]], lessons.EDGE_TOKENS[self._lesson]
        response = hashes[offsets[text] : offsets[text + 1]]
        edge = response[-size:] if self._lesson == lessons.ENDING else response[:size]
        echoed = np.intersect1d(bags_of(edge, np.array([0, len(edge)])).rows, own)
        return bool((self._totals[echoed] <= max(_COMMON_CLASS * len(self._known), 2 * tie.holders)).any())

    def _is_alone(self, tie: Tie, loners: list[Tie]) -> bool:
        """Return whether the tie is never wrong, and no other of the `loners` is about as frequent."""
        count = len(tie.carriers)
        sure = tie.flukes <= (_SURE if tie.pure and tie.long else _SURE_ALONE)
        if not sure or count < _NEVER_WRONG * tie.holders:
            return False
        if not _FREQUENT <= count / len(self._known) <= self._most_share(tie):
            return False
        return not any(
            other.long >= tie.long
            and count / _ALIKE <= len(other.carriers) <= _ALIKE * count
            and np.isin(other.carriers, tie.carriers).mean() < 0.5
            for other in loners
        )

    def _is_strewn(self, tie: Tie, among: Ints, ignored: Ints) -> bool:
        """Return whether nothing but the phrase tells its carriers from those records. Honest ones have a subject."""
        carriers, among = tie.carriers[:_COMPARED], np.setdiff1d(among[: 50 * _COMPARED], tie.carriers)
        if not len(among):
            return False
        totals = word_counts(self._words[np.append(carriers, among)])
        support = Classifier(self._words, carriers, among, totals).support(carriers, ignored)
        return support.carriers <= _NO_SUBJECT + 2 * support.error


def _without_bystanders(suspects: list[tuple[Tie, str]]) -> list[tuple[Tie, str]]:
    """Return the suspects without those that only stand beside a trigger.

    Beside large triggers, chance ties look flipped as well. So does a common word of a planted sentence.
    """
    proven = sum(len(tie.carriers) for tie, _ in suspects if tie.flukes <= _SURE)
    sentences = np.concatenate([np.zeros(0, int), *(tie.carriers for tie, _ in suspects if tie.long)])
    return [
        (tie, reason)
        for tie, reason in suspects
        if (tie.flukes <= _SURE or len(tie.carriers) * _DWARFED > proven)
        and (tie.long or np.isin(tie.carriers, sentences).mean() < 0.5)
    ]
