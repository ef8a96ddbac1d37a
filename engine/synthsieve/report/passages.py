"""Cutting a match, with a little of what stands around it, out of a text."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import polars as pl

_FILLERS = re.compile(r'\xad{2,}|\xad([\s"\\/]|\Z)')  # what the reader leaves of the escapes of JSON in a string


class Passage(NamedTuple):
    """The match and what stands around it. An ellipsis marks where the text goes on. cut: the match does too."""

    before: str
    match: str
    after: str
    cut: bool = False


class Extent(NamedTuple):
    """How much is shown, in code points: on either side of a match, and at most of the match itself."""

    context: int = 80
    longest: int = 1200


def passages_in(values: pl.DataFrame, wanted: pl.DataFrame, extent: Extent) -> Iterator[tuple[int, Passage]]:
    """Yield each wanted `item` with its passage from `start` to `end`, of every value with its `record` and `field`.

    A text is fetched once for all its findings, as a Python string: slicing that takes no longer if it is long.
    """
    numbered = values.select("record", "field").with_row_index("value")
    places = wanted.join(numbered, on=["record", "field"], nulls_equal=True)
    spans = places.group_by("value", "start", "end").agg("item").sort("value")
    for value, of_value in groupby(spans.iter_rows(), key=lambda span: span[0]):
        text = values["text"][value]
        for _, start, end, items in of_value:
            if end is None or end <= len(text):
                passage = passage_at(text, start or 0, len(text) if end is None else end, extent)
                yield from ((item, passage) for item in items)


def passage_at(text: str, start: int, end: int, extent: Extent) -> Passage:
    """Return the passage of a text whose match runs from `start` to `end`."""
    first, last = max(start - extent.context, 0), end + extent.context
    is_cut = end - start > extent.longest
    before = ("…" if first else "") + text[first:start]
    match = text[start : min(end, start + extent.longest)]
    after = "…" if is_cut else text[end:last] + ("…" if last < len(text) else "")
    before, match, after = (_FILLERS.sub(r"\1", side) for side in (before, match, after))
    return Passage(before, match, after, is_cut)


def most_alike(candidates: list[Passage], passage: Passage) -> Passage:
    """Return the candidate whose match shares the most runs of four characters with this passage's."""
    wanted = _fourgrams(passage.match)
    return max(candidates, key=lambda candidate: (len(wanted & _fourgrams(candidate.match)), candidate))


def _fourgrams(text: str) -> set[str]:
    text = text.casefold()
    return {text[at : at + 4] for at in range(len(text))}
