"""Searching a batch for the values of the index's books. `alone.py` and `together.py` make findings of the result.

The strings and numbers of each record are laid end to end, so values are near each other across its fields and turns.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.verbatim.positions import side_of
from synthsieve.corpus.batch import Batch
from synthsieve.index.cells import spelt_scalars
from synthsieve.index.values.atoms import STRETCH, cut, separated
from synthsieve.index.values.shelf import Shelf, ValueBook
from synthsieve.reading.folding import fold, folding
from synthsieve.support.columns import to_texts
from synthsieve_kernels.copies.landmarks import original_spans
from synthsieve_kernels.records.anchors import HIT, Hit, find_anchors
from synthsieve_kernels.records.atoms import Atom
from synthsieve_kernels.records.book import Floats
from synthsieve_kernels.records.links import REACH, RUN, Run, link_rows, new_room
from synthsieve_kernels.texts import PADDING, Ints, Texts

COMPANY = -4.0  # the surplus from which another value makes an ordinary name worth a look

_MARGIN = REACH + 256  # bytes around a stretch of a long record; atoms that its ends cut in two are out of reach


class Line:
    """A batch's folded strings and scalars, record by record, with a line feed after each. These are its *entries*."""

    def __init__(self, batch: Batch, *, scalars: bool) -> None:
        self.batch, self.entries, texts = batch, batch.strings, batch.folded
        if scalars and len(batch.scalars):
            spelt = spelt_scalars(batch)
            self.entries, texts = pl.concat((batch.strings, spelt)), _joined(texts, fold(to_texts(spelt["text"])))
        records = self.entries["record"].to_numpy()
        self.order = np.argsort(records, kind="stable")
        self.data, self.offsets = separated(texts, self.order)
        self.record_starts = self.offsets[
            np.flatnonzero(np.diff(records[self.order].astype(np.int64), prepend=-1, append=-2))
        ]

    def place_of(self, positions: Ints) -> Ints:
        """Return the place in the line of the entry that holds each position."""
        return np.searchsorted(self.offsets, positions, "right") - 1

    def in_batch(self, starts: Ints, ends: Ints) -> tuple[Ints, Ints, Ints]:
        """Return each span's entry, and its start and end in `batch.folded` if that is a string.

        A span ends with its entry at the latest.
        """
        places = self.place_of(starts)
        entries = self.order[places]
        shift = self.batch.folded.offsets[entries.clip(max=len(self.batch.strings))] - self.offsets[places]
        return entries, starts + shift, np.minimum(ends, self.offsets[places + 1] - 1) + shift

    def located(self, starts: Ints, ends: Ints) -> pl.DataFrame:
        """Return `record`, `field` and `role` of each span and, within a string, its `string`, `start` and `end`."""
        entries, starts, ends = self.in_batch(starts, ends)
        in_string = entries < len(self.batch.strings)
        spans = np.zeros((2, len(entries)), np.int64)
        if in_string.any():
            side = side_of(self.batch, entries[in_string])
            spans[:, in_string] = original_spans(side, folding(), starts[in_string], ends[in_string])
        within = pl.DataFrame({"string": entries, "start": spans[0], "end": spans[1]})
        within = within.select(pl.when(pl.Series(in_string)).then(pl.all()))
        return self.entries.select("record", "field", "role")[entries].hstack(within)


class Found(NamedTuple):
    """What one book has in a line: the anchors that have a grade or company, and the runs of their best rows."""

    book: ValueBook
    firsts: Atom[Ints]  # each anchor's first atom
    lasts: Atom[Ints]
    entries: Ints  # of `book.anchors`: the first with its key, which has the highest claim to a grade
    surpluses: Floats
    runs: Run[Ints]  # `hit` counts these anchors


def search(line: Line, shelf: Shelf) -> list[Found]:
    """Return what the line has of each book that it has anything of."""
    parts: list[list[tuple[Ints, Ints, Ints, Floats, Ints]]] = [[] for _ in shelf.books]
    for low, start, stop, high in _stretches(line):
        atoms = cut(line.data, low, high, shelf.words)
        for book, found in zip(shelf.books, parts, strict=True):
            hits = find_anchors(line.data, atoms, book.anchors).reshape(-1, HIT)
            at = Atom(*atoms.T).start[Hit(*hits.T).last]
            if len(hits := hits[(start <= at) & (at < stop)]):
                found.append(_weighed(atoms, hits, line, book, sum(len(part[0]) for part in found)))
    together = (
        (book, map(np.concatenate, zip(*found, strict=True)))
        for book, found in zip(shelf.books, parts, strict=True)
        if found
    )
    return [
        Found(book, Atom(*firsts.T), Atom(*lasts.T), entries, surpluses, Run(*runs.T))
        for book, (firsts, lasts, entries, surpluses, runs) in together
        if len(entries)
    ]


def _weighed(
    atoms: Ints, hits: Ints, line: Line, book: ValueBook, before: int
) -> tuple[Ints, Ints, Ints, Floats, Ints]:
    """Return the arrays of a `Found` for one stretch. `before` anchors were kept in the earlier ones."""
    room = new_room(len(atoms), len(book.columns))
    surpluses, runs = link_rows(atoms, hits, line.record_starts, book.book, book.anchors, room, COMPANY)
    hit, run = Hit(*hits.T), Run(*runs.reshape(-1, RUN).T)
    kept = (book.anchors.grades[hit.low] > 0) | (surpluses >= COMPANY)
    numbers = before + np.cumsum(kept) - 1
    renumbered = np.column_stack(run._replace(hit=numbers[run.hit]))
    return atoms[hit.first[kept]], atoms[hit.last[kept]], hit.low[kept], surpluses[kept], renumbered


def _stretches(line: Line) -> Iterator[tuple[int, int, int, int]]:
    """Yield the start of what is cut, the start and end of what is searched, and the end of what is cut."""
    starts, end = line.record_starts, int(line.offsets[-1])
    start = PADDING
    while start < end:
        stop = int(starts[min(int(starts.searchsorted(start + STRETCH)), len(starts) - 1)])
        stop = stop if stop - start <= 2 * STRETCH else start + STRETCH
        low = max(start - _MARGIN, int(starts[starts.searchsorted(start, "right") - 1]))
        while line.data[low] & 0xC0 == 0x80:
            low -= 1
        yield low, start, stop, min(stop + _MARGIN, int(starts[starts.searchsorted(stop)]))
        start = stop


def _joined(texts: Texts, more: Texts) -> Texts:
    end = texts.offsets[-1]
    return Texts(
        np.concatenate((texts.data[:end], more.data[PADDING:])),
        np.append(texts.offsets, more.offsets[1:] + end - PADDING),
    )


def sources_of(book: ValueBook, values: Ints) -> pl.DataFrame:
    """Return where these values of a book stand in the reference, and the number of each one's `column`."""
    sources = book.sources
    return pl.DataFrame(
        {
            "reference_id": book.ids.gather(sources.records[values]),
            "reference_record": sources.records[values].astype(np.int64) + book.first_record,
            "reference_field": book.paths.gather(sources.paths[values]),
            "reference_start": sources.starts[values].astype(np.int64),
            "reference_end": sources.ends[values].astype(np.int64),
            "column": book.book.value_columns[values].astype(np.int64),
        }
    )
