"""One input file: its format, and how to get at its bytes wherever they are."""

import errno
import hashlib
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from threading import Event
from typing import Any, BinaryIO, cast

import polars as pl

from synthsieve.corpus.inputs.spool import Spool
from synthsieve.corpus.inputs.streams import compression_of, through
from synthsieve.corpus.options import ReadOptions
from synthsieve.support.stamps import stamp_of
from synthsieve.support.urls import is_url, without_query

FORMATS = {
    **dict.fromkeys(("parquet", "parq", "pq"), "parquet"),
    **dict.fromkeys(("arrow", "arrows", "feather", "ipc"), "arrow"),
    **dict.fromkeys(("jsonl", "ndjson", "jsonlines", "json"), "json"),
    **dict.fromkeys(("txt", "text", "md", "markdown"), "text"),
    **{name: name for name in ("csv", "tsv", "docx", "pdf", "xlsx")},
}
DOCUMENTS = ("text", "docx", "pdf")  # one record a file
PACKED = ("gz", "gzip", "zst", "zstd", "bz2", "xz")
_SIGNED = re.compile(rb"(?P<parquet>PAR1)|(?P<arrow>ARROW1|\xff{4})|(?P<json>(?:\xef\xbb\xbf)?\s*[{\[])")


def extension(name: str) -> str:
    """In lower case, and looking past that of a compression."""
    suffixes = without_query(name).rpartition("/")[2].lstrip(".").lower().split(".")[1:]
    if suffixes and suffixes[-1] in PACKED:
        suffixes.pop()
    return suffixes[-1] if suffixes else ""


def named_format(name: str) -> str | None:
    return FORMATS.get(extension(name))


@dataclass(frozen=True)
class DataFile:
    """name: as findings show it. location: an absolute path or a URL; None for a pipe or a program's data.

    format: None if it is unknown. inside: its path under the folder or glob named; None if it was named itself.
    stamp: changes whenever the content does; None if nothing tells. held: the frame, or the copy of the data.
    fault: why it cannot be opened, if listing it showed that.
    unhidden, hidden_location: if part of its name is sensitive, the file under its true names, and the location that
    results give. `name` and `inside` then have a stand-in for that part.
    """

    name: str
    location: str | None
    size: int
    format: str | None
    inside: str | None = None
    stamp: str | None = None
    held: pl.DataFrame | pl.LazyFrame | Spool | None = field(default=None, compare=False, repr=False)
    fault: str | None = None
    unhidden: "DataFile | None" = field(default=None, compare=False, repr=False)
    hidden_location: str | None = None

    @property
    def as_named(self) -> "DataFile":
        """The file under its true names, which no result may quote."""
        return self.unhidden or self

    @property
    def shown_location(self) -> str | None:
        return self.hidden_location or self.location

    def facts(self) -> dict[str, Any]:
        """Give what a summary says of the file, but for its digest."""
        names = {"name": self.name, "location": self.shown_location, "inside": self.inside}
        return {**names, "size": self.size, "format": self.format}

    @property
    def is_from_python(self) -> bool:
        """Whether a program gave the data itself, and not a file or a pipe."""
        return self.held.records is not None if isinstance(self.held, Spool) else self.held is not None

    def stored_with(self, options: ReadOptions) -> ReadOptions:
        """Return the options for this file. The copy of a program's data is UTF-8, whatever the files are."""
        return replace(options, encoding="utf-8") if self.is_from_python else options

    def open(self) -> BinaryIO:
        """The stored bytes."""
        if self.fault:
            raise PermissionError(errno.EACCES, self.fault)
        if (location := self.location) is None:
            return cast(Spool, self.held).open()
        if not is_url(location):
            return Path(location).open("rb")
        from synthsieve.corpus.inputs.remote import open_url

        return open_url(location)

    def signed_format(self) -> str | None:
        """The format that the first bytes announce."""
        with self.open() as stored, through(compression_of(stored), stored) as stream:
            match = _SIGNED.match(stream.read(4096))
        return match.lastgroup if match else None

    def sha256(self, stop: Event | None = None) -> str:
        """Of the stored bytes or, for a frame, of Polars' hashes of its rows. Worthless once `stop` is set."""
        digest = hashlib.sha256()
        if isinstance(self.held, pl.DataFrame | pl.LazyFrame):
            for frame in self.held.collect_batches() if isinstance(self.held, pl.LazyFrame) else [self.held]:
                digest.update(frame.hash_rows().to_numpy().tobytes())
            return digest.hexdigest()
        with self.open() as stored:
            while (block := stored.read(1 << 20)) and not (stop and stop.is_set()):
                digest.update(block)
        return digest.hexdigest()

    def has_changed(self) -> bool:
        """Since it was listed."""
        if self.stamp is None or self.location is None or is_url(self.location):
            return False
        try:
            now = stamp_of(Path(self.location).stat())
        except OSError:  # a missing file is for reading to report
            return False
        return now != self.stamp
