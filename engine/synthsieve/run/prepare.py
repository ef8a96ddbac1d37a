"""The index and the allowed text of a scan."""

from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from synthsieve.checks import load_check
from synthsieve.checks.base import Setup
from synthsieve.checks.verbatim.judge import CopyJudge
from synthsieve.columns import to_texts
from synthsieve.corpus import ReadOptions, Source
from synthsieve.devices import Devices
from synthsieve.errors import SieveError
from synthsieve.index.build import write_index
from synthsieve.index.cells import read_cells
from synthsieve.index.roles import FieldRoles
from synthsieve.index.store import Index, open_index
from synthsieve.index.terms import Terms, read_terms
from synthsieve.policy import Policy


class Given(NamedTuple):
    """What the user says is sensitive, and what public."""

    index: Index | str | Path | None  # type: ignore[assignment]
    reference: Source | None
    allow: Source | None
    terms: Terms
    reference_fields: FieldRoles


def prepare(
    given: Given, policy: Policy, reading: ReadOptions, devices: Devices, scratch: Path
) -> tuple[Setup, dict[str, Any]]:
    """What the checks share, and the summary's account of it."""
    index, reference, allow = given[:3]
    terms, terms_files = read_terms(given.terms, policy, reading.encoding)
    needing = [name for name in policy.checks if load_check(name).needs_index]
    if not needing:
        return Setup(None, devices, None, policy.checks), {"index": None, "allowed": [], "terms": []}

    ids = (*reading.id_fields, *reading.usual_ids)
    as_reference = ReadOptions(encoding=reading.encoding, exclude=reading.exclude, reference=True, usual_ids=ids)
    if passing := reference is not None or (index is None and terms is not None and needing == ["verbatim"]):
        index = write_index(reference, scratch / "index", as_reference, policy, devices, given.reference_fields)
    elif index is None:
        raise SieveError(
            f"the {needing[0]} check needs a reference; pass --index or --reference, or leave it out with --checks"
        )
    elif not isinstance(index, Index):
        index = open_index(index)
    options = policy.options("verbatim")
    sources = [*options.allow, *([] if allow is None else [allow])]
    public = [read_cells(source, as_reference, devices.threads) for source in sources]
    texts = to_texts(pl.concat(cells["plain"] for cells, _, _ in public)) if public else None
    account = {
        "index": {
            "path": None if passing else str(index.path.resolve()),
            **{key: index.manifest[key] for key in ("sha256", "records", "texts", "text_bytes", "inputs")},
            **{key: index.manifest[key] for key in ("roles", "terms")},
            "unmatchable": index.manifest["parts"].get("verbatim", {}).get("unmatchable"),
        },
        "allowed": [file for _, _, facts in public for file in facts["inputs"]],
        "terms": terms_files,
    }
    return Setup(index, devices, CopyJudge(index, options, texts), policy.checks, terms), account
