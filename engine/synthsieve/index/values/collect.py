"""A segment's values and their atoms, in the order of a book: record by record, and names first."""

from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.index.counting import are_first, count_equal, paired, run_starts
from synthsieve.index.kinds import ADDRESS, AMOUNT, DATE, KEY, KIND, LABEL, NAME, NAME_PART, NUMBER, TEXT, is_number
from synthsieve.index.readings import IS_STORED
from synthsieve.index.reference import Reference, Segment
from synthsieve.index.roles import CATEGORY, IDENTIFIER
from synthsieve.index.shapes import LONG, SHORT
from synthsieve.index.values.atoms import TITLES, numbers_in, separated, word_keys, words_in
from synthsieve.index.values.in_prose import values_in_prose
from synthsieve.reading.folding import fold
from synthsieve.support.columns import Flags, ints, spans_as_column, to_column, to_texts
from synthsieve.support.values import EMPTY_CELLS
from synthsieve_kernels.records.anchors import shares
from synthsieve_kernels.records.atoms import BARE_DATE, CHARACTER, DAY_FIRST, MONTH_FIRST
from synthsieve_kernels.records.numbering import first_places
from synthsieve_kernels.texts import Ints, Texts

NAMES = (NAME, NAME_PART)

_MOST_COLUMNS = 256  # the values of further fields share one column for each kind
_MOST_PREFIXES, _PREFIX_SAMPLE = 64, 10_000
_LEAST_CODE_DIGITS = 4  # of a number within a code
_LONGEST_OF_ITEM = SHORT + SHORT // 2  # bytes; a longer text is found as a copy, even with some of it changed
_ONE_ORDER = 0.05  # the share of a column's dates that may be in the other order, if it is to have one order


class Collected(NamedTuple):
    """What a book is made of.

    values: `record`, `column`, `path`, `start`, `end`, `kind`, `in_prose`, `vouched` (it may count alone), and `thing`,
        which the parts of a name share.
    atoms: `key`, `kind`, `form` and `digits` as in `Atom`, and the rows of its `value` and, if it is one, its `word`.
        A character `goes_on` if it stands right after another.
    words: each distinct word's `key`, and the `word`.
    columns: `name`, `kind`, `in_prose`, `is_id` and `labels`.
    people: for each record, the first record that is about the same person.
    """

    values: pl.DataFrame
    atoms: pl.DataFrame
    words: pl.DataFrame
    columns: pl.DataFrame
    people: Ints


def collect(reference: Reference, segment: Segment) -> Collected:
    """Return the values of the segment's records, less those of records that are identical to an earlier one."""
    kind = pl.col("kind")
    in_prose = values_in_prose(reference, segment).with_columns(
        field=pl.format("{} ({}s)", "field", kind.cast(pl.String)), in_prose=True, is_id=False
    )
    cells = _of_columns(segment.cells)
    cells, columns = _in_columns(pl.concat((cells, in_prose.select(cells.columns).cast(cells.schema))))
    cells = cells.filter(_can_count(cells, _ask_at_length(segment)))
    rank = pl.when("in_prose").then(len(KIND.categories)).otherwise(kind.to_physical())
    cells = cells[np.argsort(cells.select(pl.col("record").cast(pl.Int64) * 16 + rank).to_series(), kind="stable")]

    atoms, words = _atoms(cells)
    values = cells.drop("plain")[atoms["value"].unique(maintain_order=True)]
    atoms = atoms.with_columns(pl.col("value").rle_id())
    used = values["column"].unique().sort()
    continues_name = (kind == NAME_PART) & (kind.shift() == NAME_PART) & (pl.col("record").diff() == 0)
    values = values.with_columns(
        column=used.search_sorted(values["column"]), thing=(~continues_name.fill_null(False)).cum_sum()
    )
    labels = [
        _labels(name, segment) if holds == NUMBER and not in_prose else []
        for name, holds, in_prose, _ in columns[used].iter_rows()
    ]
    columns = columns[used].with_columns(labels=pl.Series(labels, dtype=pl.List(pl.String)))
    return Collected(values, atoms, words, columns, _people(values, atoms, len(segment.ids)))


def _of_columns(cells: pl.DataFrame) -> pl.DataFrame:
    """Return the short cells, with the kind that each is cut as. Keys are left to the list of exact values."""
    kind, plain, is_identifier = pl.col("kind"), pl.col("plain"), pl.col("use") == IDENTIFIER
    is_about_record = is_identifier | (pl.col("role") != "metadata")
    is_code, is_named_category = kind.is_in([NUMBER, KEY]), pl.col("named") & (pl.col("use") == CATEGORY)
    is_cut = ~is_code | (
        (is_identifier | is_named_category) & ((kind == NUMBER) | is_number(pl.when(kind == KEY).then(plain)))
    )
    as_value = pl.when(is_code).then(pl.lit(NUMBER, KIND)).when(kind == TEXT).then(pl.lit(LABEL, KIND)).otherwise(kind)
    short = cells.lazy().filter(
        IS_STORED, "first", pl.col("size") < LONG, is_about_record, is_cut, ~plain.is_in(EMPTY_CELLS)
    )
    return short.select(
        "record",
        "field",
        "path",
        "plain",
        "is_id",
        start=pl.lit(0, pl.Int32),
        end=pl.col("text").str.len_chars().cast(pl.Int32),
        kind=as_value,
        vouched=is_identifier,
        in_prose=False,
    ).collect()


def _in_columns(cells: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the cells with the number of a `column` in place of their field, and the columns."""
    fields = cells.group_by("field").agg(pl.col("kind", "in_prose", "is_id").first(), pl.len())
    fields = fields.sort("len", "field", descending=(True, False))
    name = pl.when(pl.int_range(pl.len()) < _MOST_COLUMNS).then("field").otherwise(pl.format("<other {}s>", "kind"))
    fields = fields.with_columns(name=name).with_columns(column=pl.col("name").rank("dense") - 1)
    columns = fields.unique("column", keep="first").sort("column").select("name", "kind", "in_prose", "is_id")
    column = pl.col("field").replace_strict(fields["field"], fields["column"], return_dtype=pl.UInt16)
    return cells.with_columns(column=column).drop("field", "is_id"), columns


def _labels(field: str, segment: Segment) -> list[str]:
    """Return the words of a field's name, and the letters that its codes start with."""
    name = pl.Series([field]).str.replace_all(r"(\p{Ll})(\p{Lu})", "${1} ${2}")
    words = to_column(fold(to_texts(name))).str.extract_all(r"\p{L}{2,}").explode().drop_nulls()
    codes = segment.cells.select("field", "plain").filter(field=field)["plain"].head(_PREFIX_SAMPLE)
    prefixes = codes.str.extract(r"^(\p{L}+)[^\p{L}0-9]*[0-9]").drop_nulls().alias("prefix")
    commonest = prefixes.value_counts().sort("count", "prefix", descending=True)["prefix"].head(_MOST_PREFIXES)
    return sorted({*words, *commonest})


def _ask_at_length(segment: Segment) -> Flags:
    """Return whether each record has a long question or task: an input, or its first text. That is found as a copy."""
    content = segment.cells.select("record", "role", "size").filter(pl.col("role") != "metadata")
    is_first = (pl.col("record").diff() != 0).fill_null(True)
    asking = content.filter(is_first | (pl.col("role") == "input"), pl.col("size") >= _LONGEST_OF_ITEM)
    return np.bincount(asking["record"], minlength=len(segment.ids)) > 0


def _can_count(cells: pl.DataFrame, ask_at_length: Flags) -> Flags:
    """Return whether each cell can be part of a person's row or of an item, or can count alone."""
    records = len(ask_at_length)
    kind, record, column = cells["kind"], cells["record"].to_numpy(), cells["column"].to_numpy()
    is_personal = (kind.is_in([*NAMES, NUMBER, ADDRESS, DATE]) & ~cells["in_prose"]).to_numpy()
    of_person = np.bincount(record[is_personal], minlength=records)[record] > 0
    of_item = (cells["plain"].str.len_bytes() < _LONGEST_OF_ITEM).to_numpy() & ~ask_at_length[record]
    kept = of_person | of_item | (kind != LABEL).to_numpy()
    some_column = np.zeros(records, column.dtype)
    some_column[record[kept]] = column[kept]
    has_company = np.bincount(record[kept & (column != some_column[record])], minlength=records)[record] > 0
    return np.asarray(kept & (has_company | kind.is_in([NAME, NUMBER, ADDRESS]).to_numpy()))


def _atoms(cells: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the atoms of the cells, where `value` is a row of the cells, and the distinct words."""
    kind, digits = pl.col("kind"), pl.col("digits")
    numbered = cells.select("kind", "plain", "column").with_row_index("value")

    def of_kinds(*kinds: str) -> tuple[pl.DataFrame, Texts]:
        chosen = numbered.filter(kind.is_in(kinds))
        return chosen, separated(to_texts(chosen["plain"]))

    def of_values(atoms: pl.DataFrame, chosen: pl.DataFrame) -> pl.DataFrame:
        return atoms.select("key", "kind", "form", "digits", value=chosen["value"].gather(atoms["text"]))

    chosen, texts = of_kinds(NUMBER)
    codes = numbers_in(texts, dates=False, decimals=False).filter(digits >= _LEAST_CODE_DIGITS)
    is_extension = (pl.col("text").diff() == 0) & (2 * digits <= digits.shift())  # of a telephone number
    tables = [of_values(codes.filter(~is_extension.fill_null(False)), chosen)]

    chosen, texts = of_kinds(AMOUNT)
    tables.append(of_values(numbers_in(texts, dates=False, decimals=True), chosen))

    chosen, texts = of_kinds(DATE)
    dates = numbers_in(texts, dates=True, decimals=False).filter(kind >= BARE_DATE)
    tables.append(of_values(_in_one_order(dates, chosen["column"].gather(dates["text"])), chosen))

    chosen, texts = of_kinds(*NAMES, ADDRESS, LABEL)
    words = words_in(texts)
    words = words.filter(
        ~(chosen["kind"].is_in(NAMES).gather(words["text"]) & words["key"].is_in(word_keys(pl.Series(TITLES))))
    )
    firsts = first_places(ints(words["key"]))
    is_first = firsts == np.arange(len(firsts))
    goes_on = words.select(
        (kind == CHARACTER) & (kind.shift() == CHARACTER) & (pl.col("start") == pl.col("end").shift())
    )
    numbers = (np.cumsum(is_first, dtype=np.int32) - 1)[firsts]
    tables.append(of_values(words, chosen).with_columns(word=numbers, goes_on=goes_on.to_series()))
    distinct = words.filter(is_first)
    spelt = spans_as_column(texts.data, ints(distinct["start"]), ints(distinct["end"]))

    atoms = pl.concat(tables, how="diagonal").fill_null(0).fill_null(False)
    return atoms[np.argsort(atoms["value"].to_numpy(), kind="stable")], distinct.select("key", word=spelt)


def _in_one_order(dates: pl.DataFrame, columns: pl.Series) -> pl.DataFrame:
    """Return the dates without the readings of `03/04/2025` that the rest of their column rules out."""
    kind, start, in_doubt = pl.col("kind"), pl.col("start"), pl.col("in_doubt")
    is_second = (start == start.shift()).fill_null(False)
    dates = dates.with_columns(column=columns, in_doubt=is_second | is_second.shift(-1, fill_value=False))
    day_first, month_first = (((kind == order) & ~in_doubt).sum().over("column") for order in (DAY_FIRST, MONTH_FIRST))
    is_rare_order = (
        pl.when(kind == DAY_FIRST)
        .then(day_first < _ONE_ORDER * month_first)
        .otherwise(month_first < _ONE_ORDER * day_first)
    )
    dates = dates.filter(~(in_doubt & is_rare_order))
    return dates.filter(~(is_second & (pl.col("key") == pl.col("key").shift())))  # as in 04/04/2025


def _people(values: pl.DataFrame, atoms: pl.DataFrame, records: int) -> Ints:
    """Return for each record the first that has its rarest name together with one of its dates, codes or addresses.

    Values are counted by people, or a patient with many visits would make her own birth date look common.
    """
    people = np.arange(records)
    if not values["kind"].is_in(NAMES).any():
        return people
    thing_of_atoms = values["thing"].to_numpy()[atoms["value"].to_numpy()]
    keys = np.add.reduceat(shares(ints(atoms["key"]), 0), run_starts(thing_of_atoms)).view(np.int64)
    things = values.select("record", "kind")[run_starts(values["thing"].to_numpy())]
    record = ints(things["record"])

    names = np.flatnonzero(things["kind"].is_in(NAMES))
    holders = count_equal(keys[names], np.ones(len(names), np.bool_))
    rarest_first = np.lexsort((holders, record[names]))
    rarest = rarest_first[are_first(record[names[rarest_first]])]
    repeated = names[rarest[holders[rarest] > 1]]
    name_of_record = np.zeros(records, np.int64)
    name_of_record[record[repeated]] = keys[repeated]

    others = np.flatnonzero(things["kind"].is_in([DATE, NUMBER, ADDRESS]).to_numpy() & (name_of_record[record] != 0))
    firsts = first_places(paired(name_of_record[record[others]], keys[others]))
    later = np.flatnonzero(firsts != np.arange(len(firsts)))
    np.minimum.at(people, record[others[later]], record[others[firsts[later]]])
    return people
