"""Inputs at fsspec URLs, such as `s3://bucket/prefix`."""

import glob
import io
import re
from typing import Any, BinaryIO, cast

from synthsieve.folders import file_system, remote_errors


def list_url(url: str) -> list[tuple[str, int, str | None]]:
    """The URL and size of each file, and its path under the folder or glob; None if the URL is its own."""
    system, path = file_system(url)
    with remote_errors(url, "cannot be listed"):
        if not glob.has_magic(path):
            if (info := system.info(path))["type"] != "directory":
                return [(url, info["size"] or 0, None)]
            root, matches = path.rstrip("/"), {path: info}
        else:
            root, matches = re.split(r"[*?\[]", path)[0].rpartition("/")[0], system.glob(path, detail=True)
        found: dict[str, Any] = {}
        for name, info in matches.items():
            found |= system.find(name, detail=True) if info["type"] == "directory" else {name: info}
    base = re.split(r"[*?\[]", url)[0].rpartition("/")[0] if glob.has_magic(path) else url.rstrip("/")
    insides = {name.removeprefix(root).lstrip("/"): info for name, info in found.items() if not name.endswith("/")}
    return [(f"{base}/{name}", info["size"] or 0, name) for name, info in insides.items() if info["type"] == "file"]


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
