"""The one reader of a run's `summary.json`.

What it returns has a run's format and the keys that every run has. It says nothing about whether the run is complete,
or agrees with its audit log: a command that acts on a run must ask that as well.
"""

import json
from pathlib import Path
from typing import Any, TypeAlias

from synthsieve.errors import SieveError
from synthsieve.support.folders import SUMMARY_FILE, read_output

# A summary stays plain JSON values, since programs get it as `ScanResult.summary`.
Summary: TypeAlias = dict[str, Any]

FORMAT, FORMAT_VERSION = "synthsieve-run", 1

_KEY_TYPES = {"verdict": str, "records": dict, "checks": dict, "inputs": list, "settings": dict}


def read_summary(run: str | Path) -> Summary:
    """Return the summary of the run in a folder, whatever its verdict. Raise SieveError if there is none."""
    try:
        summary: Summary = json.loads(read_output(run, SUMMARY_FILE))
    except ValueError:
        raise not_a_run(run) from None
    if not _is_of_a_run(summary):
        raise not_a_run(run)
    return summary


def summary_if_any(run: str | Path) -> Summary | None:
    """Return the summary of the run in a folder, or None if there is none that can be read."""
    try:
        return read_summary(run)
    except SieveError:
        return None


def not_a_run(run: str | Path) -> SieveError:
    return SieveError(
        f"{run} holds no scan that this version can read; name the folder that `scan -o` wrote, or scan again"
    )


def _is_of_a_run(content: object) -> bool:
    return (
        isinstance(content, dict)
        and (content.get("format"), content.get("format_version")) == (FORMAT, FORMAT_VERSION)
        and all(isinstance(content.get(key), kind) for key, kind in _KEY_TYPES.items())
    )
