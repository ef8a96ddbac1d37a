"""From the parts of every task to the run folder."""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from synthsieve.audit.scans import record_scan
from synthsieve.errors import SieveError
from synthsieve.report.page import write_report
from synthsieve.run.merge import merge
from synthsieve.run.parts import DamagedPart, StoredPart, stages_of
from synthsieve.run.plan import Plan
from synthsieve.run.settling import settle_run
from synthsieve.run.store import Store, read_json
from synthsieve.run.summary import resumption_keys, settings, timings, verdict_and_counts
from synthsieve.support.folders import SUMMARY_FILE, new_folder, write_manifest


def finish_run(plan: Plan, store: Store, output: str | Path, scratch: Path, with_report: bool = True) -> dict[str, Any]:
    """Write the run folder, remove the parts, and return the summary."""
    started, job = time.perf_counter(), plan.job
    if missing := plan.missing_tasks(store.names()):
        raise _unfinished(output, missing, plan.tasks)
    units = range(len(plan.units))
    if all(not unit.rows or unit.rows.start == unit.first_row for unit in plan.units):
        job.corpus.units = plan.units  # a second look need not cut the files again, unless row groups were shared
    parts = list(map(StoredPart, store.local_paths(list(map(plan.part_name, units)), scratch)))
    with new_folder(output, "run", SUMMARY_FILE, overwrite=job.request.overwrite) as draft:
        try:
            merged = merge(parts, job, draft)
        except DamagedPart as damaged:
            store.remove(damaged.name)
            raise _unfinished(output, plan.missing_tasks(store.names()), plan.tasks) from None
        reports = [_needed(store, plan.report_name(task)) for task in range(plan.tasks)]
        summary = verdict_and_counts(merged, job) | {
            "settings": settings(job),
            "devices": stages_of(parts),
            "inputs": [file for name in map(plan.inputs_name, units) if name for file in _needed(store, name)],
            **job.shown_sources,
            **merged.gathered,
            "tasks": plan.tasks,
            "keys": resumption_keys(job),
            "seconds": timings(merged, reports, time.perf_counter() - started),
        }
        if job.earlier:
            summary = settle_run(draft, summary, job)
        leak_checks = [check.name for check in job.checks if check.about.finds_leaks]
        summary["audit"] = record_scan(draft, summary, leak_checks, job.request.audit_log, output)
        if with_report:
            write_report(draft, summary, job.indexes, job.request.snippets, job.corpus)
        write_manifest(draft / SUMMARY_FILE, "run", summary)
    store.clear()
    return summary


def number_ranges(numbers: Iterable[int]) -> str:
    """Return rising numbers in the form 0-3,7, which schedulers take."""
    stretches: list[list[int]] = []
    for number in numbers:
        if stretches and number == stretches[-1][-1] + 1:
            stretches[-1].append(number)
        else:
            stretches.append([number])
    return ",".join(f"{some[0]}-{some[-1]}" if len(some) > 2 else ",".join(map(str, some)) for some in stretches)


def _needed(store: Store, name: str) -> Any:
    """Return a JSON file that a task stored. A damaged one is removed, so that the task runs again."""
    if (content := read_json(store, name)) is None:
        store.remove(name)
        raise SieveError(f"the stored {name} is damaged; run the tasks again")
    return content


def _unfinished(output: str | Path, missing: list[int], tasks: int) -> SieveError:
    listed = ", ".join(map(str, missing)) if len(missing) <= 20 else number_ranges(missing)
    return SieveError(
        f"{output} is incomplete; missing task{'s' * (len(missing) > 1)}: {listed}. "
        f"Run each with --task I/{tasks}, then merge again"
    )
