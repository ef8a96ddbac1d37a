"""Storing and opening the books of an index: one for each segment with values, and a filter of all their words."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from synthsieve.index.arrays import load_array, save_arrays
from synthsieve_kernels.copies.seeds import Words
from synthsieve_kernels.copies.table import bloom
from synthsieve_kernels.records.book import Anchors, Book, Counts
from synthsieve_kernels.records.cutting import filter_keys
from synthsieve_kernels.texts import Ints


class Column(NamedTuple):
    """A column of a book. Its `labels` are the words of its name, and the letters that its codes start with."""

    name: str
    kind: str
    in_prose: bool
    is_id: bool
    labels: list[str]


class Sources(NamedTuple):
    """For each value: its record, the number of its path, its span there, and how its digits are grouped."""

    records: Counts
    paths: Counts
    starts: Counts
    ends: Counts
    groups: Counts


@dataclass(frozen=True)
class ValueBook:
    book: Book
    anchors: Anchors
    sources: Sources
    columns: list[Column]
    paths: pl.Series
    ids: pl.Series  # of the segment's records
    first_record: int  # the number of the first of those in the reference

    def findable_records(self) -> Counts:
        """Return the records that have a value which counts alone, or two values of which one is an anchor."""
        values = self.anchors.values
        has_company = np.diff(self.book.row_firsts)[self.book.value_rows[values]] > 1
        return self.sources.records[values[(self.anchors.grades > 0) | has_company]]

    def save(self, folder: Path) -> None:
        folder.mkdir()
        for name, arrays in (("book", self.book), ("anchors", self.anchors), ("sources", self.sources)):
            save_arrays(folder / name, **arrays._asdict())
        names = {"columns": self.columns, "paths": self.paths.to_list(), "first_record": self.first_record}
        (folder / "names.json").write_text(json.dumps(names))
        self.ids.to_frame("id").write_parquet(folder / "ids.parquet")

    @staticmethod
    def open(folder: Path) -> "ValueBook":
        def arrays(name: str, kind: Any) -> Any:
            return kind(*(load_array(folder / name, field) for field in kind._fields))

        names = json.loads((folder / "names.json").read_bytes())
        with (folder / "ids.parquet").open("rb") as ids:
            return ValueBook(
                book=arrays("book", Book),
                anchors=arrays("anchors", Anchors),
                sources=arrays("sources", Sources),
                columns=[Column(*column) for column in names["columns"]],
                paths=pl.Series(names["paths"], dtype=pl.String),
                ids=pl.read_parquet(ids)["id"],
                first_record=names["first_record"],
            )


class Shelf(NamedTuple):
    books: list[ValueBook]
    words: Words  # a filter of the words that any of them has


def word_filter(keys: Sequence[Ints]) -> Words:
    """Return the filter of known words, given the keys that `build_book` returned."""
    return bloom([filter_keys(np.unique(np.concatenate(keys)))], keys_per_word=1)
