"""The strings and columns of JSON records.

A kernel walks the records and gives an entry for each value, with its path. No record becomes a Python object.
"""

import io
import re
import sys

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from synthsieve.corpus.content.opaque import hashed, names_media_array
from synthsieve.corpus.content.strings import NO_STRINGS, Content, Strings, as_utf8
from synthsieve.corpus.content.token_ids import may_name_token_ids, parsed_lists
from synthsieve.corpus.content.unscanned import count_left_out
from synthsieve.corpus.fields import LONG_PHRASE, LONG_WORD, folded
from synthsieve.corpus.inputs.streams import not_encoded
from synthsieve.corpus.options import MAX_DEPTH, MAX_RECORD_BYTES, MAX_RECORD_STRINGS, TOO_DEEP, TOO_MANY, ReadOptions
from synthsieve.support.columns import Numbers, coded, to_column
from synthsieve_kernels.parsing.integer_lists import MARK, quote_integer_lists
from synthsieve_kernels.parsing.walk import BROKEN, CONTAINER, CROWDED, DEEP, KEY, SCALAR, STRING, Entries, Limits, walk
from synthsieve_kernels.texts import Bytes, Ints, slices

_LIMITS = Limits(MAX_DEPTH, MAX_RECORD_STRINGS, MAX_RECORD_BYTES, LONG_PHRASE, LONG_WORD)
_INTEGER_LIST = r"\[\s*-?\d+\s*,\s*-?\d+\s*[,\]]"  # how one begins
_TOP_LEVEL = re.compile(r"[^.\[]+")
# A first guess at the room that the walk needs. It starts again with more if that is too little.
_DATA_BYTES_PER_ENTRY = _PATH_BYTES_PER_ENTRY = 32
_CAUSES = {BROKEN: "not valid JSON; fix it", DEEP: TOO_DEEP, CROWDED: TOO_MANY}


def json_content(data: Bytes, starts: Ints, ends: Ints, options: ReadOptions) -> Content:
    """Return what the records hold. Record i is data[starts[i]:ends[i]]."""
    misencoded = _misencoded(data, starts, ends)
    ends = ends.copy()
    ends[misencoded] = starts[misencoded]  # so that the walk gives no text of theirs
    entries, count, codes = _walk(data, starts, ends, _LIMITS._replace(long_number=options.scalars))
    faults = {record: _CAUSES[codes[record]] for record in np.flatnonzero(codes).tolist()}
    faults.update(dict.fromkeys(misencoded, not_encoded(options)))

    unnamed = _values(entries, count)
    values, kinds = _named(unnamed), entries.kind[:count]
    has_lists = _may_hold_integer_lists(data, entries.start[:count][kinds == CONTAINER])
    return Content(
        strings=values.take(np.flatnonzero(kinds == STRING)),
        columns=_columns(data, entries, unnamed, len(starts), options),
        faults=faults,
        scalars=values.take(np.flatnonzero(kinds != STRING)) if options.scalars else NO_STRINGS,
        lists=_integer_lists(data, starts, ends, sound=codes == 0) if has_lists else NO_STRINGS,
        unscanned=NO_STRINGS,
        left_out=count_left_out(unnamed, options.fields),
        names=[path for path in unnamed.paths if _TOP_LEVEL.fullmatch(path)] if options.id_field else [],
        opaque=[_media_arrays(data, entries, values)] if options.opaque else [],
    )


def _media_arrays(data: Bytes, entries: Entries, values: Strings) -> Strings:
    """Return the lists of numbers that are images or recordings, each with a hash of its spelling."""
    chosen = np.flatnonzero(values.path_is(names_media_array) & (entries.kind[: len(values.path)] == CONTAINER))
    arrays = values.take(chosen)._replace(text=to_column(slices(data, entries.start[chosen], entries.end[chosen])))
    arrays = arrays.where(arrays.text.str.contains(r"^\[[\[\s]*-?\d").to_numpy())
    return hashed(arrays._replace(text=arrays.text.str.replace_all(" ", "", literal=True)))


def _columns(
    data: Bytes, entries: Entries, values: Strings, records: int, options: ReadOptions
) -> dict[str, pl.Series]:
    """Return those of the id fields and the asked columns that some record has, each with a row for every record."""
    names = dict.fromkeys((*options.id_fields, *options.columns))
    # Each name gets a number from 1, so that one pass over the entries finds the values of all.
    numbers = {name: number for number, name in enumerate(dict.fromkeys(map(folded, names)), 1)}
    number_of_path = np.array([numbers.get(folded(path), 0) for path in values.paths], np.min_scalar_type(len(numbers)))
    if not number_of_path.any():
        return {}
    is_value = entries.kind[: len(values.path)] != KEY
    number_of_entry = number_of_path.take(values.path) * is_value
    columns = {}
    for name in names:
        number = numbers[folded(name)]
        if number in number_of_path and len(chosen := np.flatnonzero(number_of_entry == number)):
            found = (
                _typed(data, entries, values.text, chosen) if name in options.columns else values.text.gather(chosen)
            )
            columns[name] = _one_for_each(found, values.record[chosen], records)
    return columns


def _one_for_each(values: pl.Series, owners: Numbers, records: int) -> pl.Series:
    """Return each record's value, or null. Of a repeated key the last counts, as in other parsers."""
    if np.array_equal(owners, np.arange(records)):
        return values
    null_position = len(values)
    positions = np.full(records, null_position)
    positions[owners] = np.arange(len(values))
    return values.extend_constant(None, 1).gather(positions)


def _values(entries: Entries, count: int) -> Strings:
    path, paths = coded(_array(entries.path, entries.path_offsets[: count + 1]))
    text = pl.Series(_array(entries.text, entries.text_offsets[: count + 1]))
    return Strings(entries.record[:count], path, paths, text)


def _named(values: Strings) -> Strings:
    """Return the values with the field `text` for that of a record which is no object."""
    return values._replace(paths=[path or "text" for path in values.paths])


def _may_hold_integer_lists(data: Bytes, container_starts: Ints) -> bool:
    """Return False if no list of whole numbers is in the data, as in most batches. The cheapest test comes first."""
    if not (data[container_starts] == ord("[")).any():
        return False
    after_brackets = data[1:][data[:-1] == ord("[")]
    if not (after_brackets <= ord("9")).any():  # white space and a minus are below the digits
        return False
    text = _as_one_text(data)
    return text is None or bool(text.str.contains(_INTEGER_LIST).any())


def _integer_lists(data: Bytes, starts: Ints, ends: Ints, sound: NDArray[np.bool_]) -> Strings:
    """Return the lists that may be token ids, at any depth.

    The walk gives strings with their paths, so it is run again on a copy in which these lists are strings.
    """
    quoted, changed = data.copy(), np.zeros(len(starts), np.uint8)
    quote_integer_lists(quoted, starts, np.where(sound, ends, starts), changed)
    records = np.flatnonzero(changed)
    if not len(records):
        return NO_STRINGS
    roomy = _LIMITS._replace(entries=len(data), path_bytes=sys.maxsize // 2)
    entries, count, _ = _walk(quoted, starts[records], ends[records], roomy)
    values = _named(_values(entries, count))
    values = values._replace(record=records[values.record]).where(values.path_is(may_name_token_ids))
    return parsed_lists(values.where(values.text.str.contains(rf"^[-\d ]+{chr(MARK)}[-\d, ]+$").to_numpy()))


def _walk(data: Bytes, starts: Ints, ends: Ints, limits: Limits) -> tuple[Entries, int, Bytes]:
    """Return the entries, how many of them are filled, and each record's fault code, which is 0 if it is sound."""
    faults = np.empty(len(starts), np.uint8)
    room = len(data) // _DATA_BYTES_PER_ENTRY + 1024
    while True:
        record, start, end, text_offsets, path_offsets = (np.empty(room + 1, np.int64) for _ in range(5))
        kind, text, path = (np.empty(size, np.uint8) for size in (room, len(data), _PATH_BYTES_PER_ENTRY * room))
        entries = Entries(record, kind, start, end, text, text_offsets, path, path_offsets)
        if (count := walk(data, starts, ends, limits, entries, faults)) >= 0:
            return entries, count, faults
        room *= 4


def _array(data: Bytes, offsets: Ints, kind: pa.DataType = pa.large_string()) -> pa.Array:  # noqa: B008
    return pa.Array.from_buffers(kind, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def _as_one_text(data: Bytes) -> pl.Series | None:
    return as_utf8(_array(data, np.array([0, len(data)]), pa.large_binary()))


def _misencoded(data: Bytes, starts: Ints, ends: Ints) -> list[int]:
    """Return the numbers of the records that are not UTF-8."""
    if _as_one_text(data) is not None:
        return []
    records = (data[start:end].tobytes() for start, end in zip(starts, ends, strict=True))
    return [number for number, record in enumerate(records) if record.decode(errors="replace").encode() != record]


def _typed(data: Bytes, entries: Entries, text: pl.Series, chosen: Numbers) -> pl.Series:
    """Return the chosen entries in their type if they share one, and else as text."""
    kinds, values = entries.kind[chosen], text.gather(chosen)
    if (kinds == SCALAR).all():
        first = values.item(0)
        if first in ("true", "false") and values.is_in(["true", "false"]).all():
            return values == "true"
        if "." not in first and not (number := values.cast(pl.Int64, strict=False)).has_nulls():
            return number
        if "." not in first and not values.str.contains("[.eEnN]").any():
            return values
        number = values.cast(pl.Float64, strict=False)
        return values if number.has_nulls() else number
    nested = np.flatnonzero(kinds == CONTAINER)
    if not len(nested):
        return values
    sources = [data[entries.start[entry] : entries.end[entry]].tobytes() for entry in chosen[nested]]
    if len(nested) == len(chosen):
        try:
            return pl.read_json(io.BytesIO(b'[{"":%b}]' % b'},{"":'.join(sources)), infer_schema_length=None)[""]
        except pl.exceptions.PolarsError:
            pass
    return values.scatter(nested, [source.decode() for source in sources])
