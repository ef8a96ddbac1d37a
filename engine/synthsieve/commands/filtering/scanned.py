"""A finished run and its inputs, if they are still what the scan left."""

from pathlib import Path
from typing import Any, NamedTuple

from synthsieve.audit import AUDIT_FILE
from synthsieve.audit.verify import verify_log
from synthsieve.corpus import ReadOptions
from synthsieve.corpus.inputs.files import DataFile
from synthsieve.corpus.inputs.unchanged import stored_files
from synthsieve.errors import SieveError
from synthsieve.results.summary import Summary, not_a_run, read_summary
from synthsieve.support.folders import entries_in


class Scanned(NamedTuple):
    run: str | Path
    summary: Summary
    options: ReadOptions
    files: list[DataFile]

    def setting(self, key: str) -> Any:
        """Return the option `columns` or `registry` from whichever check had it, or None."""
        checks = self.summary["settings"]["checks"]
        sections = (checks.get("provenance", {}), checks.get("licence", {}), self.summary["origins"])
        return next((section[key] for section in sections if section.get(key)), None)


def verified_summary(run: str | Path) -> Summary:
    """Return the summary of a complete run that agrees with its audit log. Raise SieveError for any other run."""
    summary = read_summary(run)
    try:
        ReadOptions.from_stored(summary["settings"]["read"])
    except (KeyError, TypeError):
        raise not_a_run(run) from None
    if summary["verdict"] == "incomplete":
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
    return Scanned(run, summary, ReadOptions.from_stored(summary["settings"]["read"]), stored_files(summary["inputs"]))
