"""Write back the reference's records that a scan did not find, such as the clean part of a benchmark."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from synthsieve.commands.filtering.scanned import verified_summary
from synthsieve.corpus import ReadOptions
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.unchanged import refuse_changed, stored_files
from synthsieve.corpus.writing.names import output_names
from synthsieve.corpus.writing.rewrite import write_rows
from synthsieve.corpus.writing.saved_datasets import write_side_files
from synthsieve.errors import SieveError
from synthsieve.results.exposure import EXPOSURE_FILE
from synthsieve.results.findings import INDEX_NUMBER
from synthsieve.support.folders import new_folder, read_output, write_manifest
from synthsieve.support.values import several
from synthsieve_kernels.texts import Ints

_KIND, _MANIFEST, _DATA = "untouched reference", "untouched.json", "records"


class Untouched(NamedTuple):
    """Of the reference's `records`, so many were `written`. files: the `file`, `records` and `written` of each."""

    written: int
    records: int
    files: list[dict[str, Any]]


def write_untouched(
    run: str | Path,
    output: str | Path,
    *,
    ignore: str | Sequence[str] = (),
    encoding: str | None = None,
    overwrite: bool = False,
) -> Untouched:
    """Write the reference's records that have no finding in this run, each file in its own format.

    ignore: kinds of finding that do not count, such as `stock`. encoding: the reference's, if the scan did not say it.
    """
    summary = verified_summary(run)
    if not summary["indexes"]:
        raise SieveError(f"{run} was scanned without a reference; scan with --index or --reference")
    if "exposure" not in summary or any(entry["file"] is None for entry in summary["exposure"]):
        raise SieveError(f"{run} or its index is of an earlier release; index the reference and scan again")
    options = ReadOptions.from_stored(summary["settings"]["read"]).for_other_side(reference=True)
    options = replace(options, encoding=encoding or options.encoding, encoding_option="--encoding")
    counted = pl.col("kinds").list.set_difference(pl.lit(several(ignore), pl.List(pl.String))).list.len() > 0
    exposure = pl.read_parquet(read_output(run, EXPOSURE_FILE)).filter(counted)
    touched = exposure.group_by(INDEX_NUMBER, "reference_file").agg("reference_row")
    rows_touched = {(number, name): rows for number, name, rows in touched.iter_rows()}

    described = {
        (number, file["name"]): file for number, index in enumerate(summary["indexes"]) for file in index["inputs"]
    }
    entries = summary["exposure"]
    facts = [described[entry["index"], entry["file"]] for entry in entries]
    files = stored_files(facts)
    names, counts = output_names(files, output), []
    if len(set(names)) < len(names):
        raise SieveError(f"{run}: two of its indexes hold the same file; scan with one of them")
    with new_folder(output, _KIND, _MANIFEST, overwrite=overwrite, private=True) as draft:
        (draft / _DATA).mkdir()
        for entry, file, known, name in zip(entries, files, facts, names, strict=True):
            rows = np.setdiff1d(np.arange(entry["records"]), rows_touched.get((entry["index"], entry["file"]), []))
            try:
                _write(file, entry, rows, options, draft / _DATA / name)
            finally:
                refuse_changed(file, known["sha256"])
            counts.append({"file": entry["file"], "records": entry["records"], "written": len(rows)})
        write_side_files(zip(files, names, strict=True), draft / _DATA, screens={})
        content = {"format_version": 1, "scan": summary["audit"]["head"], "ignore": several(ignore), "files": counts}
        write_manifest(draft / _MANIFEST, _KIND, content)
    return Untouched(sum(one["written"] for one in counts), sum(one["records"] for one in counts), counts)


def _write(file: DataFile, entry: Mapping[str, Any], rows: Ints, options: ReadOptions, target: Path) -> None:
    """Write these rows of a file. One that keeps all is copied, and one that keeps none is left out."""
    if len(rows) == entry["records"]:
        target.parent.mkdir(parents=True, exist_ok=True)
        with file.open() as stored, target.open("xb") as copy:
            shutil.copyfileobj(stored, copy)
    elif file.format == "xlsx" and len(rows):
        raise SieveError(f"{file.name}: rows cannot be taken out of a workbook; save it as CSV, index that and scan")
    elif len(rows) or file.format == "arrow":  # a saved dataset needs each of its shards
        write_rows(file, options, rows, target, screen=None)
