"""The indexes and the allowed text of a scan, and the checks made ready with them."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from synthsieve.checks import load_check
from synthsieve.checks.base import Check, Setup
from synthsieve.checks.policy import Policy
from synthsieve.checks.several import AcrossIndexes
from synthsieve.checks.verbatim.judge import CopyJudge
from synthsieve.corpus import ReadOptions, Source
from synthsieve.errors import SieveError
from synthsieve.index.cells import read_cells
from synthsieve.index.roles import FieldRoles
from synthsieve.index.store import Index, open_index
from synthsieve.index.terms import Terms, read_terms
from synthsieve.run.indexing import write_index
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
class Prepared(Setup):
    """The setup with the first index. `each` has one for every index, in the order of the summary's `indexes`."""

    each: tuple[Setup, ...] = ()


def prepare(
    given: Given, policy: Policy, reading: ReadOptions, devices: Devices, scratch: Path
) -> tuple[Prepared, dict[str, Any]]:
    """What the checks share, and the summary's account of it."""
    terms, terms_files = read_terms(given.terms, policy.checks, reading.for_other_side())
    needing = [name for name in policy.checks if load_check(name).needs_index]
    if not needing:
        return Prepared(None, devices, None, policy.checks), {"index": None, "indexes": [], "allowed": [], "terms": []}

    # What narrows the corpus must not narrow the reference: its id field names the records, and is still indexed.
    as_reference = reading.for_other_side(reference=True, columns=(reading.id_field,) if reading.id_field else ())
    indexes = _opened(given.index)
    if passing := given.reference is not None or (not indexes and terms is not None and needing == ["verbatim"]):
        folder = scratch / "index"
        indexes = [write_index(given.reference, folder, as_reference, policy, devices, given.reference_fields)]
    elif not indexes:
        others = ",".join(name for name in policy.checks if name not in needing)
        raise SieveError(
            f"the {needing[0]} check needs a reference; pass --index or --reference, "
            f"or leave it out with --checks {others}".rstrip()
        )
    options = policy.options("verbatim")
    sources = [*options.allow, *([] if given.allow is None else [given.allow])]
    public = [read_cells(source, as_reference, devices.threads) for source in sources]
    texts = to_texts(pl.concat(cells["plain"] for cells, _, _ in public)) if public else None
    accounts = [_account(index, passing) for index in indexes]
    account = {
        "index": accounts[0],
        "indexes": accounts,
        "allowed": [file for _, _, facts in public for file in facts["inputs"]],
        "terms": terms_files,
    }
    each = tuple(
        Setup(index, devices, CopyJudge(index, options, texts), policy.checks, None if number else terms)
        for number, index in enumerate(indexes)
    )
    return Prepared(**vars(each[0]), each=each), account


def ready_checks(policy: Policy, prepared: Prepared) -> list[Check]:
    """The policy's checks, in order. One that needs an index runs against every one."""
    ready: list[Check] = []
    for name in policy.checks:
        kind, options = load_check(name), policy.options(name)
        if kind.needs_index and len(prepared.each) > 1:
            ready.append(AcrossIndexes([kind(options, setup) for setup in prepared.each]))
        else:
            ready.append(kind(options, prepared))
    return ready


def reading_for(checks: Sequence[Check], reading: ReadOptions) -> ReadOptions:
    """With the columns and scalars that these checks ask for."""
    columns = tuple(name for check in checks for name in check.columns)
    scalars = min((check.scalars for check in checks if check.scalars), default=0)
    return replace(reading, columns=columns, scalars=scalars)


def _opened(given: Indexes) -> list[Index]:
    """Each index once, under however many names it is given."""
    distinct: dict[str, Index] = {}
    for item in [given] if isinstance(given, Index | str | Path) else given or ():
        index = open_index(item)
        distinct.setdefault(index.manifest["sha256"], index)
    return list(distinct.values())


def _account(index: Index, passing: bool) -> dict[str, Any]:
    manifest = index.manifest
    account = {key: manifest[key] for key in ("records", "texts", "text_bytes", "inputs", "roles", "terms")}
    account |= {key: manifest.get(key, []) for key in ("skipped", "not_scanned")}  # release 0.2.0 stored neither
    account["unmatchable"] = manifest["parts"].get("verbatim", {}).get("unmatchable")
    if not passing:
        return {"path": str(index.path.resolve()), "sha256": manifest["sha256"], **account}
    # Each task builds its own, and vectors round differently on other processors: so name what it was built from.
    weights = manifest["parts"].get("paraphrase", {}).get("model", {}).get("weights")
    origin = [[file["sha256"] for file in account["inputs"]], manifest["digests"]["raw/data.npy"], account["roles"]]
    return {"path": None, "sha256": hashlib.sha256(json.dumps([*origin, weights]).encode()).hexdigest(), **account}
