"""The reference as a table: its columns, each cell as a code, and what agreeing on a code is worth."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from synthsieve.index.arrays import load_array, save_arrays
from synthsieve.index.roles import LONG
from synthsieve.support.columns import to_texts
from synthsieve_kernels.records.rows import EMPTY, HALVES, UNKNOWN, Codes, Floats, Table
from synthsieve_kernels.records.values import text_keys
from synthsieve_kernels.texts import Ints

SURPLUS = 10.0  # bits: a fresh row is rejected about once in a thousand at the very most

_MOST_COLUMNS = 256
_UNSEEN = 6.0  # bits that a value may be worth beyond being unique in the reference
_FEW_ROWS = 64  # in fewer, being unique says little, and a value's own length must speak
_LEAST_PAIRS, _MOST_PAIRS = 4, 20_000
_REPEATING = 0.05  # the share of a column's values from which repeats are its nature
_FACTOR = np.int64(0x2545F4914F6CDD1D)
_MISSING = ("null", "none", "nan", "n/a", "na", "?", "-")
_NUMBER = r"^[-+]?(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]*)\.?[0-9]*(?:e[-+]?[0-9]+)?$"
_DAY = r"^(?:[0-9]{4}[-/年][0-9]{1,2}[-/月][0-9]|(?:[0-9]+[/.][0-9]+[/.]|[0-9]+ [a-z]+ |[a-z]+ [0-9]+, )[0-9]{4})"
_DAY_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%Y年%m月%d日", "%m/%d/%Y", "%d/%m/%Y", "%d.%m.%Y", "%d %B %Y", "%B %d, %Y")


def column_name(path: str) -> str:
    """`Date of birth` and `date_of_birth` are one column."""
    return re.sub(r"[\s_-]", "", path.casefold())


@dataclass(frozen=True)
class ReferenceTable:
    """columns: their paths, the most telling first. Code i stands for keys[i], which rise. ids: each row's."""

    columns: list[str]
    keys: Ints
    table: Table
    ids: pl.Series

    def save(self, folder: Path) -> None:
        save_arrays(folder, keys=self.keys, **self.table._asdict())
        self.ids.to_frame("id").write_parquet(folder / "ids.parquet")

    @staticmethod
    def open(folder: Path, columns: list[str]) -> "ReferenceTable":
        table = Table(*(load_array(folder, name) for name in Table._fields))
        with (folder / "ids.parquet").open("rb") as ids:
            return ReferenceTable(columns, load_array(folder, "keys"), table, pl.read_parquet(ids)["id"])

    def encode(self, rows: int, row: Ints, column: Ints, plain: pl.Series) -> Codes:
        """The codes of so many rows, from their cells in any order."""
        keys = _with_halves(_key_matrix(rows, len(self.columns), row, column, plain))
        flat, order = keys.ravel(), np.argsort(keys, axis=None)
        codes = np.empty(len(flat), np.int32)
        codes[order] = np.searchsorted(self.keys, flat[order]).clip(max=len(self.keys) - 1)
        return np.where(flat == 0, EMPTY, np.where(self.keys[codes] == flat, codes, UNKNOWN)).reshape(keys.shape)


def build_rows(cells: pl.DataFrame, ids: pl.Series) -> tuple[ReferenceTable, Ints] | None:
    """None unless records have short values in several fields. Also gives the records that could be matched."""
    cells = cells.filter(pl.col("size") < LONG, ~pl.col("field").str.contains(r"\[\]|<(?:key|value|title)"))
    names = {path: column_name(path) for path in cells["field"].unique()}
    cells = cells.with_columns(name=pl.col("field").replace(names))
    columns = cells.group_by("name").agg(pl.col("field").min(), pl.len(), data=(pl.col("role") == "other").any())
    columns = columns.sort("len", "name", descending=(True, False)).head(_MOST_COLUMNS).with_row_index("column")
    if columns["data"].sum() < 2:
        return None
    cells = cells.join(columns.select("name", "column"), on="name", maintain_order="left")
    record, column = (np.array(cells[name], np.int64) for name in ("record", "column"))
    keys = _key_matrix(len(ids), len(columns), record, column, cells["plain"])
    own_bits = np.zeros(keys.shape) if len(ids) < _FEW_ROWS else None
    if own_bits is not None:
        own_bits[record, column] = cells["size"].to_numpy() / 2 + 2.5 * cells["plain"].str.count_matches("[0-9]")

    _, distinct, twin = np.unique(_combined(keys), return_index=True, return_inverse=True)
    records = np.sort(distinct[np.count_nonzero(keys[distinct], axis=1) >= 2])
    if not len(records):
        return None
    keys = keys[records]
    bits = np.column_stack([_rarities(values) for values in keys.T])
    if own_bits is not None:
        bits = np.where(bits >= np.log2(len(keys)), np.maximum(bits, own_bits[records].clip(max=12)), bits)
    bits[keys == 0] = 0
    telling = np.isin(distinct[twin], records[bits.sum(axis=1) >= np.log2(len(keys)) + SURPLUS])
    order = np.argsort(-bits.sum(axis=0) / np.count_nonzero(keys, axis=0).clip(1), kind="stable")
    laid_out = _lay_out(keys[:, order], bits[:, order])
    table = ReferenceTable(columns["field"].gather(order).to_list(), *laid_out, ids.gather(records))
    return (table, np.flatnonzero(telling)) if telling.any() else None


def by_value(plain: pl.Series) -> pl.Series:
    """One spelling for each number, date and time; null for the ways to write that a value is missing."""
    text = pl.col("text")
    number = text.str.replace_all(",", "", literal=True)
    # A float cannot tell whole numbers of more than 15 digits apart.
    as_number = pl.when(text.str.contains(r"^[0-9]{16,}$")).then(text).otherwise(_float(number))
    clock = text.str.extract(r"[t ]([0-9]{2}:[0-9]{2}(?::[0-9]{2})?)").str.pad_end(6, ":").str.pad_end(8, "0")
    fraction = text.str.extract(r":[0-9]{2}(\.[0-9]*[1-9])").fill_null("")
    day = text.str.replace(r"[t ][0-9]{2}:.*", "")
    day = pl.coalesce(day.str.to_date(form, strict=False, cache=False) for form in _DAY_FORMATS)
    as_time = day.cast(pl.String) + clock.fill_null("00:00:00") + fraction
    spelt = plain.clone()
    for pattern, spelling in ((_NUMBER, as_number), (_DAY, as_time)):
        if len(chosen := plain.str.contains(pattern).arg_true()):
            respelt = plain.gather(chosen).to_frame("text").select(spelling.fill_null(text)).to_series()
            source = np.arange(len(plain))
            source[chosen.to_numpy()] = len(plain) + np.arange(len(chosen))
            spelt = pl.concat((spelt, respelt)).gather(source)
    return spelt.set(spelt.is_in(_MISSING), None)


def _float(text: pl.Expr) -> pl.Expr:
    return text.cast(pl.Float64, strict=False).cast(pl.String)


def _key_matrix(rows: int, columns: int, row: Ints, column: Ints, plain: pl.Series) -> Ints:
    """A hash of each cell's value, 0 where it has none."""
    keys = np.zeros((rows, columns), np.int64)
    keys[row, column] = text_keys(to_texts(by_value(plain).fill_null("")))
    return keys


def _combined(keys: Ints) -> Ints:
    combined = np.zeros(len(keys), np.int64)
    for values in keys.T:
        combined = (combined ^ combined >> 29 ^ values) * _FACTOR
    return combined


def _with_halves(keys: Ints) -> Ints:
    """Keys that also tell the column, and a column more for each half of a row."""
    keys = np.column_stack((keys, *(_combined(keys[:, half::HALVES]) for half in range(HALVES))))
    told: Ints = keys * (2 * np.arange(keys.shape[1]) * _FACTOR + 1)
    return told


def _rarities(values: Ints) -> Floats:
    """In bits. That a value is unique says more, the fewer others stand twice (Good and Turing's estimate)."""
    distinct, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    present = counts[distinct != 0]
    once, twice = int((present == 1).sum()), int((present == 2).sum())
    unseen = np.clip(np.log2(max(once, 1) / (2 * twice + 1)), 0, _UNSEEN)
    bits: Floats = np.log2(max(present.sum(), 1) / counts) + unseen * (counts == 1)
    return bits[which]


def _lay_out(keys: Ints, bits: Floats) -> tuple[Ints, Table]:
    keys = _with_halves(keys)
    flat, width = keys.ravel(), keys.shape[1]
    filled = np.flatnonzero(flat)
    places = filled[np.argsort(flat[filled])]
    new = np.diff(flat[places], prepend=0) != 0
    cells = np.full(len(flat), EMPTY, np.int32)
    cells[places] = np.cumsum(new) - 1
    firsts = np.append(np.flatnonzero(new), len(places))
    row, column = np.divmod(places[new], width)
    worth = bits[row, column.clip(max=bits.shape[1] - 1)]
    codes = cells.reshape(keys.shape)
    kept = _news(codes[:, :-HALVES], np.diff(firsts))
    return flat[places[new]], Table(codes, firsts, (places // width).astype(np.int32), worth, kept)


def _news(cells: Codes, counts: Ints) -> Floats:
    """For each two columns, how surprising agreement in one still is among pairs of rows that agree in the other."""
    columns, filled = cells.shape[1], np.count_nonzero(cells >= 0, axis=0)
    kept, shuffled = np.ones((columns, columns)), np.random.default_rng(0).permutation(len(cells))
    for earlier in range(columns - 1):
        rows = shuffled[cells[shuffled, earlier] >= 0]
        rows = rows[counts[cells[rows, earlier]] > 1]
        rows = rows[np.argsort(cells[rows, earlier], kind="stable")]
        pairs = np.flatnonzero(np.diff(cells[rows, earlier]) == 0)
        pairs = pairs[:: len(pairs) // _MOST_PAIRS + 1]
        ours, theirs = cells[rows[pairs]], cells[rows[pairs + 1]]
        both = (ours >= 0) & (theirs >= 0)
        if len(rows) < _REPEATING * filled[earlier]:  # then a pair that mostly agrees is one person, entered twice
            both &= (2 * (both & (ours == theirs)).sum(axis=1) <= both.sum(axis=1) + 1)[:, None]
        if np.count_nonzero(both[:, earlier]) < _LEAST_PAIRS:
            continue
        compared = both.sum(axis=0)
        by_chance = ((counts[ours] * both).sum(axis=0) / filled.clip(1) / compared.clip(1)).clip(1e-12, 1 - 1e-9)
        given = ((both & (ours == theirs)).sum(axis=0) + by_chance) / (compared + 1)
        kept[:, earlier] = (np.log(given) / np.log(by_chance)).clip(0, 1)
    return kept
