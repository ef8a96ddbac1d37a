"""From a file's stored bytes to its content: compression, then encoding."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, cast

from synthsieve.corpus.chunks import Damaged

BOM = "\ufeff"

_COMPRESSED = re.compile(
    rb"(?P<gz>\x1f\x8b)|(?P<zst>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)|(?P<bz2>BZh\d1AY&SY)|(?P<xz>\xfd7zXZ)"
)
_UTF8_STRETCH = re.compile("[^\0-\x7f\ufffd](?:[\0-\x7f]*+[^\0-\x7f\ufffd]){23}")  # too long to be chance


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


def holds_utf8(stream: BinaryIO) -> bool:
    """Whether it has UTF-8's mark, a long stretch of its letters, or nothing else. UTF-16 and ISO 2022 do not count."""
    sound = True
    for text in codecs.iterdecode(iter(lambda: stream.read(1 << 20), b""), "utf-8", "replace"):
        if text.startswith(BOM) or (not text.isascii() and _UTF8_STRETCH.search(text)):
            return True
        sound = sound and not any(mark in text for mark in "\ufffd\0\x1b")
    return sound


def not_encoded(encoding: str) -> str:
    return f"not valid {encoding.upper()} text; name the file's encoding with --encoding"


def refuse_wide_text(start: bytes, encoding: str) -> None:
    """UTF-16 can be valid UTF-8, with a zero byte beside each letter that would hide every match."""
    wide = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or 4 * start.count(0) > len(start)
    if wide and not codecs.lookup(encoding).name.startswith(("utf-16", "utf-32")):
        raise Damaged(not_encoded(encoding), 1)


@contextmanager
def as_text(stream: BinaryIO, encoding: str, newline: str | None = "") -> Iterator[io.TextIOWrapper]:
    """Bytes that don't decode become lone surrogates: only their record is lost, and it can be written back."""
    if stream.readable():
        refuse_wide_text(cast(io.BufferedReader, stream).peek(256)[:256], encoding)
    text = io.TextIOWrapper(stream, "utf-8" if is_utf8(encoding) else encoding, "surrogateescape", newline)
    try:
        yield text
    finally:
        text.detach()


def is_decoded(text: str) -> bool:
    try:
        return text.isascii() or bool(text.encode())
    except UnicodeEncodeError:
        return False


def utf8_blocks(stream: BinaryIO, encoding: str, size: int) -> Iterator[bytes]:
    """Short reads are passed on as they come, so that all that precedes a cut is kept."""
    buffered = cast(io.BufferedReader, stream)
    if is_utf8(encoding):
        refuse_wide_text(buffered.peek(256)[:256], encoding)
        yield from iter(lambda: buffered.read1(size), b"")
        return
    with as_text(stream, encoding) as text:
        while block := text.read(size):
            yield block.encode(errors="surrogatepass")
