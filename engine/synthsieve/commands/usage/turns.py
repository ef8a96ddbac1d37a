"""Each request's prompt and output, found among its strings by their paths.

A field may be the text itself, a list of chat turns or an API's whole body, and may hold any of them as JSON in a
string. Where several strings qualify, those of the lowest rank are joined.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.corpus import ReadOptions
from synthsieve.corpus.batch import Batch
from synthsieve.corpus.content.strings import Strings, joined
from synthsieve.corpus.fields import folded
from synthsieve.support.columns import Numbers, coded, to_texts

_NO_TEXT = ["{}", "[]", "null", "redacted-by-litellm", "[REDACTED]", "<redacted>", "REDACTED"]
_BODY = r'(?s)^\s*[\[{].*?"(?:role|from|model|messages|contents|prompt|choices|candidates|object|error|events)"\s*:'
_REQUEST = r"(?:\.body|\.request)?"
_TURN = re.compile(rf"(?:{_REQUEST}\.(?:messages|contents|input|conversations?))?\[(\d+)\]\.(.+)")
_SAID = re.compile(r"(?:content|value|text|parts)\b.*(?<!type)(?<!\.detail)(?<![._]id)")
_ASKED = re.compile(rf"(?:{_REQUEST}\.(?:prompt|inputs?|contents(?:\.parts(?:\[\d+\])?\.text)?))?(?:\[\d+\])?")
_PERHAPS_ASKED = re.compile(rf"{_REQUEST}\.(?:question|query|message|text)(?:\[\d+\])?")
_ANSWERED = re.compile(
    r"(?:\[\d+\])?|.*\.(?:input|args)\..+|.*\.(?:(?:reasoning_)?content|(?:output_|generated_)?text|thinking|refusal"
    r"|arguments|partial_json|delta|completion|response|output|answer)"
)
_ASIDE = re.compile(r"\.(?:tools|metadata|usage|error|logprobs|instructions)\b")
_WRAPPING = re.compile(r"[._](?:id|object|model|type|role|reason|fingerprint|tier|status|at|created|index|embedding)$")
_TURNS = 1 << 20  # a record has fewer strings than this
_UNUSED = 1 << 40


class _Place(NamedTuple):
    rank: int = _UNUSED
    is_turn: bool = False  # then it counts only beside a speaker who is the user
    is_speaker: bool = False
    is_fragment: bool = False  # of a stream, and so to be joined with no space
    is_extra: bool = False  # then it counts only beside another string of its rank: alone it may be a mere setting
    needs_no_speaker: bool = False  # in a turn that names none: Gemini then takes it for the user's


def prompts_and_outputs(batch: Batch, prompt: Sequence[str], output: Sequence[str]) -> tuple[pl.Series, pl.Series]:
    """Return each record's prompt and output, from the first of these fields that has one, or null."""
    asked, answered = tuple(map(folded, prompt)), tuple(map(folded, output))
    path, paths = batch.paths
    strings = Strings(batch.strings["record"].to_numpy(), path, list(map(folded, paths)), batch.strings["text"])
    strings = _with_bodies_opened(strings, {*asked, *answered})
    if (empty := strings.text.is_in(_NO_TEXT)).any():
        strings = strings.take(np.flatnonzero(~empty.to_numpy()))
    prompts = _best(strings, [_prompt_place(name, asked) for name in strings.paths], len(batch.records))
    outputs = _best(strings, [_output_place(name, answered) for name in strings.paths], len(batch.records))
    if (prompts.has_nulls() or outputs.has_nulls()) and len(scalars := batch.scalars.filter(pl.col("text") != "")):
        # A label may be a number or a truth value, which a CSV file would have given as text.
        path, paths = coded(scalars["field"].rechunk().to_arrow())
        values = Strings(scalars["record"].to_numpy(), path, list(map(folded, paths)), scalars["text"])
        whole = [_Place(asked.index(name)) if name in asked else _Place() for name in values.paths]
        labels = [_output_place(name, answered) for name in values.paths]
        prompts = prompts.fill_null(_best(values, whole, len(prompts)))
        outputs = outputs.fill_null(_best(values, labels, len(outputs)))
    return prompts, outputs


def _with_bodies_opened(strings: Strings, fields: set[str]) -> Strings:
    """Return the strings, with those of each JSON body in its place.

    A body that is not valid JSON is dropped: cut short, it would make different prompts look alike.
    """
    chosen = np.flatnonzero(np.array([path in fields for path in strings.paths], bool)[strings.path])
    chosen = chosen[strings.text.gather(chosen).str.contains(r"^\s*[\[{]").to_numpy()]
    chosen = chosen[strings.text.gather(chosen).str.contains(_BODY).to_numpy()]
    if not len(chosen):
        return strings
    from synthsieve.corpus.content.json import json_content

    pieces = [strings.take(np.delete(np.arange(len(strings.record)), chosen))]
    for field in np.unique(strings.path[chosen]):
        bodies = strings.take(chosen[strings.path[chosen] == field])
        data, offsets = to_texts(bodies.text)
        content = json_content(data, offsets[:-1], offsets[1:], ReadOptions(usual_ids=()))
        inner = content.strings
        inner = inner.take(np.flatnonzero(~np.isin(inner.record, list(content.faults)) & (inner.text != "").to_numpy()))
        paths = [strings.paths[field] + "." * (not path.startswith("[")) + folded(path) for path in inner.paths]
        pieces.append(inner._replace(record=bodies.record[inner.record], paths=paths))
    return joined(pieces)


def _inside(path: str, fields: tuple[str, ...]) -> tuple[int, str] | None:
    """Return the number of the field that holds the path, and the rest of the path."""
    for number, field in enumerate(fields):
        if path == field or path.startswith((field + ".", field + "[")):
            return number, path.removeprefix(field)
    return None


@lru_cache(maxsize=1 << 14)
def _prompt_place(path: str, fields: tuple[str, ...]) -> _Place:
    if inside := _inside(path, fields):
        number, rest = inside
        last = (number + 1) * 2 * _TURNS - 2
        if turn := _TURN.fullmatch(rest):
            is_speaker = turn[2] in ("role", "from", "speaker")
            if is_speaker or _SAID.fullmatch(turn[2]):
                rank = last - 1 - min(int(turn[1]), _TURNS)
                return _Place(rank, is_turn=True, is_speaker=is_speaker, needs_no_speaker=turn[2].startswith("parts"))
        elif _ASKED.fullmatch(rest):
            return _Place(last)
        elif _PERHAPS_ASKED.fullmatch(rest):
            return _Place(last + 1)
        elif _is_content(rest):  # in a structured prompt any part may be the one that varies
            return _Place(last + 1, is_extra=True) if fields[number] in ("prompt", "input") else _Place()
    return _Place()


@lru_cache(maxsize=1 << 14)
def _output_place(path: str, fields: tuple[str, ...]) -> _Place:
    if (inside := _inside(path, fields)) and not _ASIDE.search(inside[1]):
        number, rest = inside
        if _ANSWERED.fullmatch(rest):  # a stream may give its text again at the end
            return _Place(3 * number + (".delta" not in rest), is_fragment=rest.startswith(".events["))
        if fields[number] in ("output", "completion") and _is_content(rest):  # a structured answer
            return _Place(3 * number + 2)
    return _Place()


def _is_content(path: str) -> bool:
    return not (_ASIDE.search(path) or _WRAPPING.search(path))


def _best(strings: Strings, places: list[_Place], records: int) -> pl.Series:
    table = np.array(places, np.int64).reshape(-1, len(_Place._fields))
    chosen: Numbers = np.flatnonzero((table[:, 0] < _UNUSED)[strings.path])
    if table[:, 1].any():
        chosen = _said_by_users(strings, chosen, table)
    if table[:, 4].any():
        rank, *_, is_extra, _ = table[strings.path[chosen]].T
        place = strings.record[chosen].astype(np.int64) << 32 | rank
        chosen = chosen[np.isin(place, place[is_extra == 0])]
    record, rank = strings.record[chosen], table[:, 0][strings.path[chosen]]
    best = np.full(records, _UNUSED)
    np.minimum.at(best, record, rank)
    kept = strings.take(chosen[rank == best[record]])
    record, texts = kept.record, kept.text
    if np.bincount(record).max(initial=0) > 1:
        gap = pl.Series([" ", ""]).gather(table[:, 3][kept.path])
        parts = pl.DataFrame({"record": record, "text": texts + gap})
        whole = parts.group_by("record").agg(pl.col("text").str.join("").str.strip_suffix(" "))
        record, texts = whole["record"].to_numpy(), whole["text"]
    source = np.full(records, len(texts))
    source[record] = np.arange(len(texts))
    return texts.extend_constant(None, 1).gather(source)


def _said_by_users(strings: Strings, chosen: Numbers, table: np.ndarray) -> Numbers:
    """Return those of the chosen strings that are in no turn, or in a turn of the user's."""
    rank, is_turn, is_speaker, *_, needs_no_speaker = table[strings.path[chosen]].T
    turn = strings.record[chosen].astype(np.int64) << 32 | rank
    speakers = np.flatnonzero(is_speaker)
    names = strings.text.gather(chosen[speakers]).str.to_lowercase()
    is_users = np.isin(turn, turn[speakers[names.is_in(["user", "human"]).to_numpy()]])
    if needs_no_speaker.any():
        is_users |= (needs_no_speaker == 1) & ~np.isin(turn, turn[speakers[(names != "").to_numpy()]])
    return np.compress((is_turn == 0) | ((is_speaker == 0) & is_users), chosen)
