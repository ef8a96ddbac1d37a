"""Making a segment's book from its values."""

import math

import numpy as np
import polars as pl

from synthsieve.index.counting import run_starts
from synthsieve.index.kinds import ADDRESS, AMOUNT, DATE, LABEL, NAME, NAME_PART, NUMBER
from synthsieve.index.reference import Segment
from synthsieve.index.table import ReferenceTable, column_name
from synthsieve.index.values.anchors import choose_anchors
from synthsieve.index.values.atoms import word_keys
from synthsieve.index.values.collect import NAMES, Collected
from synthsieve.index.values.shelf import Column, Sources, ValueBook
from synthsieve.index.values.weights import weighed
from synthsieve.support.columns import Numbers, ints
from synthsieve_kernels.records import book as layout
from synthsieve_kernels.records.atoms import WORD
from synthsieve_kernels.records.book import STEPS_PER_BIT, Book, Counts, Floats
from synthsieve_kernels.records.links import MOST_ATOMS
from synthsieve_kernels.texts import Ints

_COLUMN_KINDS = {
    **dict.fromkeys((NAME, NAME_PART), layout.NAMES),
    LABEL: layout.WORDS,
    **{DATE: layout.DATES, NUMBER: layout.CODES, ADDRESS: layout.ADDRESSES, AMOUNT: layout.AMOUNTS},
}
_ROW_ATOMS = MOST_ATOMS // 2  # from which a record's values start another row; a value has fewer than the other half
_RARITIES = ("alone", "following", "ordinary", "ordinary_following")  # in the order of `Book.rarities`
_STREET_WORDS = (
    "road:rd street:st avenue:ave boulevard:blvd drive:dr lane:ln court:ct place:pl square:sq highway:hwy parkway:pkwy "
    "terrace:ter circle:cir trail:trl crescent:cres heights:hts junction:jct village:vlg apartment:apt suite:ste "
    "floor:fl building:bldg mount:mt north:n south:s east:e west:w strasse:str avenida:av"
)


def build_book(collected: Collected, segment: Segment, table: ReferenceTable | None) -> tuple[ValueBook, Ints]:
    """Return a segment's book, and the keys of the words that a scan must keep for it.

    `table` tells how its columns follow from each other. The segment's cells are not read.
    """
    scale = math.log2(max(segment.of_records / len(segment.ids), 1))  # the bits that it takes to pick this segment
    values, (atoms, column_people) = collected.values, weighed(collected)
    columns = [Column(*column) for column in collected.columns.iter_rows()]
    value_firsts = _firsts(atoms["value"].to_numpy())
    record_firsts = _firsts(values["record"].to_numpy())
    atoms_before = value_firsts[:-1] - np.repeat(value_firsts[record_firsts[:-1]], np.diff(record_firsts))
    row_firsts = _firsts(ints(values["record"]) << 32 | atoms_before // _ROW_ATOMS)
    short_keys, short_forms = _short_forms(collected)
    book = Book(
        row_firsts=row_firsts,
        value_firsts=value_firsts,
        value_rows=np.repeat(np.arange(len(row_firsts) - 1, dtype=np.int32), np.diff(row_firsts)),
        value_columns=_counts(values["column"]),
        keys=ints(atoms["key"]),
        rarities=np.column_stack(
            [(atoms[name].to_numpy() * STEPS_PER_BIT + 0.5).clip(0, 255).astype(np.uint8) for name in _RARITIES]
        ),
        short_forms=short_forms,
        short_keys=short_keys,
        column_kinds=np.array([_COLUMN_KINDS[column.kind] for column in columns]),
        column_groups=_groups(columns),
        column_people=np.log2(column_people) + scale,
        implied=_implied(columns, table),
    )
    paths = values["path"].unique().sort()
    sources = Sources(
        records=_counts(values["record"]),
        paths=_counts(values["path"].cast(pl.Enum(paths)).to_physical()),
        starts=_counts(values["start"]),
        ends=_counts(values["end"]),
        groups=atoms["form"].to_numpy()[value_firsts[:-1]].astype(np.int32),
    )
    anchors = choose_anchors(values, atoms.with_columns(short_key=short_keys[short_forms]), scale)
    built = ValueBook(book, anchors, sources, columns, paths, segment.ids, segment.first_record)
    return built, np.append(ints(collected.words["key"]), short_keys[1:])


def _counts(column: pl.Series) -> Counts:
    return np.array(column, np.int32)


def _firsts(numbers: Numbers) -> Counts:
    """Return where each run of equal numbers starts, and then how many there are in all."""
    return np.append(run_starts(numbers), len(numbers)).astype(np.int32)


def _short_forms(collected: Collected) -> tuple[Ints, Counts]:
    """Return a book's `short_keys` and `short_forms`: a name's initial, or a street's other spelling."""
    values, atoms, words, _, _ = collected
    holds, is_word = values["kind"].gather(atoms["value"]), atoms["kind"] == WORD
    in_name, in_address = (np.flatnonzero(holds.is_in(kinds) & is_word) for kinds in (NAMES, [ADDRESS]))
    word_of = atoms["word"].to_numpy()
    name_words = np.flatnonzero(np.bincount(word_of[in_name], minlength=len(words)))
    initials = np.full(len(words), -1)
    initials[name_words] = word_keys(words["word"].gather(name_words).str.head(1))
    long, short = (
        word_keys(pl.Series(side)) for side in zip(*(pair.split(":") for pair in _STREET_WORDS.split()), strict=True)
    )
    streets = ints(words["key"].replace_strict(np.append(long, short), np.append(short, long), default=-1))

    short_keys = np.unique(np.concatenate(([-1], initials, streets[word_of[in_address]])))
    short_forms = np.zeros(len(atoms), np.int32)
    for rows, keys in ((in_name, initials), (in_address, streets)):
        short_forms[rows] = np.searchsorted(short_keys, keys)[word_of[rows]]
    return short_keys, short_forms


def _groups(columns: list[Column]) -> Ints:
    """Return a group for each column. All names are one fact, as are all dates: lists of either are ordinary text."""
    facts = [
        "name" if column.kind in (NAME, NAME_PART) else "date" if column.kind == DATE else number
        for number, column in enumerate(columns)
    ]
    return np.array([facts.index(fact) for fact in facts])


def _implied(columns: list[Column], table: ReferenceTable | None) -> Floats:
    implied = np.zeros((len(columns), len(columns)))
    if table is not None:
        in_table = {column_name(path): number for number, path in enumerate(table.columns)}
        ours = [number for number, column in enumerate(columns) if column_name(column.name) in in_table]
        theirs = [in_table[column_name(columns[number].name)] for number in ours]
        implied[np.ix_(ours, ours)] = np.tril(1 - table.table.kept, -1)[np.ix_(theirs, theirs)]
    return implied
