"""A scan's entry. Leaks are counted and placed, never quoted."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from synthsieve.audit.entries import record
from synthsieve.results.exposure import EXPOSURE_FILE
from synthsieve.results.findings import FINDINGS_FILE, RESULTS
from synthsieve.results.items import OPTIONAL_TABLES
from synthsieve.support.directory import job_directory

# The entry's name for each key of the summary that it repeats.
FROM_SUMMARY = {
    "decision": "verdict",
    "figures": "checks",
    **{name: name for name in ("records", "problems", "inputs", "indexes", "allowed", "terms", "settings")},
    **{name: name for name in ("metadata", "not_scanned", "decisions", "exposure")},
}

_EXAMPLES = 10  # places listed for each kind of leak


def record_scan(
    draft: Path,
    summary: Mapping[str, Any],
    leak_checks: Sequence[str],
    shared_log: str | Path | None = None,
    output: str | Path | None = None,
) -> dict[str, Any]:
    """Log a scan whose tables are in the draft run folder, and return the summary's `audit`.

    `leak_checks` are those of the run's checks whose findings are security events.
    """
    facts = {
        **(summary.get("origins") or {}),
        **{name: summary.get(key) for name, key in FROM_SUMMARY.items()},
        "directory": str(job_directory()),  # that relative paths in the settings start from
        "input_files": len(summary["inputs"]),
        "security_events": _security_events(draft / FINDINGS_FILE, summary["checks"], leak_checks),
    }
    return record(draft, "scan", facts, shared_log, output=output, results=tables_in(draft))


def tables_in(run: Path) -> list[str]:
    """Return the names of the tables that this run folder has."""
    return [*RESULTS, *(name for name in (*OPTIONAL_TABLES, EXPOSURE_FILE) if (run / name).exists())]


def _security_events(path: Path, checks: Mapping[str, Any], leak_checks: Sequence[str]) -> list[dict[str, Any]]:
    """Return an event for each check, kind and action of leak, with its count and its first places."""
    if all(checks[name]["verdict"] == "pass" for name in leak_checks):
        return []
    findings, kinds = pl.scan_parquet(path, glob=False, hive_partitioning=False), ("check", "kind", "action")
    counts = findings.filter(pl.col("check").is_in(leak_checks)).group_by(kinds).len("findings").sort(kinds)
    events = counts.collect(engine="streaming").to_dicts()
    for event in events:
        alike = findings.filter(pl.col(name).eq_missing(event[name]) for name in kinds)
        first = alike.select("file", "row", "field", "start", "end").head(_EXAMPLES)
        event.update(type="leak", first=first.collect(engine="streaming").to_dicts())
    return events
