"""Provenance at generation time."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import KW_ONLY, InitVar, dataclass, field, fields
from datetime import UTC, date, datetime
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from synthsieve.errors import UsageError
from synthsieve.provenance.fields import PROMPT_HASH, REQUIRED, TEMPERATURE, TIMESTAMP, faults
from synthsieve.support.forks import refuse_after_fork
from synthsieve.support.times import parse_times
from synthsieve.support.values import parse_numbers, parse_truths

_FRACTIONS, _WHOLE = (TEMPERATURE, "generation_top_p", "dp_epsilon"), ("seed", "generation_number")


def hash_prompt(template: str) -> str:
    """The SHA-256, in hex, of a prompt template's UTF-8 bytes."""
    if not isinstance(template, str) or not template.strip():
        raise UsageError("the prompt template is empty; give its text")
    return hashlib.sha256(template.encode(errors="surrogatepass")).hexdigest()


@dataclass(frozen=True)
class SyntheticExample:
    """One generated record. Provenance that is missing or not valid raises UsageError at once.

    Give `prompt_template` to have it hashed; it is not kept. The timestamp is the time of the call unless given.
    """

    content: Any
    generator_model_id: str
    generator_model_version: str
    generation_temperature: float
    generation_prompt_hash: str | None = None
    generation_timestamp: datetime | str | float = field(default_factory=lambda: datetime.now(UTC))
    _: KW_ONLY
    prompt_template: InitVar[str | None] = None
    generated_by: str | None = None
    base_dataset: str | None = None
    base_dataset_version: str | None = None
    seed: int | None = None
    label: Any = None
    human_reviewed: bool | None = None
    generation_top_p: float | None = None
    generation_number: int | None = None
    dp_epsilon: float | None = None
    base_dataset_licence: str | None = None
    generator_licence: str | None = None
    licence: str | None = None

    def __post_init__(self, prompt_template: str | None) -> None:
        if self.content is None:
            raise UsageError("content is missing; give the generated text or record")
        for name, value in checked(self._stated(), prompt_template, REQUIRED).items():
            object.__setattr__(self, name, value)

    def to_dict(self) -> dict[str, Any]:
        """JSON values. Fields that were not given are left out."""
        return {"content": self.content, **as_json_values(self._stated())}

    def to_json(self) -> str:
        """A line of JSON Lines, without the newline."""
        return json.dumps(self.to_dict(), ensure_ascii=False)

    def _stated(self) -> dict[str, Any]:
        return {one.name: value for one in fields(self)[1:] if (value := getattr(self, one.name)) is not None}


def checked(values: Mapping[str, Any], prompt_template: str | None, needed: tuple[str, ...] = ()) -> dict[str, Any]:
    """Provenance values, each in its field's own type. Raises UsageError with the cause for one that is not valid."""
    given = {name: value for name, value in values.items() if value is not None}
    if prompt_template is not None:
        if PROMPT_HASH in given:
            raise UsageError("give the prompt template or its hash, not both")
        given[PROMPT_HASH] = hash_prompt(prompt_template)
    for name in needed:
        if name not in given:
            raise UsageError(f"{name} is missing; give it{' or prompt_template' * (name == PROMPT_HASH)}")
    if isinstance(given.get("label"), np.generic):
        given["label"] = given["label"].item()
    return {name: value if name == "label" else _checked(name, value) for name, value in given.items()}


def as_json_values(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value.isoformat() if isinstance(value, date) else value for name, value in values.items()}


def _checked(name: str, value: Any) -> Any:
    """A generation loop gives a new time, seed and prompt on every call, so those are not sent through Polars."""
    if (name == "seed" and type(value) is int) or (name == PROMPT_HASH and re.fullmatch("[0-9a-f]{64}", str(value))):
        return value
    if name == TIMESTAMP and isinstance(value, datetime) and value.year > 1971:
        utc = value.replace(tzinfo=value.tzinfo or UTC).astimezone(UTC)
        if utc <= datetime.now(UTC):
            return utc
    return _from_text(name, json.dumps(value, default=str) if isinstance(value, list | dict) else str(value))


@lru_cache(maxsize=1024)
def _from_text(name: str, text: str) -> Any:
    refuse_after_fork("SyntheticExample")
    column = pl.Series([text])
    if len(found := faults(name, column)):
        raise UsageError(f"{name} {found['cause'][0]}")
    if name in _WHOLE:
        with suppress(ValueError):
            return int(text)  # exactly, however long
        return int(parse_numbers(column)[0])
    if name in _FRACTIONS:
        return parse_numbers(column)[0]
    if name == TIMESTAMP:
        return parse_times(column)[0]
    return parse_truths(column)[0] if name == "human_reviewed" else text.strip()
