"""Reading and removing what is in an output folder, which is a local path or a URL."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from synthsieve.errors import SieveError, UsageError
from synthsieve.support.threads import map_all
from synthsieve.support.urls import is_url, made_public, with_credentials

_LOCAL_PROTOCOLS = ("file://", "local://")
_REQUESTS_AT_ONCE = 16


def plain_place(name: str | Path) -> str | Path:
    """Return the path that a `file://` URL stands for, read as fsspec reads it. Any other URL loses its credentials."""
    if isinstance(name, str) and name.startswith(_LOCAL_PROTOCOLS):
        return str(Path(name.partition("://")[2]).expanduser().absolute())
    return made_public(name)


def require_utf8(folder: str | Path) -> None:
    """Arrow cannot write under a name that holds bytes of another encoding."""
    try:
        str(folder).encode()
    except UnicodeEncodeError:
        shown = os.fsencode(folder).decode(errors="backslashreplace")
        raise UsageError(f"{shown}: this name is not valid UTF-8; choose another for the output") from None


def file_system(url: str) -> tuple[Any, str]:
    """Return the fsspec file system of a URL, and the path within it.

    Listings are never cached: other jobs write too.
    """
    try:
        import fsspec

        system, path = fsspec.core.url_to_fs(with_credentials(url))
    except ImportError:
        needed = "'synthsieve[s3]'" if url.startswith("s3") else "the fsspec package for this protocol"
        raise SieveError(f"{url}: a package is missing; pip install {needed}") from None
    except ValueError:
        raise SieveError(f"{url}: this kind of URL is not known; check its protocol") from None
    system.invalidate_cache()
    return system, path


@contextmanager
def remote_errors(url: str, failure: str) -> Iterator[None]:
    """Turn whatever a file system raises into SieveError, as each has errors of its own kinds."""
    try:
        yield
    except SieveError:
        raise
    except Exception as error:
        cause = "not found" if isinstance(error, FileNotFoundError) else " ".join(str(error).split())
        raise SieveError(f"{url} {failure} ({cause or type(error).__name__}); check the URL and credentials") from None


def read_output(folder: str | Path, name: str) -> bytes:
    """Return a file of an earlier output, local or at a URL."""
    if not isinstance(folder, str | os.PathLike):
        raise UsageError(f"name a folder by its path, such as result.path, and not by a {type(folder).__name__}")
    if is_url(folder := plain_place(folder)):
        system, path = file_system(str(folder))
        with remote_errors(f"{str(folder).rstrip('/')}/{name}", "cannot be read"):
            return bytes(system.cat_file(f"{path.rstrip('/')}/{name}"))
    try:
        return (Path(folder) / name).read_bytes()
    except OSError as error:
        raise SieveError(f"{error.filename}: {error.strerror}; check the path") from None


def entries_in(folder: str | Path) -> list[str]:
    if not is_url(folder := plain_place(folder)):
        return [entry.name for entry in Path(folder).iterdir()] if Path(folder).exists() else []
    system, path = file_system(str(folder).rstrip("/"))
    with remote_errors(str(folder), "cannot be listed"):
        if system.isfile(path):
            raise SieveError(f"{folder} is a file; choose a folder")
        names = system.ls(path, detail=False) if system.exists(path) else []
    return [name.rstrip("/").rpartition("/")[2] for name in names if name.rstrip("/") != path]


def remove_remote(system: Any, path: str) -> None:
    """Remove a file or a whole folder. fsspec's `rm` would take `[`, `*` and `?` for a pattern, and remove others."""
    found = system.find(path, withdirs=True, detail=True)
    folders = {name for name, facts in found.items() if facts["type"] == "directory"}

    def remove_file(name: str) -> None:
        with suppress(FileNotFoundError):
            system.rm_file(name)

    threads = _REQUESTS_AT_ONCE if system.async_impl else 1  # the others have one connection
    map_all(remove_file, found.keys() - folders, threads)
    system.invalidate_cache()
    for folder in sorted(folders, reverse=True):
        if system.isdir(folder):  # in a bucket, it went with its last file
            system.rmdir(folder)


def make_remote_parent(system: Any, path: str) -> None:
    if "s3" not in system.protocol:  # there it would make a bucket
        system.makedirs(path.rpartition("/")[0], exist_ok=True)
