"""Write the chosen records of one side, each file in its own format."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from synthsieve.corpus import Corpus
from synthsieve.corpus.batch import files_and_rows
from synthsieve.corpus.inputs.unchanged import refuse_changed
from synthsieve.corpus.writing.rewrite import write_rows
from synthsieve.corpus.writing.saved_datasets import is_saved_shard, write_side_files
from synthsieve.corpus.writing.screening import Screen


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
            write_rows(file, corpus.options, chosen, folder / names[number], screens[number])
            refuse_changed(file, inputs[number]["sha256"])
    write_side_files(zip(corpus.files, names, strict=True), folder, screens=dict(zip(names, screens, strict=True)))
