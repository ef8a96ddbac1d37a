"""Many small tests of a string in one regular expression.

A call to Polars costs more than matching a batch's few candidates, and compiling an expression more again; a thread
keeps only its last 32. So the tests that read a string from the same end share one expression and one call, and a
tag joined to the string picks the test.
"""

from functools import cached_property
from typing import NamedTuple

import polars as pl

from synthsieve_kernels.texts import Texts, pack, unpack

_FIRST_TAG = 0x30


def plain(pattern: str) -> str:
    """With ASCII's digits and word boundaries: they are the fast ones, and Chinese puts no space around a number."""
    return pattern.replace(r"\d", "[0-9]").replace(r"\b", r"(?-u:\b)")


class Bank:
    """Tests are added while modules are imported, before any is used."""

    def __init__(self, from_end: bool) -> None:
        self.from_end = from_end
        self._patterns: list[str] = []

    def add(self, pattern: str, column: str) -> "Test":
        self._patterns.append(pattern)
        return Test(self, len(self._patterns) - 1, column)

    @cached_property
    def tags(self) -> Texts:
        """Folded text holds no control characters but line ends, so U+0001 can only be a tag's."""
        letters = [chr(_FIRST_TAG + number) for number in range(len(self._patterns))]
        return pack(f"\x01{letter}" if self.from_end else f"{letter}\x01" for letter in letters)

    @cached_property
    def _joined(self) -> str:
        tests = [(f"\\x{_FIRST_TAG + number:02x}", plain(pattern)) for number, pattern in enumerate(self._patterns)]
        if self.from_end:
            return "(?:" + "|".join(rf"(?:{pattern})\x01{tag}" for tag, pattern in tests) + ")$"
        return "^(?:" + "|".join(rf"{tag}\x01(?:{pattern})" for tag, pattern in tests) + ")"

    def passes(self, tagged: pl.Expr) -> pl.Expr:
        """Return whether each text passes the test whose tag it has at the end that is read first."""
        return tagged.str.contains(self._joined)


class Test(NamedTuple):
    bank: Bank
    number: int
    column: str

    def on(self, text: pl.Expr) -> pl.Expr:
        tag = pl.lit(unpack(self.bank.tags)[self.number])
        return self.bank.passes(text + tag if self.bank.from_end else tag + text)


BANKS = _STARTS, _ENDS = Bank(from_end=False), Bank(from_end=True)


def before(pattern: str) -> Test:
    """The words before a candidate end so."""
    return _ENDS.add(pattern, "before")


def after(pattern: str) -> Test:
    return _STARTS.add(pattern, "after")


def equals(pattern: str, column: str = "value") -> Test:
    return _STARTS.add(f"(?:{pattern})$", column)


def holds(pattern: str) -> Test:
    return _STARTS.add(f"(?s:.*?)(?:{pattern})", "value")
