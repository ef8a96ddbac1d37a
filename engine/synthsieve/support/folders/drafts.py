"""Output folders that appear whole or not at all, and never replace what is not ours."""

import fcntl
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

from synthsieve.errors import SieveError
from synthsieve.support.folders.places import (
    entries_in,
    file_system,
    make_remote_parent,
    plain_place,
    read_output,
    remote_errors,
    remove_remote,
    require_utf8,
)
from synthsieve.support.folders.scratch import remove_abandoned, scratch_folder
from synthsieve.support.urls import is_url

SUMMARY_FILE, FILTER_FILE = "summary.json", "filter.json"
SHARDS_MANIFEST = "_SUCCESS"  # a name that readers of a folder of shards pass over
_MOVING = ".draft-moving"  # lists the entries being put in place, so that a process killed meanwhile can be run again


def write_manifest(path: Path, kind: str, content: dict[str, Any]) -> None:
    """Write the JSON file that describes an output folder and marks it as ours."""
    text = json.dumps({"format": f"synthsieve-{kind}", **content}, indent=2, allow_nan=False)
    path.write_text(text + "\n")


def holds_only_results(folder: Path) -> bool:
    """Return whether this is a run folder or an index of ours with nothing added, and so no input."""
    for manifest in (SUMMARY_FILE, "index.json"):
        with suppress(OSError, ValueError, KeyError, TypeError):
            content = json.loads((folder / manifest).read_bytes())
            ours = {manifest, *content["entries"]}
            present = {entry.name for entry in folder.iterdir() if not entry.name.startswith(".draft-")}
            return str(content["format"]).startswith("synthsieve-") and present <= ours
    return False


def new_folder(
    path: str | Path, kind: str, manifest: str, *, overwrite: bool, private: bool = False
) -> AbstractContextManager[Path]:
    """Give a local draft folder whose content moves to `path`, or to a URL, on success, the manifest last.

    With `overwrite`, an earlier output of the same kind is replaced; other files in its folder stay.
    A local `private` output is readable by its owner alone.
    """
    if is_url(path := plain_place(path)):
        return _new_remote_folder(str(path).rstrip("/"), kind, manifest, overwrite)
    return _new_local_folder(Path(path), kind, manifest, overwrite, private)


def refuse_unusable(path: str | Path, kind: str, manifest: str, *, overwrite: bool) -> None:
    """Raise now what `new_folder` would, and write nothing. What killed jobs left there or in TMPDIR is removed."""
    remove_abandoned()
    if not is_url(path := plain_place(path)):
        remove_abandoned(inside=Path(path))
    try:
        with nullcontext() if is_url(path) else one_at_a_time(Path(path)):
            _replaceable(path, entries_in(path), kind, manifest, overwrite)
    except OSError as error:
        raise SieveError(_not_written(error, Path(path), kind)) from None


def _replaceable(folder: str | Path, present: list[str], kind: str, manifest: str, overwrite: bool) -> list[str]:
    """Return the entries of the earlier output in a folder, its manifest first. Raise if the folder cannot be used."""
    if all(name.startswith(".draft-") for name in present):
        return []
    if _MOVING in present and manifest not in present:
        with suppress(ValueError):
            return [name for name in json.loads(read_output(folder, _MOVING)) if name in present]
    try:
        content = json.loads(read_output(folder, manifest)) if manifest in present else {}
    except ValueError:
        content = {}
    if not isinstance(content, dict) or content.get("format") != f"synthsieve-{kind}":
        raise SieveError(f"{folder} is not empty and holds no synthsieve {kind}; choose another folder")
    if not overwrite:
        raise SieveError(f"{folder} already holds a synthsieve {kind}; choose another folder or pass --overwrite")
    return [manifest, *(name for name in present if name in content.get("entries", []))]


def _sealed(draft: Path, manifest: str, folder: str | Path, present: list[str], earlier: list[str]) -> list[str]:
    """Return the draft's entries, the manifest last.

    It lists them, so that an overwrite removes those and nothing else.
    """
    entries = sorted(entry.name for entry in draft.iterdir() if entry.name != manifest)
    if theirs := set(present).difference(earlier).intersection(entries):
        raise SieveError(f"{folder}/{min(theirs)} is in the way and is not ours; move it or choose another folder")
    content = json.loads((draft / manifest).read_bytes())
    (draft / manifest).write_text(json.dumps({**content, "entries": entries}, indent=2) + "\n")
    (draft / _MOVING).write_text(json.dumps(sorted({*earlier, *entries})))
    return [*entries, manifest]


@contextmanager
def one_at_a_time(folder: Path) -> Iterator[None]:
    """Lock a folder, so that two jobs don't mix their files there. Not every shared file system can do that."""
    with ExitStack() as stack:
        with suppress(OSError):
            stack.callback(os.close, handle := os.open(folder, os.O_RDONLY | os.O_DIRECTORY))
            fcntl.flock(handle, fcntl.LOCK_EX)
        yield


@contextmanager
def _new_local_folder(path: Path, kind: str, manifest: str, overwrite: bool, private: bool) -> Iterator[Path]:
    created = False
    try:
        created = not path.exists()
        path.mkdir(mode=0o700 if private else 0o777, parents=True, exist_ok=True)
        refuse_unusable(path, kind, manifest, overwrite=overwrite)
        with scratch_folder(inside=path) as draft:
            yield draft
            with one_at_a_time(path):
                earlier = _replaceable(path, names := entries_in(path), kind, manifest, overwrite)
                entries = _sealed(draft, manifest, path, names, earlier)
                if private:
                    make_private(draft)
                (draft / _MOVING).replace(path / _MOVING)
                for entry in earlier:
                    (path / entry).replace(draft / f".replaced-{entry}")
                for entry in entries:
                    (draft / entry).replace(path / entry)
                (path / _MOVING).unlink(missing_ok=True)
    except OSError as error:
        raise SieveError(_not_written(error, path, kind)) from None
    except UnicodeEncodeError:
        require_utf8(path)
        raise
    finally:
        if created:
            with suppress(OSError):
                path.rmdir()  # only if it is empty


@contextmanager
def _new_remote_folder(url: str, kind: str, manifest: str, overwrite: bool) -> Iterator[Path]:
    system, path = file_system(url)

    _replaceable(url, entries_in(url), kind, manifest, overwrite)
    with scratch_folder() as draft:
        try:
            yield draft
            earlier = _replaceable(url, names := entries_in(url), kind, manifest, overwrite)
            entries = _sealed(draft, manifest, url, names, earlier)
        except OSError as error:
            raise SieveError(_not_written(error, Path(tempfile.gettempdir()), kind)) from None
        with remote_errors(url, "cannot be written"):
            _upload(system, draft, [_MOVING], path)
            for entry in earlier:
                remove_remote(system, f"{path}/{entry}")
            try:
                _upload(system, draft, entries, path)
            finally:
                system.rm_file(f"{path}/{_MOVING}")


def _upload(system: Any, draft: Path, entries: list[str], path: str) -> None:
    sent = []
    try:
        for file in (file for entry in entries for file in (draft / entry, *(draft / entry).rglob("*"))):
            target = f"{path}/{file.relative_to(draft).as_posix()}"
            if file.is_file():
                sent.append(target)
                make_remote_parent(system, target)
                system.put_file(str(file), target)
    except BaseException:
        for target in sent:
            with suppress(Exception):
                system.rm_file(target)
        raise


def make_private(folder: Path) -> None:
    for entry in (folder, *folder.rglob("*")):
        entry.chmod(0o700 if entry.is_dir() else 0o600)


def _not_written(error: OSError, place: Path, kind: str) -> str:
    if isinstance(error, FileNotFoundError) and error.filename:
        return f"{error.filename}: {error.strerror}; no {kind} was written"
    return f"{place}: {error.strerror or error}; no {kind} was written; make room or choose a folder you can write to"
