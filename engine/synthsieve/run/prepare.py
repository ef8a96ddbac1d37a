"""The indexes and the allowed text of a scan, and the checks made ready with them."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from synthsieve.checks import CHECKS, about_check, load_check
from synthsieve.checks.base import Check, Setup
from synthsieve.checks.policy import Policy
from synthsieve.checks.real import holds_table
from synthsieve.checks.several import AcrossIndexes
from synthsieve.corpus import ReadOptions, Source
from synthsieve.errors import SieveError
from synthsieve.index.cells import read_cells
from synthsieve.index.readings import with_readings
from synthsieve.index.roles import FieldRoles
from synthsieve.index.store import Index, open_index
from synthsieve.index.terms import Terms
from synthsieve.run.indexing import write_index
from synthsieve.run.real_records import RealReader
from synthsieve.run.terms import terms_for_checks
from synthsieve.run.upgrading import for_scanning
from synthsieve.support.columns import to_texts
from synthsieve.support.devices import Devices

Indexes = Index | str | Path | Sequence[Index | str | Path] | None


class Given(NamedTuple):
    """What the user says is sensitive, and what public."""

    index: Indexes  # type: ignore[assignment]
    reference: Source | None
    allow: Source | None
    terms: Terms
    reference_fields: FieldRoles


@dataclass(frozen=True)
class Prepared:
    """The policy's checks, ready to run, and the indexes that they use in the summary's order.

    `sources` is the summary's account of the indexes, the allowed text and the terms. `policy` is the given one, with
    the checks that joined it.
    """

    checks: list[Check]
    indexes: list[Index]
    sources: dict[str, Any]
    policy: Policy


def prepare(given: Given, policy: Policy, reading: ReadOptions, devices: Devices, scratch: Path) -> Prepared:
    """Open or build the indexes, read the allowed text and the terms, and return the checks made ready with them."""
    terms, terms_files = terms_for_checks(given.terms, policy.checks, reading.for_other_side())
    setup = Setup(
        index=None,
        devices=devices,
        checks=policy.checks,
        sections=policy.sections,
        reading=reading,
        open_real=partial(RealReader, reading=reading, threads=devices.threads),
    )
    needing = [name for name in policy.checks if about_check(name).needs_index]
    if not needing and not (policy.needing_tables() and (given.index or given.reference is not None)):
        no_sources: dict[str, Any] = {"index": None, "indexes": [], "allowed": [], "terms": []}
        return Prepared(_ready_checks(policy, [setup]), [], no_sources, policy)

    # What narrows the corpus must not narrow the reference: its id field names the records, and is still indexed.
    as_reference = reading.for_other_side(reference=True, columns=(reading.id_field,) if reading.id_field else ())
    indexes = _opened(given.index)
    terms_suffice = terms is not None and all(about_check(name).finds_terms for name in needing)
    is_temporary = given.reference is not None or (not indexes and terms_suffice)
    if is_temporary:
        folder = scratch / "index"
        indexes = [write_index(given.reference, folder, as_reference, policy, devices, given.reference_fields)]
    elif not indexes:
        others = ",".join(name for name in policy.checks if name not in needing)
        raise SieveError(
            f"the {needing[0]} check needs a reference; pass --index or --reference, "
            f"or leave it out with --checks {others}".rstrip()
        )

    if any(holds_table(index.manifest) for index in indexes):
        policy = policy.against_tables()
    setup = replace(setup, checks=policy.checks, sections=policy.sections, indexes=indexes)

    sources = _allowed_sources(given, policy)
    public = [read_cells(source, as_reference, devices.threads) for source in sources]
    texts = to_texts(pl.concat(with_readings(cells)["plain"] for cells, _, _ in public)) if public else None
    accounts = [_account(index, is_temporary) for index in indexes]
    sources_account = {
        "index": accounts[0],
        "indexes": accounts,
        "allowed": [file for _, _, facts in public for file in facts["inputs"]],
        "terms": terms_files,
    }
    # The terms are looked for once, beside the first index.
    setups = [
        replace(
            setup,
            index=for_scanning(index, needing, scratch / f"upgraded-{number}"),
            allowed=texts,
            terms=terms if number == 0 else None,
        )
        for number, index in enumerate(indexes)
    ]
    return Prepared(_ready_checks(policy, setups), indexes, sources_account, policy)


def _allowed_sources(given: Given, policy: Policy) -> list[Source]:
    """Return the public text that the policy names, and then that of `--allow`."""
    sources: list[Source] = []
    for name in CHECKS:
        if name in policy.sections and (option := about_check(name).allow_option):
            sources += getattr(policy.sections[name], option)
    return sources if given.allow is None else [*sources, given.allow]


def _ready_checks(policy: Policy, setups: Sequence[Setup]) -> list[Check]:
    """Return the policy's checks, in order. There is a setup for each index, and a check that needs one runs on all."""
    ready: list[Check] = []
    for name in policy.checks:
        check_class, options = load_check(name), policy.options(name)
        if about_check(name).needs_index and len(setups) > 1:
            ready.append(AcrossIndexes([check_class(options, setup) for setup in setups]))
        else:
            ready.append(check_class(options, setups[0]))
        ready[-1].actions = policy.actions_of(name)
    return ready


def reading_for(checks: Sequence[Check], reading: ReadOptions) -> ReadOptions:
    """Return the options with the columns and other values that these checks ask for."""
    columns = tuple(name for check in checks for name in check.columns)
    scalars = min((check.scalars for check in checks if check.scalars), default=0)
    return replace(reading, columns=columns, scalars=scalars, opaque=any(check.opaque for check in checks))


def _opened(given: Indexes) -> list[Index]:
    """Return each index once, under however many names it is given."""
    distinct: dict[str, Index] = {}
    for item in [given] if isinstance(given, Index | str | Path) else given or ():
        index = open_index(item)
        distinct.setdefault(index.manifest["sha256"], index)
    return list(distinct.values())


def built_fact(manifest: Mapping[str, Any], key: str) -> Any:
    """Return what a check's `build_index` said under this key, or None if none said anything."""
    return next((built[key] for built in manifest["parts"].values() if key in built), None)


def _account(index: Index, is_temporary: bool) -> dict[str, Any]:
    """Return the index's entry in the summary's `indexes`. A temporary one was built for this scan alone."""
    manifest = index.manifest
    account = {key: manifest[key] for key in ("records", "texts", "text_bytes", "inputs", "roles", "terms")}
    account |= {key: manifest.get(key, []) for key in ("skipped", "not_scanned")}  # release 0.2.0 stored neither
    account["kinds"] = manifest.get("kinds", {})  # an index of format 2 or 3 has only roles
    account["unmatchable"] = built_fact(manifest, "unmatchable")
    if not is_temporary:
        return {"path": str(index.path.resolve()), "sha256": manifest["sha256"], **account}
    # Each task builds its own, and vectors round differently on other processors: so name what it was built from.
    weights = (built_fact(manifest, "model") or {}).get("weights")
    origin = [[file["sha256"] for file in account["inputs"]], manifest["digests"]["raw/data.npy"], account["roles"]]
    return {"path": None, "sha256": hashlib.sha256(json.dumps([*origin, weights]).encode()).hexdigest(), **account}
