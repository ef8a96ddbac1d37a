"""What was read, and whether it was everything."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from synthsieve.corpus import Corpus, ReadOptions, covers
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.content.tokenizer import RoundTrip
from synthsieve.corpus.content.unscanned import Unscanned
from synthsieve.corpus.coverage import not_scanned
from synthsieve.corpus.fields import generic

_NOT_BLANK = r"[^\s\x1c-\x1f\p{Cf}]"
_MAY_START_BLANK = ~np.isin(np.arange(256), [*range(0x21, 0x7F), *range(0xE4, 0xEF)])  # by the first byte
_MOST_FIELDS = 1000
_MOST_MESSAGES = 100


@dataclass
class Tally:
    """Plain JSON values. Adding tallies in any order gives the same result.

    metadata: the strings that are only ids, provenance or white space, which alone are not a corpus.
    cells: the values that count as a table's, though they may be no strings.
    options_met: the `--field` names that some string lay under. broken: how many files could not be read to the end.
    messages: [file, row, message] of the first unreadable records. files, files_with_text: numbers of files, repeated.
    unscanned: for each reason and field, [how many values were not scanned, the first file that has one].
    names: the top-level fields of the records that lack the `--id-field`.
    round_trips: for each field of token ids, [how many were tried, how many lost, the first file that has one].
    """

    strings: int = 0
    metadata: int = 0
    cells: int = 0
    text_bytes: int = 0
    ids: int = 0
    unreadable: int = 0
    broken: int = 0
    fields: list[str] = field(default_factory=list)
    options_met: list[str] = field(default_factory=list)
    files: list[int] = field(default_factory=list)
    files_with_text: list[int] = field(default_factory=list)
    messages: list[tuple[int, int, str]] = field(default_factory=list)
    seconds: dict[str, float] = field(default_factory=dict)
    unscanned: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    names: list[str] = field(default_factory=list)
    round_trips: dict[str, list[int]] = field(default_factory=dict)

    def add(self, other: "Tally") -> None:
        for name in ("strings", "metadata", "cells", "text_bytes", "ids", "unreadable", "broken"):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        self.files += other.files
        self.files_with_text += other.files_with_text
        for name in ("fields", "options_met", "names"):
            setattr(self, name, sorted({*getattr(self, name), *getattr(other, name)}))
        del self.fields[_MOST_FIELDS:], self.names[_MOST_FIELDS:]
        self.count_unscanned(other.all_unscanned())
        self.count_round_trips(other.all_round_trips())
        self.messages = sorted([*self.messages, *other.messages], key=tuple)[:_MOST_MESSAGES]
        seconds = Counter(self.seconds)
        seconds.update(other.seconds)
        self.seconds = dict(seconds)

    def count_unscanned(self, entries: Iterable[Unscanned]) -> None:
        for why, name, values, file in entries:
            counted, first_file = self.unscanned.setdefault(why, {}).get(name, (0, file))
            self.unscanned[why][name] = [counted + values, min(first_file, file)]
        for why, fields in self.unscanned.items():
            if len(fields) > _MOST_FIELDS:
                self.unscanned[why] = dict(sorted(fields.items())[:_MOST_FIELDS])

    def count_round_trips(self, trips: Iterable[RoundTrip]) -> None:
        for trip in trips:
            tried, lost, file = self.round_trips.get(trip.field, (0, 0, trip.file))
            self.round_trips[trip.field] = [tried + trip.tried, lost + trip.lost, min(file, trip.file)]
        if len(self.round_trips) > _MOST_FIELDS:
            self.round_trips = dict(sorted(self.round_trips.items())[:_MOST_FIELDS])

    def all_round_trips(self) -> list[RoundTrip]:
        return sorted(RoundTrip(name, *counts) for name, counts in self.round_trips.items())

    def all_unscanned(self) -> list[Unscanned]:
        reasons = self.unscanned.items()
        return sorted(Unscanned(why, name, *found) for why, fields in reasons for name, found in fields.items())


def field_names(batch: Batch) -> list[str]:
    return sorted(set(map(generic, batch.paths[1])))


def _without_content(batch: Batch) -> int:
    """Return how many strings are metadata or blank."""
    is_metadata = (batch.strings["role"] == "metadata").to_numpy()
    may_be_blank = ~is_metadata & _MAY_START_BLANK[batch.raw.data[batch.raw.offsets[:-1]]]
    doubtful = batch.strings["text"].filter(may_be_blank)
    return int(is_metadata.sum() + len(doubtful) - doubtful.str.contains(_NOT_BLANK).sum())


def tally_batch(batch: Batch, options: ReadOptions) -> Tally:
    met = batch.strings.vstack(batch.scalars) if options.reference else batch.strings
    paths = met["field"].unique().to_list() if options.fields else []
    tally = Tally(
        strings=len(batch.strings),
        metadata=0 if options.fields or options.reference else _without_content(batch),
        text_bytes=int(batch.raw.offsets[-1] - batch.raw.offsets[0]),
        ids=batch.records["id"].count(),
        unreadable=len(batch.unreadable),
        broken=sum(lost.row is None for lost in batch.unreadable),
        fields=field_names(batch),
        options_met=[name for name in options.fields if any(covers(name, path) for path in paths)],
        messages=[(lost.file, -1 if lost.row is None else lost.row, lost.message) for lost in batch.unreadable],
        names=batch.names,
    )
    tally.count_unscanned(batch.unscanned)
    tally.count_round_trips(batch.round_trips)
    if options.fields:
        tally.files = batch.records["file"].unique().to_list()
        tally.files_with_text = batch.records["file"].gather(met["record"]).unique().to_list()
    return tally


def problems(tally: Tally, corpus: Corpus, max_unreadable: int = 0) -> list[str]:
    """Return why what was read does not amount to the whole input; empty if it does."""
    return [entry.message for entry in not_scanned(tally, corpus, max_unreadable) if entry.blocks]
