"""The main job: prepare the checks, observe every batch, merge the parts, give the verdict.

A local run is a cluster run with one task.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, chdir, contextmanager
from dataclasses import fields as dataclass_fields
from functools import partial
from pathlib import Path
from typing import Any

from synthsieve.checks.policy import PolicySource
from synthsieve.corpus import Source
from synthsieve.errors import SieveError, UsageError
from synthsieve.index.roles import FieldRoles
from synthsieve.index.terms import Terms
from synthsieve.results.findings import RESULTS
from synthsieve.results.result import ScanResult
from synthsieve.run.attempts import (
    finished_and_cleared,
    noting_failure,
    prepare_unless_finished,
    racing,
    refuse_after_failed_task,
    refuse_differing_tasks,
    started_in,
)
from synthsieve.run.finish import finish_run
from synthsieve.run.job import Job, code_digest
from synthsieve.run.plan import announce, make_plan, planned_tasks
from synthsieve.run.prepare import Indexes
from synthsieve.run.request import ScanRequest
from synthsieve.run.store import open_store
from synthsieve.run.task import Share, run_task
from synthsieve.run.task_number import task_number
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

    Input that cannot be read gives the verdict `incomplete`; a job that cannot start raises SieveError.
    With `task`, only that share is scanned, and the verdict is `incomplete` until `merge_run` gives one.
    """
    given = locals()
    request = ScanRequest(**{option.name: given[option.name] for option in dataclass_fields(ScanRequest)})
    if output is not None:
        output = plain_place(output)
        require_utf8(output)  # now, and not once the corpus is scanned
    if task is not None:
        with noting_failure(output), job_scratch() as scratch:
            job = Job(request, output, threads, device)
            return _scan_share(job, require_shared(job, output), task, scratch)
    with job_scratch() as scratch:
        job = Job(request, output, threads, device)
        if output is not None:
            return _in_folder(_scan_whole(job, output, scratch), output)
        summary = _scan_once(job, scratch / "run", scratch, with_report=False)
        held = {name: read_output(scratch / "run", name) for name in RESULTS}
        return ScanResult(summary, None, held.__getitem__)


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
    asked = {"snippets": snippets, "audit_log": audit_log and Path(audit_log).absolute()}
    with job_scratch() as scratch, ExitStack() as stack:
        stored, merged = started_in(run)
        keys = stored["keys"]

        def stale(what: str) -> SieveError:
            advice = "run them again with --overwrite" if merged else "run them again"
            return SieveError(f"{run}: the {what} changed since the tasks ran; {advice}")

        if keys.get("version") != code_digest():
            raise stale("version")
        if "request" not in keys:
            raise SieveError(f"{run} is merged, and keeps no sensitive file names; repeat the scan for its verdict")
        if (directory := Path(keys["directory"])).is_dir() and directory != Path.cwd():
            stack.enter_context(chdir(directory))  # findings name files as the tasks did, so their paths must hold
        request = ScanRequest.from_stored(keys["request"] | {name: value for name, value in asked.items() if value})
        job = Job(request, folder, threads, device)
        job.prepare(scratch)
        if changed := [name for name, key in job.all_keys.items() if key != keys.get(name)]:
            raise stale(" and ".join(changed))
        refuse_after_failed_task(job, folder)
        if summary := finished_and_cleared(job, folder):
            log.info("%s was merged before; this is the verdict of that scan", run)
            return _in_folder(summary, run)
        if merged:
            raise stale("run's files, [review], --snippets or --audit-log")
        store = open_store(folder)
        with racing(job, folder) as summary:
            plan = make_plan(job, stored["tasks"], store, keep=False)
            refuse_differing_tasks(plan, store, stored, run)
            summary = finish_run(plan, store, folder, scratch)
    return _in_folder(summary, run)


@contextmanager
def job_scratch() -> Iterator[Path]:
    """A private folder for as long as a job lasts. A full or forbidden disk meanwhile is the user's to mend."""
    try:
        with scratch_folder() as folder:
            yield folder
    except OSError as error:
        place = error.filename or "the run folder or TMPDIR"
        raise SieveError(f"{place}: {error.strerror or error}; mend that and run the same command again") from None


def require_shared(job: Job, output: str | Path | None) -> str | Path:
    if output is None:
        raise UsageError("tasks need a run folder to share; give an output")
    if not job.can_resume:
        raise UsageError(
            "tasks need inputs that each can read and see to be unchanged: files, not pipes, frames or texts"
        )
    return output


def _scan_whole(job: Job, output: str | Path, scratch: Path) -> dict[str, Any]:
    if not job.can_resume:
        return _scan_once(job, output, scratch)
    store = open_store(output)
    if summary := prepare_unless_finished(job, output, scratch):
        store.clear()
        return summary
    with racing(job, output) as summary:
        announce(plan := make_plan(job, 1, store), store)
        run_task(plan, 0, store)
        summary = finish_run(plan, store, output, scratch)
    return summary


def _scan_once(job: Job, output: str | Path, scratch: Path, with_report: bool = True) -> dict[str, Any]:
    """With parts that last no longer than this call."""
    refuse_unusable(output, "run", SUMMARY_FILE, overwrite=job.request.overwrite)
    job.prepare(scratch)
    store = open_store(scratch / "parts")
    run_task(plan := make_plan(job, 1, store), 0, store)
    return finish_run(plan, store, output, scratch, with_report)


def _scan_share(job: Job, output: str | Path, task: str | tuple[int, int], scratch: Path) -> ScanResult:
    store, share = open_store(output), Share(0, 0)
    number = task_number(task, planned_tasks(job, store))
    if not prepare_unless_finished(job, output, scratch):
        with racing(job, output):
            announce(plan := make_plan(job, number.of, store), store)
            share = run_task(plan, number.number, store)
        finished_and_cleared(job, output)
    return _in_folder({"verdict": "incomplete", "problems": [], "task": number._asdict() | share._asdict()}, output)


def _in_folder(summary: dict[str, Any], output: str | Path) -> ScanResult:
    return ScanResult(summary, output, partial(read_output, output))
