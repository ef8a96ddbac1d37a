"""A file that a summary describes, if it is still the one that was read."""

import glob
import io
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from synthsieve.corpus.inputs.expansion import files_matching
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.naming import STAND_IN, with_true_location
from synthsieve.errors import SieveError
from synthsieve.support.urls import URLS_VARIABLE, is_url


class Unavailable(SieveError):
    """Something cannot be read again."""


class Changed(Unavailable):
    """The file is there, but it is not the one that was scanned."""

    @classmethod
    def of(cls, file: DataFile) -> "Changed":
        return cls(f"{file.name} has changed since the scan; scan it again")


class StoredFiles:
    """Finds the files that a summary describes. Use one for all of them, so that no folder is listed twice."""

    def __init__(self) -> None:
        self._by_size: dict[str, dict[int, list[DataFile]]] = {}
        self._digests: dict[str | None, str] = {}
        self._taken: dict[str | None, str] = {}  # what results call each hidden file that was found

    def find(self, facts: Mapping[str, Any]) -> DataFile:
        """Give the file if it still has its size. A project that was moved has it under the name given to the scan."""
        file = DataFile(*(facts[key] for key in ("name", "location", "size", "format", "inside")))
        if file.location is None:
            raise Unavailable(f"{file.name} cannot be read again; save it to a file and scan that")
        failures: list[SieveError] = []
        by_name = file.name if is_url(file.name) else str(Path(file.name).absolute())
        for place in dict.fromkeys((file.location, by_name)):
            try:
                found = replace(file, location=place)
                found = self._revealed(found, facts["sha256"]) if STAND_IN.search(place) else found
                with found.open() as stored:
                    if stored.seek(0, io.SEEK_END) == file.size:
                        return found
                failures.append(Changed.of(file))
            except Exception as error:  # each file system raises errors of its own kinds
                failures.append(_gone(file, error))
        raise failures[0]

    def _revealed(self, file: DataFile, digest: str) -> DataFile:
        """A file whose name is hidden is known by its content. Equal files are given out in order of name."""
        pattern = STAND_IN.sub("*", glob.escape(str(file.location)))
        if pattern not in self._by_size:
            self._by_size[pattern] = defaultdict(list)
            for listed in files_matching(pattern):
                self._by_size[pattern][listed.size].append(listed)
        for candidate in self._by_size[pattern][file.size]:
            if self._taken.get(candidate.location, file.name) != file.name:
                continue
            if candidate.location not in self._digests:
                self._digests[candidate.location] = candidate.sha256()
            if self._digests[candidate.location] == digest:
                self._taken[candidate.location] = file.name
                return with_true_location(file, str(candidate.location))
        raise Changed.of(file)


def stored_files(described: Iterable[Mapping[str, Any]]) -> list[DataFile]:
    """Give the files that a summary lists, such as its `inputs`. Raises Unavailable if one is gone or has changed."""
    return list(map(StoredFiles().find, described))


def refuse_changed(file: DataFile, digest: str) -> None:
    """Call it after reading, so that a change made meanwhile shows too."""
    try:
        same = file.sha256() == digest
    except Exception as error:
        raise _gone(file, error) from None
    if not same:
        raise Changed.of(file)


def _gone(file: DataFile, error: Exception) -> Unavailable:
    if isinstance(error, SieveError):
        return error if isinstance(error, Unavailable) else Unavailable(str(error))
    advice = f", or give its URL with the credentials in {URLS_VARIABLE}" if is_url(file.name) else ""
    return Unavailable(f"{file.shown_location} cannot be opened ({type(error).__name__}); put it back{advice}")
