"""What a scan gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import polars as pl

from synthsieve.results.exposure import EXPOSURE, EXPOSURE_FILE
from synthsieve.results.findings import DISPOSITIONS_FILE, FINDINGS_FILE, read_findings
from synthsieve.results.summary import Summary
from synthsieve.support.forks import refuse_after_fork
from synthsieve.support.verdicts import EXIT_CODES

Verdict = Literal["pass", "review", "reject", "incomplete"]


@dataclass(frozen=True)
class Judged:
    """The result of a command that gives a verdict."""

    summary: Summary

    @property
    def verdict(self) -> Verdict:
        verdict: Verdict = self.summary["verdict"]
        return verdict

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.verdict]


@dataclass(frozen=True)
class ScanResult(Judged):
    """summary: the content of `summary.json`. path: the run folder, if one was asked for."""

    path: str | Path | None
    _read: Callable[[str], bytes]

    @property
    def exit_code(self) -> int:
        """Return the verdict's code, but 0 for a task whatever it found, so that no scheduler runs it again."""
        return 0 if "task" in self.summary else super().exit_code

    @property
    def findings(self) -> pl.DataFrame:
        refuse_after_fork("reading a result")
        return read_findings(self._read(FINDINGS_FILE))

    @property
    def dispositions(self) -> pl.DataFrame:
        """Return `file` (its number in the summary's `inputs`), `row` and `disposition` of every readable record."""
        refuse_after_fork("reading a result")
        return pl.read_parquet(self._read(DISPOSITIONS_FILE))

    @property
    def exposure(self) -> pl.DataFrame:
        """Return a row for each reference record with a finding. A scan without a reference has none."""
        refuse_after_fork("reading a result")
        return pl.read_parquet(self._read(EXPOSURE_FILE)) if self.summary["indexes"] else EXPOSURE.to_frame()

    def __repr__(self) -> str:
        return f"ScanResult(verdict={self.verdict!r}, records={self.summary.get('records')}, path={self.path!r})"
