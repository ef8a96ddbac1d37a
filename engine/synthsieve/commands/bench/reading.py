"""Merely reading a corpus: the floor under every job. As a program, it takes its arguments as JSON."""

import json
import os
import sys
from typing import TYPE_CHECKING, Any

from synthsieve.errors import SieveError
from synthsieve.support.devices import pool_sizes

if TYPE_CHECKING:
    from synthsieve.corpus import Source


def read_all(source: "Source", threads: int = 1, **reading: Any) -> int:
    """Read the whole corpus, and return the number of bytes of text in it."""
    from synthsieve.corpus import ReadOptions, open_corpus
    from synthsieve.corpus.workers import map_batches

    corpus = open_corpus(source, ReadOptions(**reading))
    return sum(map_batches(corpus, lambda batch: int(batch.raw.offsets[-1] - batch.raw.offsets[0]), threads))


def _main(names: list[str], threads: int, reading: dict[str, Any]) -> None:
    os.environ.update(pool_sizes(threads), OPENBLAS_NUM_THREADS="1")
    from synthsieve.corpus import paths

    try:
        read_all(paths(*names), threads, **reading)
    except SieveError as error:
        sys.exit(f"Error: {error}")


if __name__ == "__main__":
    _main(*json.loads(sys.argv[1]))
