"""Single files that appear whole or not at all. `drafts.py` does the same for folders."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from synthsieve.errors import SieveError


@contextmanager
def new_file(path: Path, *, private: bool = False, drafts: Path | None = None) -> Iterator[IO[bytes]]:
    """Give an empty file, open to write and read, which takes the place of `path` if the block succeeds.

    A `private` file is readable by its owner alone from the start. The draft lies beside `path`, or in the folder
    `drafts`, which must be on the same file system.
    """
    draft = (drafts or path.parent) / f".draft-file-{secrets.token_hex(8)}"
    mode = 0o600 if private else 0o666
    try:
        with open(draft, "x+b", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())  # or a machine that loses power could leave the name without the content
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def not_written(place: Path, error: OSError) -> SieveError:
    """Return the error to raise when a file cannot be written at this place."""
    return SieveError(f"{place}: {error.strerror or error}; make room or choose a folder you can write to")
