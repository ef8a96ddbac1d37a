"""The reference in segments: stretches of records that are judged in memory one at a time, while the rest wait on disk.

Fields' roles, identifiers and tables come from each segment alone. Seeds, templates and vectors come from the whole.
"""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl
import pyarrow.parquet as pq

from synthsieve.corpus import ReadOptions, Source
from synthsieve.corpus.batch import RECORDS
from synthsieve.index.cells import join_batches, no_cells, read_batches, with_id_cells
from synthsieve.index.prose import prose_of, prose_writer
from synthsieve.index.readings import with_readings
from synthsieve.index.reference import Segment
from synthsieve.index.roles import Field, assign_roles, listed_fields
from synthsieve.index.sharing import text_identities
from synthsieve.index.store import RECORDS_FILE

SEGMENT_BYTES = 128 << 20  # bounds the memory that indexing takes

_CELL_BYTES = 32  # what a value weighs besides its text
_COMPACT = {"compression": "zstd", "use_dictionary": ["file"], "column_encoding": {"row": "DELTA_BINARY_PACKED"}}

Cells = tuple[pl.DataFrame, pl.Series]  # with the ids of their records
Load = Callable[[], Cells]


class _KeptBatch(NamedTuple):
    """A batch in the store. Its weight is about the bytes that it takes in memory."""

    weight: int
    load: Load


class _Store:
    """Holds cells until they come to a segment's weight, and from then on writes them to files."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()
        self._weight = 0
        self._files = 0

    def keep(self, cells: pl.DataFrame, ids: pl.Series) -> _KeptBatch:
        """Store one batch, in memory if there is still room. This may be called from many threads."""
        weight = int(cells["text"].str.len_bytes().cast(pl.Int64).sum()) + _CELL_BYTES * len(cells)
        with self._lock:
            self._weight += weight
            fits = self._weight <= SEGMENT_BYTES
        return _KeptBatch(weight, self.put(cells, ids, in_memory=fits))

    def put(self, cells: pl.DataFrame, ids: pl.Series, *, in_memory: bool) -> Load:
        """Store the cells, and return a function that gives them back."""
        if in_memory:
            return lambda: (cells, ids)
        with self._lock:
            self._files += 1
            path = self._folder / str(self._files)
        with path.open("wb") as file, path.with_suffix(".ids").open("wb") as id_file:
            cells.write_ipc(file)
            ids.to_frame().write_ipc(id_file)
        return partial(_read, path)


def _read(path: Path) -> Cells:
    with path.open("rb") as file, path.with_suffix(".ids").open("rb") as id_file:
        return pl.read_ipc(file), pl.read_ipc(id_file).to_series()


def write_prose(
    source: Source | None, options: ReadOptions, threads: int, overrides: Mapping[str, str], folder: Path, scratch: Path
) -> tuple[Callable[[], Iterable[Segment]], dict[str, Any]]:
    """Read the reference and write what all checks share. Return `Reference.segments`, and the manifest's facts."""
    store = _Store(scratch)
    if source is None:
        cells, ids, facts = no_cells()
        batches = [store.keep(cells, ids)]
    else:
        with pq.ParquetWriter(folder / RECORDS_FILE, RECORDS.to_frame().to_arrow().schema, **_COMPACT) as writer:
            batches, facts = read_batches(
                source, options, threads, store.keep, lambda records: writer.write_table(records.to_arrow())
            )
    waiting = _equal_segments(batches)
    del batches  # so that each batch is freed once its segment is written
    is_only_segment = len(waiting) == 1
    fields: dict[str, Field] = {}
    id_field = facts.get("id_field") or options.usual_ids[0]
    written: list[tuple[Load, int, int]] = []
    first_text = first_record = 0
    with prose_writer(folder) as add:
        while waiting:
            cells, ids = join_batches([load() for load in waiting.pop(0)])
            cells, own_fields = assign_roles(with_id_cells(cells, ids, id_field), overrides)
            cells = with_readings(cells)
            fields = own_fields | fields  # the first segment that has a field gives its listed role
            written.append((store.put(cells, ids, in_memory=is_only_segment), first_text, first_record))
            first_text = add(prose_of(Segment(cells, ids, first_text, first_record)), text_identities(cells))
            first_record += len(ids)
            del cells, ids
        facts |= listed_fields(fields, overrides)

    def segments() -> Iterator[Segment]:
        return (Segment(*load(), text, record, facts["records"]) for load, text, record in written)

    return segments, facts


def _equal_segments(batches: list[_KeptBatch]) -> list[list[Load]]:
    """Return the batches of each segment. No segment is a small remainder, which would say little about its fields."""
    total = sum(batch.weight for batch in batches) + 1
    count = math.ceil(total / SEGMENT_BYTES)
    segments: dict[int, list[Load]] = {}
    weight_before = 0
    for batch in batches:
        segments.setdefault(weight_before * count // total, []).append(batch.load)
        weight_before += batch.weight
    return list(segments.values())
