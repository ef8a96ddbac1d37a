"""JSON Lines."""

from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from synthsieve.corpus.chunks import JsonChunk


def read_json(stream: BinaryIO, chunk_bytes: int) -> Iterator[JsonChunk]:
    line = 1
    while block := bytearray(stream.read(chunk_bytes) + stream.readline()):
        data = np.frombuffer(block, np.uint8)
        ends = np.append(np.flatnonzero(data == 10) + 1, len(data))
        starts = np.append(3 if line == 1 and block.startswith(b"\xef\xbb\xbf") else 0, ends[:-1])
        filled = np.flatnonzero(ends - starts > 2)
        yield JsonChunk(data, starts[filled], ends[filled], filled + line)
        line += len(ends) - 1
