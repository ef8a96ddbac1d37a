"""What a job makes of other attempts at the same run: those that have finished it, and those that run alongside.

A scheduler may start a job again, or twice at once. Every attempt then gives the same result, and none fails because
another came first. A finished run is taken for this one only if its keys are the same and its audit log verifies.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from synthsieve.audit.verify import verify_log
from synthsieve.errors import SieveError
from synthsieve.results.summary import Summary, summary_if_any
from synthsieve.run.finish import number_ranges
from synthsieve.run.job import Job
from synthsieve.run.plan import JOB_FILE, Plan, earlier_jobs
from synthsieve.run.store import Store, open_store, read_json, write_json
from synthsieve.support.folders import SUMMARY_FILE, entries_in, refuse_unusable
from synthsieve.support.progress import log

_FAILED_TASK = "failed-task.json"
_OPTION_NAMES = {"fields": "field", "reference_fields": "reference-field"}
_CHANGE_NO_PART = ("overwrite", "snippets", "audit_log", "max_unreadable", "decisions")


def prepare_unless_finished(job: Job, output: str | Path, scratch: Path) -> Summary | None:
    """Prepare the job. Return the summary if the folder holds this very run, complete, and None if the folder is free.

    Raise SieveError if it holds anything else that may not be replaced.
    """
    try:
        refuse_unusable(output, "run", SUMMARY_FILE, overwrite=job.request.overwrite)
    except SieveError:
        # Preparing may mean building an index, so the keys that are known without it are compared first.
        if job.request.overwrite or not _summary_with(job, output, job.keys):
            raise
        job.prepare(scratch)
        summary = _finished_summary(job, output)
        if summary is None or summary["verdict"] == "incomplete":
            raise
        log.info("%s already holds this run; --overwrite scans again", output)
        return summary
    job.prepare(scratch)
    return None


def finished_and_cleared(job: Job, output: str | Path) -> Summary | None:
    """Return the summary if this same run has finished, and remove the parts that a killed or late attempt left."""
    summary = _finished_summary(job, output)
    if summary is not None:
        open_store(output).clear()
    return summary


def summary_of_rival(job: Job, output: str | Path, error: Exception) -> Summary:
    """Return the summary of another attempt that finished this run meanwhile. If there is none, raise `error`.

    An attempt that finishes takes the parts away, so one that runs alongside it fails, through no fault.
    """
    summary = finished_and_cleared(job, output)
    if summary is None:
        raise error
    return summary


@contextmanager
def noting_failure(output: str | Path | None) -> Iterator[None]:
    """Leave a mark if a task fails beside a finished run, whose verdict `merge` would otherwise give for the task's."""
    try:
        yield
    except SieveError:
        if output is not None and _read_summary(output):
            with suppress(SieveError):
                write_json(open_store(output), _FAILED_TASK, True)
        raise


def refuse_after_failed_task(job: Job, run: str | Path) -> None:
    """Raise if `noting_failure` has left its mark beside this finished run."""
    if _FAILED_TASK in open_store(run).names() and _finished_summary(job, run):
        raise SieveError(
            f"{run} holds the verdict of an earlier scan, and a task has since been refused there or has failed; "
            "run the new tasks with --overwrite or into another folder, or repeat the earlier scan for its verdict"
        )


def refuse_differing_tasks(plan: Plan, store: Store, announced: dict[str, Any], run: str | Path) -> None:
    """Raise if a task is missing because it ran otherwise than the latest one: repeating it would not help."""
    stored = store.names()
    missing = plan.missing_tasks(stored)
    reported = {name.split("-")[1] for name in stored if name.startswith("task-")}  # for this run or another
    for task in missing:
        if str(task) not in reported or plan.report_name(task) in stored:
            continue  # it has not run, or it ran like the latest one and has lost some of its work
        if earlier := earlier_jobs(task, store, stored):
            differences = ", ".join(_differences(earlier[0], announced))
            raise SieveError(
                f"{run} is incomplete; missing task{'s' * (len(missing) > 1)}: {number_ranges(missing)}. "
                f"Task {task} ran, but differs from the latest task in {differences}; "
                "give every task the same command, then merge again"
            )


def option_name(argument: str) -> str:
    """Return the command line's name for one of `scan`'s arguments."""
    return "the corpus" if argument == "corpus" else "--" + _OPTION_NAMES.get(argument, argument).replace("_", "-")


def _differences(earlier: dict[str, Any], latest: dict[str, Any]) -> list[str]:
    """Return the options in which two announced jobs differ or, if there are none, what changed between them."""
    if earlier["tasks"] != latest["tasks"]:
        return [f"the number of tasks ({earlier['tasks']} and {latest['tasks']})"]
    before, now = earlier["keys"], latest["keys"]
    options = [name for name, value in now["request"].items() if value != before["request"].get(name)]
    changed = [f"the {name}" for name, key in now.items() if name != "request" and key != before.get(name)]
    return [option_name(name) for name in options if name not in _CHANGE_NO_PART] or changed


def started_in(run: str | Path) -> tuple[dict[str, Any], bool]:
    """Return a mapping with the `tasks` and `keys` of the run in this folder, and whether the run is merged."""
    store = open_store(run)
    if announced := read_json(store, JOB_FILE):
        return announced, False
    if JOB_FILE in store.names():
        raise SieveError(f"{run}: the stored {JOB_FILE} is damaged or of another version; run any task again")
    if summary := _read_summary(run):
        return summary, True
    raise SieveError(f"{run} holds no parts: no task has started there; check the path, and the tasks' logs")


def _finished_summary(job: Job, output: str | Path) -> Summary | None:
    """Return the summary if this prepared job's run has finished, verifies, and is not being replaced."""
    is_being_replaced = job.request.overwrite and JOB_FILE in open_store(output).names()
    if is_being_replaced:
        return None
    summary = _summary_with(job, output, job.all_keys)
    return summary if summary and _is_as_written(summary, output) else None


def _is_as_written(summary: Summary, output: str | Path) -> bool:
    """Return whether a run folder agrees with its audit log, and has lost no file."""
    try:
        audit = verify_log(output)
        return audit.anchored and not audit.problems and set(summary["entries"]) <= set(entries_in(output))
    except SieveError:
        return False


def _summary_with(job: Job, output: str | Path, keys: dict[str, str]) -> Summary | None:
    """Return the summary in the folder if it has these keys and was written with the job's options, else None."""
    summary = _read_summary(output) if job.can_resume else None
    wanted = keys | job.output_keys
    return summary if summary and wanted.items() <= summary["keys"].items() else None


def _read_summary(output: str | Path) -> Summary | None:
    """Return the summary in the folder if it says what its run depends on, else None."""
    summary = summary_if_any(output)
    return summary if summary and isinstance(summary.get("keys"), dict) and summary.get("entries") else None
