"""What a rule is, and what it gets to judge."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from synthsieve.privacy.personal.banks import Test, equals
from synthsieve.privacy.personal.spans import Form
from synthsieve.support.columns import Flags, to_column, to_texts
from synthsieve_kernels.personal.labels import ANYTHING
from synthsieve_kernels.personal.stretches import LABELLED
from synthsieve_kernels.texts import Ints, Texts

CELL = "\x02"  # stands between a field's name, as a label, and the field's text


class Spans(NamedTuple):
    """Where candidates lie. `start` and `end` are positions in the stretches' data, and `label` is -1 without one."""

    rule: Ints
    stretch: Ints
    start: Ints
    end: Ints
    label: Ints


@dataclass(frozen=True)
class Candidates:
    """Those of one rule. `found[test]` tells which pass a test.

    digits: those of each value, without an extension.
    in_cells: which values open their text, so that their label is a field's name.
    labels: for each value, which of the `phrases` it stands beside, if the rule has labels.
    """

    passed: Mapping[Test, Flags]
    values: Texts
    digits: Texts
    starts: Ints
    in_cells: Flags
    labels: Ints
    phrases: Sequence[str]
    regions: tuple[str, ...]

    def __getitem__(self, test: Test) -> Flags:
        return self.passed[test]

    @property
    def digit_count(self) -> Ints:
        return np.diff(self.digits.offsets)

    @property
    def column(self) -> pl.Series:
        return to_column(self.values)

    def beside(self, phrases: Collection[str]) -> Flags:
        """Return which values stand beside one of these labels."""
        used, label = np.unique(self.labels, return_inverse=True)
        return np.array([self.phrases[number] in phrases for number in used], bool)[label]

    def with_labels(self) -> "Candidates":
        """Return the candidates with each value's label and CELL before it."""
        return replace(self, values=to_texts(pl.Series(self.phrases).gather(self.labels) + CELL + self.column))

    def ask(self, where: Flags, validator: Callable[[str], Any]) -> Ints:
        """What a library says of each chosen value, as a number; 0 for the others. It sees each value once."""
        data, offsets, chosen = *self.values, np.flatnonzero(where)
        spans = zip(offsets[chosen].tolist(), offsets[chosen + 1].tolist(), strict=True)
        values = [data.data[start:end].tobytes() for start, end in spans]
        said = {value: validator(value.decode()) for value in set(values)}
        answers = np.zeros(len(where), np.int64)
        answers[chosen] = [said[value] for value in values]
        return answers


class Verdict(NamedTuple):
    """valid: the value proves itself. cued: the words beside it vouch for it. Either makes a hit.

    length: where it is not 0, only so many bytes of the value count.
    skipped: so many bytes at its start do not count.
    routine: a model invents such values all the time, so the hit holds no record unless the policy asks.
    """

    valid: Flags | bool = False
    cued: Flags | bool = False
    length: Ints | int = 0
    routine: Flags | bool = False
    skipped: Ints | int = 0


class Labelled(NamedTuple):
    """Labels in lower case, and the forms of a value beside one. The first form that fits is taken.

    needs: what `find_labels` must see near a label.
    value_first: the value stands before the label, so that a form's tail reaches it. Otherwise the lead starts there.
    """

    labels: Collection[str]
    forms: tuple[Form, ...]
    needs: int = ANYTHING
    value_first: bool = False


class Loose(NamedTuple):
    """A pattern that is tried only in a stretch whose words pass the `cue`."""

    pattern: str
    cue: Test


class Rule(NamedTuple):
    """Its patterns see the folded stretches of one `sort`.

    judge: it must use the same tests whatever the candidates, as they are run ahead for all rules together.
    shapes: what may count with no cue.
    """

    kind: str
    sort: int
    judge: Callable[[Candidates], Verdict]
    shapes: tuple[str | tuple[Form, ...], ...] = ()
    loose: Loose | None = None
    labelled: Labelled | None = None


def always_routine(_: Candidates) -> Verdict:
    """The judge of a rule whose label and form say all."""
    return Verdict(cued=True, routine=True)


def labelled_rule(kind: str, judge: Callable[[Candidates], Verdict], labelled: Labelled) -> Rule:
    return Rule(kind, LABELLED, judge, labelled=labelled)


def phrases(*lists: str) -> tuple[str, ...]:
    """Return every phrase that takes one item from each of the lists, whose items are separated by commas."""
    return tuple(" ".join(filter(None, words)) for words in product(*(items.split(", ") for items in lists)))


TIMESTAMP = equals(r"1[2-9]\d{8}(?:\d{3}){0,3}|20[0-3]\d(?:0[1-9]|1[0-2])[0-3]\d(?:[0-2]\d[0-5]\d(?:[0-5]\d)?)?")
BARE = equals(r"\+?\d+")
