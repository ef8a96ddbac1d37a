"""Building an index."""

import hashlib
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import polars as pl

from synthsieve import __version__
from synthsieve.checks import load_check
from synthsieve.columns import to_texts
from synthsieve.corpus import ReadOptions, Source, open_corpus
from synthsieve.corpus.batch import Batch
from synthsieve.devices import Devices, allowed_threads
from synthsieve.errors import SieveError, UsageError
from synthsieve.folders import is_url, new_folder, write_manifest
from synthsieve.index.reference import Reference
from synthsieve.index.store import FORMAT_VERSION, MANIFEST, Index, digest_of, open_index, save_reference
from synthsieve.policy import Policy, PolicySource, load_policy
from synthsieve.progress import log, progress
from synthsieve.run.tally import Tally, problems, tally_batch
from synthsieve.run.workers import map_batches
from synthsieve_kernels.copies.table import MOST_BYTES
from synthsieve_kernels.normalise import normalise


def build_index(
    reference: Source,
    output: str | Path,
    *,
    checks: str | Sequence[str] | None = None,
    policy: PolicySource = None,
    fields: Sequence[str] = (),
    id_field: str | None = None,
    model: str | Path | None = None,
    thorough: bool = False,
    encoding: str = "utf-8",
    exclude: Sequence[str] = (),
    format: str | None = None,
    threads: int | None = None,
    device: str = "auto",
    overwrite: bool = False,
) -> Index:
    """Index the sensitive reference for the checks that need it. The folder holds its text, and is private."""
    options = ReadOptions(fields, id_field, (), encoding, exclude, True, format)  # type: ignore[arg-type]
    devices = Devices(device, allowed_threads() if threads is None else threads)
    rules = load_policy(policy, checks, {"paraphrase": {"model": model, "thorough": thorough or None}})
    if is_url(output):
        raise UsageError(f"{output}: an index is memory-mapped, so it needs a local or mounted folder")
    return write_index(reference, Path(output), options, rules, devices, overwrite)


def write_index(
    source: Source, output: Path, options: ReadOptions, policy: Policy, devices: Devices, overwrite: bool = False
) -> Index:
    checks = [check for check in map(load_check, policy.checks) if check.needs_index]
    if not checks:
        raise UsageError(f"--checks {','.join(policy.checks)} needs no index; name verbatim or paraphrase")
    with new_folder(output, "index", MANIFEST, overwrite=overwrite, private=True) as draft:
        reference, facts = read_reference(source, options, devices.threads)
        save_reference(draft, reference)
        parts = {}
        for check in checks:
            log.info("Indexing for %s", check.name)
            (draft / check.name).mkdir()
            parts[check.name] = check.build_index(reference, draft / check.name, policy.options(check.name), devices)
        files = {path.relative_to(draft).as_posix(): path for path in sorted(draft.rglob("*")) if path.is_file()}
        digests = {name: digest_of(path) for name, path in files.items()}
        content = {
            "format_version": FORMAT_VERSION,
            "synthsieve_version": __version__,
            "unicode_version": unicodedata.unidata_version,
            "sha256": hashlib.sha256(repr(digests).encode()).hexdigest(),
            **facts,
            "parts": parts,
            "bytes": sum(path.stat().st_size for path in files.values()),
            "digests": digests,
        }
        write_manifest(draft / MANIFEST, "index", content)
    return open_index(output)


def read_reference(source: Source, options: ReadOptions, threads: int) -> tuple[Reference, dict[str, Any]]:
    """Every string of the input, and facts about it. A reference that is not read whole is an error."""
    corpus = open_corpus(source, options)
    names = pl.Series([file.name for file in corpus.files], dtype=pl.String)

    def collect(batch: Batch) -> tuple[pl.DataFrame, Tally, int, int]:
        strings = batch.strings.sort("record", maintain_order=True)
        records = batch.records[strings["record"]]
        ids = records["id"].fill_null(names.gather(records["file"]) + ":" + records["row"].cast(pl.String))
        table = strings.select("text", reference_id=ids, reference_field="field")
        return table, tally_batch(batch, options), len(batch.records), batch.progress

    tables, tally, records = [], Tally(), 0
    too_large = SieveError(f"{names[0]}: over the limit of 1 GiB of text for one index; split the reference")
    with progress("Reading the reference", corpus.size) as advance:
        for table, batch_tally, count, done in map_batches(corpus, collect, threads):
            tables.append(table)
            tally.add(batch_tally)
            records += count
            advance(done)
            if tally.unreadable:
                raise SieveError(tally.messages[0][2].replace(" or allow it with --max-unreadable", ""))
            if tally.text_bytes > MOST_BYTES:
                raise too_large
    for problem in problems(tally, corpus):
        raise SieveError(problem)
    table = pl.concat(tables)
    raw = to_texts(table["text"])
    normalised = normalise(raw)
    if len(normalised.data) > MOST_BYTES:
        raise too_large
    if normalised.offsets[0] == normalised.offsets[-1]:
        raise SieveError(f"{names[0]}: holds only white space; check that this is the right input")
    facts = {
        "records": records,
        "texts": tally.strings,
        "text_bytes": tally.text_bytes,
        "fields": tally.fields,
        "inputs": [corpus.describe(number) for number in range(len(corpus.files))],
    }
    return Reference(raw, normalised, table.drop("text")), facts
