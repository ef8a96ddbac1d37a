"""Inputs at fsspec URLs, such as `s3://bucket/prefix`."""

import errno
import ftplib
import glob
import io
import posixpath
from collections.abc import Callable
from contextlib import suppress
from typing import Any, BinaryIO, cast

from synthsieve.corpus.inputs.listing import Entry, LocalTree, Tree, Walk, glob_root, unreadable
from synthsieve.errors import SieveError
from synthsieve.support.folders import file_system, remote_errors
from synthsieve.support.urls import without_query

_VERSION_KEYS = ("ETag", "etag", "generation", "blob_id", "mtime", "last_modified")  # as file systems call it
_WITH_FOLDERS = {"ftp", "sftp", "smb", "hdfs", "webhdfs"}  # and so with links, and folders that cannot be listed
_MOST_LEVELS = 32


def list_url(url: str, is_closed: Callable[[str], bool]) -> list[tuple[str, str | None, Entry]]:
    """Return each entry with its URL and its path under the folder or glob, which is None if the URL is its own."""
    system, path = file_system(url)
    protocols = {system.protocol} if isinstance(system.protocol, str) else set(system.protocol)
    is_glob = glob.has_magic(without_query(path))
    with remote_errors(url, "cannot be listed"):
        if "file" in protocols:
            entries = _walked(LocalTree(), path, is_closed)
        elif protocols & _WITH_FOLDERS:
            entries = _walked(_RemoteTree(system), path, is_closed)
        else:
            entries = _objects(system, path, is_glob)
    if not is_glob and [entry.path for entry in entries] == [path]:
        return [(url, None, entries[0])]
    root, base = glob_root(path).rstrip("/"), glob_root(url).rstrip("/") if is_glob else url.rstrip("/")
    insides = [entry.path.removeprefix(root).lstrip("/") for entry in entries]
    return [(f"{base}/{inside}", inside, entry) for inside, entry in zip(insides, entries, strict=True)]


def _walked(tree: Tree, path: str, is_closed: Callable[[str], bool]) -> list[Entry]:
    """fsspec's own walk passes over links, and over folders that it cannot list."""
    walk = Walk(tree, is_closed)
    if glob.has_magic(path):
        return list(walk.matching(path))
    if (entry := tree.entry(path)) is None:
        raise FileNotFoundError
    return list(walk.under(entry))


def _objects(system: Any, path: str, is_glob: bool) -> list[Entry]:
    """An object store lists all that is under a prefix at once."""
    matches = system.glob(path, detail=True) if is_glob else {path: system.info(path)}
    found: dict[str, Any] = {}
    for name, info in matches.items():
        found |= system.find(name, detail=True) if info["type"] == "directory" else {name: info}
    return [
        _entry(name, info) for name, info in found.items() if not name.endswith("/") and info["type"] != "directory"
    ]


class _RemoteTree:
    def __init__(self, system: Any) -> None:
        self._system = system
        self._listed: dict[str, dict[str, Any]] = {}

    def entry(self, path: str) -> Entry | None:
        try:
            info = self._listed.get(path)
            return _entry(path, info if info and info["type"] in ("file", "directory") else self._system.info(path))
        except FileNotFoundError:
            return None
        except OSError as error:
            return unreadable(path, error.strerror)

    def names(self, folder: str) -> list[str]:
        if folder.count("/") > _MOST_LEVELS:  # not every server tells that two names are one folder
            raise SieveError(f"{folder}: folders nest too deeply; remove any link that leads back to its parent")
        infos = {_last_step(info["name"]): info for info in self._system.ls(folder, detail=True)}
        self._listed |= {posixpath.join(folder, name): info for name, info in infos.items()}
        return list({*infos, *self._ftp_names(folder, is_empty=not infos)} - {".", ".."})

    def _ftp_names(self, folder: str, is_empty: bool) -> list[str]:
        """fsspec takes a folder that FTP refuses for an empty one, and a full listing omits broken links."""
        if not isinstance(connection := getattr(self._system, "ftp", None), ftplib.FTP):
            return []
        if is_empty:
            try:
                connection.dir(folder, lambda line: None)
            except ftplib.Error:
                raise PermissionError(errno.EACCES, "the server refuses") from None
        with suppress(ftplib.Error):  # some servers call an empty folder an error here
            return list(map(_last_step, connection.nlst(folder)))
        return []


def _last_step(path: str) -> str:
    return posixpath.basename(path.rstrip("/"))


def _entry(path: str, info: dict[str, Any]) -> Entry:
    if info["type"] == "directory":
        return Entry(path, "folder", info.get("unique", path))
    if info["type"] == "file":
        return Entry(path, "file", path, info["size"] or 0, _stamp(info))
    return Entry(path, "special", path)


def _stamp(info: dict[str, Any]) -> str | None:
    return next((f"{info['size']} {info[key]}" for key in _VERSION_KEYS if info.get(key)), None)


def open_url(url: str) -> BinaryIO:
    system, path = file_system(url)
    return cast(BinaryIO, io.BufferedReader(_Remote(system.open(path, "rb", block_size=2 << 20)), 1 << 16))


class _Remote(io.RawIOBase):
    """Gives every file system's files the same methods as local ones."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        return int(self._file.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        self._file.close()
        super().close()
