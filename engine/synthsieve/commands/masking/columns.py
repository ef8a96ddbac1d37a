"""Columns to drop, and columns whose values are made coarser. A bucket is written as its lowest value."""

import re
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal, DecimalException
from typing import TypeAlias

from synthsieve.corpus.fields import folded
from synthsieve.errors import SieveError, UsageError
from synthsieve.support.values import several

Buckets: TypeAlias = Mapping[str, str | float | Sequence[float]] | Sequence[str]

_DATE = re.compile(r"(\d{4})([-/])(\d\d)\2\d\d(?:[T ].*)?")
_NUMBER = re.compile(r"[-+]?(?:\d{1,40}\.?\d{0,400}|\.\d{1,400})(?:[eE][-+]?\d{1,3})?")
_MISSING = ("", "nan", "na", "n/a", "null", "none")


@dataclass(frozen=True)
class Bucket:
    """One of: a width, rising edges, a `unit` of the calendar, or how many leading characters are `kept`."""

    column: str
    numbers: tuple[Decimal, ...] = ()
    unit: str | None = None
    kept: int = 0

    def of(self, value: str, is_number: bool) -> str:
        if (text := value.strip()).lower() in _MISSING:
            return value
        if self.kept:
            if is_number and not re.fullmatch(r"\d+(\.0+)?", text):
                raise self.unfit("text or a whole number")
            return text[: self.kept] + re.sub(
                r"\d" if is_number else r"\w", "0" if is_number else "*", text[self.kept :]
            )
        if self.unit:
            if not (date := _DATE.fullmatch(text)):
                raise self.unfit("a date such as 2024-03-31")
            return date[2].join((date[1], date[3] if self.unit == "month" else "01", "01"))
        if not _NUMBER.fullmatch(text):
            raise self.unfit("a plain number")
        number, (first, *others) = Decimal(text), self.numbers
        if others and number < first:
            raise self.unfit(f"at least {first}, the lowest edge")
        if others:
            return f"{self.numbers[bisect_right(self.numbers, number) - 1]:f}"
        return f"{((number / first).to_integral_value('ROUND_FLOOR') * first).normalize() + 0:f}"

    def unfit(self, wanted: str) -> SieveError:
        return SieveError(f"a value of {self.column} is not {wanted}; mend it, change --bucket or use --drop")


class ColumnRules:
    """Names are dotted paths, in any letter case and without list positions. `met` has those that were seen."""

    def __init__(self, drop: str | Sequence[str], buckets: Buckets) -> None:
        pairs = buckets.items() if isinstance(buckets, Mapping) else (_pair(text) for text in several(buckets))
        self._buckets = {_plain(name): _bucket(name, form) for name, form in pairs}
        self._dropped = {_plain(name) for name in several(drop)}
        self.names = {*self._dropped, *self._buckets}
        self.met: set[str] = set()

    def drops(self, path: str) -> bool:
        if dropped := folded(path) in self._dropped:
            self.met |= {name for name in self.names if f"{name}.".startswith(f"{folded(path)}.")}
        return dropped

    def drops_all_of(self, field: str) -> bool:
        """Return whether a field, with or without its list positions, is dropped or lies under one that is."""
        return any(f"{_plain(field)}.".startswith(f"{name}.") for name in self._dropped)

    def buckets_all_of(self, field: str) -> bool:
        """Return whether a field, with or without its list positions, is bucketed or lies under one that is."""
        return any(f"{_plain(field)}.".startswith(f"{name}.") for name in self._buckets)

    def bucket(self, path: str) -> Bucket | None:
        if bucket := self._buckets.get(folded(path)):
            self.met.add(folded(path))
        return bucket

    def reach_into(self, path: str) -> bool:
        return any(name.startswith(f"{folded(path)}.") for name in self.names)

    def refuse_unmet(self) -> None:
        """A misspelt name would leave the real column as it was."""
        if unmet := sorted(self.names - self.met):
            raise SieveError(f"no record has the column {', '.join(unmet)}; check the name in --drop or --bucket")


def _plain(name: str) -> str:
    return folded(re.sub(r"\[\*?\]", "", name))


def _pair(text: str) -> tuple[str, str]:
    name, _, form = text.rpartition("=")
    return name, form


def _bucket(name: str, form: str | float | Sequence[float]) -> Bucket:
    text = ",".join(map(str, form)) if isinstance(form, list | tuple) else str(form).strip().lower()
    if name and text in ("year", "month"):
        return Bucket(name, unit=text)
    if name and (prefix := re.fullmatch(r"prefix:([1-9]\d?)", text)):
        return Bucket(name, kept=int(prefix[1]))
    try:
        numbers = tuple(map(Decimal, text.split(",")))
        rising = list(numbers) == sorted(set(numbers)) if len(numbers) > 1 else numbers[0] > 0
        if name and rising and all(map(_NUMBER.fullmatch, map(str, numbers))):
            return Bucket(name, numbers)
    except DecimalException:
        pass
    raise UsageError(
        f"--bucket {name or text}: write NAME=WIDTH, NAME=EDGE,EDGE (rising), NAME=year, NAME=month or NAME=prefix:N"
    )
