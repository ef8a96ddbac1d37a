"""Set `human_reviewed` in the records that a person settled, as they are written."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from synthsieve.commands.filtering.scanned import Scanned
from synthsieve.corpus.chunks import Chunk, JsonChunk, TableChunk
from synthsieve.corpus.fields import folded
from synthsieve.corpus.writing.respell import respelt
from synthsieve.corpus.writing.updates import Update, updated_json, updated_table
from synthsieve_kernels.texts import Bytes

FIELD = "human_reviewed"


class Stamper:
    """Other JSON records keep their bytes. Every table gets the column, so that shards still share a schema.

    unstamped: how many settled records can hold no field, as documents and JSON strings cannot.
    """

    def __init__(self, scanned: Scanned, reviewed: Sequence[Bytes]) -> None:
        mapped = (scanned.setting("columns") or {}).get(FIELD, "")
        self._name = folded(mapped) if re.fullmatch(r"[\w -]+", mapped) else FIELD
        self._files, self._reviewed = scanned.files, reviewed
        self.unstamped = sum(
            int(part.sum()) for file, part in zip(scanned.files, reviewed, strict=True) if file.format == "text"
        )

    def stamp(self, file: int, chunk: Chunk, first_row: int) -> Chunk:
        known = self._reviewed[file][first_row : first_row + chunk.rows]
        chosen = pl.Series(np.pad(known, (0, chunk.rows - len(known))).astype(bool))
        updates = {self._name: Update(chosen.replace(False, None), chosen, True)}
        if isinstance(chunk, JsonChunk):
            if not chosen.any():
                return chunk
            changed = updated_json(chunk, updates)
            self.unstamped += int(chosen.gather(pl.Series(list(changed.faults or ()), dtype=pl.Int64)).sum())
            return changed
        table = updated_table(chunk, updates)
        table = table._replace(table=table.table.combine_chunks())
        return _as_lines(chunk, table) if self._files[file].format in ("csv", "tsv") else table


def _as_lines(before: TableChunk, after: TableChunk) -> TableChunk:
    """A row that could not be read has no cells to be written from, so it keeps its line."""
    after = respelt(before, after)
    for record in before.faults or ():
        after.stored[1].rows[record] = before.stored[1].rows[record]
    return after
