"""What each string is to its record: generated, asked, metadata or something else.

The names on a path decide, except inside a chat turn, where the speaker does.
"""

import re
from functools import lru_cache

import numpy as np
import polars as pl
from numpy.typing import NDArray

from synthsieve.corpus.batch import ROLE
from synthsieve.corpus.content.strings import Strings
from synthsieve.corpus.fields import folded
from synthsieve.support.columns import coded

OUTPUT, INPUT, METADATA, OTHER = range(4)
ROLE_NAMES = pl.Series(["output", "input", "metadata", "other"], dtype=ROLE)
BLANK_OUTPUT = "<blank output>"  # a column that a check can ask for: whether an output is an empty string

_OUTPUTS = re.compile(
    r"(output|completion|response|answer|generation|solution|reply|choice|assistant)s?(_text|_\d+|_[ab])?"
    r"|generated|(model|llm|assistant|generat(or|ed))[_ ](output|response|answer|completion|reply|text)"
    r"|reasoning(_content)?|(chosen|rejected)(_response)?"
)
_INPUTS = re.compile(r"(instruction|input|prompt|question|context|tool|function)s?|query|problem|system(_prompt)?")
_METADATA = re.compile(
    r"(.*[_ ])?(id|ids|uuid|hash|sha256|url|uri|version|timestamp|metadata|model|models|licen[cs]e|fingerprint)"
    r"|generator(_(model|name|type|config|param|setting|seed|temp).*)?"
    r"|<title>|<header>|<folder>|meta|provenance|model_name|created(_at)?|added|finish_reason|service_tier|usage|logprobs"
    r"|(generated|verified)_by|base_dataset(_terms)?|data_origin|human_reviewed|dp_epsilon|generator_terms"
    r"|generation_(temperature|top_p|number)"
)
_TURN_METADATA = {"role", "from", "speaker", "name", "type"}
_SPEAKER = re.compile(r"(.+)\.(?:role|from|speaker)", re.IGNORECASE)
_SPEAKERS = {
    **dict.fromkeys(("assistant", "gpt", "chatgpt", "model", "bot", "ai", "function_call"), OUTPUT),
    **dict.fromkeys(("user", "human", "prompter", "system", "developer", "tool", "function", "observation"), INPUT),
}


def roles(strings: Strings) -> NDArray[np.uint8]:
    by_name = np.array([named_role(path) for path in strings.paths], np.uint8)[strings.path]
    turns: dict[str, int] = {}
    matches = [_SPEAKER.fullmatch(path) for path in strings.paths]
    speaks_for = np.array([turns.setdefault(match[1], len(turns)) if match else -1 for match in matches])
    if not turns:
        return by_name
    speakers = strings.take(np.flatnonzero(speaks_for[strings.path] >= 0))
    codes, names = coded(speakers.text.to_arrow())
    speaker_role = np.array([_SPEAKERS.get(folded(name), OTHER) for name in names], np.uint8)[codes]
    known = np.flatnonzero(speaker_role != OTHER)
    if not len(known):
        return by_name

    # A string and its speaker share a record and a turn.
    spoken = (speakers.record.astype(np.int64) * len(turns) + speaks_for[speakers.path])[known]
    order = np.argsort(spoken, kind="stable")
    spoken, speaker_role = spoken[order], speaker_role[known[order]]
    turn = np.array([_turn_of(path, turns) for path in strings.paths])[strings.path]
    wanted = strings.record.astype(np.int64) * len(turns) + turn
    place = np.searchsorted(spoken, wanted).clip(max=len(spoken) - 1)
    in_turn = (turn >= 0) & (spoken[place] == wanted) & (by_name != METADATA)
    return np.where(in_turn, speaker_role[place], by_name)


def blank_outputs(strings: Strings, records: int) -> pl.Series:
    blank, found = (strings.text == "").arg_true().to_numpy(), np.zeros(records, bool)
    if len(blank):
        found[strings.record[blank[roles(strings)[blank] == OUTPUT]]] = True
    return pl.Series(found)


@lru_cache(maxsize=1 << 14)
def named_role(path: str) -> int:
    names = re.sub(r"\[\d+\]", "", folded(path)).split(".")
    if any(map(_METADATA.fullmatch, names)) or (len(names) > 1 and names[-1] in {*_TURN_METADATA, "object"}):
        return METADATA
    if not re.search(r"choices\[\d+\]\.", folded(path)):  # a question's options, not an API's completions
        names = [name for name in names if name != "choices"]
    for name in reversed(names):
        if _OUTPUTS.fullmatch(name):
            return OUTPUT
        if _INPUTS.fullmatch(name) and name != "function":
            return INPUT
    return OTHER


def _turn_of(path: str, turns: dict[str, int]) -> int:
    """The innermost turn that holds the path."""
    while path := path.rpartition(".")[0]:
        if path in turns:
            return turns[path]
    return -1
