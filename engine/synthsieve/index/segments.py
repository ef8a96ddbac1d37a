"""The reference in segments: runs of records that are judged in memory one at a time, while the rest wait on disk.

Fields' roles, identifiers and tables come from each segment alone. Seeds, templates and vectors come from the whole.
"""

import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow.parquet as pq

from synthsieve.corpus import ReadOptions, Source
from synthsieve.corpus.batch import RECORDS
from synthsieve.index.cells import join_batches, no_cells, read_batches
from synthsieve.index.prose import prose_writer
from synthsieve.index.reference import Segment
from synthsieve.index.roles import assign_roles, listed_roles
from synthsieve.index.store import RECORDS_FILE

SEGMENT_BYTES = 128 << 20

_CELL_BYTES = 16  # what a value weighs besides its text
_COMPACT = {"compression": "zstd", "use_dictionary": ["file"], "column_encoding": {"row": "DELTA_BINARY_PACKED"}}

Cells = tuple[pl.DataFrame, pl.Series]


class _Store:
    """Holds cells until they come to a segment's weight, and from then on writes them to files."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._lock, self._weight, self._count = folder, threading.Lock(), 0, 0

    def keep(self, cells: pl.DataFrame, ids: pl.Series) -> tuple[int, Callable[[], Cells]]:
        """Their weight, and a function that gives them back."""
        weight = int(cells["text"].str.len_bytes().cast(pl.Int64).sum()) + _CELL_BYTES * len(cells)
        with self._lock:
            self._weight += weight
            held = self._weight <= SEGMENT_BYTES
        return weight, self.put(cells, ids, held)

    def put(self, cells: pl.DataFrame, ids: pl.Series, held: bool) -> Callable[[], Cells]:
        if held:
            return lambda: (cells, ids)
        with self._lock:
            self._count += 1
            path = self._folder / str(self._count)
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
    """Read the reference and write what all checks share. Gives `Reference.segments`, and the manifest's facts."""
    store = _Store(scratch)
    if source is None:
        cells, ids, facts = no_cells()
        batches = [store.keep(cells, ids)]
    else:
        with pq.ParquetWriter(folder / RECORDS_FILE, RECORDS.to_frame().to_arrow().schema, **_COMPACT) as writer:
            batches, facts = read_batches(
                source, options, threads, store.keep, lambda records: writer.write_table(records.to_arrow())
            )
    runs, roles, texts = _equal_runs(batches), dict[str, str](), 0
    kept: list[tuple[Callable[[], Cells], int]] = []
    alone = len(runs) == 1
    del batches
    with prose_writer(folder) as add:
        while runs:
            cells, ids = join_batches([load() for load in runs.pop(0)])
            cells, own_roles = assign_roles(cells, overrides)
            roles = own_roles | roles
            kept.append((store.put(cells, ids, alone), texts))
            texts = add(Segment(cells, ids, texts))
            del cells, ids
        facts["roles"] = listed_roles(roles, overrides)

    def segments() -> Iterator[Segment]:
        return (Segment(*load(), first_text) for load, first_text in kept)

    return segments, facts


def _equal_runs(batches: list[tuple[int, Callable[[], Cells]]]) -> list[list[Callable[[], Cells]]]:
    """No run is a small remainder, which would say little about its fields."""
    starts = list(accumulate((weight for weight, _ in batches), initial=0))
    total = starts.pop() + 1
    count = -(-total // SEGMENT_BYTES)
    runs = groupby(zip(starts, batches, strict=True), lambda batch: batch[0] * count // total)
    return [[load for _, (_, load) in run] for _, run in runs]
