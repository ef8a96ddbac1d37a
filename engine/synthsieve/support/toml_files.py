"""Reading the TOML files that people write: the policy and the generator registry."""

import difflib
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from synthsieve.errors import SieveError
from synthsieve.support.directory import located


def read_toml(path: Path, what: str) -> dict[str, Any]:
    try:
        return tomllib.loads(Path(located(path)).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise SieveError(f"{path}: cannot read the {what} ({error.strerror})") from None
    except UnicodeDecodeError:
        raise SieveError(f"{path}: not UTF-8 text; save the {what} as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise SieveError(f"{path}: not valid TOML: {error}") from None


def hint(name: str, known: Iterable[str]) -> str:
    """Return what to tell someone who wrote a name that is not known."""
    close = difflib.get_close_matches(name, list(known), 1)
    return f"did you mean {close[0]}?" if close else f"choose from {', '.join(known)}"


def refuse_other_keys(table: Mapping[str, Any], known: Sequence[str]) -> None:
    for key in table:
        if key not in known:
            raise ValueError(f"has no key {key}; {hint(key, known)}")
