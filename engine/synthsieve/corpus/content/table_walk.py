"""A walk through nested Arrow arrays that gathers their strings, an array at a time and never a record at a time.

A `Place` goes down with each array, and says in which record and at which path each of its items stands.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from synthsieve.corpus.content.arrow_types import (
    TEXT_TYPES,
    as_bytes,
    holds_numbers,
    is_bytes,
    is_integer_list,
    is_scalar,
    is_scanned,
    most_digits,
    without_dictionary,
)
from synthsieve.corpus.content.binary import sort_bytes
from synthsieve.corpus.content.opaque import hashed, names_media_array
from synthsieve.corpus.content.strings import Strings, as_utf8, joined
from synthsieve.corpus.content.token_ids import may_name_token_ids
from synthsieve.corpus.content.unscanned import DIGEST
from synthsieve.corpus.fields import child, is_text
from synthsieve.corpus.options import MAX_DEPTH, TOO_DEEP, ReadOptions
from synthsieve.support.columns import Numbers, coded


class _Path(NamedTuple):
    order: tuple[int, ...]  # sorts paths as they would stand in a JSON record
    name: str

    def member(self, position: int, name: str) -> "_Path":
        return _Path((*self.order, position), child(self.name, name))


class Place(NamedTuple):
    """Item i of an array stands in record[i] at paths[path[i]]."""

    record: Numbers
    path: Numbers
    paths: list[_Path]

    @staticmethod
    def of_records(count: int) -> "Place":
        """Return the place of a table's rows themselves."""
        return Place(np.arange(count), np.zeros(count, np.int64), [_Path((), "")])

    def take(self, chosen: Numbers) -> "Place":
        return Place(self.record[chosen], self.path[chosen], self.paths)

    def holding(self, values: pl.Series) -> Strings:
        return Strings(self.record, self.path, [path.name for path in self.paths], values)

    def member(self, position: int, name: str) -> "Place":
        return Place(self.record, self.path, [path.member(position, name) for path in self.paths])


class Walk:
    """Visit each column, and then take `strings()` and the attributes, which are those of `Content`."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self.scalars: list[Strings] = []
        self.lists: list[Strings] = []
        self.unscanned: list[Strings] = []
        self.opaque: list[Strings] = []
        self.faults: dict[int, str] = {}
        self._strings: list[Strings] = []
        self._paths: list[_Path] = []

    def strings(self) -> Strings:
        """Return the strings. Those of a record are in the order that they would have in JSON."""
        strings = joined(self._strings)
        order = sorted(range(len(self._paths)), key=self._paths.__getitem__)
        if order == list(range(len(order))):
            return strings
        rank_of_path = np.argsort(order)
        return strings.take(np.argsort(rank_of_path[strings.path], kind="stable"))

    def visit(self, array: pa.Array, place: Place) -> None:
        kind = array.type
        if array.null_count == len(array):
            return
        if len(place.paths[0].order) > MAX_DEPTH:
            self.faults.update(dict.fromkeys(place.record[np.asarray(array.is_valid())].tolist(), TOO_DEEP))
        elif kind in TEXT_TYPES:
            self._add(self._text(array, place), place)
        elif is_bytes(kind):
            text, why = sort_bytes(pl.Series(array))
            self._add(text, place)
            self.unscanned.append(place.holding(why).where(why.is_not_null().to_numpy()))
            if self._options.opaque:
                is_content = (why != DIGEST).fill_null(False).to_numpy()
                self.opaque.append(hashed(place.holding(pl.Series(array)).where(is_content)))
        elif isinstance(kind, pa.BaseExtensionType):
            self.visit(array.storage, place)
        elif pa.types.is_dictionary(kind):
            self.visit(without_dictionary(array), place)
        elif pa.types.is_run_end_encoded(kind):
            runs = np.searchsorted(array.run_ends.to_numpy(), np.arange(len(array)) + array.offset, side="right")
            self.visit(array.values.take(runs), place)
        elif pa.types.is_union(kind):
            self._visit_union(array, place)
        elif pa.types.is_struct(kind):
            holders = place.take(np.flatnonzero(np.asarray(array.is_valid()))) if array.null_count else place
            for position, (field, member) in enumerate(zip(kind, array.flatten(), strict=True)):
                if is_scanned(field, self._options):
                    self.visit_member(member, place, position, field.name, holders)
        elif pa.types.is_map(kind):
            self._visit_map(array, place)
        elif kind.num_fields:
            if self._options.opaque and holds_numbers(kind) and any(names_media_array(at.name) for at in place.paths):
                self.opaque.append(hashed(place.holding(pl.Series(array))))
            if is_integer_list(kind):
                self._add_lists(array, place)
            if is_scanned(kind.field(0), self._options, in_list=True):
                self._visit_list(array, place)
        elif self._options.scalars and is_scalar(kind):
            self._add_scalars(_spelt_out(array), place)

    def visit_member(self, array: pa.Array, place: Place, position: int, name: str, holders: Place) -> None:
        """A name that is text is scanned in all its `holders`, since it is written with a null value too."""
        if is_text(name):
            self._add(pl.repeat(name, len(holders.record), eager=True), holders.member(position, f"<key {position}>"))
            name = f"<value {position}>"
        self.visit(array, place.member(position, name))

    def _visit_list(self, array: pa.Array, place: Place) -> None:
        items, chosen = array.flatten(), None
        if is_scalar(items.type):
            chosen = _long_numbers(items, least_digits=self._options.scalars)
            if not len(chosen):
                return
        owners, positions = _items(array, place)
        if chosen is not None:
            items, owners, positions = items.take(chosen), owners.take(chosen), positions[chosen]
        path, distinct = _distinct(owners.path, positions)
        parents = ((place.paths[parent], position) for parent, position in distinct)
        paths = [_Path((*parent.order, position), f"{parent.name}[{position}]") for parent, position in parents]
        self.visit(items, Place(owners.record, path, paths))

    def _visit_map(self, array: pa.Array, place: Place) -> None:
        """A map with keys of text is read as an object. A key that reads like text is a string, and names no path."""
        entries = array.view(pa.list_(array.type.field(0)))
        owners, positions = _items(entries, place)
        keys, values = entries.flatten().flatten()
        if keys.type not in TEXT_TYPES or not len(keys):
            self._visit_list(entries, place)
            return
        texts = self._text(keys, owners).fill_null("")
        codes, names = coded(texts.to_arrow())
        is_prose = np.array([is_text(name) for name in names])[codes]
        path, distinct = _distinct(owners.path, positions, np.where(is_prose, 0, codes + 1))  # 0 for no name
        members = [(place.paths[parent], position, code) for parent, position, code in distinct]
        key_paths = [parent.member(position, f"<key {position}>") for parent, position, _ in members]
        self._add(texts.filter(is_prose), Place(owners.record, path, key_paths).take(np.flatnonzero(is_prose)))
        paths = [parent.member(at, names[code - 1] if code else f"<value {at}>") for parent, at, code in members]
        self.visit(values, Place(owners.record, path, paths))
        if self._options.scalars:
            self._add_scalars(pl.repeat("", len(keys), eager=True), Place(owners.record, path, paths))

    def _visit_union(self, array: pa.Array, place: Place) -> None:
        array = pa.concat_arrays([array])  # a slice's type codes ignore its offset
        for number, code in enumerate(array.type.type_codes):
            chosen = np.flatnonzero(array.type_codes.to_numpy() == code)
            items = array.offsets.to_numpy()[chosen] if array.type.mode == "dense" else chosen
            self.visit(array.field(number).take(items), place.take(chosen))

    def _text(self, array: pa.Array, place: Place) -> pl.Series:
        """Return the array as text. A string that is not UTF-8 makes its record unreadable."""
        binary = as_bytes(array)
        if (text := as_utf8(binary)) is not None:
            return text
        texts: list[str] = []
        for record, value in zip(place.record.tolist(), binary.to_pylist(), strict=True):
            decoded = (value or b"").decode(errors="replace")
            if decoded.encode() != (value or b""):
                self.faults[record] = "a string is not valid UTF-8; write the file again"
            texts.append(decoded)
        return pl.Series(texts, dtype=pl.String)

    def _add(self, text: pl.Series, place: Place) -> None:
        self._strings.append(place.holding(text))
        self._paths += place.paths

    def _add_scalars(self, text: pl.Series, place: Place) -> None:
        self.scalars.append(place.holding(text))

    def _add_lists(self, array: pa.Array, place: Place) -> None:
        import pyarrow.compute as pc

        if any(may_name_token_ids(path.name) for path in place.paths):
            offsets = np.append(0, np.cumsum(pc.list_value_length(array).fill_null(0).to_numpy(), dtype=np.int64))
            lists = pa.LargeListArray.from_arrays(offsets, array.flatten().cast(pa.int64(), safe=False))
            self.lists.append(place.holding(pl.Series(lists)))


def _long_numbers(scalars: pa.Array, least_digits: int) -> Numbers:
    """Return the positions of the numbers that have so many digits before the point."""
    if not most_digits(scalars.type):
        return np.empty(0, np.int64)
    values = scalars.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    return np.flatnonzero(np.abs(values) >= 10.0 ** (least_digits - 1))


def _spelt_out(scalars: pa.Array) -> pl.Series:
    """Return scalars as text: a time with a zone in UTC, and a whole float without an exponent."""
    if pa.types.is_timestamp(scalars.type):
        scalars = scalars.view(pa.timestamp(scalars.type.unit))
    return pl.Series(scalars).cast(pl.String) if pa.types.is_floating(scalars.type) else pl.Series(scalars.cast("utf8"))


def _items(lists: pa.Array, place: Place) -> tuple[Place, Numbers]:
    """Return for each item of the lists, the place of its list and its position there."""
    import pyarrow.compute as pc

    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    owner = np.repeat(np.arange(len(lists)), lengths)
    return place.take(owner), np.arange(len(owner)) - (np.cumsum(lengths) - lengths)[owner]


def _distinct(*columns: Numbers) -> tuple[Numbers, Iterator[Sequence[int]]]:
    """Return for each row of the columns which of the distinct rows it is, and those rows."""
    shape = [int(column.max(initial=0)) + 1 for column in columns]
    distinct, which = np.unique(np.ravel_multi_index(columns, shape), return_inverse=True)
    return which, zip(*(column.tolist() for column in np.unravel_index(distinct, shape)), strict=True)
