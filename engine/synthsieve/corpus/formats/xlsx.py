"""A workbook: each sheet is a table, and its rows follow those of the sheet before.

Then come its comments, and last any text in the package that no cell gave, as of text boxes, charts and formulas.
"""

import tempfile
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from typing import IO, BinaryIO
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

import openpyxl  # type: ignore[import-untyped]

from synthsieve.corpus.chunks import Request, TableChunk
from synthsieve.corpus.formats.contents import Package
from synthsieve.corpus.formats.grid import Row, find_header, grid_chunks, top_rows

warnings.filterwarnings("ignore", module="openpyxl")  # about styles and extensions, which are not read

_WORKBOOK, _COMMENTS = r".*\.main\+xml", r".*spreadsheetml\.comments\+xml"
_STRICT_SHEETS = b"http://purl.oclc.org/ooxml/spreadsheetml/main"
_FROM_STRICT = {
    _STRICT_SHEETS: b"http://schemas.openxmlformats.org/spreadsheetml/2006/main",
    b"http://purl.oclc.org/ooxml/officeDocument/": b"http://schemas.openxmlformats.org/officeDocument/2006/",
}


def read(stream: BinaryIO, request: Request) -> Iterator[TableChunk]:
    given: set[str] = set()
    for rows in _sheets(stream, given):
        top = top_rows(rows)
        yield from grid_chunks(chain(top, rows), find_header(top, request.options), request)
    for column, texts in _besides_cells(stream, given, depth=0).items():
        header = Row([column], 1)
        yield from grid_chunks(chain([header], map(Row, ([text] for text in texts), count(2))), header, request)


def workbook_text(stream: BinaryIO, depth: int) -> str:
    """Return a workbook that lies within another document as text, with a line for each row."""
    given: set[str] = set()
    lines = [row.text for rows in _sheets(stream, given) for row in rows]
    return "\n".join(chain(lines, *_besides_cells(stream, given, depth).values()))


def _sheets(stream: BinaryIO, given: set[str]) -> Iterator[Iterator[Row]]:
    """Yield the rows of each sheet, and add their cells to `given` as they are taken."""

    def rows(values: Iterator[tuple[object, ...]]) -> Iterator[Row]:
        for line, cells in enumerate(values, 1):
            row = Row(["" if cell is None else str(cell) for cell in cells], line)
            given.update(cell.strip() for cell in row.cells)
            if not row.is_blank:
                yield row

    with _transitional(stream) as usual:
        for sheet in openpyxl.load_workbook(usual, read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()  # some programs state too small a range
            yield rows(sheet.values)


def _besides_cells(stream: BinaryIO, given: set[str], depth: int) -> dict[str, list[str]]:
    """Return the comments, and each other text that is not among those `given`, under the name of its column."""
    with ZipFile(stream) as archive:
        package = Package(archive)
        settings = fromstring(archive.read(package.parts(_WORKBOOK)[0])).find("{*}calcPr")
        uncalculated = settings is not None and settings.get("fullCalcOnLoad") in ("1", "true")
        comment_parts = package.parts(_COMMENTS)
        comments = [passage.text for passage in package.passages(comment_parts, depth)]
        other_parts = (name for name in package.types if name not in comment_parts)
        others = (passage.text.strip() for passage in package.passages(other_parts, depth, uncalculated=uncalculated))
        return {"comment": comments, "other text": [*dict.fromkeys(text for text in others if text not in given)]}


@contextmanager
def _transitional(stream: BinaryIO) -> Iterator[IO[bytes]]:
    """Give the workbook in the usual namespaces: in those of Strict Open XML, openpyxl finds no sheet and no cell."""
    with ZipFile(stream) as archive:
        names = [name for name in archive.namelist() if name.endswith((".xml", ".rels"))]
        if not any(_STRICT_SHEETS in _start_of(archive, name) for name in names):
            yield stream
            return
        with tempfile.TemporaryFile() as file:
            with ZipFile(file, "w") as copy:
                for name in archive.namelist():
                    content = archive.read(name)
                    for strict, usual in _FROM_STRICT.items() if name in names else ():
                        content = content.replace(strict, usual)
                    copy.writestr(name, content)
            yield file


def _start_of(archive: ZipFile, name: str) -> bytes:
    with archive.open(name) as part:
        return part.read(4096)
