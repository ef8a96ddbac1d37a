"""Walking folders and globs on any file system, so that links are followed once and nothing is passed over."""

import glob
import os
import posixpath
import stat
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple, Protocol

from synthsieve.support.directory import located
from synthsieve.support.stamps import stamp_of

_DANGLING = "it is gone, or is a link that leads nowhere"


class Entry(NamedTuple):
    """identity: the same for every name of one file. fault: why an `unreadable` entry is so."""

    path: str
    kind: Literal["file", "folder", "special", "unreadable"]
    identity: object
    size: int = 0
    stamp: str | None = None
    fault: str | None = None


class Tree(Protocol):
    """A file system, as far as a walk needs it."""

    def entry(self, path: str) -> Entry | None:
        """Return what is at the path, through any link; None if nothing is."""

    def names(self, folder: str) -> list[str]:
        """Return the names in a folder, or raise OSError."""


class LocalTree:
    def entry(self, path: str) -> Entry | None:
        try:
            status = os.stat(located(path) or ".")  # noqa: PTH116 (a Path for each file of a large folder is slow)
        except (FileNotFoundError, NotADirectoryError):
            return unreadable(path, _DANGLING) if os.path.lexists(located(path)) else None
        except OSError as error:
            return unreadable(path, error.strerror)
        only_name = status.st_ino and status.st_nlink == 1
        identity = (status.st_dev, status.st_ino) if only_name else os.path.realpath(located(path))
        if stat.S_ISREG(status.st_mode):
            return Entry(path, "file", identity, status.st_size, stamp_of(status))
        return Entry(path, "folder" if stat.S_ISDIR(status.st_mode) else "special", identity)

    def names(self, folder: str) -> list[str]:
        return os.listdir(located(folder) or ".")  # noqa: PTH208


def unreadable(path: str, fault: str | None) -> Entry:
    return Entry(path, "unreadable", path, fault=fault or "the cause is not known")


def glob_root(pattern: str) -> str:
    """Return the folder that holds everything that the pattern matches."""
    while glob.has_magic(pattern):
        pattern = posixpath.dirname(pattern)
    return pattern


class Walk:
    """One walk, which enters no folder twice. `is_closed` says which folders to give in place of their content."""

    def __init__(self, tree: Tree, is_closed: Callable[[str], bool]) -> None:
        self._tree, self._is_closed = tree, is_closed
        self._entered: set[object] = set()

    def under(self, entry: Entry, named: bool = True) -> Iterator[Entry]:
        """Give the entry itself or, for a folder, all that it holds. One that the user `named` is never closed."""
        if entry.kind != "folder" or (not named and self._is_closed(entry.path)):
            yield entry
            return
        for child in self._children(entry, "*", purpose=None):
            yield from self.under(child, named=False)

    def matching(self, pattern: str) -> Iterator[Entry]:
        """Give all that is at or under the pattern's matches, and whatever unreadable thing may hide a match."""
        root = glob_root(pattern)
        steps = [step for step in pattern[len(root) :].split("/") if step]
        if pattern.endswith("/"):
            steps.append("*")
        if start := self._tree.entry(root):
            yield from self._matching(start, steps)

    def _matching(self, entry: Entry, steps: Sequence[str]) -> Iterator[Entry]:
        if not steps or entry.kind == "unreadable":
            yield from self.under(entry, named=False)
        elif entry.kind != "folder":
            return
        elif not glob.has_magic(steps[0]):
            if child := self._tree.entry(posixpath.join(entry.path, steps[0])):
                yield from self._matching(child, steps[1:])
        elif steps[0] != "**":
            for child in self._children(entry, steps[0], purpose=len(steps)):
                yield from self._matching(child, steps[1:])
        elif len(steps) == 1:
            yield from self.under(entry)
        else:
            yield from self._matching(entry, steps[1:])
            for child in self._children(entry, "*", purpose=len(steps)):
                if child.kind == "folder":
                    yield from self._matching(child, steps)
                elif child.kind == "unreadable" and child.fault != _DANGLING:
                    yield child

    def _children(self, folder: Entry, pattern: str, purpose: object) -> Iterator[Entry]:
        """Give the entries whose names match, unless the folder was entered for this purpose before."""
        if (folder.identity, pattern, purpose) in self._entered:
            return
        self._entered.add((folder.identity, pattern, purpose))
        try:
            names = self._tree.names(folder.path)
        except OSError as error:
            yield unreadable(folder.path, f"the folder cannot be listed: {error.strerror or type(error).__name__}")
            return
        for name in sorted(name for name in names if fnmatchcase(name, pattern)):
            path = posixpath.join(folder.path, name)
            yield self._tree.entry(path) or unreadable(path, _DANGLING)
