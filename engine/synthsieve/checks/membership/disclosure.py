"""Attribute disclosure: whether a few known columns of a real row give away another, for train more than for holdout.

An attacker looks up a real row's known values in the corpus, and reads the secret from the row that has them. That is
a *gain* if it is right, and the row next to it in the order of the known values would have been wrong. The reverse is
a *loss*. So what the columns say of each other in the whole population is no gain.

Train's gains must exceed two controls: holdout's gains, and its own losses. The second lets a generator pass that
reuses train's single values but not their company, as a copula does.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from synthsieve.checks.membership.options import MembershipOptions
from synthsieve.checks.tables import Cells, Columns, ranked
from synthsieve.index.table import column_name
from synthsieve.metrics.chance import Count, exceeds
from synthsieve.support.columns import Flags
from synthsieve_kernels.bleu.tokens import PLACE_STEP, Hashes
from synthsieve_kernels.texts import Ints

_MOST_KNOWN = 3  # columns in a set that is tried. What more columns give away, some three of them mostly do too
_NEAR = 0.02  # a guess of a number is right if it is off by no more than this share of the rows
_FACTOR = 2  # train's gains must be so many times each control
_COMMONPLACE = 0.6  # known values single nobody out if the corpus has those of this share of holdout
_WORK = 60_000_000  # cells for the sets of each size, about half a second; it covers every set of 16 by 12,000 cells
_LEAST_SETS = 8  # of each size, however large the tables are
_CODE_BITS = np.uint64(26)  # hold the code of a value among all the real and sampled rows


class _Lookup(NamedTuple):
    """The real rows whose known values the corpus has, the row that has them, and the next row in order."""

    real: Ints
    same: Ints
    next: Ints


class _Trial(NamedTuple):
    """For one set of known columns, a count for each secret column."""

    known: tuple[int, ...]
    gains: Ints
    losses: Ints
    holdout_gains: Ints


class AttributeAttack:
    """Tries sets of known columns against every other column. `member` says which real rows are of train."""

    def __init__(self, real: Cells, member: Flags, columns: Columns, options: MembershipOptions) -> None:
        self._real, self._member, self._names = real, member, columns.names
        self._numeric = columns.numeric(real)
        self._known, self._secret = (_numbers(names, columns) for names in (options.known, options.secret))
        self._knows_all = bool(options.known)

    def succeeds(self, corpus: Cells, significance: float, effort: float) -> str | None:
        """Return a sentence on the columns that give most away, or None if chance explains what all of them do."""
        train, holdout = int(self._member.sum()), int((~self._member).sum())
        found = []
        by_size = self._trials(corpus, effort)
        for trials in by_size:
            each = significance / len(by_size) / max(len(trials) * len(self._secret), 1)
            for trial in trials:
                for secret in set(self._secret) - set(trial.known):
                    gains = Count(int(trial.gains[secret]), train)
                    controls = Count(int(trial.holdout_gains[secret]), holdout), Count(int(trial.losses[secret]), train)
                    if all(exceeds(gains, control, each, _FACTOR) for control in controls):
                        expected = train * max(control.share for control in controls)
                        found.append((gains.found - _FACTOR * expected, gains.found, expected, trial.known, secret))
        if not found:
            return None
        _, rows, expected, known, secret = max(found)
        return (
            f"knowing {', '.join(repr(self._names[column]) for column in known)} gives away {self._names[secret]!r}"
            f" for {rows:,} train records, where chance gives about {expected:,.0f}"
        )

    def _trials(self, corpus: Cells, effort: float) -> list[list[_Trial]]:
        """Return, for each size of set, the trials of those sets that single rows out."""
        codes, shares = ranked(np.concatenate((self._real, corpus)), self._numeric)
        # Two values are near if they differ by no more than _NEAR here, and categories only if they are equal.
        values = np.where(self._numeric, shares, codes).astype(np.float32)
        by_column = np.ascontiguousarray(codes.T, np.uint64)
        finest_first = sorted(self._known, key=lambda column: _chance_of_equal(codes[:, column]))
        sizes = {*range(1, _MOST_KNOWN + 1), len(finest_first) if self._knows_all else 1}
        most = max(int(effort * _WORK / values.size), _LEAST_SETS)
        by_size = []
        for size in sorted(sizes):
            sets = islice(_sets_of(finest_first, size), most)
            lookups = ((known, self._look_up(_keys(by_column, known))) for known in sets)
            by_size.append([self._trial(known, lookup, values) for known, lookup in lookups if lookup])
        return by_size

    def _look_up(self, keys: Hashes) -> _Lookup | None:
        """Return what the attacker finds with these keys of the real rows and then of the corpus's, if they tell."""
        of_real, of_corpus = np.split(keys, [len(self._real)])
        distinct, firsts = np.unique(of_corpus, return_index=True)
        places = np.searchsorted(distinct, of_real).clip(max=len(distinct) - 1)
        is_found = distinct[places] == of_real
        if not is_found.any() or is_found[~self._member].mean() > _COMMONPLACE:
            return None
        # The next row differs in the finest known column alone. It comes after, or else before.
        goes_on = (distinct[1:] >> _CODE_BITS) == (distinct[:-1] >> _CODE_BITS)
        steps = np.where(np.append(goes_on, False), 1, np.where(np.append(False, goes_on), -1, 0))
        real = np.flatnonzero(is_found & (steps[places] != 0))
        places, rows = places[real], firsts + len(self._real)
        return _Lookup(real, same=rows[places], next=rows[places + steps[places]])

    def _trial(self, known: tuple[int, ...], lookup: _Lookup, values: np.ndarray) -> _Trial:
        truth, member = values[lookup.real], self._member[lookup.real]
        same_is_right, next_is_right = (np.abs(values[rows] - truth) <= _NEAR for rows in (lookup.same, lookup.next))
        gains, losses = same_is_right & ~next_is_right, next_is_right & ~same_is_right
        return _Trial(known, gains[member].sum(axis=0), losses[member].sum(axis=0), gains[~member].sum(axis=0))


def _numbers(names: Sequence[str], columns: Columns) -> list[int]:
    """Return the numbers of the named columns, or of all if none is named."""
    wanted = set(map(column_name, names))
    return [number for number, name in enumerate(columns.names) if not wanted or column_name(name) in wanted]


def _chance_of_equal(codes: Ints) -> float:
    """Return the chance that two rows have the same value."""
    return math.fsum((np.bincount(codes) / len(codes)) ** 2)


def _sets_of(columns: Sequence[int], size: int) -> Iterator[tuple[int, ...]]:
    """Yield the sets of this size, each in the columns' order. All sets of the first n columns come before the rest."""
    for last, column in enumerate(columns):
        for earlier in combinations(columns[:last], size - 1):
            yield (*earlier, column)


def _keys(codes: Hashes, known: Sequence[int]) -> Hashes:
    """Return each row's key: a hash of the other known columns, and in the low bits the code of the first."""
    first, *others = known
    hashes = np.zeros(codes.shape[1], np.uint64)
    for column in others:
        hashes = (hashes + codes[column]) * PLACE_STEP
    keys: Hashes = hashes << _CODE_BITS | codes[first]
    return keys
