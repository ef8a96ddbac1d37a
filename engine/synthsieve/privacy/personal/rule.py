"""What a rule is, and what it gets to judge."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from synthsieve.privacy.personal.banks import Test, equals
from synthsieve.support.columns import Flags
from synthsieve_kernels.texts import Ints, Texts


@dataclass(frozen=True)
class Candidates:
    """Those of one rule. `found[test]` tells which pass a test. digits: those of each value, without an extension."""

    passed: Mapping[Test, Flags]
    values: Texts
    digits: Texts
    starts: Ints
    regions: tuple[str, ...]

    def __getitem__(self, test: Test) -> Flags:
        return self.passed[test]

    @property
    def digit_count(self) -> Ints:
        return np.diff(self.digits.offsets)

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
    routine: a model invents such values all the time, so the hit holds no record unless the policy asks.
    """

    valid: Flags
    cued: Flags | bool = False
    length: Ints | int = 0
    routine: Flags | bool = False


class Rule(NamedTuple):
    """Its patterns see the folded stretches of one `sort`.

    judge: it must use the same tests whatever the candidates, as they are run ahead for all rules together.
    shapes: what may count with no cue. loose: what is tried only in a stretch that holds a cue word.
    """

    kind: str
    sort: int
    judge: Callable[[Candidates], Verdict]
    shapes: tuple[str, ...]
    loose: str | None = None


TIMESTAMP = equals(r"1[2-9]\d{8}(?:\d{3}){0,3}|20[0-3]\d(?:0[1-9]|1[0-2])[0-3]\d(?:[0-2]\d[0-5]\d(?:[0-5]\d)?)?")
BARE = equals(r"\+?\d+")
