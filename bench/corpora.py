"""Text for the benchmarks: the `text` column of the user's Parquet files, or made up."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow.parquet as pq

from synthsieve.commands.bench.made_up import made_up
from synthsieve_kernels.texts import unpack


def read_texts(paths: Sequence[Path]) -> list[str]:
    return [text for path in paths for text in pq.read_table(path, columns=["text"])["text"].to_pylist() if text]


def texts_or_made_up(paths: Sequence[Path], size: int, seed: int) -> list[str]:
    return read_texts(paths) if paths else unpack(made_up(size, seed))
