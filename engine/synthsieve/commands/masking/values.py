"""Masking columns of strings and of numbers, whatever format they came from."""

import re
from collections import Counter
from collections.abc import Iterable
from itertools import groupby
from operator import itemgetter

import polars as pl

from synthsieve.commands.masking.stand_ins import StandIns
from synthsieve.corpus.content.embedded import unescaped
from synthsieve.privacy.personal.finder import Finder
from synthsieve.support.columns import values_of

_FILLER = "\xad"  # stands for the start of a decoded escape
_HOLDS_JSON = re.compile(r"""^\s*[\[{]|"\s*:""")
_OPENS_VALUE = re.compile(r"""(?:["'][\s\xad]*:|[\[,])[\s\xad]*$""")
_CLOSES_VALUE = re.compile(r"(\.0+)?[\s\xad]*[,\]}]")
_LOOK_BACK = 64
# A stand-in is a cue word, and may free a number that ran into the value. A scan of the output would find those.
_MORE_ROUNDS, _NUMBER_LEFT = 2, r"(?:\d[^\p{L}\d]{0,3}){7}|(?:\d\.\d*){3}"


class ValueMasker:
    """For one thread. `found` counts what it has masked, by kind."""

    def __init__(self, finder: Finder, stand_ins: StandIns) -> None:
        self.finder, self._stand_ins = finder, stand_ins
        self.found: Counter[str] = Counter()

    def texts(self, stored: pl.Series, fields: pl.Series, originals: list[str] | None = None) -> dict[int, str]:
        """The new text of each row that holds personal data. `originals` are those that Polars could not hold."""
        new = latest = self._once(stored, fields, originals)
        for _ in range(0 if originals else _MORE_ROUNDS):
            if not latest:
                break
            texts = pl.Series([*latest.values()], dtype=pl.String)
            left = texts.str.contains(_NUMBER_LEFT).arg_true()
            rows = pl.Series([*latest])[left]
            latest = {rows[at]: text for at, text in self._once(texts[left], fields[rows], rules_only=True).items()}
            new |= latest
        return new

    def _once(
        self, stored: pl.Series, fields: pl.Series, originals: list[str] | None = None, rules_only: bool = False
    ) -> dict[int, str]:
        decoded = unescaped(stored)
        hits = self.finder.find(decoded, fields, rules_only=rules_only)
        if hits.is_empty():
            return {}
        self.found.update(hits["kind"].to_list())
        rows = hits["text"].unique(maintain_order=True)
        texts = [originals[row] for row in rows] if originals else stored.gather(rows).to_list()
        groups = groupby(hits.select("text", "start", "end", "kind").iter_rows(), itemgetter(0))
        return {
            row: self._spliced(text, read, spans)
            for text, read, (row, spans) in zip(texts, decoded.gather(rows).to_list(), groups, strict=True)
        }

    def _spliced(self, stored: str, decoded: str, spans: Iterable[tuple[int, int, int, str]]) -> str:
        pieces: list[str] = []
        done, in_json = 0, None
        for _, start, end, kind in spans:
            value = decoded[start:end]
            new = self._stand_ins.text(kind, value)
            while start > done and decoded[start - 1] == _FILLER != stored[start - 1]:
                start -= 1
            closed = value.isdigit() and _CLOSES_VALUE.match(decoded, end)
            if closed and _OPENS_VALUE.search(decoded, max(0, start - _LOOK_BACK), start):
                in_json = bool(_HOLDS_JSON.search(decoded)) if in_json is None else in_json
                if in_json:  # a number, where text would need quotes
                    new, end = json_number(self._stand_ins.number(kind, value)), end + len(closed[1] or "")
            pieces += stored[done:start], new
            done = end
        return "".join((*pieces, stored[done:]))

    def numbers(self, spelt: pl.Series, fields: pl.Series) -> dict[int, int | None]:
        """The number, or None, to put in each row that holds personal data."""
        hits = self.finder.find(spelt, fields).unique("text", keep="first", maintain_order=True)
        self.found.update(kinds := hits["kind"].to_list())
        return dict(zip(hits["text"], map(self._stand_ins.number, kinds, values_of(hits, spelt)), strict=True))

    def keys(self, names: list[str], parent: str) -> list[str]:
        """The members of one object, or the columns of a table, which stay distinct."""
        new = self.texts(pl.Series(names, dtype=pl.String), pl.repeat(parent, len(names), eager=True))
        used = Counter(names)
        return [distinct(new[at], used) if at in new else name for at, name in enumerate(names)]


def json_number(number: int | None) -> str:
    return "null" if number is None else str(number)


def distinct(name: str, used: Counter[str]) -> str:
    """Two keys that were masked alike would hide one another: the second becomes `[EMAIL]#2`."""
    used[name] += 1
    return name if used[name] == 1 else f"{name}#{used[name]}"
