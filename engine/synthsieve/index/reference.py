"""The reference's own text, from which every other part of an index is derived."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.index.arrays import load_array
from synthsieve.support.columns import Flags
from synthsieve_kernels.texts import PADDING, Ints, Texts


class Segment(NamedTuple):
    """A stretch of records that is small enough to be judged in memory.

    cells: every value, as `assign_roles` and `with_readings` give them. `record` counts from the segment's first.
    ids: each record's. first_text: the number of its first prose text in the reference.
    first_record: the number of its first record there.
    of_records: how many records the whole reference has.
    """

    cells: pl.DataFrame
    ids: pl.Series
    first_text: int
    first_record: int = 0
    of_records: int = 0


@dataclass(frozen=True)
class Reference:
    """Text i of `raw` and of `normalised` is row i of `sources`: `reference_id`, `reference_field` and the number of
    its `reference_record`.

    These are the prose alone. Each stored text is followed by the other readings of its disguised stretches.
    `segments` and `terms` (from `read_terms`) are there only while the index is built.
    """

    folder: Path
    segments: Callable[[], Iterable[Segment]] = tuple
    terms: pl.DataFrame | None = None

    @cached_property
    def raw(self) -> Texts:
        return Texts(*(load_array(self.folder / "raw", name) for name in Texts._fields))

    @cached_property
    def normalised(self) -> Texts:
        return Texts(*(load_array(self.folder / "normalised", name) for name in Texts._fields))

    @cached_property
    def sizes(self) -> Ints:
        """Return each text's size, as the rule for a copy counts it."""
        return load_array(self.folder / "normalised", "sizes")

    @cached_property
    def owners(self) -> Ints:
        """Return the number of each text, but for a reading the number of the stored text that it is of."""
        return load_array(self._readings, "owners") if self.has_readings else np.arange(len(self.sizes))

    @cached_property
    def read_from(self) -> Ints:
        """Return the code point of its owner at which each text starts."""
        return load_array(self._readings, "read_from") if self.has_readings else np.zeros(len(self.sizes), np.int64)

    @property
    def is_stored(self) -> Flags:
        """Return whether each text is a stored one, and no reading."""
        return np.asarray(self.owners == np.arange(len(self.owners)))

    @property
    def has_readings(self) -> bool:
        """Return whether readings were looked for, as they were not in an index of format 2."""
        return self._readings.is_dir()

    @property
    def _readings(self) -> Path:
        return self.folder / "readings"

    @cached_property
    def sources(self) -> pl.DataFrame:
        with (self.folder / "sources.parquet").open("rb") as file:
            sources = pl.read_parquet(file)
        # An index of format 2 or 3 does not say which of its records a text is in.
        return (
            sources if "reference_record" in sources else sources.with_columns(reference_record=pl.lit(None, pl.Int64))
        )


def some_texts(texts: Texts, first: int, after: int) -> Texts:
    """Return a view of these texts alone. Its padding is the neighbours' bytes."""
    offsets = texts.offsets[first : after + 1]
    return Texts(texts.data[offsets[0] - PADDING : offsets[-1] + PADDING], offsets - (offsets[0] - PADDING))


def text_ranges(texts: Texts, size: int) -> Iterator[tuple[int, int]]:
    """Yield the first text and the one after the last, for ranges of about `size` bytes. There is at least one."""
    first, count = 0, len(texts.offsets) - 1
    while True:
        after = min(int(texts.offsets.searchsorted(texts.offsets[first] + size)), count)
        yield first, after
        if (first := after) == count:
            return
