"""Building an index."""

import json
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from synthsieve.checks import about_check, checks_with_index, load_check
from synthsieve.checks.policy import Policy, PolicySource, load_policy, overrides_from
from synthsieve.checks.real import HAS_TABLE, table_layouts
from synthsieve.corpus import ReadOptions, Source
from synthsieve.errors import UsageError
from synthsieve.index.manifest import write_index_manifest
from synthsieve.index.reference import Reference
from synthsieve.index.roles import FieldRoles, parse_roles
from synthsieve.index.segments import write_prose
from synthsieve.index.shapes import LEAST_BYTES
from synthsieve.index.store import MANIFEST, Index
from synthsieve.index.terms import Terms
from synthsieve.run.terms import terms_for_checks
from synthsieve.support.devices import Devices
from synthsieve.support.folders import is_url, new_folder
from synthsieve.support.progress import log
from synthsieve.support.values import several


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
    tokenizer: str | None = None,
    threads: int | None = None,
    device: str = "auto",
    overwrite: bool = False,
) -> Index:
    """Index the sensitive reference for the checks that need it. The folder holds its text, and is private."""
    options = ReadOptions(
        reference=True,
        fields=tuple(several(fields)),
        id_field=id_field,
        encoding=encoding,
        exclude=tuple(several(exclude)),
        format=format,
        tokenizer=tokenizer,
    )
    devices = Devices.asked(device, threads)
    rules = load_policy(policy, checks, overrides_from(model=model, thorough=thorough or None))
    return write_index(reference, local_folder(output), options, rules, devices, reference_fields, terms, overwrite)


def local_folder(output: str | Path) -> Path:
    """Return the folder for an index. Raise if it is a URL."""
    if is_url(output):
        raise UsageError(f"{output}: an index is memory-mapped, so it needs a local or mounted folder")
    return Path(output)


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
    """Write an index for those of the policy's checks that need one, and return it opened."""
    checks = [load_check(name) for name in policy.checks if about_check(name).needs_index]
    for_tables = [name for name in (*policy.checks, *policy.for_tables) if about_check(name).reference_stands_in_for]
    if not checks and not for_tables:
        raise UsageError(f"--checks {','.join(policy.checks)} needs no index; name {' or '.join(checks_with_index())}")
    overrides = parse_roles(roles)
    listed, terms_files = terms_for_checks(terms, policy.checks, options)
    with new_folder(output, "index", MANIFEST, overwrite=overwrite, private=True) as draft, ExitStack() as stack:
        options = replace(options, scalars=LEAST_BYTES)
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=draft)))
        segments, facts = write_prose(source, options, devices.threads, overrides, draft, scratch)
        facts[HAS_TABLE] = bool(table_layouts(Reference(draft, segments)))
        if facts[HAS_TABLE]:
            checks += map(load_check, for_tables)
        parts = {}
        for check in checks:
            log.info("Indexing for %s", check.name)
            (draft / check.name).mkdir()
            reference = Reference(draft, segments, listed)
            parts[check.name] = check.build_index(reference, draft / check.name, policy.options(check.name), devices)
        stack.close()
        write_index_manifest(draft, {**facts, "terms": terms_files, "parts": parts})
    return Index(output, json.loads((output / MANIFEST).read_bytes()), {"", *parts})
