"""What a command writes to its own `audit.jsonl` and to a shared log."""

import getpass
import hashlib
import json
import os
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from synthsieve.audit.chain import append
from synthsieve.support.urls import is_url, made_public
from synthsieve.support.version import __version__

AUDIT_FILE = "audit.jsonl"

_PART_BYTES = 32 << 10
_MOST_ITEMS = (100, 30, 10, 3, 0)
_MOST_CHARACTERS = 1000


def record(
    draft: Path | None,
    command: str,
    facts: Mapping[str, Any],
    shared_log: str | Path | None = None,
    *,
    output: str | Path | None = None,
    results: Sequence[str] = (),
) -> dict[str, Any]:
    """Log a command in its draft output folder and in the shared log, if any. Return the `audit` key of its manifest.

    facts: JSON values and no record's text, by custom `decision`, `inputs`, `settings` and `figures`. One that is
        too large is cut down, and `abridged` then holds the digest of the whole.
    output: where the draft will go. results: files in the draft whose digests the entry is to hold.
    """
    entry: dict[str, Any] = {
        "command": command,
        "synthsieve_version": __version__,
        "user": current_user(),
        "output": None if output is None else output_place(output),
        "results": {name: file_digest(draft / name) for name in results} if draft else {},
    }
    for name, value in facts.items():
        entry[name] = _fitted(value)
        if entry[name] is not value:
            entry.setdefault("abridged", {})[name] = digest_of(value)
    own = draft and append(draft / AUDIT_FILE, entry)
    account: dict[str, Any] = {"head": own and own.hash, "entries": own and own.sequence, "shared": None}
    if shared_log is not None:
        shared = append(shared_log, entry)
        account["shared"] = {"log": str(Path(shared_log).absolute()), "head": shared.hash, "entries": shared.sequence}
    return account


def output_place(output: str | Path) -> str:
    """Return an output folder as an entry names it."""
    return str(made_public(output) if is_url(output) else Path(output).absolute())


def digest_of(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def stands_for(entry: Mapping[str, Any], name: str, value: Any) -> bool:
    """Return whether this is the value that was logged under that name."""
    return digest_of(value) == (entry.get("abridged", {}).get(name) or digest_of(entry.get(name)))


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def current_user() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return str(os.getuid())


def _fitted(value: Any) -> Any:
    for most in _MOST_ITEMS:
        if len(json.dumps(value)) <= _PART_BYTES:
            break
        value = _cut(value, most)
    return value


def _cut(value: Any, most: int) -> Any:
    if isinstance(value, Mapping):
        return {key[:_MOST_CHARACTERS]: _cut(item, most) for key, item in islice(value.items(), 4 * most)}
    if isinstance(value, list | tuple):
        return [_cut(item, most) for item in value[:most]]
    return value[:_MOST_CHARACTERS] if isinstance(value, str) else value
