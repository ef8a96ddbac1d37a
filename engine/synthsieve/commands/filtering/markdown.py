"""Markdown in which users' text stays text."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from synthsieve.report.words import printable

UNSTATED = "not stated"


def table(heads: Sequence[str], rows: Iterable[Sequence[Any]], plain: bool = False) -> str:
    """Return a Markdown table. With `plain`, the cells are Markdown already."""
    lines = [heads, ["---"] * len(heads), *(row if plain else list(map(text, row)) for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def text(value: Any) -> str:
    """Return a user's name as Markdown in which it stays text: no markup, link or table cell can come of it."""
    if value is None:
        return UNSTATED
    if isinstance(value, int):
        return f"{value:,}"
    marks = r"[\\`*\[\]<>|~&!$@:]|(?<![^\W_])_|_(?![^\W_])|(?<=www)\."
    return re.sub(marks, lambda mark: "\\" + mark[0], printable(str(value)))
