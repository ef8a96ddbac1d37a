"""The text layer of a PDF, and what its form fields, annotations and attachments hold."""

import io
import logging
from collections.abc import Iterator
from typing import Any, BinaryIO

import pypdf
from pypdf.errors import DependencyError

from synthsieve.corpus.chunks import Damaged, Request, TableChunk
from synthsieve.corpus.formats.contents import joined, passages_in
from synthsieve.corpus.formats.markup import Passage, html_text
from synthsieve.corpus.formats.pdf_fonts import LostText, member
from synthsieve.corpus.formats.text import document

logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings quote the document

_MOST_LISTED = 20
_XFA_PACKETS = ("template", "datasets")


def read(stream: BinaryIO, request: Request) -> Iterator[TableChunk]:
    yield document(pdf_text(stream, depth=0))


def pdf_text(stream: BinaryIO, depth: int) -> str:
    """Return the text of a PDF that lies `depth` documents deep. Raises Damaged if some of it cannot be read."""
    try:
        opened = pypdf.PdfReader(stream)
        if opened.is_encrypted and not opened.decrypt(""):
            raise Damaged("the PDF needs a password; save a copy without one")
        pages = _page_texts(opened)
        notes = [note.get_object() for page in opened.pages for note in page.annotations or ()]
        asides = [*(opened.get_form_text_fields() or {}).values(), *(member(note, "/Contents") for note in notes)]
        inner = joined([*_form_passages(opened), *_attached_passages(opened, notes, depth)])
    except DependencyError:
        raise Damaged("the PDF is encrypted with AES; run: pip install 'pypdf[crypto]'") from None
    text = "\n".join([*pages, *(value for value in asides if isinstance(value, str)), *filter(None, [inner])])
    if not text.strip():
        raise Damaged("the PDF has no text layer; run OCR on it or leave it out with --exclude")
    return text.encode(errors="replace").decode()


def _page_texts(opened: pypdf.PdfReader) -> list[str]:
    texts, scans, unmapped = [], [], []
    for number, page in enumerate(opened.pages, 1):
        lost = LostText()
        texts.append(page.extract_text(visitor_text=lost.visit))
        if lost.found:
            unmapped.append(number)
        elif not texts[-1].strip() and len(page.images):
            scans.append(number)
    if scans:
        raise Damaged(f"images but no text on page {_listed(scans)}; run OCR on the PDF or remove those pages")
    if unmapped:
        raise Damaged(f"a font with no Unicode map on page {_listed(unmapped)}; run OCR on the PDF or export it again")
    return texts


def _form_passages(opened: pypdf.PdfReader) -> Iterator[Passage]:
    """An XFA form keeps its wording and its data as XML, and its pages may hold only a notice to use another viewer."""
    form = member(member(opened.root_object, "/AcroForm"), "/XFA")
    if isinstance(form, list):
        packets = [packet for name, packet in zip(form[::2], form[1::2], strict=False) if name in _XFA_PACKETS]
    else:
        packets = [form] if hasattr(form, "get_data") else []
    for packet in packets:
        yield Passage(html_text(packet.get_object().get_data().decode(errors="replace")), is_content=True)


def _attached_passages(opened: pypdf.PdfReader, notes: list[Any], depth: int) -> Iterator[Passage]:
    """A file may be attached to the document, to a page or to an annotation."""
    described = [attachment.pdf_object for attachment in opened.attachment_list]
    described += [member(note, "/FS") for note in notes]
    for holder in (opened.root_object, *opened.pages):
        related = member(holder, "/AF")
        described += [one.get_object() for one in related] if isinstance(related, list) else [related]
    for description in described:
        streams = member(description, "/EF")
        stream = member(streams, "/F" if member(streams, "/UF") is None else "/UF")
        if stream is not None:
            name = member(description, "/UF") or member(description, "/F") or ""
            media_type = str(member(stream, "/Subtype") or "").removeprefix("/").lower()
            yield from passages_in(io.BytesIO(stream.get_data()), str(name), media_type, depth)


def _listed(pages: list[int]) -> str:
    more = f" and {len(pages) - _MOST_LISTED:,} more" if len(pages) > _MOST_LISTED else ""
    return ", ".join(map(str, pages[:_MOST_LISTED])) + more
