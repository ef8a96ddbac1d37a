"""From what a user points at, or hands over, to a list of inputs."""

import glob
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from itertools import chain, islice
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import polars as pl

from synthsieve.corpus.inputs.expansion import expand, local_entry
from synthsieve.corpus.inputs.files import DOCUMENTS, DataFile, extension, named_format
from synthsieve.corpus.inputs.held import held_inputs, is_list
from synthsieve.corpus.inputs.naming import discreet_paths, with_discreet_names
from synthsieve.corpus.inputs.side_files import is_card, side_files
from synthsieve.corpus.options import ReadOptions
from synthsieve.errors import SieveError, UsageError
from synthsieve.support.folders import is_url
from synthsieve.support.urls import made_public

_MOST_NAMES_TRIED = 256
_TEXTS_PER_NAME = 8  # among more single words than this, one that is also a file's name is chance


class Paths(tuple[str, ...]):
    """Names of files, folders, globs or URLs, or `-` for standard input. A plain list of strings holds texts."""


def paths(*names: str | Path) -> Paths:
    """Return the names as a source. URLs are kept apart from their credentials from here on."""
    public = [made_public(str(name)) for name in names]
    addresses = {(shown, str(name).partition("?")[2]) for shown, name in zip(public, names, strict=True)}
    if len(addresses) > len(set(public)):
        raise UsageError("two URLs differ only in a query that looks like a credential; download them first")
    return Paths(public)


class Inputs:
    """Inputs that need no listing: a program's own data, or the files that an earlier run found."""

    def __init__(self, files: Iterable[DataFile]) -> None:
        self.files = list(files)

    def __iter__(self) -> Iterator[DataFile]:
        return iter(self.files)

    def __repr__(self) -> str:
        return ", ".join(file.name for file in self.files)

    def __deepcopy__(self, memo: object) -> "Inputs":
        """Options are copied to be described, and the data need not be."""
        return self


class ArrowTable(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


# `held.py` says which tables, mappings and iterables.
Source: TypeAlias = str | Path | Paths | pl.DataFrame | pl.LazyFrame | ArrowTable | Mapping[Any, Any] | Iterable[Any]


def named_paths(source: object) -> Paths | None:
    """Return the names, if the source is nothing but names. No iterator is touched."""
    if isinstance(source, Paths):
        return source
    if isinstance(source, str | Path):
        return paths(source)
    if (
        isinstance(source, list | tuple)
        and any(isinstance(item, Path) for item in source)
        and all(isinstance(item, str | Path) for item in source)
    ):
        return paths(*source)
    return None


def settled(source: Source) -> Paths | Inputs:
    """Return the source in a form that can be read any number of times. An iterator is used up."""
    data: Any = source
    if isinstance(data, Inputs):
        return data
    if is_list(data) and not isinstance(data, Paths):
        rest = iter(data)
        first = list(islice(rest, 1))
        if first and isinstance(first[0], Mapping):
            return Inputs(held_inputs(chain(first, rest)))
        data = [*first, *rest]
        if data and all(isinstance(item, DataFile) for item in data):
            return Inputs(data)
        if _are_names(data):
            raise UsageError(
                "a list of strings is scanned as texts, but these name files; "
                "pass Path objects or paths(...), or put texts in a dict, as {'text': texts}"
            )
    names = named_paths(data)
    return Inputs(held_inputs(data)) if names is None else names


def find_files(source: Source, options: ReadOptions) -> tuple[list[DataFile], dict[str, str]]:
    """Return the files to read, and why each of the others is left out. No name shows personal data.

    A corpus's files are in the order in which they were named, and those under one name in the order of their paths.
    A reference's order is that of the paths alone, so that the same files make the same index.
    """
    if isinstance(source := settled(source), Inputs):
        return with_discreet_names(source.files), {}
    if not source:
        raise SieveError("there is no input; name a file, a folder or a glob")
    files: dict[object, DataFile] = {}
    skipped: dict[object, tuple[str, str]] = {}
    for name in sorted(set(source)) if options.reference else dict.fromkeys(source):
        found = sorted(expand(name), key=lambda entry: entry.file.name)
        sides = _sides([file for file, _ in found], options)
        if all(file.inside is not None and file.name in sides for file, _ in found):
            raise SieveError(f"{name} holds or matches no data files; check the path")
        for file, identity in found:
            if file.name in sides or _is_excluded(file, options.exclude):
                why = "side file" if file.name in sides else "left out by --exclude"
                skipped.setdefault(identity, (file.name, why))
            elif identity not in files:
                files[identity] = _with_format(file, options)
    if not files:
        raise SieveError("every input is excluded or is a side file; check the paths and --exclude")
    left_out = dict(sorted(pair for identity, pair in skipped.items() if identity not in files))
    in_order = sorted(files.values(), key=lambda file: file.name) if options.reference else list(files.values())
    to_read = with_discreet_names(in_order)
    return to_read, dict(zip(discreet_paths(list(left_out), first_number=len(to_read)), left_out.values(), strict=True))


def to_list_again(source: Paths | Inputs) -> Paths:
    """Return the names whose listing may differ by now. A pipe has been read to its end."""
    if isinstance(source, Inputs):
        return paths()
    kinds = {name: entry.kind for name in source if (entry := local_entry(name))}
    names = [name for name in source if kinds.get(name) in ("file", "folder") or is_url(name) or glob.has_magic(name)]
    return paths(*(name for name in names if name != "-"))


def added_meanwhile(name: str) -> SieveError:
    return SieveError(f"{name} appeared while the input was being read; wait until all is written and run again")


def _sides(files: list[DataFile], options: ReadOptions) -> set[str]:
    """Return the names of the side files, with those of the cards that describe records."""
    sides = side_files(files, of_reference=options.reference)
    cards = {file.name for file in files if is_card(file) and (file.inside is not None or not file.format)}
    data = [file for file in files if file.name not in sides and file.name not in cards]
    formats = {file.format for file in data if not _is_excluded(file, options.exclude)}
    among_records = bool(formats) and formats.isdisjoint(DOCUMENTS)  # among documents, a README is one more
    may_be_secret = options.reference and not options.fields
    return sides | cards if among_records and not may_be_secret else sides


def _are_names(items: list[Any]) -> bool:
    """Return whether these strings are names of files, of which some may be mistyped, and not short texts."""
    if not items or not all(isinstance(item, str) and 0 < len(item) < 1024 and "\n" not in item for item in items):
        return False
    tried = items[:_MOST_NAMES_TRIED]
    present = {text for text in tried if local_entry(text)}
    evident = [text for text in tried if text in present or _is_spelt_as_name(text)]
    if len(evident) == len(tried):
        return True
    most_spaces = 2 if present else 0
    others = [text for text in tried if text not in evident]
    if any(text.count(" ") > most_spaces or text.endswith(tuple(".!?。！？")) for text in others):
        return False
    return _TEXTS_PER_NAME * sum(text.strip("./~") != "" for text in evident) >= len(tried)


def _is_spelt_as_name(text: str) -> bool:
    if re.search(r"\s", text):
        return False
    if named_format(text) or re.search(r"/\*|^(s3|gs|az|hf|file|s?ftp)://", text):
        return True
    folder = text.rstrip("/").rpartition("/")[0]
    return bool(folder and local_entry(folder))


def _is_excluded(file: DataFile, patterns: Sequence[str]) -> bool:
    if not patterns:
        return False
    inside = file.inside or file.name.rpartition("/")[2]
    names = [file.name, file.location or "", inside, *inside.split("/")]
    forms = [pattern.removeprefix("./").rstrip("/") + rest for pattern in patterns for rest in ("", "/*")]
    return any(name == form or fnmatchcase(name, form) for name in names for form in forms)


def _with_format(file: DataFile, options: ReadOptions) -> DataFile:
    if file.format:
        return file
    if is_card(file):
        return replace(file, format="text")
    try:
        return replace(file, format=options.format or (None if extension(file.name) else file.signed_format()))
    except Exception:  # reading it will fail too, and say why
        return file
