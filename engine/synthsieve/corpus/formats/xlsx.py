"""A workbook: each sheet is a table, and its rows follow those of the sheet before."""

import warnings
from collections.abc import Iterator
from typing import BinaryIO

import openpyxl  # type: ignore[import-untyped]

from synthsieve.corpus.chunks import Request, TableChunk
from synthsieve.corpus.grid import Row, grid_chunks

warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not read


def read(stream: BinaryIO, request: Request) -> Iterator[TableChunk]:
    for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # some programs state too small a range
        cells = (["" if value is None else str(value) for value in values] for values in sheet.values)
        yield from grid_chunks((Row(row, line) for line, row in enumerate(cells, 1)), request)
