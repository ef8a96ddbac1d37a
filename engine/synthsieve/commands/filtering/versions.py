"""Folders for generator versions: under `accepted/` when partitioning, and under `archive/` for the retired."""

import hashlib
import io
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import quote

import numpy as np
import polars as pl

from synthsieve.commands.filtering.census import stretches
from synthsieve.commands.filtering.fates import ACCEPTED, ARCHIVE, FOLDERS, REJECTED
from synthsieve.commands.filtering.scanned import Scanned
from synthsieve.errors import SieveError
from synthsieve.provenance.registry import Registry
from synthsieve.results.findings import FINDINGS_FILE
from synthsieve.run.discretion import Discretion
from synthsieve.support.folders import read_output
from synthsieve_kernels.texts import Bytes

_MOST_FOLDERS = 200  # a file's records may go to all of them at once, and each takes a descriptor
_LONGEST_NAME = 200


def by_version(
    scanned: Scanned, fates: Sequence[Bytes], partition: bool, registry: Registry | None
) -> tuple[list[str], list[Bytes]]:
    """Return the folders, FOLDERS first, and each record's number among them.

    With a registry, the retired are archived.
    """
    folders, moved = {name: number for number, name in enumerate(FOLDERS)}, [part.copy() for part in fates]
    staying = _rejected_for_content(scanned) if registry else {}
    for file, rows, kinds, _ in stretches(scanned):
        known = rows < len(fates[file])
        rows, of_record = rows[known], kinds.of_record[known]
        versions: dict[tuple[str | None, ...], int] = {}
        version = np.array([versions.setdefault(names[:2], len(versions)) for names in kinds.names])[of_record]
        for (model, name), number in versions.items():
            generator, chosen = registry and registry.find(model, name), rows[version == number]
            if generator and generator.retired:
                stays = np.isin(chosen, staying.get(scanned.files[file].name, ()))
                moved[file][chosen[stays]] = REJECTED
                top, chosen = ARCHIVE, chosen[~stays]
            else:
                top, chosen = FOLDERS[ACCEPTED], chosen[(fates[file][chosen] == ACCEPTED) & partition]
            if len(chosen):
                label = _folder_name(generator.id, generator.version) if generator else _folder_name(model, name)
                moved[file][chosen] = folders.setdefault(f"{top}/{label}", len(folders))
            if len(folders) > len(FOLDERS) + _MOST_FOLDERS:
                raise SieveError(f"{scanned.run}: over the limit of {_MOST_FOLDERS} generator versions; scan fewer")
    return list(folders), moved


def _rejected_for_content(scanned: Scanned) -> dict[str, np.ndarray]:
    """Return the rows that were rejected for what they hold, by file.

    A leak is no part of an archive, which a re-evaluation may bring back.
    """
    findings = pl.read_parquet(
        io.BytesIO(read_output(scanned.run, FINDINGS_FILE)), columns=["check", "action", "file", "row"]
    )
    rejected = findings.filter(pl.col("action") == "reject", ~pl.col("check").is_in(["provenance", "licence"]))
    return {str(file): rows["row"].to_numpy() for (file,), rows in rejected.drop_nulls().group_by("file")}


@lru_cache(_MOST_FOLDERS)
def _folder_name(model: str | None, version: str | None) -> str:
    """Return one step of a path, whatever the names hold, that readers neither hide nor take for a column."""
    parts = Discretion().column(pl.Series("generator", [model, version], pl.String))
    name = "@".join(quote(part or "unknown", safe="") for part in parts)
    name = f"%{ord(name[0]):02X}{name[1:]}" if name[0] in "._~" else name
    if len(name) > _LONGEST_NAME:
        return f"{name[: _LONGEST_NAME - 17]}-{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    return name
