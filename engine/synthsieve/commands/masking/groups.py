"""How many records of a masked table look alike. Where one stands alone, what is left of it may still give it away."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from synthsieve.corpus.chunks import Chunk
from synthsieve.corpus.content.assemble import assemble
from synthsieve.corpus.content.convert import PlacedChunk
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.options import ReadOptions
from synthsieve.privacy.labels import discreet_fields

_READING = ReadOptions(reference=True, scalars=1)  # as of a reference, which leaves out the record's id
_LONGEST_VALUE = 64  # bytes; a longer cell is free text
_STAND_IN = r"^(?:\[[A-Z_]+(?:_[a-z2-7]{13})?\]|-[0-9]{8,}(?:\.0)?)$"
_MOST_COLUMNS = 100  # that are named; records whose keys are data have no end of them


class SmallestGroup(NamedTuple):
    """The fewest `records` that agree in all of `columns`, and how many records agree with no other."""

    records: int
    alone: int
    columns: list[str]


class Groups:
    """Keeps a digest of each record's remaining cells."""

    def __init__(self) -> None:
        self._digests: list[np.ndarray] = []
        self._columns: set[str] = set()

    def add(self, file: DataFile, masked: Chunk) -> None:
        batch = assemble([PlacedChunk(masked, file)], _READING)
        text = pl.col("text")
        cells = pl.concat((batch.strings, batch.scalars)).filter(
            text.str.len_bytes().is_between(1, _LONGEST_VALUE), ~pl.col("field").str.contains("[", literal=True)
        )
        cells = cells.filter(~text.str.contains(_STAND_IN))
        digests = np.zeros(len(batch.records), np.uint64)
        np.add.at(digests, cells["record"].to_numpy(), cells.select("field", "text").hash_rows().to_numpy())
        self._keep([digests], cells["field"].unique())

    def extend(self, other: "Groups") -> None:
        self._keep(other._digests, other._columns)

    def _keep(self, digests: list[np.ndarray], columns: Iterable[str]) -> None:
        self._digests += digests
        self._columns = {*sorted(self._columns.union(columns))[:_MOST_COLUMNS]}

    def smallest(self) -> SmallestGroup | None:
        """Return the smallest group, or None if no column is left to tell records apart."""
        if not self._columns:
            return None
        _, sizes = np.unique(np.concatenate(self._digests), return_counts=True)
        return SmallestGroup(int(sizes.min()), int((sizes == 1).sum()), discreet_fields(sorted(self._columns)))
