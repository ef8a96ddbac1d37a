"""From one name to the files that it stands for: those of a folder, a glob or a URL, or the copy of a pipe."""

import glob
import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from synthsieve.corpus.inputs.files import DataFile, named_format
from synthsieve.corpus.inputs.listing import Entry, LocalTree, Walk, glob_root
from synthsieve.corpus.inputs.side_files import is_tool_folder
from synthsieve.corpus.inputs.spool import Spool
from synthsieve.errors import SieveError
from synthsieve.support.directory import located
from synthsieve.support.folders import holds_only_results, is_url

_MOST_SPACES = 4  # a missing name with more may be a confidential text, and is not quoted


class Found(NamedTuple):
    file: DataFile
    identity: object  # the same for every name of one file


def local_entry(name: str) -> Entry | None:
    """Return the local entry of this very name, if there is one."""
    path = os.path.expanduser(name) if "\0" not in name else ""  # noqa: PTH111 (Path would turn "" into ".")
    return LocalTree().entry(str(Path(path))) if path and os.path.lexists(located(path)) else None


def files_matching(pattern: str) -> list[DataFile]:
    """Return every file that a glob matches, under its true name and in the order of these."""
    return sorted((file for file, _ in expand(pattern) if file.stamp != "unreadable"), key=lambda file: file.name)


def expand(name: str) -> Iterator[Found]:
    """Yield the files that a name stands for. A name that stands for none is an error, unless it is a glob."""
    if name == "-":
        yield _spooled("<stdin>", sys.stdin.buffer)
    elif is_url(name):
        from synthsieve.corpus.inputs.remote import list_url

        for url, inside, entry in list_url(name, _is_closed if name.startswith("file://") else is_tool_folder):
            yield Found(_as_file(entry, _printable(url), url, inside), url)
    elif (named := local_entry(name)) and named.kind == "special":
        try:
            with Path(named.path).open("rb") as pipe:
                yield _spooled(_printable(named.path), pipe)
        except OSError as error:
            raise SieveError(f"{name} cannot be read ({error.strerror}); check the path") from None
    elif named:
        yield from _local(Walk(LocalTree(), _is_closed).under(named), named.path)
    else:
        yield from _matches(name)


def _matches(name: str) -> Iterator[Found]:
    """Yield what a glob matches. Any other name that is not there is an error."""
    is_text = name.count(" ") > _MOST_SPACES or "\n" in name or "\0" in name
    pattern = name if "\0" in name else os.path.expanduser(name)  # noqa: PTH111
    if glob.has_magic(pattern) and "\0" not in name:
        entries = list(Walk(LocalTree(), _is_closed).matching(pattern))
        if not is_text or any(entry.kind != "unreadable" for entry in entries):
            return _local(entries, glob_root(pattern))
    if is_text:
        raise SieveError(f"no file or folder is named by a string of {len(name)} characters; put texts in a list")
    if pattern and (hidden := LocalTree().entry(pattern)):
        raise SieveError(f"{name} cannot be reached ({hidden.fault}); check the path and its folders' permissions")
    raise SieveError(f"{name}: no such file or folder; check the path")


def _is_closed(folder: str) -> bool:
    return is_tool_folder(folder) or holds_only_results(Path(located(folder)))


def _local(entries: Iterable[Entry], root: str) -> Iterator[Found]:
    for entry in entries:
        path = Path(entry.path)
        inside = _printable(entry.path.removeprefix(root).lstrip("/")) or None
        yield Found(_as_file(entry, _printable(str(path)), str(Path(located(path)).absolute()), inside), entry.identity)


def _as_file(entry: Entry, name: str, location: str, inside: str | None) -> DataFile:
    """Return any entry as a file. Reading one that cannot be listed or opened makes the run incomplete."""
    if entry.kind == "file":
        return DataFile(name, location, entry.size, named_format(name), inside, entry.stamp)
    if entry.kind == "folder":
        return DataFile(f"{name}/", location, 0, None, f"{inside}/", "unreadable")
    format = "special" if entry.kind == "special" else None
    return DataFile(name, location, 0, format, inside, "unreadable", fault=entry.fault)


def _printable(name: str) -> str:
    return os.fsencode(name).decode(errors="backslashreplace")


def _spooled(name: str, pipe: BinaryIO) -> Found:
    """Return a copy of the pipe, which every reader can take."""
    copy = Spool(name, lambda file: shutil.copyfileobj(pipe, file, 1 << 20))
    if not copy.size:
        raise SieveError(f"{name} is empty; check the command that feeds it")
    return Found(DataFile(name, None, copy.size, named_format(name), held=copy), name)
