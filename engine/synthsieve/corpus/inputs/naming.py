"""What results call a file whose name is sensitive, and how that file is found again.

`notes/maria_gonzalez.txt` becomes `notes/<file 3>.txt` if it is the fourth input. Its true name is stored nowhere:
it is the file in `notes/` that has the size and the digest that the results give.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from synthsieve.corpus.inputs.files import DOCUMENTS, FORMATS, PACKED, DataFile
from synthsieve.privacy.labels import SpanFinder, sensitive_spans
from synthsieve.privacy.people import name_people
from synthsieve.support.directory import job_directory
from synthsieve.support.urls import is_url, without_query

STAND_IN = re.compile(r"<(file|folder) (\d+)>")

_DOCUMENT_ENDINGS = "|".join(ending for ending, format in FORMATS.items() if format in DOCUMENTS)
_PACKING = rf"(?:\.(?:{'|'.join(PACKED)}))?"
_ENDING = rf"(?i)\.(?:{'|'.join(FORMATS)}){_PACKING}(?::\d+)?$"  # a record with no id is named `file:row`
_DOCUMENT_ENDING = rf"(?i)\.(?:{_DOCUMENT_ENDINGS}){_PACKING}(?::\d+)?$"
_PARTITION_KEY = re.compile(r"[A-Za-z_]{1,32}=")


def are_sensitive(labels: pl.Series, field: str = "", finders: Sequence[SpanFinder] = ()) -> pl.Series:
    """Give whether each id or file name holds sensitive text or names a person."""
    stems, documents = labels.str.replace(_ENDING, ""), labels.str.contains(_DOCUMENT_ENDING)
    people = pl.zeros(len(labels), pl.Boolean, eager=True)
    for of_documents in documents.unique():
        chosen = (documents == of_documents).arg_true()
        people.scatter(chosen, name_people(stems.gather(chosen), of_documents=of_documents))
    return people | _hold_values(stems, field, finders)


def with_discreet_names(
    files: Sequence[DataFile], finders: Sequence[SpanFinder] = (), *, first_number: int = 0
) -> list[DataFile]:
    """Give the files with a position in place of each sensitive part of their names. `location` stays true."""
    hidden = _sensitive_parts(files, finders)
    if not hidden:
        return list(files)
    numbers: dict[str, int] = {}  # of the first file at or under each path
    renamed = []
    for number, file in enumerate(files, first_number):
        parts, stand_ins = (file.shown_location or file.name).split("/"), {}
        for depth, part in enumerate(parts, 1):
            if part in hidden:
                first = numbers.setdefault("/".join(parts[:depth]), number)
                stand_ins[part] = _stand_in(part, first, is_file=depth == len(parts))
        renamed.append(_renamed(file, stand_ins) if stand_ins else file)
    return renamed


def discreet_paths(names: Sequence[str], finders: Sequence[SpanFinder] = (), *, first_number: int = 0) -> list[str]:
    """Give the paths of files that are only listed, with a position in place of each sensitive part."""
    files = [DataFile(name, None, 0, None) for name in names]
    return [file.name for file in with_discreet_names(files, finders, first_number=first_number)]


def with_true_location(shown: DataFile, location: str) -> DataFile:
    """Give a file that results describe with stand-ins, now that it has been found at this location."""

    def true(path: str) -> str:
        parts, true_parts = path.split("/"), location.split("/")
        for from_end in range(1, min(len(parts), len(true_parts)) + 1):
            if STAND_IN.search(parts[-from_end]):
                parts[-from_end] = true_parts[-from_end]
        return "/".join(parts)

    found = replace(shown, name=true(shown.name), inside=shown.inside and true(shown.inside), location=location)
    return replace(shown, location=location, unhidden=found, hidden_location=shown.location)


def path_to_mirror(file: DataFile, *, keep_partitions: bool) -> str:
    """Give the location that a copy of the file is named after, with `file-3` for `<file 3>`.

    The value in a Hive folder's name is data, and was scanned with the records. With `keep_partitions` it stays.
    """
    pairs = zip(str(file.shown_location).split("/"), str(file.location).split("/"), strict=True)
    *folders, (name, _) = pairs
    parts = [true if keep_partitions and "=" in true else shown for shown, true in folders]
    return STAND_IN.sub(r"\1-\2", without_query("/".join([*parts, name])))


def _sensitive_parts(files: Sequence[DataFile], finders: Sequence[SpanFinder]) -> set[str]:
    """The folders above what the user named are the site's own, where two words are seldom a person."""
    own = {part for file in files for part in (file.inside or file.name.rpartition("/")[2]).split("/")}
    folders = {(file.shown_location or file.name).rpartition("/")[0] for file in files}
    above = {part for folder in folders for part in _past_operator(folder).split("/")} - own
    hidden: set[str] = set()
    for parts, judge in ((own, are_sensitive), (above, _hold_values)):
        if listed := sorted(parts - {""}):
            decoded = pl.Series([unquote(STAND_IN.sub("", part)) for part in listed], dtype=pl.String)
            hidden.update(pl.Series(listed).filter(judge(decoded, "", finders)))
    return hidden


def _past_operator(folder: str) -> str:
    """A server, and the home and working folders, say who runs the job, which the audit log does anyway."""
    if is_url(folder):
        return folder.partition("://")[2].partition("/")[2]
    for start in (job_directory, Path.home):
        with suppress(OSError, RuntimeError, ValueError):  # there may be none, or the folder lies elsewhere
            return Path(folder).relative_to(start()).as_posix()
    return folder


def _hold_values(labels: pl.Series, field: str, finders: Sequence[SpanFinder]) -> pl.Series:
    holders = sensitive_spans(labels, field, finders).filter(~pl.col("ordinary"))["text"]
    return pl.int_range(len(labels), eager=True).is_in(holders.implode())


def _stand_in(part: str, number: int, *, is_file: bool) -> str:
    """A file keeps the ending that gives its format, and a Hive folder the name of its column."""
    if is_file:
        ending = re.search(_ENDING, part)
        return f"<file {number}>{ending[0] if ending else ''}"
    key = _PARTITION_KEY.match(part)
    return f"{key[0] if key else ''}<folder {number}>"


def _renamed(file: DataFile, stand_ins: dict[str, str]) -> DataFile:
    def shown(path: str) -> str:
        return "/".join(stand_ins.get(part, part) for part in path.split("/"))

    return replace(
        file,
        name=shown(file.name),
        inside=file.inside and shown(file.inside),
        unhidden=file.as_named,
        hidden_location=file.shown_location and shown(file.shown_location),
    )
