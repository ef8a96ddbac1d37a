"""For commands that write their input back, or give it to another process: a program's data is saved as files."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

import polars as pl

from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.held import FRAME, RECORDS, TEXTS
from synthsieve.corpus.inputs.sources import Source
from synthsieve.corpus.inputs.streams import is_utf8
from synthsieve.corpus.options import ReadOptions
from synthsieve.corpus.reader import Corpus, open_corpus


def open_saved(source: Source, options: ReadOptions, scratch: Path) -> Corpus:
    """Return the corpus with a path for each input. What a program held is then `data`, or has its split's name."""
    corpus = open_corpus(source, options)
    return replace(corpus, files=save_inputs(corpus.files, scratch)) if corpus.files[0].is_from_python else corpus


def save_inputs(files: Sequence[DataFile], folder: Path, encoding: str = "utf-8") -> list[DataFile]:
    """Write each of a program's inputs into the folder, and return them as the files that they now are.

    `encoding` is for copies that will be opened by their paths, beside files of that encoding.
    """
    folder.mkdir(exist_ok=True)
    return [_saved(file, folder.absolute(), encoding) for file in files]


def _saved(file: DataFile, folder: Path, encoding: str) -> DataFile:
    stem = "data" if file.name in (FRAME, RECORDS, TEXTS) else quote(file.name[1:-1], safe=" ")
    if isinstance(file.held, pl.DataFrame | pl.LazyFrame):
        file.held.lazy().sink_parquet(path := folder / f"{stem}.parquet")
        file = replace(file, format="parquet", held=None)
    elif file.is_from_python and file.format == "json" and not is_utf8(encoding):
        with file.open() as spooled, (path := folder / f"{stem}.jsonl").open("x", encoding=encoding) as lines:
            lines.writelines(json.dumps(json.loads(line)) + "\n" for line in spooled)  # ASCII, which any encoding has
    else:
        path = folder / f"{stem}.{'jsonl' if file.format == 'json' else file.format}"
        with file.open() as spooled, path.open("xb") as copy:
            shutil.copyfileobj(spooled, copy, 1 << 20)
    return replace(file, location=str(path), size=path.stat().st_size)
