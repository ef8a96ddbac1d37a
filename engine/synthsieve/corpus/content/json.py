"""The strings and columns of JSON records."""

import io
import re
import sys

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from synthsieve.corpus.content.strings import NO_STRINGS, Content, Strings, as_utf8
from synthsieve.corpus.content.token_ids import may_name_token_ids, parsed_lists
from synthsieve.corpus.content.unscanned import count_left_out
from synthsieve.corpus.fields import LONG_PHRASE, LONG_WORD, folded
from synthsieve.corpus.inputs.streams import not_encoded
from synthsieve.corpus.options import MAX_DEPTH, MAX_RECORD_BYTES, MAX_RECORD_STRINGS, TOO_DEEP, TOO_MANY, ReadOptions
from synthsieve.support.columns import Numbers, coded
from synthsieve_kernels.parsing.integer_lists import MARK, quote_integer_lists
from synthsieve_kernels.parsing.walk import BROKEN, CONTAINER, CROWDED, DEEP, KEY, SCALAR, STRING, Entries, Limits, walk
from synthsieve_kernels.texts import Bytes, Ints

_LIMITS = Limits(MAX_DEPTH, MAX_RECORD_STRINGS, MAX_RECORD_BYTES, LONG_PHRASE, LONG_WORD)
_INTEGER_LIST = r"\[\s*-?\d+\s*,\s*-?\d+\s*[,\]]"  # how one begins
_CAUSES = {BROKEN: "not valid JSON; fix it", DEEP: TOO_DEEP, CROWDED: TOO_MANY}


def json_content(data: Bytes, starts: Ints, ends: Ints, options: ReadOptions) -> Content:
    """Record i is data[starts[i]:ends[i]]."""
    misencoded = _misencoded(data, starts, ends)
    ends = ends.copy()
    ends[misencoded] = starts[misencoded]
    entries, count, codes = _walk(data, starts, ends, _LIMITS._replace(long_number=options.scalars))
    faults = {record: _CAUSES[codes[record]] for record in np.flatnonzero(codes).tolist()}
    faults.update(dict.fromkeys(misencoded, not_encoded(options)))

    values = _values(entries, count)
    _, path, paths, text = values
    values = _named(values)
    columns, kinds, every = {}, entries.kind[:count], np.arange(len(starts))
    names = dict.fromkeys((*options.id_fields, *options.columns))
    numbers = {name: number for number, name in enumerate(dict.fromkeys(map(folded, names)), 1)}
    asked = np.array([numbers.get(folded(path), 0) for path in paths], np.min_scalar_type(len(numbers)))
    holder = asked.take(path) * (kinds != KEY) if asked.any() else asked
    for name in names:
        if (number := numbers[folded(name)]) in asked and len(chosen := np.flatnonzero(holder == number)):
            column = text.gather(chosen) if name not in options.columns else _typed(data, entries, text, chosen)
            if not np.array_equal(records := values.record[chosen], every):
                last = np.full(len(starts), len(chosen))  # of a repeated key the last counts, as in other parsers
                last[records] = np.arange(len(chosen))
                column = column.extend_constant(None, 1).gather(last)
            columns[name] = column
    scalars = values.take(np.flatnonzero(kinds != STRING)) if options.scalars else NO_STRINGS
    has_lists = _may_hold_integer_lists(data, entries.start[:count][kinds == CONTAINER])
    return Content(
        strings=values.take(np.flatnonzero(kinds == STRING)),
        columns=columns,
        faults=faults,
        scalars=scalars,
        lists=_integer_lists(data, starts, ends, sound=codes == 0) if has_lists else NO_STRINGS,
        unscanned=NO_STRINGS,
        left_out=count_left_out(values._replace(paths=paths), options.fields),
        names=[path for path in paths if re.fullmatch(r"[^.\[]+", path)] if options.id_field else [],
    )


def _values(entries: Entries, count: int) -> Strings:
    path, paths = coded(_array(entries.path, entries.path_offsets[: count + 1]))
    text = pl.Series(_array(entries.text, entries.text_offsets[: count + 1]))
    return Strings(entries.record[:count], path, paths, text)


def _named(values: Strings) -> Strings:
    """A record that is no object has the field `text`."""
    return values._replace(paths=[path or "text" for path in values.paths])


def _may_hold_integer_lists(data: Bytes, container_starts: Ints) -> bool:
    """Most batches hold none, which these tests tell, from the cheapest on."""
    if not (data[container_starts] == ord("[")).any():
        return False
    if not (data[1:][data[:-1] == ord("[")] <= ord("9")).any():  # white space and a minus are below the digits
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
    faults = np.empty(len(starts), np.uint8)
    room = len(data) // 32 + 1024
    while True:
        record, start, end, text_offsets, path_offsets = (np.empty(room + 1, np.int64) for _ in range(5))
        kind, text, path = (np.empty(size, np.uint8) for size in (room, len(data), 32 * room))
        entries = Entries(record, kind, start, end, text, text_offsets, path, path_offsets)
        if (count := walk(data, starts, ends, limits, entries, faults)) >= 0:
            return entries, count, faults
        room *= 4


def _array(data: Bytes, offsets: Ints, kind: pa.DataType = pa.large_string()) -> pa.Array:  # noqa: B008
    return pa.Array.from_buffers(kind, len(offsets) - 1, [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def _as_one_text(data: Bytes) -> pl.Series | None:
    return as_utf8(_array(data, np.array([0, len(data)]), pa.large_binary()))


def _misencoded(data: Bytes, starts: Ints, ends: Ints) -> list[int]:
    if _as_one_text(data) is not None:
        return []
    records = (data[start:end].tobytes() for start, end in zip(starts, ends, strict=True))
    return [number for number, record in enumerate(records) if record.decode(errors="replace").encode() != record]


def _typed(data: Bytes, entries: Entries, text: pl.Series, chosen: Numbers) -> pl.Series:
    """Values of one type get that type. A mixture is given as text."""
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
