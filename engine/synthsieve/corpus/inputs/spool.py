"""A copy of input that can be read only once, such as a pipe or a generator."""

import io
import os
import tempfile
import weakref
from collections.abc import Callable
from typing import Any, BinaryIO, cast

from synthsieve.errors import SieveError


class Spool:
    """A temporary file with no name, so nothing is left of it however the process ends.

    `fill` writes its content. `records` is how many that were, if the content is not a pipe's.
    """

    def __init__(self, name: str, fill: Callable[[BinaryIO], int | None]) -> None:
        try:
            self._file = tempfile.TemporaryFile(prefix="synthsieve-")  # noqa: SIM115 (it lives as long as the corpus)
            weakref.finalize(self, self._file.close)
            self.records = fill(cast(BinaryIO, self._file))
            self._file.flush()
        except OSError as error:
            cause = error.strerror or type(error).__name__
            raise SieveError(f"{name}: cannot be read into a temporary copy ({cause}); check it and TMPDIR") from error
        self.size = self._file.tell()

    def open(self) -> BinaryIO:
        """Return a reader with a position of its own."""
        return cast(BinaryIO, io.BufferedReader(_Reader(self), 1 << 16))

    def read_at(self, position: int, size: int) -> bytes:
        return os.pread(self._file.fileno(), size, position)


class _Reader(io.RawIOBase):
    def __init__(self, spool: Spool) -> None:
        self._spool, self._position = spool, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._spool.size}
        self._position = origins[whence] + offset
        return self._position

    def readinto(self, buffer: Any) -> int:
        data = self._spool.read_at(self._position, len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)
