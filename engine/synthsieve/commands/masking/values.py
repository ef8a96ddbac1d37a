"""Masking columns of strings and of numbers, whatever format they came from."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import groupby
from operator import itemgetter

import polars as pl

from synthsieve.commands.masking.columns import ColumnRules
from synthsieve.commands.masking.known import CELLS, KNOWN, KnownValues
from synthsieve.commands.masking.mentions import Mentions
from synthsieve.commands.masking.stand_ins import StandIns
from synthsieve.commands.masking.whole_columns import ColumnCounts, cells_of
from synthsieve.corpus.chunks import Chunk
from synthsieve.corpus.content.embedded import unescaped
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.privacy.personal.finder import Finder
from synthsieve.privacy.personal.options import LABELLED_KINDS
from synthsieve.privacy.personal.spans import NO_HITS, apart
from synthsieve.support.columns import values_of

_FILLER = "\xad"  # stands for the start of a decoded escape
_HOLDS_JSON = re.compile(r"""^\s*[\[{]|"\s*:""")
_OPENS_VALUE = re.compile(r"""(?:["'][\s\xad]*:|[\[,])[\s\xad]*$""")
_CLOSES_VALUE = re.compile(r"(\.0+)?[\s\xad]*[,\]}]")
_NUMBER = re.compile(r"\d+(?:\.\d+)?")
_LOOK_BACK = 64
# A stand-in is a cue word, and may free a number that ran into the value. A scan of the output would find those.
_MORE_ROUNDS, _NUMBER_LEFT = 2, r"(?:\d[^\p{L}\d]{0,3}){7}|(?:\d\.\d*){3}"


class ValueMasker:
    """For one thread. `found` counts what it has masked, by kind, and `counts` how much of each field that was.

    known: finds the values of the people in a reference, if there is one.
    hidden: the kind of each field to hide whole, besides those that a chunk shows to be such.
    `left` has the fields of which some cell may have stayed.
    """

    def __init__(
        self,
        finder: Finder,
        stand_ins: StandIns,
        rules: ColumnRules,
        known: KnownValues | None,
        hidden: Mapping[str, str],
    ) -> None:
        self.finder, self._stand_ins, self._rules, self._known = finder, stand_ins, rules, known
        self.found: Counter[str] = Counter()
        self.counts, self._hidden = ColumnCounts(), hidden
        self.left: set[str] = set()
        self.end_chunk()

    def end_chunk(self) -> None:
        """Forget what was known of the last chunk's records."""
        self.mentions = Mentions()
        self._known_cells = CELLS.to_frame()

    def next_chunk(self, file: DataFile, chunk: Chunk) -> None:
        """Get ready for the values of this chunk, whose records are numbered from 0."""
        self.end_chunk()
        if self._known:
            cells = self._known.in_cells(file, chunk, self.finder)
            self._known_cells = cells.filter(self._as_labels(cells["field"]) == cells["field"])

    def find(self, texts: pl.Series, fields: pl.Series) -> pl.DataFrame:
        """Return the HITS of the rules and of the known values."""
        return self._with_known(self.finder.find(texts, fields), texts, fields)

    def known_records(self, path: str) -> pl.Series:
        """Return the records of the chunk that have a known value in this field, at any list position."""
        cells = self._known_cells
        return cells["record"].filter(cells["field"].str.replace_all(r"\[[0-9]+\]", "") == path)

    def known_numbers(self, scalars: pl.DataFrame) -> pl.DataFrame:
        """Return the rows of `record`, `field` and `text` that are known values, which count as masked."""
        known = self._known_cells.select(pl.col("record").cast(scalars["record"].dtype), "field", text="cell")
        rows = scalars.join(known, on=known.columns, how="semi")
        self.found.update([KNOWN] * len(rows))
        return rows

    def texts(
        self, stored: pl.Series, fields: pl.Series, owners: pl.DataFrame, originals: list[str] | None = None
    ) -> dict[int, str]:
        """Return the new text of each row that holds personal data. `originals` are those that Polars could not hold.

        The names are remembered for the records that `owners` gives, so that `further_mentions` can follow.
        """
        decoded = unescaped(stored)
        hits = self._hits(decoded, fields, self._in_known_cells(decoded, owners))
        self.mentions.remember(hits, decoded, owners)
        new = latest = self._replaced(hits, stored, decoded, originals)
        for _ in range(0 if originals else _MORE_ROUNDS):
            if not latest:
                break
            texts = pl.Series([*latest.values()], dtype=pl.String)
            left = texts.str.contains(_NUMBER_LEFT).arg_true()
            rows, decoded = pl.Series([*latest])[left], unescaped(texts[left])
            hits = self.finder.find(decoded, self._as_labels(fields[rows]), rules_only=True)
            latest = {rows[at]: text for at, text in self._replaced(hits, texts[left], decoded).items()}
            new |= latest
        return new

    def further_mentions(
        self, stored: pl.Series, owners: pl.DataFrame, originals: list[str] | None = None
    ) -> dict[int, str]:
        """Return the new text of each row that repeats a name of its record."""
        decoded = unescaped(stored)
        return self._replaced(self.mentions.find(decoded, owners), stored, decoded, originals)

    def key_texts(self, names: pl.Series, parents: pl.Series) -> dict[int, str]:
        """Return the new text of each key that holds personal data. `min_length` under `password` is none."""
        decoded = unescaped(names)
        hits = self.find(decoded, parents)
        by_label = hits["routine"] & hits["kind"].is_in([*LABELLED_KINDS, "password"])
        return self._replaced(hits.filter(~by_label), names, decoded)

    def _hits(self, texts: pl.Series, fields: pl.Series, more: pl.DataFrame = NO_HITS) -> pl.DataFrame:
        fields = self._as_labels(fields)
        hits = self._with_known(pl.concat((self.finder.find(texts, fields), more)), texts, fields)
        counts = ColumnCounts.of(hits, texts, fields, self.finder)
        columns = {**counts.hidden(), **self._hidden}
        self.counts.add(counts)
        self.left |= counts.partly_left() - {*columns}
        if columns:
            cells = self.finder.not_allowed(cells_of(columns, texts, fields), texts)
            hits = apart(pl.concat((hits, cells)), self._kinds)
        return hits

    def _in_known_cells(self, texts: pl.Series, owners: pl.DataFrame) -> pl.DataFrame:
        if self._known_cells.is_empty():
            return NO_HITS
        hits = owners.with_columns(cell=texts.gather(owners["text"])).join(self._known_cells, on=("record", "cell"))
        return hits.with_columns(valid=False, routine=False).select(NO_HITS.columns)

    def _with_known(self, hits: pl.DataFrame, texts: pl.Series, fields: pl.Series) -> pl.DataFrame:
        if self._known is None or texts.is_empty():
            return hits
        return apart(pl.concat((hits, self._known.find(texts, fields, self.finder))), self._kinds)

    @property
    def _kinds(self) -> tuple[str, ...]:
        return (*self.finder.options.sought, KNOWN)

    def _as_labels(self, fields: pl.Series) -> pl.Series:
        """Return the fields, less the names of those that are bucketed: a year of birth is meant to stay."""
        bucketed = (
            [field for field in fields.unique() if self._rules.buckets_all_of(field)] if self._rules.names else []
        )
        return fields.replace(dict.fromkeys(bucketed, "")) if bucketed else fields

    def _replaced(
        self, hits: pl.DataFrame, stored: pl.Series, decoded: pl.Series, originals: list[str] | None = None
    ) -> dict[int, str]:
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
            closed = _NUMBER.fullmatch(value) and _CLOSES_VALUE.match(decoded, end)
            if closed and _OPENS_VALUE.search(decoded, max(0, start - _LOOK_BACK), start):
                in_json = bool(_HOLDS_JSON.search(decoded)) if in_json is None else in_json
                if in_json:  # a number, where text would need quotes
                    new, end = json_number(self._stand_ins.number(kind, value)), end + len(closed[1] or "")
            pieces += stored[done:start], new
            done = end
        return "".join((*pieces, stored[done:]))

    def numbers(self, spelt: pl.Series, fields: pl.Series) -> dict[int, int | None]:
        """The number, or None, to put in each row that holds personal data."""
        hits = self._hits(spelt, fields).unique("text", keep="first", maintain_order=True)
        self.found.update(kinds := hits["kind"].to_list())
        return dict(zip(hits["text"], map(self._stand_ins.number, kinds, values_of(hits, spelt)), strict=True))

    def may_hold_dates(self, fields: pl.Series) -> bool:
        """Return whether a date in any of these fields could be personal data."""
        return bool(self.finder.have_labels(fields).any())

    def keys(self, names: list[str], parent: str) -> list[str]:
        """The members of one object, or the columns of a table, which stay distinct."""
        new = self.key_texts(pl.Series(names, dtype=pl.String), pl.repeat(parent, len(names), eager=True))
        used = Counter(names)
        return [distinct(new[at], used) if at in new else name for at, name in enumerate(names)]


def json_number(number: int | None) -> str:
    return "null" if number is None else str(number)


def distinct(name: str, used: Counter[str]) -> str:
    """Two keys that were masked alike would hide one another: the second becomes `[EMAIL]#2`."""
    used[name] += 1
    return name if used[name] == 1 else f"{name}#{used[name]}"
