"""Where the copy of each input goes in an output folder."""

import posixpath
from collections.abc import Sequence
from pathlib import Path

from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.naming import path_to_mirror
from synthsieve.errors import SieveError
from synthsieve.support.urls import is_url


def output_names(files: Sequence[DataFile], output: str | Path, *, keep_partitions: bool = True) -> list[str]:
    """Return each file's path under what all the folders and files that the user named have in common."""
    for file in files:
        if file.location is None:
            raise SieveError(f"{file.name} has no path for its output to mirror; save it to a file and name that")
        if _resolved(file.location).startswith(_resolved(output) + "/"):
            raise SieveError(f"{output} holds the input {file.name}; choose another folder")
    locations = (path_to_mirror(file, keep_partitions=keep_partitions) for file in files)
    paths = [posixpath.normpath("/" + location.replace("://", "/").lstrip("/")) for location in locations]
    depths = [(file.inside or "").count("/") for file in files]
    root = posixpath.commonpath([Path(path).parents[depth] for path, depth in zip(paths, depths, strict=True)])
    return [posixpath.relpath(path, root) for path in paths]


def _resolved(location: str | Path) -> str:
    return (str(location) if is_url(location) else str(Path(location).resolve())).rstrip("/")
