"""A Word document: its body, then headers, footers, notes and comments, then the text of every other part."""

from collections.abc import Iterator
from typing import BinaryIO
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from synthsieve.corpus.chunks import Damaged, Request, TableChunk
from synthsieve.corpus.formats.contents import Package, joined
from synthsieve.corpus.formats.markup import running_text
from synthsieve.corpus.formats.text import document

_BODY = r".*word.*\.main\+xml"
_ASIDES = r".*\.(header|footer|footnotes|endnotes|comments)\+xml"


def read(stream: BinaryIO, request: Request) -> Iterator[TableChunk]:
    with ZipFile(stream) as archive:
        package = Package(archive)
        # An inserted document is declared as a body too, but is an archive.
        bodies = [name for name in package.parts(_BODY) if name.lower().endswith(".xml")]
        if not bodies:
            raise Damaged("this is no Word document; give the file its true extension")
        running = [*bodies, *sorted(package.parts(_ASIDES))]
        text = "".join(running_text(fromstring(archive.read(name))) for name in running).strip()
        others = [*package.passages((name for name in package.types if name not in running), depth=0)]
        others += [passage for passage in package.passages(running, depth=0) if not passage.is_content]
    if not text and not any(passage.is_content and passage.text.strip() for passage in others):
        raise Damaged("the document has no text; run OCR on its pictures or leave it out with --exclude")
    yield document(f"{text}\n{joined(others)}".strip())
