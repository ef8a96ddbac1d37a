"""What a job makes of other attempts at the same run: those that have finished it, and those that run alongside."""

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
_CHANGE_NO_PART = ("overwrite", "snippets", "audit_log", "max_unreadable")


def prepare_unless_finished(job: Job, output: str | Path, scratch: Path) -> Summary | None:
    """The summary, if the folder holds this very run: a job that is started again must not fail for having ended."""
    try:
        refuse_unusable(output, "run", SUMMARY_FILE, overwrite=job.request.overwrite)
    except SieveError:
        if job.request.overwrite or not _summary_with(job, output, job.keys):
            raise
        job.prepare(scratch)
        if not (summary := finished_summary(job, output)) or summary["verdict"] == "incomplete":
            raise
        log.info("%s already holds this run; --overwrite scans again", output)
        return summary
    job.prepare(scratch)
    return None


def finished_summary(job: Job, output: str | Path) -> Summary | None:
    """That of this prepared job's run, if it stands in the folder as it was written and is not being replaced."""
    if job.request.overwrite and JOB_FILE in open_store(output).names():
        return None
    if summary := _summary_with(job, output, job.all_keys):
        with suppress(SieveError):
            audit = verify_log(output)
            if audit.anchored and not audit.problems and {*summary["entries"]} <= {*entries_in(output)}:
                return summary
    return None


def finished_and_cleared(job: Job, output: str | Path) -> Summary | None:
    """The parts of a finished run must not stay, whether an attempt was killed or came late."""
    if summary := finished_summary(job, output):
        open_store(output).clear()
    return summary


@contextmanager
def racing(job: Job, output: str | Path) -> Iterator[Summary]:
    """A second copy that finishes first takes the parts away. That is no failure: the dict then gets its summary."""
    theirs: Summary = {}
    try:
        yield theirs
    except (SieveError, OSError):
        theirs |= finished_and_cleared(job, output) or {}
        if not theirs:
            raise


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
    if _FAILED_TASK in open_store(run).names() and finished_summary(job, run):
        raise SieveError(
            f"{run} holds the verdict of an earlier scan, and a task has since been refused there or has failed; "
            "run the new tasks with --overwrite or into another folder, or repeat the earlier scan for its verdict"
        )


def refuse_differing_tasks(plan: Plan, store: Store, announced: dict[str, Any], run: str | Path) -> None:
    """Raise if a task is missing because it ran otherwise than the latest one: repeating it would not help."""
    stored = store.names()
    missing = plan.missing_tasks(stored)
    finished = {name.split("-")[1] for name in stored if name.startswith("task-")}
    for task in (task for task in missing if str(task) in finished and plan.report_name(task) not in stored):
        for earlier in earlier_jobs(task, store, stored):
            raise SieveError(
                f"{run} is incomplete; missing task{'s' * (len(missing) > 1)}: {number_ranges(missing)}. "
                f"Task {task} ran, but differs from the latest task in {', '.join(_differences(earlier, announced))}; "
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
    """The `tasks` and `keys` of the run in this folder, and whether it is merged."""
    store = open_store(run)
    if announced := read_json(store, JOB_FILE):
        return announced, False
    if JOB_FILE in store.names():
        raise SieveError(f"{run}: the stored {JOB_FILE} is damaged or of another version; run any task again")
    if summary := _read_summary(run):
        return summary, True
    raise SieveError(f"{run} holds no parts: no task has started there; check the path, and the tasks' logs")


def _summary_with(job: Job, output: str | Path, keys: dict[str, str]) -> Summary | None:
    summary = _read_summary(output) if job.can_resume else None
    return summary if summary and (keys | job.output_keys).items() <= summary["keys"].items() else None


def _read_summary(output: str | Path) -> Summary | None:
    """Return the summary in the folder if it says what its run depends on, else None."""
    summary = summary_if_any(output)
    return summary if summary and isinstance(summary.get("keys"), dict) and summary.get("entries") else None
