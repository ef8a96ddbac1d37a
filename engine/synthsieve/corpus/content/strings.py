"""The form that every format is brought to before roles and options apply."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa
from numpy.typing import NDArray

from synthsieve.support.columns import Numbers

_SURROGATE = re.compile("[\ud800-\udfff]")


class Strings(NamedTuple):
    """text[i] stands in record[i] at paths[path[i]]. It may be null or empty."""

    record: Numbers
    path: Numbers
    paths: list[str]
    text: pl.Series

    def take(self, chosen: Numbers) -> "Strings":
        return Strings(self.record[chosen], self.path[chosen], self.paths, self.text.gather(chosen))

    def where(self, chosen: NDArray[np.bool_]) -> "Strings":
        return self if chosen.all() else self.take(np.flatnonzero(chosen))

    def path_is(self, test: Callable[[str], object]) -> NDArray[np.bool_]:
        """Return for each string whether its path passes the test, which sees each path once."""
        return np.array([bool(test(path)) for path in self.paths], bool)[self.path]


class Content(NamedTuple):
    """What the records of some chunks hold.

    columns: those asked for that are present, under the names asked for.
    faults: why a record cannot be read, by its number among them.
    scalars: values that are not strings, as text, if the options ask for them.
    lists: the lists of whole numbers that may be token ids. Each stands in place of a text.
    unscanned: the binary values that are no text. Why each is not scanned stands in place of a text.
    left_out: how many records have each part that no `--field` reaches.
    names: the top-level fields, if the options name an id field, which may turn out to be none of them.
    opaque: media, if the options ask for them. A hash stands in place of each text.
    """

    strings: Strings
    columns: dict[str, pl.Series]
    faults: dict[int, str]
    scalars: Strings
    lists: Strings
    unscanned: Strings
    left_out: dict[str, int]
    names: list[str]
    opaque: Sequence[Strings] = ()


NO_STRINGS = Strings(np.empty(0, np.int64), np.empty(0, np.int64), [], pl.Series(dtype=pl.String))


def joined(several: Sequence[Strings]) -> Strings:
    if not several:
        return NO_STRINGS
    firsts = np.cumsum([0, *(len(some.paths) for some in several)])
    return Strings(
        np.concatenate([some.record for some in several]),
        np.concatenate([some.path + first for some, first in zip(several, firsts, strict=False)]),
        [path for some in several for path in some.paths],
        pl.concat([some.text for some in several]),
    )


def as_utf8(binary: pa.Array) -> pl.Series | None:
    """Return the values as text, or None unless all are valid UTF-8."""
    try:
        return pl.Series(binary).cast(pl.String)
    except (pl.exceptions.ComputeError, pl.exceptions.InvalidOperationError):
        return None


def without_surrogates(text: str) -> str:
    """Return the text with U+FFFD for each lone surrogate, which has no UTF-8 form."""
    return _SURROGATE.sub("\ufffd", text)
