"""The text layer of a PDF, and what its form fields hold."""

import logging
from collections.abc import Iterator
from typing import BinaryIO

import pypdf

from synthsieve.corpus.chunks import Damaged, Request, TableChunk
from synthsieve.corpus.formats.text import document

logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings quote the document


def read(stream: BinaryIO, request: Request) -> Iterator[TableChunk]:
    opened = pypdf.PdfReader(stream)
    if opened.is_encrypted and not opened.decrypt(""):
        raise Damaged("the PDF needs a password; save a copy without one")
    filled = [value for value in (opened.get_form_text_fields() or {}).values() if isinstance(value, str)]
    text = "\n".join([*(page.extract_text() for page in opened.pages), *filled])
    if not text.strip():
        raise Damaged("the PDF has no text layer; run OCR on it or leave it out with --exclude")
    yield document(text.encode(errors="replace").decode())
