"""The directory that relative paths start from, for a job that goes on with the work of another process."""

from collections.abc import Iterator
from contextlib import chdir, contextmanager, nullcontext
from pathlib import Path


@contextmanager
def starting_from(directory: str) -> Iterator[None]:
    """Let relative paths start from this directory within the block. One that is gone is passed over."""
    is_elsewhere = Path(directory).is_dir() and Path(directory) != Path.cwd()
    with chdir(directory) if is_elsewhere else nullcontext():
        yield
