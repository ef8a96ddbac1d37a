"""Building an index."""

import hashlib
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from synthsieve import __version__
from synthsieve.checks import load_check
from synthsieve.columns import to_texts
from synthsieve.corpus import ReadOptions, Source
from synthsieve.devices import Devices, allowed_threads
from synthsieve.errors import UsageError
from synthsieve.folders import is_url, new_folder, write_manifest
from synthsieve.index.cells import no_cells, read_cells
from synthsieve.index.reference import Reference, Structure
from synthsieve.index.roles import PROSE, FieldRoles, assign_roles, parse_roles
from synthsieve.index.shapes import LEAST_BYTES
from synthsieve.index.store import FORMAT_VERSION, MANIFEST, Index, digest_of, open_index, save_reference
from synthsieve.index.terms import Terms, read_terms
from synthsieve.policy import Policy, PolicySource, load_policy
from synthsieve.progress import log


def build_index(
    reference: Source,
    output: str | Path,
    *,
    checks: str | Sequence[str] | None = None,
    policy: PolicySource = None,
    fields: Sequence[str] = (),
    id_field: str | None = None,
    reference_fields: FieldRoles = (),
    terms: Terms = (),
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
    return write_index(reference, Path(output), options, rules, devices, reference_fields, terms, overwrite)


def write_index(
    source: Source | None,
    output: Path,
    options: ReadOptions,
    policy: Policy,
    devices: Devices,
    roles: FieldRoles = (),
    terms: Terms = (),
    overwrite: bool = False,
) -> Index:
    checks = [check for check in map(load_check, policy.checks) if check.needs_index]
    if not checks:
        raise UsageError(f"--checks {','.join(policy.checks)} needs no index; name verbatim or paraphrase")
    overrides = parse_roles(roles)
    listed, terms_files = read_terms(terms, policy, options.encoding)
    with new_folder(output, "index", MANIFEST, overwrite=overwrite, private=True) as draft:
        options = replace(options, scalars=LEAST_BYTES)
        cells, ids, facts = no_cells() if source is None else read_cells(source, options, devices.threads)
        cells, facts["roles"] = assign_roles(cells, overrides)
        reference = _reference(cells, ids, listed)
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
            "terms": terms_files,
            "parts": parts,
            "bytes": sum(path.stat().st_size for path in files.values()),
            "digests": digests,
        }
        write_manifest(draft / MANIFEST, "index", content)
    return open_index(output)


def _reference(cells: pl.DataFrame, ids: pl.Series, terms: pl.DataFrame | None) -> Reference:
    prose = cells.filter(pl.col("use") == PROSE)
    sources = prose.select(reference_id=ids.gather(prose["record"]), reference_field="path")
    return Reference(to_texts(prose["text"]), to_texts(prose["plain"]), sources, Structure(cells, ids, terms))
