"""A workbook: each sheet is a table, and its rows follow those of the sheet before. Then come its comments."""

import re
import warnings
from collections.abc import Iterator
from itertools import chain, count
from typing import BinaryIO
from zipfile import ZipFile

import openpyxl  # type: ignore[import-untyped]
from openpyxl.xml.functions import fromstring  # type: ignore[import-untyped]

from synthsieve.corpus.chunks import Request, TableChunk
from synthsieve.corpus.grid import Row, find_header, grid_chunks, top_rows

warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not read


def read(stream: BinaryIO, request: Request) -> Iterator[TableChunk]:
    for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True).worksheets:
        sheet.reset_dimensions()  # some programs state too small a range
        cells = (["" if value is None else str(value) for value in values] for values in sheet.values)
        rows = (row for row in map(Row, cells, count(1)) if not row.is_blank)
        top = top_rows(rows)
        yield from grid_chunks(chain(top, rows), find_header(top, request.options), request)
    header = Row(["comment"], 1)
    yield from grid_chunks(chain([header], map(Row, _comments(stream), count(2))), header, request)


def _comments(stream: BinaryIO) -> Iterator[list[str]]:
    """openpyxl leaves them out when it reads row by row."""
    with ZipFile(stream) as package:
        for name in filter(re.compile(r"xl/(comments/)?comments?\d*\.xml").fullmatch, package.namelist()):
            for comment in fromstring(package.read(name)).iterfind(".//{*}comment"):
                yield ["".join(run.text or "" for run in comment.iterfind(".//{*}t"))]
