"""What clients are called in results, and the blocklist. An API key is known only by its digest."""

import hashlib
import json
import re
from collections.abc import Iterable
from pathlib import Path

import polars as pl

from synthsieve.errors import SieveError
from synthsieve.support.folders import read_output, write_manifest
from synthsieve.support.values import as_text

BLOCKLIST_FILE = "blocklist.json"

_BLOCKLIST_VERSION = 1
_PREFIX = "sha256:"
_DIGEST = re.compile(rf"{_PREFIX}[0-9a-f]{{64}}")
_SCHEME = re.compile(r"^(?:bearer|basic|token)\s+", re.IGNORECASE)
_SECRET_FIELD = re.compile(r"key|token|secret|authori[sz]ation|credential|password|bearer|cookie", re.IGNORECASE)
# In a field of names: a known issuer's prefix, a long unbroken code, or more than a name needs.
_LIKE_A_KEY = (
    r"(?is)(?:^|[^a-z0-9])(?:sk|pk|rk|gsk|hf|xai|pplx|nvapi|r8|ghp)[-_]\S{4}|^(?:bearer|basic|token)\s"
    r"|^aiza\S{20}|[a-z0-9]{32}"
)
_LONGEST_NAME = 200
_NOBODY = ("", "None", "null")


def digest(key: str) -> str:
    """Return a digest that is the same for a key, for its header's value and for its digest."""
    key = _SCHEME.sub("", key.strip())
    return key if _DIGEST.fullmatch(key) else _PREFIX + hashlib.sha256(key.encode(errors="replace")).hexdigest()


def client_name(name: str) -> str:
    """Return what results call a client.

    A name that a log would take for no client is a digest too, so that its requests still count.
    """
    name = name.strip()
    return digest(name) if len(name) > _LONGEST_NAME or name in _NOBODY or re.search(_LIKE_A_KEY, name) else name


def client_names(column: pl.Series, field: str) -> pl.Series:
    """Return `client_name` for a column; every value is a key if the field's name says so.

    Null where there is no client.
    """
    names = as_text(column).str.strip_chars()
    names = names.set(names.is_in(_NOBODY).fill_null(False), None)
    keys = names.drop_nulls().unique()
    if not (_SECRET_FIELD.search(field) or column.dtype.is_nested()):
        keys = keys.filter(keys.str.contains(_LIKE_A_KEY) | (keys.str.len_chars() > _LONGEST_NAME))
    return names.replace(keys, [digest(key) for key in keys]) if len(keys) else names


def spellings(clients: Iterable[str]) -> set[str]:
    """Return all that these clients may be called.

    LiteLLM logs a key's SHA-256, of which results hold a digest in turn.
    """
    digests = {client.strip(): digest(client) for client in clients}
    return {*digests, *digests.values(), *(digest(name.removeprefix(_PREFIX)) for name in digests.values())}


def write_blocklist(folder: Path, clients: Iterable[str]) -> None:
    content = {"format_version": _BLOCKLIST_VERSION, "clients": sorted(clients)}
    write_manifest(folder / BLOCKLIST_FILE, "blocklist", content)


def read_blocklist(path: Path) -> list[str]:
    try:
        content = json.loads(read_output(path.parent, path.name))
        ours = (content["format"], content["format_version"]) == ("synthsieve-blocklist", _BLOCKLIST_VERSION)
        if ours and isinstance(clients := content["clients"], list) and all(isinstance(name, str) for name in clients):
            return clients
    except (ValueError, KeyError, TypeError):
        pass
    raise SieveError(f"{path} is not a blocklist that this version reads; give the one that `synthsieve usage` wrote")
