"""The directory that a job's relative paths start from.

It is the working directory, unless the job goes on with the work of another process, as `merge` and `audit replay`
do. They cannot call `chdir`, which would move a host program under its other threads. So a name stays as the user
gave it, and code that takes a user's path to the disk passes it through `located`. A job's own threads inherit the
directory (see `threads.py` and `corpus/workers.py`).
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_elsewhere: ContextVar[str] = ContextVar("directory", default="")


@contextmanager
def starting_from(directory: str) -> Iterator[None]:
    """Let this job's relative paths start from a directory within the block. One that is gone is passed over."""
    token = _elsewhere.set(directory if Path(directory).is_dir() else "")
    try:
        yield
    finally:
        _elsewhere.reset(token)


def job_directory() -> Path:
    """Return the directory that this job's relative paths start from."""
    return Path(_elsewhere.get() or Path.cwd())


def located(path: str | Path) -> str:
    """Return the path at which this process finds a local file that the job names."""
    return os.path.join(_elsewhere.get(), path)  # noqa: PTH118 (a Path for each file of a large folder is slow)
