"""A finished run and its inputs, if they are still what the scan left."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from synthsieve.audit import AUDIT_FILE
from synthsieve.audit.verify import verify_log
from synthsieve.corpus import ReadOptions
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.unchanged import stored_files
from synthsieve.errors import SieveError
from synthsieve.support.folders import SUMMARY_FILE, entries_in, read_output


class Scanned(NamedTuple):
    run: str | Path
    summary: dict[str, Any]
    options: ReadOptions
    files: list[DataFile]

    def setting(self, key: str) -> Any:
        """`columns` or `registry`, from whichever check had it."""
        checks = self.summary["settings"].get("checks", {})
        sections = (checks.get("provenance", {}), checks.get("licence", {}), self.summary.get("origins", {}))
        return next((section[key] for section in sections if section.get(key)), None)


def verified_summary(run: str | Path) -> dict[str, Any]:
    """That of a complete run which agrees with its audit log."""
    try:
        summary: dict[str, Any] = json.loads(read_output(run, SUMMARY_FILE))
        verdict, _, _ = summary["verdict"], ReadOptions(**summary["settings"]["read"]), summary["inputs"]
    except (ValueError, KeyError, TypeError):
        raise SieveError(f"{run} holds no scan that this version can read; scan the corpus again") from None
    if verdict == "incomplete":
        raise SieveError(f"{run} is incomplete; mend or exclude what could not be read, and scan again")
    if "audit" not in summary or AUDIT_FILE not in entries_in(run):
        raise SieveError(f"{run} has lost its audit log or the summary's `audit` key; scan the corpus again")
    verification = verify_log(run)
    if verification.problems or not verification.anchored:
        problem = next(iter(verification.problems), "the summary gives no head hash")
        raise SieveError(f"{run}: {problem}; scan the corpus again")
    return summary


def open_scanned(run: str | Path) -> Scanned:
    summary = verified_summary(run)
    return Scanned(run, summary, ReadOptions(**summary["settings"]["read"]), stored_files(summary["inputs"]))
