"""Personal data in a column of texts: what the check reports and what masking removes."""

import re
import unicodedata
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from synthsieve.privacy.personal.candidates import Search
from synthsieve.privacy.personal.options import PiiOptions
from synthsieve.privacy.personal.rules import RULES
from synthsieve.privacy.personal.spans import NO_HITS, apart, pattern_hits
from synthsieve.privacy.personal.validate import canonical
from synthsieve.reading.disguises import Disguises, undisguised
from synthsieve.support.columns import ints, to_texts, values_of
from synthsieve.support.devices import Devices
from synthsieve_kernels.personal.stretches import FOREIGN, find_stretches, symbols

if TYPE_CHECKING:
    from synthsieve.privacy.personal.names import NameFinder

_MAY_HOLD_ESCAPES = re.compile(r"[\\%&<]")


class Finder:
    def __init__(self, options: PiiOptions, devices: Devices) -> None:
        self.options, self._devices = options, devices
        self._search = Search([rule for rule in RULES if rule.kind in options.kinds], options.regions)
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
        found = [*self._search.hits(find_stretches(disguises.stored), fields), *self._disguised(disguises, fields)]
        if not rules_only:
            found += [pattern_hits(texts, kind, pattern) for kind, pattern in self.options.patterns.items()]
        if not rules_only and self.names:
            found.append(self.names.find(texts).filter(pl.col("kind").is_in(self.options.kinds)))
        if not (found := [hits for hits in found if len(hits)]):
            return NO_HITS
        hits = apart(pl.concat(found) if len(found) > 1 else found[0], self.options.sought)
        return hits.filter(~self._are_allowed(hits, texts)) if self._allowed else hits

    def are_findings(self, hits: pl.DataFrame) -> pl.Series:
        """Return which hits hold their record in a scan. The others are only counted."""
        return ~hits["routine"] | hits["kind"].is_in(self.options.hold) if self.options.hold else ~hits["routine"]

    def _disguised(self, disguises: Disguises, fields: pl.Series) -> list[pl.DataFrame]:
        """Return the hits that only the other readings show, with their spans in the stored texts."""
        readings = disguises.readings
        if not len(readings.of_text):
            return []
        # A field's name is a cue only for what stands at the start of its text.
        fields = fields.gather(readings.of_text).scatter(np.flatnonzero(readings.firsts), "")
        found = [hits for hits in self._search.hits(find_stretches(readings.texts), fields) if len(hits)]
        if not found:
            return []
        hits = pl.concat(found)
        spans = disguises.stored_spans(*(ints(hits[name]) for name in ("text", "start", "end")))
        return [hits.with_columns(text=spans.text, start=spans.start, end=spans.end).filter(spans.disguised)]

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
