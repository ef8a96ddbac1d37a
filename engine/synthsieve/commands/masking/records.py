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
from synthsieve.corpus.content.strings import Content, Strings
from synthsieve.corpus.fields import LONG_WORD, child
from synthsieve.corpus.options import ReadOptions
from synthsieve.corpus.writing.json_editing import (
    json_records,
    keys_in,
    scalar_of,
    with_json_records,
    with_tokens_replaced,
    with_values_edited,
)
from synthsieve.privacy.labels import path_readings
from synthsieve.privacy.personal.places import whole_numbers
from synthsieve_kernels.personal.stretches import LEAST_DIGITS

_READING = ReadOptions(usual_ids=(), scalars=LEAST_DIGITS)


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
    """Return for each record what becomes of its strings and numbers. An equal copy in another field goes too."""
    strings, scalars = _frame(content.strings), _frame(content.scalars)
    numbers = whole_numbers(scalars, masker.finder)
    new_numbers = masker.numbers(numbers["text"], numbers["field"])
    spelt = {row: json_number(number) for row, number in new_numbers.items()}
    owners = strings.select(text=pl.int_range(pl.len()), record=pl.col("record").cast(pl.Int64))
    new = masker.texts(strings["text"], strings["field"], owners)
    if masker.mentions:
        new |= masker.further_mentions(strings["text"].clone().scatter([*new], [*new.values()]), owners)
    by_record = _by_record(numbers, spelt)
    others = scalars.join(numbers[[*spelt]], on=scalars.columns, how="anti") if spelt else scalars
    for record, _, number in masker.known_numbers(others).iter_rows():
        by_record[record][number] = json_number(None)
    return _by_record(strings, new), by_record


def _by_record(values: pl.DataFrame, new: dict[int, str]) -> dict[int, dict[str, str]]:
    changes: dict[int, dict[str, str]] = defaultdict(dict)
    for (record, _, old), text in zip(values[np.fromiter(new, np.int64)].iter_rows(), new.values(), strict=True):
        known = changes[record].setdefault(old, text)
        if known.count("[") < text.count("["):  # its field's name showed more in this copy
            changes[record][old] = text
    return changes


def _holders_of_keys(content: Content, masker: ValueMasker) -> tuple[set[int], list[str]]:
    """Return the records that have a path with personal data in it, and those paths."""
    paths = sorted({*content.strings.paths, *content.scalars.paths})
    readings = pl.concat(path_readings(pl.Series(paths, dtype=pl.String)))
    hits = masker.find(readings, pl.repeat("", len(readings), eager=True))
    if not (suspect := {paths[at % len(paths)] for at in hits["text"]}):
        return set(), []
    holders = (
        values.record[np.array([path in suspect for path in values.paths], bool)[values.path]].tolist()
        for values in (content.strings, content.scalars)
    )
    return set(chain(*holders)), sorted(suspect)


def _new_keys(records: list[str], paths: list[str], masker: ValueMasker) -> dict[str, str]:
    """A path does not tell its joints from the dots in a key, but the records tell which keys there are."""
    keys = {key for record in records for key in keys_in(record)}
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
    return {places[at][0]: new for at, new in masker.key_texts(names, parents).items()}


def _replaced(record: str, texts: dict[str, str], numbers: dict[str, str], keys: dict[str, str]) -> str:
    """Return the record with its new texts, numbers and keys. Keys that differed still differ."""
    renamed: dict[str, str] = {}
    used: Counter[str] = Counter()

    def new_text(old: str, is_key: bool) -> str | None:
        if not is_key:
            return texts.get(old) or None
        if old not in renamed and (new := texts.get(old) or keys.get(old)) is not None:
            renamed[old] = distinct(new, used)
        return renamed.get(old)

    return with_tokens_replaced(record, new_text, numbers)


def _reshaped(value: str, path: str, rules: ColumnRules, bucket: Bucket | None = None) -> str:
    """Return a JSON value without the members that the rules drop, and with those that they bucket made coarser."""
    first = value.lstrip()[0]
    if first not in "[{":
        if bucket is None or (old := scalar_of(value)) is None:
            return value
        is_string = first == '"'
        new = bucket.of(str(old), is_number=not is_string)
        return json.dumps(new) if is_string else new

    def new_value(key: str | None, member: str) -> str | None:
        name = path if key is None else child(path, key)
        if rules.drops(name):
            return None
        own_bucket = rules.bucket(name) or bucket
        if own_bucket or name == path or rules.reach_into(name):
            return _reshaped(member, name, rules, own_bucket)
        return member

    return with_values_edited(value, new_value)
