"""Edit JSON records in place. Only what changes is written anew; all else keeps its bytes, white space included.

Every function takes JSON that the reader has found sound.
"""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from synthsieve.corpus.chunks import JsonChunk
from synthsieve.corpus.content.strings import without_surrogates
from synthsieve.corpus.fields import folded

_DECODER = json.JSONDecoder(strict=False, parse_int=str, parse_float=str, parse_constant=str)
_GAP = re.compile(r"[\s:]*")
_TOKEN = re.compile(r'(?P<string>"(?:[^"\\]++|\\.)*+")(?P<colon>\s*:)?|-?\d[\d.eE+-]*')


def json_records(chunk: JsonChunk) -> list[bytes]:
    """Return each record as stored, with the white space around it."""
    data = chunk.data.tobytes()
    return [data[start:end] for start, end in zip(chunk.starts.tolist(), chunk.ends.tolist(), strict=True)]


def with_json_records(chunk: JsonChunk, records: Sequence[bytes]) -> JsonChunk:
    """Return the chunk with these records in place of its own."""
    bounds = np.cumsum([0, *map(len, records)], dtype=np.int64)
    data = np.frombuffer(bytearray().join(records), np.uint8)
    return chunk._replace(data=data, starts=bounds[:-1], ends=bounds[1:])


def scalar_of(value: str) -> Any:
    """Return what a value that is no object or list stands for. A number is given as it is spelt."""
    return _DECODER.raw_decode(value.lstrip())[0]


def with_values_edited(container: str, edit: Callable[[str | None, str], str | None]) -> str:
    """Return an object or a list with each value as `edit(key, value)` spells it, and without those it gives None for.

    The key of a list's item is None.
    """
    opening = _after_gap(container, 0)
    kept, rest = [], opening + 1
    for member in _members(container, opening):
        value = edit(member.key, container[member.value_start : member.value_end])
        if value is not None:
            kept.append(container[member.start : member.value_start] + value + member.space_before_comma)
        rest = member.next_start
    return container[: opening + 1] + ",".join(kept) + container[rest:]


def with_members(record: str, members: Mapping[str, str]) -> str:
    """Return an object with these members, each spelt as `"name":value` under its folded name.

    A key that the record has already keeps its place and its spelling.
    """
    absent = dict(members)

    def new_value(key: str | None, value: str) -> str:
        if (name := folded(key or "")) not in members:
            return value
        absent.pop(name, None)
        return members[name].partition(":")[2]

    changed = with_values_edited(record, new_value)
    return appended(changed.encode(), ", ".join(absent.values()).encode()).decode() if absent else changed


def appended(record: bytes, members: bytes) -> bytes:
    """Return an object with these members after its own. The record need not be parsed for that."""
    body = record[: record.rindex(b"}")].rstrip()
    comma = b"" if body.endswith(b"{") else b", "
    return body + comma + members + record[len(body) :]


def keys_in(record: str) -> set[str]:
    """Return the keys of a record, at any depth."""
    return {_text_of(token["string"]) for token in _TOKEN.finditer(record) if token["colon"]}


def with_tokens_replaced(record: str, new_text: Callable[[str, bool], str | None], numbers: Mapping[str, str]) -> str:
    """Return the record with other strings, keys and numbers, at any depth.

    `new_text(text, is_key)` gives None for one that stays. `numbers` has the new spelling by the old.
    """

    def replaced(token: re.Match[str]) -> str:
        string, colon = token["string"], token["colon"] or ""
        if not string:
            return numbers.get(token[0], token[0])
        new = new_text(_text_of(string), bool(colon))
        return token[0] if new is None else json.dumps(new, ensure_ascii=string.isascii()) + colon

    return _TOKEN.sub(replaced, record)


class _Member(NamedTuple):
    """A member of an object, or an item of a list. It starts right after the bracket or comma that precedes it."""

    key: str | None
    start: int
    value_start: int
    value_end: int
    space_before_comma: str
    next_start: int


def _members(container: str, opening: int) -> Iterator[_Member]:
    start = opening + 1
    while container[value_start := _after_gap(container, start)] not in "]}":
        key = None
        if container[opening] == "{":
            key, key_end = _DECODER.raw_decode(container, value_start)
            value_start = _after_gap(container, key_end)
        _, value_end = _DECODER.raw_decode(container, value_start)
        after = _after_gap(container, value_end)
        space, next_start = (container[value_end:after], after + 1) if container[after] == "," else ("", value_end)
        yield _Member(key, start, value_start, value_end, space, next_start)
        start = next_start


def _after_gap(text: str, start: int) -> int:
    """Return the position after the white space, and any colon, at `start`."""
    gap = _GAP.match(text, start)
    return gap.end() if gap else start


def _text_of(string: str) -> str:
    """Return the text of a quoted string, as the reader gives it."""
    return without_surrogates(_DECODER.decode(string)) if "\\" in string else string[1:-1]
