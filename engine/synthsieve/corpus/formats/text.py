"""A document is one record, with the field `text`. Its line ends are read as `\\n`."""

from collections.abc import Iterator
from typing import BinaryIO

import pyarrow as pa

from synthsieve.corpus.chunks import Request, TableChunk
from synthsieve.corpus.inputs.streams import BOM, as_text, not_encoded
from synthsieve.corpus.options import MAX_RECORD_BYTES, TOO_LARGE


def read(stream: BinaryIO, request: Request) -> Iterator[TableChunk]:
    with as_text(stream, request.options, newline=None) as reader:
        blocks: list[str] = []
        while len(blocks) << 16 <= MAX_RECORD_BYTES and (block := reader.read(1 << 16)):
            blocks.append(block)
    text = "".join(blocks).removeprefix(BOM)
    try:
        yield document(text) if len(text) <= MAX_RECORD_BYTES else document("", TOO_LARGE)
    except UnicodeEncodeError as error:
        yield document("", not_encoded(request.options), 1 + text.count("\n", 0, error.start))


def document(text: str, fault: str | None = None, line: int = 1) -> TableChunk:
    table = pa.Table.from_arrays([pa.array([text.encode()], pa.large_string())], ["text"])
    return TableChunk(table, len(text) + 64, [line], {0: fault} if fault else None)
