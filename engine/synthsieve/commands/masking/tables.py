"""Masking Arrow tables, at any depth and in any layout. Every value keeps its type."""

import re
from collections import Counter, defaultdict
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from synthsieve.commands.masking.columns import Bucket, ColumnRules
from synthsieve.commands.masking.known import KNOWN
from synthsieve.commands.masking.mentions import OWNERS
from synthsieve.commands.masking.values import ValueMasker, distinct
from synthsieve.corpus.content.embedded import unescaped
from synthsieve.corpus.content.strings import as_utf8
from synthsieve.corpus.fields import TITLE, child
from synthsieve.corpus.metadata import ENUM_KEYS, enum_categories
from synthsieve.corpus.writing.compact import chosen_rows, with_children
from synthsieve.errors import SieveError
from synthsieve.privacy.personal.places import fewest_digits

_TEXT = (pa.string(), pa.large_string(), pa.string_view())
_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())
_LISTS = {
    pa.ListType: pa.list_,
    pa.LargeListType: pa.large_list,
    pa.ListViewType: pa.list_view,
    pa.LargeListViewType: pa.large_list_view,
}
_UNDECODED = re.compile("[\udc80-\udcff]")


class _Place(NamedTuple):
    """owners: the records of each item, as OWNERS. keys: under a map, the rest of each item's path."""

    owners: pl.DataFrame
    path: str = ""
    nullable: bool = True
    bucket: Bucket | None = None
    keys: pl.Series | None = None

    def fields(self, count: int) -> pl.Series:
        return pl.repeat(self.path, count, eager=True) if self.keys is None else self.keys

    def of_items(self, parents: NDArray[Any] | None, count: int) -> "_Place":
        """Return the place of `count` items, each of which lies in the item that `parents` gives, if that is known."""
        if parents is None or len(parents) != count:
            return self._replace(owners=pl.DataFrame([np.arange(count), -1 - np.arange(count)], OWNERS))
        items = pl.DataFrame({"item": np.arange(count), "text": parents.astype(np.int64)})
        return self._replace(owners=items.join(self.owners, on="text").select("record", text="item").select(*OWNERS))


class TableMasker:
    def __init__(self, masker: ValueMasker, rules: ColumnRules) -> None:
        self._masker, self._rules = masker, rules

    def masked(self, table: pa.Table) -> pa.Table:
        """Return the masked table, whose schema depends on the table's schema alone."""
        if len(table):
            columns = chosen_rows(table, np.arange(len(table))).columns
        else:
            columns = [pa.nulls(0, kind) for kind in table.schema.types]
        place = _Place(pl.DataFrame([np.arange(len(table))] * 2, OWNERS))
        fields, arrays = self._members(list(table.schema), columns, place)
        if self._masker.mentions:
            fields, arrays = _MentionMasker(self._masker, ColumnRules((), ()))._members(fields, arrays, place)
        schema = pa.schema(fields)
        described = table.schema.metadata if schema == table.schema else None
        return pa.Table.from_arrays(arrays, schema=schema.with_metadata(described or {}))

    def _members(self, fields: list[pa.Field], arrays: list[pa.Array], place: _Place) -> tuple[list[Any], list[Any]]:
        kept = [at for at, field in enumerate(fields) if not self._rules.drops(child(place.path, field.name))]
        if fields and all(fields[at].name == TITLE for at in kept):
            raise SieveError(f"--drop leaves no column{f' of {place.path}' if place.path else ''}; keep one")
        new_fields, new_arrays = [], []
        for at, name in zip(kept, self._names([fields[at].name for at in kept], place), strict=True):
            field, path = fields[at], child(place.path, fields[at].name)
            keys = None if place.keys is None else place.keys + f".{field.name}"
            bucket = self._rules.bucket(path) or place.bucket
            own_place = _Place(place.owners, path, field.nullable, bucket, keys)
            new_arrays.append(array := self._array(arrays[at], own_place))
            new_fields.append(self._field(field, array.type, own_place).with_name(name))
        return new_fields, new_arrays

    def _names(self, names: list[str], place: _Place) -> list[str]:
        return self._masker.keys(names, place.path)

    def _field(self, field: pa.Field, kind: pa.DataType, place: _Place) -> pa.Field:
        """Return the field with a new type. An Enum's list of categories goes if masking changes any of them.

        Polars then reads the column as a Categorical. Other metadata is the writer's to screen.
        """
        pairs = {} if place.bucket else dict(field.metadata or {})
        for key in ENUM_KEYS:
            categories = pl.Series(enum_categories(pairs.get(key, b"")) or [], dtype=pl.String)
            if len(self._masker.find(unescaped(categories), place._replace(keys=None).fields(len(categories)))):
                del pairs[key]
        return pa.field(field.name, kind, field.nullable, pairs or None)

    def _array(self, array: pa.Array, place: _Place) -> pa.Array:
        """`array` is compact: it starts at its buffers' start, and its children hold its own items alone."""
        kind = array.type
        if isinstance(kind, pa.BaseExtensionType):
            storage = self._array(array.storage, place)
            return pa.ExtensionArray.from_storage(kind, storage) if storage.type == kind.storage_type else storage
        if pa.types.is_dictionary(kind):
            owners = place.owners.with_columns(text=pl.Series(array.indices, dtype=pl.Int64)[place.owners["text"]])
            values = self._array(array.dictionary, place._replace(owners=owners.drop_nulls().unique(), keys=None))
            if values is array.dictionary or values.equals(array.dictionary):
                return array
            coded = values.dictionary_encode()
            indices = coded.indices.take(array.indices).cast(kind.index_type)
            return pa.DictionaryArray.from_arrays(indices, coded.dictionary, ordered=kind.ordered)
        if pa.types.is_struct(kind):
            fields, members = self._members(list(kind), [array.field(at) for at in range(kind.num_fields)], place)
            return with_children(array, pa.struct(fields), members)
        if pa.types.is_map(kind):
            return self._map(array, place)
        if pa.types.is_union(kind) or pa.types.is_run_end_encoded(kind):
            return self._alternatives(array, place._replace(keys=None))
        if kind.num_fields:
            return self._list(array, place)
        if array.null_count == len(array):
            return array
        array = _bucketed(array, place.bucket) if place.bucket else array
        if kind in _TEXT or kind in _BYTES or pa.types.is_fixed_size_binary(kind):
            return _with_texts(array, self._new_texts(array, place))
        if pa.types.is_date(kind) or pa.types.is_timestamp(kind):
            return self._without_known(self._dates(array, place), array, place)
        is_number = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
        return self._without_known(self._numbers(array, place), array, place) if is_number else array

    def _list(self, array: pa.Array, place: _Place) -> pa.Array:
        kind, keys, parents = array.type, None, pc.list_parent_indices(array).to_numpy()
        if place.keys is not None and len(parents) == len(array.values):
            keys = place.keys.gather(parents)
        place = place.of_items(parents, len(array.values))
        items = self._array(array.values, place._replace(nullable=kind.value_field.nullable, keys=keys))
        field = self._field(kind.value_field, items.type, place)
        is_fixed = pa.types.is_fixed_size_list(kind)
        return with_children(array, pa.list_(field, kind.list_size) if is_fixed else _LISTS[type(kind)](field), [items])

    def _map(self, array: pa.Array, place: _Place) -> pa.Array:
        kind, keys, items = array.type, array.values.field(0), array.values.field(1)
        place = place.of_items(np.repeat(np.arange(len(array)), np.diff(array.offsets.to_numpy())), len(keys))
        of_keys, names = _Place(place.owners, place.path, nullable=False), None
        if keys.type in _TEXT and (names := as_utf8(keys.cast(pa.large_binary()))) is not None:
            new, used = self._new_keys(names, of_keys), defaultdict[int, Counter[str]](Counter)
            names = f"{place.path}." + names
            owners = np.searchsorted(array.offsets.to_numpy(), list(new), "right").tolist()
            keys = _with_texts(
                keys, {at: distinct(new[at], used[owner]) for at, owner in zip(new, owners, strict=True)}
            )
        else:
            keys = self._array(keys, of_keys)
        items = self._array(items, place._replace(nullable=kind.item_field.nullable, keys=names))
        fields = [self._field(kind.key_field, keys.type, of_keys), self._field(kind.item_field, items.type, place)]
        entries = pa.StructArray.from_arrays([keys, items], fields=fields)
        is_same = entries.type.equals(array.values.type, check_metadata=True)
        return with_children(array, kind if is_same else pa.map_(*fields), [entries])

    def _alternatives(self, array: pa.Array, place: _Place) -> pa.Array:
        if pa.types.is_union(kind := array.type):
            members = [array.field(at) for at in range(kind.num_fields)]
            members = [self._array(member, place.of_items(None, len(member))) for member in members]
        else:
            members = [array.run_ends, self._array(array.values, place.of_items(None, len(array.values)))]
        if any(member.type != kind.field(at).type for at, member in enumerate(members)):
            raise SieveError(f"the members of {place.path} cannot be dropped or renamed one by one; --drop all of it")
        return with_children(array, kind, members)

    def _new_texts(self, array: pa.Array, place: _Place) -> dict[int, str]:
        """Bytes count as text, as in a scan, if nine tenths of them decode."""
        binary = array.cast(pa.large_binary())
        if (texts := as_utf8(binary)) is not None:
            return self._texts(texts.fill_null(""), place)
        stored = [(value or b"").decode(errors="surrogateescape") for value in binary.to_pylist()]
        read = [_UNDECODED.sub("\ufffd", text) for text in stored]
        read = [text if array.type in _TEXT or 10 * text.count("\ufffd") <= len(text) else "" for text in read]
        return self._texts(pl.Series(read, dtype=pl.String), place, stored)

    def _texts(self, texts: pl.Series, place: _Place, originals: list[str] | None = None) -> dict[int, str]:
        return self._masker.texts(texts, place.fields(len(texts)), place.owners, originals)

    def _new_keys(self, keys: pl.Series, place: _Place) -> dict[int, str]:
        return self._masker.key_texts(keys, place.fields(len(keys)))

    def _dates(self, array: pa.Array, place: _Place) -> pa.Array:
        """Return the array with null for each date of birth. Where none may be null, it is the first of 1970."""
        fields = place.fields(len(array))
        if not self._masker.may_hold_dates(fields):
            return array
        rows = [*self._masker.numbers(pl.Series(array).dt.date().cast(pl.String).fill_null(""), fields)]
        return _blanked(array, rows, place)

    def _without_known(self, array: pa.Array, unmasked: pa.Array, place: _Place) -> pa.Array:
        """Return numbers or dates less those that the rest of their record shows to be a known person's."""
        if not len(records := self._masker.known_records(place.path)):
            return array
        rows = place.owners.filter(pl.col("record").is_in(records.implode()))["text"].unique().to_numpy()
        is_left = pc.equal(array, unmasked).fill_null(False)  # the others are null or pseudonyms by now
        rows = rows[is_left.to_numpy(zero_copy_only=False)[rows]]
        self._masker.found.update([KNOWN] * len(rows))
        return _blanked(array, rows, place)

    def _numbers(self, array: pa.Array, place: _Place) -> pa.Array:
        kind = array.type
        sizes = array.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        digits = fewest_digits(place.fields(1), self._masker.finder)
        least = np.where(digits > 1, 10 ** (digits - 1), 0)
        if not len(rows := np.flatnonzero((sizes >= least) & (sizes == np.floor(sizes)) & np.isfinite(sizes))):
            return array
        whole = array.take(rows)
        spelt = pl.Series(whole).cast(pl.String) if pa.types.is_floating(kind) else pl.Series(whole.cast(pa.string()))
        fields = place.fields(len(rows)) if place.keys is None else place.keys.gather(rows)
        if not (new := self._masker.numbers(spelt, fields)):
            return array
        numbers = [
            (None if place.nullable else 0) if number is None else _fitted(number, kind) for number in new.values()
        ]
        return pc.replace_with_mask(array, _at(rows[list(new)], len(array)), pa.array(numbers, kind))


class _MentionMasker(TableMasker):
    """Goes over a table that is masked already, for the further mentions of each record's names."""

    def _texts(self, texts: pl.Series, place: _Place, originals: list[str] | None = None) -> dict[int, str]:
        return self._masker.further_mentions(texts, place.owners, originals)

    def _names(self, names: list[str], place: _Place) -> list[str]:
        return names

    def _new_keys(self, keys: pl.Series, place: _Place) -> dict[int, str]:
        return {}

    def _numbers(self, array: pa.Array, place: _Place) -> pa.Array:
        return array

    _dates = _numbers

    def _without_known(self, array: pa.Array, unmasked: pa.Array, place: _Place) -> pa.Array:
        return array


def _blanked(array: pa.Array, rows: Any, place: _Place) -> pa.Array:
    blank = pa.scalar(None if place.nullable else 0, array.type)
    return pc.if_else(_at(rows, len(array)), blank, array) if len(rows) else array


def _at(rows: Any, count: int) -> pa.Array:
    chosen = np.zeros(count, bool)
    chosen[rows] = True
    return pa.array(chosen)


def _with_texts(array: pa.Array, new: dict[int, str]) -> pa.Array:
    """The rows of `new` rise."""
    if not new:
        return array
    values = [text.encode(errors="surrogateescape") for text in new.values()]
    if pa.types.is_fixed_size_binary(kind := array.type):
        values = [value.ljust(kind.byte_width)[: kind.byte_width] for value in values]
    binary, replacements = array.cast(pa.large_binary()), pa.array(values, pa.large_binary())
    return pc.replace_with_mask(binary, _at(list(new), len(array)), replacements).cast(kind, safe=False)


def _fitted(pseudonym: int, kind: pa.DataType) -> int:
    """A narrow type keeps fewer of its digits."""
    if pa.types.is_unsigned_integer(kind):
        return int(-pseudonym % (1 << kind.bit_width))
    if pa.types.is_floating(kind):
        room = 2 << np.finfo(f"f{kind.byte_width}").nmant
    else:
        room = 10 ** (kind.precision - kind.scale) if pa.types.is_decimal(kind) else 1 << kind.bit_width - 1
    return -int(-pseudonym % room)


def _bucketed(array: pa.Array, bucket: Bucket) -> pa.Array:
    kind = array.type
    try:
        if bucket.unit and (pa.types.is_date(kind) or pa.types.is_timestamp(kind)):
            return pc.floor_temporal(array, unit=bucket.unit)
        coded = array.cast(pa.large_string()).dictionary_encode()
        coarse = [bucket.of(value, is_number=kind not in _TEXT) for value in coded.dictionary.to_pylist()]
        return pa.array(coarse, pa.large_string()).take(coded.indices).cast(kind)
    except pa.ArrowException:
        raise bucket.unfit(f"one whose bucket fits the column's type, {kind}") from None
