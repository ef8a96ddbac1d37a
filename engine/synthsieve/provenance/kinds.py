"""Records that name the same generator, dataset or licence are of one kind, and a kind is judged once."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.corpus.batch import Batch
from synthsieve.support.values import as_text, is_blank, stated
from synthsieve_kernels.texts import Ints

MOST_LISTED = 100

FEW = 64
_LICENCE = r"[A-Za-z0-9.+():-]{1,64}"
_NAME = rf"^(?:\S{{1,200}}(?: \S{{1,60}}){{0,11}}|{_LICENCE}(?: (?:AND|OR|WITH|and|or|with) {_LICENCE}){{1,40}})$"
_NO_NAME = "<text>"

Names = tuple[str | None, ...]


class Kinds(NamedTuple):
    """names: each kind's values, trimmed; None where there is none. Record i is of kind of_record[i]."""

    names: list[Names]
    records: Ints
    of_record: Ints


class Coded(NamedTuple):
    """A column's distinct values as text and as names, and which name each record has; None if all have one."""

    texts: list[str | None]
    names: list[str | None]
    codes: Ints | None


def kinds_of(batch: Batch, columns: Sequence[str]) -> Kinds:
    parts, count = [coded_column(batch, name) for name in columns], len(batch.records)
    of_record, chosen = np.zeros(count, np.int64), np.zeros((min(count, 1), len(parts)), np.int64)
    for at, part in enumerate(parts):
        if part.codes is not None:
            pairs, of_record = _renumbered(of_record * len(part.names) + part.codes, len(chosen) * len(part.names))
            chosen = chosen[pairs // len(part.names)]
            chosen[:, at] = pairs % len(part.names)
    names = [tuple(part.names[code] for part, code in zip(parts, kind, strict=True)) for kind in chosen.tolist()]
    return Kinds(names, np.bincount(of_record) if len(names) != 1 else np.array([count]), of_record)


def coded_column(batch: Batch, name: str) -> Coded:
    """Worked out once, however many checks ask."""
    known = batch.derived(_coded_columns)
    if name not in known:
        known[name] = _coded(batch.columns[name])
    return known[name]


def _coded_columns(batch: Batch) -> dict[str, Coded]:
    return {}


def _coded(column: pl.Series) -> Coded:
    if (nulls := column.null_count()) == len(column):
        return Coded([None], [None], None)
    column = column if column.dtype.is_numeric() else as_text(column)
    if not nulls and (first := column.item(0)) == column.item(-1) and (column == first).all():
        codes, distinct = None, column.head(1)
    else:
        encoded = as_text(column).rechunk().to_arrow(compat_level=pl.CompatLevel.newest()).dictionary_encode("encode")
        codes, distinct = encoded.indices.to_numpy(), pl.Series(encoded.dictionary)
    texts = (distinct := as_text(distinct)).to_list()
    return Coded(texts, list(map(_name, texts)) if len(texts) <= FEW else as_name(distinct).to_list(), codes)


def _renumbered(keys: Ints, bound: int) -> tuple[Ints, Ints]:
    """The distinct keys, all under the bound, and which one each is."""
    if bound > len(keys):
        return np.unique(keys, return_inverse=True)
    present = np.bincount(keys, minlength=bound) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[keys]


@lru_cache(maxsize=4096)
def _name(text: str | None) -> str | None:
    if text is None or is_blank(text):
        return None
    return text.strip() if re.search(_NAME, text.strip()) else _NO_NAME


def as_name(column: pl.Series) -> pl.Series:
    """Results quote names, so a value that reads like a passage of text is not given."""
    text = stated(column)
    return text.set(~text.str.contains(_NAME).fill_null(True), _NO_NAME)


def counted(fields: Sequence[str], names: Sequence[Names], records: Sequence[int] | Ints) -> pl.DataFrame:
    """A table of kinds for a check's state."""
    table = (_few_named if len(names) <= FEW else _named)(tuple(fields), tuple(names))
    table = table.hstack([pl.Series("records", np.asarray(records, np.int64))])
    return table if len(table) <= MOST_LISTED else first_kinds([table])


def _named(fields: tuple[str, ...], names: tuple[Names, ...]) -> pl.DataFrame:
    return pl.DataFrame([pl.Series(field, [kind[at] for kind in names], pl.String) for at, field in enumerate(fields)])


_few_named = lru_cache(maxsize=256)(_named)


def first_kinds(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The first in sorted order, and one more to show that others follow. So counts are exact however they merge."""
    fields = tables[0].columns[:-1]
    return pl.concat(tables).group_by(fields).sum().sort(fields, nulls_last=True).head(MOST_LISTED + 1)
