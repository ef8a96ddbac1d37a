"""The reference as a table: its columns, each cell as a code, and what agreeing on a code is worth.

A cell's key is a hash of its value and its column, or 0 if it is empty. Its code is the key's place among the table's
sorted keys. Agreement is worth more bits the rarer the value is, and fewer where one column follows from another.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from synthsieve.index.arrays import load_array, save_arrays
from synthsieve.index.readings import IS_STORED
from synthsieve.index.shapes import LONG
from synthsieve.index.spelling import by_value, day_first_columns
from synthsieve.support.columns import Flags, to_texts
from synthsieve_kernels.records.rows import EMPTY, HALVES, UNKNOWN, Codes, Floats, Table
from synthsieve_kernels.records.values import text_keys
from synthsieve_kernels.texts import Ints

SURPLUS = 10.0  # bits: a fresh row is rejected about once in a thousand at the very most

# No calibration is on record for these. tests/checks/test_rows.py holds the cases that they must meet.
_MOST_COLUMNS = 256
_UNSEEN = 6.0  # bits that a value may be worth beyond being unique in the reference
_FEW_ROWS = 64  # in fewer, being unique says little, and a value's own length must speak
_BITS_PER_BYTE, _BITS_PER_DIGIT, _MOST_OWN_BITS = 0.5, 2.5, 12  # what its length then says
_LEAST_PAIRS, _MOST_PAIRS = 4, 20_000  # of rows, from which it is learnt how one column follows from another
_REPEATING = 0.05  # the share of a column's values from which repeats are its nature

_HASH_FACTOR = np.int64(0x2545F4914F6CDD1D)
_NO_COLUMN = r"\[\d*\]|<(?:key|value|title)"  # fields in lists, and those that have no name


def column_name(path: str) -> str:
    """Return the name by which columns are matched: `Date of birth` and `date_of_birth` are one column."""
    return re.sub(r"[\s_-]", "", path.casefold())


def is_column(path: str) -> bool:
    return not re.search(_NO_COLUMN, path)


@dataclass(frozen=True)
class ReferenceTable:
    """A segment's table as it is stored.

    columns: their paths, the most telling first. keys: in rising order; code i stands for keys[i]. ids: each row's.
    day_first: whether each column writes dates so; None in a table of an older index, which spelt its values otherwise.
    """

    columns: list[str]
    keys: Ints
    table: Table
    ids: pl.Series
    day_first: Flags | None

    def save(self, folder: Path) -> None:
        save_arrays(folder, keys=self.keys, day_first=np.asarray(self.day_first), **self.table._asdict())
        self.ids.to_frame("id").write_parquet(folder / "ids.parquet")

    @staticmethod
    def open(folder: Path, columns: list[str]) -> "ReferenceTable":
        table = Table(*(load_array(folder, name) for name in Table._fields))
        day_first = load_array(folder, "day_first") if (folder / "day_first.npy").exists() else None
        with (folder / "ids.parquet").open("rb") as ids:
            return ReferenceTable(columns, load_array(folder, "keys"), table, pl.read_parquet(ids)["id"], day_first)

    def encode(self, rows: int, row: Ints, column: Ints, plain: pl.Series) -> Codes:
        """Return the codes of so many rows, from their cells in any order."""
        day_first = None if self.day_first is None else day_first_columns(plain, column, usual=self.day_first)[column]
        return self._codes(_with_halves(_key_matrix(rows, len(self.columns), row, column, by_value(plain, day_first))))

    def bits_in_columns(self, plain: pl.Series) -> Floats:
        """Return [value, column]: the bits of each value as a cell of each column, or NaN where the column lacks it."""
        spelt = by_value(plain, None if self.day_first is None else np.zeros(len(plain), np.bool_))
        keys = np.repeat(text_keys(to_texts(spelt.fill_null("")))[:, None], len(self.columns), axis=1)
        codes = self._codes(_with_halves(keys))[:, :-HALVES]
        return np.where(codes >= 0, self.table.bits[codes.clip(0)], np.nan)

    def _codes(self, keys: Ints) -> Codes:
        flat = keys.ravel()
        order = np.argsort(flat)  # a search for keys in order is much the quicker
        nearest = np.empty(len(flat), np.int32)
        nearest[order] = np.searchsorted(self.keys, flat[order]).clip(max=len(self.keys) - 1)
        codes = np.where(self.keys[nearest] == flat, nearest, UNKNOWN)
        return np.where(flat == 0, EMPTY, codes).reshape(keys.shape)


def build_rows(cells: pl.DataFrame, ids: pl.Series, people: Ints) -> tuple[ReferenceTable, Ints] | None:
    """Return the table, and the records that say enough to be matched as rows. Return None if no record does.

    `people` has the same number for records that are about one person.
    """
    cells, columns = _in_columns(cells)
    if columns["holds_data"].sum() < 2:
        return None
    record, column = (np.array(cells[name], np.int64) for name in ("record", "column"))
    day_first = day_first_columns(cells["plain"], column, usual=np.zeros(len(columns), np.bool_))
    all_keys = _key_matrix(len(ids), len(columns), record, column, by_value(cells["plain"], day_first[column]))

    # Of identical records the first becomes a row, if it has two values or more.
    _, distinct, which_distinct = np.unique(_combined(all_keys), return_index=True, return_inverse=True)
    records = np.sort(distinct[np.count_nonzero(all_keys[distinct], axis=1) >= 2])
    if not len(records):
        return None
    keys = all_keys[records]
    del all_keys
    bits_to_single_out = np.log2(len(records))

    bits = np.column_stack([_rarities(values) for values in keys.T])
    if len(ids) < _FEW_ROWS:
        own_bits = np.zeros((len(ids), len(columns)))
        own_bits[record, column] = _own_bits(cells)
        bits = np.where(bits >= bits_to_single_out, np.maximum(bits, own_bits[records]), bits)
    bits[keys == 0] = 0

    telling = records[bits.sum(axis=1) >= bits_to_single_out + SURPLUS]
    if not len(telling):
        return None
    mean_bits = bits.sum(axis=0) / np.count_nonzero(keys, axis=0).clip(1)
    order = np.argsort(-mean_bits, kind="stable")
    sorted_keys, table = _lay_out(keys[:, order], bits[:, order], people[records])
    paths = columns["field"].gather(order).to_list()
    matchable = np.flatnonzero(np.isin(distinct[which_distinct], telling))
    return ReferenceTable(paths, sorted_keys, table, ids.gather(records), day_first[order]), matchable


def _in_columns(cells: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return the short cells with the number of their `column`, and the columns, the fullest first.

    A column has its `field`, and `holds_data` unless it is metadata or a side of a chat.
    """
    is_cell = (pl.col("size") < LONG) & IS_STORED & ~pl.col("is_id")
    cells = cells.lazy().filter(is_cell).select("record", "field", "role", "plain", "size").collect()
    fields = cells.group_by("field").agg(pl.len(), holds_data=(pl.col("role") == "other").any())
    fields = fields.filter(pl.col("field").is_in(list(filter(is_column, fields["field"]))))
    fields = fields.with_columns(name=pl.Series(map(column_name, fields["field"]), dtype=pl.String))
    columns = fields.group_by("name").agg(pl.col("field").min(), pl.col("len").sum(), pl.col("holds_data").any())
    columns = columns.sort("len", "name", descending=(True, False)).head(_MOST_COLUMNS).with_row_index("column")
    fields = fields.join(columns.select("name", "column"), on="name")
    column = pl.col("field").replace_strict(fields["field"], fields["column"], default=None, return_dtype=pl.UInt32)
    return cells.select("record", "plain", "size", column=column).drop_nulls("column"), columns


def _own_bits(cells: pl.DataFrame) -> Floats:
    """Return what each cell's length and digits say of its rarity."""
    digits = cells["plain"].str.count_matches("[0-9]").to_numpy()
    bits: Floats = _BITS_PER_BYTE * cells["size"].to_numpy() + _BITS_PER_DIGIT * digits
    return bits.clip(max=_MOST_OWN_BITS)


def _key_matrix(rows: int, columns: int, row: Ints, column: Ints, spelt: pl.Series) -> Ints:
    """Return [row, column]: a hash of the cell's value, or 0 where it has none."""
    keys = np.zeros((rows, columns), np.int64)
    keys[row, column] = text_keys(to_texts(spelt.fill_null("")))
    return keys


def _combined(keys: Ints) -> Ints:
    """Return one hash of each row's keys."""
    combined = np.zeros(len(keys), np.int64)
    for values in keys.T:
        combined = (combined ^ combined >> 29 ^ values) * _HASH_FACTOR
    return combined


def _with_halves(keys: Ints) -> Ints:
    """Return keys that also tell the column, with one more column for each half of a row."""
    keys = np.column_stack((keys, *(_combined(keys[:, half::HALVES]) for half in range(HALVES))))
    told: Ints = keys * (2 * np.arange(keys.shape[1]) * _HASH_FACTOR + 1)
    return told


def _rarities(values: Ints) -> Floats:
    """Return how rare each value of a column is, in bits.

    That a value is unique says more, the fewer others stand twice (Good and Turing's estimate).
    """
    distinct, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    present = counts[distinct != 0]
    once, twice = int((present == 1).sum()), int((present == 2).sum())
    unseen = np.clip(np.log2(max(once, 1) / (2 * twice + 1)), 0, _UNSEEN)
    bits: Floats = np.log2(max(present.sum(), 1) / counts) + unseen * (counts == 1)
    return bits[which]


def _lay_out(keys: Ints, bits: Floats, people: Ints) -> tuple[Ints, Table]:
    """Return the distinct keys in rising order, and the table of codes with the rows that hold each code."""
    keys = _with_halves(keys)
    flat, width = keys.ravel(), keys.shape[1]
    filled = np.flatnonzero(flat)
    places = filled[np.argsort(flat[filled])]
    opens_code = np.diff(flat[places], prepend=0) != 0
    codes = np.full(len(flat), EMPTY, np.int32)
    codes[places] = np.cumsum(opens_code) - 1
    matrix = codes.reshape(keys.shape)
    firsts = np.append(np.flatnonzero(opens_code), len(places))
    holding_rows = (places // width).astype(np.int32)
    row, column = np.divmod(places[opens_code], width)
    worth = bits[row, column.clip(max=bits.shape[1] - 1)]  # the halves have no bits of their own
    kept = _surprise_kept(matrix[:, :-HALVES], counts=np.diff(firsts), people=people)
    return flat[places[opens_code]], Table(matrix, firsts, holding_rows, worth, kept)


def _surprise_kept(cells: Codes, counts: Ints, people: Ints) -> Floats:
    """Return [column, earlier]: the share of a column's bits that still count among rows that agree in the earlier.

    It is 1 for columns that are independent, and 0 for a city once its postcode has agreed. `counts` has the number of
    rows that hold each code.
    """
    columns, filled = cells.shape[1], np.count_nonzero(cells >= 0, axis=0)
    kept = np.ones((columns, columns))
    shuffled = np.random.default_rng(0).permutation(len(cells))
    for earlier in range(columns - 1):
        rows = shuffled[cells[shuffled, earlier] >= 0]
        rows = rows[counts[cells[rows, earlier]] > 1]
        rows = rows[np.argsort(cells[rows, earlier], kind="stable")]
        pairs = np.flatnonzero((np.diff(cells[rows, earlier]) == 0) & (np.diff(people[rows]) != 0))
        pairs = pairs[:: len(pairs) // _MOST_PAIRS + 1]
        one, other = cells[rows[pairs]], cells[rows[pairs + 1]]
        compared = (one >= 0) & (other >= 0)
        if len(rows) < _REPEATING * filled[earlier]:  # then a pair that mostly agrees is one person, entered twice
            mostly_agree = 2 * (compared & (one == other)).sum(axis=1) > compared.sum(axis=1) + 1
            compared &= ~mostly_agree[:, None]
        if np.count_nonzero(compared[:, earlier]) < _LEAST_PAIRS:
            continue
        comparisons = compared.sum(axis=0)
        agreements = (compared & (one == other)).sum(axis=0)
        by_chance = (counts[one] * compared).sum(axis=0) / filled.clip(1) / comparisons.clip(1)
        by_chance = by_chance.clip(1e-12, 1 - 1e-9)  # so that its logarithm is finite and not 0
        given_earlier = (agreements + by_chance) / (comparisons + 1)
        kept[:, earlier] = (np.log(given_earlier) / np.log(by_chance)).clip(0, 1)
    return kept
