"""The text layer of a PDF, and what its form fields and annotations hold."""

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
    pages = [page.extract_text() for page in opened.pages]
    if scans := [str(at + 1) for at, text in enumerate(pages) if not text.strip() and len(opened.pages[at].images)]:
        listed = ", ".join(scans[:20]) + (f" and {len(scans) - 20:,} more" if len(scans) > 20 else "")
        raise Damaged(f"images but no text on page {listed}; run OCR on the PDF or remove those pages")
    notes = (note.get_object() for page in opened.pages for note in page.annotations or ())
    asides = [
        *(opened.get_form_text_fields() or {}).values(),
        *(note["/Contents"] for note in notes if isinstance(note, dict) and "/Contents" in note),
    ]
    text = "\n".join([*pages, *(value for value in asides if isinstance(value, str))])
    if not text.strip():
        raise Damaged("the PDF has no text layer; run OCR on it or leave it out with --exclude")
    yield document(text.encode(errors="replace").decode())
