"""The main job: prepare the checks, observe every batch, merge the parts, give the verdict.

A local run is a cluster run with one task.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields as dataclass_fields
from functools import partial
from pathlib import Path
from typing import Any

from synthsieve.audit.scans import tables_in
from synthsieve.checks.policy import PolicySource
from synthsieve.corpus import Source
from synthsieve.errors import SieveError, UsageError
from synthsieve.index.roles import FieldRoles
from synthsieve.index.terms import Terms
from synthsieve.results.result import ScanResult
from synthsieve.results.summary import Summary
from synthsieve.run.attempts import (
    finished_and_cleared,
    noting_failure,
    prepare_unless_finished,
    refuse_after_failed_task,
    refuse_differing_tasks,
    started_in,
    summary_of_rival,
)
from synthsieve.run.finish import finish_run
from synthsieve.run.job import Job, code_digest
from synthsieve.run.plan import announce, make_plan, planned_tasks
from synthsieve.run.prepare import Indexes
from synthsieve.run.request import ScanRequest
from synthsieve.run.store import open_store
from synthsieve.run.task import UnitCounts, run_task
from synthsieve.run.task_number import task_number
from synthsieve.support.directory import located, starting_from
from synthsieve.support.folders import (
    SUMMARY_FILE,
    is_url,
    plain_place,
    read_output,
    refuse_unusable,
    require_utf8,
    scratch_folder,
)
from synthsieve.support.progress import log


def scan(
    corpus: Source,
    output: str | Path | None = None,
    *,
    index: Indexes = None,
    reference: Source | None = None,
    checks: str | Sequence[str] | None = None,
    policy: PolicySource = None,
    allow: Source | None = None,
    terms: Terms = (),
    reference_fields: FieldRoles = (),
    fields: Sequence[str] = (),
    id_field: str | None = None,
    batch_field: str | None = None,
    model: str | Path | None = None,
    thorough: bool = False,
    decisions: str | Path | Sequence[str | Path] = (),
    max_unreadable: int = 0,
    encoding: str = "utf-8",
    reference_encoding: str = "utf-8",
    exclude: Sequence[str] = (),
    format: str | None = None,
    tokenizer: str | None = None,
    snippets: bool = False,
    audit_log: str | Path | None = None,
    threads: int | None = None,
    device: str = "auto",
    overwrite: bool = False,
    task: str | tuple[int, int] | None = None,
) -> ScanResult:
    """Run the checks over a corpus. With no `output`, the result is held in memory and no run folder is kept.

    Input that cannot be read, or that changes meanwhile, gives the verdict `incomplete`.
    A job that cannot start raises SieveError.
    `decisions` are outputs of `filter_run`: what a person decided there is not asked again.
    With `task`, only that task's units are scanned, and the verdict is `incomplete` until `merge_run` gives one.
    """
    given = locals()
    request = ScanRequest(**{option.name: given[option.name] for option in dataclass_fields(ScanRequest)})
    if output is not None:
        output = plain_place(output)
        require_utf8(output)  # now, and not once the corpus is scanned
    if task is not None:
        with noting_failure(output), job_scratch() as scratch:
            job = Job(request, output, threads, device)
            return _scan_as_task(job, require_shared(job, output), task, scratch)
    with job_scratch() as scratch:
        job = Job(request, output, threads, device)
        if output is None:
            return _scan_to_memory(job, scratch)
        if job.can_resume:
            return _in_folder(_scan_resumably(job, output, scratch), output)
        return _in_folder(_scan_once(job, output, scratch), output)


def merge_run(
    run: str | Path,
    *,
    snippets: bool = False,
    audit_log: str | Path | None = None,
    threads: int | None = None,
    device: str = "auto",
) -> ScanResult:
    """Join the parts that the tasks wrote, and give the verdict. Raises SieveError while any is missing or stale.

    `snippets` and `audit_log` hold if they are given here or were given to the tasks. A run that is merged already
    gives its verdict again, unless it has become stale.
    """
    run = plain_place(run)
    folder = run if is_url(run) else Path(run).absolute()
    added_options: dict[str, Any] = {}
    if snippets:
        added_options["snippets"] = True
    if audit_log:
        added_options["audit_log"] = Path(audit_log).absolute()

    started, is_merged = started_in(run)
    keys = started["keys"]
    if keys.get("version") != code_digest():
        raise _stale(run, "version", is_merged)
    if "request" not in keys:
        raise SieveError(f"{run} is merged, and keeps no sensitive file names; repeat the scan for its verdict")
    # Findings name files as the tasks did, so relative paths start where theirs did.
    with job_scratch() as scratch, starting_from(keys["directory"]):
        asked = keys["request"] | added_options
        if asked["audit_log"]:
            asked["audit_log"] = located(asked["audit_log"])
        job = Job(ScanRequest.from_stored(asked), folder, threads, device)
        job.prepare(scratch)
        if changed := [name for name, key in job.all_keys.items() if key != keys.get(name)]:
            raise _stale(run, " and ".join(changed), is_merged)
        refuse_after_failed_task(job, folder)
        if summary := finished_and_cleared(job, folder):
            log.info("%s was merged before; this is the verdict of that scan", run)
            return _in_folder(summary, run)
        if is_merged:
            raise _stale(run, "run's files, [review], --decisions, --snippets or --audit-log", is_merged)
        store = open_store(folder)
        try:
            plan = make_plan(job, started["tasks"], store, keep=False)
            refuse_differing_tasks(plan, store, started, run)
            summary = finish_run(plan, store, folder, scratch)
        except (SieveError, OSError) as error:
            summary = summary_of_rival(job, folder, error)
    return _in_folder(summary, run)


@contextmanager
def job_scratch() -> Iterator[Path]:
    """Give a private folder for as long as a job lasts. A full or forbidden disk meanwhile is the user's to mend."""
    try:
        with scratch_folder() as folder:
            yield folder
    except OSError as error:
        place = error.filename or "the run folder or TMPDIR"
        raise SieveError(f"{place}: {error.strerror or error}; mend that and run the same command again") from None


def require_shared(job: Job, output: str | Path | None) -> str | Path:
    """Return the run folder if this job can be split into tasks, and raise UsageError if not."""
    if output is None:
        raise UsageError("tasks need a run folder to share; give an output")
    if not job.can_resume:
        raise UsageError(
            "tasks need inputs that each can read and see to be unchanged: files, not pipes, frames or texts"
        )
    return output


def _scan_resumably(job: Job, output: str | Path, scratch: Path) -> Summary:
    """Scan as a single task whose parts lie in the run folder, where another attempt finds them. Return the summary."""
    store = open_store(output)
    if summary := prepare_unless_finished(job, output, scratch):
        store.clear()
        return summary
    try:
        plan = make_plan(job, 1, store)
        announce(plan, store)
        run_task(plan, 0, store)
        return finish_run(plan, store, output, scratch)
    except (SieveError, OSError) as error:
        return summary_of_rival(job, output, error)


def _scan_once(job: Job, output: str | Path, scratch: Path, with_report: bool = True) -> Summary:
    """Scan as a single task whose parts last no longer than this call. Return the summary."""
    refuse_unusable(output, "run", SUMMARY_FILE, overwrite=job.request.overwrite)
    job.prepare(scratch)
    store = open_store(scratch / "parts")
    plan = make_plan(job, 1, store)
    run_task(plan, 0, store)
    return finish_run(plan, store, output, scratch, with_report)


def _scan_to_memory(job: Job, scratch: Path) -> ScanResult:
    """Return the result of a scan whose run folder is not kept."""
    folder = scratch / "run"
    summary = _scan_once(job, folder, scratch, with_report=False)
    tables = {name: read_output(folder, name) for name in tables_in(folder)}
    return ScanResult(summary, None, tables.__getitem__)


def _scan_as_task(job: Job, output: str | Path, task: str | tuple[int, int], scratch: Path) -> ScanResult:
    """Scan one task's units. Return a result that is `incomplete`, as only `merge_run` gives the verdict."""
    store = open_store(output)
    this_task = task_number(task, planned_tasks(job, store))
    counts = UnitCounts(units=0, reused=0)
    if not prepare_unless_finished(job, output, scratch):
        try:
            plan = make_plan(job, this_task.of, store)
            announce(plan, store)
            counts = run_task(plan, this_task.number, store)
        except (SieveError, OSError) as error:
            summary_of_rival(job, output, error)
        else:
            finished_and_cleared(job, output)  # a task that ends after the merge must leave no parts behind
    summary = {"verdict": "incomplete", "problems": [], "task": this_task._asdict() | counts._asdict()}
    return _in_folder(summary, output)


def _in_folder(summary: Summary, output: str | Path) -> ScanResult:
    return ScanResult(summary, output, partial(read_output, output))


def _stale(run: str | Path, what: str, is_merged: bool) -> SieveError:
    advice = "run them again with --overwrite" if is_merged else "run them again"
    return SieveError(f"{run}: the {what} changed since the tasks ran; {advice}")
