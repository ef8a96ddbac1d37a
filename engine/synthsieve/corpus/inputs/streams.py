"""From a file's stored bytes to its content: compression, then encoding."""

import codecs
import io
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, cast

from synthsieve.corpus.chunks import Damaged
from synthsieve.corpus.options import ReadOptions

BOM = "\ufeff"

_COMPRESSED = re.compile(
    rb"(?P<gz>\x1f\x8b)|(?P<zst>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)|(?P<bz2>BZh\d1AY&SY)|(?P<xz>\xfd7zXZ)"
)
# The codecs that read a file with each byte order mark. UTF-32's comes first, as it begins with UTF-16's.
_CODECS_BY_MARK = {
    codecs.BOM_UTF32_LE: ("utf-32", "utf-32-le"),
    codecs.BOM_UTF32_BE: ("utf-32", "utf-32-be"),
    codecs.BOM_UTF16_LE: ("utf-16", "utf-16-le"),
    codecs.BOM_UTF16_BE: ("utf-16", "utf-16-be"),
    codecs.BOM_UTF8: ("utf-8", "utf-8-sig"),
}
_START_BYTES = 256


def head(stream: BinaryIO, size: int) -> bytes:
    start = stream.read(size)
    stream.seek(0)
    return start


def compression_of(stored: BinaryIO) -> str | None:
    """Told by content: a download is often unpacked and not renamed."""
    match = _COMPRESSED.match(head(stored, 10))
    return match.lastgroup if match else None


@contextmanager
def through(compression: Any, stored: BinaryIO, mode: Any = "rb") -> Iterator[BinaryIO]:
    if not compression:
        yield stored
        return
    if compression in ("bz2", "xz"):  # their readers take a damaged later stream for the end of the file
        raise Damaged(f"{compression} compression is not read; unpack the file, or pack it with gzip or zstd")
    from xopen import xopen

    with xopen(stored, mode, format=compression, threads=0) as stream:
        yield cast(BinaryIO, stream)


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def is_wide(encoding: str) -> bool:
    """Return whether the encoding takes several bytes even for an ASCII letter."""
    return codecs.lookup(encoding).name.startswith(("utf-16", "utf-32"))


def not_encoded(options: ReadOptions) -> str:
    """Return the message for bytes that the encoding does not decode."""
    return f"not valid {options.encoding.upper()} text; name the file's encoding with {options.encoding_option}"


def _refuse_other_encoding(stream: BinaryIO, options: ReadOptions) -> None:
    """Raise if the file's start contradicts the encoding. Such a file may decode without error, and match nothing."""
    start = cast(io.BufferedReader, stream).peek(_START_BYTES)[:_START_BYTES]
    marked = next((names for mark, names in _CODECS_BY_MARK.items() if start.startswith(mark)), None)
    if marked and codecs.lookup(options.encoding).name not in marked:
        cause = f"its byte order mark says {marked[0].upper()}, not {options.encoding.upper()}"
        raise Damaged(f"{cause}; name the file's encoding with {options.encoding_option}", 1)
    # UTF-16 has a zero byte beside each ASCII letter, and other text has next to none.
    if 4 * start.count(0) > len(start) and not is_wide(options.encoding):
        raise Damaged(not_encoded(options), 1)


def codec_of(options: ReadOptions) -> str:
    """Return the codec that reads and writes the files. It keeps UTF-8's byte order mark as a character."""
    return "utf-8" if is_utf8(options.encoding) else options.encoding


@contextmanager
def as_text(stream: BinaryIO, options: ReadOptions, newline: str | None = "") -> Iterator[io.TextIOWrapper]:
    """Bytes that don't decode become lone surrogates: only their record is lost, and it can be written back."""
    _refuse_other_encoding(stream, options)
    text = io.TextIOWrapper(stream, codec_of(options), "surrogateescape", newline)
    try:
        yield text
    finally:
        text.detach()


def is_decoded(text: str) -> bool:
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False


def utf8_blocks(stream: BinaryIO, options: ReadOptions, size: int) -> Generator[bytes, None, None]:
    """Short reads are passed on as they come, so that all that precedes a cut is kept."""
    buffered = cast(io.BufferedReader, stream)
    if is_utf8(options.encoding):
        _refuse_other_encoding(stream, options)
        yield from iter(lambda: buffered.read1(size), b"")
        return
    with as_text(stream, options) as text:
        while block := text.read(size):
            yield block.encode(errors="surrogatepass")
