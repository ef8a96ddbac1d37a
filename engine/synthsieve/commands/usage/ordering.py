"""Requests in any order, given back by client and time: a merge sort through a private, nameless temporary file.

Sorted runs are stored in small pieces. Once pieces are read in the order of their first rows, all that sorts before
the next piece has been seen, and at most one piece of each run has to wait.
"""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import IO, NamedTuple

import numpy as np
import polars as pl

from synthsieve.checks.sampling import compacted, lowest
from synthsieve.commands.usage.scorer import SAMPLE
from synthsieve.errors import SieveError
from synthsieve.support.columns import gathered

RUN_BYTES = 32 << 20
_PIECES = 128  # of a run
_ROW_BYTES = 64


class _Piece(NamedTuple):
    client: str
    time: int
    offset: int
    size: int


def in_order(
    frames: Iterable[pl.DataFrame],
) -> Iterator[pl.DataFrame]:
    """Yield the requests sorted.

    All of `frames` is taken before the first is given. Outputs that cannot be drawn are blanked.
    """
    large = gathered(map(_released, frames), lambda frame: int(_sizes(frame).sum()), RUN_BYTES, rechunk=True)
    runs = (_sorted(run, thin=True) for run in large)
    head = [run for run in (next(runs, None), next(runs, None)) if run is not None]
    if len(head) < 2:
        yield from head
        return
    try:
        with tempfile.TemporaryFile(prefix="synthsieve-") as file:
            runs_left = chain((head.pop() for _ in range(2)), runs)
            pieces = sorted(piece for run in runs_left for piece in _store(run, file, RUN_BYTES // _PIECES))
            yield from _merged(pieces, file)
    except OSError as error:
        raise SieveError(f"cannot sort the log in a temporary file ({error.strerror}); set TMPDIR") from None


def _sizes(requests: pl.DataFrame) -> pl.Series:
    lengths = pl.sum_horizontal(pl.col("client", "output").str.len_bytes().cast(pl.Int64))
    return requests.select(lengths + _ROW_BYTES).to_series()


def _released(requests: pl.DataFrame) -> pl.DataFrame:
    return requests.with_columns(compacted(requests["client"]), compacted(requests["output"]))


def _sorted(requests: pl.DataFrame, *, thin: bool = False) -> pl.DataFrame:
    names = requests["client"].unique().sort()
    codes = requests["client"].replace_strict(names, np.arange(len(names), dtype=np.uint64))
    if thin:
        answered = requests["output"].is_not_null().to_numpy()
        rows, blank = np.flatnonzero(answered), answered.copy()
        blank[rows[lowest(requests["key"].to_numpy()[rows], SAMPLE, codes.to_numpy()[rows])]] = False
        requests = requests.with_columns(requests["output"].set(pl.Series(blank), ""))
    return requests[requests.select(pl.arg_sort_by(codes, "time")).to_series()]


def _store(run: pl.DataFrame, file: IO[bytes], piece_bytes: int) -> Iterator[_Piece]:
    start = 0
    for length in (_sizes(run).cum_sum() // piece_bytes).rle().struct["len"]:
        piece = run.slice(start, length)
        data = piece.write_ipc_stream(None, compat_level=pl.CompatLevel.oldest()).getvalue()
        yield _Piece(piece["client"][0], piece["time"][0], file.tell(), len(data))
        file.write(data)
        start += length


def _merged(pieces: list[_Piece], file: IO[bytes]) -> Iterator[pl.DataFrame]:
    held, size = [], 0
    for piece, following in zip(pieces, [*pieces[1:], None], strict=True):
        file.seek(piece.offset)
        held.append(pl.read_ipc_stream(file.read(piece.size)))
        size += piece.size
        if following is None:
            yield _sorted(pl.concat(held, rechunk=True))
        elif size >= RUN_BYTES:
            rows, client = pl.concat(held, rechunk=True), pl.col("client")
            ready = (client < following.client) | ((client == following.client) & (pl.col("time") <= following.time))
            held, size = [_released(rows.filter(~ready))], 0
            yield _sorted(rows.filter(ready))
