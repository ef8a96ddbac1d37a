"""The strings and columns of an Arrow table, a column at a time."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from synthsieve.corpus.content.binary import sort_bytes
from synthsieve.corpus.content.strings import Content, Strings, as_utf8, joined
from synthsieve.corpus.content.token_ids import may_name_token_ids
from synthsieve.corpus.content.unscanned import count_left_out
from synthsieve.corpus.fields import child, folded, is_text, left_out_part
from synthsieve.corpus.options import MAX_DEPTH, TOO_DEEP, ReadOptions
from synthsieve.support.columns import Numbers, coded

_TEXT = (pa.string(), pa.large_string(), pa.string_view())
_BYTES = (pa.binary(), pa.large_binary(), pa.binary_view())
_LISTS = (pa.ListType, pa.LargeListType, pa.FixedSizeListType, pa.ListViewType, pa.LargeListViewType)
_SCALARS = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_temporal, pa.types.is_boolean)


class _Path(NamedTuple):
    order: tuple[int, ...]  # sorts paths as they would stand in a JSON record
    name: str

    def member(self, position: int, name: str) -> "_Path":
        return _Path((*self.order, position), child(self.name, name))


class _Place(NamedTuple):
    """Item i of an array stands in record[i] at paths[path[i]]."""

    record: Numbers
    path: Numbers
    paths: list[_Path]

    def take(self, chosen: Numbers) -> "_Place":
        return _Place(self.record[chosen], self.path[chosen], self.paths)

    def holding(self, values: pl.Series) -> Strings:
        return Strings(self.record, self.path, [path.name for path in self.paths], values)

    def member(self, position: int, name: str) -> "_Place":
        return _Place(self.record, self.path, [path.member(position, name) for path in self.paths])


def is_scanned(field: pa.Field, options: ReadOptions, in_list: bool = False) -> bool:
    """Whether a field holds text, lists that may be token ids, or scalars that the options ask for."""
    pending = [(field, in_list, "" if in_list else field.name)]  # the last is the nearest name above any lists
    while pending:
        field, in_list, name = pending.pop()
        kind = field.type
        while isinstance(kind, pa.DictionaryType | pa.BaseExtensionType):
            kind = kind.value_type if isinstance(kind, pa.DictionaryType) else kind.storage_type
        if kind in _TEXT or _is_bytes(kind) or is_text(field.name):
            return True
        if _is_integer_list(kind) and may_name_token_ids(name):
            return True
        if options.scalars and _is_scalar(kind) and not (in_list and _most_digits(kind) < options.scalars):
            return True
        is_struct = pa.types.is_struct(kind)
        members = map(kind.field, range(kind.num_fields))
        pending += [(member, not is_struct, member.name if is_struct else name) for member in members]
    return False


def _is_integer_list(kind: pa.DataType) -> bool:
    return isinstance(kind, _LISTS) and pa.types.is_integer(kind.value_type)


def _is_scalar(kind: pa.DataType) -> bool:
    return not pa.types.is_interval(kind) and any(is_kind(kind) for is_kind in _SCALARS)


def _most_digits(kind: pa.DataType) -> int:
    """Of a whole number that the type holds exactly."""
    if pa.types.is_floating(kind):
        return int(np.finfo(f"f{kind.byte_width}").precision)
    return len(str(1 << kind.bit_width)) if pa.types.is_integer(kind) or pa.types.is_decimal(kind) else 0


def _is_bytes(kind: pa.DataType) -> bool:
    return kind in _BYTES or pa.types.is_fixed_size_binary(kind)


def table_content(table: pa.Table, options: ReadOptions, unread: Sequence[str] = ()) -> Content:
    """Return what the table holds. `unread` names the columns that its file has besides."""
    walk = _Walk(options)
    top = _Place(np.arange(len(table)), np.zeros(len(table), np.int64), [_Path((), "")])
    named = {folded(name) for name in (*options.fields, *options.id_fields)}
    for position, (field, column) in enumerate(zip(table.schema, table.columns, strict=True)):
        if not is_scanned(field, options):
            continue
        if folded(field.name) in named:
            walk.visit(_whole(column), top.member(position, field.name))
        else:
            walk.visit_member(_whole(column), top, position, field.name, holders=top)
    found = {name: _column(table, name) for name in (*options.id_fields, *options.columns)}
    columns = {name: column for name, column in found.items() if column is not None}
    strings, lists, unscanned = walk.strings(), joined(walk.lists), joined(walk.unscanned)
    names: list[str] = []
    left_out: dict[str, int] = {}
    if options.fields or options.id_field:
        names = [f"<value {at}>" if is_text(name) else name for at, name in enumerate(table.column_names)]
        names += unread
    if options.fields:
        for values in (strings, lists, unscanned):
            left_out |= count_left_out(values, options.fields)
        not_named = [name for name in (*table.column_names, *unread) if left_out_part(name, options.fields) == name]
        left_out |= {name: len(table) for name in not_named if not is_text(name)}
    return Content(
        strings=strings,
        columns=columns,
        faults=walk.faults,
        scalars=joined(walk.scalars),
        lists=lists,
        unscanned=unscanned,
        left_out=left_out,
        names=names,
    )


def _whole(column: pa.ChunkedArray) -> pa.Array:
    """Dictionaries are decoded first: joining them would cost their size, not the batch's."""
    chunks = [_decoded(chunk) if isinstance(chunk, pa.DictionaryArray) else chunk for chunk in column.chunks]
    return chunks[0] if len(chunks) == 1 else pa.concat_arrays(chunks)


def _decoded(array: pa.DictionaryArray) -> pa.Array:
    values = array.dictionary
    return (values.cast(pa.large_string()) if values.type == pa.string_view() else values).take(array.indices)


class _Walk:
    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self.scalars: list[Strings] = []
        self.lists: list[Strings] = []
        self.unscanned: list[Strings] = []
        self.faults: dict[int, str] = {}
        self._pieces: list[Strings] = []
        self._paths: list[_Path] = []

    def strings(self) -> Strings:
        strings = joined(self._pieces)
        order = sorted(range(len(self._paths)), key=self._paths.__getitem__)
        if order == list(range(len(order))):
            return strings
        return strings.take(np.argsort(np.argsort(order)[strings.path], kind="stable"))

    def visit(self, array: pa.Array, place: _Place) -> None:
        kind = array.type
        if array.null_count == len(array):
            return
        if len(place.paths[0].order) > MAX_DEPTH:
            self.faults.update(dict.fromkeys(place.record[np.asarray(array.is_valid())].tolist(), TOO_DEEP))
        elif kind in _TEXT:
            self._add(self._text(array, place), place)
        elif _is_bytes(kind):
            text, why = sort_bytes(pl.Series(array))
            self._add(text, place)
            self.unscanned.append(place.holding(why).where(why.is_not_null().to_numpy()))
        elif isinstance(kind, pa.BaseExtensionType):
            self.visit(array.storage, place)
        elif pa.types.is_dictionary(kind):
            self.visit(_decoded(array), place)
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
            if _is_integer_list(kind):
                self._add_lists(array, place)
            if is_scanned(kind.field(0), self._options, in_list=True):
                self._visit_list(array, place)
        elif self._options.scalars and _is_scalar(kind):
            self._add_scalars(_spelt_out(array), place)

    def visit_member(self, array: pa.Array, place: _Place, position: int, name: str, holders: _Place) -> None:
        """A name that is text is scanned in all its `holders`, since it is written with a null value too."""
        if is_text(name):
            self._add(pl.repeat(name, len(holders.record), eager=True), holders.member(position, f"<key {position}>"))
            name = f"<value {position}>"
        self.visit(array, place.member(position, name))

    def _visit_list(self, array: pa.Array, place: _Place) -> None:
        items, chosen = array.flatten(), None
        if _is_scalar(items.type):
            sizes = items.cast(pa.float64(), safe=False) if _most_digits(items.type) else pa.nulls(len(items), "f8")
            chosen = np.flatnonzero(np.abs(sizes.to_numpy(zero_copy_only=False)) >= 10.0 ** (self._options.scalars - 1))
            if not len(chosen):
                return
        owners, positions = _items(array, place)
        if chosen is not None:
            items, owners, positions = items.take(chosen), owners.take(chosen), positions[chosen]
        path, distinct = _distinct(owners.path, positions)
        parents = ((place.paths[parent], position) for parent, position in distinct)
        paths = [_Path((*parent.order, position), f"{parent.name}[{position}]") for parent, position in parents]
        self.visit(items, _Place(owners.record, path, paths))

    def _visit_map(self, array: pa.Array, place: _Place) -> None:
        entries = array.view(pa.list_(array.type.field(0)))
        owners, positions = _items(entries, place)
        keys, values = entries.flatten().flatten()
        if keys.type not in _TEXT or not len(keys):
            self._visit_list(entries, place)
            return
        texts = self._text(keys, owners).fill_null("")
        codes, names = coded(texts.to_arrow())
        long = np.array([is_text(name) for name in names])[codes]
        path, distinct = _distinct(owners.path, positions, np.where(long, 0, codes + 1))
        members = [(place.paths[parent], position, code) for parent, position, code in distinct]
        key_paths = [parent.member(position, f"<key {position}>") for parent, position, _ in members]
        self._add(texts.filter(long), _Place(owners.record, path, key_paths).take(np.flatnonzero(long)))
        paths = [parent.member(at, names[code - 1] if code else f"<value {at}>") for parent, at, code in members]
        self.visit(values, _Place(owners.record, path, paths))
        if self._options.scalars:
            self._add_scalars(pl.repeat("", len(keys), eager=True), _Place(owners.record, path, paths))

    def _visit_union(self, array: pa.Array, place: _Place) -> None:
        array = pa.concat_arrays([array])  # a slice's type codes ignore its offset
        for number, code in enumerate(array.type.type_codes):
            chosen = np.flatnonzero(array.type_codes.to_numpy() == code)
            items = array.offsets.to_numpy()[chosen] if array.type.mode == "dense" else chosen
            self.visit(array.field(number).take(items), place.take(chosen))

    def _text(self, array: pa.Array, place: _Place) -> pl.Series:
        """Arrow's readers don't check that strings are UTF-8."""
        binary = array.view(_BYTES[_TEXT.index(array.type)])
        if (text := as_utf8(binary)) is not None:
            return text
        texts: list[str] = []
        for record, value in zip(place.record.tolist(), binary.to_pylist(), strict=True):
            decoded = (value or b"").decode(errors="replace")
            if decoded.encode() != (value or b""):
                self.faults[record] = "a string is not valid UTF-8; write the file again"
            texts.append(decoded)
        return pl.Series(texts, dtype=pl.String)

    def _add(self, text: pl.Series, place: _Place) -> None:
        self._pieces.append(place.holding(text))
        self._paths += place.paths

    def _add_scalars(self, text: pl.Series, place: _Place) -> None:
        self.scalars.append(place.holding(text))

    def _add_lists(self, array: pa.Array, place: _Place) -> None:
        import pyarrow.compute as pc

        if any(may_name_token_ids(path.name) for path in place.paths):
            offsets = np.append(0, np.cumsum(pc.list_value_length(array).fill_null(0).to_numpy(), dtype=np.int64))
            lists = pa.LargeListArray.from_arrays(offsets, array.flatten().cast(pa.int64(), safe=False))
            self.lists.append(place.holding(pl.Series(lists)))


def _spelt_out(scalars: pa.Array) -> pl.Series:
    """A time with a zone is given in UTC, and a whole float without an exponent."""
    if pa.types.is_timestamp(scalars.type):
        scalars = scalars.view(pa.timestamp(scalars.type.unit))
    return pl.Series(scalars).cast(pl.String) if pa.types.is_floating(scalars.type) else pl.Series(scalars.cast("utf8"))


def _items(lists: pa.Array, place: _Place) -> tuple[_Place, Numbers]:
    """For each item of the lists, the place of its list and its position there."""
    import pyarrow.compute as pc

    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    owner = np.repeat(np.arange(len(lists)), lengths)
    return place.take(owner), np.arange(len(owner)) - (np.cumsum(lengths) - lengths)[owner]


def _distinct(*columns: Numbers) -> tuple[Numbers, Iterator[Sequence[int]]]:
    """The distinct rows of the columns, and for each row which of them it is."""
    shape = [int(column.max(initial=0)) + 1 for column in columns]
    distinct, which = np.unique(np.ravel_multi_index(columns, shape), return_inverse=True)
    return which, zip(*(column.tolist() for column in np.unravel_index(distinct, shape)), strict=True)


def _column(table: pa.Table, name: str) -> pl.Series | None:
    names = table.column_names
    if "." not in name and folded(name) not in map(folded, names):
        return None
    alike = [position for position, other in enumerate(names) if folded(other) == folded(name)]
    if alike:
        return _series(table.column(names.index(name) if name in names else alike[0]))
    for field, column in zip(table.schema, table.columns, strict=True):
        if folded(name).startswith(folded(field.name) + ".") and pa.types.is_struct(field.type):
            return _column(pa.table([column], names=[field.name]).flatten(), name)
    return None


def _series(column: pa.ChunkedArray) -> pl.Series:
    """Polars trusts what it is given, so values that are not sound become null."""
    if column.type in _TEXT and (text := as_utf8(_whole(column).view(_BYTES[_TEXT.index(column.type)]))) is not None:
        return text
    try:
        column.validate(full=True)
    except pa.ArrowInvalid:
        if len(column) == 1:
            return pl.Series([None])
        halves = column.slice(0, len(column) // 2), column.slice(len(column) // 2)
        return pl.concat([_series(half).to_frame("") for half in halves], how="vertical_relaxed").to_series()
    return pl.Series(column)
