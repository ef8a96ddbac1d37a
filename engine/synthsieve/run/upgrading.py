"""Bringing an index up to date from the text that it holds, without the reference's files."""

import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from synthsieve.checks import load_check
from synthsieve.index.arrays import load_array
from synthsieve.index.cells import measured
from synthsieve.index.manifest import write_index_manifest
from synthsieve.index.prose import TooLargeError, prose_writer
from synthsieve.index.readings import with_readings
from synthsieve.index.reference import Reference, some_texts, text_ranges
from synthsieve.index.segments import SEGMENT_BYTES
from synthsieve.index.store import FORMAT_VERSION, MANIFEST, RECORDS_FILE, Index, open_index
from synthsieve.reading.folding import folding_digest
from synthsieve.run.indexing import local_folder
from synthsieve.support.columns import to_column
from synthsieve.support.folders import new_folder
from synthsieve.support.progress import log


def for_scanning(index: Index, checks: Sequence[str], scratch: Path) -> Index:
    """Return the index or, if it has an older format or folded its text otherwise, an upgraded copy in `scratch`."""
    if index.manifest["format_version"] == FORMAT_VERSION and index.manifest["folding"] == folding_digest():
        return index
    for name in checks:
        index.part(name)  # so that a refusal names the user's index
    log.warning(
        "%s is upgraded for each scan; do that once with `synthsieve index %s --output NEW`", index.path, index.path
    )
    return _upgraded(index, checks, scratch, overwrite=False)


def upgrade_index(index: Index | str | Path, output: str | Path, *, overwrite: bool = False) -> Index:
    """Write a copy of an index in the current format, and return it opened."""
    old = open_index(index)
    return _upgraded(old, list(old.manifest["parts"]), local_folder(output), overwrite=overwrite)


def _upgraded(old: Index, checks: Sequence[str], output: Path, *, overwrite: bool) -> Index:
    with new_folder(output, "index", MANIFEST, overwrite=overwrite, private=True) as draft:
        try:
            _rewrite_prose(old, draft, add_readings=not old.reference.has_readings)
        except TooLargeError:
            log.warning("%s has no room for the readings of its markup and escapes; index it again in parts", old.path)
            _rewrite_prose(old, draft, add_readings=False)
        if RECORDS_FILE in old.manifest["digests"]:
            shutil.copyfile(old.path / RECORDS_FILE, draft / RECORDS_FILE)
        parts = {}
        for name in checks:
            (draft / name).mkdir()
            parts[name] = load_check(name).upgrade_index(old, Reference(draft), draft / name)
        write_index_manifest(draft, {**old.manifest, "parts": parts})
    return open_index(output)


def _rewrite_prose(old: Index, folder: Path, *, add_readings: bool) -> None:
    """Write the files that all checks share. Every old text is kept, in its order."""
    with prose_writer(folder) as add:
        for prose in _old_prose(old):
            texts = with_readings(prose) if add_readings else prose
            add(texts, texts.select("key", "among"))


def _old_prose(old: Index) -> Iterator[pl.DataFrame]:
    """Yield the index's texts, folded anew, a segment at a time. A text's readings stay with it."""
    reference, is_stored = old.reference, old.reference.is_stored
    is_held_whole = load_array(old.path / "sharing", "whole")
    owners = np.append(reference.owners, len(is_stored))
    for bounds in text_ranges(reference.raw, SEGMENT_BYTES):
        first, after = owners[list(bounds)].tolist()
        rows, texts = slice(first, after), to_column(some_texts(reference.raw, first, after))
        stored = pl.Series(is_stored[rows])
        yield measured(reference.sources[rows].with_columns(text=texts)).with_columns(
            size=pl.when(stored).then("size").otherwise(pl.Series(reference.sizes[rows])),
            read_from=pl.when(~stored).then(pl.Series(reference.read_from[rows])),
            # Which records a text stood in is not stored, but whether many distinct ones held it is.
            among=is_held_whole[rows] * (owners[rows] + 1),
        )
