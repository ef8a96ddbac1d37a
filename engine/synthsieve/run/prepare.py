"""The index and the allowed text of a scan."""

from pathlib import Path
from typing import Any

import polars as pl

from synthsieve.checks import load_check
from synthsieve.checks.base import Setup
from synthsieve.checks.verbatim.judge import CopyJudge
from synthsieve.columns import to_column, to_texts
from synthsieve.corpus import ReadOptions, Source
from synthsieve.devices import Devices
from synthsieve.errors import SieveError
from synthsieve.index.build import read_reference, write_index
from synthsieve.index.store import Index, open_index
from synthsieve.policy import Policy


def prepare(
    index: Index | str | Path | None,
    reference: Source | None,
    allow: Source | None,
    policy: Policy,
    reading: ReadOptions,
    devices: Devices,
    scratch: Path,
) -> tuple[Setup, dict[str, Any]]:
    """What the checks share, and the summary's account of it."""
    needing = [name for name in policy.checks if load_check(name).needs_index]
    if not needing:
        return Setup(None, devices, None, policy.checks), {"index": None, "allowed": []}

    as_reference = ReadOptions(encoding=reading.encoding, exclude=reading.exclude, reference=True)
    if reference is not None:
        index = write_index(reference, scratch / "index", as_reference, policy, devices)
    elif index is None:
        raise SieveError(
            f"the {needing[0]} check needs a reference; pass --index or --reference, or leave it out with --checks"
        )
    elif not isinstance(index, Index):
        index = open_index(index)
    options = policy.options("verbatim")
    sources = [*options.allow, *([] if allow is None else [allow])]
    public = [read_reference(source, as_reference, devices.threads) for source in sources]
    texts = to_texts(pl.concat(to_column(text.normalised) for text, _ in public)) if public else None
    account = {
        "index": {
            "path": None if reference is not None else str(index.path.resolve()),
            **{key: index.manifest[key] for key in ("sha256", "records", "texts", "text_bytes", "inputs")},
        },
        "allowed": [file for _, facts in public for file in facts["inputs"]],
    }
    return Setup(index, devices, CopyJudge(index, options, texts), policy.checks), account
