"""Output folders that appear whole or not at all, and never replace what is not ours."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from synthsieve.errors import SieveError


def write_manifest(path: Path, kind: str, content: dict[str, Any]) -> None:
    """Write the JSON file that describes an output folder and marks it as ours."""
    text = json.dumps({"format": f"synthsieve-{kind}", **content}, indent=2, allow_nan=False)
    path.write_text(text + "\n")


def _is_ours(manifest: Path, kind: str) -> bool:
    try:
        return bool(json.loads(manifest.read_bytes())["format"] == f"synthsieve-{kind}")
    except (OSError, ValueError, KeyError, TypeError):
        return False


@contextmanager
def new_folder(path: Path, kind: str, manifest: str, *, overwrite: bool, private: bool = False) -> Iterator[Path]:
    """Give a draft folder whose content moves to `path` on success, the manifest last.

    With `overwrite`, an earlier output of the same kind is replaced; other files in its folder stay.
    A `private` output is readable by its owner alone.
    """
    try:
        created = not path.exists()
        if not created and any(not entry.name.startswith(".draft-") for entry in path.iterdir()):
            if not _is_ours(path / manifest, kind):
                raise SieveError(f"{path} is not empty and holds no synthsieve {kind}; choose another folder")
            if not overwrite:
                raise SieveError(f"{path} already holds a synthsieve {kind}; choose another folder or pass --overwrite")
        path.mkdir(mode=0o700 if private else 0o777, parents=True, exist_ok=True)
        draft = Path(tempfile.mkdtemp(prefix=".draft-", dir=path))
    except OSError as error:
        raise SieveError(f"{path}: cannot write here ({error.strerror}); choose another folder") from None
    try:
        yield draft
        _publish(draft, path, manifest, private)
    except OSError as error:
        raise SieveError(f"{error.filename or path}: {error.strerror or error}; no {kind} was written") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        if created and not any(path.iterdir()):
            path.rmdir()


def _publish(draft: Path, path: Path, manifest: str, private: bool) -> None:
    """The manifest lists the output's entries, so that a later overwrite removes those and nothing else."""
    entries = sorted(entry.name for entry in draft.iterdir() if entry.name != manifest)
    content = json.loads((draft / manifest).read_bytes())
    (draft / manifest).write_text(json.dumps({**content, "entries": entries}, indent=2) + "\n")
    if private:
        for entry in draft.rglob("*"):
            entry.chmod(0o700 if entry.is_dir() else 0o600)
    earlier = json.loads((path / manifest).read_bytes()).get("entries", []) if (path / manifest).exists() else []
    if theirs := [name for name in entries if name not in earlier and (path / name).exists()]:
        raise SieveError(f"{path / theirs[0]} is in the way and is not ours; move it or choose another folder")
    for entry in sorted(path.iterdir(), key=lambda entry: entry.name != manifest):
        if entry.name == manifest or entry.name in earlier:
            entry.replace(draft / f".replaced-{entry.name}")
    for name in [*entries, manifest]:
        (draft / name).replace(path / name)
