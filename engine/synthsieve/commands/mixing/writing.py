"""Write the chosen records of one side, each file in its own format."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from synthsieve.corpus import Corpus, ReadOptions
from synthsieve.corpus.batch import files_and_rows
from synthsieve.corpus.chunks import CHUNK_BYTES
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.unchanged import refuse_changed
from synthsieve.corpus.writing.rewrite import copied_chunks, writing
from synthsieve.corpus.writing.saved_datasets import is_saved_shard, write_side_files
from synthsieve.corpus.writing.screening import Screen
from synthsieve_kernels.texts import Ints


def write_side(
    corpus: Corpus,
    places: pl.Series,
    inputs: Sequence[Mapping[str, Any]],
    names: Sequence[str],
    screens: Sequence[Screen | None],
    folder: Path,
) -> None:
    """`places` are in order. A file with none of them is left out, unless a saved dataset needs it to load."""
    files, rows = files_and_rows(places.to_numpy())
    bounds = np.searchsorted(files, np.arange(len(names) + 1))
    folder.mkdir(parents=True)
    for number, file in enumerate(corpus.files):
        chosen = rows[bounds[number] : bounds[number + 1]]
        if len(chosen) or is_saved_shard(file):
            _write_rows(file, corpus.options, chosen, folder / names[number], screens[number])
            refuse_changed(file, inputs[number]["sha256"])
    write_side_files(zip(corpus.files, names, strict=True), folder, screens=dict(zip(names, screens, strict=True)))


def _write_rows(file: DataFile, options: ReadOptions, rows: Ints, target: Path, screen: Screen | None) -> None:
    first, writer = 0, None
    with ExitStack() as open_files:
        for chunk in copied_chunks(file, options, CHUNK_BYTES):
            writer = writer or open_files.enter_context(writing(file, options, target, chunk, screen))
            if len(here := rows[slice(*np.searchsorted(rows, (first, first + chunk.rows)))]):
                writer.write(chunk, here - first)
            first += chunk.rows
