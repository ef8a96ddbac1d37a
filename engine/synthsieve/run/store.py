"""Where the tasks of a run keep their work until it is merged: a private folder, local or at a URL.

A file appears whole or not at all, so tasks need no locks, and may be killed or run twice at once.
"""

import hashlib
import io
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from synthsieve.support.folders import (
    discard,
    file_system,
    is_url,
    make_remote_parent,
    new_file,
    not_written,
    one_at_a_time,
    plain_place,
    remote_errors,
    remove_abandoned,
    remove_remote,
    scratch_folder,
)
from synthsieve.support.threads import map_all

PARTS_FOLDER = ".draft-parts"
_FORMAT_VERSION = 1
_DOWNLOADS_AT_ONCE = 16


class LocalStore:
    """The stored work of a run whose folder is on a local or shared disk."""

    def __init__(self, run: Path) -> None:
        self._run, self._folder = run, run / PARTS_FOLDER

    def names(self) -> set[str]:
        return {entry.name for entry in self._folder.iterdir()} if self._folder.is_dir() else set()

    def open(self, name: str) -> IO[bytes]:
        return (self._folder / name).open("rb")

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        """Give an empty file to write and read, which is stored under this name if the block succeeds."""
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with new_file(self._folder / name, private=True) as file:
                yield file
        except OSError as error:
            raise not_written(self._run, error) from None

    def remove(self, name: str) -> None:
        (self._folder / name).unlink(missing_ok=True)

    def local_paths(self, names: Sequence[str], scratch: Path) -> list[Path]:
        """Return the paths at which these files can be opened."""
        return [self._folder / name for name in names]

    def clear(self) -> None:
        """Remove the parts, and the drafts of other merges that are not seen to be running: they need the parts."""
        with one_at_a_time(self._run):
            with suppress(OSError):
                discard(self._folder, inside=self._run)
            remove_abandoned(inside=self._run, idle_seconds=0)


class RemoteStore:
    """The stored work of a run whose folder is at a URL. It has the methods of `LocalStore`."""

    def __init__(self, run: str) -> None:
        self._url = f"{run.rstrip('/')}/{PARTS_FOLDER}"
        self._system, self._folder = file_system(self._url)

    def names(self) -> set[str]:
        self._system.invalidate_cache()
        with remote_errors(self._url, "cannot be listed"), suppress(FileNotFoundError):
            return {name.rpartition("/")[2] for name in self._system.ls(self._folder, detail=False)}
        return set()

    def open(self, name: str) -> IO[bytes]:
        with remote_errors(f"{self._url}/{name}", "cannot be read"), suppress(FileNotFoundError):
            return io.BytesIO(self._system.cat_file(f"{self._folder}/{name}"))
        raise FileNotFoundError(name)

    @contextmanager
    def writing(self, name: str) -> Iterator[IO[bytes]]:
        with scratch_folder() as scratch, (scratch / name).open("w+b") as file:
            yield file
            file.flush()
            with remote_errors(self._url, "cannot be written"):
                make_remote_parent(self._system, f"{self._folder}/{name}")
                self._system.put_file(file.name, f"{self._folder}/{name}")

    def remove(self, name: str) -> None:
        with remote_errors(self._url, "cannot be written"), suppress(FileNotFoundError):
            self._system.rm_file(f"{self._folder}/{name}")

    def local_paths(self, names: Sequence[str], scratch: Path) -> list[Path]:
        """Download these files to the scratch folder, and return their paths there."""

        def download(name: str) -> None:
            self._system.get_file(f"{self._folder}/{name}", str(scratch / name))

        with remote_errors(self._url, "cannot be read"):
            map_all(download, names, _DOWNLOADS_AT_ONCE)
        return [scratch / name for name in names]

    def clear(self) -> None:
        with remote_errors(self._url, "cannot be removed"), suppress(FileNotFoundError):
            remove_remote(self._system, self._folder)


Store = LocalStore | RemoteStore


def open_store(run: str | Path) -> Store:
    run = plain_place(run)
    return RemoteStore(str(run)) if is_url(run) else LocalStore(Path(run).absolute())


def read_json(store: Store, name: str) -> Any:
    """Return what `write_json` stored, or None if it is absent or damaged, so that it is made again."""
    try:
        with store.open(name) as file:
            stored = json.load(file)
        return stored["content"] if stored == _sealed(stored["content"]) else None
    except (FileNotFoundError, NotADirectoryError, ValueError, KeyError, TypeError):
        return None


def write_json(store: Store, name: str, content: Any) -> None:
    with store.writing(name) as file:
        file.write(json.dumps(_sealed(content)).encode())


def digest(value: Any) -> str:
    """Return 32 hexadecimal digits that stand for a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:32]


def _sealed(content: Any) -> dict[str, Any]:
    """Return the content with its digest. Without one, a plan that has lost a unit would still be valid JSON."""
    return {"format_version": _FORMAT_VERSION, "digest": digest(content), "content": content}
