"""Personal data in a column of texts: what the check reports and what masking removes."""

import re
import unicodedata
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from synthsieve.privacy.personal.candidates import Search
from synthsieve.privacy.personal.labelled import NO_LABEL
from synthsieve.privacy.personal.options import LABELLED_KINDS, PiiOptions
from synthsieve.privacy.personal.rules import NO_LABELS, RULES
from synthsieve.privacy.personal.spans import NO_HITS, apart, pattern_hits, without_logins
from synthsieve.privacy.personal.validate import canonical
from synthsieve.reading.disguises import Disguises, undisguised
from synthsieve.support.columns import Flags, ints, to_texts, values_of
from synthsieve.support.devices import Devices
from synthsieve_kernels.disguises.readings import Readings
from synthsieve_kernels.personal.stretches import FOREIGN, symbols
from synthsieve_kernels.texts import PADDING, Texts

if TYPE_CHECKING:
    from synthsieve.privacy.personal.names import NameFinder

_MAY_HOLD_ESCAPES = re.compile(r"[\\%&<]")


class Finder:
    def __init__(self, options: PiiOptions, devices: Devices) -> None:
        self.options, self._devices = options, devices
        self._search = Search([rule for rule in RULES if rule.kind in options.kinds], NO_LABELS, options.regions)
        self._allowed = {(kind, self.canonical(kind, value)) for kind in options.sought for value in options.allow}

    @cached_property
    def names(self) -> "NameFinder | None":
        if (model := self.options.name_model) is None:
            return None
        from synthsieve.privacy.personal.names import NameFinder

        return NameFinder(model, self._devices)

    def find(
        self, texts: pl.Series, fields: pl.Series, disguises: Disguises | None = None, *, rules_only: bool = False
    ) -> pl.DataFrame:
        """HITS, in order and apart. Each text has a field; neither is null. `disguises` are the texts', if at hand.

        `rules_only` leaves out the user's patterns and the name model.
        """
        if texts.is_empty():
            return NO_HITS
        disguises = disguises or Disguises(to_texts(texts))
        found = self._by_rules(texts, disguises, fields)
        if not rules_only:
            found += [pattern_hits(texts, kind, pattern) for kind, pattern in self.options.patterns.items()]
        if not rules_only and self.names:
            found.append(self.names.find(texts).filter(pl.col("kind").is_in(self.options.kinds)))
        if not (found := [hits for hits in found if len(hits)]):
            return NO_HITS
        hits = apart(without_logins(pl.concat(found)), self.options.sought)
        return self.not_allowed(hits, texts)

    def not_allowed(self, hits: pl.DataFrame, texts: pl.Series) -> pl.DataFrame:
        """Return the hits whose values the policy does not list as public."""
        return hits.filter(~self._are_allowed(hits, texts)) if self._allowed else hits

    def are_findings(self, hits: pl.DataFrame) -> pl.Series:
        """Return which hits hold their record in a scan. The others are only counted."""
        return ~hits["routine"] | hits["kind"].is_in(self.options.hold) if self.options.hold else ~hits["routine"]

    def _by_rules(self, stored: pl.Series, disguises: Disguises, fields: pl.Series) -> list[pl.DataFrame]:
        """Return the hits in the stored texts, and those that only their other readings show.

        Both are searched at once, since most of a search's cost is the same for few texts as for many.
        """
        readings, named = disguises.readings, self._search.labels.of_fields(fields)
        if not len(readings.of_text):
            return list(self._search.hits(disguises.stored, named))
        # A field's name is a cue only for what stands at the start of its text.
        numbers = np.concatenate((named.numbers, named.numbers[readings.of_text] * (readings.firsts == 0)))
        found = [*self._search.hits(_joined(disguises.stored, readings.texts), named._replace(numbers=numbers))]
        hits = pl.concat(found) if found else NO_HITS
        in_stored = hits["text"].to_numpy() < len(fields)
        if in_stored.all():
            return [hits]
        if not len(read := hits.filter(_are_new(hits, in_stored, len(fields), readings))):
            return [hits.filter(in_stored)]
        spans = disguises.stored_spans(ints(read["text"]) - len(fields), ints(read["start"]), ints(read["end"]))
        read = read.with_columns(text=spans.text, start=spans.start, end=spans.end).filter(spans.disguised)
        return [hits.filter(in_stored), read.filter(~_are_pieced_together(read, stored))]

    def have_labels(self, fields: pl.Series) -> Flags:
        """Return which fields are named as a label is, so that even a short number in them may count."""
        named = self._search.labels.of_fields(fields)
        return np.asarray(named.labels[named.numbers] != NO_LABEL)

    def canonical(self, kind: str, value: str) -> str:
        """The same for every spelling of one value."""
        if _MAY_HOLD_ESCAPES.search(value):
            value = undisguised(value)
        if not value.isascii():
            table = symbols()
            folded = (int(table[min(ord(char), len(table) - 1)]) for char in value)
            chars = (char if to == FOREIGN else chr(to) for char, to in zip(value, folded, strict=True) if to)
            value = unicodedata.normalize("NFC", "".join(chars))
        return canonical(kind, value, self.options.regions)

    def _are_allowed(self, hits: pl.DataFrame, texts: pl.Series) -> pl.Series:
        pairs = list(zip(hits["kind"].to_list(), values_of(hits, texts), strict=True))
        allowed = {pair for pair in set(pairs) if (pair[0], self.canonical(*pair)) in self._allowed}
        return pl.Series([pair in allowed for pair in pairs], dtype=pl.Boolean)


def _are_new(hits: pl.DataFrame, in_stored: Flags, stored_texts: int, readings: Readings) -> Flags:
    """Return which hits are in readings, at a span where the stored text has none."""
    text, start, end = (ints(hits[name]) for name in ("text", "start", "end"))
    reading = np.where(in_stored, 0, text - stored_texts)
    shift = np.where(in_stored, 0, readings.firsts[reading])
    spans = np.stack((np.where(in_stored, text, readings.of_text[reading]), start + shift, end + shift), axis=1)
    _, span = np.unique(spans, axis=0, return_inverse=True)
    return np.asarray(np.bincount(span, weights=in_stored)[span] == 0)


def _are_pieced_together(hits: pl.DataFrame, texts: pl.Series) -> pl.Series:
    """Return which hits a reading made of separate things, such as the items of a list or the terms of a sum.

    A value that proves itself may be disguised so. For the others it is nearly always code.
    """
    values, kinds = pl.Series(values_of(hits, texts), dtype=pl.String), hits["kind"]
    is_a_list = values.str.contains_any(['",', "',", "\\0"]) & kinds.is_in([*LABELLED_KINDS, "password", "phone"])
    return is_a_list | (values.str.contains(" ", literal=True) & (kinds == "password"))


def _joined(first: Texts, second: Texts) -> Texts:
    end, start = first.offsets[-1], second.offsets[0]
    data = np.concatenate((first.data[:end], second.data[start : second.offsets[-1] + PADDING]))
    return Texts(data, np.concatenate((first.offsets, second.offsets[1:] + (end - start))))
