"""Write back the reference's records that a scan did not find, such as the clean part of a benchmark."""

import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
from synthsieve.reading.folding import fold
from synthsieve.report.originals import batches_of, values_of
from synthsieve.results.exposure import EXPOSURE_FILE
from synthsieve.results.findings import FINDINGS_FILE, INDEX_NUMBER, scan_findings
from synthsieve.support.columns import to_column, to_texts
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
    """Write the reference's records that have no finding and repeat no text that has, each file in its own format.

    ignore: kinds of finding that do not count, such as `stock`. encoding: the reference's, if the scan did not say it.
    """
    summary = verified_summary(run)
    if not summary["indexes"]:
        raise SieveError(f"{run} was scanned without a reference; scan with --index or --reference")
    if "exposure" not in summary or any(entry["file"] is None for entry in summary["exposure"]):
        raise SieveError(f"{run} or its index is of an earlier release; index the reference and scan again")
    options = ReadOptions.from_stored(summary["settings"]["read"]).for_other_side(reference=True)
    options = replace(options, encoding=encoding or options.encoding, encoding_option="--encoding")
    ignored = several(ignore)
    counted = pl.col("kinds").list.set_difference(pl.lit(ignored, pl.List(pl.String))).list.len() > 0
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
    matched = _matched_texts(run, ignored, zip(entries, files, strict=True), options)
    with new_folder(output, _KIND, _MANIFEST, overwrite=overwrite, private=True) as draft:
        (draft / _DATA).mkdir()
        for entry, file, known, name in zip(entries, files, facts, names, strict=True):
            rows = np.setdiff1d(np.arange(entry["records"]), rows_touched.get((entry["index"], entry["file"]), []))
            try:
                rows = np.setdiff1d(rows, _rows_holding(matched, file, options))
                _write(file, entry, rows, options, draft / _DATA / name)
            finally:
                refuse_changed(file, known["sha256"])
            counts.append({"file": entry["file"], "records": entry["records"], "written": len(rows)})
        write_side_files(zip(files, names, strict=True), draft / _DATA, screens={})
        content = {"format_version": 1, "scan": summary["audit"]["head"], "ignore": ignored, "files": counts}
        write_manifest(draft / _MANIFEST, _KIND, content)
    return Untouched(sum(one["written"] for one in counts), sum(one["records"] for one in counts), counts)


def _matched_texts(
    run: str | Path, ignored: Sequence[str], files: Iterable[tuple[Mapping[str, Any], DataFile]], options: ReadOptions
) -> pl.Series:
    """Return the digests of the reference texts that findings name, or of the whole record where they name no field.

    A finding names only a few of the records that hold one text. A template is what all of them have around their own.
    """
    findings = scan_findings(read_output(run, FINDINGS_FILE)).filter(~pl.col("kind").is_in([*ignored, "template"]))
    sources = findings.select(index=INDEX_NUMBER, file="reference_file", row="reference_row", field="reference_field")
    named, digests = sources.drop_nulls("row").unique().collect(engine="streaming"), [pl.Series([], dtype=pl.UInt64)]
    for entry, file in files:
        if len(own := named.filter(index=entry["index"], file=entry["file"])):
            texts = _texts_in(file, options, own["row"])
            digests += [some.join(own, ["row", "field"], "semi", nulls_equal=True)["digest"] for some in texts]
    return pl.concat(digests).unique()


def _rows_holding(digests: pl.Series, file: DataFile, options: ReadOptions) -> list[int]:
    texts = _texts_in(file, options) if len(digests) else ()
    return [row for some in texts for row in some.filter(pl.col("digest").is_in(digests.implode()))["row"]]


def _texts_in(file: DataFile, options: ReadOptions, rows: pl.Series | None = None) -> Iterator[pl.DataFrame]:
    """Yield `row`, `field` and `digest` of each normalised text, and of each whole record with no field."""
    for batch in batches_of(file, options, rows):
        records = batch.records["row"]
        chosen = (records.is_not_null() if rows is None else records.is_in(rows.implode())).arg_true()
        values = values_of(batch, chosen)
        digests = to_column(fold(to_texts(values["text"]))).hash()
        yield values.select("field", row=records.gather(values["record"]), digest=digests)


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
