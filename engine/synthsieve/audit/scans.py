"""A scan's entry. Leaks are counted and placed, never quoted."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from synthsieve.audit.entries import record
from synthsieve.results.findings import FINDINGS_FILE, RESULTS
from synthsieve.results.items import ITEM_FILES

# The entry's name for each key of the summary that it repeats.
FROM_SUMMARY = {
    "decision": "verdict",
    "figures": "checks",
    **{name: name for name in ("records", "problems", "inputs", "indexes", "allowed", "terms", "settings")},
    **{name: name for name in ("metadata", "not_scanned")},
}

_LEAK_CHECKS = ("verbatim", "paraphrase", "pii", "membership")
_EXAMPLES = 10


def record_scan(
    draft: Path, summary: Mapping[str, Any], shared_log: str | Path | None = None, output: str | Path | None = None
) -> dict[str, Any]:
    """Log a scan whose tables are in the draft run folder. Gives the summary's `audit`."""
    facts = {
        **(summary.get("origins") or {}),
        **{name: summary.get(key) for name, key in FROM_SUMMARY.items()},
        "directory": str(Path.cwd()),  # that relative paths in the settings start from
        "input_files": len(summary["inputs"]),
        "security_events": _security_events(draft / FINDINGS_FILE, summary["checks"]),
    }
    return record(draft, "scan", facts, shared_log, output=output, results=tables_in(draft))


def tables_in(run: Path) -> list[str]:
    return [*RESULTS, *(name for name in ITEM_FILES if (run / name).exists())]


def _security_events(path: Path, checks: Mapping[str, Any]) -> list[dict[str, Any]]:
    if not any(checks[name]["verdict"] != "pass" for name in _LEAK_CHECKS if name in checks):
        return []
    findings, kinds = pl.scan_parquet(path, glob=False, hive_partitioning=False), ("check", "kind", "action")
    counts = findings.filter(pl.col("check").is_in(_LEAK_CHECKS)).group_by(kinds).len("findings").sort(kinds)
    events = counts.collect(engine="streaming").to_dicts()
    for event in events:
        alike = findings.filter(pl.col(name).eq_missing(event[name]) for name in kinds)
        first = alike.select("file", "row", "field", "start", "end").head(_EXAMPLES)
        event.update(type="leak", first=first.collect(engine="streaming").to_dicts())
    return events
