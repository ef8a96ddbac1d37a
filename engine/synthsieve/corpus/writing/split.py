"""Deal the records of one file out to files of the same format, compression and encoding."""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from synthsieve.corpus.chunks import CHUNK_BYTES, Chunk, Writer
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.streams import compression_of, through
from synthsieve.corpus.options import ReadOptions
from synthsieve.corpus.writing.rewrite import Change, copied_chunks, writing
from synthsieve.corpus.writing.saved_datasets import is_saved_shard
from synthsieve.corpus.writing.screening import Screen
from synthsieve.errors import SieveError
from synthsieve_kernels.texts import Bytes


def split_file(
    file: DataFile,
    options: ReadOptions,
    fates: Bytes,
    targets: Sequence[Path],
    change: Change | None = None,
    screens: Mapping[int, Screen] | None = None,
) -> list[int]:
    """Record i goes to targets[fates[i]], and any past the end of `fates` to the last. Returns how many each got.

    A target that gets no record is not written, unless it is the shard of a saved dataset, which needs one to load.
    `screens` are those of the targets that have one. `change` gives a chunk ready to be written. A document is copied.
    """
    counts = [0] * len(targets)
    if file.format == "text":
        fate = int(fates[0]) if len(fates) else len(targets) - 1
        _copy_file(file, targets[fate])
        counts[fate] = 1
        return counts

    writers: dict[int, Writer] = {}
    even_if_empty = is_saved_shard(file)
    with ExitStack() as open_files:

        def writer(fate: int, first: Chunk) -> Writer:
            if fate not in writers:
                writers[fate] = open_files.enter_context(
                    writing(file, options, targets[fate], first, (screens or {}).get(fate))
                )
            return writers[fate]

        for stored in copied_chunks(file, options, CHUNK_BYTES):
            row = sum(counts)
            chunk = change(stored, row) if change else stored
            known = fates[row : row + chunk.rows]
            here = np.pad(known, (0, chunk.rows - len(known)), constant_values=len(targets) - 1)
            for fate in range(len(targets)):
                if len(records := np.flatnonzero(here == fate)):
                    writer(fate, chunk).write(chunk, records)
                    counts[fate] += len(records)
                elif even_if_empty:
                    writer(fate, chunk)
    if sum(counts) < len(fates):
        raise SieveError(f"{file.name} has fewer records than the scan saw; scan it again")
    return counts


def _copy_file(file: DataFile, target: Path) -> None:
    """It is packed anew, since gzip and zstd have room for names and comments, which no scan reads."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with file.open() as stored, target.open("xb") as output:
        compression = compression_of(stored)
        with through(compression, stored) as content, through(compression, output, "wb") as copy:
            shutil.copyfileobj(content, copy, 1 << 20)
