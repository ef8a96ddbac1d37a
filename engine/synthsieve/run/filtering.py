"""Write a scanned corpus back as `accepted/`, `review/` and `rejected/`."""

import io
import json
import posixpath
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from synthsieve.corpus import ReadOptions
from synthsieve.corpus.files import DataFile
from synthsieve.corpus.split import split_file
from synthsieve.errors import SieveError
from synthsieve.folders import is_url, make_private, new_folder, read_output, write_manifest
from synthsieve_kernels.texts import Bytes

FOLDERS = ("accepted", "review", "rejected")
_KIND, _MANIFEST = "filtered corpus", "filter.json"


class Filtered(NamedTuple):
    """How many records each folder got. Those that the scan could not read are among the rejected."""

    accepted: int
    review: int
    rejected: int


def filter_run(run: str | Path, output: str | Path, *, overwrite: bool = False) -> Filtered:
    """Deal the inputs of a finished run out by their records' dispositions, each in its own format."""
    options, inputs = _scanned(run)
    files = [DataFile(*(facts[key] for key in ("name", "location", "size", "format", "inside"))) for facts in inputs]
    for file in files:
        _refuse_unfit(file, output)
    names = _output_names(files)
    counts = np.zeros(len(FOLDERS), np.int64)
    with new_folder(output, _KIND, _MANIFEST, overwrite=overwrite) as draft:
        for folder in FOLDERS:
            (draft / folder).mkdir()
        for file, facts, name, fates in zip(files, inputs, names, _fates(run, len(files)), strict=True):
            try:
                counts += split_file(file, options, fates, [draft / folder / name for folder in FOLDERS])
            finally:
                _refuse_changed(file, facts["sha256"])  # afterwards, so that a change made meanwhile shows too
            if file.format == "arrow":
                _copy_dataset_state(file, name, draft)
        for folder in FOLDERS[1:]:
            make_private(draft / folder)
        result = Filtered(*counts.tolist())
        content = {"format_version": 1, "run": str(run), "records": result._asdict(), "inputs": inputs}
        write_manifest(draft / _MANIFEST, _KIND, content)
    return result


def _scanned(run: str | Path) -> tuple[ReadOptions, list[dict[str, Any]]]:
    try:
        summary = json.loads(read_output(run, "summary.json"))
        verdict, options, inputs = summary["verdict"], ReadOptions(**summary["settings"]["read"]), summary["inputs"]
    except (ValueError, KeyError, TypeError):
        raise SieveError(f"{run} holds no scan that this version can read; scan the corpus again") from None
    if verdict == "incomplete":
        raise SieveError(f"{run} is incomplete; mend or exclude what could not be read, and scan again")
    return options, inputs


def _fates(run: str | Path, files: int) -> Iterator[Bytes]:
    """For each file, the number of each record's folder. A record with no disposition was not read: it is rejected."""
    try:
        table = pl.read_parquet(io.BytesIO(read_output(run, "dispositions.parquet")))
        folder = table["disposition"].cast(pl.String).cast(pl.Enum(FOLDERS)).to_physical().to_numpy()
        bounds, rows = np.searchsorted(table["file"].to_numpy(), np.arange(files + 1)), table["row"].to_numpy()
    except pl.exceptions.PolarsError:
        raise SieveError(f"{run}/dispositions.parquet is damaged; scan the corpus again") from None
    for part in map(slice, bounds[:-1], bounds[1:]):
        fates = np.full(rows[part].max(initial=-1) + 1, FOLDERS.index("rejected"), np.uint8)
        fates[rows[part]] = folder[part]
        yield fates


def _refuse_unfit(file: DataFile, output: str | Path) -> None:
    if file.location is None:
        raise SieveError(f"{file.name} cannot be read again; save it to a file and scan that")
    if _resolved(file.location).startswith(_resolved(output) + "/"):
        raise SieveError(f"{output} holds the input {file.name}; choose another folder")
    try:
        with file.open() as stored:
            size = stored.seek(0, io.SEEK_END)
    except SieveError:
        raise
    except Exception as error:
        raise SieveError(f"{file.location} cannot be opened ({type(error).__name__}); put it back") from None
    if size != file.size:
        raise _changed(file)


def _refuse_changed(file: DataFile, digest: str) -> None:
    try:
        same = file.sha256() == digest
    except Exception as error:
        raise SieveError(f"{file.location} cannot be read ({type(error).__name__}); try again") from None
    if not same:
        raise _changed(file)


def _changed(file: DataFile) -> SieveError:
    return SieveError(f"{file.name} has changed since the scan; scan it again")


def _resolved(location: str | Path) -> str:
    return (str(location) if is_url(location) else str(Path(location).resolve())).rstrip("/")


def _output_names(files: list[DataFile]) -> list[str]:
    """Each file's path under what all the folders and files that the user named have in common."""
    paths = [posixpath.normpath("/" + str(file.location).replace("://", "/").lstrip("/")) for file in files]
    depths = [(file.inside or "").count("/") for file in files]
    root = posixpath.commonpath([Path(path).parents[depth] for path, depth in zip(paths, depths, strict=True)])
    return [posixpath.relpath(path, root) for path in paths]


def _copy_dataset_state(shard: DataFile, name: str, draft: Path) -> None:
    """What `datasets.load_from_disk` needs beside the shards."""
    for up, side in ((1, "state.json"), (1, "dataset_info.json"), (2, "dataset_dict.json")):
        parents = Path(name).parents
        if up > len(parents) or (draft / FOLDERS[0] / parents[up - 1] / side).exists():
            continue
        try:
            with replace(shard, location=f"{str(shard.location).rsplit('/', up)[0]}/{side}").open() as stored:
                content = stored.read()
        except FileNotFoundError:
            continue
        for folder in FOLDERS:
            (draft / folder / parents[up - 1] / side).write_bytes(content)
