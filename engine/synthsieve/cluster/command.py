"""A scan as a scheduler is given it: its command line, and which of its tasks are still to run."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from synthsieve.errors import UsageError
from synthsieve.run.attempts import option_name, prepare_unless_finished
from synthsieve.run.job import Job
from synthsieve.run.plan import announce, make_plan, planned_tasks
from synthsieve.run.request import ScanRequest
from synthsieve.run.scan import job_scratch, require_shared
from synthsieve.run.store import open_store
from synthsieve.run.task_number import MOST_TASKS
from synthsieve.support.folders import plain_place, require_utf8
from synthsieve.support.progress import logs_json

_BYTES_PER_TASK = 1 << 30
_MOST_BY_DEFAULT = 1000


class Outstanding(NamedTuple):
    """Of so many `tasks`, those that have not finished."""

    tasks: int
    missing: list[int]


def scan_arguments(request: ScanRequest, output: str | Path, device: str, task: str) -> list[str]:
    """Return what follows `synthsieve`. Each value is joined to its option, so that none can be taken for one."""
    stored, defaults = request.stored(), vars(ScanRequest(""))
    if stored is None or isinstance(request.policy, Mapping):
        raise UsageError("a submitted scan takes its inputs, terms and policy as files; save them and give their paths")
    corpus, arguments = stored.pop("corpus"), ["scan", f"--output={output}", f"--task={task}", f"--device={device}"]
    for name, value in stored.items():
        if value != defaults[name]:
            option = option_name(name)
            arguments += [option] if value is True else [f"{option}={item}" for item in _values(name, value)]
    return [*arguments, "--", *corpus]


def _values(name: str, value: Any) -> list[Any]:
    if isinstance(value, dict):
        return [f"{key}={item}" for key, item in value.items()]
    if isinstance(value, list):
        return [",".join(value)] if name == "checks" else value
    return [value]


def require_task_count(tasks: int) -> int:
    if not 1 <= tasks <= MOST_TASKS:
        raise UsageError(f"--tasks must be from 1 to {MOST_TASKS:,}")
    return tasks


def plan_tasks(
    request: ScanRequest, output: str | Path, tasks: int | None, *, fewest: int = 1, keep: bool = True
) -> Outstanding:
    """Return the tasks that are still to run, or raise here what every task would.

    With `keep`, the plan is stored, so that no task has to make it.
    """
    if tasks is not None:
        require_task_count(tasks)
    output = plain_place(output)
    require_utf8(output)
    job, store = Job(request, output, None, "cpu"), open_store(output)
    require_shared(job, output)
    wanted = min(max(-(-job.corpus.size // _BYTES_PER_TASK), fewest), _MOST_BY_DEFAULT)
    tasks = tasks or planned_tasks(job, store) or wanted
    with job_scratch() as scratch:
        if prepare_unless_finished(job, output, scratch):
            return Outstanding(tasks, [])
    plan = make_plan(job, tasks, store, keep=keep)
    if keep:
        announce(plan, store)
    return Outstanding(tasks, plan.missing_tasks(store.names()))


def log_format() -> dict[str, str]:
    """Return the environment that makes tasks log as the command that submitted them does."""
    return {"SYNTHSIEVE_LOG_FORMAT": "json"} if logs_json() else {}
