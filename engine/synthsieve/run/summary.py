"""The sections of `summary.json`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from synthsieve.checks import CHECKS
from synthsieve.corpus.coverage import not_scanned
from synthsieve.results.findings import VERDICTS
from synthsieve.run.changes import changed_since_listed
from synthsieve.run.job import Job
from synthsieve.run.merge import Merged
from synthsieve.run.plan import origin_of
from synthsieve.support.version import __version__

FORMAT_VERSION = 1


def verdict_and_counts(merged: Merged, job: Job) -> dict[str, Any]:
    """Return the summary's first keys: the verdict, and the account of what was found, read and not read."""
    tally = merged.tally
    account = not_scanned(tally, job.corpus, job.request.max_unreadable)
    broken = {entry.file for entry in account if entry.why == "unreadable file"}
    account += [entry for entry in merged.metadata.unread if entry.file not in broken]
    account += changed_since_listed(job, account)
    quoting = {
        "fields": tally.fields,
        "unreadable": [message for _, _, message in tally.messages],
        "not_scanned": [asdict(entry) for entry in account],
    }
    shown = job.discretion.figures(quoting)
    gaps = [entry["message"] for entry in shown["not_scanned"] if entry["blocks"]]
    worst = max((entry["verdict"] for entry in merged.checks.values()), key=VERDICTS.index)
    return {
        "format_version": FORMAT_VERSION,
        "synthsieve_version": __version__,
        "verdict": "incomplete" if gaps else worst,
        "problems": gaps,
        "records": {
            "read": sum(merged.records.values()) + tally.unreadable,
            **merged.records,
            "unreadable": tally.unreadable,
        },
        "checks": merged.checks,
        "checks_not_run": [name for name in CHECKS if name not in merged.checks],
        "exposure": merged.exposure,
        "fields": sorted(set(shown["fields"])),
        "strings": tally.strings,
        "text_bytes": tally.text_bytes,
        "metadata": merged.metadata.account,
        "unreadable": shown["unreadable"],
        "skipped": list(job.corpus.skipped),
        "not_scanned": shown["not_scanned"],
    }


def settings(job: Job) -> Any:
    """Return the summary's `settings`, as JSON values."""
    settings = {
        "checks": {name: asdict(job.full_policy.options(name)) for name in job.full_policy.checks},
        "actions": job.policy.actions,
        "read": asdict(job.corpus.options),
        "reference_fields": job.request.reference_fields,
        "max_unreadable": job.request.max_unreadable,
        "review": asdict(job.review),
        "decisions": [file["name"] for file in job.earlier.files] if job.earlier else [],
        "threads": job.devices.threads,
        "device": job.devices.request,
    }
    plain = json.loads(json.dumps(settings, default=str))
    return plain | {"checks": job.discretion.paths_in(plain["checks"])}


def resumption_keys(job: Job) -> dict[str, Any] | None:
    """Return what the same scan, or `merge`, knows its own result by.

    A request that names a sensitive file is left out.
    """
    if not job.can_resume:
        return None
    origin = origin_of(job)
    return job.all_keys | job.output_keys | (origin if job.discretion.paths_in(origin) == origin else {})


def timings(merged: Merged, reports: Sequence[Mapping[str, Any]], merging: float) -> dict[str, Any]:
    """Return the summary's `seconds`, given each task's report. Of several tasks, the slowest counts."""

    def rounded(times: Mapping[str, float]) -> dict[str, float]:
        return {name: round(seconds, 3) for name, seconds in times.items()}

    slowest = max(reports, key=lambda report: sum(report["seconds"].values()))
    wall = {**slowest["seconds"], "merge": merging}
    wall = {"total": sum(wall.values()), **wall}
    return {**rounded(wall), "stages": rounded(merged.tally.seconds), "gpus": rounded(slowest["busy"])}
