"""What an index stores for finding text as it was written: the seeds, the lists of values, the books and the tables.

There is one seed table for the whole reference, and a book and a table for each segment that has one.
"""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from synthsieve.index.arrays import growing_arrays, load_array, release, save_arrays
from synthsieve.index.identifiers import Identifiers, list_values, listed_terms
from synthsieve.index.reference import Reference
from synthsieve.index.roles import PROSE
from synthsieve.index.store import Index
from synthsieve.index.table import ReferenceTable, build_rows
from synthsieve.index.values.building import build_book
from synthsieve.index.values.collect import collect
from synthsieve.index.values.shelf import Shelf, ValueBook, word_filter
from synthsieve_kernels.copies.layout import stream_table
from synthsieve_kernels.copies.seeds import Numbers
from synthsieve_kernels.copies.table import SeedTable
from synthsieve_kernels.texts import Ints, Texts

# The manifest's key for whether values and cells were only normalised, and not folded for matching, as in format 2.
KEEPS_VARIANTS = "keeps_variants"
LIST_VALUES = 3_000_000  # from which a list is closed, and the next segment's values begin another

_MOST_NAMED = 1000  # unmatchable records whose ids the manifest lists


def save_seeds(reference: Reference, folder: Path) -> dict[str, Any]:
    """Write the seed table, and return what the manifest records of it."""
    write_seeds(reference.normalised, reference.sizes, reference.owners, folder)
    return {"seeds": len(load_array(folder, "postings")) - 1}


def write_seeds(texts: Texts, sizes: Ints, owners: Ints, folder: Path) -> None:
    """Write the seed table of these texts, for `load_seeds`."""
    with growing_arrays(folder) as append:
        common, holders = stream_table(
            texts, sizes, owners, lambda buckets, postings: append(buckets=buckets, postings=postings), folder
        )
    save_arrays(folder, common=common, holders=holders)
    release(*texts)


def save_records(reference: Reference, folder: Path, min_reference: int) -> dict[str, Any]:
    """Write the lists of values and the tables, and return what the manifest records of them.

    That includes the first few records of which nothing can be matched.
    """
    list_sizes: list[int] = []
    tables: list[list[str]] = []
    waiting = [] if reference.terms is None else [listed_terms(reference.terms)]
    known_words: list[Ints] = []  # of each book
    unmatchable = 0
    named: list[str] = []

    def save_list() -> None:
        identifiers = Identifiers.build(pl.concat(waiting))
        identifiers.save(_numbered(folder, "values", len(list_sizes)))
        list_sizes.append(len(identifiers.sources))
        waiting.clear()

    for segment in reference.segments():
        if sum(map(len, waiting)) >= LIST_VALUES:
            save_list()
        cells, ids = segment.cells, segment.ids
        matchable = np.zeros(len(ids), np.bool_)
        long_prose = cells.filter(pl.col("use") == PROSE, pl.col("size") >= min_reference)
        matchable[long_prose["record"].to_numpy()] = True
        if len(listed := list_values(reference, segment)):
            matchable[listed["record"].to_numpy()] = True
            waiting.append(listed)
        collected, table = collect(reference, segment), None
        if built := build_rows(cells, ids, collected.people):
            table, records = built
            matchable[records] = True
            table.save(_numbered(folder, "table", len(tables)))
            tables.append(table.columns)
        segment = segment._replace(cells=cells.clear())  # building the book takes the most memory
        del cells, long_prose
        if len(collected.values):
            book, words = build_book(collected, segment, table)
            matchable[book.findable_records()] = True
            book.save(_numbered(folder, "book", len(known_words)))
            known_words.append(words)
            del book
        del collected, table, built
        unmatchable += int((~matchable).sum())
        named += ids.filter(~matchable).head(_MOST_NAMED - len(named)).to_list()
        release(*reference.raw, *reference.normalised)
    if waiting:
        save_list()
    if known_words:
        save_arrays(folder, words=word_filter(known_words))
    return {
        "books": len(known_words),
        "values": sum(list_sizes),
        "lists": len(list_sizes),
        "columns": list(dict.fromkeys(name for columns in tables for name in columns)),
        "tables": tables,
        KEEPS_VARIANTS: False,
        "unmatchable": {"records": unmatchable, "ids": named},
    }


def copy_records(old: Index, check: str, folder: Path) -> dict[str, Any]:
    """Copy the lists of values and the tables from an older index, and return what its manifest records.

    They hold hashes, so they cannot be folded anew as prose can.
    """
    old_folder, part = old.part(check)
    if part.get("books"):
        shutil.copyfile(old_folder / "words.npy", folder / "words.npy")
    for stored in old_folder.iterdir():
        if stored.is_dir():
            shutil.copytree(stored, folder / stored.name, copy_function=shutil.copyfile)
    return {KEEPS_VARIANTS: not old.reference.has_readings} | part


def load_seeds(folder: Path) -> tuple[SeedTable, Numbers]:
    """Return the seed table, and the holders that `find_repeats` counted."""
    return SeedTable(*(load_array(folder, name) for name in SeedTable._fields)), load_array(folder, "holders")


def load_identifiers(folder: Path, part: dict[str, Any]) -> list[Identifiers]:
    """Return the lists of values. `part` is what `save_records` returned."""
    return [Identifiers.open(_numbered(folder, "values", number)) for number in range(part["lists"])]


def load_books(folder: Path, part: dict[str, Any]) -> Shelf | None:
    """Return the books, or None if there are none, as in an older index. `part` is what `save_records` returned."""
    books = [ValueBook.open(_numbered(folder, "book", number)) for number in range(part.get("books", 0))]
    return Shelf(books, load_array(folder, "words")) if books else None


def load_tables(folder: Path, part: dict[str, Any]) -> list[ReferenceTable]:
    """Return the tables. `part` is what `save_records` returned."""
    tables = part["tables"]
    return [ReferenceTable.open(_numbered(folder, "table", number), columns) for number, columns in enumerate(tables)]


def _numbered(folder: Path, name: str, number: int) -> Path:
    return folder / (f"{name}-{number}" if number else name)
