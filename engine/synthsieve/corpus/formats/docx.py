"""A Word document: its body with tables and text boxes, then headers, footers, notes and comments."""

import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import docx
from docx.oxml.ns import qn
from docx.oxml.parser import parse_xml

from synthsieve.corpus.chunks import Damaged, Request, TableChunk
from synthsieve.corpus.formats.text import document

_ASIDES = re.compile(r".*\.(header|footer|footnotes|endnotes|comments)\+xml")
_TEXTS = {qn("w:t"), qn("w:delText")}
_MARKS = {qn("w:p"): "\n", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:tab"): "\t", qn("w:noBreakHyphen"): "-"}


def read(stream: BinaryIO, request: Request) -> Iterator[TableChunk]:
    opened = docx.Document(stream)
    asides = [part for part in opened.part.package.iter_parts() if _ASIDES.fullmatch(part.content_type)]
    trees = [opened.element, *(parse_xml(part.blob) for part in sorted(asides, key=lambda part: part.partname))]
    if not (text := "".join(map(_text, trees)).strip()):
        raise Damaged("the document has no text; run OCR on its pictures or leave it out with --exclude")
    yield document(text)


def _text(tree: Any) -> str:
    """`Paragraph.text` would leave out tracked changes and the content of form fields."""
    return "".join(_MARKS.get(node.tag) or node.text or "" for node in tree.iter(*_TEXTS, *_MARKS))
