"""The signs that a text gives of an anchor: how closely its words stand, whether they have capitals, and its label."""

import re
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.verbatim.linking import Line
from synthsieve.index.values import labels
from synthsieve.index.values.shelf import Column
from synthsieve.support.columns import Flags, spans_as_column, values_of
from synthsieve_kernels.records.atoms import CHARACTER, LOOSE, WORD, Atom
from synthsieve_kernels.texts import Bytes, Ints

# What may stand between the two words of a name: a space, an initial or the O' of O'Brien; a comma or the label of the
# second, which need capitals; other marks, which also need company. A number among letters or in a list needs its
# label likewise.
APART, SPREAD, MARKED, SPACED = range(4)
_NAME_LABEL = r"(?:[a-z]+[ _])?[a-z]*(?:name|nom)\b"
_BETWEEN = re.compile(rf"( |_| \w\.? | \w'|)|(, ?|-| ?\| ?|\W*{_NAME_LABEL}\W*)|([^\w.!?;]{{1,6}})")
_CLOSENESS = {1: SPACED, 2: MARKED, 3: SPREAD}  # by the group of that pattern
_AFTER_INITIAL = (".", ". ")
_IN_LOWER_CASE = re.compile(rf"\b(?:van|von|de|der|la|da|di|bin|al) |{_NAME_LABEL}", re.IGNORECASE)
_FIRST_LETTER = re.compile(r"(?<![^\W_])[^\W\d_]")
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_PREFIX = re.compile(r"(?:\b([a-z]+)[-_]?|[(+])$")


class Label(NamedTuple):
    """Whether a usual label stands before a number, whether its column's does, and how many characters belong to it."""

    usual: bool
    own: bool
    lead: int


def closeness_of(line: Line, first: Atom[Ints], last: Atom[Ints]) -> Ints:
    """Return how closely each anchor's atoms are written together, from APART to SPACED."""
    is_within = (first.kind == LOOSE) | ((first.kind > CHARACTER) & _is_within_word(line.data, first.start, last.end))
    closeness = np.where(is_within, SPREAD, SPACED)
    pairs = np.flatnonzero(first.start != last.start)
    between = spans_as_column(line.data, first.end[pairs], last.start[pairs]).to_list()
    is_initial = (first.end - first.start <= 2)[pairs].tolist()
    closeness[pairs] = list(map(_closeness, between, (first.kind[pairs] == WORD).tolist(), is_initial))

    # Two fields make one name only if each is no more than its word.
    places, last_places = line.place_of(first.start), line.place_of(last.start)
    are_cells = (line.offsets[places] == first.start) & (line.offsets[last_places + 1] == last.end + 1)
    records = line.entries["record"].to_numpy()
    are_cells &= records[line.order[places]] == records[line.order[last_places]]
    return np.where(places == last_places, closeness, MARKED * are_cells)


def _closeness(between: str, is_spaced_script: bool, is_initial: bool) -> int:
    if not is_spaced_script:
        return SPACED if between.replace(" ", "a").isalpha() or not between else APART
    if is_initial and between in _AFTER_INITIAL:
        return MARKED
    match = _BETWEEN.fullmatch(between)
    return _CLOSENESS[match.lastindex or 1] if match else APART


def _is_within_word(data: Bytes, starts: Ints, ends: Ints) -> Flags:
    """Return whether letters lead into each span or go on after it, as in a digest. One may be a check letter."""
    before, after, second = (data[at] for at in (starts - 1, ends, ends + 1))
    goes_on = _is_letter(after) & (after != ord("x")) & (_is_letter(second) | (second - np.uint8(ord("0")) < 10))
    return np.asarray(_is_letter(before) | goes_on)


def _is_letter(data: Bytes) -> Flags:
    return np.asarray(data - np.uint8(ord("a")) < 26)


def have_capitals(line: Line, places: pl.DataFrame) -> list[bool]:
    """Return whether no word of each span of a string starts in lower case, as stored, but for the `van` of a name."""
    stored = values_of(places.select("start", "end", text="string"), line.batch.strings["text"])
    return [not value.islower() and (value.istitle() or _has_capitals(value)) for value in stored]


def _has_capitals(value: str) -> bool:
    return not any(map(str.islower, _FIRST_LETTER.findall(_IN_LOWER_CASE.sub("", value))))


def text_before(line: Line, starts: Ints) -> list[str]:
    """Return the folded text before each position, within its entry."""
    begins = np.maximum(starts - labels.CONTEXT, line.offsets[line.place_of(starts)])
    return spans_as_column(line.data, begins, starts).to_list()


def label_of(before: str, field: str, column: Column) -> Label:
    """Return the label of a number of this column. The name of its field counts as text at the start of the string."""
    words = labels.last_words(f"{_CAMEL_CASE.sub(' ', field).lower()} {before}")
    prefix = _PREFIX.search(before)
    lead = len(prefix[0]) if prefix and (prefix[1] is None or prefix[1] in column.labels) else 0
    return Label(labels.has_usual_label(words), labels.has_own_label(words, column.labels), lead)
