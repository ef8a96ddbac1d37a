"""Which task of how many this process is: as the user says, or as the scheduler does."""

import os
import re
from typing import NamedTuple

from synthsieve.errors import UsageError

MOST_TASKS = 100_000


class TaskNumber(NamedTuple):
    number: int
    of: int


class _Array(NamedTuple):
    """index: of this job in its array. count: if the scheduler says, and the array has no gaps."""

    index: int  # type: ignore[assignment]
    count: int | None = None  # type: ignore[assignment]
    last: int = 0
    may_start_at_one: bool = False


def task_number(task: str | tuple[int, int], planned: int | None = None) -> TaskNumber:
    """Return which task this is.

    `task` is I/N, auto or auto/N. `planned` is the number of tasks that the run folder was started with.
    """
    text = task if isinstance(task, str) else "/".join(map(str, task))
    match = re.fullmatch(r"(?P<number>[0-9]+)/(?P<of>[0-9]+)|auto(?:/(?P<auto_of>[0-9]+))?", text.strip())
    if match is None:
        raise UsageError(f"--task {text}: write I/N with I from 0, or auto, or auto/N")
    if match["number"]:
        number, tasks = int(match["number"]), int(match["of"])
    else:
        array = _scheduler_array()
        tasks = int(match["auto_of"]) if match["auto_of"] else _task_count(array, planned)
        # In an array that counts from 1, the last job takes task 0.
        number = 0 if array.may_start_at_one and array.index == tasks else array.index
    if not number < tasks <= MOST_TASKS:
        raise UsageError(
            f"--task {text}: there is no task {number} of {tasks}; I counts from 0, N up to {MOST_TASKS:,}"
        )
    return TaskNumber(number, tasks)


def _task_count(array: _Array, planned: int | None) -> int:
    """Return how many tasks the run has. Some tasks of an array that are submitted again look like a smaller array."""
    if planned and array.last <= planned and (array.count or 0) <= planned:
        return planned
    if array.count is None:
        raise UsageError("--task auto: the scheduler does not say how many tasks there are; write --task auto/N")
    return array.count


def _scheduler_array() -> _Array:
    """Return what the scheduler's environment variables say of this job."""
    if (index := _variable("SLURM_ARRAY_TASK_ID")) is not None:
        first, last, count = (_variable(f"SLURM_ARRAY_TASK_{name}") for name in ("MIN", "MAX", "COUNT"))
        whole = first is None or last is None or (first <= 1 and count in (None, last - first + 1))
        count = count or (last - first + 1 if first is not None and last is not None else None)
        return _Array(index, count if whole else None, last or index, may_start_at_one=first != 0)
    if index := _variable("LSB_JOBINDEX"):  # from 1; a job that is no array has 0
        last = _variable("LSB_JOBINDEX_END")
        return _Array(index - 1, last, last or index)
    for name in ("PBS_ARRAY_INDEX", "PBS_ARRAYID", "JOB_COMPLETION_INDEX", "AWS_BATCH_JOB_ARRAY_INDEX"):
        if (index := _variable(name)) is not None:
            return _Array(index, None, index, may_start_at_one=name.startswith("PBS"))
    if (index := _variable("SLURM_PROCID")) is not None:
        return _Array(index, _variable("SLURM_NTASKS"), index)
    raise UsageError("--task auto: this is no array job of Slurm, Kubernetes, PBS, LSF or AWS Batch; write --task I/N")


def _variable(name: str) -> int | None:
    value = os.environ.get(name, "")
    return int(value) if value.isdecimal() else None
