"""One input file: its format, and how to get at its bytes wherever they are."""

import codecs
import hashlib
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, BinaryIO, cast

import polars as pl

FORMATS = {
    **dict.fromkeys(("parquet", "parq", "pq"), "parquet"),
    **dict.fromkeys(("arrow", "arrows", "feather", "ipc"), "arrow"),
    **dict.fromkeys(("jsonl", "ndjson", "jsonlines", "json"), "json"),
    **dict.fromkeys(("txt", "text", "md", "markdown"), "text"),
    **{name: name for name in ("csv", "tsv", "docx", "pdf", "xlsx")},
}
COMPRESSIONS = {"gz": "gz", "gzip": "gz", "zst": "zst", "zstd": "zst", "bz2": "bz2", "xz": "xz"}
_COMPRESSED = re.compile(
    rb"(?P<gz>\x1f\x8b)|(?P<zst>\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18)|(?P<bz2>BZh\d1AY&SY)|(?P<xz>\xfd7zXZ)"
)
_SIGNED = re.compile(rb"(?P<parquet>PAR1)|(?P<arrow>ARROW1|\xff{4})|(?P<json>(?:\xef\xbb\xbf)?\s*[{\[])")


def is_url(name: str) -> bool:
    return re.match(r"[A-Za-z][\w+.:-]+://", name) is not None


def named_format(name: str) -> str | None:
    suffixes = name.rpartition("/")[2].lower().split(".")[1:]
    if suffixes and suffixes[-1] in COMPRESSIONS:
        suffixes.pop()
    return FORMATS.get(suffixes[-1]) if suffixes else None


@dataclass(frozen=True)
class DataFile:
    """name: as findings show it. location: an absolute path or a URL; None for a frame or a pipe.

    format: None if it is unknown. held: the frame, or the temporary copy of the pipe.
    """

    name: str
    location: str | None
    size: int
    format: str | None
    held: pl.DataFrame | pl.LazyFrame | IO[bytes] | None = field(default=None, compare=False, repr=False)

    def open(self) -> BinaryIO:
        """The stored bytes."""
        if self.location is None:
            return Path(cast(IO[bytes], self.held).name).open("rb")
        if not is_url(self.location):
            return Path(self.location).open("rb")
        from synthsieve.corpus.remote import open_url

        return open_url(self.location)

    def signed_format(self) -> str | None:
        """The format that the first bytes announce."""
        with self.open() as stored, unpacked(stored) as stream:
            match = _SIGNED.match(stream.read(4096))
        return match and match.lastgroup

    def sha256(self) -> str:
        digest = hashlib.sha256()
        if isinstance(self.held, pl.DataFrame | pl.LazyFrame):
            for frame in self.held.lazy().collect_batches() if isinstance(self.held, pl.LazyFrame) else [self.held]:
                digest.update(frame.hash_rows().to_numpy().tobytes() if frame.width else b"")
            return digest.hexdigest()
        with self.open() as stored:
            while block := stored.read(1 << 20):
                digest.update(block)
        return digest.hexdigest()


def compression_of(stored: BinaryIO) -> str | None:
    """Told by content: a download is often unpacked and not renamed."""
    match = _COMPRESSED.match(stored.read(10))
    stored.seek(0)
    return match and match.lastgroup


@contextmanager
def unpacked(stored: BinaryIO) -> Iterator[BinaryIO]:
    compression: Any = compression_of(stored)
    if not compression:
        yield stored
        return
    from xopen import xopen

    with xopen(stored, "rb", format=compression, threads=0) as stream:
        yield stream


def is_utf8(encoding: str) -> bool:
    return codecs.lookup(encoding).name in ("utf-8", "utf-8-sig")


def _mark_undecodable(error: UnicodeError) -> tuple[str, int]:
    return UNDECODABLE, cast(UnicodeDecodeError, error).end


UNDECODABLE = "\udcff"  # stands for bytes that are not text, so that only their record is lost
codecs.register_error("synthsieve", _mark_undecodable)


def decoded(stream: BinaryIO, encoding: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(stream, encoding, errors="synthsieve", newline="")
