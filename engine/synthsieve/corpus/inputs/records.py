"""A text or a dict that a program holds, as a record of JSON Lines."""

import json
from collections.abc import Mapping, Set
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

from synthsieve.corpus.content.strings import without_surrogates
from synthsieve.errors import UsageError

Record = str | Mapping[str, Any]


def as_json(record: Record) -> bytes:
    """Return the record as one line, without its end. A text becomes the field `text`."""
    if not isinstance(record, str | Mapping):
        raise UsageError(f"a record is a text or a dict, not {type(record).__name__}")
    try:
        text = _ENCODER.encode({"text": record} if isinstance(record, str) else record)
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"a record cannot be written as JSON ({type(error).__name__}); use plain values") from None
    return without_surrogates(text).encode()


def _plain(value: Any) -> Any:
    """Return what JSON can hold in the value's place. An object whose text might not show in its `str` is refused."""
    if isinstance(value, Mapping):
        return dict(value)
    if type(value).__name__ in ("NAType", "NaTType"):  # the missing values of pandas
        return None
    if isinstance(value, date | time | timedelta | Decimal | UUID | PurePath):
        return str(value)
    if isinstance(value, Set):
        return sorted(value, key=repr)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, bytes | bytearray):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise UsageError("a record holds bytes that are not UTF-8; give the records as an Arrow table") from None
    if hasattr(value, "tolist"):  # arrays, tensors and their scalars
        return value.tolist()
    raise UsageError(f"a record holds a {type(value).__name__}, whose text cannot be seen; use plain values")


_ENCODER = json.JSONEncoder(ensure_ascii=False, default=_plain)
