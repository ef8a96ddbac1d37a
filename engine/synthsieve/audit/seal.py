"""The digests of all the files in an output's data folder, and whether the folder still has just those files."""

import os
from collections.abc import Mapping
from hashlib import file_digest
from pathlib import Path
from typing import Any

from synthsieve.errors import SieveError
from synthsieve.support.folders import file_system, is_url, remote_errors

_NOT_A_FILE = -1  # in place of the size of a pipe, a device, or a link to a folder or to nothing


def seal_of(draft: Path, folder: str) -> dict[str, Any]:
    """Return the value of `sealed` in a manifest and in its audit entry: the folder's name, and each of its files."""
    files = [
        {"name": name, "size": size, "sha256": digest_at(draft, f"{folder}/{name}")}
        for name, size in sorted(_local_sizes(draft / folder).items())
    ]
    return {"folder": folder, "files": files}


def breaches(output: str | Path, seal: Mapping[str, Any]) -> list[str]:
    """Return a line for each file that was changed, added or removed. A renamed file is both of the last two."""
    folder, sealed = seal["folder"], {file["name"]: file for file in seal["files"]}
    sizes = _sizes(output, folder)
    found = [f"{folder}/{name} was added after it was sealed" for name in sorted(sizes.keys() - sealed.keys())]
    for name, file in sealed.items():
        if name not in sizes:
            found.append(f"{folder}/{name} was removed after it was sealed")
        elif sizes[name] != file["size"] or digest_at(output, f"{folder}/{name}") != file["sha256"]:
            found.append(f"{folder}/{name} was changed after it was sealed")
    return found


def digest_at(output: str | Path, name: str) -> str:
    """Return the SHA-256 of a file in an output folder, local or at a URL. It is read a block at a time."""
    if is_url(output):
        system, path = file_system(str(output))
        with remote_errors(f"{output}/{name}", "cannot be read"), system.open(f"{path.rstrip('/')}/{name}") as file:
            return file_digest(file, "sha256").hexdigest()
    try:
        with Path(output, name).open("rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise SieveError(f"{error.filename}: {error.strerror}; check the path") from None


def _sizes(output: str | Path, folder: str) -> dict[str, int]:
    if not is_url(output):
        return _local_sizes(Path(output, folder))
    system, path = file_system(str(output))
    root = f"{path.rstrip('/')}/{folder}"
    if "file" in system.protocol:  # fsspec passes over links and folders that it cannot list
        return _local_sizes(Path(root))
    with remote_errors(f"{output}/{folder}", "cannot be listed"):
        found = system.find(root, detail=True)
    return {
        name.removeprefix(root).lstrip("/"): info["size"]
        for name, info in found.items()
        if not (name.endswith("/") and not info["size"])  # a bucket's marker for a folder
    }


def _local_sizes(root: Path) -> dict[str, int]:
    def refuse(error: OSError) -> None:
        raise SieveError(f"{error.filename} cannot be listed ({error.strerror}); mend that and try again")

    sizes = {}
    for parent, folders, files in os.walk(root, onerror=refuse) if root.is_dir() else ():
        for path in (Path(parent, name) for name in (*folders, *files)):
            if path.is_file():
                sizes[path.relative_to(root).as_posix()] = path.stat().st_size
            elif path.is_symlink() or not path.is_dir():
                sizes[path.relative_to(root).as_posix()] = _NOT_A_FILE
    return sizes
