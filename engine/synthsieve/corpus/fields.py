"""Field paths, such as `messages[1].content`.

An object key that reads like text is scanned, and stays out of paths: the third member of `notes` then gives
`notes.<key 2>` and `notes.<value 2>`.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

import polars as pl

TITLE = "<title>"  # what stands above the header of a table
HEADER = "<header>"  # the header of a table, whose cells may be a record's values after all
ITEM = r"\[\d+\]"
LONG_PHRASE = 32  # bytes from which a key with a space or a non-ASCII letter is text
LONG_WORD = 65  # bytes from which any key is text


def is_text(key: str) -> bool:
    size = len(key.encode())
    return size >= LONG_WORD or (size >= LONG_PHRASE and (" " in key or not key.isascii()))


def are_phrases(ids: pl.Series) -> pl.Series:
    """Give whether each id reads like text. One long word, such as a URL or a digest, is still an id."""
    return ((ids.str.len_bytes() >= LONG_PHRASE) & ids.str.contains(r"[^!-~]")).fill_null(False)


def child(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def folded(name: str) -> str:
    return name.strip().casefold()


def generic(path: str) -> str:
    """The same for every item of a list: `messages[].content`."""
    return re.sub(ITEM, "[]", path)


def covers(field_option: str, field_path: str) -> bool:
    """Whether a `--field` names this path or something that holds it. `[]`, `[*]` or no index means every item."""
    return _pattern(field_option).match(folded(field_path)) is not None


def left_out_part(field_path: str, field_options: Sequence[str]) -> str | None:
    """Return the outermost part of a path in which no `--field` names anything, or None if there is no such part."""
    if field_path == HEADER or any(covers(option, field_path) for option in field_options):
        return None
    for step in re.finditer(r"[.\[]|$", field_path):
        part = field_path[: step.start()]
        if part and not any(_lies_under(option, part) for option in field_options):
            return generic(part)
    return None


def _lies_under(field_option: str, field_path: str) -> bool:
    outer_parts = (field_option[: step.start()] for step in re.finditer(r"[.\[]", field_option))
    return any(covers(outer, field_path) and outer.count(".") == field_path.count(".") for outer in outer_parts)


@lru_cache(maxsize=1024)
def _pattern(field_option: str) -> re.Pattern[str]:
    any_items = r"(?:\[\d*\])*"
    special = {".": any_items + r"\.", "[]": r"\[\d*\]", "[*]": r"\[\d*\]"}
    steps = re.split(r"(\.|\[\*?\])", folded(field_option))
    return re.compile("".join(special.get(step, re.escape(step)) for step in steps) + r"(?:$|[.\[])")
