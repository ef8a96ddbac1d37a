"""The files inside a document: the parts of an Office package, embedded objects and a PDF's attachments.

Each is read, or is known to hold no text, or makes the whole document unreadable. None is passed over.
"""

import codecs
import email
import email.policy
import io
import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import IO, BinaryIO
from urllib.parse import unquote
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile

from synthsieve.corpus.chunks import Damaged
from synthsieve.corpus.formats.markup import Passage, html_text, xml_passages

_TYPES_PART = "[Content_Types].xml"
_DEEPEST = 8  # documents within documents
_MEDIA = re.compile(r"(image|audio|video|font|model)/.*|.*(x-font.*|font)")
_SETTINGS = re.compile(r".*(printersettings|customproperty|keymapcustomizations|toolbars|extended-properties\+xml)")
_BY_EXTENSION = {
    **dict.fromkeys(("png", "jpg", "jpeg", "gif", "bmp", "tif", "tiff", "webp", "emf", "wmf", "wdp"), "image/any"),
    **dict.fromkeys(("mp3", "wav", "m4a", "mp4", "mov", "avi"), "video/any"),
    **dict.fromkeys(("txt", "text", "md", "csv", "tsv", "tex", "log"), "text/plain"),
    **dict.fromkeys(("htm", "html", "xhtml", "svg"), "text/html"),
    **dict.fromkeys(("mht", "mhtml", "eml"), "message/rfc822"),
    **dict.fromkeys(("xml", "rels"), "application/xml"),
}
_OLD_TEXT_BOX = re.compile(r"<\w+:textbox\b.*?</\w+:textbox>", re.DOTALL)


class Package:
    """An Office file: a ZIP archive that declares the media type of each part."""

    def __init__(self, archive: ZipFile) -> None:
        self.archive = archive
        declared = fromstring(archive.read(_TYPES_PART))
        types = {
            unquote(entry.get("PartName") or entry.get("Extension") or "").lower(): entry.get("ContentType", "").lower()
            for entry in declared
        }
        self.types = {
            name: types.get(f"/{unquote(name).lower()}") or types.get(name.rpartition(".")[2].lower(), "")
            for name in archive.namelist()
            if name != _TYPES_PART and not name.endswith("/") and not name.startswith("[trash]/")  # Office's padding
        }

    def parts(self, media_type: str) -> list[str]:
        """Return the names of the parts whose type matches a pattern, in the archive's order."""
        return [name for name, own in self.types.items() if re.fullmatch(media_type, own)]

    def passages(self, names: Iterable[str], depth: int, *, uncalculated: bool = False) -> Iterator[Passage]:
        for name in names:
            with self.archive.open(name) as part:
                yield from passages_in(part, name, self.types[name], depth, uncalculated=uncalculated)


def passages_in(
    file: IO[bytes], name: str, media_type: str, depth: int, *, uncalculated: bool = False
) -> Iterator[Passage]:
    """Yield the text of a file that lies `depth` documents deep. Raises Damaged if it is of a kind that is not read."""
    extension = PurePosixPath(name).suffix.lower().removeprefix(".")
    if _SETTINGS.fullmatch(media_type):
        return
    media_type = _BY_EXTENSION.get(extension, media_type)
    start = file.read(5)
    file.seek(0)
    if start.startswith((b"PK\x03\x04", b"%PDF-")):
        yield Passage(_document_text(io.BytesIO(file.read()), extension, depth + 1), is_content=True)
    elif not start or _MEDIA.fullmatch(media_type):
        return
    elif media_type.endswith(("+xml", "/xml")):
        yield from xml_passages(file, uncalculated=uncalculated)
    elif media_type.endswith("vmldrawing"):  # Excel does not keep to XML in these
        boxes = _OLD_TEXT_BOX.findall(file.read().decode(errors="replace"))
        yield from (Passage(html_text(box), is_content=True) for box in boxes)
    elif media_type in ("message/rfc822", "multipart/related"):
        yield from _message_passages(file.read(), depth)
    elif media_type in ("text/plain", "text/html", "text/csv"):
        text = _decoded(file.read(), extension)
        yield Passage(html_text(text) if media_type == "text/html" else text, is_content=True)
    else:
        raise _not_read(extension)


def joined(passages: Iterable[Passage]) -> str:
    """Return each different passage on a line: diagrams and charts keep a second copy of their text."""
    return "\n".join(filter(None, dict.fromkeys(passage.text.strip() for passage in passages)))


def _document_text(stream: BinaryIO, extension: str, depth: int) -> str:
    if depth > _DEEPEST:
        raise _not_read(extension)
    if stream.read(1) == b"%":
        from synthsieve.corpus.formats.pdf import pdf_text

        return pdf_text(stream, depth)
    with ZipFile(stream) as archive:
        if _TYPES_PART not in archive.namelist():
            raise _not_read(extension)
        package = Package(archive)
        if package.parts(r".*spreadsheetml.*\.main\+xml"):
            from synthsieve.corpus.formats.xlsx import workbook_text

            return workbook_text(stream, depth)
        return joined(package.passages(package.types, depth))


def _message_passages(stored: bytes, depth: int) -> Iterator[Passage]:
    """A web page that is saved as one file is a MIME message, as an e-mail is."""
    message = email.message_from_bytes(stored, policy=email.policy.default)
    yield Passage(str(message.get("Subject", "")), is_content=False)
    for part in message.walk():
        if isinstance(content := part.get_payload(decode=True), bytes):
            if charset := part.get_content_charset():
                content = _decoded(content, "", charset).encode()
            yield from passages_in(io.BytesIO(content), part.get_filename(""), part.get_content_type(), depth)


def _decoded(stored: bytes, extension: str, encoding: str = "utf-8-sig") -> str:
    try:
        return stored.decode("utf-16" if stored.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else encoding)
    except (UnicodeError, LookupError):
        raise _not_read(extension) from None


def _not_read(extension: str) -> Damaged:
    """The file's name is left out, since it may be a person's."""
    kind = f" .{extension}" if re.fullmatch(r"[a-z][a-z\d]{0,9}", extension) else ""
    return Damaged(
        f"an embedded or attached{kind} file cannot be read; "
        "save its text as a reference file of its own, and remove it from this one"
    )
