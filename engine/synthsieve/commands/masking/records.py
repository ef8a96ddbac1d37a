"""Masking JSON records. Only the tokens that change are written anew; all else keeps its bytes."""

import json
import re
from collections import Counter, defaultdict
from itertools import chain

import numpy as np
import polars as pl

from synthsieve.commands.masking.columns import Bucket, ColumnRules
from synthsieve.commands.masking.values import ValueMasker, distinct, json_number
from synthsieve.corpus.chunks import JsonChunk
from synthsieve.corpus.content.json import json_content
from synthsieve.corpus.content.strings import Content, Strings, without_surrogates
from synthsieve.corpus.fields import LONG_WORD, child
from synthsieve.corpus.options import ReadOptions
from synthsieve.corpus.writing.rewrite import json_records, with_json_records
from synthsieve.privacy.personal.places import KeyFinder, whole_numbers
from synthsieve_kernels.personal.stretches import LEAST_DIGITS

_READING = ReadOptions(usual_ids=(), scalars=LEAST_DIGITS)
_TOKEN = re.compile(r'("(?:[^"\\]++|\\.)*+")(\s*:)?|-?\d[\d.eE+-]*')
_GAP = re.compile(r"[\s:]*")
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)


def masked_json(chunk: JsonChunk, masker: ValueMasker, rules: ColumnRules) -> JsonChunk:
    content = json_content(chunk.data, chunk.starts, chunk.ends, _READING)
    faults = {**content.faults, **(chunk.faults or {})}
    chunk = chunk._replace(faults=faults)
    if rules.names:
        stored = enumerate(json_records(chunk))
        records = [b"{}" if at in faults else _reshaped(record.decode(), "", rules).encode() for at, record in stored]
        chunk = with_json_records(chunk, records)
        content = json_content(chunk.data, chunk.starts, chunk.ends, _READING)
    texts, numbers = _new_values(content, masker)
    holders, paths = _holders_of_keys(content, masker)
    if not (touched := {*texts, *numbers, *holders} - {*faults}):
        return chunk
    records = json_records(chunk)
    keys = _new_keys([records[at].decode() for at in holders if at in touched], paths, masker)
    for at in touched:
        records[at] = _replaced(records[at].decode(), texts[at], numbers[at], keys if at in holders else {}).encode()
    return with_json_records(chunk, records)


def _frame(values: Strings) -> pl.DataFrame:
    fields = pl.Series(values.paths, dtype=pl.String).gather(values.path)
    return pl.DataFrame({"record": values.record, "field": fields, "text": values.text.fill_null("")})


def _new_values(content: Content, masker: ValueMasker) -> tuple[dict[int, dict[str, str]], dict[int, dict[str, str]]]:
    """For each record, what becomes of its strings and of its numbers. An equal copy in another field goes too."""
    strings, numbers = _frame(content.strings), whole_numbers(_frame(content.scalars), masker.finder.options)
    new_numbers = masker.numbers(numbers["text"], numbers["field"])
    spelt = {row: json_number(number) for row, number in new_numbers.items()}
    return _by_record(strings, masker.texts(strings["text"], strings["field"])), _by_record(numbers, spelt)


def _by_record(values: pl.DataFrame, new: dict[int, str]) -> dict[int, dict[str, str]]:
    changes: dict[int, dict[str, str]] = defaultdict(dict)
    for (record, _, old), text in zip(values[np.fromiter(new, np.int64)].iter_rows(), new.values(), strict=True):
        known = changes[record].setdefault(old, text)
        if known.count("[") < text.count("["):  # its field's name showed more in this copy
            changes[record][old] = text
    return changes


def _holders_of_keys(content: Content, masker: ValueMasker) -> tuple[set[int], list[str]]:
    """The records that have a path with personal data in it, and those paths."""
    paths = sorted({*content.strings.paths, *content.scalars.paths})
    if not paths or not (suspect := {paths[at] for at in KeyFinder(masker.finder).spans(paths)["text"]}):
        return set(), []
    holders = (
        values.record[np.array([path in suspect for path in values.paths], bool)[values.path]].tolist()
        for values in (content.strings, content.scalars)
    )
    return set(chain(*holders)), sorted(suspect)


def _new_keys(records: list[str], paths: list[str], masker: ValueMasker) -> dict[str, str]:
    """A path does not tell its joints from the dots in a key, but the records tell which keys there are."""
    keys = {_text_of(token) for record in records for token, colon in _TOKEN.findall(record) if colon}
    places = sorted(
        {
            (path[start : end.start()], path[:start])
            for path in paths
            for start in (0, *(dot.end() for dot in re.finditer(r"\.", path)))
            for end in re.compile(r"[.\[]|$").finditer(path, start, start + LONG_WORD)
            if path[start : end.start()] in keys
        }
    )
    names, parents = (pl.Series([place[at] for place in places], dtype=pl.String) for at in (0, 1))
    return {places[at][0]: new for at, new in masker.texts(names, parents).items()}


def _text_of(token: str) -> str:
    """As the reader gives it."""
    return without_surrogates(json.loads(token)) if "\\" in token else token[1:-1]


def _replaced(record: str, texts: dict[str, str], numbers: dict[str, str], keys: dict[str, str]) -> str:
    renamed: dict[str, str] = {}
    used: Counter[str] = Counter()

    def token(match: re.Match[str]) -> str:
        if not match[1]:
            return numbers.get(match[0], match[0])
        old = _text_of(match[1])
        new = texts.get(old) or (keys.get(old) if match[2] else None)
        if new is None:
            return match[0]
        if match[2]:
            new = renamed.get(old) or renamed.setdefault(old, distinct(new, used))
        return json.dumps(new, ensure_ascii=match[1].isascii()) + (match[2] or "")

    return _TOKEN.sub(token, record)


def _reshaped(value: str, path: str, rules: ColumnRules, bucket: Bucket | None = None) -> str:
    """Sound JSON, with the white space around it, once the rules are applied."""
    start = len(value) - len(value.lstrip())
    if value[start] not in "[{":
        if bucket is None or (old := _DECODER.raw_decode(value, start)[0]) is None:
            return value
        quoted = value[start] == '"'
        new = bucket.of(str(old), is_number=not quoted)
        return json.dumps(new) if quoted else new
    kept, first = [], start + 1
    while value[at := _after_gap(value, first)] not in "]}":
        name = path
        if value[start] == "{":
            key, at = _DECODER.raw_decode(value, at)
            name, at = child(path, key), _after_gap(value, at)
        end = _DECODER.raw_decode(value, at)[1]
        if not rules.drops(name):
            own = rules.bucket(name) or bucket
            inner = own or name == path or rules.reach_into(name)
            kept.append(value[first:at] + (_reshaped(value[at:end], name, rules, own) if inner else value[at:end]))
        first = end if value[after := _after_gap(value, end)] != "," else after + 1
    return value[: start + 1] + ",".join(kept) + value[first:]


def _after_gap(value: str, at: int) -> int:
    match = _GAP.match(value, at)
    return match.end() if match else at
